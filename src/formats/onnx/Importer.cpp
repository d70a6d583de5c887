#include "formats/onnx/Operators.hpp"
#include "system/LimitChecks.hpp"

#include <tenon/Elements.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace tenon::onnx {

const Operand& Value::Tensor() const {
    Require(kind == Kind::Tensor, "it needs a tensor, and has {}", kind == Kind::Absent ? "no value" : "a sequence");
    return tensors[0];
}

void Importer::Import(const std::vector<Sizes>& shapes) {
    const GraphProto& graph = file_.MainGraph();
    try {
        Values inputs;
        for (size_t index = 0; const Port& port : file_.Inputs()) {
            SetPlace(index, port.name);
            const Operand input = AddInput(port, shapes[index], index);
            const DataType type = input.info.GetDataType();
            inputs.push_back({Value::Kind::Tensor,
                              {IsFloatType(type) ? ToFloat(input) : input},
                              type == DataType::Float16,
                              file_.NarrowTypeOfInput(index)});
            ++index;
        }
        Values results;
        if (!BuildAsFarAsKnown([&] { results = Inline(graph, inputs); })) {
            results = DeclaredOutputs();
        }
        for (size_t index = 0; const ::onnx::ValueInfoProto& output : graph.output()) {
            Require(results[index].kind == Value::Kind::Tensor,
                    "the output '{}' is not a tensor, and no other kind is supported", Printable(output.name()));
            const Operand& tensor = results[index].Tensor();
            const int32_t declared = output.type().tensor_type().elem_type();
            SetPlace(index, output.name());
            const bool isNarrower = declared == TensorProto::FLOAT16 ||
                                    (declared == TensorProto::FLOAT && IsFloatType(tensor.info.GetDataType()));
            const Operand result = isNarrower ? Cast(tensor, {{1}, TypeOf(declared)}) : tensor;
            AddOutput(result, {output.name(), static_cast<armnn::LayerBindingId>(index), 0, result.info}, index);
            ++index;
        }
        Finish();
    } catch (const armnn::ParseException&) {
        throw;
    } catch (const armnn::Exception& error) {
        file_.Place().Fail("{}", FaultOrRethrow(error));
    }
}

/// Empty tensors of the types and ranks that the file states.
Values Importer::DeclaredOutputs() {
    Values outputs;
    for (const ::onnx::ValueInfoProto& output : file_.MainGraph().output()) {
        Require(!output.type().has_sequence_type() && !output.type().has_optional_type(),
                "the output '{}' is not a tensor, and no other kind is supported", Printable(output.name()));
        const auto& tensor = output.type().tensor_type();
        const Dims dims(tensor.has_shape() ? static_cast<size_t>(tensor.shape().dim_size()) : 1);
        const DataType type =
            tensor.elem_type() == TensorProto::UNDEFINED ? DataType::Float32 : TypeOf(tensor.elem_type());
        outputs.push_back(Value::Of(Constant(Array({ShapeOf(dims), type}))));
    }
    return outputs;
}

