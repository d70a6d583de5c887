#include "ops/Fourier.hpp"

#include <bit>
#include <cmath>
#include <numbers>

namespace tenon {
namespace {

/// exp(2 pi i * power / order), or its conjugate. The powers that lie on an axis are exact.
std::array<double, 2> RootOfUnity(size_t power, size_t order, bool isConjugate) {
    const size_t quarters = power % order * 4;
    const double angle = std::numbers::pi / 2 * static_cast<double>(quarters % order) / static_cast<double>(order);
    std::array root = {std::cos(angle), std::sin(angle)};
    for (size_t turns = quarters / order; turns > 0; --turns) {
        root = {-root[1], root[0]};
    }
    return {root[0], isConjugate ? -root[1] : root[1]};
}

/// A constant of floats that is made once for a model. `name` must say all that its elements depend on.
template <typename Fill>
Operand ComputedFloats(Builder& b, const std::string& name, const Dims& dims, Fill fill) {
    const TensorInfo info(ShapeOf(dims), DataType::Float32);
    return b.Constant(info, b.Constants().Computed(name + ToString(dims), {}, [&] {
        Array values(info);
        fill(values.As<float>());
        return values;
    }));
}

/// One dense layer, which is the fastest way for short lines.
Operand TransformByMatrix(Builder& b, const Operand& x, size_t length, size_t bins, bool isInverse) {
    const auto parts = static_cast<size_t>(SizesOf(x)[2].Number());
    const double scale = isInverse ? 1 / static_cast<double>(length) : 1;
    const std::string name = fmt::format("Fourier matrix {} {}", parts, isInverse);
    const Operand matrix = ComputedFloats(b, name, {2 * bins, length * parts}, [&](Span<float> weights) {
        for (size_t index = 0; index < bins * length; ++index) {
            const auto [real, imaginary] = RootOfUnity(index / length * (index % length), length, !isInverse);
            const double block[2][2] = {{real, -imaginary}, {imaginary, real}};
            for (size_t entry = 0; entry < 2 * parts; ++entry) {
                const size_t row = 2 * (index / length) + entry / parts;
                weights[(row * length + index % length) * parts + entry % parts] =
                    static_cast<float>(scale * block[entry / parts][entry % parts]);
            }
        }
    });
    return b.Dense(b.Reshape(x, {SizesOf(x)[0], length * parts}), matrix);
}

/// Bluestein's way: since 2jk = j^2 + k^2 - (k-j)^2, the transform is a convolution with a chirp, and transforms whose
/// length is a power of two compute that.
Operand TransformByChirp(Builder& b, const Operand& x, size_t length, size_t bins, bool isInverse) {
    const size_t padded = std::bit_ceil(2 * length - 1);
    const auto chirp = [&](size_t count, bool isConjugate) {
        return ComputedFloats(
            b, fmt::format("chirp {} {}", length, isConjugate), {1, count, 2}, [&](Span<float> values) {
                for (size_t index = 0; index < count; ++index) {
                    const size_t distance = index < length ? index : padded - index; // the filter wraps around
                    const auto [real, imaginary] = RootOfUnity(distance * distance, 2 * length, isConjugate);
                    values[2 * index] = static_cast<float>(real);
                    values[2 * index + 1] = static_cast<float>(imaginary);
                }
            });
    };
    DftDescriptor back;
    back.isInverse = true;
    const Operand signal = Transform(b, {}, WithLength(b, ComplexTimes(b, x, chirp(length, !isInverse)), 1, padded), 1);
    const Operand filter = Transform(b, {}, chirp(padded, isInverse), 1);
    const Operand convolved = WithLength(b, Transform(b, back, ComplexTimes(b, signal, filter), 1), 1, bins);
    const Operand result = ComplexTimes(b, convolved, chirp(bins, !isInverse));
    return isInverse ? b.Over(result, b.Scalar(static_cast<float>(length))) : result;
}

} // namespace

Dft::Dft(const Layer& layer)
    : lines(layer.Input().GetShape()[0]),
      length(layer.Input().GetShape()[1]),
      parts(layer.Input().GetShape()[2]),
      bins(layer.Output().GetShape()[1]),
      isInverse(layer.Parameters<DftDescriptor>().isInverse),
      scale(isInverse ? 1 / static_cast<double>(length) : 1) {}

std::array<double, 2> Dft::Root(size_t power) const { return RootOfUnity(power, length, !isInverse); }

std::vector<Operand> InferDft(const Layer& layer) {
    const DataType type = layer.Input().GetDataType();
    const Sizes sizes = SizesOf(layer.inputs[0]);
    Require(type == DataType::Float32 || type == DataType::Float64, "the signal is {}, but must be Float32 or Float64",
            NameOf(type));
    Require(sizes.size() == 3 ? (sizes[1] > 0) & (IsEqual(sizes[2], 1) | IsEqual(sizes[2], 2)) : Condition(false),
            "the signal {} must have a length above 0, and a last dimension of 1 or 2", sizes);
    const Size bins = layer.Parameters<DftDescriptor>().isOneSided ? sizes[1] / 2 + 1 : sizes[1];
    return {OutputOfInputType(layer, {sizes[0], bins, 2})};
}

Results LowerDft(Builder& b, const Layer& layer) {
    constexpr size_t kLongestByMatrix = 1024;
    if (layer.Input().GetDataType() != DataType::Float32) {
        return {};
    }
    const auto length = static_cast<size_t>(SizesOf(layer.inputs[0])[1].Number());
    const auto bins = static_cast<size_t>(SizesOf(layer.outputs[0])[1].Number());
    const bool isInverse = layer.Parameters<DftDescriptor>().isInverse;
    if (length <= kLongestByMatrix) {
        return {TransformByMatrix(b, layer.inputs[0], length, bins, isInverse)};
    }
    return std::has_single_bit(length) ? Results()
                                       : Results{TransformByChirp(b, layer.inputs[0], length, bins, isInverse)};
}

Operand WithLength(Builder& b, const Operand& x, size_t axis, Size length) {
    const Size kept = Min(SizesOf(x)[axis], length);
    return b.PadAxis(b.SliceAxis(x, axis, 0, kept), axis, 0, length - kept);
}

Operand Transform(Builder& b, const DftDescriptor& descriptor, const Operand& x, size_t axis) {
    Sizes sizes = SizesOf(x);
    const Size parts = sizes.back();
    const Size before = CountOf(sizes.Part(0, axis));
    const Size length = sizes[axis];
    const Size after = CountOf(sizes.Part(axis + 1, sizes.size() - 1));
    const auto swapped = [&](const Operand& y, const Sizes& inner) {
        const Operand split = b.Reshape(y, {before, inner[0], inner[1], inner[2]});
        return after == 1 ? split : b.Transpose(split, {0, 2, 1, 3});
    };
    const Operand lines = b.Reshape(swapped(x, {length, after, parts}), {before * after, length, parts});
    const Operand result = b.Add(LayerType::Dft, descriptor, {lines});
    sizes[axis] = SizesOf(result)[1];
    sizes.back() = 2;
    return b.Reshape(swapped(result, {after, sizes[axis], 2}), sizes);
}

Operand ComplexTimes(Builder& b, const Operand& x, const Operand& y) {
    if (SizesOf(x).back() == 1) {
        return b.Times(x, y);
    }
    const Operand turned =
        b.Concat({b.Unary(armnn::UnaryOperation::Neg, ComplexPart(b, y, 1)), ComplexPart(b, y, 0)}, RankOf(y) - 1);
    return b.Plus(b.Times(ComplexPart(b, x, 0), y), b.Times(ComplexPart(b, x, 1), turned));
}

Operand ComplexPart(Builder& b, const Operand& x, size_t part) { return b.SliceAxis(x, AxisOf(-1, x), part, 1); }

} // namespace tenon
