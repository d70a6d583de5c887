#include "formats/tflite/Blockwise.hpp"
#include "formats/tflite/Builtins.hpp"
#include "system/LimitChecks.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>

namespace tenon::tflite {
namespace {

/// Whether it is a constant with the value that a state starts from.
bool IsRealZero(const Operand& x) {
    const ElementType type(x.info);
    bool isZero = x.constant != nullptr;
    for (size_t index = 0; isZero && index < x.info.GetNumElements(); ++index) {
        isZero = type.LoadReal<double>(x.constant.get(), index) == 0;
    }
    return isZero;
}

} // namespace

const Operand& Value::Tensor() const {
    Require(!handle, "it needs a tensor, and has the handle of a variable");
    return tensor;
}

void Importer::Import(const std::vector<Sizes>& shapes) {
    try {
        const std::vector<Port> inputs = File().Inputs();
        for (size_t port = 0; port < inputs.size(); ++port) {
            Define(static_cast<int>(inputs[port].tensor), {AddInput(inputs[port], shapes[port], port)});
        }
        AddOutputs(BuildAsFarAsKnown([&] { ImportOperators(); }));
        Finish();
    } catch (const armnn::ParseException&) {
        throw;
    } catch (const armnn::Exception& error) {
        File().Bytes().Fail("{}", FaultOrRethrow(error));
    }
}

void Importer::ImportOperators() {
    for (size_t index = 0; index < File().OperatorCount(); ++index) {
        ImportOperator(index);
    }
    now_.place = File().OperatorCount();
}

// A layer of another subgraph has the index of the operator that calls it.
void Importer::ImportOperator(size_t index) {
    now_.place = index;
    now_.op = &File().OperatorAt(index);
    now_.inputs = Elements(now_.op->inputs());
    now_.outputs = Elements(now_.op->outputs());
    SetPlace(now_.depth == 0 ? index : Index(), now_.outputs.empty() ? "" : File().TensorName(now_.outputs[0]));
    try {
        CountLayer();
        const Builtin* builtin = FindBuiltin(File(), *now_.op);
        builtin == nullptr ? EmitStandIn() : builtin->import(*this);
        NameRequirements([&] { return OperatorLabel(); });
    } catch (NeedsExample& need) {
        need.place = need.place.empty() ? OperatorLabel() : need.place;
        throw;
    } catch (const armnn::ParseException&) {
        throw;
    } catch (const armnn::Exception& error) {
        File().Bytes().Fail("{}: {}", OperatorLabel(), FaultOrRethrow(error));
    }
}

std::vector<Value> Importer::Inline(int64_t subgraph, const std::vector<Value>& arguments) {
    if (now_.depth == kDeepestNesting) {
        File().Bytes().Fail("subgraphs call each other more than {} deep", kDeepestNesting);
    }
    Cursor outer = std::exchange(now_, {.file = File().WithSubgraph(subgraph), .depth = now_.depth + 1});

    // The caller's operator goes on afterwards, even if this subgraph fails.
    const auto leave = [this, name = Name()](Cursor* cursor) {
        now_ = std::move(*cursor);
        SetPlace(Index(), name);
    };
    const std::unique_ptr<Cursor, decltype(leave)> leavesAnyway(&outer, leave);

    const std::vector<int> inputs = Elements(File().Main().inputs());
    Require(inputs.size() == arguments.size(), "subgraph {} has {} inputs, and is given {}", subgraph, inputs.size(),
            arguments.size());
    for (size_t slot = 0; slot < inputs.size(); ++slot) {
        Value argument = arguments[slot];
        argument.tensor = argument.handle ? argument.tensor : As(argument.tensor, File().TypeOf(inputs[slot]));
        Define(inputs[slot], std::move(argument));
    }
    ImportOperators();
    std::vector<Value> results;
    for (const int tensor : Elements(File().Main().outputs())) {
        results.push_back(Read(tensor));
    }
    return results;
}

void Importer::Initialize(int64_t subgraph) {
    if (initializers_.contains(subgraph)) {
        return;
    }
    Require(now_.depth == 0, "it must be in the signature's own subgraph");
    initializers_.insert(subgraph);
    Resources others = std::exchange(resources_, {});
    Inline(subgraph, {});

    // A state starts from 0, so a variable with another first value needs to know whether there has been a run.
    std::optional<Operand> hasRun;
    const Resources first = std::exchange(resources_, std::move(others));
    for (const auto& entry : first.ByName()) {
        const std::string& name = entry.first;
        Operand value =
            AddState(name, entry.second.info, SizesOf(entry.second), [this, name] { return resources_.Read(name); });
        if (!IsRealZero(entry.second)) {
            const auto truth = [this] { return Integers({}, {1}, DataType::Boolean); };
            hasRun = hasRun ? *hasRun : AddState("has run", {{1}, DataType::Boolean}, {}, truth);
            value = Add(LayerType::Select, armnn::NullDescriptor(), {*hasRun, value, entry.second}, value.info);
        }
        resources_.Assign(*this, name, value);
    }
}

Operand Importer::AddState(const std::string& name, const TensorInfo& type, const Sizes& sizes,
                           std::function<Operand()> last) {
    Port port{name, -1 - static_cast<int>(state_.size()), 0, type};
    port.info.SetConstant(false);
    return state_.emplace_back(StateTensor{name, AddInput(port, sizes, state_.size(), true), std::move(last)}).input;
}

void Importer::AddOutputs(bool isWhole) {
    const std::vector<Port> outputs = File().Outputs();
    if (outputs.empty()) {
        File().Bytes().Fail("the model has no output");
    }
    SetPlace(File().OperatorCount(), "");
    for (size_t port = 0; port < outputs.size(); ++port) {
        const auto tensor = static_cast<int>(outputs[port].tensor);
        const auto declared = [&] {
            return Filled(Sizes(DimsOf(File().InfoOf(tensor)).size()), File().TypeOf(tensor), 0);
        };
        AddOutput(isWhole ? Read(tensor).Tensor() : declared(), outputs[port], port);
    }
    for (size_t index = 0; index < state_.size(); ++index) {
        const StateTensor& state = state_[index];
        const Operand last = isWhole ? state.last() : state.input;
        Require(AreEqualButForOnes(SizesOf(last), SizesOf(state.input)), "the variable '{}' changes from {} to {}",
                Printable(state.name), state.input, last);
        AddOutput(Reshape(last, SizesOf(state.input)), {state.name, -1 - static_cast<int>(index), 0, {}}, index, true);
    }
}

std::string Importer::OperatorLabel() const {
    return fmt::format("layer {} '{}' ({})", Index(), Printable(Name()), Printable(File().NameOf(*now_.op)));
}

void Importer::Define(int tensor, Value value) {
    if (!now_.defined.emplace(tensor, std::move(value)).second) {
        File().Bytes().Fail("{} is written twice", File().TensorLabel(tensor));
    }
}

Value Importer::Read(int tensor) {
    if (const auto known = now_.defined.find(tensor); known != now_.defined.end()) {
        return known->second;
    }
    if (std::shared_ptr<const void> elements = File().ConstantOf(tensor)) {
        const Operand stored = Constant(File().InfoOf(tensor), std::move(elements));
        const Blockwise* blocks = File().BlocksOf(tensor);
        return now_.defined[tensor] = {blocks == nullptr ? stored
                                                         : DequantizeBlockwise(*this, File(), stored, *blocks)};
    }

    for (size_t later = now_.place; later < File().OperatorCount(); ++later) {
        Require(std::ranges::count(Elements(File().OperatorAt(later).outputs()), tensor) == 0,
                "it reads {} before layer {} writes it: the graph has a cycle, or is out of order",
                File().TensorLabel(tensor), later);
    }
    File().Bytes().Fail("{} is not connected: it is read, but is no input, no constant and no layer's output",
                        File().TensorLabel(tensor));
}

std::vector<Value> Importer::Arguments() {
    std::vector<Value> values;
    for (const int tensor : now_.inputs) {
        values.push_back(Read(tensor));
    }
    return values;
}

int Importer::Decomposition() const {
    const CompositeOptions* options = now_.op->more_options_as_CompositeOptions();
    Require(options != nullptr, "it names no subgraph");
    return options->decomposition();
}

Operand Importer::Input(size_t slot) {
    Require(HasInput(slot), "input {} is not connected", slot);
    return Read(now_.inputs[slot]).Tensor();
}

std::vector<Operand> Importer::Inputs() {
    std::vector<Operand> operands;
    for (size_t slot = 0; slot < now_.inputs.size(); ++slot) {
        if (HasInput(slot)) {
            operands.push_back(Input(slot));
        }
    }
    return operands;
}

Operand Importer::HybridWeights(size_t slot) {
    Operand weights = Input(slot);
    if (weights.info.GetDataType() != DataType::QAsymmU8) {
        return weights;
    }
    TensorInfo type = weights.info;
    type.SetDataType(DataType::QAsymmS8);
    type.SetQuantizationOffset(0);
    return weights.constant ? Constant(type, weights.constant)
                            : Add(LayerType::Cast, armnn::CastDescriptor(ConvertPolicy::Wrap), {weights}, type);
}

float Importer::IntermediateScale(size_t index) const {
    const std::vector<int> tensors = Elements(now_.op->intermediates());
    return index < tensors.size() ? File().ScaleOf(tensors[index]) : 0;
}

Operand Importer::Variable(size_t slot, Size batch) {
    if (HasInput(slot) && File().IsVariable(now_.inputs[slot]) && !now_.defined.contains(now_.inputs[slot])) {
        const int tensor = now_.inputs[slot];
        const TensorInfo info = File().InfoOf(tensor);
        const Dims declared = DimsOf(info);
        Require(now_.depth == 0, "its state must be in the signature's own subgraph");
        Define(tensor, {AddState(File().TensorName(tensor), info, {batch, declared.empty() ? 1 : declared.back()},
                                 [this, tensor] { return Read(tensor).Tensor(); })});
    }
    return Input(slot);
}

void Importer::Update(size_t slot, const Operand& value) {
    if (File().IsVariable(now_.inputs[slot])) {
        now_.defined[now_.inputs[slot]] = {value};
    }
}

int Importer::FirstOutput() const {
    Require(!now_.outputs.empty(), "it has no output");
    return now_.outputs[0];
}

void Importer::YieldValues(const std::vector<Value>& results) {
    Require(results.size() == OutputCount(), "it has {} outputs, but must have {}", OutputCount(), results.size());
    for (size_t slot = 0; slot < results.size(); ++slot) {
        const int tensor = now_.outputs[slot];
        Define(tensor, results[slot].handle ? results[slot] : Value{As(results[slot].tensor, File().TypeOf(tensor))});
    }
}

void Importer::Yield(const std::vector<Operand>& results) {
    std::vector<Value> values(results.size());
    std::ranges::transform(results, values.begin(), [](const Operand& tensor) { return Value{tensor}; });
    YieldValues(values);
}

void Importer::Yield(Operand result, Activation activation) {
    // A clamp gives the same result before rounding and after, so the value before it can have the output's scale.
    using enum armnn::ActivationFunction;
    if (activation == Activation::Relu) {
        result = Activate(ReLu, result);
    } else if (activation == Activation::Relu6) {
        result = Activate({BoundedReLu, 6, 0}, result);
    } else if (activation == Activation::ReluMinus1To1) {
        result = Activate({BoundedReLu, 1, -1}, result);
    } else if (activation == Activation::Tanh && IsFloatType(result.info.GetDataType())) {
        result = Activate({TanH, 1, 1}, result);
    } else {
        Require(activation == Activation::None, "the fused activation {} is not supported for {}",
                EnumNameActivation(activation), NameOf(result.info.GetDataType()));
    }
    Yield(std::vector{result});
}

void Importer::EmitStandIn() {
    Layer layer{LayerType::StandIn, nullptr, Inputs()};
    for (const int output : now_.outputs) {
        layer.outputs.push_back({0, File().InfoOf(output)});
    }
    armnn::StandInDescriptor descriptor(static_cast<uint32_t>(layer.inputs.size()),
                                        static_cast<uint32_t>(now_.outputs.size()));
    descriptor.m_OperatorName = File().NameOf(*now_.op);
    descriptor.m_Options = CustomOptions();
    layer.descriptor = Share(std::move(descriptor));
    Yield(Append(std::move(layer)));
}

} // namespace tenon::tflite
