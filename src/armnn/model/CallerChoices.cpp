#include "model/CallerChoices.hpp"

#include "graph/Program.hpp"
#include "model/ModelFile.hpp"
#include "model/Wording.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tenon {
namespace {

/// The place of each name among the outputs, which are Ports or PortOutlines.
template <typename Output>
std::vector<size_t> PlacesOfOutputs(const std::vector<Output>& outputs, const std::vector<std::string>& names,
                                    const std::string& origin) {
    std::vector<std::string> known(outputs.size());
    std::ranges::transform(outputs, known.begin(), &Output::name);
    std::vector<size_t> places;
    for (const std::string& name : names) {
        auto found = std::ranges::find(outputs, name, &Output::name);
        if (found == outputs.end() && !name.empty()) {
            found = std::ranges::find(outputs, name, &Output::alias);
        }
        if (found == outputs.end()) {
            throw armnn::InvalidArgumentException(WithOrigin(
                origin,
                Printable(fmt::format("no output is named '{}'; the names are '{}'", name, fmt::join(known, "', '")))));
        }
        const auto place = static_cast<size_t>(found - outputs.begin());
        if (std::ranges::count(places, place) > 0) {
            throw armnn::InvalidArgumentException(
                WithOrigin(origin, fmt::format("the output '{}' is asked for twice", Printable(name))));
        }
        places.push_back(place);
    }
    return places;
}

/// A program gives its results in the order of the graph's outputs. It still computes the others.
void KeepResults(Graph& graph, const std::vector<size_t>& places) {
    Layer& layer = *std::ranges::find(graph.layers, LayerType::ControlFlow, &Layer::type);
    ControlFlowDescriptor descriptor = layer.Parameters<ControlFlowDescriptor>();
    const auto program = std::make_shared<Program>(*descriptor.program);
    program->results.clear();
    std::vector<Operand> outputs;
    for (const size_t place : places) {
        program->results.push_back(descriptor.program->results[place]);
        outputs.push_back(layer.outputs[place]);
    }
    descriptor.program = program;
    descriptor.outputs = static_cast<unsigned int>(places.size());
    layer.descriptor = Share(std::move(descriptor));
    layer.outputs = std::move(outputs);
}

/// The layers that only other outputs need are then dead, and the rewrites remove them.
Graph KeepOutputs(Graph graph, const std::vector<std::string>& names) {
    const std::vector<Port> ports = PublicPorts(graph, LayerType::Output);
    const std::vector<const Layer*> layers = PortLayers(graph, LayerType::Output);
    std::vector<size_t> places = PlacesOfOutputs(ports, names, graph.origin);
    for (size_t ofState = ports.size(); ofState < layers.size(); ++ofState) {
        places.push_back(ofState);
    }
    std::vector<Layer> kept;
    for (const size_t place : places) {
        Layer& layer = kept.emplace_back(*layers[place]);
        layer.index = kept.size() - 1;
    }
    if (ProgramOf(graph)) {
        KeepResults(graph, places);
    }
    std::erase_if(graph.layers, [](const Layer& layer) { return layer.type == LayerType::Output; });
    std::ranges::move(kept, std::back_inserter(graph.layers));
    return graph;
}

bool FitsPattern(const std::string& name, std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
}

} // namespace

ModelSource WithOutputs(ModelSource source, const std::vector<std::string>& names, const ModelBytes* bytes) {
    if (names.empty()) {
        return source;
    }
    if (bytes != nullptr && !source.metadata.outputs.empty()) {
        const std::vector<PortMetadata> all = std::exchange(source.metadata.outputs, {});
        for (const size_t place : PlacesOfOutputs(OutlineOf(*bytes, source.signature).outputs, names, source.origin)) {
            source.metadata.outputs.push_back(all.at(place));
        }
    }
    source.read = [read = std::move(source.read), names](Graph empty, const std::vector<Sizes>& shapes) {
        return KeepOutputs(read(std::move(empty), shapes), names);
    };
    return source;
}

void ChooseBackends(Graph& graph, const LayerBackends& choices) {
    for (Layer& layer : graph.layers) {
        // A whole name counts before a pattern, and a longer pattern before a shorter one.
        size_t best = 0;
        for (const auto& [pattern, backend] : choices) {
            const size_t rank = pattern == layer.name ? SIZE_MAX : pattern.size();
            if (!IsPort(layer) && FitsPattern(layer.name, pattern) && rank > best) {
                best = rank;
                layer.preferredBackend = backend;
            }
        }
    }
}

void CheckLayerBackends(const ModelOptions& options, const NetworkReport& report, const std::string& origin) {
    for (const auto& choice : options.layerBackends) {
        if (std::ranges::count(options.backends, choice.second) == 0) {
            throw armnn::InvalidArgumentException(Printable(
                fmt::format("'{}' is chosen for the layer '{}', but is not in the list of backends, which is {}",
                            choice.second, choice.first, fmt::join(options.backends, ","))));
        }
        if (std::ranges::none_of(report.layers,
                                 [&](const LayerReport& layer) { return FitsPattern(layer.name, choice.first); })) {
            throw armnn::InvalidArgumentException(
                WithOrigin(origin, fmt::format("no layer that runs is named '{}'; {} has the names",
                                               Printable(choice.first), WhereToSeeLayers(options.wording, origin))));
        }
    }
}

} // namespace tenon
