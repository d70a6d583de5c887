#include "reference/RefWorkloads.hpp"

#include <tenon/Elements.hpp>
#include <tenon/backend/Movement.hpp>

#include <cstring>

namespace tenon::reference {
namespace {

void Copy(const StridedCopy& copy, const ElementType& from, const ElementType& to, const TensorPack& pack) {
    const size_t count = ElementCount(copy.sizes);
    for (size_t index = 0; index < count; ++index) {
        const auto [source, target] = copy.Locate(index);
        if (from == to) {
            std::memcpy(pack.Output<std::byte>(0) + target * to.Size(),
                        pack.Input<std::byte>(copy.input) + source * to.Size(), to.Size());
        } else {
            to.StoreReal(pack.outputs[0], target, from.LoadReal<float>(pack.inputs[copy.input], source));
        }
    }
}

} // namespace

Workload MakeBitCast(const Layer& layer) {
    const auto run = [bytes = layer.Output().GetNumBytes()](const TensorPack& pack) {
        std::memcpy(pack.outputs[0], pack.inputs[0], bytes);
    };
    return {.name = WorkloadName("Ref", layer), .run = run, .isView = true};
}

Workload MakeMovement(const Layer& layer) {
    const Movement movement(layer);
    std::vector<ElementType> inputs;
    for (const Operand& input : layer.inputs) {
        inputs.emplace_back(input.info);
    }
    const auto run = [=, output = ElementType(layer.Output()),
                      count = layer.Output().GetNumElements()](const TensorPack& pack) {
        for (size_t index = 0; movement.fill && index < count; ++index) {
            output.StoreReal(pack.outputs[0], index, *movement.fill);
        }
        for (const StridedCopy& copy : movement.copies) {
            Copy(copy, inputs[copy.input], output, pack);
        }
    };
    return {.name = WorkloadName("Ref", layer), .run = run, .isView = movement.isView};
}

} // namespace tenon::reference
