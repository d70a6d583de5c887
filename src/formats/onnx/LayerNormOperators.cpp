#include "formats/onnx/Operators.hpp"
#include "formats/onnx/ScaledBytes.hpp"
#include "ops/Transformer.hpp"

// The operators that are a LayerNorm layer, with what ONNX Runtime fuses into theirs.
namespace tenon::onnx {
namespace {

constexpr float kEpsilonOfOnnx = 1e-5F;
constexpr float kEpsilonOfFused = 1e-12F;

LayerNormDescriptor NormOf(Importer& in, bool isRms, float epsilon) {
    LayerNormDescriptor descriptor;
    descriptor.isRms = isRms;
    descriptor.epsilon = in.Real("epsilon", epsilon);
    return descriptor;
}

/// Over all axes from the node's `axis` on. The further outputs are the mean, unless it is RMS, and the inverse spread.
template <bool IsRms>
Operand ImportNormOfLastAxes(Importer& in) {
    in.Ignore("stash_type"); // nothing is less precise than Float32
    const LayerNormDescriptor descriptor = NormOf(in, IsRms, kEpsilonOfOnnx);
    const Operand x = in.Widened(in.Input(), in.Input(1));
    const Sizes sizes = SizesOf(x);
    const size_t first = AxisAmong(in.Int("axis", -1), sizes.size());
    if (in.OutputCount() > 1) {
        const Dims axes = AxesFrom(first, sizes.size());
        const Operand mean = in.Reduce(armnn::ReduceOperation::Mean, x, axes);
        const Operand inverse = InverseSpread(in, IsRms ? x : in.Minus(x, mean), axes, descriptor.epsilon);
        in.SetOutputs(1, IsRms ? std::vector{inverse} : std::vector{mean, inverse});
    }

    const Sizes line = sizes.Part(first, sizes.size());
    Sizes lines = sizes.Part(0, first);
    lines.push_back(CountOf(line));
    const auto normalized = [&](const Operand& scale, const std::optional<Operand>& bias) {
        return in.Reshape(LayerNorm(in, descriptor, in.Reshape(x, lines), scale, bias), sizes);
    };
    const auto asLine = [&](const Operand& weights) {
        return in.Reshape(in.BroadcastTo(in.Widened(weights, x), line), {lines.back()});
    };

    // Weights may also differ from line to line, and the layer's can't.
    const Operand scale = in.Input(1);
    const std::optional<Operand> bias = IsRms ? std::nullopt : in.Optional(2);
    if (RankOf(scale) <= line.size() && (!bias || RankOf(*bias) <= line.size())) {
        return normalized(asLine(scale), bias ? std::optional(asLine(*bias)) : std::nullopt);
    }
    const Operand scaled = in.Times(normalized(asLine(in.Like(x, 1)), {}), scale);
    return bias ? in.Plus(scaled, *bias) : scaled;
}

/// The norm of a residual sum, which is the fourth output.
template <bool IsRms>
Operand ImportSkipNorm(Importer& in) {
    // The bias comes first, so that it can become that of the product before.
    const std::optional<Operand> bias = in.Optional(IsRms ? 3 : 4);
    const Operand sum = in.Plus(bias ? in.Plus(in.Input(), *bias) : in.Input(), in.Input(1));
    in.SetOutputs(3, {sum});
    return LayerNorm(in, NormOf(in, IsRms, kEpsilonOfFused), sum, in.Input(2), IsRms ? std::nullopt : in.Optional(3));
}

/// BERT's embeddings. The further outputs are each batch's count of tokens, and the sum before the norm.
template <bool IsQuantized>
Operand ImportEmbedLayerNormalization(Importer& in) {
    in.Ignore("mask_index_type");
    const Sizes sizes = SizesOf(in.Input());
    Require(sizes.size() == 2, "the ids {} must be [batch, tokens]", sizes);

    // The three tables and the norm's two lists follow each other, and so do their scales and their zero points.
    const auto bytesAt = [](size_t slot) { return ScaledBytes{.values = slot, .scale = slot + 6, .zero = slot + 11}; };
    const auto list = [&](size_t slot) { return IsQuantized ? RealsOf(in, bytesAt(slot)) : in.Input(slot); };
    const auto rows = [&](size_t table, const Operand& ids) {
        return IsQuantized ? RealsOf(in, bytesAt(table), ids)
                           : in.Add(LayerType::Gather, armnn::GatherDescriptor(0), {in.Input(table), ids});
    };
    const std::optional<Operand> positions = IsQuantized ? std::nullopt : in.Optional(8);
    Operand sum = in.Plus(rows(2, in.Input()), rows(3, positions ? *positions : in.Counting(sizes[1])));
    if (in.Optional(1) || in.Optional(4)) {
        sum = in.Plus(sum, rows(4, in.Input(1)));
    }

    const TensorInfo integers({1}, DataType::Signed32);
    Operand counts = in.Filled({sizes[0]}, integers, 0);
    if (const std::optional<Operand> mask = in.Optional(7)) {
        // In floats, whose sums are one layer for any length.
        const Operand ones =
            in.Cast(Compare(in, armnn::ComparisonOperation::Equal, *mask, in.Like(*mask, 1)), {{1}, DataType::Float32});
        counts = in.Cast(ReduceAxes(in, armnn::ReduceOperation::Sum, ones, {1}, false), integers);
    }
    in.SetOutputs(1, {counts, sum});
    return LayerNorm(in, NormOf(in, false, kEpsilonOfFused), sum, list(5), list(6));
}

constexpr Operator kLayerNorm[] = {
    {"LayerNormalization", ImportNormOfLastAxes<false>},
    {"RMSNormalization", ImportNormOfLastAxes<true>},
    {"SimplifiedLayerNormalization", ImportNormOfLastAxes<true>},
    {"com.microsoft.EmbedLayerNormalization", ImportEmbedLayerNormalization<false>},
    {"com.microsoft.QEmbedLayerNormalization", ImportEmbedLayerNormalization<true>},
    {"com.microsoft.SkipLayerNormalization", ImportSkipNorm<false>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", ImportSkipNorm<true>},
};

} // namespace

std::span<const Operator> LayerNormOperators() { return kLayerNorm; }

} // namespace tenon::onnx
