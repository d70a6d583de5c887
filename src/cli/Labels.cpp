#include "Labels.hpp"

#include "inputs/LabelList.hpp"
#include "inputs/Lines.hpp"

#include <tenon/Files.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tenon::cli {
namespace {

/// The last size that isn't 1.
size_t ClassCount(const TensorInfo& info) {
    const Dims dims = DimsOf(info);
    const auto last = std::find_if(dims.rbegin(), dims.rend(), [](size_t size) { return size != 1; });
    return last == dims.rend() ? 1 : *last;
}

} // namespace

std::string OutputLabels::NameOfValue(float value) const {
    const bool hasName = value >= 0 && value < static_cast<float>(values.size()) && value == std::trunc(value);
    return hasName ? values[static_cast<size_t>(value)] : fmt::format("{}", value);
}

Labels::Labels(const Request& request, const ModelMetadata& metadata)
    : path_(request.labels.empty() ? request.model : request.labels), showsPacked_(!request.noLabels) {
    if (!request.labels.empty()) {
        const AlignedVector<char> bytes = ReadFile(path_);
        text_.emplace(bytes.begin(), bytes.end());
    } else if (!request.noLabels) {
        packed_ = metadata.outputs;
    }
}

OutputLabels Labels::Packed(size_t index, const TensorInfo& output) const {
    if (index >= packed_.size()) {
        return {};
    }
    const PortMetadata& stated = packed_[index];
    OutputLabels labels = {.classes = {}, .values = stated.valueLabels, .arePacked = true};

    // The top classes of each pixel or box would be too many to show unasked.
    const Dims dims = DimsOf(output);
    const size_t classes = ClassCount(output);
    if (stated.labels.empty() || dims.empty() ||
        (ElementCount(dims) != classes && ElementCount(dims) != classes * dims[0])) {
        return labels;
    }
    try {
        labels.classes = LabelsFromText(path_, fmt::format("{}", fmt::join(stated.labels, "\n")), classes);
    } catch (const std::runtime_error& error) {
        fmt::print(stderr, "tenon: warning: the packed labels are left out: {}\n", Printable(error.what()));
        return labels;
    }
    if (labels.classes.empty()) {
        fmt::print(stderr, "tenon: warning: the packed labels are left out: {}: there are {} for {} classes\n",
                   Printable(path_), stated.labels.size(), classes);
    }
    return labels;
}

std::vector<std::string> Labels::FromFile(size_t classes) const {
    try {
        return LabelsFromText(path_, text_.value(), classes);
    } catch (const std::runtime_error& error) {
        throw WrongLabels(error.what());
    }
}

void Labels::RefuseFile(const std::vector<size_t>& classCounts) const {
    throw WrongLabels(fmt::format(
        "{}: there are {} lines, but the model has {} classes; each needs one line, and there must be no others", path_,
        LinesOf(path_, text_.value()).size(), fmt::join(classCounts, " or ")));
}

const std::vector<OutputLabels>& Labels::For(const std::vector<Array>& outputs, bool isFileTaken) {
    if (!std::ranges::equal(outputs, matchedOutputs_, {}, &Array::Info)) {
        std::vector<TensorInfo> infos(outputs.size());
        std::ranges::transform(outputs, infos.begin(), &Array::Info);
        matched_ = Match(infos, text_ && !isFileTaken);
        matchedOutputs_ = std::move(infos);
    }
    return matched_;
}

std::vector<OutputLabels> Labels::Match(const std::vector<TensorInfo>& outputs, bool usesFile) const {
    std::vector<OutputLabels> all(outputs.size());
    std::vector<size_t> classes(outputs.size());
    for (size_t index = 0; index < outputs.size(); ++index) {
        classes[index] = ClassCount(outputs[index]);
        if (usesFile) {
            all[index].classes = FromFile(classes[index]);
        } else {
            all[index] = Packed(index, outputs[index]);
        }
    }
    if (usesFile && std::ranges::all_of(all, [](const OutputLabels& labels) { return labels.classes.empty(); })) {
        RefuseFile(classes);
    }
    return all;
}

OutputLabels Labels::OfValues(const std::vector<std::string>& packed, std::optional<size_t> classCount,
                              bool mayHaveBackground) const {
    OutputLabels labels;
    if (text_) {
        const size_t count = classCount ? *classCount : ClassCountOfText(path_, *text_);
        if (count == 0) {
            throw WrongLabels(path_ + ": the file has no labels");
        }
        labels.values = FromFile(count);
        if (labels.values.empty() && classCount && mayHaveBackground) {
            labels.values = FromFile(count + 1);
            labels.values.erase(labels.values.begin(), labels.values.begin() + (labels.values.empty() ? 0 : 1));
        }
        if (labels.values.empty()) {
            RefuseFile({count});
        }
    } else if (showsPacked_) {
        labels.values = packed;
        if (classCount == 2 && packed.size() == 1) { // one score for each pixel, and one name
            labels.values.insert(labels.values.begin(), "background");
        }
    }
    return labels;
}

std::vector<size_t> TopClasses(std::span<const float> scores) {
    constexpr size_t kShown = 5;
    std::vector<size_t> order(scores.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t index) {
        return std::pair(std::isnan(scores[index]) ? INFINITY : -scores[index], index);
    });
    order.resize(std::min(order.size(), kShown));
    return order;
}

} // namespace tenon::cli
