#include "reference/RefWorkloads.hpp"

#include <tenon/backend/Indexing.hpp>

#include <cstring>

namespace tenon::reference {

Workload MakeGather(const Layer& layer) {
    const Indexing shape(layer);
    const auto run = [shape, runs = ElementCount(shape.limits),
                      bytes = shape.inner * ElementType(layer.Input()).Size()](const TensorPack& pack) {
        for (size_t line = 0; line < shape.batches * shape.outer; ++line) {
            for (size_t entry = 0; entry < shape.count; ++entry) {
                const size_t picked = shape.Resolve(pack.inputs[1], line / shape.outer * shape.count + entry);
                std::memcpy(pack.Output<std::byte>(0) + (line * shape.count + entry) * bytes,
                            pack.Input<std::byte>(0) + (line * runs + picked) * bytes, bytes);
            }
        }
    };
    return {WorkloadName("Ref", layer), run};
}

Workload MakeScatter(const Layer& layer) {
    const Indexing shape(layer);
    const std::optional<Layer> join = ScatterOperation(layer);
    const auto run = [shape, join = join ? MakeElementwise(*join).run : nullptr, all = layer.Output().GetNumBytes(),
                      bytes = shape.inner * ElementType(layer.Input()).Size()](const TensorPack& pack) {
        std::memcpy(pack.outputs[0], pack.inputs[0], all);
        for (size_t entry = 0; entry < shape.count; ++entry) {
            void* const target[] = {pack.Output<std::byte>(0) + shape.Resolve(pack.inputs[1], entry) * bytes};
            const void* const operands[] = {target[0], pack.Input<std::byte>(2) + entry * bytes};
            if (join) {
                join({operands, target});
            } else {
                std::memcpy(target[0], operands[1], bytes);
            }
        }
    };
    return {WorkloadName("Ref", layer), run};
}

} // namespace tenon::reference
