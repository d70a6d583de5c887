#include "delegate/HostGraph.hpp"

#include "delegate/NodeOptions.hpp"
#include "formats/tflite/OperatorNames.hpp"

#include <tenon/Model.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tenon::delegate {
namespace {

/// The host applies the delegate to the subgraphs that these call.
constexpr std::string_view kCallers[] = {"CALL_ONCE", "IF", "STABLEHLO_COMPOSITE", "WHILE"};

/// All signatures and subgraphs share these variables, which a delegate can't reach.
constexpr std::string_view kOfVariables[] = {"ASSIGN_VARIABLE", "READ_VARIABLE", "VAR_HANDLE"};

bool IsKnownToReader(const std::string& name) {
    static const std::vector<std::string> known = ReadableOperators().at("TFLite");
    return std::ranges::binary_search(known, name);
}

} // namespace

std::optional<tflite::TensorType> FileTypeOf(host::Type type) {
    using enum tflite::TensorType;
    static const std::map<host::Type, tflite::TensorType> types = {
        {host::Type::Bool, Bool},       {host::Type::Complex64, Complex64}, {host::Type::Complex128, Complex128},
        {host::Type::Float16, Float16}, {host::Type::Float32, Float32},     {host::Type::Float64, Float64},
        {host::Type::Int2, Int2},       {host::Type::Int4, Int4},           {host::Type::Int8, Int8},
        {host::Type::Int16, Int16},     {host::Type::Int32, Int32},         {host::Type::Int64, Int64},
        {host::Type::UInt4, UInt4},     {host::Type::UInt8, UInt8},         {host::Type::UInt16, UInt16},
        {host::Type::UInt32, UInt32},   {host::Type::UInt64, UInt64}};
    const auto found = types.find(type);
    return found == types.end() ? std::nullopt : std::optional(found->second);
}

HostGraph::HostGraph(host::Context& context) : context_(context), uses_(context.tensorCount) {
    const host::Vector<int>* plan = nullptr;
    Check(context.getExecutionPlan(&context, &plan), "list its operators");
    const std::vector<int> indices = ListOf(plan);
    for (const int index : indices) {
        const size_t place = nodes_.size();
        places_[index] = place;
        const Node& node = nodes_.emplace_back(ReadNode(index));
        for (const int tensor : node.op.inputs) {
            if (tensor != host::kNoTensor) {
                uses_[static_cast<size_t>(tensor)].readers.push_back(place);
            }
        }
        for (const int tensor : node.op.outputs) {
            if (tensor != host::kNoTensor) {
                uses_[static_cast<size_t>(tensor)].writer = place;
            }
        }
    }

    // The host has no call that lists a subgraph's outputs.
    for (const host::Partition& partition : Preview(indices)) {
        for (const int tensor : host::ElementsOf(partition.outputs)) {
            uses_.at(static_cast<size_t>(tensor)).isResult = true;
        }
    }
}

HostGraph::Node HostGraph::ReadNode(int index) const {
    host::Node* source = nullptr;
    host::Registration* registration = nullptr;
    Check(context_.getNode(&context_, index, &source, &registration), "describe an operator");

    Node node;
    node.index = index;
    node.code = registration->code;
    node.op.inputs = ListOf(source->inputs);
    node.op.outputs = ListOf(source->outputs);
    node.op.intermediates = ListOf(source->intermediates);
    const bool isCustom = node.code == tflite::kCustomCode;
    if (isCustom) {
        node.name = TextOf(registration->customName);
        node.needsPlugin = !IsKnownToReader(node.name);
        node.op.custom_options.assign(source->customOptions, source->customOptions + source->customOptionsSize);
    } else {
        node.name = tflite::OperatorName(node.code);
        node.op.options = OptionsOf(node.name, source->parameters);
    }
    node.obstacle = ObstacleTo(node);

    const auto isFixed = [&](int tensor) { return tensor == host::kNoTensor || ComesFromConstants(tensor); };
    const bool isRandom = node.op.options.type == tflite::Options::RandomOptions;
    node.isOfConstants =
        node.obstacle.empty() && !isCustom && !isRandom && std::ranges::all_of(node.op.inputs, isFixed);
    return node;
}

