#pragma once

#include "neon/products/MatrixWeights.hpp"

namespace tenon::neon {

/// Whether each output depends on the input pixel in its own place alone.
bool ReadsOwnPixel(const Convolution& shape);

/// Lays out the inputs of a block as planes, so that for each step the rows of all its pixels follow each other. A
/// block is whole rows of an image, or a part of one row.
///
/// With a stride of 1, a plane is the padded image, and a tap starts further on in it. The rows that fall between two
/// rows of outputs are summed for nothing by tiles. With a larger stride, each phase of it has planes of its own.
///
/// An input that is in planes already is read where it is, if each output reads its own pixel.
class MatrixInputs {
public:
    MatrixInputs(const MatrixWeights& weights, const Convolution& shape, const ElementType& input, bool isInPlanes,
                 size_t blockHeight, size_t blockWidth);

    size_t ScratchBytes() const { return scratchBytes_; }

    /// Tiles also take the rows between pixels.
    size_t RowsOf(const Block& block) const { return block.height * block.width + (block.height - 1) * gap; }

    /// `quantizations` and its step are MatrixTask's, and count only for floats that become bytes.
    void Stage(const std::byte* images, const Block& block, const Quantization* quantizations, size_t quantizationStep,
               std::byte* scratch) const;

    /// Where a block's rows are after Stage.
    const std::byte* FirstRowOf(const std::byte* images, const Block& block, const std::byte* scratch) const {
        return readsInPlace_ ? images + block.left * kPlaneRowBytes : scratch;
    }

    /// Whether whole squares of the block's rows would reach past the input.
    bool IsAtTheEnd(const Block& block) const {
        return readsInPlace_ && block.left + RoundUp(block.width, kSquareSide) > shape_.x.input;
    }

    // As MatrixTask has them.
    std::vector<size_t> steps;
    std::vector<size_t> rowOffsets; ///< for tiles, only if the weights need corrections
    size_t gap = 0;

private:
    bool CanReadInPlace(size_t blockWidth) const;
    void LayOutPlanes(size_t blockHeight, size_t blockWidth);
    void LayOutPieces(size_t blockHeight, size_t blockWidth);
    void StagePlanes(const std::byte* image, const Block& block, StagingTask task) const;
    void StagePieces(const std::byte* image, const Block& block, StagingTask task) const;

    const MatrixWeights& weights_;
    Convolution shape_;
    bool isSigned_;
    size_t pixelBytes_;       // from one to the next in the input
    size_t inputPlaneStride_; // 0 unless that is in planes
    bool readsInPlace_ = false;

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
