#include "reference/RefWorkloads.hpp"

#include <tenon/backend/Suppression.hpp>

#include <algorithm>
#include <cmath>

// NonMaxSuppression and DetectionPostProcess.
namespace tenon::reference {
namespace {

bool OverlapsAny(const float* kept, size_t stride, size_t count, const float* box, float threshold) {
    for (size_t index = 0; index < count; ++index) {
        const Box other = {kept[index], kept[stride + index], kept[2 * stride + index], kept[3 * stride + index]};
        if (Overlap(other, {box[0], box[1], box[2], box[3]}) > threshold) {
            return true;
        }
    }
    return false;
}

/// As Suppression::Keep. Each box that is kept lowers the scores of the rest, and so may change their order.
size_t KeepSoftly(const Suppression& shape, const TensorPack& pack, size_t line, Span<ScoredBox> candidates) {
    const float threshold = Suppression::OverlapThreshold(pack);
    const float sigma = *pack.Input<float>(4);
    const float steepness = sigma > 0 ? -0.5F / sigma : 0;
    ScoredBox* end = candidates.end();
    size_t count = 0;
    for (ScoredBox* next = candidates.begin(); next != end && count < shape.most; ++next, ++count) {
        std::iter_swap(next, std::min_element(next, end));
        const Box kept = shape.BoxAt(pack, line, next->box);
        for (ScoredBox* other = next + 1; other != end; ++other) {
            const float overlap = Overlap(kept, shape.BoxAt(pack, line, other->box));
            const bool isDropped = shape.descriptor.dropsAtThreshold ? overlap >= threshold : overlap > threshold;
            other->score = isDropped ? NAN : other->score * std::exp(steepness * overlap * overlap);
        }
        end = std::remove_if(next + 1, end, [&](const ScoredBox& other) {
            return !Suppression::IsAbove(other.score, *pack.Input<float>(3));
        });
    }
    return count;
}

} // namespace

Workload MakeSuppression(const Layer& layer) {
    const Suppression shape(layer);
    const auto run = [shape](const TensorPack& pack) {
        Suppression::OverlapThreshold(pack);
        auto* const counts = static_cast<uint32_t*>(pack.scratch);
        auto* const candidates = reinterpret_cast<ScoredBox*>(counts + shape.lines);
        auto* const kept = reinterpret_cast<float*>(candidates + shape.boxes);
        for (size_t line = 0; line < shape.lines; ++line) {
            size_t count = 0;
            for (uint32_t box = 0; box < shape.boxes; ++box) {
                const float score = pack.Input<float>(1)[line * shape.boxes + box];
                if (Suppression::IsAbove(score, *pack.Input<float>(3))) {
                    candidates[count++] = {.score = score, .label = 0, .box = box};
                }
            }
            count = shape.descriptor.isSoft ? KeepSoftly(shape, pack, line, {candidates, count})
                                            : shape.Keep(pack, line, {candidates, count}, kept, OverlapsAny);
            shape.WriteLine(pack, line, {candidates, count});
            counts[line] = static_cast<uint32_t>(count);
        }
        shape.Finish(pack, counts);
    };
    return {WorkloadName("Ref", layer), run,
            shape.lines * sizeof(uint32_t) + shape.boxes * sizeof(ScoredBox) + shape.most * sizeof(Box)};
}

Workload MakeDetection(const Layer& layer) {
    const Detection shape(layer);
    const auto run = [shape](const TensorPack& pack) {
        auto* const candidates =
            reinterpret_cast<ScoredBox*>(static_cast<std::byte*>(pack.scratch) + shape.ScratchBytes());
        const bool isByClass = shape.descriptor.m_UseRegularNms;
        size_t count = 0;
        for (size_t label = 0; label < (isByClass ? shape.descriptor.m_NumClasses : 1); ++label) {
            for (size_t anchor = 0; anchor < shape.anchors; ++anchor) {
                const ScoredBox candidate =
                    isByClass ? shape.ScoreOf(pack, anchor, label) : shape.BestScoreOf(pack, anchor);
                if (shape.Counts(candidate.score)) {
                    candidates[count++] = candidate;
                }
            }
        }
        shape.Finish(pack, {candidates, count}, OverlapsAny);
    };
    return {WorkloadName("Ref", layer), run, shape.ScratchBytes() + shape.MostCandidates() * sizeof(ScoredBox)};
}

} // namespace tenon::reference
