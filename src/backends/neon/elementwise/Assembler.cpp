#include "neon/elementwise/Assembler.hpp"

#include <algorithm>

namespace tenon::neon {
namespace {

using Op = ElementwiseOp;
using ValueId = Program::ValueId;

bool IsPredicate(Op op) {
    bool isPredicate = false;
    VisitElementwiseRow(op,
                        [&](auto signature, auto /*expression*/) { isPredicate = decltype(signature)::kIsPredicate; });
    return isPredicate;
}

/// Whether an operator only asks if this input is 0. Any other needs a Boolean to be exactly 0 or 1.
bool OnlyTests(Op op, size_t slot) {
    return op == Op::LogicalAnd || op == Op::LogicalOr || op == Op::LogicalNot || op == Op::IsNonZero ||
           (op == Op::Select && slot == 0);
}

/// Whether an operator of two bytes is looked up. Power's vector form may round otherwise than CpuRef's, while 8-bit
/// results must be the same bytes, and a remainder takes a loop.
bool NeedsPairTable(Op op) { return op == Op::Power || op == Op::Mod || op == Op::FloorMod; }

/// Whether it only picks elements of four bytes, by conditions of one.
bool SelectsWords(const Elementwise& operation) {
    return operation.op == Op::Select && operation.inputs[0].type == DataType::Boolean &&
           operation.output.Size() == sizeof(int32_t) && operation.inputs[1].type == operation.output.type &&
           operation.inputs[2].type == operation.output.type;
}

/// Lanes of the same width that have a kernel to copy them.
Lane CopiedAs(Lane lane) {
    if (lane == Lane::F16 || lane == Lane::U16) {
        return Lane::S16;
    }
    return lane == Lane::U32 ? Lane::S32 : lane;
}

Quantization QuantizationOf(const ElementType& type) { return {type.scale, type.offset}; }

MapParameters ParametersOf(const Elementwise& operation) {
    return {.alpha = operation.alpha,
            .beta = operation.beta,
            .inputs = {QuantizationOf(operation.inputs.front()), QuantizationOf(operation.inputs.back())},
            .output = QuantizationOf(operation.output),
            .isSigned = LaneOf(operation.inputs.back().type) == Lane::S8};
}

/// The bounds, if a table does no more than clamp bytes of type T.
template <typename T>
std::optional<MapParameters> AsClamp(const std::vector<uint8_t>& table) {
    const auto lowest = static_cast<T>(table[static_cast<uint8_t>(std::numeric_limits<T>::min())]);
    const auto highest = static_cast<T>(table[std::numeric_limits<T>::max()]);
    for (size_t byte = 0; byte < table.size(); ++byte) {
        if (static_cast<T>(table[byte]) != std::min(std::max(static_cast<T>(byte), lowest), highest)) {
            return std::nullopt;
        }
    }
    return MapParameters{
        .alpha = static_cast<float>(lowest), .beta = static_cast<float>(highest), .isSigned = std::is_signed_v<T>};
}

} // namespace

ValueId Assembler::AddInput(size_t port, DataType type, Broadcast broadcast) {
    listing_.values.push_back(LaneOf(type));
    listing_.inputs.push_back(
        {port, listing_.values.size() - 1, {kernels_, std::move(broadcast), SizeOf(LaneOf(type))}});
    return listing_.values.size() - 1;
}

void Assembler::AddOutput(ValueId value) {
    // A layer that changes nothing has left its result where it was, and that must be copied.
    if (std::ranges::count(listing_.inputs, value, &Program::Input::value) > 0 ||
        std::ranges::count(listing_.outputs, value) > 0) {
        const Lane lane = listing_.values[value];
        value =
            Emit(lane == Lane::F32 || lane == Lane::F64 ? kernels_.findRealMap(Op::Convert, lane)
                                                        : kernels_.findIntegerMap(Op::Convert, CopiedAs(lane), true),
                 {value}, lane);
    }
    listing_.outputs.push_back(value);
}

bool Assembler::TryToPair(const Program::Instruction& first, Program::Instruction& second) const {
    const auto opOf = [&](const Program::Instruction& instruction) {
        return std::ranges::find(kPairedOps, instruction.kernel,
                                 [&](Op op) { return kernels_.findRealMap(op, Lane::F32); });
    };
    const auto reads = [&](const Program::Instruction& instruction) {
        return std::ranges::count(instruction.inputs, first.output) > 0;
    };
    const bool isReversed = second.inputs[1] == first.output;
    if (isReversed == (second.inputs[0] == first.output) || opOf(second) == std::end(kPairedOps) ||
        std::ranges::count_if(listing_.instructions, reads) > 1 ||
        std::ranges::count(listing_.outputs, first.output) > 0) {
        return false;
    }
    const ValueId other = second.inputs[isReversed ? 0 : 1];
    if (first.kernel == kernels_.findRealMap(Op::Sigmoid, Lane::F32) && *opOf(second) == Op::Multiplication) {
        second.kernel = kernels_.gate;
        second.inputs = {first.inputs[0], other, other};
        return true;
    }
    if (opOf(first) == std::end(kPairedOps)) {
        return false;
    }
    second.kernel = kernels_.findPair(*opOf(first), *opOf(second), isReversed);
    second.inputs = {first.inputs[0], first.inputs[1], other};
    return true;
}

Program Assembler::Finish(bool streams) && {
    std::vector<Program::Instruction>& instructions = listing_.instructions;
    for (auto first = instructions.begin(); first != instructions.end() && first + 1 != instructions.end();) {
        first = TryToPair(*first, first[1]) ? instructions.erase(first) : first + 1;
    }
    return {kernels_, std::move(listing_), streams};
}

ValueId Assembler::Emit(MapKernel kernel, const std::vector<ValueId>& inputs, Lane result,
                        const MapParameters& parameters) {
    if (kernel == nullptr) {
        throw armnn::UnimplementedException("there is no vector kernel for these types");
    }
    listing_.values.push_back(result);
    listing_.instructions.push_back({kernel,
                                     parameters,
                                     {inputs.front(), inputs[inputs.size() / 2], inputs.back()},
                                     listing_.values.size() - 1,
                                     listing_.labels.size() - 1});
    return listing_.values.size() - 1;
}

ValueId Assembler::EmitWithTable(MapKernel kernel, const std::vector<ValueId>& inputs, Lane result,
                                 std::shared_ptr<const void> table) {
    const ValueId value = Emit(kernel, inputs, result, {.table = static_cast<const uint8_t*>(table.get())});
    listing_.instructions.back().table = std::move(table);
    return value;
}

ValueId Assembler::LookUp(ValueId bytes, const std::vector<uint8_t>& table, DataType result) {
    const Lane lane = LaneOf(result);
    if (const auto clamp = lane == Lane::S8 ? AsClamp<int8_t>(table) : AsClamp<uint8_t>(table)) {
        const bool changesNothing = clamp->beta - clamp->alpha == UINT8_MAX && listing_.values[bytes] == lane;
        return changesNothing ? bytes : Emit(kernels_.clampBytes, {bytes}, lane, *clamp);
    }
    const auto kept = std::make_shared<const std::vector<uint8_t>>(table);
    return EmitWithTable(kernels_.lookUp, {bytes}, lane, {kept, kept->data()});
}

MapKernel Assembler::FindConversion(Lane from, Lane to, Rounding rounding) const {
    for (const Conversion& conversion : kernels_.conversions) {
        if (conversion.from == from && conversion.to == to && conversion.rounding == rounding) {
            return conversion.kernel;
        }
    }
    return nullptr;
}

ValueId Assembler::Convert(ValueId value, Lane to, Rounding rounding, const MapParameters& parameters) {
    const Lane from = listing_.values[value];
    return from == to ? value : Emit(FindConversion(from, to, rounding), {value}, to, parameters);
}

ValueId Assembler::ToInteger(ValueId value, Lane to, ConvertPolicy policy) {
    const auto step = [&](ValueId from, Lane next) {
        const bool wraps = policy == ConvertPolicy::Wrap && SizeOf(next) < SizeOf(listing_.values[from]);
        return Convert(from, next, wraps ? Rounding::Wrap : Rounding::Nearest);
    };
    // All lanes convert to and from S32 but U32, which does to and from S64.
    if (listing_.values[value] == Lane::U32 && to != Lane::U32) {
        value = step(value, Lane::S64);
    } else if (to == Lane::U32 && listing_.values[value] != to) {
        value = ToInteger(value, Lane::S64);
    }
    const bool isDirect =
        listing_.values[value] == to || FindConversion(listing_.values[value], to, Rounding::Nearest) != nullptr;
    return step(isDirect ? value : step(value, Lane::S32), to);
}

ValueId Assembler::ToReal(ValueId value, const ElementType& type, Lane to) {
    if (IsFloatType(type.type)) {
        return Convert(type.type == DataType::Float16 ? Convert(value, Lane::F32) : value, to);
    }
    const Lane from = listing_.values[value];
    if (from == Lane::S64 || from == Lane::U32) {
        return Convert(ToInteger(value, Lane::S64), to);
    }
    return Convert(to == Lane::F64 || from == Lane::U16 ? ToInteger(value, Lane::S32) : value, to, Rounding::Nearest,
                   {.inputs = {QuantizationOf(type)}});
}

ValueId Assembler::FromReal(ValueId value, const ElementType& type) {
    const Lane to = LaneOf(type.type);
    if (IsFloatType(type.type)) {
        return Convert(to == Lane::F16 ? Convert(value, Lane::F32) : value, to);
    }
    if (type.IsQuantized()) {
        return ToInteger(Convert(value, listing_.values[value] == Lane::F64 ? Lane::S32 : to, Rounding::Nearest,
                                 {.output = QuantizationOf(type)}),
                         to);
    }
    if (to == Lane::S64 || to == Lane::U32 || listing_.values[value] == Lane::F64) {
        return ToInteger(Convert(Convert(value, Lane::F64), Lane::S64, Rounding::Truncate), to);
    }
    return ToInteger(Convert(value, Lane::S32, Rounding::Truncate), to);
}

ValueId Assembler::Compute(const Elementwise& operation, std::vector<ValueId> inputs) {
    if (SelectsWords(operation)) {
        return Emit(kernels_.selectWords, inputs, LaneOf(operation.output.type));
    }
    if (operation.domain == Domain::Integer) {
        return ComputeIntegers(operation, std::move(inputs));
    }
    const bool isOfBytes = inputs.size() == 2 && operation.inputs[0].Size() == 1;
    if (isOfBytes && NeedsPairTable(operation.op)) {
        return ComputeByPairTable(operation, inputs);
    }
    if (isOfBytes && operation.domain == Domain::Float32) {
        return Emit(kernels_.findQuantizedMap(operation.op), inputs, LaneOf(operation.output.type),
                    ParametersOf(operation));
    }
    return ComputeReals(operation, std::move(inputs));
}

ValueId Assembler::ComputeReals(const Elementwise& operation, std::vector<ValueId> inputs) {
    const Lane lane = operation.domain == Domain::Float64 ? Lane::F64 : Lane::F32;
    for (size_t slot = 0; slot < inputs.size(); ++slot) {
        inputs[slot] = ToReal(inputs[slot], operation.inputs[slot], lane);
    }
    if (operation.op == Op::Convert) {
        return FromReal(inputs[0], operation.output);
    }

    const bool isPlainTanh =
        operation.op == Op::TanH && lane == Lane::F32 && operation.alpha == 1 && operation.beta == 1;
    const MapKernel kernel = isPlainTanh ? kernels_.plainTanh : kernels_.findRealMap(operation.op, lane);
    if (IsPredicate(operation.op)) {
        return Emit(kernel, inputs, Lane::U8);
    }
    return FromReal(Emit(kernel, inputs, lane, ParametersOf(operation)), operation.output);
}

/// The narrowest lanes that hold all the operation's types and have a kernel for it.
Lane Assembler::IntegerLaneOf(const Elementwise& operation) const {
    std::vector<ElementType> types = operation.inputs;
    if (!IsPredicate(operation.op)) {
        types.push_back(operation.output);
    }
    const auto holds = [](Lane lane, const ElementType& type) {
        return LaneOf(type.type) == lane || type.Size() < SizeOf(lane);
    };
    for (const Lane lane : {Lane::U8, Lane::S8, Lane::S16, Lane::S32}) {
        if (std::ranges::all_of(types, [&](const ElementType& type) { return holds(lane, type); }) &&
            kernels_.findIntegerMap(operation.op, lane, true) != nullptr) {
            return lane;
        }
    }
    return Lane::S64;
}

ValueId Assembler::ComputeIntegers(const Elementwise& operation, std::vector<ValueId> inputs) {
    for (size_t slot = 0; slot < inputs.size(); ++slot) {
        if (operation.inputs[slot].type == DataType::Boolean && !OnlyTests(operation.op, slot)) {
            inputs[slot] = Emit(kernels_.findIntegerMap(Op::IsNonZero, Lane::U8, true), {inputs[slot]}, Lane::U8);
        }
    }
    ValueId result = inputs[0];
    if (operation.op != Op::Convert) {
        const Lane lane = IntegerLaneOf(operation);
        for (ValueId& input : inputs) {
            input = ToInteger(input, lane);
        }
        const MapKernel kernel = kernels_.findIntegerMap(operation.op, lane, operation.policy == ConvertPolicy::Wrap);
        result = Emit(kernel, inputs, IsPredicate(operation.op) ? Lane::U8 : lane, ParametersOf(operation));
    }
    if (IsFloatType(operation.output.type)) {
        const Lane real = operation.output.type == DataType::Float64 ? Lane::F64 : Lane::F32;
        return FromReal(ToReal(result, operation.inputs[0], real), operation.output);
    }
    return ToInteger(result, LaneOf(operation.output.type), operation.policy);
}

ValueId Assembler::ComputeByPairTable(const Elementwise& operation, const std::vector<ValueId>& inputs) {
    constexpr size_t kPairs = 1 << 16;
    std::vector<uint8_t> high(kPairs);
    std::vector<uint8_t> low(kPairs);
    for (size_t pair = 0; pair < kPairs; ++pair) {
        high[pair] = static_cast<uint8_t>(pair >> 8);
        low[pair] = static_cast<uint8_t>(pair);
    }
    std::vector<uint8_t> results(kPairs);
    EvaluateElementwise(operation, {high.data(), low.data()}, results.data(), kPairs);
    const auto table = std::make_shared<const std::vector<int32_t>>(results.begin(), results.end());
    return EmitWithTable(kernels_.lookUpPair, inputs, LaneOf(operation.output.type), {table, table->data()});
}

} // namespace tenon::neon
