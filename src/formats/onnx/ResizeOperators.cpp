#include "formats/onnx/Operators.hpp"

#include "ops/Tables.hpp"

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
        table_.coordinates = in.Choice("coordinate_transformation_mode",
                                       {isEarly ? "asymmetric" : "half_pixel", "half_pixel_symmetric",
                                        "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn"});
        table_.rounding = in.Choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
        if (isEarly) {
            table_.rounding.clear();
        }
        table_.cubic = in.Real("cubic_coeff_a", -0.75F);
        table_.excludesOutside = in.Flag("exclude_outside");
        table_.antialiases = in.Flag("antialias");
        in.Choice("keep_aspect_ratio_policy", {"stretch"});
        in.Ignore("extrapolation_value"); // for cropping, which is refused
    }

    /// `isIdentity` is whether no axis changes its size.
    Operand Run(const Operand& x, const Stretch& stretch, Condition isIdentity) const {
        if (stretch.from == stretch.to && (stretch.scale == 0 || stretch.scale == 1 || table_.antialiases)) {
            return x;
        }
        if (table_.coordinates == "align_corners" && stretch.scale != std::trunc(stretch.scale)) {
            const auto size = static_cast<double>(stretch.to.Number());
            Require(std::abs(static_cast<double>(stretch.from.Number()) * stretch.scale - size) < 1e-3 + size * 0x1p-23,
                    "runtimes disagree on align_corners where a scale gives no whole size; give the sizes instead");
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
        Require(IsFloatType(x.info.GetDataType()), "only floats can be interpolated, and the input is {}", x);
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

    // As in ONNX Runtime and PyTorch, scales that are too near to 1 to change any size change nothing.
    Condition isIdentity = true;
    for (const Stretch& stretch : stretches) {
        isIdentity = isIdentity & IsEqual(stretch.from, stretch.to);
    }
    if (isIdentity.IsSure()) {
        return x;
    }
    for (const Stretch& stretch : stretches) {
        x = resampler.Run(x, stretch, isIdentity);
    }
    return x;
}

constexpr Operator kResize[] = {
    {"Resize", ImportResize},
    {"Upsample", ImportResize},
};

} // namespace

std::span<const Operator> ResizeOperators() { return kResize; }

} // namespace tenon::onnx