Values Importer::Inline(const GraphProto& graph, const Values& arguments) {
    Names names;
    for (const TensorProto& tensor : graph.initializer()) {
        names.initializers[tensor.name()] = &tensor;
    }
    size_t count = 0;
    for (const ::onnx::ValueInfoProto& input : graph.input()) {
        if (!names.initializers.contains(input.name()) && !names.values.contains(input.name())) {
            Require(count < arguments.size(), "its graph has more than {} inputs", arguments.size());
            names.values[input.name()] = arguments[count++];
        }
    }
    Require(count == arguments.size(), "its graph has {} inputs, and needs {}", count, arguments.size());

    // The caller's node goes on afterwards, even if this graph fails.
    const size_t outerIndex = Index();
    const auto leave = [this, outer = node_, outerIndex, name = Name()](Names* /*names*/) {
        scopes_.pop_back();
        node_ = outer;
        SetPlace(outerIndex, name);
    };
    scopes_.push_back(&names);
    const std::unique_ptr<Names, decltype(leave)> leavesAnyway(&names, leave);

    for (size_t index = 0; const NodeProto& node : graph.node()) {
        ImportNode(node, scopes_.size() == 1 ? index++ : outerIndex);
    }
    Values results;
    for (const ::onnx::ValueInfoProto& output : graph.output()) {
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
        CountLayer();
        const Operand first = FindOperator(proto)->import(*this);
        if (!node_.hasYielded) {
            SetOutputs(0, {first});
            NoteNarrowType();
            NoteHalves();
        }
        for (const size_t slot : node_.written) {
            scopes_.back()->values[proto.output(static_cast<int>(slot))].maker = &proto;
        }
        RefuseUnasked();
        NameRequirements(label);
    } catch (NeedsExample& need) {
        need.place = need.place.empty() ? label() : need.place;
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

/// An operator that states no type passes on that of its first input, to the outputs that are held alike.
void Importer::NoteNarrowType() {
    const NarrowType* narrow =
        node_.outputType || node_.proto->input().empty() ? node_.narrow : Find(node_.proto->input(0)).narrow;
    for (const size_t slot : node_.written) {
        Value& output = scopes_.back()->values[node_.proto->output(static_cast<int>(slot))];
        output.narrow = narrow != nullptr && output.Tensor().info.GetDataType() == narrow->held ? narrow : nullptr;
    }
}

void Importer::NoteHalves() {
    for (size_t slot = 0; !node_.outputType && std::cmp_less(slot, node_.proto->input_size()); ++slot) {
        const Value input = Find(node_.proto->input(static_cast<int>(slot)));
        if (!input.tensors.empty() && IsFloatType(input.tensors[0].info.GetDataType())) {
            node_.outputType = input.isHalf ? DataType::Float16 : input.tensors[0].info.GetDataType();
        }
    }
    for (const size_t slot : node_.written) {
        scopes_.back()->values[node_.proto->output(static_cast<int>(slot))].isHalf =
            node_.outputType == DataType::Float16;
    }
}

DataType Importer::StatedType(size_t slot) {
    const DataType type = Input(slot).info.GetDataType();
    return type == DataType::Float32 && ValueAt(slot).isHalf ? DataType::Float16 : type;
}

Value Importer::Find(const std::string& name) {
    if (name.empty()) {
        return {Value::Kind::Absent};
    }
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
        if (const auto known = (*scope)->values.find(name); known != (*scope)->values.end()) {
            return known->second;
        }
        if (const auto initializer = (*scope)->initializers.find(name); initializer != (*scope)->initializers.end()) {
            // Only the innermost graph may keep it, since widening it may add a layer there.
            const TensorProto& tensor = *initializer->second;
            return scopes_.back()->values[name] = {Value::Kind::Tensor,
                                                   {Tensor(tensor)},
                                                   tensor.data_type() == TensorProto::FLOAT16,
                                                   FindNarrowType(tensor.data_type())};
        }
    }
    throw armnn::LayerValidationException(
        fmt::format("no input, initializer or earlier node gives '{}'", Printable(name)));
}

Operand Importer::Tensor(const TensorProto& tensor) {
    auto constant = decoded_.find(&tensor);
    if (constant == decoded_.end()) {
        Operand decoded;
        try {
            decoded = file_.Decode(tensor);
        } catch (const armnn::Exception& error) {
            Require(false, "the tensor '{}': {}", Printable(tensor.name()), FaultOrRethrow(error));
        }
        constant = decoded_.emplace(&tensor, Constant(decoded.info, decoded.constant)).first;
    }
    return IsFloatType(constant->second.info.GetDataType()) ? ToFloat(constant->second) : constant->second;
}

Operand Importer::Convert(const Operand& x, DataType type) {
    if (x.info.GetDataType() == type) {
        return x;
    }
    const Operand converted = Add(LayerType::Cast, armnn::CastDescriptor(ConvertPolicy::Wrap), {x}, {{1}, type});
    return type == DataType::Float16 ? ToFloat(converted) : converted;
}

Value Importer::ValueAt(size_t slot) {
    node_.read.insert(slot);
    const auto index = static_cast<int>(slot);
    return index < node_.proto->input_size() ? Find(node_.proto->input(index)) : Value{Value::Kind::Absent};
}

Values Importer::ValuesFrom(size_t first) {
    Values values;
    for (size_t slot = first; std::cmp_less(slot, node_.proto->input_size()); ++slot) {
        values.push_back(ValueAt(slot));
    }
    return values;
}

OperandList Importer::Sequence(size_t slot) {
    Value value = ValueAt(slot);
    Require(value.kind == Value::Kind::Sequence, "input {} is not a sequence", slot);
    return std::move(value.tensors);
}

std::optional<Operand> Importer::Optional(size_t slot) {
    const Value value = ValueAt(slot);
    return value.kind == Value::Kind::Absent ? std::nullopt : std::optional(value.Tensor());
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
        scopes_.back()->values[node_.proto->output(static_cast<int>(slot))] = Value::Of(values[slot - first]);
    }
}

Operand Importer::Yield(const Values& values) {
    for (size_t slot = 0; slot < std::min(values.size(), OutputCount()); ++slot) {
        node_.written.insert(slot);
        scopes_.back()->values[node_.proto->output(static_cast<int>(slot))] = values[slot];
    }
    node_.hasYielded = true;
    return {};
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
    return input ? IntegersOf(Known(*input), name.c_str()) : List(name);
}

std::optional<Sizes> Importer::SizeList(const std::string& name, size_t slot) {
    if (const std::optional<Operand> input = Optional(slot)) {
        return SizesIn(Known(*input), name.c_str());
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
