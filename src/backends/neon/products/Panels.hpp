#pragma once

#include "neon/Kernels.hpp"
#include "neon/products/ProductConstants.hpp"

#include <vector>

namespace tenon::neon {

const ProductKernels& KernelsFor(const Kernels& kernels, const Layer& layer);

/// The vectors in the header of a vector of channels: its biases, and any multipliers.
inline size_t HeaderVectors(const Filter& filter) { return filter.IsQuantized() || filter.IsHybrid() ? 2 : 1; }

/// Writes a channel's bias and, `apart` bytes further on, any multiplier. `zero` is what a quantized input is, as the
/// kernel reads it, where the real number is 0.
void WriteHeader(const ProductLayout& layout, const Filter& filter, size_t channel, int32_t zero, std::byte* lane,
                 size_t apart);

/// How a filter is cut into panels.
struct PanelShape {
    size_t vectors; ///< the most in a panel
    /// So many neighbouring outputs of a row are the channels of one, whose filter is as wide as theirs together.
    size_t mergedPixels = 1;
};

/// A convolution's weights in the order in which the gemm kernel reads them: GemmTask::weights describes it.
class Panels {
public:
    struct Panel {
        size_t group;
        size_t firstChannel;
        size_t channels;
        size_t offset;      ///< in `bytes`
        size_t lanesBefore; ///< of all earlier panels
    };

    Panels(const Kernels& kernels, const ProductLayout& layout, const Convolution& shape, const Filter& filter,
           const PanelShape& panelShape);

    Span<const std::byte> BytesOf(const Panel& panel) const {
        return {bytes.Data() + panel.offset,
                (&panel == &list.back() ? bytes.Size() : (&panel)[1].offset) - panel.offset};
    }

    /// Writes the layer's own weights again.
    void Unpack(void* elements) const;

    /// Neighbouring taps of a row whose inputs are contiguous, and so are one segment.
    size_t segmentTaps;
    size_t segmentLength; ///< in values
    size_t steps;         ///< in a segment

    /// What has been taken from each weight, so that all fit in int8. Each pixel's correction makes up for it.
    int32_t zeroPoint = 0;

    std::vector<Panel> list;
    PackedBytes bytes;

private:
    /// The weights of one channel that are in one segment. Their places in the layer's tensor go up evenly.
    struct Run {
        size_t first;
        size_t stride;
        size_t count;
    };

    size_t Segments() const { return shape_.y.taps * DivideUp(shape_.x.taps, segmentTaps); }
    size_t WidthOf(const Panel& panel) const { return RoundUp(panel.channels, layout_.lanes); }
    Run RunOf(size_t channel, size_t segment) const;
    void CutIntoPanels(const PanelShape& panelShape);
    void WriteRow(const Filter& filter, size_t channel, std::byte* row) const;

    ProductLayout layout_;
    Convolution shape_; // only what it says of the filter holds for all who share the panels
    ElementType type_;
};

/// Panels, with one layer's header for each: GemmTask::header describes it.
class PanelsWithHeaders {
public:
    PanelsWithHeaders(const Kernels& kernels, const ProductLayout& layout, const ProductConstants& constants,
                      const Convolution& shape, const Filter& filter, const PanelShape& panelShape, int32_t zero);

    const Panels* operator->() const { return panels_.get(); }

    const std::byte* HeaderOf(const Panels::Panel& panel) const { return &headers_[panel.lanesBefore * bytesOfLane_]; }

private:
    std::shared_ptr<const Panels> panels_;
    size_t bytesOfLane_;
    AlignedVector<std::byte> headers_;
};

} // namespace tenon::neon
