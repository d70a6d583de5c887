#include "formats/onnx/Operators.hpp"

#include <algorithm>
#include <cmath>

namespace tenon::onnx {
namespace {

using namespace armnn;

/// One axis. An output step is `inputs / outputs` input steps, which as a quotient of whole numbers rounds once.
struct Stretch {
    size_t axis;
    size_t from;
    size_t to;
    double inputs;
    double outputs;
};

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
        if (stretch.from == stretch.to && stretch.inputs == stretch.outputs) {
            return x;
        }
        Require(stretch.from > 0 && stretch.to < (1 << 24), "a size of {} can't be resized to {}", stretch.from,
                stretch.to);
        CheckIndexCount(stretch.to);
        Require(coordinates_ != "align_corners" ||
                    std::abs(static_cast<double>(stretch.from) * stretch.outputs / stretch.inputs -
                             static_cast<double>(stretch.to)) < 1e-3,
                "runtimes disagree on align_corners where a scale gives no whole size; give the sizes instead");
        return mode_ == "nearest" ? Sampled(x, stretch, [&](double place) { return Nearest(place, stretch); })
                                  : Interpolated(x, stretch);
    }

private:
    double Source(const Stretch& s, double place) const {
        if (coordinates_ == "asymmetric") {
            return place * s.inputs / s.outputs;
        }
        if (s.to == 1 && (coordinates_ == "align_corners" || coordinates_ == "pytorch_half_pixel")) {
            return 0;
        }
        if (coordinates_ == "align_corners") {
            return place * static_cast<double>(s.from - 1) / static_cast<double>(s.to - 1);
        }
        const double slack = static_cast<double>(s.from) - static_cast<double>(s.to) * s.inputs / s.outputs;
        return (place + 0.5) * s.inputs / s.outputs + (coordinates_ == "half_pixel_symmetric" ? slack / 2 : 0) -
               (coordinates_ == "tf_half_pixel_for_nn" ? 0 : 0.5);
    }

    double Nearest(double place, const Stretch& s) const {
        if (isEarly_ ? s.outputs < s.inputs : rounding_ == "ceil") {
            return std::ceil(place);
        }
        if (isEarly_ || rounding_ == "floor") {
            return std::floor(place);
        }
        return rounding_ == "round_prefer_ceil" ? std::floor(place + 0.5) : std::ceil(place - 0.5);
    }

    double Weight(double distance) const {
        if (mode_ == "linear") {
            return std::max(1 - distance, 0.0);
        }
        if (distance < 1) {
            return ((cubic_ + 2) * distance - (cubic_ + 3)) * distance * distance + 1;
        }
        return distance < 2 ? cubic_ * (((distance - 5) * distance + 8) * distance - 4) : 0;
    }

    Operand Sampled(const Operand& x, const Stretch& s, const std::function<double(double)>& choose) const {
        return Pick(in_, x, s.axis, s.to, [&](int64_t place) {
            return static_cast<int64_t>(
                std::clamp(choose(Source(s, static_cast<double>(place))), 0.0, static_cast<double>(s.from - 1)));
        });
    }

    Operand Interpolated(const Operand& x, const Stretch& s) const {
        const double width = antialiases_ ? std::max(s.inputs / s.outputs, 1.0) : 1;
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
                totals[place] += weightOf(Source(s, static_cast<double>(place)), tap);
            }
        }

        std::optional<Operand> sum;
        for (int tap = 1 - reach; tap <= reach; ++tap) {
            std::vector<float> weights(s.to);
            for (size_t place = 0; place < s.to; ++place) {
                weights[place] =
                    static_cast<float>(weightOf(Source(s, static_cast<double>(place)), tap) / totals[place]);
            }
            const Operand samples = Sampled(x, s, [&](double source) { return std::floor(source) + tap; });
            const Operand term = in_.Times(samples, Along(in_, in_.Floats({s.to}, weights), s.axis, DimsOf(x).size()));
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
    for (size_t index = axes.size(); index-- > 0;) {
        const size_t from = dims[axes[index]];
        if (sizes.empty()) {
            const float size = static_cast<float>(from) * scales[index];
            Require(scales[index] > 0 && size < 0x1p32F, "the scale {} is out of range", scales[index]);
            x = resampler.Run(
                x, {axes[index], from, scales[index] == 1 ? from : static_cast<size_t>(size), 1, scales[index]});
        } else {
            x = resampler.Run(
                x, {axes[index], from, sizes[index], static_cast<double>(from), static_cast<double>(sizes[index])});
        }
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
