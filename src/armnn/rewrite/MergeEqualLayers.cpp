#include "rewrite/Passes.hpp"
#include "rewrite/Rewriter.hpp"

#include <tenon/backend/Elementwise.hpp>
#include <tenon/backend/Movement.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace tenon {
namespace {

bool MayBeMerged(const Layer& layer) {
    return AsElementwise(layer) || layer.type == LayerType::Gather ||
           std::ranges::count(kMovementLayers, layer.type) > 0;
}

/// Two inputs of one type and shape have the same if they have the same elements.
std::string IdentityOf(const Rewriter& r, const Operand& x) {
    constexpr size_t kMostBytesCompared = 64;
    if (!x.constant) {
        return IsTable(r.Producer(x)) ? "table " + DefinitionOf(r.Producer(x)) : fmt::format("tensor {}", x.id);
    }
    if (x.HasFreeSize() || x.info.GetNumBytes() > kMostBytesCompared) {
        return fmt::format("constant {}", x.constant.get());
    }
    return "bytes " + std::string(static_cast<const char*>(x.constant.get()), x.info.GetNumBytes());
}

} // namespace

void MergeEqualLayers(Graph& graph) {
    std::unordered_map<std::string, Operand> results;
    Rewriter::Run(graph, [&](Rewriter& r, const Layer& layer) -> std::optional<Operand> {
        if (!MayBeMerged(layer)) {
            return std::nullopt;
        }
        std::string key = DefinitionOf(layer);
        for (const Operand& input : layer.inputs) {
            const std::string identity = IdentityOf(r, input);
            key += fmt::format(" {} {}", identity.size(), identity);
        }
        const auto [earlier, isNew] = results.try_emplace(std::move(key), layer.outputs[0]);
        return isNew ? std::nullopt : std::optional(earlier->second);
    });
}

} // namespace tenon
