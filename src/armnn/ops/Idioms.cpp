#include "ops/Idioms.hpp"

#include "ops/Arguments.hpp"
#include "ops/CumulativeSum.hpp"
#include "ops/ShapeArithmetic.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <numeric>

namespace tenon {
namespace {

constexpr size_t kLongestRange = 1 << 26;

size_t RangeLength(int64_t start, int64_t limit, int64_t step) {
    // Distances are unsigned, since they may be past the range of int64.
    const auto distance = [](int64_t a, int64_t b) {
        return static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b));
    };
    const bool isEmpty = step > 0 ? limit <= start : limit >= start;
    return isEmpty ? 0 : (distance(start, limit) - 1) / distance(0, step) + 1;
}

template <typename Real>
size_t RangeLength(Real start, Real limit, Real step) {
    const Real length = std::ceil((limit - start) / step);
    Require(!std::isnan(length), "the range's length is not a number");
    return static_cast<size_t>(Truncate(length, {0, INT64_MAX}));
}

/// Each value is the one before plus the step, rounded, as in ONNX Runtime and TFLite.
template <typename Number>
Array RangeValues(DataType type, Number start, Number step, size_t length) {
    Require(length <= kLongestRange, "the range has more than 2^26 values");
    Array values({{static_cast<unsigned int>(length)}, type});
    Number value = start;
    for (size_t index = 0; index < length; ++index) {
        if (index > 0) {
            value += step;
        }
        if constexpr (std::is_integral_v<Number>) {
            ElementType(type).StoreInteger(values.Data(), index, value);
        } else {
            ElementType(type).StoreReal(values.Data(), index, value);
        }
    }
    return values;
}

/// x - quotient * y is exact for integers, which wrap. For floats it would cancel.
Operand Remainder(Builder& b, const Operand& x, const Operand& y, armnn::BinaryOperation division,
                  armnn::BinaryOperation ofReals) {
    return IsIntegerType(x.info.GetDataType()) ? b.Minus(x, b.Times(b.Binary(division, x, y), y))
                                               : b.Binary(ofReals, x, y);
}

Operand ConstantRange(Builder& b, const Operand& start, const Operand& limit, const Operand& step, DataType countedIn) {
    const auto valueOf = [](const Operand& operand) {
        Require(IsConstant(operand), "the range must be known at load time, and can't depend on the input's values");
        return ElementType(operand.info).LoadReal<double>(operand.constant.get(), 0);
    };
    const double first = valueOf(start);
    const double end = valueOf(limit);
    const double stride = valueOf(step);
    Require(stride != 0, "the step is 0");

    const DataType type = start.info.GetDataType();
    if (IsIntegerType(type)) {
        const int64_t from = IntegerOf(start, "start");
        const int64_t by = IntegerOf(step, "step");
        return b.Constant(RangeValues(type, from, by, RangeLength(from, IntegerOf(limit, "limit"), by)));
    }
    if (type == DataType::Float64) {
        return b.Constant(RangeValues(type, first, stride, RangeLength(first, end, stride)));
    }
    const auto from = static_cast<float>(first);
    const auto by = static_cast<float>(stride);
    const size_t length = countedIn == DataType::Float32 ? RangeLength(from, static_cast<float>(end), by)
                                                         : RangeLength(first, end, stride);
    return b.Constant(RangeValues(type, from, by, length));
}

/// Whether it is one constant, of an integer that Float32 holds.
bool IsSmallInteger(const Operand& x) {
    if (!x.constant || CountOf(x) != 1) {
        return false;
    }
    const auto value = ElementType(x.info).LoadReal<double>(x.constant.get(), 0);
    return value == std::trunc(value) && std::abs(value) <= 0x1p24;
}

} // namespace

Operand ReduceAxes(Builder& b, armnn::ReduceOperation operation, const Operand& x, const std::vector<int64_t>& axes,
                   bool keepsDims, const TensorInfo& type) {
    armnn::ReduceDescriptor descriptor;
    descriptor.m_ReduceOperation = operation;
    descriptor.m_KeepDims = keepsDims;
    for (const int64_t axis : axes) {
        descriptor.m_vAxis.push_back(AxisAmong(axis, RankOf(x)));
    }
    if (axes.empty()) {
        return x;
    }
    return operation == armnn::ReduceOperation::Mean
               ? b.Add(LayerType::Mean, armnn::MeanDescriptor(descriptor.m_vAxis, keepsDims), {x}, type)
               : b.Add(LayerType::Reduce, descriptor, {x}, type);
}

std::vector<Operand> SplitAxis(Builder& b, const Operand& x, size_t axis, const Sizes& sizes) {
    Require(IsEqual(std::accumulate(sizes.begin(), sizes.end(), Size(0)), SizesOf(x)[axis]),
            "axis {} of {} doesn't split into {}", axis, SizesOf(x), sizes);
    std::vector<Operand> parts;
    Size begin = 0;
    for (const Size size : sizes) {
        parts.push_back(b.SliceAxis(x, axis, begin, size));
        begin = begin + size;
    }
    return parts;
}

Operand Concatenate(Builder& b, std::vector<Operand> parts, int64_t axis, const TensorInfo& type) {
    Require(!parts.empty(), "it has no input");
    const size_t along = AxisAmong(axis, RankOf(parts[0]));
    if (std::ranges::any_of(parts, &Operand::HasFreeSize)) {
        // Exporters start a list with an empty constant, whose other sizes mean nothing.
        std::erase_if(parts, [](const Operand& part) { return !part.HasFreeSize() && CountOf(part) == 0; });
    }
    return b.Add(LayerType::Concat, ConcatAlong(parts, along), parts, type);
}

