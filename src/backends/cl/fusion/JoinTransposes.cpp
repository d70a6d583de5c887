#include "cl/fusion/Outline.hpp"

#include <algorithm>
#include <unordered_map>

namespace tenon::opencl {
namespace {

/// Whether it is a Transpose or a Permute that changes no value.
bool IsPlainTranspose(const Part& part) {
    if (part.kind != Part::Kind::Group || !part.groups[0].anchor) {
        return false;
    }
    const Layer& layer = *part.groups[0].anchor;
    return (layer.type == LayerType::Transpose || layer.type == LayerType::Permute) &&
           layer.Input().IsTypeSpaceMatch(layer.Output());
}

/// A scatter reads its own output back.
bool CanStoreTransposed(const Part& part) {
    if (part.kind == Part::Kind::View) {
        return false;
    }
    const std::optional<Layer>& anchor = part.groups[0].anchor;
    return !anchor || anchor->type != LayerType::ScatterNd;
}

/// For each tensor that only one part reads, that part's index.
std::unordered_map<TensorId, size_t> FindOnlyReaders(const SubgraphView& subgraph, const std::vector<Part>& parts) {
    const std::unordered_map<TensorId, size_t> reads = CountReads(subgraph, parts);
    std::unordered_map<TensorId, size_t> readers;
    for (size_t index = 0; index < parts.size(); ++index) {
        for (const Operand& input : parts[index].step.inputs) {
            if (reads.at(input.id) == 1) {
                readers.emplace(input.id, index);
            }
        }
    }
    return readers;
}

} // namespace

void JoinTransposes(const SubgraphView& subgraph, std::vector<Part>& parts) {
    // Each adds its sizes to a kernel's arguments.
    constexpr size_t kMostTransposes = 3;
    const std::unordered_map<TensorId, size_t> onlyReaders = FindOnlyReaders(subgraph, parts);
    for (Part& part : parts) {
        if (part.step.layers.empty() || !CanStoreTransposed(part)) {
            continue;
        }
        for (Operand& output : part.step.outputs) {
            const TensorId result = output.id;
            std::vector<Part*> passed; // since the last transpose
            std::vector<Layer> transposes;
            for (auto reader = onlyReaders.find(result);
                 reader != onlyReaders.end() && transposes.size() < kMostTransposes;) {
                Part& next = *passed.emplace_back(&parts[reader->second]);
                if (IsPlainTranspose(next)) {
                    transposes.push_back(next.groups[0].anchor.value());
                    output = next.step.outputs[0];
                    for (Part* joined : std::exchange(passed, {})) {
                        std::ranges::copy(std::exchange(joined->step.layers, {}), std::back_inserter(part.step.layers));
                    }
                    part.step.workload.name += "+Transpose";
                } else if (next.kind != Part::Kind::View) {
                    break;
                }
                reader = onlyReaders.find(next.step.outputs[0].id);
            }
            if (!transposes.empty()) {
                part.transposes.emplace(result, std::move(transposes));
            }
        }
        std::ranges::sort(part.step.layers);
    }
    std::erase_if(parts, [](const Part& part) { return part.step.layers.empty(); });
}

} // namespace tenon::opencl
