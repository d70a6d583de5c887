#pragma once

#include "neon/products/MatrixWeights.hpp"

namespace tenon::neon {

/// Outputs that are contiguous: whole rows of an image, or a part of one row.
struct PixelBlock {
    size_t image;
    size_t top;
    size_t left;
    size_t height;
    size_t width;
};

/// Lays out the inputs of a block as planes, so that for each step the rows of all its pixels follow each other.
///
/// With a stride of 1, a plane is the padded image, and a tap starts further on in it. The rows that fall between two
/// rows of outputs are summed for nothing. With a larger stride, each phase of it has planes of its own.
class MatrixInputs {
public:
    MatrixInputs(const MatrixWeights& weights, const Convolution& shape, const ElementType& input, size_t blockHeight,
                 size_t blockWidth);

    size_t ScratchBytes() const { return scratchBytes_; }
    size_t RowsOf(const PixelBlock& block) const { return (block.height - 1) * pitch_ + block.width; }

    /// `quantizations` and its step are MatrixTask's, and count only for floats that become bytes.
    void Stage(const std::byte* images, const PixelBlock& block, const Quantization* quantizations,
               size_t quantizationStep, std::byte* scratch) const;

    // As MatrixTask has them.
    std::vector<size_t> steps;
    std::vector<uint32_t> pixels;

private:
    void LayOutPlanes(size_t blockHeight, size_t blockWidth);
    void LayOutPieces(size_t blockHeight, size_t blockWidth);
    void StagePlanes(const std::byte* image, const PixelBlock& block, StagingTask task) const;
    void StagePieces(const std::byte* image, const PixelBlock& block, StagingTask task) const;

    const MatrixWeights& weights_;
    Convolution shape_;
    bool isSigned_;
    size_t pixelBytes_; // in the input

    size_t pitch_ = 0; // rows from one row of outputs to the next
    size_t planeStride_ = 0;
    size_t scratchBytes_ = 0;

    // Where taps read the same planes.
    std::vector<size_t> phasesY_;
    std::vector<size_t> phasesX_;
    size_t phaseStride_ = 0;
    size_t sharedPadding_ = 0; // pixels on the right of one row that are also on the left of the next

    // Where they are gathered from a converted image, which follows the planes.
    std::vector<RowPiece> pieces_;
    size_t imageOffset_ = 0;
    size_t imageRowBytes_ = 0;
};

} // namespace tenon::neon
