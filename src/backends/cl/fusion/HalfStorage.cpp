#include "cl/fusion/Outline.hpp"

#include <algorithm>
#include <set>

namespace tenon::opencl {

std::set<TensorId> FindHalves(const SubgraphView& subgraph, const std::vector<Part>& parts) {
    std::set<TensorId> halves;
    std::vector<const Step*> views;
    for (const Part& part : parts) {
        for (const Operand& output : part.step.outputs) {
            if (output.mayBeHalf) {
                halves.insert(output.id);
            }
        }
        if (part.kind == Part::Kind::View) {
            views.push_back(&part.step);
        }
    }
    for (const Operand& output : subgraph.outputs) {
        halves.erase(output.id);
    }

    // A kernel that picks between past keys and others needs both in one type.
    for (const Part& part : parts) {
        if (IsAttention(part) && part.groups[0].anchor.value().Parameters<AttentionDescriptor>().hasPast) {
            for (size_t slot = 1; slot < AttentionDescriptor::kPastSlot + 2; ++slot) {
                halves.erase(part.step.inputs[slot].id);
            }
        }
    }

    // A view has the bytes of its input, so all that share them must agree.
    std::for_each(views.rbegin(), views.rend(), [&](const Step* view) {
        if (!halves.contains(view->outputs[0].id)) {
            halves.erase(view->inputs[0].id);
        }
    });
    for (const Step* view : views) {
        if (!halves.contains(view->inputs[0].id)) {
            halves.erase(view->outputs[0].id);
        }
    }
    return halves;
}

void StoreAsHalves(const std::set<TensorId>& halves, std::vector<Part>& parts) {
    for (Part& part : parts) {
        ForEachOperand(part, [&](Operand& operand) {
            if (halves.contains(operand.id)) {
                operand.info.SetDataType(DataType::Float16);
            }
        });
    }
}

} // namespace tenon::opencl
