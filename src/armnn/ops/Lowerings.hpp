#pragma once

#include "ops/Builder.hpp"

#include <vector>

// The operators' `lower` functions. Each builds a layer's results from other layers. A result may still be a float
// where the layer's output is quantized, or have another shape of the same size: Lower sees to that.
namespace tenon {

using Results = std::vector<Operand>;

/// The type of a layer's output if that is declared, and else that of its input.
inline TensorInfo OutputTypeOf(const Layer& layer) { return IsSet(layer.Output()) ? layer.Output() : layer.Input(); }

Results LowerSlice(Builder& b, const Layer& layer);
Results LowerSplitter(Builder& b, const Layer& layer);
Results LowerStack(Builder& b, const Layer& layer);
Results LowerBroadcastTo(Builder& b, const Layer& layer);
Results LowerReverse(Builder& b, const Layer& layer);
Results LowerChannelShuffle(Builder& b, const Layer& layer);
Results LowerDepthToSpace(Builder& b, const Layer& layer);
Results LowerSpaceToDepth(Builder& b, const Layer& layer);
Results LowerSpaceToBatch(Builder& b, const Layer& layer);
Results LowerBatchToSpace(Builder& b, const Layer& layer);
Results LowerMirrorPad(Builder& b, const Layer& layer);
Results LowerResize(Builder& b, const Layer& layer);
Results LowerScatterIntoZeros(Builder& b, const Layer& layer);
Results LowerFill(Builder& b, const Layer& layer);
Results LowerShape(Builder& b, const Layer& layer);

Results LowerConvolution(Builder& b, const Layer& layer);
Results LowerTransposeConvolution(Builder& b, const Layer& layer);
Results LowerConvolution3d(Builder& b, const Layer& layer);
Results LowerMatMul(Builder& b, const Layer& layer);
Results LowerLstm(Builder& b, const Layer& layer);
Results LowerQuantizedLstm(Builder& b, const Layer& layer);

Results LowerPooling(Builder& b, const Layer& layer);
Results LowerPooling3d(Builder& b, const Layer& layer);
Results LowerReduction(Builder& b, const Layer& layer);
Results LowerAlongLastAxis(Builder& b, const Layer& layer);
Results LowerLogSoftmax(Builder& b, const Layer& layer);
Results LowerBatchNormalization(Builder& b, const Layer& layer);
Results LowerInstanceNormalization(Builder& b, const Layer& layer);
Results LowerL2Normalization(Builder& b, const Layer& layer);
Results LowerLocalNormalization(Builder& b, const Layer& layer);

/// For any layer that NeedsFloats.
Results LowerToFloats(Builder& b, const Layer& layer);

/// The `infer` function of a composite: it runs the lowering, and keeps only what comes out.
std::vector<Operand> InferByLowering(const Layer& layer);

} // namespace tenon
