#pragma once

#include "neon/MatrixKernels.hpp"
#include "neon/products/Stage.hpp"

namespace tenon::neon {

/// How a filter's depth, which counts by taps and then by input channels, is cut into steps.
struct MatrixSteps {
    struct Step {
        size_t first;
        size_t count;
    };

    MatrixSteps(const MatrixKernels& kernels, const Convolution& shape);

    /// With few channels, the taps of each output are gathered into its row, as in im2col. Otherwise a step has some
    /// channels of one tap, and all taps read the same planes.
    bool gathers;
    std::vector<Step> list;

    std::vector<uint32_t> liveGroups; ///< as in MatrixTask
    size_t multipliedBytes = 0;       ///< of each row, with the padding that the kernels can't skip
};

/// Readers turn a convolution's int8 weights into floats if its input is of floats. This finds each channel's scale
/// again. It is empty unless every weight is such a scale times a whole number from -127 to 127.
std::vector<float> FindScalesOfBytes(const WeightStore& store, const Layer& convolution);

/// A product's weights as MatrixTask has them.
class MatrixPanels {
public:
    /// `scales` is empty, or turns weights of floats into bytes.
    MatrixPanels(const Kernels& all, const MatrixKernels& kernels, const Convolution& shape, const Filter& filter,
                 const std::vector<float>& scales);

    size_t Count() const { return DivideUp(shape_.outputChannels, kSquareSide); }
    size_t PanelBytes() const { return steps.list.size() * kPanelStepBytes; }
    Span<const std::byte> Panel(size_t index) const { return {bytes.Data() + index * PanelBytes(), PanelBytes()}; }

    /// Writes the layer's own weights again, if they are bytes.
    void Unpack(void* elements) const;

    MatrixSteps steps;
    /// What has been taken from each weight, so that all fit in int8. Each row's correction makes up for it.
    int32_t zeroPoint;
    PackedBytes bytes;

private:
    void WriteRow(const std::byte* stored, std::vector<float>& reals, std::byte* row) const;

    const MatrixKernels* kernels_;
    Convolution shape_; // only what it says of the filter holds for all who share the panels
    ElementType type_;
};

/// All of a matrix stage that doesn't depend on a free size.
struct MatrixWeights {
    /// `scales` is as for MatrixPanels.
    static std::shared_ptr<const MatrixWeights> Of(const MatrixKernels& kernels, const StageRequest& request,
                                                   const std::vector<float>& scales);

    const MatrixKernels& kernels;
    std::shared_ptr<const MatrixPanels> panels;
    AlignedVector<MatrixHeader> headers;
    uint8_t padding; ///< a quantized input's 0, as it is staged
};

} // namespace tenon::neon
