#include "ops/Transformer.hpp"
#include "rewrite/Patterns.hpp"

#include <algorithm>

// Finds LayerNorm as PyTorch spells it, (x - mean) / spread * scale + bias, as Keras does,
// x * factor + (bias - mean * factor), and in the RMS form.
namespace tenon {
namespace {

/// The tensor of whose lines this has the means, in a shape that broadcasts over them. Else null.
const Operand* SourceOfMeans(const Rewriter& r, const Operand& means) {
    const Layer* reshape = r.Producer(means, LayerType::Reshape);
    const Layer& layer = r.Producer(reshape != nullptr ? reshape->inputs[0] : means);
    if ((layer.type != LayerType::Mean && layer.type != LayerType::Reduce) ||
        layer.Input().GetDataType() != DataType::Float32 || RankOf(layer.inputs[0]) == 0) {
        return nullptr;
    }
    const Reducing reduction(layer);
    Sizes kept = SizesOf(layer.inputs[0]);
    kept.back() = 1;
    const bool isAlongLines = reduction.isReduced.back() && std::ranges::count(reduction.isReduced, true) == 1;
    return reduction.operation == armnn::ReduceOperation::Mean && isAlongLines && SizesOf(means) == kept
               ? layer.inputs.data()
               : nullptr;
}

bool AreMeansOf(const Rewriter& r, const Operand& means, const Operand& x) {
    const Operand* source = SourceOfMeans(r, means);
    return source != nullptr && AreSameTensor(*source, x);
}

/// The x of x - mean(x), or null.
const Operand* BeforeCentring(const Rewriter& r, const Operand& centred) {
    const Layer* difference = MadeBy(r, centred, ElementwiseOp::Subtraction);
    return difference != nullptr && AreMeansOf(r, difference->inputs[1], difference->inputs[0])
               ? difference->inputs.data()
               : nullptr;
}

/// A LayerNorm layer, as far as it has been found.
struct FoundNorm {
    Operand x;
    bool isRms = false;
    float epsilon = 0;
    std::optional<Operand> scale = {};
};

/// From the squares of x, or of its distances from its mean.
std::optional<FoundNorm> NormOfSquares(const Rewriter& r, const Operand& squares) {
    if (const Layer* distance = MadeBy(r, squares, ElementwiseOp::SquaredDifference)) {
        return InEitherOrder(*distance, [&](const Operand& x, const Operand& means) {
            return AreMeansOf(r, means, x) ? std::optional(FoundNorm{x}) : std::nullopt;
        });
    }
    const Layer* product = MadeBy(r, squares, ElementwiseOp::Multiplication);
    const Layer* power = MadeBy(r, squares, ElementwiseOp::Power);
    const bool isSquare = MadeBy(r, squares, ElementwiseOp::Square) != nullptr ||
                          (product != nullptr && AreSameTensor(product->inputs[0], product->inputs[1])) ||
                          (power != nullptr && SingleFloatOf(power->inputs[1]) == 2.0F);
    if (!isSquare) {
        return std::nullopt;
    }
    const Operand& base = r.Producer(squares).inputs[0];
    const Operand* x = BeforeCentring(r, base);
    return x != nullptr ? FoundNorm{*x} : FoundNorm{.x = base, .isRms = true};
}

/// From the input of a root, which is the mean square plus epsilon.
std::optional<FoundNorm> NormUnderRoot(const Rewriter& r, const Layer* root) {
    const Layer* sum = root != nullptr ? MadeBy(r, root->inputs[0], ElementwiseOp::Addition) : nullptr;
    if (sum == nullptr) {
        return std::nullopt;
    }
    return InEitherOrder(*sum, [&](const Operand& variance, const Operand& term) -> std::optional<FoundNorm> {
        const Operand* squares = SourceOfMeans(r, variance);
        const std::optional<float> epsilon = SingleFloatOf(term);
        std::optional<FoundNorm> norm = squares != nullptr && epsilon ? NormOfSquares(r, *squares) : std::nullopt;
        if (norm && epsilon) {
            norm->epsilon = *epsilon;
        }
        return norm;
    });
}

/// Whether it has one number for each element of a line of x.
bool IsLineOf(const Operand& weights, const Operand& x) {
    const Size length = SizesOf(x).back();
    return weights.info.GetDataType() == DataType::Float32 && RankOf(weights) > 0 && CountOf(weights) == length &&
           SizesOf(weights).back() == length;
}

std::optional<FoundNorm> NormOfInverseSpread(const Rewriter& r, const Operand& inverse) {
    if (const Layer* quotient = MadeBy(r, inverse, ElementwiseOp::Division)) {
        return SingleFloatOf(quotient->inputs[0]) == 1.0F
                   ? NormUnderRoot(r, MadeBy(r, quotient->inputs[1], ElementwiseOp::Sqrt))
                   : std::nullopt;
    }
    if (const Layer* power = MadeBy(r, inverse, ElementwiseOp::Power)) {
        return SingleFloatOf(power->inputs[1]) == -0.5F ? NormUnderRoot(r, power) : std::nullopt;
    }
    return NormUnderRoot(r, MadeBy(r, inverse, ElementwiseOp::Rsqrt));
}

/// From 1 over the spread, which may have been multiplied by the scale.
std::optional<FoundNorm> NormOfFactor(const Rewriter& r, const Operand& factor) {
    const Layer* product = MadeBy(r, factor, ElementwiseOp::Multiplication);
    if (product == nullptr) {
        return NormOfInverseSpread(r, factor);
    }
    return InEitherOrder(*product, [&](const Operand& inverse, const Operand& scale) -> std::optional<FoundNorm> {
        std::optional<FoundNorm> norm = NormOfInverseSpread(r, inverse);
        if (!norm || !IsLineOf(scale, norm->x)) {
            return std::nullopt;
        }
        norm->scale = scale;
        return norm;
    });
}

std::optional<Operand> AddNorm(Rewriter& r, const FoundNorm& norm, const std::optional<Operand>& bias = {}) {
    const Size length = SizesOf(norm.x).back();
    if (length.IsFree() || (bias && !IsLineOf(*bias, norm.x))) {
        return std::nullopt;
    }
    LayerNormDescriptor descriptor;
    descriptor.epsilon = norm.epsilon;
    descriptor.isRms = norm.isRms;
    return LayerNorm(r, descriptor, norm.x,
                     norm.scale ? r.Reshape(*norm.scale, {length}) : r.Filled({length}, norm.x.info, 1),
                     bias ? std::optional(r.Reshape(*bias, {length})) : std::nullopt);
}

/// If the numerator is what the norm divides by its spread.
std::optional<Operand> AddNormOf(Rewriter& r, const Operand& numerator, const std::optional<FoundNorm>& norm) {
    const Operand* x = norm && !norm->isRms ? BeforeCentring(r, numerator) : &numerator;
    return norm && x != nullptr && AreSameTensor(*x, norm->x) ? AddNorm(r, *norm) : std::nullopt;
}

/// The other factor of a product that has this one, or null.
const Operand* OtherFactor(const Rewriter& r, const Operand& y, const Operand& factor) {
    const Layer* product = MadeBy(r, y, ElementwiseOp::Multiplication);
    for (size_t slot = 0; product != nullptr && slot < 2; ++slot) {
        if (AreSameTensor(product->inputs[slot], factor)) {
            return &product->inputs[1 - slot];
        }
    }
    return nullptr;
}

/// Keras's form, given the factor in the first term. The second is bias - mean * factor, or (-mean) * factor + bias.
std::optional<Operand> AddShiftedNorm(Rewriter& r, const FoundNorm& norm, const Operand& factor, const Operand& shift) {
    const auto isMinusMeanTimesFactor = [&](const Operand& term) {
        const Operand* other = OtherFactor(r, term, factor);
        const Layer* negation = other != nullptr ? MadeBy(r, *other, ElementwiseOp::Neg) : nullptr;
        return negation != nullptr && AreMeansOf(r, negation->inputs[0], norm.x);
    };
    if (const Layer* difference = MadeBy(r, shift, ElementwiseOp::Subtraction)) {
        const Operand* means = OtherFactor(r, difference->inputs[1], factor);
        return means != nullptr && AreMeansOf(r, *means, norm.x) ? AddNorm(r, norm, difference->inputs[0])
                                                                 : std::nullopt;
    }
    if (const Layer* sum = MadeBy(r, shift, ElementwiseOp::Addition)) {
        return InEitherOrder(*sum, [&](const Operand& term, const Operand& bias) {
            return isMinusMeanTimesFactor(term) ? AddNorm(r, norm, bias) : std::nullopt;
        });
    }
    return isMinusMeanTimesFactor(shift) ? AddNorm(r, norm) : std::nullopt;
}

std::optional<Operand> FindShiftedNorm(Rewriter& r, const Operand& scaled, const Operand& shift) {
    const Layer* product = MadeBy(r, scaled, ElementwiseOp::Multiplication);
    if (product == nullptr) {
        return std::nullopt;
    }
    return InEitherOrder(*product, [&](const Operand& x, const Operand& factor) {
        const std::optional<FoundNorm> norm = NormOfFactor(r, factor);
        return norm && !norm->isRms && AreSameTensor(norm->x, x) ? AddShiftedNorm(r, *norm, factor, shift)
                                                                 : std::nullopt;
    });
}

/// Makes a factor or a term after a LayerNorm the scale or the bias that it still lacks.
std::optional<Operand> JoinWeights(Rewriter& r, const Operand& normalized, const Operand& weights, bool isScale) {
    const Layer* norm = r.Producer(normalized, LayerType::LayerNorm);
    if (norm == nullptr || norm->inputs.size() > 2 || !r.IsReadOnce(normalized) || !IsLineOf(weights, normalized) ||
        norm->Input().GetDataType() != DataType::Float32 || (isScale && UniformFloatOf(r, norm->inputs[1]) != 1.0F)) {
        return std::nullopt;
    }
    const auto& descriptor = norm->Parameters<LayerNormDescriptor>();
    const Operand line = r.Reshape(weights, {CountOf(weights)});
    return isScale ? LayerNorm(r, descriptor, norm->inputs[0], line)
                   : LayerNorm(r, descriptor, norm->inputs[0], norm->inputs[1], line);
}

} // namespace

std::optional<Operand> FindLayerNorm(Rewriter& r, const Layer& layer) {
    switch (layer.type) {
    case LayerType::Division:
        return AddNormOf(r, layer.inputs[0], NormUnderRoot(r, MadeBy(r, layer.inputs[1], ElementwiseOp::Sqrt)));
    case LayerType::Multiplication:
        return InEitherOrder(layer, [&](const Operand& one, const Operand& other) {
            const std::optional<Operand> norm = AddNormOf(r, one, NormOfFactor(r, other));
            return norm ? norm : JoinWeights(r, one, other, /*isScale=*/true);
        });
    case LayerType::Addition:
        return InEitherOrder(layer, [&](const Operand& one, const Operand& other) {
            const std::optional<Operand> norm = FindShiftedNorm(r, one, other);
            return norm ? norm : JoinWeights(r, one, other, /*isScale=*/false);
        });
    default:
        return std::nullopt;
    }
}

} // namespace tenon
