#include "formats/tflite/Builtins.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <cmath>

namespace tenon::tflite {
namespace {

Operand Doubled(Importer& in, const Operand& x) { return in.Cast(x, {{1}, DataType::Float64}); }
Operand DoubleOf(Importer& in, double value) { return in.Filled({}, {{1}, DataType::Float64}, value); }

} // namespace

/// Signed32 has no place for a scale, so to and from it the steps are counted by hand, in doubles that hold them all.
void ImportQuantize(Importer& in) {
    const Operand x = in.Input(0);
    const TensorInfo output = in.OutputType();
    if (x.info.GetDataType() != DataType::Signed32 && output.GetDataType() != DataType::Signed32) {
        in.Emit(LayerType::Quantize, armnn::NullDescriptor(), in.Inputs());
        return;
    }
    const ElementType from = IsFloatType(x.info.GetDataType()) ? ElementType() : in.QuantizationOfInput(0);
    const ElementType to = in.QuantizationOfOutput();
    Require(from.scale > 0 && to.scale > 0, "its input and its output must each have one scale");
    const Operand steps =
        in.Times(in.Minus(Doubled(in, x), DoubleOf(in, from.offset)), DoubleOf(in, double{from.scale} / to.scale));
    in.Yield(in.Cast(in.Plus(in.Unary(armnn::UnaryOperation::Round, steps), DoubleOf(in, to.offset)), output));
}

/// Rounds floats to the levels of a range, which is first moved so that 0 is one of them.
void ImportFakeQuantize(Importer& in) {
    const auto options = in.Options<FakeQuantOptions>();
    Require(options.bits >= 2 && options.bits <= 16 && options.lowest < options.highest,
            "it must have 2 to 16 bits, and a range that is not empty");
    const auto steps = static_cast<float>((1 << options.bits) - (options.is_narrow ? 2 : 1));
    const float scale = (options.highest - options.lowest) / steps;
    const float zero = std::clamp(std::round(-options.lowest / scale), 0.0F, steps);
    const Operand lowest = in.Scalar(-zero * scale);
    const Operand clamped =
        in.Activate({armnn::ActivationFunction::BoundedReLu, (steps - zero) * scale, -zero * scale}, in.Input(0));
    const Operand level = in.Unary(armnn::UnaryOperation::Floor,
                                   in.Plus(in.Times(in.Minus(clamped, lowest), in.Scalar(1 / scale)), in.Scalar(0.5F)));
    in.Yield(in.Plus(in.Times(level, in.Scalar(scale)), lowest));
}

} // namespace tenon::tflite
