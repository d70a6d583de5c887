#include "neon/NeonWorkloads.hpp"
#include "neon/SelectionKernels.hpp"

#include <tenon/backend/Suppression.hpp>

#include <algorithm>
#include <numeric>

// NonMaxSuppression and DetectionPostProcess. Vectors find the scores that count, and compare boxes.
namespace tenon::neon {
namespace {

/// Finds a Detection's candidates among the stored scores, and converts only those.
class CandidateFinder {
public:
    CandidateFinder(const Kernels& kernels, const Detection& shape)
        : shape_(shape),
          scan_(kernels.selection->findScan(LaneOf(shape.scoreType.type))),
          findBest_(kernels.findArg(LaneOf(shape.scoreType.type), true)) {
        // The bounds take in just the scores that don't count. If all count, `lowest_` is above `highest_`.
        const ElementType& type = shape.scoreType;
        if (!type.IsQuantized()) {
            const bool countsAll = shape.Counts(-INFINITY);
            type.StoreReal(lowest_, 0, countsAll ? INFINITY : -INFINITY);
            type.StoreReal(highest_, 0, std::nextafter(shape.descriptor.m_NmsScoreThreshold, -INFINITY));
            return;
        }
        const IntegerRange range = RangeOf(type.type);
        int64_t highest = range.highest;
        for (; highest >= range.lowest; --highest) {
            type.StoreInteger(highest_, 0, highest);
            if (!shape.Counts(type.LoadReal<float>(highest_, 0))) {
                break;
            }
        }
        type.StoreInteger(lowest_, 0, highest < range.lowest ? range.highest : range.lowest);
    }

    size_t ScratchBytes() const {
        const size_t classes = shape_.descriptor.m_NumClasses;
        return shape_.descriptor.m_UseRegularNms ? (shape_.anchors * shape_.scoresEach + classes + 1) * sizeof(uint32_t)
                                                 : 0;
    }

    size_t FindBestOfEachAnchor(const TensorPack& pack, ScoredBox* candidates) const {
        const size_t size = shape_.scoreType.Size();
        size_t count = 0;
        for (size_t anchor = 0; anchor < shape_.anchors; ++anchor) {
            const std::byte* scores = pack.Input<std::byte>(1) + shape_.PlaceOf(anchor, 0) * size;
            ScoredBox best = shape_.ScoreOf(pack, anchor, findBest_(scores, shape_.descriptor.m_NumClasses));
            if (std::isinf(best.score)) {
                best = shape_.BestScoreOf(pack, anchor); // the kernel stops at a NaN
            }
            if (shape_.Counts(best.score)) {
                candidates[count++] = {.score = best.score, .label = 0, .box = best.box};
            }
        }
        return count;
    }

