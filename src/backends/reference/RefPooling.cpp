#include "RefWorkloads.hpp"

#include <tenon/Elements.hpp>
#include <tenon/backend/Broadcast.hpp>
#include <tenon/backend/Pooling.hpp>
#include <tenon/backend/ScalarMath.hpp>

#include <span>

// Pooling2d and Mean. Quantized values are counted in steps from their offset, which double holds and adds exactly.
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
    double sumOfSquares = 0;
    for (size_t y = rows.begin; y < rows.begin + rows.count; ++y) {
        for (size_t x = columns.begin; x < columns.begin + columns.count; ++x) {
            const double value =
                reducer.Load(pack, ((image * pooling.y.input + y) * pooling.x.input + x) * pooling.channels +
                                       index % pooling.channels);
            largest = ScalarMath<double>::Max(largest, value);
            sum += value;
            sumOfSquares += value * value;
        }
    }

    const size_t divisor = rows.divisor * columns.divisor;
    if (rows.count * columns.count == 0) {
        reducer.StoreQuotient(pack, index, 0, 1);
    } else if (pooling.algorithm == armnn::PoolingAlgorithm::Max) {
        reducer.StoreQuotient(pack, index, largest, 1);
    } else if (pooling.algorithm == armnn::PoolingAlgorithm::Average) {
        reducer.StoreQuotient(pack, index, sum, divisor);
    } else {
        reducer.output.StoreReal(pack.outputs[0], index,
                                 std::sqrt(sumOfSquares / static_cast<double>(divisor)) * reducer.input.scale);
    }
}

} // namespace

Workload MakePooling(const Layer& layer) {
    const auto run = [pooling = Pooling(layer), reducer = Reducer(layer),
                      count = layer.Output().GetNumElements()](const TensorPack& pack) {
        for (size_t index = 0; index < count; ++index) {
            PoolOne(pooling, reducer, pack, index);
        }
    };
    return {WorkloadName("Ref", layer), run};
}

Workload MakeMean(const Layer& layer) {
    // The output, with its dimensions kept, broadcasts over the input: that maps each input to the sum it belongs to.
    Dims kept = DimsOf(layer.Input());
    const std::vector<bool> isReduced = ReducedAxes(layer);
    for (size_t axis = 0; axis < kept.size(); ++axis) {
        kept[axis] = isReduced[axis] ? 1 : kept[axis];
    }

    const size_t inputCount = layer.Input().GetNumElements();
    const size_t outputCount = layer.Output().GetNumElements();
    const auto run = [=, outputOf = Broadcast(kept, DimsOf(layer.Input())),
                      reducer = Reducer(layer)](const TensorPack& pack) {
        const std::span sums(static_cast<double*>(pack.scratch), outputCount);
        std::ranges::fill(sums, 0);
        for (size_t index = 0; index < inputCount; ++index) {
            sums[outputOf(index)] += reducer.Load(pack, index);
        }
        for (size_t index = 0; index < outputCount; ++index) {
            reducer.StoreQuotient(pack, index, sums[index], inputCount / outputCount);
        }
    };
    return {WorkloadName("Ref", layer), run, outputCount * sizeof(double)};
}

} // namespace tenon::reference
