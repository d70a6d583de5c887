#include "neon/NeonWorkloads.hpp"
#include "neon/layers/NeonRowPooling.hpp"
#include "neon/products/Epilogue.hpp"

#include <tenon/backend/Pooling.hpp>

#include <algorithm>
#include <array>

// Pooling and reductions. Each output pixel is made from a rectangle of input pixels.
namespace tenon::neon {
namespace {

/// Bytes are summed in int32, and each is less than 256 steps from its offset.
Objection CheckSum(const Layer& layer, size_t terms) {
    return IsQuantized8BitType(layer.Input().GetDataType()) && terms > INT32_MAX / 256
               ? Objection("sums in 32 bits, which so many values could overflow")
               : std::nullopt;
}

/// What one output pixel is made from. Offsets and strides count input pixels.
struct Rectangle {
    size_t start;
    size_t rows;
    size_t columns;
    size_t divisor;
    size_t alike; ///< how many pixels from this one on have the same but for its start
    size_t step;  ///< between those starts
};

/// `rectangleOf(pixel)` gives a Rectangle, whose rows are `rowStride` apart and which has about `terms` pixels.
template <typename RectangleOf>
Workload MakeRectangles(const Engine& engine, const Layer& layer, PoolKind reduction, size_t channels, size_t rowStride,
                        size_t terms, RectangleOf rectangleOf) {
    const ElementType input(layer.Input());
    const ElementType output(layer.Output());
    const size_t pixelBytes = channels * input.Size();
    const size_t pixels = layer.Output().GetNumElements() / channels;
    const size_t threads =
        engine.scheduler->Engage(static_cast<double>(pixels * DivideUp(channels, engine.kernels->floats.lanes)) *
                                 static_cast<double>(terms) / 2);

    // With fewer pixels than threads, as in a global pooling, the channels are cut up too.
    const Split parts(channels, pixels < threads ? threads : 1, kBlock);
    const Split split(pixels * parts.tasks, threads);
    const auto run = [=, stage = StageOf(output), kernel = engine.kernels->findPool(LaneOf(input.type), reduction),
                      sum = engine.kernels->findPool(LaneOf(input.type), PoolKind::Sum)](const TensorPack& pack) {
        engine.scheduler->Run(threads, split.tasks, [&](size_t task, size_t /*thread*/) {
            for (size_t item = split.Begin(task), count = 0; item < split.End(task); item += count) {
                const size_t pixel = item / parts.tasks;
                const size_t part = item % parts.tasks;
                const Rectangle rectangle = rectangleOf(pixel);
                const size_t offset = parts.Begin(part) * input.Size();
                count = parts.tasks > 1 ? 1 : std::min(rectangle.alike, split.End(task) - item);

                // A pixel that covers only padding is 0, which is the sum of nothing.
                const bool isEmpty = rectangle.rows == 0 || rectangle.columns == 0;
                const float multiplier =
                    AverageMultiplier(input, output, reduction == PoolKind::Sum && !isEmpty ? rectangle.divisor : 1);
                (isEmpty ? sum
                         : kernel)({pack.Input<std::byte>(0) + (isEmpty ? 0 : rectangle.start * pixelBytes + offset),
                                    isEmpty ? 0 : rectangle.rows, rowStride * pixelBytes, rectangle.columns, pixelBytes,
                                    parts.End(part) - parts.Begin(part), input.offset, multiplier,
                                    pack.Output<std::byte>(0) + pixel * pixelBytes + offset, stage, count,
                                    isEmpty ? 0 : rectangle.step * pixelBytes});
            }
        });
    };
    return {WorkloadName("Neon", layer), run};
}

PoolKind KindOf(const Layer& layer, bool isMax) {
    const PoolKind maximum = layer.Input().IsTypeSpaceMatch(layer.Output()) ? PoolKind::MaxOfSameScale : PoolKind::Max;
    return isMax ? maximum : PoolKind::Sum;
}

/// A reduction's input as five dimensions, of which the second and the fourth go, if it can be seen so.
std::optional<std::array<size_t, 5>> AsFiveDimensions(const Layer& layer) {
    const Dims dims = DimsOf(layer.Input());
    const std::vector<bool> isReduced = Reduction(layer).isReduced;
    std::array<size_t, 5> sizes = {1, 1, 1, 1, 1};
    size_t slot = sizes.size() - 1;
    for (size_t axis = dims.size(); axis-- > 0;) {
        if (dims[axis] != 1 && isReduced[axis] != (slot % 2 == 1)) {
            if (slot == 0) {
                return std::nullopt;
            }
            --slot;
        }
        sizes[slot] *= dims[axis];
    }
    return sizes;
}

} // namespace

Objection CheckPooling(const Layer& layer) {
    const Pooling pooling(layer);

    return CheckSum(layer, std::min(pooling.y.taps, pooling.y.input) * std::min(pooling.x.taps, pooling.x.input));
}

Workload MakePooling(const Engine& engine, const Layer& layer) {
    const Pooling pooling(layer);
    if (std::optional<Workload> byRows = TryToPoolRows(engine, layer, pooling)) {
        return std::move(*byRows);
    }
    return MakeRectangles(
        engine, layer, KindOf(layer, pooling.algorithm == armnn::PoolingAlgorithm::Max), pooling.channels,
        pooling.x.input, pooling.y.taps * pooling.x.taps, [pooling](size_t pixel) {
            const size_t row = pixel / pooling.x.output;
            const Pooling::Cover y = pooling.CoverOf(pooling.y, row % pooling.y.output);
            const size_t column = pixel % pooling.x.output;
            const Pooling::Cover x = pooling.CoverOf(pooling.x, column);
            const size_t more =
                x.count == pooling.x.taps ? (pooling.x.input - x.begin - x.count) / pooling.x.stride : 0;
            return Rectangle{(row / pooling.y.output * pooling.y.input + y.begin) * pooling.x.input + x.begin,
                             y.count,
                             x.count,
                             y.divisor * x.divisor,
                             std::min(more + 1, pooling.x.output - column),
                             pooling.x.stride};
        });
}

Objection CheckReduction(const Layer& layer) {
    const Reduction reduction(layer);
    const bool isMinOfFloats =
        reduction.operation == armnn::ReduceOperation::Min && layer.Input().GetDataType() == DataType::Float32;
    if ((reduction.operation > armnn::ReduceOperation::Mean && !isMinOfFloats) || reduction.terms == 0) {
        return "takes this form of the layer only in parts";
    }
    const auto sizes = AsFiveDimensions(layer);
    return sizes ? CheckSum(layer, (*sizes)[1] * (*sizes)[3]) : "reduces two runs of neighbouring axes at most";
}

Workload MakeReduction(const Engine& engine, const Layer& layer) {
    const std::array<size_t, 5> sizes = AsFiveDimensions(layer).value();
    const size_t rows = sizes[1];
    const size_t between = sizes[2];
    const size_t columns = sizes[3];
    const Reduction reduction(layer);
    const size_t divisor = reduction.Divisor();
    const PoolKind kind = reduction.operation == armnn::ReduceOperation::Min
                              ? PoolKind::Min
                              : KindOf(layer, reduction.operation == armnn::ReduceOperation::Max);
    return MakeRectangles(engine, layer, kind, sizes[4], between * columns, rows * columns, [=](size_t pixel) {
        return Rectangle{(pixel / between * rows * between + pixel % between) * columns,
                         rows,
                         columns,
                         divisor,
                         between == 1 ? SIZE_MAX : between - pixel % between,
                         between == 1 ? rows * columns : columns};
    });
}

} // namespace tenon::neon
