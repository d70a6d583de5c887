#include "ops/Lowerings.hpp"

#include <tenon/backend/Convolution.hpp>

#include <algorithm>
#include <numeric>

// The BatchMatMul layer. A quantized one stays an exact sum that is rounded once.
namespace tenon {
namespace {

using namespace armnn;

bool HasChannelsLast(DataLayout layout) { return layout == DataLayout::NHWC || layout == DataLayout::NDHWC; }

/// The transpose that puts an operand's matrices last, and undoes `isTransposed`.
Dims AxesOfMatrices(const Operand& x, bool isTransposed, DataLayout layout) {
    Dims axes(RankOf(x));
    std::iota(axes.begin(), axes.end(), 0);
    Require(axes.size() >= (HasChannelsLast(layout) ? 3 : 2), "an input is {}, and has no matrices", x);
    if (HasChannelsLast(layout)) {
        std::rotate(axes.end() - 3, axes.end() - 1, axes.end());
    }
    if (isTransposed) {
        std::swap(axes[axes.size() - 2], axes.back());
    }
    return axes;
}

Sizes Transposed(const Sizes& sizes, const Dims& axes) {
    Sizes moved;
    for (const size_t axis : axes) {
        moved.push_back(sizes[axis]);
    }
    return moved;
}

/// A layer as a batch of products of [rows,depth] by [depth,columns]. Making one checks its shapes.
struct MatrixProducts {
    explicit MatrixProducts(const Layer& layer) {
        const auto& d = layer.Parameters<BatchMatMulDescriptor>();
        leftAxes = AxesOfMatrices(layer.inputs[0], d.m_TransposeX, d.m_DataLayoutX);
        rightAxes = AxesOfMatrices(layer.inputs[1], d.m_TransposeY, d.m_DataLayoutY);
        const Sizes x = Transposed(SizesOf(layer.inputs[0]), leftAxes);
        const Sizes y = Transposed(SizesOf(layer.inputs[1]), rightAxes);
        rows = x[x.size() - 2];
        depth = y[y.size() - 2];
        columns = y.back();
        Require(IsEqual(x.back(), depth), "{} can't be multiplied by {}", x, y);
        batch = BroadcastSizes(x.Part(0, x.size() - 2), y.Part(0, y.size() - 2));
        hasOneRightMatrix = CountOf(y.Part(0, y.size() - 2)) == 1;

        outputAxes.resize(batch.size() + 2);
        std::iota(outputAxes.begin(), outputAxes.end(), 0);
        if (HasChannelsLast(d.m_DataLayoutX)) {
            std::rotate(outputAxes.end() - 3, outputAxes.end() - 2, outputAxes.end());
        }
    }

    Sizes WithBatch(Size height, Size width) const {
        Sizes sizes = batch;
        sizes.Append({height, width});
        return sizes;
    }

