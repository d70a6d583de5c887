#include "formats/onnx/Operators.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <cmath>

namespace tenon::onnx {
namespace {

using namespace armnn;

/// One axis.
struct Stretch {
    size_t axis;
    size_t from;
    size_t to;
    float scale;
};

Stretch StretchBy(size_t axis, size_t from, float scale) {
    const float size = static_cast<float>(from) * scale;
    Require(scale > 0 && size < 0x1p32F, "the scale {} is out of range", scale);
    return {axis, from, scale == 1 ? from : static_cast<size_t>(size), scale};
}

Stretch StretchTo(size_t axis, size_t from, size_t to) {
    return {axis, from, to, from == to ? 1 : static_cast<float>(to) / static_cast<float>(from)};
}

/// Where an output lies among the inputs. It is computed in fp32, step by step as ONNX Runtime does, since that decides
/// which pixel is nearest: 5 / 0.2F is 25 in fp32, and just below that in fp64.
float SourcePlace(const std::string& coordinates, const Stretch& stretch, size_t output) {
    const auto place = static_cast<float>(output);
    const auto from = static_cast<float>(stretch.from);
    const auto to = static_cast<float>(stretch.to);
    if (coordinates == "asymmetric") {
        return place / stretch.scale;
    }
    if (stretch.to == 1 && (coordinates == "align_corners" || coordinates == "pytorch_half_pixel")) {
        return 0;
    }
    if (coordinates == "align_corners") {
        return place * (from - 1) / (to - 1);
    }
    if (coordinates == "half_pixel_symmetric") {
        const float slack = from / 2 * (1 - to / (stretch.scale * from));
        return static_cast<float>(slack + (place + 0.5) / stretch.scale - 0.5);
    }
    return (place + 0.5F) / stretch.scale - (coordinates == "tf_half_pixel_for_nn" ? 0 : 0.5F);
}

/// A place rounded by one of the values of the attribute 'nearest_mode'.
float NearestPlace(const std::string& rounding, float place) {
    constexpr float kTieWidth = 1e-6F; // ONNX Runtime takes what is this near to a half as one
    const bool isTie = std::abs(place - std::floor(place) - 0.5F) <= kTieWidth;
    if (!isTie && rounding.starts_with("round")) {
        return std::round(place);
    }
    return rounding.ends_with("ceil") ? std::ceil(place) : std::floor(place);
}

class Resampler {
public:
    explicit Resampler(Importer& in)
        : in_(in),
          isEarly_(in.Opset() < 11),
          mode_(in.Choice("mode", {"nearest", "linear", "cubic"})),
          coordinates_(in.Choice("coordinate_transformation_mode",
                                 {isEarly_ ? "asymmetric" : "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                  "align_corners", "asymmetric", "tf_half_pixel_for_nn"})),
          rounding_(in.Choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
          cubic_(in.Real("cubic_coeff_a", -0.75F)),
          excludesOutside_(in.Flag("exclude_outside")),
          antialiases_(in.Flag("antialias")) {
        in.Choice("keep_aspect_ratio_policy", {"stretch"});
        in.Ignore("extrapolation_value"); // for cropping, which is refused
    }

    Operand Run(const Operand& x, const Stretch& stretch) const {
        if (stretch.from == stretch.to && (stretch.scale == 1 || antialiases_)) {
            return x;
        }
        Require(stretch.from > 0 && stretch.to < (1 << 24), "a size of {} can't be resized to {}", stretch.from,
                stretch.to);
        CheckIndexCount(stretch.to);
        const auto size = static_cast<double>(stretch.to);
        Require(coordinates_ != "align_corners" ||
                    std::abs(static_cast<double>(stretch.from) * stretch.scale - size) < 1e-3 + size * 0x1p-23,
                "runtimes disagree on align_corners where a scale gives no whole size; give the sizes instead");
        if (mode_ != "nearest") {
            return Interpolated(x, stretch);
        }
        const std::string earlyRounding = stretch.scale < 1 ? "ceil" : "floor";
        const std::string rounding = isEarly_ ? earlyRounding : rounding_;
        return Sampled(x, stretch, [&](float place) { return NearestPlace(rounding, place); });
    }

private:
    double Weight(double distance) const {
        if (mode_ == "linear") {
            return std::max(1 - distance, 0.0);
        }
        if (distance < 1) {
            return ((cubic_ + 2) * distance - (cubic_ + 3)) * distance * distance + 1;
        }
        return distance < 2 ? cubic_ * (((distance - 5) * distance + 8) * distance - 4) : 0;
    }

    Operand Sampled(const Operand& x, const Stretch& s, const std::function<double(float)>& choose) const {
        return Pick(in_, x, s.axis, s.to, [&](int64_t place) {
            return static_cast<int64_t>(std::clamp(choose(SourcePlace(coordinates_, s, static_cast<size_t>(place))),
                                                   0.0, static_cast<double>(s.from - 1)));
        });
    }

    Operand Interpolated(const Operand& x, const Stretch& s) const {
        Require(IsFloatType(x.info.GetDataType()), "only floats can be interpolated, and the input is {}",
                ToString(x.info));
        const double width = antialiases_ ? std::max(1.0 / s.scale, 1.0) : 1;
        Require(width <= 64, "antialiasing is supported for shrinking by 64 at most");
        const auto reach = static_cast<int>(std::ceil(width * (mode_ == "linear" ? 1 : 2)));
        const auto weightOf = [&](double source, int tap) {
            const double place = std::floor(source) + tap;
            const bool isOutside = place < 0 || place >= static_cast<double>(s.from);
            return excludesOutside_ && isOutside ? 0 : Weight(std::abs(place - source) / width);
        };
        std::vector<double> totals(s.to);
        for (size_t place = 0; place < s.to; ++place) {
            for (int tap = 1 - reach; tap <= reach; ++tap) {
                totals[place] += weightOf(SourcePlace(coordinates_, s, place), tap);
            }
        }

        std::optional<Operand> sum;
        for (int tap = 1 - reach; tap <= reach; ++tap) {
            Array weights({ShapeOf({s.to}), x.info.GetDataType()});
            for (size_t place = 0; place < s.to; ++place) {
                const double weight = weightOf(SourcePlace(coordinates_, s, place), tap) / totals[place];
                ElementType(weights.Info()).StoreReal(weights.Data(), place, weight);
            }
            const Operand samples = Sampled(x, s, [&](double source) { return std::floor(source) + tap; });
            const Operand term =
                in_.Times(samples, Along(in_, in_.Constant(std::move(weights)), s.axis, DimsOf(x).size()));
            sum = sum ? in_.Plus(*sum, term) : term;
        }
        return sum.value_or(x);
    }

    Importer& in_;
    bool isEarly_;
    std::string mode_;
    std::string coordinates_;
    std::string rounding_;
    double cubic_;
    bool excludesOutside_;
    bool antialiases_;
};

std::vector<float> ScalesOf(Importer& in) {
    if (const AttributeProto* scales = in.Attribute("scales", AttributeProto::FLOATS)) {
        return {scales->floats().begin(), scales->floats().end()};
    }
    in.Optional(1); // from opset 11 on, the region to crop
    const Operand scales = in.Optional(in.Opset() < 11 ? 1 : 2).value_or(in.Floats({0}, {}));
    Require(scales.constant || scales.info.GetNumElements() == 0,
            "the scales must be known at load time, and can't depend on the input's values");
    return Array::FromBytes(scales.info, scales.constant.get(), scales.info.GetNumBytes()).ToReals();
}

Operand ImportResize(Importer& in) {
    Operand x = in.Input();
    const Dims dims = DimsOf(x);
    const Resampler resampler(in);
    const std::optional<Numbers> named = in.List("axes");
    const Dims axes = named ? AxesAmong(*named, dims.size()) : AxesFrom(0, dims.size());
    const std::vector<float> scales = ScalesOf(in);
    const Dims sizes = SizesOf(in.List("sizes", 3).value_or(Numbers()), "a size");
    Require((sizes.empty() ? scales.size() : sizes.size()) == axes.size(),
            "there must be a scale or a size for each of the {} axes", axes.size());

    // The last axis first, so that the larger passes move whole rows.
    std::vector<Stretch> stretches;
    for (size_t index = axes.size(); index-- > 0;) {
        const size_t from = dims[axes[index]];
        stretches.push_back(sizes.empty() ? StretchBy(axes[index], from, scales[index])
                                          : StretchTo(axes[index], from, sizes[index]));
    }

    // As in ONNX Runtime and PyTorch, scales that are too near to 1 to change any size change nothing.
    if (std::ranges::all_of(stretches, [](const Stretch& stretch) { return stretch.from == stretch.to; })) {
        return x;
    }
    for (const Stretch& stretch : stretches) {
        x = resampler.Run(x, stretch);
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