    size_t FindAllByLabel(const TensorPack& pack, ScoredBox* candidates, uint32_t* scratch) const {
        const uint32_t classes = shape_.descriptor.m_NumClasses;
        const auto each = static_cast<uint32_t>(shape_.scoresEach);
        uint32_t* const starts = scratch; // of each label among the candidates
        uint32_t* const places = starts + classes + 1;
        const size_t found = scan_({.values = pack.Input<std::byte>(1),
                                    .first = 0,
                                    .end = shape_.anchors * each,
                                    .lowest = lowest_,
                                    .highest = highest_,
                                    .places = places});
        const auto forEachCandidate = [&](auto visit) {
            for (const uint32_t place : Span(places, found)) {
                const uint32_t label = place % each - (each - classes); // wraps around for the background
                if (label < classes) {
                    const ScoredBox candidate = shape_.ScoreOf(pack, place / each, label);
                    if (shape_.Counts(candidate.score)) {
                        visit(candidate);
                    }
                }
            }
        };
        std::fill_n(starts, classes + 1, 0);
        forEachCandidate([&](const ScoredBox& candidate) { ++starts[candidate.label + 1]; });
        std::partial_sum(starts, starts + classes + 1, starts);
        forEachCandidate([&](const ScoredBox& candidate) { candidates[starts[candidate.label]++] = candidate; });
        return starts[classes];
    }

private:
    Detection shape_;
    ScanKernel scan_;
    ArgKernel findBest_;
    std::byte lowest_[sizeof(float)] = {};
    std::byte highest_[sizeof(float)] = {};
};

} // namespace

Objection CheckSuppression(const Layer& layer) {
    return layer.Parameters<NonMaxSuppressionDescriptor>().isSoft ? Objection("has no soft suppression") : std::nullopt;
}

Workload MakeSuppression(const Engine& engine, const Layer& layer) {
    constexpr double kNanosecondsForScore = 2; // it depends on how many count
    const Suppression shape(layer);
    const size_t threads =
        engine.scheduler->Engage(kNanosecondsForScore * static_cast<double>(shape.lines * shape.boxes));
    const Split lines(shape.lines, std::clamp<size_t>(shape.lines, 1, threads));
    const size_t countBytes = RoundUp(shape.lines * sizeof(uint32_t), kWidestVector);
    const size_t threadBytes =
        RoundUp(shape.most * sizeof(Box) + shape.boxes * (sizeof(ScoredBox) + sizeof(uint32_t)), kWidestVector);

    const auto run = [=, scan = engine.kernels->selection->findScan(Lane::F32)](const TensorPack& pack) {
        Suppression::OverlapThreshold(pack);
        auto* const counts = static_cast<uint32_t*>(pack.scratch);
        engine.scheduler->Run(lines.threads, lines.tasks, [&](size_t task, size_t thread) {
            auto* const kept =
                reinterpret_cast<float*>(static_cast<std::byte*>(pack.scratch) + countBytes + thread * threadBytes);
            auto* const candidates = reinterpret_cast<ScoredBox*>(kept + 4 * shape.most);
            auto* const places = reinterpret_cast<uint32_t*>(candidates + shape.boxes);
            for (size_t line = lines.Begin(task); line < lines.End(task); ++line) {
                const float* scores = pack.Input<float>(1) + line * shape.boxes;
                const size_t found = scan({.values = reinterpret_cast<const std::byte*>(scores),
                                           .first = 0,
                                           .end = shape.boxes,
                                           .highest = pack.Input<std::byte>(3),
                                           .places = places});
                size_t count = 0;
                for (const uint32_t box : Span(places, found)) {
                    if (!std::isnan(scores[box])) {
                        candidates[count++] = {.score = scores[box], .label = 0, .box = box};
                    }
                }
                count = shape.Keep(pack, line, {candidates, count}, kept, engine.kernels->selection->overlapsAny);
                shape.WriteLine(pack, line, {candidates, count});
                counts[line] = static_cast<uint32_t>(count);
            }
        });
        shape.Finish(pack, counts);
    };
    return {WorkloadName("Neon", layer), run, countBytes + lines.threads * threadBytes};
}

Objection CheckDetection(const Layer& layer) {
    return layer.Input(1).GetDataType() == DataType::Float16 ? Objection("takes no scores of Float16") : std::nullopt;
}

Workload MakeDetection(const Engine& engine, const Layer& layer) {
    const Detection shape(layer);
    const CandidateFinder finder(*engine.kernels, shape);
    const auto run = [=, test = engine.kernels->selection->overlapsAny](const TensorPack& pack) {
        auto* const candidates =
            reinterpret_cast<ScoredBox*>(static_cast<std::byte*>(pack.scratch) + shape.ScratchBytes());
        auto* const scratch = reinterpret_cast<uint32_t*>(candidates + shape.MostCandidates());
        const size_t count = shape.descriptor.m_UseRegularNms ? finder.FindAllByLabel(pack, candidates, scratch)
                                                              : finder.FindBestOfEachAnchor(pack, candidates);
        shape.Finish(pack, {candidates, count}, test);
    };
    return {WorkloadName("Neon", layer), run,
            shape.ScratchBytes() + shape.MostCandidates() * sizeof(ScoredBox) + finder.ScratchBytes()};
}

} // namespace tenon::neon
