#include "formats/onnx/Subgraphs.hpp"

#include "ops/FlowBuilder.hpp"
#include "system/LimitChecks.hpp"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <map>
#include <set>

namespace tenon::onnx {
namespace {

using ::onnx::AttributeProto;
using ::onnx::FunctionProto;
using ::onnx::GraphProto;
using ::onnx::ModelProto;
using ::onnx::NodeProto;
using Nodes = google::protobuf::RepeatedPtrField<NodeProto>;

// Fields that are newer than the schema which Tenon is built with.
constexpr int kNodeOverload = 8;
constexpr int kFunctionDefaults = 11;
constexpr int kFunctionOverload = 13;

/// The values of a field of texts or of messages.
template <typename Message>
std::vector<std::string> NewerField(const Message& message, int number) {
    google::protobuf::UnknownFieldSet fields;
    fields.ParseFromString(message.SerializeAsString());
    std::vector<std::string> values;
    for (int index = 0; index < fields.field_count(); ++index) {
        const google::protobuf::UnknownField& field = fields.field(index);
        if (field.number() == number && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
            values.push_back(field.length_delimited());
        }
    }
    return values;
}

/// Turns the nodes of a function into those of one call.
class Call {
public:
    Call(const NodeProto& node, const FunctionProto& function, std::string prefix) : prefix_(std::move(prefix)) {
        for (int slot = 0; slot < function.input_size(); ++slot) {
            inputs_[function.input(slot)] = slot < node.input_size() ? node.input(slot) : "";
        }
        for (const std::string& bytes : NewerField(function, kFunctionDefaults)) {
            AttributeProto attribute;
            Require(attribute.ParseFromString(bytes), "a default of the function '{}' is damaged",
                    Printable(function.name()));
            attributes_[attribute.name()] = attribute;
        }
        for (const AttributeProto& attribute : node.attribute()) {
            attributes_[attribute.name()] = attribute;
        }
    }

    std::string Renamed(const std::string& name) const {
        const auto input = inputs_.find(name);
        if (input != inputs_.end()) {
            return input->second;
        }
        return name.empty() ? name : prefix_ + name;
    }

    void Adapt(NodeProto& node) const {
        for (auto* names : {node.mutable_input(), node.mutable_output()}) {
            std::ranges::for_each(*names, [&](std::string& name) { name = Renamed(name); });
        }
        node.set_name(node.name().empty() ? "" : prefix_ + node.name());

        google::protobuf::RepeatedPtrField<AttributeProto> own;
        own.Swap(node.mutable_attribute());
        for (AttributeProto& attribute : own) {
            if (attribute.ref_attr_name().empty()) {
                if (attribute.has_g()) {
                    Adapt(*attribute.mutable_g());
                }
                *node.add_attribute() = std::move(attribute);
            } else if (const auto given = attributes_.find(attribute.ref_attr_name()); given != attributes_.end()) {
                AttributeProto& copy = *node.add_attribute() = given->second;
                copy.set_name(attribute.name());
            }
        }
    }

private:
    void Adapt(GraphProto& graph) const {
        const auto rename = [&](auto& named) { named.set_name(Renamed(named.name())); };
        std::ranges::for_each(*graph.mutable_input(), rename);
        std::ranges::for_each(*graph.mutable_output(), rename);
        std::ranges::for_each(*graph.mutable_initializer(), rename);
        std::ranges::for_each(*graph.mutable_node(), [&](NodeProto& node) { Adapt(node); });
    }

    std::string prefix_;
    std::map<std::string, std::string> inputs_;
    std::map<std::string, AttributeProto> attributes_;
};

class Inliner {
public:
    explicit Inliner(const ModelProto& model) {
        for (const FunctionProto& function : model.functions()) {
            functions_[{function.domain(), function.name()}][NewerField(function, kFunctionOverload)] = &function;
        }
    }

