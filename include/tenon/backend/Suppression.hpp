#pragma once

#include "Layer.hpp"

#include <tenon/Elements.hpp>
#include <tenon/TensorPack.hpp>

#include <array>
#include <cmath>
#include <tuple>

// Non-maximum suppression: boxes are taken from the best score down, and one that overlaps a better one is dropped.
//
// The order and the bookkeeping are here, so that all backends on the host keep the same boxes. A backend brings the
// two parts that take the time: finding the scores above the threshold, and comparing a box with those kept so far.
namespace tenon {

/// The inputs are Float32: boxes [batches,boxes,4], scores [batches,classes,boxes], and scalars for the overlap's
/// threshold, the score's threshold and, if it is soft, sigma. A score must be above its threshold, unless that is NaN.
///
/// Each class of each batch keeps up to `count` boxes. The outputs are Signed32 rows of {batch, class, box}, their
/// scores and a Signed32 scalar that counts them. Rows past that count are 0.
struct TENON_API NonMaxSuppressionDescriptor : armnn::DescriptorWithFields<NonMaxSuppressionDescriptor> {
    unsigned int count = 0;
    bool hasCentres = false;       ///< a box is its centre and its sizes, and not two opposite corners
    bool dropsAtThreshold = false; ///< an overlap that equals the threshold drops a box too
    bool isSoft = false;           ///< a smaller overlap multiplies a box's score by exp(-overlap^2 / (2 * sigma))

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Count", self.count);
        field("HasCentres", self.hasCentres);
        field("DropsAtThreshold", self.dropsAtThreshold);
        field("IsSoft", self.isSoft);
    }
};

/// Top, left, bottom and right.
using Box = std::array<float, 4>;

/// The area of the intersection over that of the union, or 0 if a box is empty.
TENON_API float Overlap(const Box& a, const Box& b);

struct ScoredBox {
    float score;
    uint32_t label;
    uint32_t box;

    /// The better first, and equals in the order of the tensors.
    bool operator<(const ScoredBox& other) const {
        return std::tie(other.score, label, box) < std::tie(score, other.label, other.box);
    }
};

/// Whether Overlap(kept box, box) is above `threshold` for any of `count` kept boxes. Those are four rows of
/// coordinates, which start `stride` floats apart.
using OverlapTest = bool (*)(const float* kept, size_t stride, size_t count, const float* box, float threshold);

/// A NonMaxSuppression layer. A *line* is one class of one batch.
struct TENON_API Suppression {
    explicit Suppression(const Layer& layer);

    /// Whether a score counts.
    static bool IsAbove(float score, float threshold) {
        return score > threshold || (std::isnan(threshold) && !std::isnan(score));
    }

    /// Throws RuntimeException unless it is from 0 to 1.
    static float OverlapThreshold(const TensorPack& pack);

    Box BoxAt(const TensorPack& pack, size_t line, size_t box) const;

    /// Moves the candidates of a line that are kept to the front, in order, and returns how many they are. `kept` is
    /// scratch for `most` boxes. Not for soft suppression.
    size_t Keep(const TensorPack& pack, size_t line, Span<ScoredBox> candidates, float* kept, OverlapTest test) const;

    /// Writes a line's results where it would start if all earlier lines were full.
    void WriteLine(const TensorPack& pack, size_t line, Span<const ScoredBox> results) const;

    /// Closes the gaps between lines that have so many results each, and writes their count.
    void Finish(const TensorPack& pack, const uint32_t* counts) const;

    NonMaxSuppressionDescriptor descriptor;
    size_t lines;
    size_t classes;
    size_t boxes;
    size_t most; ///< results in a line
};

/// A DetectionPostProcess layer. It decodes only the boxes that it compares.
struct TENON_API Detection {
    explicit Detection(const Layer& layer);

    /// Where a score is in input 1. Any class for the background comes first, and is passed over.
    size_t PlaceOf(size_t anchor, size_t label) const {
        return (anchor + 1) * scoresEach - descriptor.m_NumClasses + label;
    }

    /// NaN is the worst score.
    ScoredBox ScoreOf(const TensorPack& pack, size_t anchor, size_t label) const;

    /// An anchor's best score, with the label 0.
    ScoredBox BestScoreOf(const TensorPack& pack, size_t anchor) const;

    bool Counts(float score) const { return score >= descriptor.m_NmsScoreThreshold; }
    size_t MostCandidates() const { return descriptor.m_UseRegularNms ? anchors * descriptor.m_NumClasses : anchors; }

    /// What Finish needs, as a multiple of 64.
    size_t ScratchBytes() const;

    /// Writes the outputs, and uses the start of the pack's scratch. The candidates are the scores that count: with
    /// regular suppression all of them, sorted by label, and else each anchor's best.
    void Finish(const TensorPack& pack, Span<ScoredBox> candidates, OverlapTest test) const;

    Box Decode(const TensorPack& pack, size_t anchor) const;

    armnn::DetectionPostProcessDescriptor descriptor;
    ElementType encodingType;
    ElementType scoreType;
    ElementType anchorType;
    size_t anchors;
    size_t encodingsEach;
    size_t scoresEach;
};

} // namespace tenon
