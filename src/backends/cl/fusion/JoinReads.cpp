#include "cl/fusion/Outline.hpp"

#include <tenon/backend/Indexing.hpp>
#include <tenon/backend/Movement.hpp>

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

// An attention's kernel takes any strides, so it can read where the slices and transposes before it would.
namespace tenon::opencl {
namespace {

/// The elements of queries, keys or values, in some tensor: by batch, head, token and depth.
struct Walk {
    std::array<size_t, 4> sizes;
    std::array<size_t, 4> strides;
    size_t offset = 0;
};

/// What a part does, if that is one strided copy that fills its output.
std::optional<StridedCopy> AsCopy(const Target& target, const Part& part) {
    if (part.kind != Part::Kind::Group || !part.groups[0].anchor || !part.groups[0].expression.empty()) {
        return std::nullopt;
    }
    const Layer& layer = *part.groups[0].anchor;
    if (!layer.Input().IsTypeSpaceMatch(layer.Output())) {
        return std::nullopt;
    }
    if (layer.type == LayerType::Gather && layer.inputs[1].constant && layer.Input(1).GetNumElements() == 1) {
        const std::shared_ptr<const void> reading = target.weights.Read(layer.inputs[1]);
        const Indexing shape(layer);
        if (!shape.AreInRange(layer.inputs[1].constant.get())) {
            return std::nullopt;
        }
        return StridedCopy{.sizes = {shape.outer, shape.inner},
                           .sourceStrides = {shape.limits[0] * shape.inner, 1},
                           .targetStrides = {shape.inner, 1},
                           .sourceOffset = shape.Resolve(layer.inputs[1].constant.get(), 0) * shape.inner};
    }
    if (layer.inputs.size() != 1 || std::ranges::count(kMovementLayers, layer.type) == 0) {
        return std::nullopt;
    }
    const Movement movement(layer);
    return movement.fill || movement.copies.size() != 1 ? std::nullopt : std::optional(movement.copies[0]);
}

/// The same walk in a copy's source. There is none if it would run over the end of one of the copy's axes, or if the
/// kernel could no longer load vectors.
std::optional<Walk> InSourceOf(const StridedCopy& copy, const Walk& walk) {
    Walk result{.sizes = walk.sizes, .strides = {}, .offset = copy.sourceOffset};
    for (size_t axis = 0; axis < copy.sizes.size(); ++axis) {
        const auto along = [&](size_t index) { return index / copy.targetStrides[axis] % copy.sizes[axis]; };
        size_t farthest = along(walk.offset);
        result.offset += farthest * copy.sourceStrides[axis];
        for (size_t own = 0; own < walk.sizes.size(); ++own) {
            farthest += (walk.sizes[own] - 1) * along(walk.strides[own]);
            result.strides[own] += along(walk.strides[own]) * copy.sourceStrides[axis];
        }
        if (farthest >= copy.sizes[axis]) {
            return std::nullopt;
        }
    }
    const size_t width = std::gcd<size_t>(walk.sizes[3], 8);
    const size_t starts = result.offset | result.strides[0] | result.strides[1] | result.strides[2];
    return result.strides[3] == 1 && starts % width == 0 ? std::optional(result) : std::nullopt;
}

/// A part that an input could be read through, and the walk in that part's input.
struct Link {
    Part* part;
    Walk walk;
};

/// From an attention's input backwards.
using Chain = std::vector<Link>;

class ReadJoiner {
public:
    ReadJoiner(const Target& target, const SubgraphView& subgraph, std::vector<Part>& parts)
        : target_(target), reads_(CountReads(subgraph, parts)) {
        for (Part& part : parts) {
            for (const Operand& output : part.step.outputs) {
                writers_.emplace(output.id, &part);
            }
        }
    }

