#include "ops/GridSample.hpp"

#include "ops/Idioms.hpp"

#include <tenon/Elements.hpp>

namespace tenon {
namespace {

using namespace armnn;

/// One tap from each of the axes so far.
struct PixelChoice {
    Operand index; ///< among the pixels of the whole batch
    Operand weight;
    Operand isInside;
};

/// Each choice so far with each tap of the next axis, which has `size` pixels.
std::vector<PixelChoice> WithNextAxis(Builder& b, const std::vector<PixelChoice>& choices, const PixelTaps& taps,
                                      Size size) {
    const Operand count = b.SizeTensor({}, {size});
    std::vector<PixelChoice> own;
    for (const PixelTap& tap : taps) {
        const Operand zero = b.Filled({}, tap.place.info, 0);
        const Operand isInside = Both(b, Compare(b, ComparisonOperation::GreaterOrEqual, tap.place, zero),
                                      Compare(b, ComparisonOperation::Less, tap.place, b.Cast(count, tap.place.info)));
        own.push_back({b.Cast(Choose(b, isInside, tap.place, zero), count.info), tap.weight, isInside});
    }
    std::vector<PixelChoice> longer;
    for (const PixelChoice& before : choices) {
        for (const PixelChoice& next : own) {
            longer.push_back({b.Plus(b.Times(before.index, count), next.index), b.Times(before.weight, next.weight),
                              Both(b, before.isInside, next.isInside)});
        }
    }
    return longer;
}

Operand JoinLinearTaps(Builder& b, const Operand& image, const std::vector<Operand>& places) {
    std::vector<PixelTaps> axes;
    axes.reserve(places.size());
    for (const Operand& along : places) {
        axes.push_back(LinearTaps(b, along));
    }
    return JoinTaps(b, image, axes);
}

} // namespace

PixelTaps LinearTaps(Builder& b, const Operand& places) {
    const Operand one = b.Filled({}, places.info, 1);
    const Operand before = b.Unary(UnaryOperation::Floor, places);
    const Operand fraction = b.Minus(places, before);
    return {{before, b.Minus(one, fraction)}, {b.Plus(before, one), fraction}};
}

Operand JoinTaps(Builder& b, const Operand& image, const std::vector<PixelTaps>& axes, BinaryOperation join) {
    const Sizes sizes = SizesOf(image);
    const Size pixelCount = CountOf(sizes.Part(0, sizes.size() - 1));
    std::vector<PixelChoice> choices = {{.index = b.Reshape(b.Counting(sizes[0]), {sizes[0], 1}),
                                         .weight = b.Filled({}, image.info, 1),
                                         .isInside = b.Integers({}, {1}, DataType::Boolean)}};
    for (size_t axis = 0; axis < axes.size(); ++axis) {
        Require(sizes[axis + 1] > 0, "the image is empty");
        choices = WithNextAxis(b, choices, axes[axis], sizes[axis + 1]);
    }

    const Operand pixels = b.Reshape(image, {pixelCount, sizes.back()});
    const Size points = SizesOf(choices[0].index)[1];
    const auto termOf = [&](const PixelChoice& choice) {
        const auto perPoint = [&](const Operand& x) { return b.Reshape(x, {sizes[0], points, 1}); };
        const Operand picked = b.Add(LayerType::Gather, GatherDescriptor(0), {pixels, choice.index});
        const Operand weighted = b.Times(picked, RankOf(choice.weight) == 0 ? choice.weight : perPoint(choice.weight));
        return Choose(b, perPoint(choice.isInside), weighted, b.Filled({}, image.info, 0));
    };
    Operand result = termOf(choices[0]);
    for (size_t next = 1; next < choices.size(); ++next) {
        result = b.Binary(join, result, termOf(choices[next]));
    }
    return result;
}

Operand SampleLinearly(Builder& b, const Operand& image, const std::vector<Operand>& places) {
    return places.size() == 2 ? b.Add(LayerType::GridSample, NullDescriptor(), {image, places[0], places[1]})
                              : JoinLinearTaps(b, image, places);
}

Results LowerGridSample(Builder& b, const Layer& layer) {
    const Operand& image = layer.inputs[0];
    const Sizes points = SizesOf(layer.inputs[1]);
    const DataType type = image.info.GetDataType();
    Require(IsFloatType(type) && layer.Input(1).GetDataType() == type && layer.Input(2).GetDataType() == type,
            "the image and the places must be floats of one type");
    Require(RankOf(image) == 4 && points.size() == 2
                ? AreEqual(points, SizesOf(layer.inputs[2])) & IsEqual(points[0], SizesOf(image)[0])
                : Condition(false),
            "the places {} and {} don't suit the image {}", points, layer.inputs[2], image);
    return {JoinLinearTaps(b, b.ToFloat(image), {b.ToFloat(layer.inputs[1]), b.ToFloat(layer.inputs[2])})};
}

} // namespace tenon
