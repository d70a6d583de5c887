#include "neon/products/MatrixFusion.hpp"

#include "neon/Engine.hpp"
#include "neon/products/Epilogue.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <algorithm>
#include <cmath>

namespace tenon::neon {
namespace {

bool ClampsNothing(const Clamp& clamp) { return clamp.lowest == -INFINITY && clamp.highest == INFINITY; }

/// Whether the group's only output is that of its last layer.
bool KeepsOnlyItsEnd(const FusedGroup& group) {
    return group.outputs.size() == 1 && group.outputs[0].id == group.expression.back().outputs[0].id;
}

} // namespace

MatrixFusion::MatrixFusion(const Kernels& kernels, const MatrixKernels& matrices, const FusedGroup& group)
    : stage(StageOf(ElementType(group.anchor.value().Output()), group.clamp)) {
    if (group.expression.empty()) {
        takesAll = true;
    } else if (KeepsOnlyItsEnd(group)) {
        const bool sumsFloats = matrices.valueBytes > 1;
        takesAll = (sumsFloats && TryToTakeActivation(kernels, group)) || TryToTakeSum(group);
    }
}

bool MatrixFusion::TryToTakeActivation(const Kernels& kernels, const FusedGroup& group) {
    const Layer& layer = group.expression[0];
    if (group.expression.size() != 1 || layer.type != LayerType::Activation || !ClampsNothing(group.clamp) ||
        layer.Input().GetDataType() != DataType::Float32 || layer.Output().GetDataType() != DataType::Float32) {
        return false;
    }
    const Elementwise function = AsElementwise(layer).value();
    activation = kernels.findRealMap(function.op, Lane::F32);
    activationParameters = {.alpha = function.alpha, .beta = function.beta};
    return activation != nullptr;
}

bool MatrixFusion::TryToTakeSum(const FusedGroup& group) {
    const Layer& anchor = group.anchor.value();
    const std::vector<Layer>& layers = group.expression;
    const Layer& addition = layers[0];
    if (layers.size() > 2 || addition.type != LayerType::Addition || group.inputs.size() != anchor.inputs.size() + 1 ||
        addition.inputs[0].id == addition.inputs[1].id) {
        return false;
    }
    const ElementType product(anchor.Output());
    const auto isLikeProduct = [&](const Operand& tensor) {
        return LaneOf(tensor.info.GetDataType()) == LaneOf(product.type) &&
               tensor.info.GetNumElements() == anchor.Output().GetNumElements();
    };
    const std::optional<Clamp> clamp = layers.size() == 2 ? AsClamp(layers[1]) : Clamp();
    if (!clamp || (layers.size() == 2 && layers[1].inputs[0].id != addition.outputs[0].id) ||
        !std::ranges::all_of(addition.inputs, isLikeProduct) || !isLikeProduct(addition.outputs[0]) ||
        AsElementwise(addition).value().domain != Domain::Float32 ||
        (!product.IsQuantized() && !ClampsNothing(group.clamp))) {
        return false;
    }

    const ElementType addend(group.inputs.back().info);
    const ElementType sum(addition.Output());
    byteAddition = {.productStage = stage,
                    .productScale = product.scale,
                    .addend = {addend.scale, addend.offset},
                    .isAddendSigned = LaneOf(addend.type) == Lane::S8,
                    .inverseScale = 1 / sum.scale};
    stage = StageOf(sum, *clamp);
    addendSlot = anchor.inputs.size();
    return true;
}

} // namespace tenon::neon
