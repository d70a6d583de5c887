#pragma once

#include "graph/Graph.hpp"

#include <tenon/Limits.hpp>
#include <tenon/Metadata.hpp>

#include <functional>

namespace tenon {

/// Evaluates a layer whose inputs are constant, so that its outputs are. Returns false if it can't.
using Folder = std::function<bool(Layer&)>;

/// A model that has been opened. Where its inputs have free dimensions, each choice of sizes makes another graph.
struct ModelSource {
    std::string origin;
    /// A free dimension has the size that the file gives it, or else 1. It may be left empty if none is free.
    std::vector<Port> inputs;
    /// Whether those sizes are meant to be used.
    bool hasUsableSizes = true;
    /// Takes `inputs` with any sizes that they allow. Throws ParseException or MemoryLimitException.
    std::function<Graph(const std::vector<Port>&)> read;
    ModelMetadata metadata = {};
    /// The files besides `origin` that hold parts of the model.
    std::vector<std::string> dataFiles = {};

    std::vector<std::string> Files() const {
        std::vector<std::string> files = dataFiles;
        if (!origin.empty()) {
            files.insert(files.begin(), origin);
        }
        return files;
    }
};

/// Calls `read`. If it reaches the limit on memory, the message names the file.
inline Graph ReadNamingShortage(const std::string& origin, const std::function<Graph()>& read) {
    try {
        return read();
    } catch (const MemoryLimitException& error) {
        throw MemoryLimitException(WithOrigin(origin, error.what()));
    }
}

/// For a model without free dimensions.
inline ModelSource SourceOf(Graph graph) {
    std::string origin = graph.origin;
    return {
        std::move(origin), {}, true, [graph = std::move(graph)](const std::vector<Port>& /*inputs*/) { return graph; }};
}

} // namespace tenon
