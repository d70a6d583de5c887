#pragma once

#include "graph/Graph.hpp"

#include <tenon/Limits.hpp>
#include <tenon/Metadata.hpp>

#include <functional>

namespace tenon {

/// A model that has been opened, and not yet turned into a graph.
struct ModelSource {
    std::string origin = {};
    std::shared_ptr<ConstantPool> constants = nullptr;

    /// A free dimension has the size that the file gives it, or else 1.
    std::vector<Port> inputs = {};

    /// Whether those sizes are meant to be used.
    bool hasUsableSizes = true;

    /// Fills an empty graph, for inputs of these shapes. Throws ParseException, MemoryLimitException or NeedsExample.
    std::function<Graph(Graph empty, const std::vector<Sizes>& shapes)> read = nullptr;

    /// The bytes of a file that needs no other. Null if there is only ever one graph.
    std::function<std::string()> content = nullptr;

    ModelMetadata metadata = {};

    /// The files besides `origin` that hold parts of the model.
    std::vector<std::string> dataFiles = {};

    /// Lets go of the file.
    void Close() {
        read = nullptr;
        content = nullptr;
    }

    std::vector<std::string> Files() const {
        std::vector<std::string> files = dataFiles;
        if (!origin.empty()) {
            files.insert(files.begin(), origin);
        }
        return files;
    }
};

/// Calls `work`. If it reaches the limit on memory, the message names the file.
template <typename Work>
auto NamingShortage(const std::string& origin, Work work) {
    try {
        return work();
    } catch (const MemoryLimitException& error) {
        throw MemoryLimitException(WithOrigin(origin, error.what()));
    }
}

/// For a resolved graph without free sizes. It can be read once.
inline ModelSource SourceOf(Graph graph) {
    return {.origin = graph.origin,
            .constants = graph.constants,
            .inputs = PublicPorts(graph, LayerType::Input),
            .read = [kept = std::make_shared<Graph>(std::move(graph))](
                        const Graph& /*empty*/, const std::vector<Sizes>& /*shapes*/) { return std::move(*kept); }};
}

} // namespace tenon
