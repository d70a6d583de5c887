#pragma once

#include "TfLiteSchema_generated.h"
#include "delegate/HostCalls.hpp"

#include <map>
#include <optional>

namespace tenon::delegate {

/// Places in HostGraph::Nodes, in an order in which they can run.
using Places = std::vector<size_t>;

/// Nothing for a type that Tenon lacks.
std::optional<tflite::TensorType> FileTypeOf(host::Type type);

/// One of the host's subgraphs, while the delegate is being applied to it.
class HostGraph {
public:
    struct Node {
        int index = 0; ///< the host's
        int code = 0;
        std::string name;           ///< as in "CONV_2D", or a custom operator's own
        tflite::OperatorT op;       ///< with the host's indices of tensors
        std::string obstacle;       ///< why the host must keep it whatever the backends are, or empty
        bool needsPlugin = false;   ///< whether it is a custom operator that the reader doesn't know
        bool isOfConstants = false; ///< whether its results are the same in each run, as dequantized weights are
    };

    struct Uses {
        std::optional<size_t> writer;
        Places readers;
        bool isResult = false; ///< whether the host needs it even if the delegate has all nodes
    };

    explicit HostGraph(host::Context& context);

    /// In running order.
    const std::vector<Node>& Nodes() const { return nodes_; }

    /// As in "operator 3 'conv1' (CONV_2D)".
    std::string Label(size_t place) const;

    bool Has(int tensor) const { return static_cast<size_t>(tensor) < uses_.size(); }
    const host::Tensor& TensorAt(int tensor) const { return context_.tensors[tensor]; }
    const Uses& UsesOf(int tensor) const { return uses_[static_cast<size_t>(tensor)]; }
    bool IsConstant(int tensor) const { return TensorAt(tensor).allocation == host::Allocation::Constant; }
    bool ComesFromConstants(int tensor) const;

    /// The host has not worked out shapes yet, so its own are the file's, which may be stale. An inferred one replaces
    /// that.
    Shape ShapeAt(int tensor) const;
    void NoteShape(int tensor, const TensorInfo& inferred);

    /// The partitions that the host would make of these nodes.
    std::vector<Places> Partitions(const Places& places) const;

    std::vector<int> IndicesOf(const Places& places) const;

private:
    Node ReadNode(int index) const;
    std::string ObstacleTo(const Node& node) const;
    std::string ObstacleTo(int tensor) const;
    std::span<const host::Partition> Preview(const std::vector<int>& indices) const;

    host::Context& context_;
    std::vector<Node> nodes_;
    std::map<int, size_t> places_; // by the host's index
    std::vector<Uses> uses_;       // by tensor
    std::map<int, Shape> inferred_;
};

} // namespace tenon::delegate
