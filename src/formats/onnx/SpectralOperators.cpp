#include "formats/onnx/Operators.hpp"
#include "ops/Fourier.hpp"

#include <tenon/Elements.hpp>

#include <numbers>
#include <numeric>

namespace tenon::onnx {
namespace {

Size PositiveSize(Importer& in, size_t slot, const char* what) {
    const Size size = SizeIn(in.Known(in.Input(slot)), what);
    Require(size > 0, "{} is {}, but must be above 0", what, size);
    return size;
}

/// The whole spectrum of a real signal of this length, from its first half: the rest are the conjugates, backwards.
Operand WithMirroredBins(Importer& in, const Operand& half, size_t axis, Size length) {
    const Operand first = WithLength(in, half, axis, length / 2 + 1);
    const Size count = (length - 1) / 2;
    const Operand mirrored = in.Gather(first, axis, in.Minus(in.Long(count), Counting(in, count)));
    return in.Concat({first, in.Times(mirrored, in.Floats({2}, {1, -1}))}, axis);
}

Operand ImportDft(Importer& in) {
    const Operand x = in.Input();
    int64_t named = in.Opset() < 20 ? in.Int("axis", 1) : -2;
    if (const std::optional<Operand> given = in.Opset() < 20 ? std::nullopt : in.Optional(2)) {
        named = IntegerOf(in.Known(*given), "axis");
    }
    const size_t axis = AxisAmong(named, RankOf(x));
    Require(axis + 1 < RankOf(x), "the axis can't be the last, which has the real and the imaginary part");

    DftDescriptor descriptor;
    descriptor.isInverse = in.Flag("inverse");
    const bool givesReals = descriptor.isInverse && in.Flag("onesided");
    descriptor.isOneSided = in.Flag("onesided") && !givesReals;
    const Size own = SizesOf(x)[axis];
    const Size usual = givesReals ? 2 * (own - 1) : own;
    const Size length = in.Optional(1) ? PositiveSize(in, 1, "dft_length") : usual;
    if (givesReals) {
        return ComplexPart(in, Transform(in, descriptor, WithMirroredBins(in, x, axis, length), axis), 0);
    }
    return Transform(in, descriptor, WithLength(in, x, axis, length), axis);
}

Operand ImportStft(Importer& in) {
    Operand x = in.Input();
    Require(RankOf(x) == 2 || RankOf(x) == 3, "the signal {} must have 2 or 3 dimensions", x);
    x = RankOf(x) == 2 ? in.Reshape(x, {SizesOf(x)[0], SizesOf(x)[1], 1}) : x;
    const Sizes sizes = SizesOf(x);
    const std::optional<Operand> window = in.Optional(2);
    const Size step = PositiveSize(in, 1, "frame_step");
    const Size usual = window ? CountOf(*window) : sizes[1];
    const Size length = in.Optional(3) ? PositiveSize(in, 3, "frame_length") : usual;
    Require(length <= sizes[1], "the signal has {} samples, and a frame {}", sizes[1], length);
    const Size count = (sizes[1] - length) / step + 1;

    // Frames are put together from the longest pieces that all of them start and end with.
    const Size piece = step.IsFree() || length.IsFree() ? 1 : std::gcd(step.Number(), length.Number());
    const Size pieces = sizes[1] / piece;
    const Operand starts = in.Times(in.Reshape(in.Counting(count), {count, 1}), in.SizeTensor({}, {step / piece}));
    const Operand picks = in.Reshape(in.Plus(starts, in.Counting(length / piece)), {count * (length / piece)});
    const Operand cut = in.Reshape(in.SliceAxis(x, 1, 0, pieces * piece), {sizes[0], pieces, piece * sizes[2]});
    Operand frames = in.Reshape(in.Gather(cut, 1, picks), {sizes[0], count, length, sizes[2]});
    if (window) {
        Require(IsEqual(CountOf(*window), length), "the window has {} elements, and a frame {}", CountOf(*window),
                length);
        frames = in.Times(frames, in.Reshape(*window, {length, 1}));
    }
    DftDescriptor descriptor;
    descriptor.isOneSided = in.Flag("onesided", true);
    return Transform(in, descriptor, frames, 2);
}

DataType OutputTypeNamed(Importer& in) {
    const DataType type = TypeOf(in.Int("output_datatype", TensorProto::FLOAT));
    in.StateOutputType(type);
    return type;
}

/// constant - first * cos(angle) + second * cos(2 * angle), where the angle goes once around.
Operand CosineWindow(Importer& in, double constant, double first, double second) {
    const DataType type = OutputTypeNamed(in);
    const Size length = NotNegative(SizeIn(in.Known(in.Input()), "size"), "the size");
    const Operand places = in.Convert(in.Counting(length), type == DataType::Float64 ? type : DataType::Float32);
    const Operand period = in.Cast(in.Long(in.Flag("periodic", true) ? length : length - 1), places.info);
    const auto term = [&](double weight, double turns) {
        const Operand angles = in.Over(in.Times(places, in.Like(places, 2 * turns * std::numbers::pi)), period);
        return in.Times(in.Unary(armnn::UnaryOperation::Cos, angles), in.Like(places, weight));
    };
    const Operand sum = in.Minus(in.Like(places, constant), term(first, 1));
    return in.Convert(second == 0 ? sum : in.Plus(sum, term(second, 2)), type);
}

Operand ImportHammingWindow(Importer& in) {
    if (in.Opset() < 29) {
        return CosineWindow(in, 25.0 / 46, 21.0 / 46, 0);
    }
    return CosineWindow(in, in.Real("alpha", 0.54F), in.Real("beta", 0.46F), 0);
}

/// Triangles whose corners are evenly apart on the mel scale, and are then rounded down to bins. As ONNX defines it,
/// the last corner is one step short of the upper edge.
Operand ImportMelWeightMatrix(Importer& in) {
    const Size mels = PositiveSize(in, 0, "num_mel_bins");
    const Size length = PositiveSize(in, 1, "dft_length");
    const Size bins = length / 2 + 1;
    const auto real = [&](const Operand& x) { return in.Convert(x, DataType::Float64); };
    const auto number = [&](double value) { return in.Filled({}, {{1}, DataType::Float64}, value); };
    const auto scalarAt = [&](size_t slot) { return real(in.Reshape(in.Input(slot), {})); };

    // A mel is proportional to log(1 + hertz / 700).
    const auto melOf = [&](size_t slot) {
        return in.Unary(armnn::UnaryOperation::Log, in.Plus(number(1), in.Over(scalarAt(slot), number(700))));
    };
    const Operand step = in.Over(in.Minus(melOf(4), melOf(3)), real(in.Long(mels + 2)));
    const Operand growth =
        in.Unary(armnn::UnaryOperation::Exp, in.Plus(in.Times(real(in.Counting(mels + 2)), step), melOf(3)));
    const Operand hertz = in.Times(in.Minus(growth, number(1)), number(700));
    const Operand corners =
        in.Unary(armnn::UnaryOperation::Floor, in.Over(in.Times(hertz, real(in.Long(length + 1))), scalarAt(2)));

    const Operand peaks = in.SliceAxis(corners, 0, 1, mels);
    const Operand distances = in.Minus(in.Reshape(real(in.Counting(bins)), {bins, 1}), peaks);
    const Operand feet = Choose(in, Compare(in, armnn::ComparisonOperation::Less, distances, number(0)),
                                in.SliceAxis(corners, 0, 0, mels), in.SliceAxis(corners, 0, 2, mels));
    const auto atLeast = [&](const Operand& x, double bound) {
        return in.Binary(armnn::BinaryOperation::Maximum, x, number(bound));
    };
    const auto magnitude = [&](const Operand& x) { return in.Unary(armnn::UnaryOperation::Abs, x); };
    const Operand drops = in.Over(magnitude(distances), atLeast(magnitude(in.Minus(feet, peaks)), 1));
    return in.Convert(atLeast(in.Minus(number(1), drops), 0), OutputTypeNamed(in));
}

constexpr Operator kSpectral[] = {
    {"BlackmanWindow", [](Importer& in) { return CosineWindow(in, 0.42, 0.5, 0.08); }},
    {"DFT", ImportDft},
    {"HammingWindow", ImportHammingWindow},
    {"HannWindow", [](Importer& in) { return CosineWindow(in, 0.5, 0.5, 0); }},
    {"MelWeightMatrix", ImportMelWeightMatrix},
    {"STFT", ImportStft},
};

} // namespace

std::span<const Operator> SpectralOperators() { return kSpectral; }

} // namespace tenon::onnx