    void Inline(GraphProto& graph, size_t depth) {
        if (functions_.empty()) {
            std::ranges::for_each(*graph.mutable_node(), [&](NodeProto& node) { InlineWithin(node, depth); });
            return;
        }
        Nodes nodes;
        nodes.Swap(graph.mutable_node());
        for (NodeProto& node : nodes) {
            Add(std::move(node), *graph.mutable_node(), depth);
        }
    }

private:
    static void CheckDepth(size_t depth) {
        Require(depth <= kDeepestNesting,
                "branches, loops and functions lie more than {} deep within each other, or a function calls itself",
                kDeepestNesting);
    }

    void InlineWithin(NodeProto& node, size_t depth) {
        for (AttributeProto& attribute : *node.mutable_attribute()) {
            if (attribute.has_g()) {
                CheckDepth(depth + 1);
                Inline(*attribute.mutable_g(), depth + 1);
            }
        }
    }

    const FunctionProto* Find(const NodeProto& node) const {
        const auto overloads = functions_.find({node.domain(), node.op_type()});
        if (overloads == functions_.end()) {
            return nullptr;
        }
        const auto function = overloads->second.find(NewerField(node, kNodeOverload));
        return function == overloads->second.end() ? nullptr : function->second;
    }

    void Add(NodeProto node, Nodes& nodes, size_t depth) {
        CheckLayerLimit(++nodeCount_, "nodes");
        const FunctionProto* function = Find(node);
        if (function == nullptr) {
            InlineWithin(node, depth);
            *nodes.Add() = std::move(node);
            return;
        }
        CheckDepth(depth + 1);
        CheckRoomFor(copiedBytes_ += function->ByteSizeLong() + node.ByteSizeLong(),
                     "the calls of the model's functions");
        const Call call(node, *function, fmt::format("{}#{}/", function->name(), nodeCount_));
        for (NodeProto inner : function->node()) {
            call.Adapt(inner);
            Add(std::move(inner), nodes, depth + 1);
        }
        for (int slot = 0; slot < std::min(node.output_size(), function->output_size()); ++slot) {
            if (!node.output(slot).empty()) {
                NodeProto& result = *nodes.Add();
                result.set_op_type("Identity");
                result.add_input(call.Renamed(function->output(slot)));
                result.add_output(node.output(slot));
            }
        }
    }

    // By domain and name, and then by overload.
    std::map<std::pair<std::string, std::string>, std::map<std::vector<std::string>, const FunctionProto*>> functions_;
    size_t nodeCount_ = 0;
    size_t copiedBytes_ = 0;
};

void NoteReads(const GraphProto& graph, uint32_t branch, std::map<std::string, std::set<uint32_t>>& readers) {
    const auto note = [&](const std::string& name) {
        if (const auto input = readers.find(name); input != readers.end()) {
            input->second.insert(branch);
        }
    };
    uint32_t branchCount = 0;
    for (const NodeProto& node : graph.node()) {
        std::ranges::for_each(node.input(), note);
        for (const AttributeProto& attribute : node.attribute()) {
            if (attribute.has_g()) {
                NoteReads(attribute.g(), branch == 0 && node.op_type() == "If" ? ++branchCount : branch, readers);
            }
        }
    }
    std::ranges::for_each(graph.output(), note, &::onnx::ValueInfoProto::name);
}

} // namespace

void InlineFunctions(ModelProto& model) {
    Inliner(model).Inline(*model.mutable_graph(), 0);

    // The first entry for a domain is the one that counts.
    for (const FunctionProto& function : model.functions()) {
        model.mutable_opset_import()->MergeFrom(function.opset_import());
    }
    model.clear_functions();
}

std::vector<uint32_t> BranchesOfInputs(const GraphProto& graph, const std::vector<Port>& inputs) {
    if (std::ranges::count(graph.node(), "If", &NodeProto::op_type) == 0) {
        return {};
    }
    std::map<std::string, std::set<uint32_t>> readers;
    std::ranges::for_each(inputs, [&](const Port& port) { readers[port.name]; });
    NoteReads(graph, 0, readers);
    std::vector<uint32_t> branches;
    branches.reserve(inputs.size());
    for (const Port& port : inputs) {
        branches.push_back(readers[port.name].size() == 1 ? *readers[port.name].begin() : 0);
    }
    return branches;
}

} // namespace tenon::onnx
