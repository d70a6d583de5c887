#include "Commands.hpp"
#include "Loading.hpp"
#include "Timeout.hpp"

#include <tenon/Difference.hpp>
#include <tenon/Elements.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

namespace tenon::cli {
namespace {

using Tensors = std::map<TensorId, Array>;

/// Every tensor that a run writes to memory. Those inside a fused workload are missing.
Tensors Record(const Request& request, const Model& model, const std::vector<Array>& inputs) {
    std::map<TensorId, TensorInfo> infos;
    for (const LayerReport& layer : model.Report().layers) {
        for (const TensorReport& output : layer.outputs) {
            infos.emplace(output.id, output.info);
        }
    }
    Tensors tensors;
    const Observer observer{nullptr, [&](TensorId id, const void* data) {
                                if (id < model.Report().firstPartId) {
                                    tensors[id] = Array::FromBytes(infos.at(id), data, infos.at(id).GetNumBytes());
                                }
                            }};
    std::vector<Array> outputs;
    WithinTimeout(request, "a run", [&] { model.Run(inputs, outputs, &observer); });
    return tensors;
}

/// Once a layer's inputs differ, within what earlier layers are allowed, its outputs can only be roughly the same.
Tolerance ToleranceAfterDrift(DataType type, Precision precision) {
    const IntegerRange range = RangeOf(type);
    if (IsFloatType(type)) {
        return {.absolute = 1e-6,
                .ofLargest = type == DataType::Float16 || precision != Precision::Exact ? 1e-2 : 1e-3};
    }
    return {.steps = IsQuantizedType(type) ? (range.highest - range.lowest) / 64 : 0, .outliers = 0.01};
}

struct Finding {
    size_t compared = 0;
    size_t identical = 0;
    std::optional<std::string> disagreement;
    bool isFused = false;
};

Finding FindFirstDisagreement(const Request& request, const Model& model, const std::vector<Array>& inputs,
                              const Tensors& expected) {
    const Precision precision = request.options.precision;
    const Tensors actual = Record(request, model, inputs);
    Finding finding;
    std::set<TensorId> drifted; // or hidden, and perhaps rounded otherwise
    std::set<TensorId> hidden;
    for (const LayerReport& layer : model.Report().layers) {
        const auto reads = [&](const std::set<TensorId>& set) {
            return std::ranges::any_of(layer.inputs, [&](const TensorReport& input) { return set.contains(input.id); });
        };
        for (const TensorReport& output : layer.outputs) {
            const DataType type = output.info.GetDataType();
            const Tolerance tolerance =
                reads(drifted) ? ToleranceAfterDrift(type, precision) : ToleranceOf(layer.operation, type, precision);
            if (!actual.contains(output.id) || !expected.contains(output.id)) {
                hidden.insert(output.id);
                if (reads(drifted) || IsFloatType(type) || tolerance.steps > 0) {
                    drifted.insert(output.id);
                }
                continue;
            }
            ++finding.compared;
            if (const auto difference = Difference(actual.at(output.id), expected.at(output.id), tolerance)) {
                finding.disagreement =
                    fmt::format("layer {} '{}' ({}) on {}, in {}: {}", layer.index, Printable(layer.name),
                                layer.operation, layer.backend, Printable(layer.workload), *difference);
                finding.isFused = reads(hidden);
                return finding;
            }
            if (actual.at(output.id) == expected.at(output.id)) {
                ++finding.identical;
            } else {
                drifted.insert(output.id);
            }
        }
    }
    return finding;
}

} // namespace

int Compare(const Request& request) {
    const ModelWithInputs loaded = LoadWithInputs(request, Missing::IsRandom);
    const Model& model = loaded.model;
    const std::vector<Array>& inputs = loaded.inputs;
    ModelOptions unfused = request.options;
    unfused.shapes = loaded.shapes;
    unfused.fusion = false;
    ModelOptions trusted = unfused;
    trusted.backends = request.against;
    trusted.precision = Precision::Exact;
    const Tensors expected = Record(request, LoadModel(request, trusted), inputs);

    const std::string lists =
        fmt::format("{} and {}", fmt::join(request.options.backends, ","), fmt::join(request.against, ","));
    const Finding finding = FindFirstDisagreement(request, model, inputs, expected);
    if (!finding.disagreement) {
        fmt::print("{} agree on all {} tensors that both write, and {} of those have the same bytes\n", lists,
                   finding.compared, finding.identical);
        return 0;
    }

    // A fused workload hides which of its layers went wrong.
    const Finding closer = finding.isFused && request.options.fusion
                               ? FindFirstDisagreement(request, LoadModel(request, unfused), inputs, expected)
                               : finding;
    fmt::print("the first to disagree is {}{}\n", closer.disagreement.value_or(*finding.disagreement),
               closer.disagreement ? "" : "; without fusion all agree");
    throw std::runtime_error(lists + " disagree");
}

} // namespace tenon::cli
