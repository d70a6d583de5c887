#pragma once

#include "graph/Graph.hpp"

#include <tenon/Metadata.hpp>

#include <algorithm>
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

    /// Those of the file, the default first, and the one that this is.
    std::vector<std::string> signatures = {};
    std::string signature = {};

    /// Empty, or a number for each input: 0, unless only one branch of the model reads it. A caller gives stand-ins for
    /// the inputs of the other branch, so a name that only such inputs have is one size in each branch.
    std::vector<uint32_t> inputBranches = {};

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

/// The place of a signature among a file's, of which the first is the default. Throws InvalidArgumentException.
inline size_t FindSignature(const std::vector<std::string>& names, const std::string& name, const std::string& origin) {
    const auto found = name.empty() ? names.begin() : std::ranges::find(names, name);
    if (!name.empty() && found == names.end()) {
        const std::string known = names.empty() ? "it has none" : fmt::format("it has '{}'", fmt::join(names, "', '"));
        throw armnn::InvalidArgumentException(
            WithOrigin(origin, Printable(fmt::format("the model has no signature '{}'; {}", name, known))));
    }
    return static_cast<size_t>(found - names.begin());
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