    Dims leftAxes;
    Dims rightAxes;
    Dims outputAxes; ///< the transpose from the products to the layer's output
    Sizes batch;
    Size rows;
    Size depth;
    Size columns;
    bool hasOneRightMatrix = false;
};

/// Of [B,M,K] by [B,K,N]. Quantized steps are multiplied as floats, in parts that are too short for fp32 to round.
/// If `type` is Signed32, the result is the sums themselves.
Operand MultiplyExactly(Builder& b, const Operand& left, const Operand& right, const TensorInfo& type) {
    const auto multiply = [&](const Operand& x, const Operand& y) {
        return b.Add(LayerType::BatchMatMul, BatchMatMulDescriptor(), {x, y});
    };
    if (!IsQuantized8BitType(left.info.GetDataType())) {
        return multiply(b.Widened(b.ToFloat(left), right), b.Widened(b.ToFloat(right), left));
    }

    constexpr size_t kExactDepth = 256;
    const TensorInfo floats({1}, DataType::Float32);
    const auto stepsOf = [&](const Operand& x) {
        return b.Minus(b.Cast(x, floats), b.Scalar(static_cast<float>(x.info.GetQuantizationOffset())));
    };
    const Operand x = stepsOf(left);
    const Operand y = stepsOf(right);
    const Size depth = SizesOf(x)[2];
    const bool isOnePart = (depth <= kExactDepth).Decide();
    std::optional<Operand> sum;
    for (size_t first = 0; (first < depth).Decide(); first += kExactDepth) {
        const Size count = (first + kExactDepth < depth).Decide() ? kExactDepth : depth - first;
        const Operand part = b.Cast(multiply(b.SliceAxis(x, 2, first, count), b.SliceAxis(y, 1, first, count)),
                                    {{1}, isOnePart ? DataType::Float32 : DataType::Signed64});
        sum = sum ? b.Plus(*sum, part) : part;
    }
    if (type.GetDataType() == DataType::Signed32) {
        return b.Cast(sum.value(), type);
    }
    const ElementType output(type);
    const Operand steps =
        b.Times(b.Cast(sum.value(), floats), b.Scalar(Multiplier(double{left.info.GetQuantizationScale()} *
                                                                 right.info.GetQuantizationScale() / output.scale)));
    return b.Cast(b.As(steps, {{1}, output.type, 1, output.offset}), type);
}

} // namespace

Results LowerMatMul(Builder& b, const Layer& layer) {
    if (IsPlainMatMul(layer)) {
        return {};
    }
    const MatrixProducts shape(layer);
    const Sizes result = shape.WithBatch(shape.rows, shape.columns);
    if (IsZeroNow(shape.depth)) {
        return {b.Filled(Transposed(result, shape.outputAxes), OutputTypeOf(layer), 0)};
    }
    const Operand left = b.Transpose(layer.inputs[0], shape.leftAxes);
    const Operand right = b.Transpose(layer.inputs[1], shape.rightAxes);

    Operand product;
    const bool areWeights = layer.inputs[1].constant && shape.hasOneRightMatrix &&
                            right.info.GetDataType() != DataType::QSymmS16 &&
                            OutputTypeOf(layer).GetDataType() != DataType::Signed32;
    if (areWeights) {
        const Operand weights = b.Transpose(b.Reshape(right, {shape.depth, shape.columns}), {1, 0});
        product = b.Dense(left, weights, {}, OutputTypeOf(layer));
    } else {
        Require(left.info.IsQuantized()
                    ? IsQuantized8BitType(left.info.GetDataType()) == IsQuantized8BitType(right.info.GetDataType())
                    : !IsIntegerType(right.info.GetDataType()),
                "the inputs are {} and {}, but must have one type", NameOf(left.info.GetDataType()),
                NameOf(right.info.GetDataType()));
        const auto stacked = [&](const Operand& operand, Size height, Size width) {
            const Sizes own = SizesOf(operand);
            const Operand repeated = b.BroadcastTo(operand, shape.WithBatch(own[own.size() - 2], own.back()));
            return b.Reshape(repeated, {CountOf(shape.batch), height, width});
        };
        product = MultiplyExactly(b, stacked(left, shape.rows, shape.depth), stacked(right, shape.depth, shape.columns),
                                  OutputTypeOf(layer));
    }
    return {b.Transpose(b.Reshape(product, result), shape.outputAxes)};
}

bool IsPlainMatMul(const Layer& layer) {
    const Sizes x = SizesOf(layer.inputs[0]);
    const Sizes y = SizesOf(layer.inputs[1]);
    const DataType type = layer.Input().GetDataType();
    const bool areFloats =
        (type == DataType::Float32 || type == DataType::Float64) && layer.Input(1).GetDataType() == type;
    const auto& d = layer.Parameters<BatchMatMulDescriptor>();
    const bool isAsStored =
        !d.m_TransposeX && !d.m_TransposeY && !HasChannelsLast(d.m_DataLayoutX) && !HasChannelsLast(d.m_DataLayoutY);
    return areFloats && isAsStored && x.size() == 3 && y.size() == 3 && x[0] == y[0] && x[2] == y[1] &&
           !IsZeroNow(x[2]);
}

std::vector<Operand> InferMatMul(const Layer& layer) {
    const auto& d = layer.Parameters<BatchMatMulDescriptor>();
    RequireFloatOrQuantized(layer.Input());
    Require(!d.m_AdjointX && !d.m_AdjointY,
            "m_AdjointX and m_AdjointY ask for a matrix's adjugate, which Tenon doesn't compute; "
            "for TFLite's adj_x and adj_y, set m_TransposeX and m_TransposeY");
    const MatrixProducts shape(layer);

    // Which types go together is the lowering's to say, and one element of each shows that.
    Layer smallest = layer;
    for (Operand& input : smallest.inputs) {
        SetSizes(input, Sizes(RankOf(input), 1));
    }
    if (!shape.hasOneRightMatrix) {
        smallest.inputs[1].constant = nullptr;
    }
    Operand output = IsPlainMatMul(smallest) ? OutputOfInputType(layer, {}) : InferByLowering(smallest)[0];
    SetSizes(output, Transposed(shape.WithBatch(shape.rows, shape.columns), shape.outputAxes));
    return {output};
}

} // namespace tenon
