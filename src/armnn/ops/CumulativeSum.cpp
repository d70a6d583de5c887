#include "ops/CumulativeSum.hpp"

namespace tenon {

std::vector<Operand> InferCumulativeSum(const Layer& layer) {
    AxisOf(layer.Parameters<CumulativeSumDescriptor>().axis, layer.inputs[0]);
    Require(layer.Input().GetDataType() != DataType::Boolean, "the input is Boolean, but must be of numbers");
    return {OutputOfSameNumbers(layer, SizesOf(layer.inputs[0]))};
}

/// Each round adds the sums so far to themselves, moved twice as far as the last time. So one lowering serves all
/// lengths between two powers of two.
Results LowerCumulativeSum(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<CumulativeSumDescriptor>();
    Operand x = layer.Input().IsQuantized() ? b.ToFloat(layer.inputs[0]) : layer.inputs[0];
    const size_t axis = descriptor.axis;
    const Size length = SizesOf(x)[axis];
    const auto moved = [&](int64_t distance) {
        const Operand kept = b.SliceAxis(x, axis, descriptor.isReversed ? distance : 0, length - distance);
        return descriptor.isReversed ? b.PadAxis(kept, axis, 0, distance) : b.PadAxis(kept, axis, distance, 0);
    };
    if (descriptor.isExclusive && !IsZeroNow(length)) {
        x = moved(1);
    }
    for (int64_t distance = 1; (distance < length).Decide(); distance *= 2) {
        x = b.Plus(x, moved(distance));
    }
    return {x};
}

} // namespace tenon
