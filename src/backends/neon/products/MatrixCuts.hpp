#pragma once

#include "neon/products/MatrixWeights.hpp"

namespace tenon::neon {

/// How a matrix stage's work is cut into tasks: its pixels into blocks, and its panels into shares.
struct MatrixCuts {
    /// `valueBytes` is of an input as its tensor has it.
    MatrixCuts(const Convolution& grid, const MatrixPanels& panels, size_t valueBytes, bool isInputInPlanes,
               size_t threads);

    size_t shares = 1;
    size_t height = 1; ///< of a block
    size_t width = 1;
    bool streamsInputs = false; ///< as in MatrixTask
};

} // namespace tenon::neon
