#include "Labels.hpp"

#include "inputs/Text.hpp"

#include <tenon/Files.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tenon::cli {

std::vector<std::string> ReadLabels(const std::string& path) {
    const AlignedVector<char> bytes = ReadFile(path);
    std::vector<std::string> labels;
    std::vector<std::string> unnumbered;
    for (const std::string_view line : LinesOf(path, {bytes.data(), bytes.size()})) {
        const std::string number = std::to_string(labels.size());
        const size_t name = line.find_first_not_of(" \t:,;", number.size());
        if (line.starts_with(number) && name > number.size() && name != std::string_view::npos) {
            unnumbered.emplace_back(line.substr(name));
        }
        labels.emplace_back(line);
    }
    return unnumbered.size() == labels.size() ? unnumbered : labels;
}

size_t ClassCount(const TensorInfo& info) {
    const Dims dims = DimsOf(info);
    const auto last = std::find_if(dims.rbegin(), dims.rend(), [](size_t size) { return size != 1; });
    return last == dims.rend() ? 1 : *last;
}

void CheckLabels(const std::string& path, const std::vector<Port>& outputs, size_t count) {
    std::vector<size_t> classes(outputs.size());
    std::ranges::transform(outputs, classes.begin(), [](const Port& port) { return ClassCount(port.info); });
    if (count == 0 || std::ranges::count(classes, count) == 0) {
        throw std::runtime_error(fmt::format(
            "{}: there are {} lines, but the model has {} classes; each needs one line, and there must be no others",
            path, count, fmt::join(classes, " or ")));
    }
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
