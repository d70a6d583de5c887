#pragma once

#include "Layer.hpp"
#include "Window.hpp"

#include <tenon/Elements.hpp>

#include <vector>

namespace tenon {

/// A Pooling2d layer over NHWC images. Backends are offered the maximum and the average.
struct TENON_API Pooling {
    explicit Pooling(const Layer& layer);

    /// What one output covers along one axis. An output that covers only padding is 0.
    struct Cover {
        size_t begin;   ///< in the image
        size_t count;   ///< elements of the image
        size_t divisor; ///< `count`, or with the padding if that counts
    };

    Cover CoverOf(const Window& window, size_t outputIndex) const;

    armnn::PoolingAlgorithm algorithm{};
    bool countsPadding = false;
    size_t batch = 0;
    size_t channels = 0;
    Window y;
    Window x;
};

/// For ElementType::Requantize of a sum of `count` inputs, each less its offset. A maximum has the count 1.
inline float AverageMultiplier(const ElementType& input, const ElementType& output, size_t count) {
    return Multiplier(input.scale / (output.scale * static_cast<double>(count)));
}

/// A Mean or a Reduce layer. Backends are offered the mean, the sum and the maximum of real numbers.
struct TENON_API Reduction {
    explicit Reduction(const Layer& layer);

    /// What the sum or the maximum is divided by.
    size_t Divisor() const { return operation == armnn::ReduceOperation::Mean ? terms : 1; }

    armnn::ReduceOperation operation = armnn::ReduceOperation::Mean;
    std::vector<bool> isReduced; ///< for each dimension of the input
    size_t terms = 1;            ///< in each result
};

/// A Softmax, a LogSoftmax or an ArgMinMax layer's axis, counted from the front.
TENON_API size_t AxisOf(const Layer& layer);

} // namespace tenon
