#include "formats/onnx/Operators.hpp"
#include "system/LimitChecks.hpp"

#include <tenon/Elements.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace tenon::onnx {

void Importer::Import(const std::vector<Sizes>& shapes) {
    const GraphProto& graph = file_.MainGraph();
    try {
        for (size_t index = 0; const Port& port : file_.Inputs()) {
            SetPlace(index, port.name);
            const Operand input = AddInput(port, shapes[index], index);
            values_[port.name] = IsFloatType(input.info.GetDataType()) ? ToFloat(input) : input;
            if (input.info.GetDataType() == DataType::Float16) {
                halves_.insert(port.name);
            }
            ++index;
        }
        const std::vector<Operand> results = Inline(graph);
        for (size_t index = 0; const ::onnx::ValueInfoProto& output : graph.output()) {
            const int32_t declared = output.type().tensor_type().elem_type();
            SetPlace(index, output.name());
            const bool isNarrower = declared == TensorProto::FLOAT16 ||
                                    (declared == TensorProto::FLOAT && IsFloatType(results[index].info.GetDataType()));
            const Operand result = isNarrower ? Cast(results[index], {{1}, TypeOf(declared)}) : results[index];
            AddOutput(result, {output.name(), static_cast<armnn::LayerBindingId>(index), 0, result.info}, index);
            ++index;
        }
    } catch (const armnn::ParseException&) {
        throw;
    } catch (const armnn::Exception& error) {
        file_.Place().Fail("{}", FaultOrRethrow(error));
    }
}

std::vector<Operand> Importer::Inline(const GraphProto& graph) {
    for (const TensorProto& tensor : graph.initializer()) {
        values_.erase(tensor.name());
        initializers_[tensor.name()] = &tensor;
        if (tensor.data_type() == TensorProto::FLOAT16) {
            halves_.insert(tensor.name());
        }
    }
    Node outer = std::move(node_);
    for (size_t index = 0; const NodeProto& node : graph.node()) {
        ImportNode(node, outer.proto == nullptr ? index++ : Index());
    }
    node_ = std::move(outer);
    std::vector<Operand> results;
    for (const ::onnx::ValueInfoProto& output : graph.output()) {
        if (halves_.contains(output.name()) && node_.proto != nullptr && results.size() < OutputCount()) {
            halves_.insert(node_.proto->output(static_cast<int>(results.size())));
        }
        results.push_back(Find(output.name()));
    }
    return results;
}

void Importer::ImportNode(const NodeProto& proto, size_t index) {
    node_ = {&proto};
    const std::string& name = proto.name().empty() && !proto.output().empty() ? proto.output(0) : proto.name();
    SetPlace(index, name);
    const auto label = [&] {
        return fmt::format("node {} '{}' ({}, opset {})", index, Printable(name), FullName(proto),
                           file_.Opset(proto.domain()));
    };
    try {
        SetOutputs(0, {FindOperator(proto)->import(*this)});
        RefuseUnasked();
        NoteHalves();
        NameRequirements(label);
    } catch (NeedsExample& need) {
        need.place = label();
        throw;
    } catch (const armnn::ParseException&) {
        throw;
    } catch (const armnn::Exception& error) {
        file_.Place().Fail("{}: {}", label(), FaultOrRethrow(error));
    }
}

void Importer::RefuseUnasked() const {
    for (const AttributeProto& attribute : node_.proto->attribute()) {
        Require(node_.asked.contains(attribute.name()), "the attribute '{}' is not supported",
                Printable(attribute.name()));
    }
    for (size_t slot = 0; const std::string& name : node_.proto->input()) {
        Require(name.empty() || node_.read.contains(slot), "input {} is not supported", slot);
        ++slot;
    }
    for (size_t slot = 0; const std::string& name : node_.proto->output()) {
        Require(name.empty() || node_.written.contains(slot), "output {} is not supported", slot);
        ++slot;
    }
}

void Importer::NoteHalves() {
    for (size_t slot = 0; !node_.outputType && std::cmp_less(slot, node_.proto->input_size()); ++slot) {
        if (Optional(slot) && IsFloatType(StatedType(slot))) {
            node_.outputType = StatedType(slot);
        }
    }
    for (const std::string& name : node_.proto->output()) {
        if (node_.outputType == DataType::Float16 && !name.empty()) {
            halves_.insert(name);
        }
    }
}

DataType Importer::StatedType(size_t slot) {
    const DataType type = Input(slot).info.GetDataType();
    const bool isHalf = type == DataType::Float32 && halves_.contains(node_.proto->input(static_cast<int>(slot)));
    return isHalf ? DataType::Float16 : type;
}

Operand Importer::Find(const std::string& name) {
    if (const auto known = values_.find(name); known != values_.end()) {
        return known->second;
    }
    const auto initializer = initializers_.find(name);
    Require(initializer != initializers_.end(), "no input, initializer or earlier node gives '{}'", Printable(name));
    return values_[name] = Tensor(*initializer->second);
}