    void Join(Part& attention) const {
        const Layer& layer = attention.groups[0].anchor.value();
        const Attention shape(layer);
        const auto chain = [&](size_t slot, unsigned int tokenAxis, const Attention::Strides& strides) {
            const Dims dims = DimsOf(layer.Input(slot));
            return ChainOf(layer.inputs[slot], {.sizes = {dims[tokenAxis == 0 ? 1 : 0], dims[tokenAxis == 2 ? 1 : 2],
                                                          dims[tokenAxis], dims[3]},
                                                .strides = {strides.batch, strides.head, strides.token, 1}});
        };
        const AttentionDescriptor& d = shape.descriptor;
        std::vector<Chain> chains = {chain(0, d.queryTokenAxis, shape.queries),
                                     chain(1, d.keyTokenAxis, shape.current.keys),
                                     chain(2, d.valueTokenAxis, shape.current.values)};
        while (ShortenOne(chains)) {
        }

        Step& step = attention.step;
        for (size_t slot = 0; slot < chains.size(); ++slot) {
            if (chains[slot].empty()) {
                continue;
            }
            const auto& [last, walk] = chains[slot].back();
            step.inputs[slot] = last->step.inputs[0];
            attention.reads[slot] = {
                .tensor = step.inputs[slot],
                .strides = {.batch = walk.strides[0], .head = walk.strides[1], .token = walk.strides[2]},
                .offset = walk.offset};
            for (const Link& link : chains[slot]) {
                std::ranges::copy(std::exchange(link.part->step.layers, {}), std::back_inserter(step.layers));
            }
        }
        std::ranges::sort(step.layers);
    }

private:
    Chain ChainOf(const Operand& input, Walk walk) const {
        Chain chain;
        for (const Operand* tensor = &input;
             !tensor->constant && tensor->info.GetNumElements() > 0 && writers_.contains(tensor->id);) {
            Part* writer = writers_.at(tensor->id);
            if (writer->kind != Part::Kind::View) {
                const std::optional<StridedCopy> copy = AsCopy(target_, *writer);
                const std::optional<Walk> earlier = copy ? InSourceOf(*copy, walk) : std::nullopt;
                if (!earlier) {
                    break;
                }
                walk = *earlier;
            }
            chain.push_back({writer, walk});
            tensor = writer->step.inputs.data();
        }
        return chain;
    }

    /// Whether the chains are all that reads a part's output, and all of them go on through the part.
    bool IsReadOnlyThrough(const Part& part, const std::vector<Chain>& chains) const {
        const TensorId output = part.step.outputs[0].id;
        std::set<const void*> readers;
        for (const Chain& chain : chains) {
            if (!chain.empty() && chain.back().part->step.inputs[0].id == output) {
                return false;
            }
            const auto link = std::ranges::find(chain, &part, &Link::part);
            if (link == chain.begin() && link != chain.end()) {
                readers.insert(&chain);
            } else if (link != chain.end()) {
                readers.insert(std::prev(link)->part);
            }
        }
        return readers.size() == reads_.at(output);
    }

    /// Cuts off a link whose part must still run, or a last one that saves nothing. Returns false if there is none.
    bool ShortenOne(std::vector<Chain>& chains) const {
        for (Chain& chain : chains) {
            auto cut =
                std::ranges::find_if(chain, [&](const Link& link) { return !IsReadOnlyThrough(*link.part, chains); });
            while (cut != chain.begin() && std::prev(cut)->part->kind == Part::Kind::View) {
                --cut;
            }
            if (cut != chain.end()) {
                chain.erase(cut, chain.end());
                return true;
            }
        }
        return false;
    }

    const Target& target_;
    std::unordered_map<TensorId, size_t> reads_;
    std::unordered_map<TensorId, Part*> writers_;
};

} // namespace

bool IsAttention(const Part& part) {
    return part.kind == Part::Kind::Group && part.groups[0].anchor &&
           part.groups[0].anchor->type == LayerType::Attention;
}

void JoinReads(const Target& target, const SubgraphView& subgraph, std::vector<Part>& parts) {
    const ReadJoiner joiner(target, subgraph, parts);
    for (Part& part : parts) {
        if (IsAttention(part)) {
            joiner.Join(part);
        }
    }
    std::erase_if(parts, [](const Part& part) { return part.step.layers.empty(); });
}

} // namespace tenon::opencl
