#include "Commands.hpp"
#include "FolderItems.hpp"
#include "Loading.hpp"
#include "OutputFiles.hpp"
#include "RunResult.hpp"
#include "answers/Drawing.hpp"

#include <tenon/Elements.hpp>
#include <tenon/Files.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace tenon::cli {
namespace {

void PrintTopClasses(const Array& scores, const std::vector<std::string>& labels) {
    const std::vector<float> all = scores.ToReals();
    for (size_t start = 0; start < all.size(); start += labels.size()) {
        const std::span row(&all[start], labels.size());
        if (start > 0) {
            fmt::print("\n");
        }
        for (const size_t index : TopClasses(row)) {
            fmt::print("{:8.4f}  {}\n", row[index], Printable(labels[index]));
        }
    }
}

void PrintSummary(const Port& port, const Array& array, const OutputLabels& labels) {
    constexpr size_t kShown = 10;
    const ElementType type(array.Info());
    const std::vector<double> values = array.ToDoubles();
    const int digits = type.type == DataType::Float64 ? 16 : 6;
    std::vector<std::string> shown;
    for (size_t index = 0; index < std::min(values.size(), kShown); ++index) {
        if (type.type == DataType::UInt64) {
            shown.push_back(fmt::format("{}", array.As<uint64_t>()[index]));
        } else if (IsIntegerType(type.type)) {
            shown.push_back(fmt::format("{}", type.LoadInteger(array.Data(), index)));
        } else {
            shown.push_back(fmt::format("{:.{}g}", values[index], digits));
        }
    }
    fmt::print("{}: {}{}\n  {}{}\n", Printable(port.name), ToString(array.Info()),
               type.IsQuantized() ? ", as real numbers" : "", fmt::join(shown, " "),
               values.size() > kShown ? " ..." : "");
    if (!labels.values.empty()) {
        for (size_t index = 0; index < shown.size(); ++index) {
            shown[index] = Printable(labels.NameOfValue(static_cast<float>(values[index])));
        }
        fmt::print("  {}{}\n", fmt::join(shown, "; "), values.size() > kShown ? " ..." : "");
    }
    if (values.size() <= kShown) {
        return;
    }

    const auto nans = std::ranges::count_if(values, [](double value) { return std::isnan(value); });
    if (nans > 0) {
        fmt::print("  {} of {} values are NaN\n", nans, values.size());
        return;
    }
    const auto highest = std::ranges::max_element(values);
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    fmt::print("  lowest {0:.{4}g}, mean {1:.{4}g}, highest {2:.{4}g} at index {3}\n", std::ranges::min(values), mean,
               *highest, highest - values.begin(), digits);
}

} // namespace

void TellOfSignatures(const Request& request, const Model& model) {
    if (request.options.signature.empty() && model.Signatures().size() > 1) {
        fmt::print(stderr, "tenon: {}\n",
                   Printable(fmt::format("this runs the signature '{}'; --signature chooses among '{}'",
                                         model.Signature(), fmt::join(model.Signatures(), "', '"))));
    }
}

int Run(const Request& request) {
    if (!HasFolder(request) && !CanDrawAs(request.answer.drawing)) {
        throw WrongCall(Printable(request.answer.drawing) + ": --draw expects a name that ends in .png, .jpg or .bmp");
    }
    if (request.json || HasFolder(request)) {
        return RunFolder(request);
    }
    const ModelWithInputs loaded = LoadWithInputs(request, Missing::IsAnError);
    RefuseToReplace(FilesRead(request, loaded.model), FilesWritten(request));
    TellOfSignatures(request, loaded.model);
    Labels names(request, loaded.model.Metadata());
    const auto [ports, outputs, labels, answer] = RunAndSave(request, loaded.model, loaded.inputs, loaded.photo, names);
    if (answer) {
        answer.Print();
        return 0;
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
        if (labels[index].classes.empty()) {
            PrintSummary(ports[index], outputs[index], labels[index]);
            continue;
        }
        if (outputs.size() > 1) {
            fmt::print("{}:\n", Printable(ports[index].name));
        }
        PrintTopClasses(outputs[index], labels[index].classes);
    }
    return 0;
}

} // namespace tenon::cli
