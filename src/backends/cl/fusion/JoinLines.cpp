#include "cl/codegen/Extent.hpp"
#include "cl/fusion/Outline.hpp"

#include <tenon/Elements.hpp>
#include <tenon/backend/Pooling.hpp>

#include <algorithm>
#include <unordered_map>

// Parts are joined only where they are neighbours in a valid order, so no step can come to depend on itself.
namespace tenon::opencl {
namespace {

/// One work-group goes over a line several times, so a longer one would leave the cache, and most of the device idle.
constexpr size_t kLongestLine = 16384;

bool IsLineAnchor(const Layer& layer) {
    const Extents sizes = ExtentsOf(layer.inputs[0]);
    if (!IsFloatType(layer.Input().GetDataType()) || sizes.empty() || sizes.back().IsAlways(1) ||
        sizes.back().value == 0 || sizes.back().typical > kLongestLine) {
        return false;
    }
    if (layer.type == LayerType::LayerNorm) {
        return true;
    }
    if (layer.type == LayerType::Softmax) {
        return AxisOf(layer) == sizes.size() - 1;
    }
    if (layer.type != LayerType::Mean && layer.type != LayerType::Reduce) {
        return false;
    }
    const std::vector<bool> isReduced = Reduction(layer).isReduced;
    return isReduced.back() && std::ranges::count(isReduced, true) == 1;
}

bool Writes(const Part& part, TensorId tensor) {
    return std::ranges::count(part.step.outputs, tensor, &Operand::id) > 0;
}

/// Neighbouring parts that can be one kernel.
class LineRun {
public:
    /// `elements` is the input of the anchor of the part at `start`.
    LineRun(std::span<Part> parts, size_t start, const Operand& elements, size_t mostLayers)
        : parts_(parts), elements_(ExtentsOf(elements)), lines_(elements_), begin_(start), end_(start + 1) {
        lines_.back() = 1;
        size_t layers = parts[start].step.layers.size();
        const auto fits = [&](const Part& part) {
            return layers + part.step.layers.size() <= mostLayers && Suits(part);
        };
        while (begin_ > 0 && fits(parts[begin_ - 1]) && !parts[begin_ - 1].groups[0].anchor &&
               Feeds(parts[begin_ - 1])) {
            layers += parts[--begin_].step.layers.size();
        }
        while (end_ < parts.size() && fits(parts[end_]) && Follows(parts[end_])) {
            layers += parts[end_++].step.layers.size();
        }
    }

    size_t Begin() const { return begin_; }
    size_t End() const { return end_; }
    std::span<Part> Members() const { return parts_.subspan(begin_, end_ - begin_); }

private:
    /// Whether it has a value for each element, or one for each line in a shape that broadcasts along the line.
    bool IsAligned(const Operand& tensor) const {
        return IsSameSpace(ExtentsOf(tensor), elements_) || IsSameSpace(ExtentsOf(tensor), lines_);
    }

    bool Suits(const Part& part) const {
        if (part.kind != Part::Kind::Group) {
            return false;
        }
        const std::optional<Layer>& anchor = part.groups[0].anchor;
        return anchor ? IsLineAnchor(*anchor) && IsSameSpace(ExtentsOf(anchor->inputs[0]), elements_)
                      : IsAligned(part.step.outputs[0]);
    }

    bool Feeds(const Part& earlier) const {
        return std::ranges::any_of(Members(),
                                   [&](const Part& member) {
                                       return std::ranges::any_of(member.step.inputs, [&](const Operand& input) {
                                           return Writes(earlier, input.id);
                                       });
                                   }) &&
               ReadAligned(Members(), {&earlier, 1});
    }

    bool Follows(const Part& later) const {
        const auto isOurs = [&](const Operand& input) {
            return std::ranges::any_of(Members(), [&](const Part& member) { return Writes(member, input.id); });
        };
        return std::ranges::any_of(later.step.inputs, isOurs) && ReadAligned({&later, 1}, Members());
    }

    /// Whether all that the readers get from the writers can stay in the registers of the work-item that has it.
    bool ReadAligned(std::span<const Part> readers, std::span<const Part> writers) const {
        for (const Part& reader : readers) {
            for (const Operand& input : reader.step.inputs) {
                const bool isPassed =
                    std::ranges::any_of(writers, [&](const Part& writer) { return Writes(writer, input.id); });
                if (isPassed && !(IsAligned(input) &&
                                  (IsAligned(reader.step.outputs[0]) || IsSameSpace(ExtentsOf(input), elements_)))) {
                    return false;
                }
            }
        }
        return true;
    }

    std::span<Part> parts_;
    Extents elements_;
    Extents lines_;
    size_t begin_;
    size_t end_;
};

Part Join(std::span<Part> members, const std::unordered_map<TensorId, size_t>& reads) {
    Part joined{.kind = Part::Kind::Lines, .step = {}, .groups = {}};
    std::unordered_map<TensorId, size_t> readsInside;
    for (const Part& member : members) {
        for (const Operand& input : member.step.inputs) {
            ++readsInside[input.id];
        }
    }
    for (Part& member : members) {
        const FusedGroup& group = joined.groups.emplace_back(std::move(member.groups[0]));
        std::string& name = joined.step.workload.name;
        name += name.empty() ? WorkloadName("Cl", group) : WorkloadName("+", group);
        std::ranges::copy_if(member.step.inputs, std::back_inserter(joined.step.inputs), [&](const Operand& input) {
            return std::ranges::none_of(members, [&](const Part& writer) { return Writes(writer, input.id); });
        });
        joined.step.layers.insert(joined.step.layers.end(), member.step.layers.begin(), member.step.layers.end());
        std::ranges::copy_if(member.step.outputs, std::back_inserter(joined.step.outputs), [&](const Operand& output) {
            return reads.contains(output.id) && reads.at(output.id) > readsInside[output.id];
        });
    }
    std::ranges::sort(joined.step.layers);
    return joined;
}

} // namespace

void JoinLines(const SubgraphView& subgraph, std::vector<Part>& parts, size_t mostLayers) {
    const std::unordered_map<TensorId, size_t> reads = CountReads(subgraph, parts);
    std::vector<Part> result;
    for (std::span<Part> rest = parts; !rest.empty();) {
        const auto anchored = std::ranges::find_if(rest, [](const Part& part) {
            return part.kind == Part::Kind::Group && part.groups[0].anchor && IsLineAnchor(*part.groups[0].anchor);
        });
        if (anchored == rest.end()) {
            std::ranges::move(rest, std::back_inserter(result));
            break;
        }
        const LineRun run(rest, static_cast<size_t>(anchored - rest.begin()), anchored->step.inputs[0], mostLayers);
        std::ranges::move(rest.first(run.Begin()), std::back_inserter(result));
        result.push_back(Join(run.Members(), reads));
        rest = rest.subspan(run.End());
    }
    parts = std::move(result);
}

} // namespace tenon::opencl