std::string HostGraph::ObstacleTo(const Node& node) const {
    if (node.code != tflite::kCustomCode && !IsKnownToReader(node.name)) {
        return "Tenon lacks it";
    }
    if (std::ranges::count(kCallers, node.name) > 0) {
        return "the interpreter calls subgraphs itself";
    }
    if (std::ranges::count(kOfVariables, node.name) > 0) {
        return "the interpreter keeps its variables to itself";
    }
    const tflite::RandomOptionsT* random = node.op.options.AsRandomOptions();
    if (random != nullptr && (random->seed != 0 || random->seed2 != 0)) {
        return "the interpreter continues a seed's sequence from run to run";
    }
    if (std::ranges::count(node.op.outputs, host::kNoTensor) > 0) {
        return "it leaves an output out";
    }
    const auto isUnknown = [&](int tensor) { return tensor != host::kNoTensor && !Has(tensor); };
    if (std::ranges::any_of(node.op.intermediates, isUnknown)) { // which the host doesn't check
        return "it names a tensor that the model lacks";
    }
    for (const std::vector<int>* tensors : {&node.op.inputs, &node.op.outputs}) {
        for (const int tensor : *tensors) {
            if (const std::string obstacle = tensor == host::kNoTensor ? "" : ObstacleTo(tensor); !obstacle.empty()) {
                return fmt::format("tensor {} '{}' {}", tensor, Printable(TextOf(TensorAt(tensor).name)), obstacle);
            }
        }
    }
    return "";
}

std::string HostGraph::ObstacleTo(int tensor) const {
    const host::Tensor& source = TensorAt(tensor);
    if (!FileTypeOf(source.type)) {
        return "has a type that Tenon lacks";
    }
    if (source.quantization.kind > host::QuantizationKind::Blockwise) {
        return "has a kind of quantization that Tenon lacks";
    }
    if (IsConstant(tensor)) {
        return source.data == nullptr ? "is stored in another file" : "";
    }
    const bool isPacked =
        source.type == host::Type::Int4 || source.type == host::Type::UInt4 || source.type == host::Type::Int2;
    return isPacked || source.sparsity != nullptr ? "is packed or sparse, and no constant" : "";
}

std::string HostGraph::Label(size_t place) const {
    const Node& node = nodes_[place];
    const bool hasOutput = !node.op.outputs.empty() && node.op.outputs[0] != host::kNoTensor;
    const std::string output = hasOutput ? TextOf(TensorAt(node.op.outputs[0]).name) : "";
    return Printable(fmt::format("operator {} '{}' ({})", node.index, output, node.name));
}

bool HostGraph::ComesFromConstants(int tensor) const {
    const std::optional<size_t>& writer = UsesOf(tensor).writer;
    return IsConstant(tensor) || (writer && nodes_[*writer].isOfConstants);
}

Shape HostGraph::ShapeAt(int tensor) const {
    const auto inferred = inferred_.find(tensor);
    return inferred == inferred_.end() ? ListOf(TensorAt(tensor).shape) : inferred->second;
}

void HostGraph::NoteShape(int tensor, const TensorInfo& inferred) {
    inferred_[tensor] = ShapeFor(TensorAt(tensor), inferred);
}

std::span<const host::Partition> HostGraph::Preview(const std::vector<int>& indices) const {
    const host::Partition* partitions = nullptr;
    int count = 0;
    Check(context_.previewPartitions(&context_, MakeVector(indices).get(), &partitions, &count), "partition its graph");
    return {partitions, static_cast<size_t>(count)};
}

std::vector<Places> HostGraph::Partitions(const Places& places) const {
    std::vector<Places> partitions;
    for (const host::Partition& partition : Preview(IndicesOf(places))) {
        Places& members = partitions.emplace_back();
        for (const int index : host::ElementsOf(partition.nodes)) {
            members.push_back(places_.at(index));
        }
    }
    return partitions;
}

std::vector<int> HostGraph::IndicesOf(const Places& places) const {
    std::vector<int> indices(places.size());
    std::ranges::transform(places, indices.begin(), [&](size_t place) { return nodes_[place].index; });
    return indices;
}

} // namespace tenon::delegate
