#include "formats/onnx/Operators.hpp"

#include "system/LimitChecks.hpp"

#include <algorithm>

// Sequences and optional values exist only while a model is read: a sequence is a list of tensors of a known length.
namespace tenon::onnx {
namespace {

/// A sequence whose floats are of the same stated type as those of input `like`.
Operand YieldSequence(Importer& in, OperandList tensors, size_t like = 0) {
    return in.Yield({{Value::Kind::Sequence, std::move(tensors), in.ValueAt(like).isHalf}});
}

/// The position in an input, which may count from the end. Without one it is the last of the `places`.
ptrdiff_t Position(Importer& in, size_t slot, size_t length, size_t places) {
    const auto count = static_cast<int64_t>(length);
    const auto last = static_cast<int64_t>(places) - 1;
    const int64_t given = in.Optional(slot) ? IntegerOf(in.Known(slot), "position") : last;
    const int64_t position = given < 0 ? given + count : given;
    Require(position >= 0 && position <= last, "a sequence of {} tensors has no position {}", length, given);
    return position;
}

Operand ImportSequenceEmpty(Importer& in) {
    return in.Yield({{Value::Kind::Sequence, {}, in.Int("dtype", TensorProto::FLOAT) == TensorProto::FLOAT16}});
}

Operand ImportSequenceInsert(Importer& in) {
    OperandList tensors = in.Sequence(0);
    tensors.insert(tensors.begin() + Position(in, 2, tensors.size(), tensors.size() + 1), in.Input(1));
    return YieldSequence(in, std::move(tensors), 1);
}

Operand ImportSequenceErase(Importer& in) {
    OperandList tensors = in.Sequence(0);
    tensors.erase(tensors.begin() + Position(in, 1, tensors.size(), tensors.size()));
    return YieldSequence(in, std::move(tensors));
}

Operand ImportSequenceAt(Importer& in) {
    const OperandList tensors = in.Sequence(0);
    return tensors[static_cast<size_t>(Position(in, 1, tensors.size(), tensors.size()))];
}

Operand ImportSplitToSequence(Importer& in) {
    const Operand x = in.Input();
    const size_t axis = AxisAmong(in.Int("axis", 0), RankOf(x));
    const bool keepsAxis = in.Flag("keepdims", true) || in.Optional(1);
    Sizes sizes = in.SizeList("split", 1).value_or(Sizes{1});
    if (!in.Optional(1) || RankOf(in.Input(1)) == 0) {
        const Size whole = SizesOf(x)[axis];
        const Size part = sizes[0];
        Require(part > 0, "a part must have a size");
        const auto count = static_cast<size_t>(DivideUp(whole, part).Number());
        CheckLayerLimit(count, "parts");
        sizes.assign(count, part);
        if (count > 0) {
            sizes.back() = whole - part * (count - 1);
        }
    }
    OperandList parts = SplitAxis(in, x, axis, NoneNegative(sizes, "a size"));
    for (Operand& part : parts) {
        part = keepsAxis ? part : in.Reshape(part, Squeezed(SizesOf(part), {static_cast<int64_t>(axis)}));
    }
    return YieldSequence(in, std::move(parts));
}

Operand ImportConcatFromSequence(Importer& in) {
    const OperandList parts = in.Sequence(0);
    const int64_t axis = in.Int("axis");
    Require(!parts.empty(), "the sequence is empty");
    return in.Flag("new_axis") ? Stack(in, parts, AxisAmong(axis, RankOf(parts[0]) + 1)) : Concatenate(in, parts, axis);
}

Operand ImportOptional(Importer& in) {
    in.Ignore("type");
    return in.Yield({in.ValueAt(0)});
}

Operand ImportOptionalHasElement(Importer& in) {
    return in.Integers({}, {in.ValueAt(0).kind == Value::Kind::Absent ? 0 : 1}, DataType::Boolean);
}

Operand ImportOptionalGetElement(Importer& in) {
    Require(in.ValueAt(0).kind != Value::Kind::Absent, "the optional value has no element");
    return in.Yield({in.ValueAt(0)});
}

constexpr Operator kSequences[] = {
    {"ConcatFromSequence", ImportConcatFromSequence},
    {"Optional", ImportOptional},
    {"OptionalGetElement", ImportOptionalGetElement},
    {"OptionalHasElement", ImportOptionalHasElement},
    {"SequenceAt", ImportSequenceAt},
    {"SequenceConstruct", [](Importer& in) { return YieldSequence(in, in.Inputs()); }},
    {"SequenceEmpty", ImportSequenceEmpty},
    {"SequenceErase", ImportSequenceErase},
    {"SequenceInsert", ImportSequenceInsert},
    {"SequenceLength", [](Importer& in) { return in.Long(in.Sequence(0).size()); }},
    {"SplitToSequence", ImportSplitToSequence},
};

} // namespace

Operand Stack(Importer& in, OperandList parts, size_t axis) {
    for (Operand& part : parts) {
        Sizes sizes = SizesOf(part);
        Require(axis <= sizes.size(), "the tensors have different ranks");
        sizes.insert(sizes.begin() + static_cast<ptrdiff_t>(axis), 1);
        part = in.Reshape(part, sizes);
    }
    return in.Concat(parts, axis);
}

std::span<const Operator> SequenceOperators() { return kSequences; }

} // namespace tenon::onnx
