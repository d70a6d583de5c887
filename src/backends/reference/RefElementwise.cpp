#include "reference/RefWorkloads.hpp"

#include <tenon/backend/Broadcast.hpp>
#include <tenon/backend/ScalarRow.hpp>

namespace tenon::reference {
namespace {

struct Setup {
    Elementwise operation;
    std::vector<Broadcast> broadcasts;
    size_t count;
    std::string label;
};

/// Every elementwise workload: a row of the table, in the ScalarMath of the layer's data type.
template <typename T>
struct RefElementwise {
    [[gnu::flatten]] void operator()(const TensorPack& pack) const {
        const Elementwise& operation = setup->operation;
        ScalarMath<T> math(operation);
        for (size_t index = 0; index < setup->count; ++index) {
            CheckCancelledNowAndThen(index);
            const auto load = [&](size_t slot) {
                return math.Load(operation.inputs[slot], pack.inputs[slot], setup->broadcasts[slot](index));
            };
            math.Store(operation.output, pack.outputs[0], index, row(math, load));
        }
        if (math.dividedByZero) {
            throw LayerFailure(setup->label, "an integer is divided by zero");
        }
    }

    std::shared_ptr<const Setup> setup;
    ScalarRow<T> row;
};

} // namespace

Workload MakeElementwise(const Layer& layer) {
    auto setup = std::make_shared<Setup>(
        Setup{AsElementwise(layer).value_or(Elementwise()), {}, layer.Output().GetNumElements(), Label(layer)});
    for (size_t slot = 0; slot < layer.inputs.size(); ++slot) {
        setup->broadcasts.emplace_back(layer, slot);
    }

    Workload workload{WorkloadName("Ref", layer)};
    std::visit([&]<typename T>(ScalarRow<T> row) { workload.run = RefElementwise<T>{setup, row}; },
               FindScalarRow(setup->operation));
    return workload;
}

Workload MakePerAxisDequantize(const Layer& layer) {
    const size_t stride = StridesOf(DimsOf(layer.Input()))[layer.Input().GetQuantizationDim().value()];
    const auto run = [stride, scales = layer.Input().GetQuantizationScales(), input = ElementType(layer.Input()),
                      output = ElementType(layer.Output()),
                      count = layer.Output().GetNumElements()](const TensorPack& pack) {
        for (size_t index = 0; index < count; ++index) {
            const auto steps = static_cast<double>(input.LoadInteger(pack.inputs[0], index) - input.offset);
            output.StoreReal(pack.outputs[0], index, steps * scales[index / stride % scales.size()]);
        }
    };
    return {WorkloadName("RefPerAxis", layer), run};
}

} // namespace tenon::reference
