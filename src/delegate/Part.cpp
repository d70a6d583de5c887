#include "delegate/Part.hpp"

#include "formats/tflite/OperatorNames.hpp"

#include <algorithm>
#include <set>

namespace tenon::delegate {
namespace {

/// The nodes, and those that compute constants for them.
std::set<size_t> WithTheirConstants(const HostGraph& graph, const Places& places) {
    std::set<size_t> all(places.begin(), places.end());
    for (Places waiting = places; !waiting.empty();) {
        const HostGraph::Node& node = graph.Nodes()[waiting.back()];
        waiting.pop_back();
        for (const int tensor : node.op.inputs) {
            const auto writer = tensor == host::kNoTensor ? std::nullopt : graph.UsesOf(tensor).writer;
            if (writer && graph.Nodes()[*writer].isOfConstants && all.insert(*writer).second) {
                waiting.push_back(*writer);
            }
        }
    }
    return all;
}

tflite::IndicesUnion SparseIndices(const host::Vector<int>* values) {
    tflite::IntIndicesT table;
    table.values = ListOf(values);
    tflite::IndicesUnion indices;
    indices.Set(std::move(table));
    return indices;
}

std::unique_ptr<tflite::SparsityT> SparsityOf(const host::Sparsity& source) {
    auto sparsity = std::make_unique<tflite::SparsityT>();
    sparsity->traversal_order = ListOf(source.traversalOrder);
    sparsity->block_map = ListOf(source.blockMap);
    for (const host::SparseLevel& from : std::span(source.levels, static_cast<size_t>(source.levelCount))) {
        tflite::LevelT& level = *sparsity->levels.emplace_back(std::make_unique<tflite::LevelT>());
        level.is_sparse = from.isSparse != 0;
        if (level.is_sparse) {
            level.segments = SparseIndices(from.segments);
            level.indices = SparseIndices(from.indices);
        } else {
            level.dense_size = from.denseSize;
        }
    }
    return sparsity;
}

class PartWriter {
public:
    PartWriter(const HostGraph& graph, const Places& places)
        : graph_(graph),
          own_(places.begin(), places.end()),
          all_(WithTheirConstants(graph, places)),
          subgraph_(*part_.file.subgraphs.emplace_back(std::make_unique<tflite::SubgraphT>())) {
        part_.file.version = 3;
        part_.buffers.emplace_back(); // for all tensors without elements
    }

    Part Write() && {
        for (const size_t place : all_) {
            const HostGraph::Node& node = graph_.Nodes()[place];
            AddOperator(node);
            for (const int tensor : node.op.inputs) {
                AddIfInput(tensor);
            }
            for (const int tensor : node.op.outputs) {
                if (own_.contains(place) && IsNeededOutside(tensor)) {
                    AddOutput(tensor);
                }
            }
        }
        if (part_.pluginOperator.empty()) {
            MarkFreeSizes();
        }
        return std::move(part_);
    }

private:
    void AddOperator(const HostGraph::Node& node) {
        tflite::OperatorCodeT& code =
            *part_.file.operator_codes.emplace_back(std::make_unique<tflite::OperatorCodeT>());
        code.code = node.code;
        if (node.code == tflite::kCustomCode) {
            code.custom_name = node.name;
        }
        if (node.needsPlugin) {
            part_.pluginOperator = node.name;
        }

        tflite::OperatorT& op = *subgraph_.operators.emplace_back(std::make_unique<tflite::OperatorT>(node.op));
        op.opcode_index = static_cast<uint32_t>(part_.file.operator_codes.size() - 1);
        for (std::vector<int>* tensors : {&op.inputs, &op.outputs, &op.intermediates}) {
            for (int& tensor : *tensors) {
                tensor = Index(tensor);
            }
        }
    }

    void MarkFreeSizes() {
        for (const int tensor : part_.inputs) {
            subgraph_.tensors[static_cast<size_t>(Index(tensor))]->shape_signature =
                ListOf(graph_.TensorAt(tensor).shapeSignature);
        }
    }

    void AddIfInput(int tensor) {
        if (tensor == host::kNoTensor || graph_.IsConstant(tensor)) {
            return;
        }
        const std::optional<size_t>& writer = graph_.UsesOf(tensor).writer;
        if ((writer && all_.contains(*writer)) || !inputs_.insert(tensor).second) {
            return;
        }
        part_.inputs.push_back(tensor);
        part_.inputShapes.push_back(graph_.ShapeAt(tensor));
        subgraph_.inputs.push_back(Index(tensor));
        if (graph_.TensorAt(tensor).isVariable) {
            AddOutput(tensor);
        }
    }

