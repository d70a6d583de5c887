#include "ops/Idioms.hpp"

#include "formats/import/GraphBuilder.hpp"
#include "ops/Inference.hpp"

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

} // namespace

Operand ReduceAxes(Builder& b, armnn::ReduceOperation operation, const Operand& x, const std::vector<int64_t>& axes,
                   bool keepsDims, const TensorInfo& type) {
    armnn::ReduceDescriptor descriptor;
    descriptor.m_ReduceOperation = operation;
    descriptor.m_KeepDims = keepsDims;
    for (const int64_t axis : axes) {
        descriptor.m_vAxis.push_back(AxisAmong(axis, DimsOf(x).size()));
    }
    if (axes.empty()) {
        return x;
    }
    return operation == armnn::ReduceOperation::Mean
               ? b.Add(LayerType::Mean, armnn::MeanDescriptor(descriptor.m_vAxis, keepsDims), {x}, type)
               : b.Add(LayerType::Reduce, descriptor, {x}, type);
}

std::vector<Operand> SplitAxis(Builder& b, const Operand& x, size_t axis, const Dims& sizes) {
    Require(std::accumulate(sizes.begin(), sizes.end(), size_t{0}) == DimsOf(x)[axis],
            "axis {} of {} doesn't split into {}", axis, ToString(DimsOf(x)), ToString(sizes));
    std::vector<Operand> parts;
    size_t begin = 0;
    for (const size_t size : sizes) {
        parts.push_back(b.SliceAxis(x, axis, begin, size));
        begin += size;
    }
    return parts;
}

Operand Concatenate(Builder& b, const std::vector<Operand>& parts, int64_t axis, const TensorInfo& type) {
    Require(!parts.empty(), "it has no input");
    const size_t rank = DimsOf(parts[0]).size();
    std::vector<armnn::TensorShape> shapes;
    for (const Operand& part : parts) {
        Require(DimsOf(part).size() == rank, "the inputs {} and {} differ in rank", ToString(parts[0].info),
                ToString(part.info));
        shapes.push_back(part.info.GetShape());
    }
    return b.Add(LayerType::Concat,
                 armnn::CreateDescriptorForConcatenation(shapes.begin(), shapes.end(), AxisAmong(axis, rank)), parts,
                 type);
}

Operand Compare(Builder& b, armnn::ComparisonOperation operation, const Operand& x, const Operand& y) {
    return b.Add(LayerType::Comparison, armnn::ComparisonDescriptor(operation), {b.Widened(x, y), b.Widened(y, x)});
}

Operand Choose(Builder& b, const Operand& condition, const Operand& x, const Operand& y) {
    return b.Add(LayerType::Select, armnn::NullDescriptor(), {condition, b.Widened(x, y), b.Widened(y, x)});
}

Operand Range(Builder& b, const Operand& start, const Operand& limit, const Operand& step, DataType countedIn) {
    const auto valueOf = [](const Operand& operand) {
        Require(operand.constant && operand.info.GetNumElements() == 1,
                "the range must be known at load time, and can't depend on the input's values");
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

/// Each round adds the sums so far to themselves, moved twice as far as the last time.
Operand CumulativeSum(Builder& b, Operand x, size_t axis, bool isExclusive, bool isReversed) {
    const size_t length = DimsOf(x)[axis];
    const auto moved = [&](size_t distance) {
        armnn::fields::Pairs amounts(DimsOf(x).size());
        (isReversed ? amounts[axis].second : amounts[axis].first) = static_cast<unsigned int>(distance);
        return b.Pad(b.SliceAxis(x, axis, isReversed ? distance : 0, length - distance), amounts);
    };
    x = x.info.IsQuantized() ? b.ToFloat(x) : x;
    x = isExclusive && length > 0 ? moved(1) : x;
    for (size_t distance = 1; distance < length; distance *= 2) {
        x = b.Plus(x, moved(distance));
    }
    return x;
}

Operand OneHot(Builder& b, const Operand& indices, size_t depth, int64_t axis, const Operand& on, const Operand& off) {
    Dims dims = DimsOf(indices);
    const size_t place = AxisAmong(axis, dims.size() + 1);
    dims.insert(dims.begin() + static_cast<ptrdiff_t>(place), 1);
    const auto scalar = [&](size_t value) {
        return b.Integers({}, {static_cast<int64_t>(value)}, indices.info.GetDataType());
    };
    Dims along(dims.size() - place, 1);
    along[0] = depth;
    const Operand classes = b.Reshape(Range(b, scalar(0), scalar(depth), scalar(1)), along);
    return Choose(b, Compare(b, armnn::ComparisonOperation::Equal, b.Reshape(indices, dims), classes), on, off);
}

bool IsExactFloat(const Operand& value) {
    if (!value.constant || value.info.GetNumElements() != 1) {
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

int64_t IntegerOf(const Operand& operand, const char* what) {
    const std::vector<int64_t> values = IntegersOf(operand, what);
    Require(values.size() == 1, "the {} must be one number, and not {}", what, values.size());
    return values[0];
}

} // namespace tenon
