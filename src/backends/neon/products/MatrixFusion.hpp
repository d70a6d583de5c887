#pragma once

#include "neon/MatrixKernels.hpp"

#include <tenon/backend/Fusion.hpp>

namespace tenon::neon {

/// The fused layers that a matrix kernel computes as it writes its outputs, while a matrix unit sums the next ones.
/// Those are a function of one float, or a sum with another tensor and then a clamp. Any others need their Epilogue.
struct MatrixFusion {
    MatrixFusion(const Kernels& kernels, const MatrixKernels& matrices, const FusedGroup& group);

    bool takesAll = false; ///< and otherwise none
    OutputStage stage;     ///< of the last layer that the kernel computes

    // As MatrixTask has them.
    MapKernel activation = nullptr;
    MapParameters activationParameters = {};
    ByteAddition byteAddition = {};

    size_t addendSlot = 0; ///< among the step's inputs; 0 without one

private:
    bool TryToTakeActivation(const Kernels& kernels, const FusedGroup& group);
    bool TryToTakeSum(const FusedGroup& group);
};

} // namespace tenon::neon
