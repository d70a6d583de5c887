#include "cl/fusion/Outline.hpp"

#include <algorithm>
#include <optional>

// Finds a product whose result only a softmax reads, whose result only a second product reads.
namespace tenon::opencl {
namespace {

/// The kernel keeps a query and its result in registers, and deals them out to work-items in vectors.
constexpr size_t kMostHeadSize = 128;
constexpr size_t kDepthMultiple = 16;
constexpr size_t kChannelMultiple = 32;

bool IsHeadSize(const Extent& size, size_t multiple) {
    return !size.isFree && size.value % multiple == 0 && size.value <= kMostHeadSize;
}

class AttentionFinder {
public:
    AttentionFinder(const Target& target, const SubgraphView& subgraph, std::vector<Part>& parts)
        : target_(target), reads_(CountReads(subgraph, parts)) {
        for (Part& part : parts) {
            for (const Operand& output : part.step.outputs) {
                writers_.emplace(output.id, &part);
            }
        }
    }

    /// If the part is the second product of an attention, it takes over the layers of the others.
    void JoinIfAttention(Part& weighted, size_t mostLayers) {
        members_.clear();
        if (!IsFastProduct(weighted) || !HasFittingChannels(weighted.groups[0])) {
            return;
        }
        const Layer& second = weighted.groups[0].anchor.value();
        const Part* lines = Claim(second.inputs[0]);
        if (lines == nullptr || !IsMaskedSoftmax(*lines, ExtentsOf(second.inputs[0]).back())) {
            return;
        }
        std::vector<FusedGroup> groups(kAttentionGroups);
        groups[kSoftmax] = lines->groups.back();
        groups[kWeighted] = weighted.groups[0];
        const Part* scores = ClaimScores(*lines, groups);
        if (scores == nullptr ||
            scores->step.layers.size() + lines->step.layers.size() + weighted.step.layers.size() > mostLayers) {
            return;
        }
        groups[kScores] = scores->groups[0];
        const Layer& first = groups[kScores].anchor.value();
        if (!IsHeadSize(ExtentsOf(first.inputs[0]).back(), kDepthMultiple) ||
            !IsSameSpace(ExtentsOf(first.outputs[0]), ExtentsOf(second.inputs[0]))) {
            return;
        }
        ClaimKeys(first, groups);
        TakeOver(weighted, std::move(groups));
    }

private:
    bool IsFastProduct(const Part& part) const {
        if (part.kind != Part::Kind::Group || !part.groups[0].anchor) {
            return false;
        }
        const Layer& layer = *part.groups[0].anchor;
        return layer.type == LayerType::BatchMatMul && target_.Allows(layer, Precision::Fast);
    }

    static bool HasFittingChannels(const FusedGroup& group) {
        const Extent channels = ExtentsOf(group.anchor.value().outputs[0]).back();
        return IsHeadSize(channels, kChannelMultiple) && KernelWriter::WidthOf(group, channels, 4) == 4;
    }

    /// A softmax over lines of this length, perhaps after one group of elementwise layers.
    bool IsMaskedSoftmax(const Part& part, const Extent& length) const {
        if (part.kind != Part::Kind::Lines || part.groups.size() > 2 || !part.groups.back().expression.empty()) {
            return false;
        }
        const Layer& layer = part.groups.back().anchor.value();
        return layer.type == LayerType::Softmax && target_.Allows(layer, Precision::Fast) &&
               layer.Parameters<armnn::SoftmaxDescriptor>().m_Beta > 0 &&
               ExtentsOf(layer.inputs[0]).back().value == length.value &&
               (part.groups.size() == 1 || (!part.groups[0].anchor && part.groups[0].outputs.size() == 1));
    }

    /// The part that makes a tensor, behind any views, if it makes nothing else and nobody else reads any of that. It
    /// and the views become members.
    const Part* Claim(const Operand& tensor) {
        for (const Operand* link = &tensor;
             !link->constant && writers_.contains(link->id) && reads_.at(link->id) == 1;) {
            Part* writer = members_.emplace_back(writers_.at(link->id));
            if (writer->kind != Part::Kind::View) {
                return writer->step.outputs.size() == 1 ? writer : nullptr;
            }
            link = writer->step.inputs.data();
        }
        return nullptr;
    }

    /// Among the inputs of the softmax's part, of which it puts the one with the scores first.
    const Part* ClaimScores(const Part& lines, std::vector<FusedGroup>& groups) {
        const size_t members = members_.size();
        const Operand& elements = groups[kSoftmax].inputs[0];
        FusedGroup reader = lines.groups[0];
        for (Operand& input : reader.inputs) {
            members_.resize(members);
            const Part* writer = IsSameSpace(ExtentsOf(input), ExtentsOf(elements)) ? Claim(input) : nullptr;
            if (writer != nullptr && IsFastProduct(*writer)) {
                std::swap(input, reader.inputs[0]);
                groups[kMasking] = reader.anchor ? FusedGroup() : reader;
                return writer;
            }
        }
        return nullptr;
    }

    /// Keys are mostly made with their depth last, and then transposed. The kernel would rather read them as they were.
    void ClaimKeys(const Layer& product, std::vector<FusedGroup>& groups) {
        const size_t members = members_.size();
        const Part* writer = Claim(product.inputs[1]);
        if (writer != nullptr && IsPlainTranspose(*writer)) {
            const Layer& transpose = writer->groups[0].anchor.value();
            const Extents own = ExtentsOf(transpose.outputs[0]);
            const Extents wanted = ExtentsOf(product.inputs[1]);
            if (own.size() >= 2 && TargetAxes(transpose).back() == own.size() - 2 &&
                IsSameSpace({own.end() - 2, own.end()}, {wanted.end() - 2, wanted.end()})) {
                groups[kKeys] = writer->groups[0];
                return;
            }
        }
        members_.resize(members);
    }

    void TakeOver(Part& weighted, std::vector<FusedGroup> groups) {
        Step& step = weighted.step;
        for (Part* member : members_) {
            std::ranges::copy(member->step.inputs, std::back_inserter(step.inputs));
            std::ranges::copy(std::exchange(member->step.layers, {}), std::back_inserter(step.layers));
        }
        std::erase_if(step.inputs, [&](const Operand& input) {
            return !input.constant && writers_.contains(input.id) &&
                   std::ranges::count(members_, writers_.at(input.id)) > 0;
        });
        std::ranges::sort(step.layers);
        step.workload.name = "ClAttention";
        weighted.kind = Part::Kind::Attention;
        weighted.groups = std::move(groups);
    }

    const Target& target_;
    std::unordered_map<TensorId, size_t> reads_;
    std::unordered_map<TensorId, Part*> writers_;
    std::vector<Part*> members_;
};

} // namespace

void JoinAttention(const Target& target, const SubgraphView& subgraph, std::vector<Part>& parts, size_t mostLayers) {
    if (!target.gpu->HasMatrixUnit()) {
        return;
    }
    AttentionFinder finder(target, subgraph, parts);
    for (Part& part : parts) {
        finder.JoinIfAttention(part, mostLayers);
    }
    std::erase_if(parts, [](const Part& part) { return part.step.layers.empty(); });
}

} // namespace tenon::opencl
