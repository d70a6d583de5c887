#include "formats/onnx/Operators.hpp"

#include "ops/GridSample.hpp"
#include "ops/Tables.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <cmath>

namespace tenon::onnx {
namespace {

using namespace armnn;

/// One axis.
struct Stretch {
    size_t axis;
    Size from;
    Size to;
    float scale; ///< 0 if the size is given
};

Stretch StretchBy(Importer& in, size_t axis, Size from, float scale) {
    Require(scale > 0 && static_cast<float>(from.IsFree() ? 1 : from.Number()) * scale < 0x1p32F,
            "the scale {} is out of range", scale);
    if (scale == std::trunc(scale)) {
        return {axis, from, from * static_cast<int64_t>(scale), scale};
    }
    const Operand product = in.Times(in.ToFloat(in.Long(from)), in.Scalar(scale));
    return {axis, from, SizeIn(in.Convert(product, DataType::Signed64), "size"), scale};
}

class Resampler {
public:
    explicit Resampler(Importer& in) : in_(in) {
        const bool isEarly = in.Opset() < 11;
        table_.mode = in.Choice("mode", {"nearest", "linear", "cubic"});
        table_.coordinates =
            in.Choice("coordinate_transformation_mode",
                      {isEarly ? "asymmetric" : "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                       "align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
        table_.rounding = in.Choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
        if (isEarly) {
            table_.rounding.clear();
        }
        table_.cubic = in.Real("cubic_coeff_a", -0.75F);
        table_.excludesOutside = in.Flag("exclude_outside");
        table_.antialiases = in.Flag("antialias");
        in.Ignore("extrapolation_value"); // unless it crops
    }

    bool Crops() const { return table_.coordinates == "tf_crop_and_resize"; }
    bool Interpolates() const { return table_.mode != "nearest"; }

    /// Floats in the type of integers that they were interpolated from. As in ONNX Runtime they are truncated unless it
    /// antialiases. What is all but whole counts as that, so that a plain area keeps its value.
    Operand AsIntegers(const Operand& x, DataType type) const {
        const Operand steps = in_.Scalar(table_.antialiases ? 1 : 1024);
        return in_.Convert(in_.Over(in_.Unary(UnaryOperation::Round, in_.Times(x, steps)), steps), type);
    }

    /// One axis between two scalars, in which 0 is the first pixel and 1 the last.
    Operand Crop(const Operand& x, const Stretch& stretch, const Operand& start, const Operand& end) const {
        Require(table_.mode != "cubic" && !table_.antialiases,
                "cropping is supported only in the modes 'nearest' and 'linear', without antialiasing");
        const Operand last = in_.ToFloat(in_.Long(stretch.from - 1));
        const Size single = IsEqual(stretch.to, 1).Truth(); // a single output is in the middle
        const Operand counted = in_.ToFloat(in_.Plus(Counting(in_, stretch.to), in_.Long(single)));
        const Operand places =
            in_.Plus(in_.Times(start, last), in_.Over(in_.Times(in_.Times(counted, in_.Minus(end, start)), last),
                                                      in_.ToFloat(in_.Long(stretch.to - 1 + 2 * single))));
        const auto within = [&](const Operand& some) {
            return in_.Binary(BinaryOperation::Minimum, in_.Activate(ActivationFunction::ReLu, some), last);
        };
        const auto pixelsAt = [&](const Operand& whole) {
            return in_.Gather(x, stretch.axis, in_.Convert(within(whole), DataType::Signed32));
        };
        const auto along = [&](const Operand& values) { return Along(in_, values, stretch.axis, RankOf(x)); };

        Operand result;
        if (Interpolates()) {
            const PixelTaps taps = LinearTaps(in_, places);
            const Operand before = in_.Times(pixelsAt(taps[0].place), along(taps[0].weight));
            result = in_.Plus(before, in_.Times(pixelsAt(taps[1].place), along(taps[1].weight)));
        } else {
            const Operand half = in_.Scalar(table_.rounding.starts_with("round") ? 0.5F : 0);
            const bool goesUp = table_.rounding == "ceil" || table_.rounding == "round_prefer_floor";
            result = pixelsAt(goesUp ? in_.Unary(UnaryOperation::Ceil, in_.Minus(places, half))
                                     : in_.Unary(UnaryOperation::Floor, in_.Plus(places, half)));
        }
        const Operand isInside = Compare(in_, ComparisonOperation::Equal, places, within(places));
        return Choose(in_, along(isInside), result, in_.Like(x, in_.Real("extrapolation_value", 0)));
    }

    /// `isIdentity` is whether no axis changes its size.
    Operand Run(const Operand& x, const Stretch& stretch, Condition isIdentity) const {
        if (stretch.from == stretch.to && (stretch.scale == 0 || stretch.scale == 1 || table_.antialiases)) {
            return x;
        }

        // The width of an antialiasing filter, and so the count of layers, follows from the ratio of the sizes.
        const bool needsNumbers = table_.antialiases && stretch.scale == 0;
        ResampleTableDescriptor table = table_;
        SetField(table, "From", needsNumbers ? stretch.from.Number() : stretch.from);
        SetField(table, "To", needsNumbers ? stretch.to.Number() : stretch.to);
        SetField(table, "IsIdentity", isIdentity.Truth());
        table.scale = stretch.scale;
        return table.mode == "nearest" ? Sampled(x, stretch.axis, table) : Interpolated(x, stretch.axis, table);
    }

private:
    Operand Sampled(const Operand& x, size_t axis, const ResampleTableDescriptor& table) const {
        return in_.Gather(x, axis, in_.Add(LayerType::ResampleTable, table, {}));
    }

    Operand Interpolated(const Operand& x, size_t axis, ResampleTableDescriptor table) const {
        Require(IsFloatType(x.info.GetDataType()), "only numbers can be interpolated, and the input is {}", x);
        const int reach = ReachOf(table);
        std::optional<Operand> sum;
        for (table.tap = 1 - reach; table.tap <= reach; ++table.tap) {
            const Operand samples = Sampled(x, axis, table);
            const Operand weights = in_.Add(LayerType::ResampleTable, table, {}, x.info);
            const Operand term = in_.Times(samples, Along(in_, weights, axis, RankOf(x)));
            sum = sum ? in_.Plus(*sum, term) : term;
        }
        return sum.value_or(x);
    }

    Importer& in_;
    ResampleTableDescriptor table_; // what all axes have in common
};

std::vector<float> ScalesOf(Importer& in) {
    if (const AttributeProto* scales = in.Attribute("scales", AttributeProto::FLOATS)) {
        return {scales->floats().begin(), scales->floats().end()};
    }
    in.Optional(1); // from opset 11 on, the region to crop
    const Operand scales = in.AsNumbers(in.Optional(in.Opset() < 11 ? 1 : 2).value_or(in.Floats({0}, {})));
    return Array::FromBytes(scales.info, scales.constant.get(), scales.info.GetNumBytes()).ToReals();
}

/// Gives all axes the smallest of their scales, or the largest, if the node asks for that.
void KeepAspectRatio(Importer& in, std::vector<Stretch>& stretches) {
    const std::string policy = in.Choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    if (policy == "stretch" || stretches.empty() || stretches[0].scale != 0) {
        return;
    }
    std::vector<float> scales;
    for (const Stretch& stretch : stretches) {
        Require(stretch.from > 0, "an empty image has no aspect ratio");
        scales.push_back(static_cast<float>(stretch.to.Number()) / static_cast<float>(stretch.from.Number()));
    }
    const float scale = policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales);
    for (Stretch& stretch : stretches) {
        stretch.scale = scale;
        stretch.to = Truncate(std::round(scale * static_cast<float>(stretch.from.Number())), {0, UINT32_MAX});
    }
}

/// The stretches are in reverse, and input 1 has all the starts and then all the ends.
Operand Cropped(Importer& in, const Resampler& resampler, Operand x, const std::vector<Stretch>& stretches) {
    const size_t count = stretches.size();
    Require(IsEqual(CountOf(in.Input(1)), 2 * count), "the region must have a start and an end for each of the {} axes",
            count);
    const Operand region = in.Reshape(in.Convert(in.Input(1), DataType::Float32), {2 * count});
    for (size_t index = count; const Stretch& stretch : stretches) {
        --index;
        x = resampler.Crop(x, stretch, in.SliceAxis(region, 0, index, 1), in.SliceAxis(region, 0, count + index, 1));
    }
    return x;
}

Operand ImportResize(Importer& in) {
    Operand x = in.Input();
    const Sizes dims = SizesOf(x);
    const Resampler resampler(in);
    const std::optional<Numbers> named = in.List("axes");
    const Dims axes = named ? AxesAmong(*named, dims.size()) : AxesFrom(0, dims.size());
    const std::vector<float> scales = ScalesOf(in);
    const Sizes sizes = NoneNegative(in.SizeList("sizes", 3).value_or(Sizes()), "a size");
    Require((sizes.empty() ? scales.size() : sizes.size()) == axes.size(),
            "there must be a scale or a size for each of the {} axes", axes.size());

    // The last axis first, so that the larger passes move whole rows.
    std::vector<Stretch> stretches;
    for (size_t index = axes.size(); index-- > 0;) {
        const Size from = dims[axes[index]];
        stretches.push_back(sizes.empty() ? StretchBy(in, axes[index], from, scales[index])
                                          : Stretch{axes[index], from, sizes[index], 0});
    }

    KeepAspectRatio(in, stretches);

    // As in ONNX Runtime and PyTorch, scales that are too near to 1 to change any size change nothing.
    Condition isIdentity = true;
    for (const Stretch& stretch : stretches) {
        isIdentity = isIdentity & IsEqual(stretch.from, stretch.to);
    }
    if (isIdentity.IsSure() && !resampler.Crops()) {
        return x;
    }
    const DataType type = x.info.GetDataType();
    const bool needsFloats = IsIntegerType(type) && resampler.Interpolates();
    x = needsFloats ? in.ToFloat(x) : x;
    if (resampler.Crops()) {
        x = Cropped(in, resampler, x, stretches);
    } else {
        for (const Stretch& stretch : stretches) {
            x = resampler.Run(x, stretch, isIdentity);
        }
    }
    return needsFloats ? resampler.AsIntegers(x, type) : x;
}

constexpr Operator kResize[] = {
    {"Resize", ImportResize},
    {"Upsample", ImportResize},
};

} // namespace

std::span<const Operator> ResizeOperators() { return kResize; }

} // namespace tenon::onnx
