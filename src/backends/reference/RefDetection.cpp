#include "reference/RefWorkloads.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

// DetectionPostProcess: decodes boxes against their anchors, and suppresses those that overlap a better one.
namespace tenon::reference {
namespace {

/// Top, left, bottom and right.
using Box = std::array<float, 4>;

struct Candidate {
    float score;
    uint32_t label;
    uint32_t anchor;

    /// The better first, and equals in the order of the tensors.
    bool operator<(const Candidate& other) const {
        return std::tuple(other.score, label, anchor) < std::tuple(score, other.label, other.anchor);
    }
};

/// The area of the intersection over that of the union.
float Overlap(const Box& a, const Box& b) {
    const float areaOfA = (a[2] - a[0]) * (a[3] - a[1]);
    const float areaOfB = (b[2] - b[0]) * (b[3] - b[1]);
    const float common = std::max(std::min(a[2], b[2]) - std::max(a[0], b[0]), 0.0F) *
                         std::max(std::min(a[3], b[3]) - std::max(a[1], b[1]), 0.0F);
    return areaOfA <= 0 || areaOfB <= 0 ? 0 : common / (areaOfA + areaOfB - common);
}

class Detector {
public:
    explicit Detector(const Layer& layer)
        : d_(layer.Parameters<armnn::DetectionPostProcessDescriptor>()),
          encodingType_(layer.Input()),
          scoreType_(layer.Input(1)),
          anchorType_(layer.Input(2)),
          anchors_(layer.Input().GetShape()[1]),
          encodingSize_(layer.Input().GetShape()[2]),
          scoreCount_(layer.Input(1).GetShape()[2]),
          rows_(layer.Output(1).GetNumElements()) {}

    size_t ScratchBytes() const {
        return anchors_ * sizeof(Box) + (size_t{anchors_} + d_.m_MaxDetections + d_.m_NumClasses) * sizeof(Candidate);
    }

    void operator()(const TensorPack& pack) const {
        const std::span boxes(static_cast<Box*>(pack.scratch), anchors_);
        auto* candidates = reinterpret_cast<Candidate*>(boxes.data() + anchors_);
        for (uint32_t anchor = 0; anchor < anchors_; ++anchor) {
            boxes[anchor] = Decode(pack, anchor);
        }
        std::fill_n(pack.Output<Box>(0), rows_, Box());
        std::fill_n(pack.Output<float>(1), rows_, 0);
        std::fill_n(pack.Output<float>(2), rows_, 0);
        *pack.Output<float>(3) = static_cast<float>(d_.m_UseRegularNms ? DetectByClass(pack, boxes, candidates)
                                                                       : DetectByBestClass(pack, boxes, candidates));
    }

private:
    Box Decode(const TensorPack& pack, size_t anchor) const {
        Box box;
        for (const size_t axis : {0, 1}) {
            const auto encoded = [&](size_t index) {
                return encodingType_.LoadReal<float>(pack.inputs[0], anchor * encodingSize_ + index);
            };
            const auto size = anchorType_.LoadReal<float>(pack.inputs[2], anchor * 4 + axis + 2);
            const float centre = encoded(axis) / (axis == 0 ? d_.m_ScaleY : d_.m_ScaleX) * size +
                                 anchorType_.LoadReal<float>(pack.inputs[2], anchor * 4 + axis);
            const float half = std::exp(encoded(axis + 2) / (axis == 0 ? d_.m_ScaleH : d_.m_ScaleW)) * size / 2;
            box[axis] = centre - half;
            box[axis + 2] = centre + half;
        }
        return box;
    }

    /// Any class for the background comes first, and is passed over. NaN is the worst score.
    Candidate CandidateOf(const TensorPack& pack, uint32_t anchor, uint32_t label) const {
        const auto score =
            scoreType_.LoadReal<float>(pack.inputs[1], (anchor + 1) * scoreCount_ - d_.m_NumClasses + label);
        return {std::isnan(score) ? -INFINITY : score, label, anchor};
    }

    /// Leaves at `kept` the best of `candidateOf(anchor)` that overlap no better one, and returns how many they are.
    template <typename CandidateOfAnchor>
    size_t Suppress(std::span<const Box> boxes, size_t most, Candidate* kept, CandidateOfAnchor candidateOf) const {
        Candidate* end = kept;
        for (uint32_t anchor = 0; anchor < anchors_; ++anchor) {
            *end = candidateOf(anchor);
            end += end->score >= d_.m_NmsScoreThreshold ? 1 : 0;
        }
        std::sort(kept, end);
        size_t count = 0;
        for (const Candidate* next = kept; next != end && count < most; ++next) {
            if (std::none_of(kept, kept + count, [&](const Candidate& better) {
                    return Overlap(boxes[better.anchor], boxes[next->anchor]) > d_.m_NmsIouThreshold;
                })) {
                kept[count++] = *next;
            }
        }
        return count;
    }

    static void Write(const TensorPack& pack, size_t row, std::span<const Box> boxes, const Candidate& candidate) {
        pack.Output<Box>(0)[row] = boxes[candidate.anchor];
        pack.Output<float>(1)[row] = static_cast<float>(candidate.label);
        pack.Output<float>(2)[row] = candidate.score;
    }

    size_t DetectByClass(const TensorPack& pack, std::span<const Box> boxes, Candidate* best) const {
        size_t count = 0;
        for (uint32_t label = 0; label < d_.m_NumClasses; ++label) {
            count += Suppress(boxes, d_.m_DetectionsPerClass, best + count,
                              [&](uint32_t anchor) { return CandidateOf(pack, anchor, label); });
            std::sort(best, best + count);
            count = std::min<size_t>(count, d_.m_MaxDetections);
        }
        for (size_t row = 0; row < count; ++row) {
            Write(pack, row, boxes, best[row]);
        }
        return count;
    }

    size_t DetectByBestClass(const TensorPack& pack, std::span<const Box> boxes, Candidate* best) const {
        const size_t count = Suppress(boxes, d_.m_MaxDetections, best, [&](uint32_t anchor) {
            float score = -INFINITY;
            for (uint32_t label = 0; label < d_.m_NumClasses; ++label) {
                score = std::max(score, CandidateOf(pack, anchor, label).score);
            }
            return Candidate{score, 0, anchor};
        });
        const std::span classes(best + count, d_.m_NumClasses);
        for (size_t found = 0; found < count; ++found) {
            for (uint32_t label = 0; label < d_.m_NumClasses; ++label) {
                classes[label] = CandidateOf(pack, best[found].anchor, label);
            }
            std::sort(classes.begin(), classes.end());
            for (size_t rank = 0; rank < std::min(d_.m_MaxClassesPerDetection, d_.m_NumClasses); ++rank) {
                Write(pack, found * d_.m_MaxClassesPerDetection + rank, boxes, classes[rank]);
            }
        }
        return count;
    }

    armnn::DetectionPostProcessDescriptor d_;
    ElementType encodingType_;
    ElementType scoreType_;
    ElementType anchorType_;
    uint32_t anchors_;
    size_t encodingSize_;
    size_t scoreCount_;
    size_t rows_;
};

} // namespace

Workload MakeDetection(const Layer& layer) {
    const Detector detector(layer);
    return {WorkloadName("Ref", layer), detector, detector.ScratchBytes()};
}

} // namespace tenon::reference