Operand Compare(Builder& b, armnn::ComparisonOperation operation, const Operand& x, const Operand& y) {
    return b.Add(LayerType::Comparison, armnn::ComparisonDescriptor(operation), {b.Widened(x, y), b.Widened(y, x)});
}

Operand Both(Builder& b, const Operand& one, const Operand& other) {
    const armnn::LogicalBinaryDescriptor descriptor(armnn::LogicalBinaryOperation::LogicalAnd);
    return b.Add(LayerType::LogicalBinary, descriptor, {one, other});
}

Operand Either(Builder& b, const Operand& one, const Operand& other) {
    const armnn::LogicalBinaryDescriptor descriptor(armnn::LogicalBinaryOperation::LogicalOr);
    return b.Add(LayerType::LogicalBinary, descriptor, {one, other});
}

Operand Choose(Builder& b, const Operand& condition, const Operand& x, const Operand& y) {
    return b.Add(LayerType::Select, armnn::NullDescriptor(), {condition, b.Widened(x, y), b.Widened(y, x)});
}

Operand Range(Builder& b, const Operand& start, const Operand& limit, const Operand& step, DataType countedIn) {
    Require(CountOf(start) == 1 && CountOf(limit) == 1 && CountOf(step) == 1,
            "the start, the limit and the step must each be one number");
    const bool isInteger = IsIntegerType(start.info.GetDataType());
    const bool isExact = isInteger || (IsSmallInteger(start) && IsSmallInteger(step));
    if ((start.constant && limit.constant && step.constant) || !isExact) {
        return ConstantRange(b, b.AsNumbers(start), b.AsNumbers(limit), b.AsNumbers(step), countedIn);
    }

    const auto integerOf = [&](const Operand& x) {
        return SizeIn(b.Cast(b.Known(x), {{1}, DataType::Signed64}), "range");
    };
    const Size stride = integerOf(step);
    Require(!IsEqual(stride, 0), "the step is 0");
    const Size sign = Select(stride > 0, 1, -1);
    const auto outwards = sign == 1 ? armnn::UnaryOperation::Ceil : armnn::UnaryOperation::Floor;
    const Size distance = (integerOf(isInteger ? limit : b.Unary(outwards, limit)) - integerOf(start)) * sign;
    const Size length = DivideUp(Max(distance, 0), stride * sign);
    Require(length <= kLongestRange, "the range has more than 2^26 values");

    Operand values = b.Counting(length, start.info.GetDataType());
    values = stride == 1 ? values : b.Times(values, b.Reshape(step, {}));
    return integerOf(start) == 0 ? values : b.Plus(values, b.Reshape(start, {}));
}

Operand Sign(Builder& b, const Operand& x) {
    const auto constant = [&](float value) { return b.Filled({}, x.info, value); };
    const Operand notAbove = Choose(b, Compare(b, armnn::ComparisonOperation::Less, x, constant(0)), constant(-1), x);
    return Choose(b, Compare(b, armnn::ComparisonOperation::Greater, x, constant(0)), constant(1), notAbove);
}

Operand Mod(Builder& b, const Operand& x, const Operand& y) {
    return Remainder(b, x, y, armnn::BinaryOperation::Div, armnn::BinaryOperation::Mod);
}

Operand FloorMod(Builder& b, const Operand& x, const Operand& y) {
    return Remainder(b, x, y, armnn::BinaryOperation::FloorDiv, armnn::BinaryOperation::FloorMod);
}

Operand CumulativeSum(Builder& b, const Operand& x, size_t axis, bool isExclusive, bool isReversed,
                      const TensorInfo& type) {
    CumulativeSumDescriptor descriptor;
    descriptor.axis = static_cast<unsigned int>(axis);
    descriptor.isExclusive = isExclusive;
    descriptor.isReversed = isReversed;
    return b.Add(LayerType::CumulativeSum, descriptor, {x}, type);
}

Operand OneHot(Builder& b, const Operand& indices, Size depth, int64_t axis, const Operand& on, const Operand& off) {
    Sizes dims = SizesOf(indices);
    const size_t place = AxisAmong(axis, dims.size() + 1);
    dims.insert(dims.begin() + static_cast<ptrdiff_t>(place), 1);
    Sizes along(dims.size() - place, 1);
    along[0] = depth;
    const Operand classes = b.Reshape(b.Counting(depth, indices.info.GetDataType()), along);
    return Choose(b, Compare(b, armnn::ComparisonOperation::Equal, b.Reshape(indices, dims), classes), on, off);
}

bool IsExactFloat(const Operand& value) {
    if (!value.constant || CountOf(value) != 1) {
        return false;
    }
    const ElementType type(value.info);
    const auto real = type.LoadReal<float>(value.constant.get(), 0);
    if (IsIntegerType(type.type)) {
        return Truncate(real, RangeOf(type.type)) == type.LoadInteger(value.constant.get(), 0);
    }
    return type.type != DataType::Float64 || std::isnan(real) || real == type.LoadReal<double>(value.constant.get(), 0);
}

float PadValueOf(const Operand& value, const TensorInfo& type) {
    Require(IsExactFloat(value), "the padding's value must be one constant, and exact as a Float32");
    const auto real = ElementType(value.info).LoadReal<float>(value.constant.get(), 0);
    return type.IsQuantized() ? static_cast<float>(ElementType(type).Quantize(real)) : real;
}

} // namespace tenon