Operand Importer::Tensor(const TensorProto& tensor) {
    Operand decoded;
    try {
        decoded = file_.Decode(tensor);
    } catch (const armnn::Exception& error) {
        Require(false, "the tensor '{}': {}", Printable(tensor.name()), FaultOrRethrow(error));
    }
    const Operand constant = Constant(decoded.info, decoded.constant);
    return IsFloatType(constant.info.GetDataType()) ? ToFloat(constant) : constant;
}

Operand Importer::Convert(const Operand& x, DataType type) {
    if (x.info.GetDataType() == type) {
        return x;
    }
    const Operand converted = Add(LayerType::Cast, armnn::CastDescriptor(ConvertPolicy::Wrap), {x}, {{1}, type});
    return type == DataType::Float16 ? ToFloat(converted) : converted;
}

std::optional<Operand> Importer::Optional(size_t slot) {
    node_.read.insert(slot);
    const auto index = static_cast<int>(slot);
    if (index >= node_.proto->input_size() || node_.proto->input(index).empty()) {
        return std::nullopt;
    }
    return Find(node_.proto->input(index));
}

Operand Importer::Input(size_t slot) {
    const std::optional<Operand> input = Optional(slot);
    Require(input.has_value(), "input {} is missing", slot);
    return input.value_or(Operand());
}

std::vector<Operand> Importer::Inputs() {
    std::vector<Operand> inputs = {Input()};
    while (std::cmp_less(inputs.size(), node_.proto->input_size())) {
        inputs.push_back(Input(inputs.size()));
    }
    return inputs;
}

void Importer::SetOutputs(size_t first, const std::vector<Operand>& values) {
    for (size_t slot = first; slot < std::min(first + values.size(), OutputCount()); ++slot) {
        node_.written.insert(slot);
        values_[node_.proto->output(static_cast<int>(slot))] = values[slot - first];
    }
}

const AttributeProto* Importer::Attribute(const std::string& name, AttributeProto::AttributeType type) {
    node_.asked.insert(name);
    for (const AttributeProto& attribute : node_.proto->attribute()) {
        if (attribute.name() == name) {
            Require(attribute.type() == type, "the attribute '{}' is of the type {}, and not {}", name,
                    AttributeProto::AttributeType_Name(attribute.type()), AttributeProto::AttributeType_Name(type));
            return &attribute;
        }
    }
    return nullptr;
}

int64_t Importer::Int(const std::string& name, std::optional<int64_t> otherwise) {
    const AttributeProto* attribute = Attribute(name, AttributeProto::INT);
    Require(attribute != nullptr || otherwise, "the attribute '{}' is missing", name);
    return attribute != nullptr ? attribute->i() : otherwise.value_or(0);
}

bool Importer::Flag(const std::string& name, bool otherwise) { return Int(name, otherwise ? 1 : 0) != 0; }

float Importer::Real(const std::string& name, float otherwise) {
    const AttributeProto* attribute = Attribute(name, AttributeProto::FLOAT);
    return attribute != nullptr ? attribute->f() : otherwise;
}

std::string Importer::Choice(const std::string& name, const std::vector<std::string_view>& choices) {
    const AttributeProto* attribute = Attribute(name, AttributeProto::STRING);
    std::string choice(attribute != nullptr ? attribute->s() : choices[0]);
    Require(std::ranges::count(choices, choice) > 0, "{} = '{}' is not supported, but only '{}'", name,
            Printable(choice), fmt::join(choices, "', '"));
    return choice;
}

std::optional<Numbers> Importer::List(const std::string& name) {
    const AttributeProto* attribute = Attribute(name, AttributeProto::INTS);
    return attribute != nullptr ? std::optional(Numbers(attribute->ints().begin(), attribute->ints().end()))
                                : std::nullopt;
}

std::optional<Numbers> Importer::List(const std::string& name, size_t slot) {
    const std::optional<Operand> input = Optional(slot);
    return input ? IntegersOf(*input, name.c_str()) : List(name);
}

std::optional<Sizes> Importer::SizeList(const std::string& name, size_t slot) {
    if (const std::optional<Operand> input = Optional(slot)) {
        return SizesIn(*input, name.c_str());
    }
    const std::optional<Numbers> numbers = List(name);
    return numbers ? std::optional(Sizes(numbers->begin(), numbers->end())) : std::nullopt;
}

void Importer::Expect(const std::string& name, int64_t value) {
    Require(Int(name, value) == value, "{} = {} is not supported, but only {}", name, Int(name, value), value);
}

Dims AxesAmong(const Numbers& axes, size_t rank) {
    Dims places;
    for (const int64_t axis : axes) {
        Require(std::ranges::count(places, AxisAmong(axis, rank)) == 0, "the axis {} is named twice", axis);
        places.push_back(AxisAmong(axis, rank));
    }
    return places;
}

Dims AxesFrom(size_t first, size_t end) {
    Dims axes(end - std::min(first, end));
    std::iota(axes.begin(), axes.end(), first);
    return axes;
}

Dims DimsFrom(const Numbers& values, const char* what) {
    const std::vector<uint32_t> sizes = AllUnsigned(values, what);
    return {sizes.begin(), sizes.end()};
}

} // namespace tenon::onnx
