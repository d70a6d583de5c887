#include "ops/Inference.hpp"
#include "ops/Lowerings.hpp"
#include "ops/Operators.hpp"

#include <tenon/Elements.hpp>

namespace tenon {
namespace {

class DryRun final : public Builder {
    std::vector<Operand> Append(Layer layer) override {
        ValidateLayer(layer);
        return layer.outputs;
    }
};

} // namespace

std::vector<TensorInfo> InferByLowering(const Layer& layer) {
    DryRun dryRun;
    const Results results = LoweringOf(layer)(dryRun, layer);
    const bool isOfReals =
        !layer.inputs.empty() && (layer.Input().IsQuantized() || IsFloatType(layer.Input().GetDataType()));
    const auto isReal = [](const TensorInfo& info) { return info.IsQuantized() || IsFloatType(info.GetDataType()); };
    std::vector<TensorInfo> infos;
    for (size_t slot = 0; slot < layer.outputs.size(); ++slot) {
        // What was computed in floats has the input's type unless it is declared.
        const TensorInfo& made = results.at(slot).info;
        const TensorInfo& natural = isOfReals && made.GetDataType() == DataType::Float32 ? layer.Input() : made;
        TensorInfo& info = infos.emplace_back(IsSet(layer.Output(slot)) ? layer.Output(slot) : natural);
        Require(isReal(made) ? isReal(info) : made.GetDataType() == info.GetDataType(),
                "output {} is {}, but must be {}", slot, NameOf(info.GetDataType()), NameOf(natural.GetDataType()));
        info.SetShape(made.GetShape());
        info.SetConstant(false);
    }
    return infos;
}

} // namespace tenon
