#include "cl/HalfStorage.hpp"

#include <algorithm>
#include <set>

namespace tenon::opencl {
namespace {

std::set<TensorId> FindHalves(const SubgraphView& subgraph, const std::vector<FusedGroup>& groups,
                              const std::vector<Step>& views) {
    std::set<TensorId> halves;
    const auto addMarked = [&](const std::vector<Operand>& outputs) {
        for (const Operand& output : outputs) {
            if (output.mayBeHalf) {
                halves.insert(output.id);
            }
        }
    };
    for (const FusedGroup& group : groups) {
        addMarked(group.outputs);
    }
    for (const Step& view : views) {
        addMarked(view.outputs);
    }
    for (const Operand& output : subgraph.outputs) {
        halves.erase(output.id);
    }

    // A view has the bytes of its input, so all that share them must agree.
    for (auto view = views.rbegin(); view != views.rend(); ++view) {
        if (!halves.contains(view->outputs[0].id)) {
            halves.erase(view->inputs[0].id);
        }
    }
    for (const Step& view : views) {
        if (!halves.contains(view.inputs[0].id)) {
            halves.erase(view.outputs[0].id);
        }
    }
    return halves;
}

} // namespace

void StoreAsHalves(const SubgraphView& subgraph, std::vector<FusedGroup>& groups, std::vector<Step>& views) {
    const std::set<TensorId> halves = FindHalves(subgraph, groups, views);
    const auto narrow = [&](auto& user) {
        for (std::vector<Operand>* operands : {&user.inputs, &user.outputs}) {
            for (Operand& operand : *operands) {
                if (halves.contains(operand.id)) {
                    operand.info.SetDataType(DataType::Float16);
                }
            }
        }
    };
    for (FusedGroup& group : groups) {
        narrow(group);
        if (group.anchor) {
            narrow(*group.anchor);
        }
        std::ranges::for_each(group.expression, narrow);
    }
    std::ranges::for_each(views, narrow);
}

} // namespace tenon::opencl
