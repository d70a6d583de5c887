#include <tenon/backend/Suppression.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace tenon {
namespace {

struct KeepRule {
    size_t most;
    float threshold;
    OverlapTest test;
    float* kept; ///< scratch for `most` boxes
};

/// Moves the best candidates that overlap no better one to the front, and returns how many they are.
template <typename BoxOf>
size_t KeepApart(Span<ScoredBox> candidates, const KeepRule& rule, BoxOf boxOf) {
    size_t count = 0;
    ScoredBox* sortedEnd = candidates.begin();
    for (ScoredBox* next = candidates.begin(); next != candidates.end() && count < rule.most; ++next) {
        if (next == sortedEnd) {
            // Most candidates are never reached, so they are sorted in growing portions.
            const size_t portion = 4 * std::max(rule.most, static_cast<size_t>(next - candidates.begin()));
            sortedEnd += std::min(portion, static_cast<size_t>(candidates.end() - next));
            std::nth_element(next, sortedEnd, candidates.end());
            std::sort(next, sortedEnd);
        }
        const Box box = boxOf(next->box);
        if (!rule.test(rule.kept, rule.most, count, box.data(), rule.threshold)) {
            for (size_t side = 0; side < box.size(); ++side) {
                rule.kept[side * rule.most + count] = box[side];
            }
            candidates[count++] = *next;
        }
    }
    return count;
}

size_t MostKeptAtOnce(const Detection& detection) {
    const auto& d = detection.descriptor;
    return std::min<size_t>(detection.anchors, d.m_UseRegularNms ? std::min(d.m_DetectionsPerClass, d.m_MaxDetections)
                                                                 : d.m_MaxDetections);
}

/// Moves the best boxes that each class keeps to the front, in order, and returns how many they are.
template <typename BoxOf>
size_t KeepEachClassApart(Span<ScoredBox> candidates, const KeepRule& rule, size_t mostOfAll, BoxOf boxOf) {
    ScoredBox* keptEnd = candidates.begin();
    for (ScoredBox* first = candidates.begin(); first != candidates.end();) {
        ScoredBox* const end = std::partition_point(
            first, candidates.end(), [&](const ScoredBox& other) { return other.label == first->label; });
        const size_t count = KeepApart({first, static_cast<size_t>(end - first)}, rule, boxOf);
        std::memmove(keptEnd, first, count * sizeof(ScoredBox));
        keptEnd += count;
        first = end;
    }
    const size_t count = std::min(static_cast<size_t>(keptEnd - candidates.begin()), mostOfAll);
    std::partial_sort(candidates.begin(), candidates.begin() + count, keptEnd);
    return count;
}

} // namespace

float Overlap(const Box& a, const Box& b) {
    const float areaOfA = (a[2] - a[0]) * (a[3] - a[1]);
    const float areaOfB = (b[2] - b[0]) * (b[3] - b[1]);
    const float common = std::max(std::min(a[2], b[2]) - std::max(a[0], b[0]), 0.0F) *
                         std::max(std::min(a[3], b[3]) - std::max(a[1], b[1]), 0.0F);
    return areaOfA <= 0 || areaOfB <= 0 ? 0 : common / (areaOfA + areaOfB - common);
}

Suppression::Suppression(const Layer& layer)
    : descriptor(layer.Parameters<NonMaxSuppressionDescriptor>()),
      lines(size_t{layer.Input(1).GetShape()[0]} * layer.Input(1).GetShape()[1]),
      classes(layer.Input(1).GetShape()[1]),
      boxes(layer.Input(1).GetShape()[2]),
      most(descriptor.count) {
    if (most == 0) {
        lines = 0; // they would have nothing to do, and may be very many
    }
}

float Suppression::OverlapThreshold(const TensorPack& pack) {
    const float threshold = *pack.Input<float>(2);
    if (threshold >= 0 && threshold <= 1) {
        return threshold;
    }
    throw armnn::RuntimeException(fmt::format("the overlap's threshold is {}, but must be from 0 to 1", threshold));
}

Box Suppression::BoxAt(const TensorPack& pack, size_t line, size_t box) const {
    const float* given = pack.Input<float>(0) + (line / classes * boxes + box) * 4;
    if (descriptor.hasCentres) {
        return {given[0] - given[2] / 2, given[1] - given[3] / 2, given[0] + given[2] / 2, given[1] + given[3] / 2};
    }
    return {std::min(given[0], given[2]), std::min(given[1], given[3]), std::max(given[0], given[2]),
            std::max(given[1], given[3])};
}

size_t Suppression::Keep(const TensorPack& pack, size_t line, Span<ScoredBox> candidates, float* kept,
                         OverlapTest test) const {
    const float given = *pack.Input<float>(2);
    const float threshold = descriptor.dropsAtThreshold ? std::nextafter(given, -1.0F) : given;
    return KeepApart(candidates, {.most = most, .threshold = threshold, .test = test, .kept = kept},
                     [&](size_t box) { return BoxAt(pack, line, box); });
}

void Suppression::WriteLine(const TensorPack& pack, size_t line, Span<const ScoredBox> results) const {
    for (size_t row = line * most; const ScoredBox& result : results) {
        int32_t* indices = pack.Output<int32_t>(0) + 3 * row;
        indices[0] = static_cast<int32_t>(line / classes);
        indices[1] = static_cast<int32_t>(line % classes);
        indices[2] = static_cast<int32_t>(result.box);
        pack.Output<float>(1)[row++] = result.score;
    }
}

