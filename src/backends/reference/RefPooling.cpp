#include "reference/RefWorkloads.hpp"

#include <tenon/Cancellation.hpp>
#include <tenon/Elements.hpp>
#include <tenon/backend/Broadcast.hpp>
#include <tenon/backend/Pooling.hpp>
#include <tenon/backend/ScalarMath.hpp>

#include <span>

// Pooling and reductions. Quantized values are counted in steps from their offset, which double holds and adds exactly.
namespace tenon::reference {
namespace {

struct Reducer {
    explicit Reducer(const Layer& layer) : input(layer.Input()), output(layer.Output()) {}

    double Load(const TensorPack& pack, size_t index) const {
        return input.IsQuantized() ? static_cast<double>(input.LoadInteger(pack.inputs[0], index) - input.offset)
                                   : input.LoadReal<double>(pack.inputs[0], index);
    }

    void StoreQuotient(const TensorPack& pack, size_t index, double total, size_t divisor) const {
        if (input.IsQuantized()) {
            output.StoreInteger(
                pack.outputs[0], index,
                output.Requantize(static_cast<int64_t>(total), AverageMultiplier(input, output, divisor)));
        } else {
            output.StoreReal(pack.outputs[0], index, total / static_cast<double>(divisor));
        }
    }

    ElementType input;
    ElementType output;
};

void PoolOne(const Pooling& pooling, const Reducer& reducer, const TensorPack& pack, size_t index) {
    const size_t pixel = index / pooling.channels;
    const size_t image = pixel / pooling.x.output / pooling.y.output;
    const Pooling::Cover rows = pooling.CoverOf(pooling.y, pixel / pooling.x.output % pooling.y.output);
    const Pooling::Cover columns = pooling.CoverOf(pooling.x, pixel % pooling.x.output);

    double largest = -std::numeric_limits<double>::infinity();
    double sum = 0;

    for (size_t y = rows.begin; y < rows.begin + rows.count; ++y) {
        for (size_t x = columns.begin; x < columns.begin + columns.count; ++x) {
            const double value =
                reducer.Load(pack, ((image * pooling.y.input + y) * pooling.x.input + x) * pooling.channels +
                                       index % pooling.channels);
            largest = ScalarMath<double>::Max(largest, value);
            sum += value;
        }
    }

    const size_t divisor = rows.divisor * columns.divisor;
    if (rows.count * columns.count == 0) {
        reducer.StoreQuotient(pack, index, 0, 1);
    } else if (pooling.algorithm == armnn::PoolingAlgorithm::Max) {
        reducer.StoreQuotient(pack, index, largest, 1);
    } else {
        reducer.StoreQuotient(pack, index, sum, divisor);
    }
}

} // namespace

Workload MakePooling(const Layer& layer) {
    const auto run = [pooling = Pooling(layer), reducer = Reducer(layer),
                      count = layer.Output().GetNumElements()](const TensorPack& pack) {
        for (size_t index = 0; index < count; ++index) {
            CheckCancelled();
            PoolOne(pooling, reducer, pack, index);
        }
    };
    return {WorkloadName("Ref", layer), run};
}

Workload MakeReduction(const Layer& layer) {
    // The output, with its dimensions kept, broadcasts over the input: that maps each input to the sum it belongs to.
    Dims kept = DimsOf(layer.Input());
    const Reduction reduction(layer);
    const bool isMax = reduction.operation == armnn::ReduceOperation::Max;
    for (size_t axis = 0; axis < kept.size(); ++axis) {
        kept[axis] = reduction.isReduced[axis] ? 1 : kept[axis];
    }

    const size_t inputCount = layer.Input().GetNumElements();
    const size_t outputCount = layer.Output().GetNumElements();
    const auto run = [=, outputOf = Broadcast(kept, DimsOf(layer.Input())),
                      reducer = Reducer(layer)](const TensorPack& pack) {
        const std::span sums(static_cast<double*>(pack.scratch), outputCount);
        std::ranges::fill(sums, isMax ? -std::numeric_limits<double>::infinity() : 0);
        for (size_t index = 0; index < inputCount; ++index) {
            CheckCancelledNowAndThen(index);
            double& sum = sums[outputOf(index)];
            sum = isMax ? ScalarMath<double>::Max(sum, reducer.Load(pack, index)) : sum + reducer.Load(pack, index);
        }
        for (size_t index = 0; index < outputCount; ++index) {
            reducer.StoreQuotient(pack, index, sums[index], reduction.Divisor());
        }
    };
    return {WorkloadName("Ref", layer), run, outputCount * sizeof(double)};
}

Workload MakeArgMinMax(const Layer& layer) {
    const bool wantsMax = layer.Parameters<armnn::ArgMinMaxDescriptor>().m_Function == armnn::ArgMinMaxFunction::Max;
    const auto run = [wantsMax, sizes = AroundAxis(DimsOf(layer.Input()), AxisOf(layer)),
                      input = ElementType(layer.Input()),
                      output = ElementType(layer.Output())](const TensorPack& pack) {
        const auto [outer, length, inner] = sizes;
        const auto beats = [&](size_t index, size_t best) {
            const auto isBetter = [&](auto a, auto b) {
                return !std::isnan(b) && (std::isnan(a) || (wantsMax ? a > b : a < b));
            };
            if (input.type == DataType::UInt64) {
                return isBetter(static_cast<uint64_t>(input.LoadInteger(pack.inputs[0], index)),
                                static_cast<uint64_t>(input.LoadInteger(pack.inputs[0], best)));
            }
            return IsFloatType(input.type)
                       ? isBetter(input.LoadReal<double>(pack.inputs[0], index),
                                  input.LoadReal<double>(pack.inputs[0], best))
                       : isBetter(input.LoadInteger(pack.inputs[0], index), input.LoadInteger(pack.inputs[0], best));
        };
        for (size_t line = 0; line < outer * inner; ++line) {
            const size_t start = line / inner * length * inner + line % inner;
            size_t best = 0;
            for (size_t step = 1; step < length; ++step) {
                best = beats(start + step * inner, start + best * inner) ? step : best;
            }
            output.StoreInteger(pack.outputs[0], line, static_cast<int64_t>(best));
        }
    };
    return {WorkloadName("Ref", layer), run};
}

} // namespace tenon::reference
