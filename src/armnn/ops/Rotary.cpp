#include "ops/Transformer.hpp"

namespace tenon {

std::vector<Operand> InferRotary(const Layer& layer) {
    RequireWideFloats(layer, 3);
    const Sizes sizes = SizesOf(layer.inputs[0]);
    const Sizes table = SizesOf(layer.inputs[1]);
    const size_t width = layer.Parameters<RotaryDescriptor>().width;
    Require(sizes.size() == 4 && table.size() == 4, "the input {} and the cosines {} must have 4 dimensions", sizes,
            table);
    Require(AreEqual(table, SizesOf(layer.inputs[2])), "the cosines are {}, but the sines {}", table,
            SizesOf(layer.inputs[2]));
    Require(width > 0 && width % 2 == 0 ? width <= sizes.back() : Condition(false),
            "{} elements are to turn, but that must be an even number from 2 to {}", width, sizes.back());
    Require(IsEqual(table.back(), width / 2) | IsEqual(table.back(), width),
            "the cosines {} must end in {} or {}, for the {} elements that turn", table, width / 2, width, width);
    for (size_t axis = 0; axis < 3; ++axis) {
        Require(IsEqual(table[axis], sizes[axis]) | IsEqual(table[axis], 1),
                "the cosines {} don't broadcast to the input {}", table, sizes);
    }
    return {OutputOfInputType(layer, sizes)};
}

Results LowerRotary(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<RotaryDescriptor>();
    const Operand& x = layer.inputs[0];
    const size_t width = descriptor.width;
    const size_t pairs = width / 2;

    // The first or the second element of each pair.
    const auto half = [&](const Operand& whole, size_t which) {
        return descriptor.isInterleaved ? b.SliceAxis(whole, 3, which, pairs, 2)
                                        : b.SliceAxis(whole, 3, which * pairs, pairs);
    };
    const auto entries = [&](size_t slot, size_t which) {
        const Operand& table = layer.inputs[slot];
        return SizesOf(table).back().Number() == static_cast<int64_t>(pairs) ? table : half(table, which);
    };
    const Operand first = half(x, 0);
    const Operand second = half(x, 1);
    std::vector<Operand> turned = {b.Minus(b.Times(first, entries(1, 0)), b.Times(second, entries(2, 0))),
                                   b.Plus(b.Times(second, entries(1, 1)), b.Times(first, entries(2, 1)))};

    if (descriptor.isInterleaved) {
        Sizes sizes = SizesOf(x).Part(0, 3);
        Sizes columns = sizes;
        columns.Append({pairs, 1});
        sizes.push_back(width);
        turned = {b.Reshape(b.Concat({b.Reshape(turned[0], columns), b.Reshape(turned[1], columns)}, 4), sizes)};
    }
    if (const Size rest = SizesOf(x).back() - width; rest != 0) {
        turned.push_back(b.SliceAxis(x, 3, width, rest));
    }
    return {b.Concat(turned, 3)};
}

} // namespace tenon
