#include "ops/Idioms.hpp"
#include "ops/Transformer.hpp"

namespace tenon {
namespace {

Size LengthOfCache(const CacheUpdateDescriptor& descriptor) { return FieldOf(descriptor, "Size", descriptor.length); }

} // namespace

Operand UpdateCache(Builder& b, const Operand& cache, const Operand& entries, const Operand& starts, size_t axis,
                    Size length, bool clearsRest) {
    CacheUpdateDescriptor descriptor;
    descriptor.axis = static_cast<unsigned int>(axis);
    descriptor.clearsRest = clearsRest;
    SetField(descriptor, "Size", length);
    return b.Add(LayerType::CacheUpdate, descriptor, {cache, entries, b.Cast(starts, {{1}, DataType::Signed32})});
}

Operand ScatterEntries(Builder& b, const Operand& cache, const Operand& entries, const Operand& places, size_t axis) {
    const Sizes sizes = SizesOf(cache);
    const auto [outer, length, inner] = AroundAxis(sizes, axis);
    const Size count = SizesOf(places).back();
    const Size batch = sizes[0];
    const Size middle = CountOf(sizes.Part(1, axis));

    const Sizes column = {batch, middle, count, 1};
    const Operand lines = b.BroadcastTo(b.Reshape(b.Counting(outer), {batch, middle, 1, 1}), column);
    const Operand along = b.BroadcastTo(b.Reshape(places, {batch, 1, count, 1}), column);
    const Operand updated = b.Add(LayerType::ScatterNd, armnn::ScatterNdDescriptor(),
                                  {b.Reshape(cache, {outer, length, inner}), b.Concat({lines, along}, 3),
                                   b.Reshape(entries, {batch, middle, count, inner})});
    return b.Reshape(updated, sizes);
}

std::vector<Operand> InferCacheUpdate(const Layer& layer) {
    const auto& descriptor = layer.Parameters<CacheUpdateDescriptor>();
    const size_t axis = descriptor.axis;
    const Size length = LengthOfCache(descriptor);
    const Sizes cache = SizesOf(layer.inputs[0]);
    Sizes sizes = SizesOf(layer.inputs[1]);
    Require(axis > 0 && axis < cache.size(), "the axis is {}, but must be one of {} other than the first", axis, cache);
    Require(!layer.Input().IsQuantized() && layer.Input(1).GetDataType() == layer.Input().GetDataType(),
            "the cache {} and the entries {} must have one type, and no scale", layer.inputs[0], layer.inputs[1]);
    Require(sizes.size() == cache.size(), "the entries {} must have the rank of the cache {}", sizes, cache);
    Require((sizes[axis] <= length) & (cache[axis] <= length),
            "the cache {} and the entries {} must be no longer than {}", cache, sizes, length);

    sizes[axis] = cache[axis];
    Require(AreEqual(sizes, cache), "the entries {} may differ from the cache {} along axis {} only",
            SizesOf(layer.inputs[1]), cache, axis);
    Require(layer.Input(2).GetDataType() == DataType::Signed32 ? AreEqual(SizesOf(layer.inputs[2]), {sizes[0]})
                                                               : Condition(false),
            "the starts are {}, but must be Signed32[{}]", layer.inputs[2], sizes[0]);
    sizes[axis] = length;
    return {OutputOfInputType(layer, sizes)};
}

Results LowerCacheUpdate(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<CacheUpdateDescriptor>();
    const size_t axis = descriptor.axis;
    const Size length = LengthOfCache(descriptor);
    const Operand& entries = layer.inputs[1];
    const Operand& starts = layer.inputs[2];
    const Sizes sizes = SizesOf(layer.inputs[0]);

    Operand cache = IsZeroNow(sizes[axis]) ? b.Filled(SizesOf(layer.outputs[0]), layer.Input(), 0)
                                           : b.PadAxis(layer.inputs[0], axis, 0, length - sizes[axis]);
    if (descriptor.clearsRest) {
        Sizes alongAxis(sizes.size() - axis, 1);
        alongAxis[0] = length;
        Sizes alongBatch(sizes.size(), 1);
        alongBatch[0] = sizes[0];
        const Operand isBefore = Compare(b, armnn::ComparisonOperation::Less, b.Reshape(b.Counting(length), alongAxis),
                                         b.Reshape(starts, alongBatch));
        cache = Choose(b, isBefore, cache, b.Filled({}, cache.info, 0));
    }
    const Operand places = b.Plus(b.Reshape(starts, {sizes[0], 1}), b.Counting(SizesOf(entries)[axis]));
    return {ScatterEntries(b, cache, entries, places, axis)};
}

} // namespace tenon