void Suppression::Finish(const TensorPack& pack, const uint32_t* counts) const {
    auto* const indices = pack.Output<int32_t>(0);
    auto* const scores = pack.Output<float>(1);
    size_t rows = 0;
    for (size_t line = 0; line < lines; rows += counts[line++]) {
        std::memmove(indices + 3 * rows, indices + 3 * line * most, 3 * sizeof(int32_t) * counts[line]);
        std::memmove(scores + rows, scores + line * most, sizeof(float) * counts[line]);
    }
    std::fill(indices + 3 * rows, indices + 3 * lines * most, 0);
    std::fill(scores + rows, scores + lines * most, 0);
    *pack.Output<int32_t>(2) = static_cast<int32_t>(rows);
}

Detection::Detection(const Layer& layer)
    : descriptor(layer.Parameters<armnn::DetectionPostProcessDescriptor>()),
      encodingType(layer.Input()),
      scoreType(layer.Input(1)),
      anchorType(layer.Input(2)),
      anchors(layer.Input().GetShape()[1]),
      encodingsEach(layer.Input().GetShape()[2]),
      scoresEach(layer.Input(1).GetShape()[2]) {}

ScoredBox Detection::ScoreOf(const TensorPack& pack, size_t anchor, size_t label) const {
    const auto score = scoreType.LoadReal<float>(pack.inputs[1], PlaceOf(anchor, label));
    return {std::isnan(score) ? -INFINITY : score, static_cast<uint32_t>(label), static_cast<uint32_t>(anchor)};
}

ScoredBox Detection::BestScoreOf(const TensorPack& pack, size_t anchor) const {
    ScoredBox best = ScoreOf(pack, anchor, 0);
    for (size_t label = 1; label < descriptor.m_NumClasses; ++label) {
        best.score = std::max(best.score, ScoreOf(pack, anchor, label).score);
    }
    return best;
}

Box Detection::Decode(const TensorPack& pack, size_t anchor) const {
    const auto& d = descriptor;
    const auto encoded = [&](size_t index) {
        return encodingType.LoadReal<float>(pack.inputs[0], anchor * encodingsEach + index);
    };
    Box box;
    for (const size_t axis : {0, 1}) {
        const auto size = anchorType.LoadReal<float>(pack.inputs[2], anchor * 4 + axis + 2);
        const float centre = encoded(axis) / (axis == 0 ? d.m_ScaleY : d.m_ScaleX) * size +
                             anchorType.LoadReal<float>(pack.inputs[2], anchor * 4 + axis);
        const float half = std::exp(encoded(axis + 2) / (axis == 0 ? d.m_ScaleH : d.m_ScaleW)) * size / 2;
        box[axis] = centre - half;
        box[axis + 2] = centre + half;
    }
    return box;
}

size_t Detection::ScratchBytes() const {
    return RoundUp(std::max(MostKeptAtOnce(*this) * sizeof(Box), descriptor.m_NumClasses * sizeof(ScoredBox)), 64);
}

void Detection::Finish(const TensorPack& pack, Span<ScoredBox> candidates, OverlapTest test) const {
    const auto& d = descriptor;
    const size_t rows = size_t{d.m_MaxDetections} * d.m_MaxClassesPerDetection;
    std::fill_n(pack.Output<Box>(0), rows, Box());
    std::fill_n(pack.Output<float>(1), rows, 0);
    std::fill_n(pack.Output<float>(2), rows, 0);
    const auto boxOf = [&](size_t anchor) { return Decode(pack, anchor); };
    const auto write = [&](size_t row, const ScoredBox& result) {
        pack.Output<Box>(0)[row] = boxOf(result.box);
        pack.Output<float>(1)[row] = static_cast<float>(result.label);
        pack.Output<float>(2)[row] = result.score;
    };

    const KeepRule rule{.most = MostKeptAtOnce(*this),
                        .threshold = d.m_NmsIouThreshold,
                        .test = test,
                        .kept = static_cast<float*>(pack.scratch)};
    const size_t count = d.m_UseRegularNms ? KeepEachClassApart(candidates, rule, d.m_MaxDetections, boxOf)
                                           : KeepApart(candidates, rule, boxOf);
    *pack.Output<float>(3) = static_cast<float>(count);

    const std::span classes(static_cast<ScoredBox*>(pack.scratch), d.m_NumClasses);
    const auto best = classes.first(std::min(d.m_MaxClassesPerDetection, d.m_NumClasses));
    for (size_t found = 0; found < count; ++found) {
        if (d.m_UseRegularNms) {
            write(found, candidates[found]);
            continue;
        }
        for (size_t label = 0; label < classes.size(); ++label) {
            classes[label] = ScoreOf(pack, candidates[found].box, label);
        }
        std::partial_sort(classes.begin(), classes.begin() + std::ssize(best), classes.end());
        for (size_t rank = 0; rank < best.size(); ++rank) {
            write(found * d.m_MaxClassesPerDetection + rank, best[rank]);
        }
    }
}

} // namespace tenon