    void AddOutput(int tensor) {
        part_.outputs.push_back(tensor);
        subgraph_.outputs.push_back(Index(tensor));
    }

    /// Other parts compute their own constants, and a node that computes one for the host is never claimed.
    bool IsNeededOutside(int tensor) const {
        const HostGraph::Uses& uses = graph_.UsesOf(tensor);
        const auto isOutside = [&](size_t reader) { return !own_.contains(reader); };
        return uses.isResult || (!graph_.ComesFromConstants(tensor) && std::ranges::any_of(uses.readers, isOutside));
    }

    /// The file's index for one of the host's tensors, which is added when it is first used.
    int Index(int tensor) {
        if (tensor == host::kNoTensor) {
            return tensor;
        }
        const auto [entry, isNew] = indices_.emplace(tensor, static_cast<int>(subgraph_.tensors.size()));
        if (isNew) {
            Describe(tensor, *subgraph_.tensors.emplace_back(std::make_unique<tflite::TensorT>()));
        }
        return entry->second;
    }

    void Describe(int tensor, tflite::TensorT& target) {
        const host::Tensor& source = graph_.TensorAt(tensor);
        target.name = TextOf(source.name);
        target.type = FileTypeOf(source.type).value_or(tflite::TensorType::Variant); // which the reader refuses
        target.shape = graph_.ShapeAt(tensor);
        target.is_variable = source.isVariable;
        target.quantization = QuantizationOf(source.quantization);
        target.sparsity = source.sparsity == nullptr ? nullptr : SparsityOf(*source.sparsity);
        if (graph_.IsConstant(tensor) && source.data != nullptr) {
            target.buffer = static_cast<uint32_t>(part_.buffers.size());
            part_.buffers.emplace_back(static_cast<const char*>(source.data), source.bytes);
        }
    }

    std::unique_ptr<tflite::QuantizationT> QuantizationOf(const host::Quantization& source) {
        if (source.parameters == nullptr) {
            return nullptr;
        }
        auto quantization = std::make_unique<tflite::QuantizationT>();
        if (source.kind == host::QuantizationKind::Affine) {
            const auto& affine = *static_cast<const host::AffineQuantization*>(source.parameters);
            const std::span<const int> zeroPoints = host::ElementsOf(affine.zeroPoints);
            quantization->scale = ListOf(affine.scales);
            quantization->zero_point.assign(zeroPoints.begin(), zeroPoints.end());
            quantization->quantized_dimension = affine.axis;
        } else if (source.kind == host::QuantizationKind::Blockwise) {
            const auto& blockwise = *static_cast<const host::BlockwiseQuantization*>(source.parameters);
            tflite::BlockwiseT blocks;
            blocks.scales = IndexOfParameters(blockwise.scaleTensor);
            blocks.zero_points = IndexOfParameters(blockwise.zeroPointTensor);
            blocks.block_size = blockwise.blockSize;
            quantization->details.Set(std::move(blocks));
        }
        return quantization;
    }

    /// The host passes these indices on from the file, unchecked.
    int IndexOfParameters(int tensor) {
        const bool isPlainConstant = graph_.Has(tensor) && graph_.IsConstant(tensor) &&
                                     graph_.TensorAt(tensor).quantization.kind != host::QuantizationKind::Blockwise;
        return isPlainConstant ? Index(tensor) : -1;
    }

    const HostGraph& graph_;
    std::set<size_t> own_;
    std::set<size_t> all_;
    Part part_;
    tflite::SubgraphT& subgraph_;
    std::map<int, int> indices_; // by the host's
    std::set<int> inputs_;
};

} // namespace

Model Part::Load(const std::vector<Shape>& shapes, const ModelOptions& options) const {
    tflite::ModelT shaped = file;
    const tflite::SubgraphT& subgraph = *shaped.subgraphs[0];
    for (size_t port = 0; port < shapes.size(); ++port) {
        subgraph.tensors[static_cast<size_t>(subgraph.inputs[port])]->shape = shapes[port];
    }
    flatbuffers::FlatBufferBuilder builder;
    tflite::FinishModelBuffer(builder, tflite::Model::Pack(builder, &shaped));
    return Model::FromTfLiteParts({reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()},
                                  buffers, options);
}

Part WritePart(const HostGraph& graph, const Places& places) { return PartWriter(graph, places).Write(); }

} // namespace tenon::delegate
