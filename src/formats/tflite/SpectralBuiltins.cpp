#include "formats/tflite/Builtins.hpp"
#include "ops/Fourier.hpp"

#include <tenon/Elements.hpp>

// The operators that take or give complex numbers. In the graph, such a tensor has one more axis, of 2.
namespace tenon::tflite {
namespace {

/// The shape that the file gives a complex input.
Sizes ShapeOfComplex(Importer& in, size_t slot) {
    const Sizes sizes = SizesOf(in.Input(slot));
    Require(in.IsComplexInput(slot) && !sizes.empty() ? IsEqual(sizes.back(), 2) : Condition(false),
            "input {} must be of complex numbers", slot);
    return sizes.Part(0, sizes.size() - 1);
}

Operand WithParts(Importer& in, const Operand& x, Sizes sizes, size_t parts) {
    sizes.emplace_back(parts);
    return in.Reshape(x, sizes);
}

Operand PartOf(Importer& in, size_t part) {
    const Sizes sizes = ShapeOfComplex(in, 0);
    return in.Reshape(ComplexPart(in, in.Input(0), part), sizes);
}

void ImportRealTransform(Importer& in) {
    const Sizes lengths = in.Shape(1, "lengths");
    const size_t rows = AxisOf(-2, in.Input(0));
    Require(lengths.size() == 2, "there must be 2 lengths");
    Operand x = WithLength(in, WithLength(in, in.Input(0), rows, lengths[0]), rows + 1, lengths[1]);
    DftDescriptor half;
    half.isOneSided = true;
    x = Transform(in, half, WithParts(in, x, SizesOf(x), 1), rows + 1);
    in.Yield(lengths[0] == 1 ? x : Transform(in, {}, x, rows));
}

/// The squares are taken in doubles, where those of floats can't overflow.
void ImportMagnitude(Importer& in) {
    const auto squared = [&](size_t part) {
        const Operand x = in.Cast(PartOf(in, part), {{1}, DataType::Float64});
        return in.Times(x, x);
    };
    in.Yield(in.Unary(armnn::UnaryOperation::Sqrt, in.Plus(squared(0), squared(1))));
}

void ReshapeComplex(Importer& in) {
    const Size count = CountOf(ShapeOfComplex(in, 0));
    const bool isStated = in.HasInput(1) && RankOf(in.Input(1)) == 1;
    in.Yield(isStated ? WithParts(in, in.Input(0), FitShape(in.FreeValues(1, "new shape"), count), 2)
                      : in.Reshape(in.Input(0), in.DeclaredShape()));
}

void SqueezeComplex(Importer& in) {
    const std::vector<int> axes = in.Options<SqueezeOptions>().squeeze_dims;
    in.Yield(WithParts(in, in.Input(0), Squeezed(ShapeOfComplex(in, 0), {axes.begin(), axes.end()}), 2));
}

void ExpandComplex(Importer& in) {
    Sizes sizes = ShapeOfComplex(in, 0);
    sizes.insert(sizes.begin() + AxisAmong(IntegerOf(in.Known(in.Input(1)), "axis"), sizes.size() + 1), 1);
    in.Yield(WithParts(in, in.Input(0), sizes, 2));
}

void MeasureComplex(Importer& in) {
    const Sizes sizes = ShapeOfComplex(in, 0);
    in.Yield(in.SizeTensor({sizes.size()}, sizes, DataType::Signed64));
}

/// A real number keeps only the real part.
void CastComplex(Importer& in) {
    const Operand x = in.Input(0);
    if (!in.IsComplexInput(0)) {
        in.Yield(in.PadAxis(WithParts(in, in.Cast(x, in.OutputType()), SizesOf(x), 1), RankOf(x), 0, 1));
    } else {
        in.Yield(in.IsComplexOutput() ? x : PartOf(in, 0));
    }
}

void MultiplyComplex(Importer& in) {
    BroadcastSizes(ShapeOfComplex(in, 0), ShapeOfComplex(in, 1));
    in.Yield(ComplexTimes(in, in.Input(0), in.Input(1)));
}

// TfLiteFile::NameOf adds the words in parentheses.
constexpr Builtin kSpectral[] = {
    {"CAST (COMPLEX)", CastComplex},          {"COMPLEX_ABS", ImportMagnitude},
    {"EXPAND_DIMS (COMPLEX)", ExpandComplex}, {"IMAG", [](Importer& in) { in.Yield(PartOf(in, 1)); }},
    {"MUL (COMPLEX)", MultiplyComplex},       {"REAL", [](Importer& in) { in.Yield(PartOf(in, 0)); }},
    {"RESHAPE (COMPLEX)", ReshapeComplex},    {"RFFT2D", ImportRealTransform},
    {"SHAPE (COMPLEX)", MeasureComplex},      {"SQUEEZE (COMPLEX)", SqueezeComplex},
};

} // namespace

std::span<const Builtin> SpectralBuiltins() { return kSpectral; }

} // namespace tenon::tflite
