#pragma once

#include "graph/ConstantPool.hpp"
#include "graph/FreeSizes.hpp"

#include <limits>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace tenon {

/// The id of an input that is not connected.
constexpr TensorId kNoTensor = std::numeric_limits<TensorId>::max();

/// The descriptor of an Input or an Output layer.
struct BindingDescriptor : armnn::DescriptorWithFields<BindingDescriptor> {
    BindingDescriptor() = default;
    explicit BindingDescriptor(armnn::LayerBindingId bindingId) : id(bindingId) {}

    /// Whether a caller gives or gets the tensor.
    bool IsPublic() const { return !isState && !isProbe; }

    armnn::LayerBindingId id = 0;
    std::string alias;
    /// The n-th such Output is the n-th such Input of the next run. The first run's is 0.
    bool isState = false;
    bool isProbe = false; ///< an output for the debug callback, which is never saved

    /// An output whose shape only a run knows. The graph has 0 for each such size.
    bool isSizedByRun = false;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("BindingId", self.id);
        field("Alias", self.alias);
        field("IsState", self.isState);
        field("IsSizedByRun", self.isSizedByRun);
    }
};

/// A network: layers that are joined where an input has the id of an output.
///
/// Until Resolve, the layers are in any order and only outputs carry infos and constants. After it, each layer follows
/// those that it reads from, and each input is a copy of the output that feeds it, or else is a constant, which needs
/// no layer. A graph that a Builder has filled is resolved.
struct Graph {
    /// The file that it came from, for messages; empty if none.
    std::string origin = {};
    std::vector<Layer> layers = {};

    /// Every id is below this, so facts about tensors fit in vectors.
    TensorId tensorCount = 0;
    TensorId firstPartId = kNoTensor; ///< as in NetworkReport

    /// Copies of the graph share these two.
    std::shared_ptr<SizeTable> sizes = std::make_shared<SizeTable>(std::vector<std::string>(), SizeChoice());
    std::shared_ptr<ConstantPool> constants = std::make_shared<ConstantPool>();

    Graph WithoutLayers() const { return {origin, {}, tensorCount, firstPartId, sizes, constants}; }

    Operand NewTensor(TensorInfo info = {}) { return {tensorCount++, std::move(info)}; }

    /// For each tensor, how many inputs read it.
    std::vector<size_t> CountReads() const;
};

template <typename Descriptor>
std::shared_ptr<const armnn::BaseDescriptor> Share(Descriptor descriptor) {
    return std::make_shared<const Descriptor>(std::move(descriptor));
}

/// A copy with a table of sizes of its own, which has this example.
Graph WithExample(Graph graph, std::optional<SizeChoice> example);

inline bool IsPort(const Layer& layer) { return layer.type == LayerType::Input || layer.type == LayerType::Output; }
inline bool IsConstant(const Operand& tensor) { return tensor.constant != nullptr; }

inline const Operand& TensorOfPort(const Layer& layer) {
    return layer.type == LayerType::Input ? layer.outputs[0] : layer.inputs[0];
}

bool HasLayer(const Graph& graph, LayerType type);

/// What a resolved Input or Output layer is to a caller. A free size is 1.
Port PortOf(const Layer& layer);

/// A resolved graph's public inputs or outputs, in the order in which they were added.
std::vector<Port> PublicPorts(const Graph& graph, LayerType type);

/// Its Input or Output layers: the public ones in that order, then those of the state, and then the probes.
std::vector<const Layer*> PortLayers(const Graph& graph, LayerType type);

/// A message that starts with the file it is about, if there is one.
std::string WithOrigin(const std::string& origin, const std::string& message);

/// Throws GraphValidationException if the graph has too many layers.
void CheckLayerLimit(const Graph& graph);

/// Whether an info has been given a type. Its shape may still be incomplete.
bool IsSet(const TensorInfo& info);

/// Gives tensors other ids, wherever the layers read or write them.
void RenameTensors(std::vector<Layer>& layers, const std::unordered_map<TensorId, TensorId>& newIds);

/// Gives each constant that a resolved graph reads a Constant layer, as an INetwork and a file have.
void AddConstantLayers(Graph& graph);

} // namespace tenon
