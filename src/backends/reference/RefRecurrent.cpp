#include "reference/RefWorkloads.hpp"

#include <tenon/backend/Elementwise.hpp>
#include <tenon/backend/Recurrent.hpp>

namespace tenon::reference {

Workload MakeRecurrent(const Layer& layer) {
    return RepeatStep("Ref", layer, StepOf(layer), {}, [](const Layer& part) {
        if (part.type == LayerType::FullyConnected) {
            return MakeFloatConvolution(part);
        }
        if (part.type == LayerType::Reduce) {
            return MakeReduction(part);
        }
        return AsElementwise(part) ? MakeElementwise(part) : MakeMovement(part);
    });
}

} // namespace tenon::reference
