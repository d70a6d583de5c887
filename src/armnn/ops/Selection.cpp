#include "ops/Selection.hpp"

#include "ops/Idioms.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

namespace tenon {
namespace {

Operand IndicesOfShape(const Sizes& sizes) {
    Operand indices{0, {{1}, DataType::Signed32}};
    SetSizes(indices, sizes);
    return indices;
}

void RequireUnquantized(const Layer& layer) {
    Require(!layer.Input().IsQuantized(), "the input is {}, but must not be quantized", layer.inputs[0]);
}

/// A scale is positive, so stored values are in the order of the real ones.
Operand StoredValues(Builder& b, const Operand& x) {
    return x.info.IsQuantized() ? b.Cast(x, {{1}, PlainType(x.info.GetDataType())}) : x;
}

Operand SwappedAxes(Builder& b, const Operand& x, size_t one, size_t other) {
    Dims axes(RankOf(x));
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes[one], axes[other]);
    return b.Transpose(x, axes);
}

} // namespace

uint64_t OrderKey(const ElementType& type, const void* data, size_t index) {
    constexpr uint64_t kSign = uint64_t{1} << 63;
    if (!IsFloatType(type.type)) {
        return static_cast<uint64_t>(type.LoadInteger(data, index)) ^ (IsUnsignedType(type.type) ? 0 : kSign);
    }
    const auto value = type.LoadReal<double>(data, index);
    if (std::isnan(value)) {
        return UINT64_MAX;
    }
    const auto magnitude = std::bit_cast<uint64_t>(std::abs(value));
    return value < 0 ? kSign - magnitude : kSign + magnitude;
}

TopK::TopK(const Layer& layer)
    : type(layer.Input()),
      lines(layer.Input().GetNumElements() / DimsOf(layer.Input()).back()),
      length(DimsOf(layer.Input()).back()),
      count(layer.Parameters<TopKDescriptor>().count),
      wantsLargest(layer.Parameters<TopKDescriptor>().wantsLargest) {}

void TopK::Write(const RankedElement* best, size_t line, const void* input, void* values, int32_t* places) const {
    const size_t size = type.Size();
    for (size_t rank = 0; rank < count; ++rank) {
        std::memcpy(static_cast<std::byte*>(values) + (line * count + rank) * size,
                    static_cast<const std::byte*>(input) + (line * length + best[rank].place) * size, size);
        places[line * count + rank] = static_cast<int32_t>(best[rank].place);
    }
}

std::vector<Operand> InferTopK(const Layer& layer) {
    const auto& descriptor = layer.Parameters<TopKDescriptor>();
    const Size count = FieldOf(descriptor, "Count", descriptor.count);
    RequireUnquantized(layer);
    Require(layer.Input().GetDataType() != DataType::Boolean, "the input is Boolean, but must be of numbers");
    Sizes sizes = SizesOf(layer.inputs[0]);
    const Size length = sizes[AxisOf(-1, layer.inputs[0])];
    Require(count <= length, "k is {}, but the axis has only {} elements", count, length);
    Require(length <= INT32_MAX, "the axis has {} elements; the limit is 2^31 - 1", length);
    sizes.back() = count;
    return {OutputOfInputType(layer, sizes), IndicesOfShape(sizes)};
}

std::vector<Operand> InferNonZero(const Layer& layer) {
    RequireUnquantized(layer);
    return {IndicesOfShape({CountOf(layer.inputs[0])}), IndicesOfShape({})};
}

std::vector<Operand> InferUnique(const Layer& layer) {
    RequireUnquantized(layer);
    Require(RankOf(layer.inputs[0]) == 2, "the input {} must have 2 dimensions", layer.inputs[0]);
    const Operand forEachRow = IndicesOfShape({SizesOf(layer.inputs[0])[0]});
    return {forEachRow, forEachRow, forEachRow, IndicesOfShape({})};
}

std::vector<Operand> InferSuppression(const Layer& layer) {
    for (size_t slot = 0; slot < layer.inputs.size(); ++slot) {
        const Operand& input = layer.inputs[slot];
        Require(input.info.GetDataType() == DataType::Float32, "an input is {}, but must be Float32", input);
        Require(slot < 2 ? Condition(true) : IsEqual(CountOf(input), 1), "a threshold is {}, but must be one number",
                input);
    }
    const Sizes boxes = SizesOf(layer.inputs[0]);
    const Sizes scores = SizesOf(layer.inputs[1]);
    Require(scores.size() == 3 ? AreEqual(boxes, {scores[0], scores[2], 4}) : Condition(false),
            "the boxes are {} and the scores {}, but must be [batches,boxes,4] and [batches,classes,boxes]", boxes,
            scores);

    const auto& descriptor = layer.Parameters<NonMaxSuppressionDescriptor>();
    const Size rows = CountOf(Sizes{scores[0], scores[1], FieldOf(descriptor, "Count", descriptor.count)});
    Operand keptScores{0, {{1}, DataType::Float32}};
    SetSizes(keptScores, {rows});
    return {IndicesOfShape({rows, 3}), keptScores, IndicesOfShape({})};
}

