#include "ops/Inference.hpp"
#include "ops/Lowerings.hpp"
#include "ops/Operators.hpp"

namespace tenon {

std::vector<Operand> InferByLowering(const Layer& layer) {
    Graph unused;
    Builder dryRun(unused, Folding::DryRun());
    const Results results = LoweringOf(layer)(dryRun, layer);
    const bool isOfReals = !layer.inputs.empty() && HoldsReals(layer.Input());
    std::vector<Operand> outputs;
    for (size_t slot = 0; slot < layer.outputs.size(); ++slot) {
        // What was computed in floats has the input's type unless it is declared.
        const TensorInfo& made = results.at(slot).info;
        const TensorInfo& natural = isOfReals && made.GetDataType() == DataType::Float32 ? layer.Input() : made;
        Operand& output = outputs.emplace_back(Operand{0, IsSet(layer.Output(slot)) ? layer.Output(slot) : natural});
        Require(HoldsReals(made) ? HoldsReals(output.info) : made.GetDataType() == output.info.GetDataType(),
                "output {} is {}, but must be {}", slot, NameOf(output.info.GetDataType()),
                NameOf(natural.GetDataType()));
        SetSizes(output, SizesOf(results[slot]));
        output.info.SetConstant(false);
    }
    return outputs;
}

} // namespace tenon
