#include "ops/Idioms.hpp"

#include "formats/import/GraphBuilder.hpp"
#include "ops/Inference.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <numeric>

namespace tenon {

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
    return b.Add(LayerType::Comparison, armnn::ComparisonDescriptor(operation), {x, y});
}

Operand Choose(Builder& b, const Operand& condition, const Operand& x, const Operand& y) {
    return b.Add(LayerType::Select, armnn::NullDescriptor(), {condition, x, y});
}

Operand Range(Builder& b, const Operand& start, const Operand& limit, const Operand& step) {
    const auto valueOf = [](const Operand& operand) {
        Require(operand.constant && operand.info.GetNumElements() == 1,
                "the range must be known at load time, and can't depend on the input's values");
        return ElementType(operand.info).LoadReal<double>(operand.constant.get(), 0);
    };
    const double first = valueOf(start);
    const double stride = valueOf(step);
    const double count = std::max(std::ceil((valueOf(limit) - first) / stride), 0.0);
    Require(stride != 0 && count <= 1 << 26, "the step is 0, or the range has more than 2^26 values");

    TensorInfo info({static_cast<unsigned int>(count)}, start.info.GetDataType());
    Array values(info);
    for (size_t index = 0; index < values.Count(); ++index) {
        ElementType(info).StoreReal(values.Data(), index, first + static_cast<double>(index) * stride);
    }
    return b.Constant(std::move(values));
}

Operand Sign(Builder& b, const Operand& x) {
    const auto constant = [&](float value) { return b.Filled({}, x.info, value); };
    const Operand notAbove = Choose(b, Compare(b, armnn::ComparisonOperation::Less, x, constant(0)), constant(-1), x);
    return Choose(b, Compare(b, armnn::ComparisonOperation::Greater, x, constant(0)), constant(1), notAbove);
}

Operand FloorMod(Builder& b, const Operand& x, const Operand& y) {
    return b.Minus(x, b.Times(b.Binary(armnn::BinaryOperation::FloorDiv, x, y), y));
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

float PadValueOf(const Operand& value, const TensorInfo& type) {
    Require(value.constant && value.info.GetNumElements() == 1, "the padding's value must be one constant");
    const ElementType given(value.info);
    const auto real = given.LoadReal<float>(value.constant.get(), 0);
    Require(!IsIntegerType(given.type) ||
                Truncate(real, RangeOf(given.type)) == given.LoadInteger(value.constant.get(), 0),
            "the padding's value is not exact as a Float32");
    return type.IsQuantized() ? static_cast<float>(ElementType(type).Quantize(real)) : real;
}

int64_t IntegerOf(const Operand& operand, const char* what) {
    const std::vector<int64_t> values = IntegersOf(operand, what);
    Require(values.size() == 1, "the {} must be one number, and not {}", what, values.size());
    return values[0];
}

} // namespace tenon