Operand FirstRows(Builder& b, const Operand& padded, const Operand& count) {
    return b.SliceAxis(padded, 0, 0, SizeIn(b.Known(count), "count of results"));
}

std::array<Operand, 2> PickBest(Builder& b, const Operand& x, size_t axis, Size count, bool wantsLargest) {
    TopKDescriptor descriptor;
    SetField(descriptor, "Count", NotNegative(count, "k"));
    descriptor.wantsLargest = wantsLargest;
    const size_t last = AxisOf(-1, x);
    const std::vector<Operand> best = b.Append({LayerType::TopK,
                                                Share(descriptor),
                                                {SwappedAxes(b, StoredValues(b, x), axis, last)},
                                                std::vector<Operand>(2)});
    return {b.Cast(SwappedAxes(b, best[0], axis, last), x.info), SwappedAxes(b, best[1], axis, last)};
}

Operand PlacesOfNonZero(Builder& b, const Operand& x) {
    const std::vector<Operand> found =
        b.Append({LayerType::NonZero, Share(armnn::NullDescriptor()), {StoredValues(b, x)}, std::vector<Operand>(2)});
    return FirstRows(b, found[0], found[1]);
}

Operand CoordinatesOfNonZero(Builder& b, const Operand& x) {
    const Sizes sizes = SizesOf(x);
    const Operand places = PlacesOfNonZero(b, x);
    const Size count = SizesOf(places)[0];
    Operand coordinates = b.Reshape(places, {count, 1});
    if (sizes.size() != 1) {
        Sizes strides(sizes.size());
        for (size_t axis = 0; axis < sizes.size(); ++axis) {
            strides[axis] = CountOf(sizes.Part(axis + 1, sizes.size()));
        }
        coordinates =
            Mod(b, b.Over(coordinates, b.SizeTensor({sizes.size()}, strides)), b.SizeTensor({sizes.size()}, sizes));
    }
    return b.Cast(coordinates, {{1}, DataType::Signed64});
}

Distinct FindDistinct(Builder& b, const Operand& x, size_t axis, bool isSorted) {
    const auto [before, length, after] = AroundAxis(SizesOf(x), axis);
    const Operand slices = b.Transpose(b.Reshape(StoredValues(b, x), {before, length, after}), {1, 0, 2});
    UniqueDescriptor descriptor;
    descriptor.isSorted = isSorted;
    const std::vector<Operand> found = b.Append(
        {LayerType::Unique, Share(descriptor), {b.Reshape(slices, {length, before * after})}, std::vector<Operand>(4)});
    const Operand firstPlaces = FirstRows(b, found[0], found[3]);
    return {.values = b.Gather(x, axis, firstPlaces),
            .firstPlaces = firstPlaces,
            .inverse = found[2],
            .counts = b.SliceAxis(found[1], 0, 0, SizesOf(firstPlaces)[0])};
}

std::vector<Operand> Suppress(Builder& b, NonMaxSuppressionDescriptor descriptor, std::vector<Operand> inputs,
                              Size most) {
    std::ranges::transform(inputs, inputs.begin(), [&](const Operand& x) { return b.As(x, {{1}, DataType::Float32}); });
    Require(RankOf(inputs[0]) == 3, "the boxes {} must have 3 dimensions", inputs[0]);
    SetField(descriptor, "Count", Min(most, SizesOf(inputs[0])[1]));
    return b.Append(
        {LayerType::NonMaxSuppression, Share(std::move(descriptor)), std::move(inputs), std::vector<Operand>(3)});
}

/// For backends that take no Float16.
Results LowerDetection(Builder& b, const Layer& layer) {
    if (layer.Input(1).GetDataType() != DataType::Float16) {
        return {};
    }
    return b.Append({layer.type,
                     layer.descriptor,
                     {layer.inputs[0], b.ToFloat(layer.inputs[1]), layer.inputs[2]},
                     std::vector<Operand>(4)});
}

} // namespace tenon
