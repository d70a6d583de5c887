#include "ops/Idioms.hpp"
#include "ops/Transformer.hpp"
#include "rewrite/Patterns.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

// Finds a product of matrices whose left side is the softmax of another, perhaps scaled, capped and masked. It takes
// the factors as they come, and leaves it to AbsorbIntoAttention to look further back.
namespace tenon {
namespace {

/// A fill that is this low takes the place of any score that it is added to.
constexpr float kAbsorbingFill = -1e30F;

/// Keras's fill. Beside a key that is not filled, it leaves no more weight than the lowest float does.
constexpr float kHighestFill = -1e9F;

/// One of the layers that mask the scores.
struct Masking {
    Operand tensor;                 ///< the terms, or a condition
    size_t rank = 0;                ///< of the scores there
    std::optional<float> fill = {}; ///< for a condition: the score of a hidden key
    bool showsWhereTrue = true;
};

bool IsProductOfFloats(const Layer& layer) {
    if (layer.type != LayerType::BatchMatMul || layer.Input().GetDataType() != DataType::Float32 ||
        layer.Input(1).GetDataType() != DataType::Float32 || RankOf(layer.outputs[0]) > 4) {
        return false;
    }
    armnn::BatchMatMulDescriptor plain;
    plain.m_TransposeY = layer.Parameters<armnn::BatchMatMulDescriptor>().m_TransposeY;
    return layer.descriptor->HasSameFields(plain);
}

Sizes MatrixOf(const Operand& x) { return SizesOf(x).Part(RankOf(x) - 2, RankOf(x)); }

/// Walks from the second product back to the first.
class AttentionMatcher {
public:
    explicit AttentionMatcher(Rewriter& r) : r_(r) {}

    std::optional<Operand> Match(const Layer& second) {
        const Layer* softmax = SoftmaxBehind(second.inputs[0]);
        const Layer* first = softmax != nullptr ? ProductBehind(softmax->inputs[0], kMostMaskings) : nullptr;
        if (first == nullptr || !AreFillsExact()) {
            return std::nullopt;
        }
        if (const Layer* reshape = r_.Producer(first->inputs[0], LayerType::Reshape); reshape != nullptr && !heads_) {
            NoteHeads(*reshape); // older models join the batch and the heads for the whole way
        }

        const std::optional<Operand> queries = WithHeads(first->inputs[0], RankOf(first->outputs[0]));
        const std::optional<Operand> keys = RightFactor(*first, /*wantsTransposed=*/true);
        const std::optional<Operand> values = RightFactor(second, /*wantsTransposed=*/false);
        if (!queries || !keys || !values || !JoinMaskings()) {
            return std::nullopt;
        }
        call_.queries = {*queries};
        call_.keys = {*keys};
        call_.values = {*values};

        // The layer doesn't broadcast heads or keys, so their counts must be beyond doubt.
        const bool headsAreKnown = !call_.queries.Count().IsFree() && !call_.keys.Count().IsFree();
        if (!headsAreKnown || call_.queries.Depth().IsFree() ||
            (call_.mask && call_.keys.Tokens() == 1 && SizesOf(*call_.mask).back() != 1)) {
            return std::nullopt;
        }
        return call_.AddTo(r_).tensor;
    }

private:
    static constexpr size_t kMostMaskings = 4;

    /// For a reshape between [batch, heads, ...] and [batch * heads, ...]. Returns false for any other.
    bool NoteHeads(const Layer& reshape) {
        const Operand& in = reshape.inputs[0];
        const Operand& out = reshape.outputs[0];
        if (std::minmax({RankOf(in), RankOf(out)}) != std::pair<size_t, size_t>(3, 4) ||
            MatrixOf(in) != MatrixOf(out)) {
            return false;
        }
        const Sizes heads = SizesOf(RankOf(in) == 4 ? in : out).Part(0, 2);
        if (heads_ && *heads_ != heads) {
            return false;
        }
        heads_ = heads;
        return true;
    }

    /// Past reshapes that leave the matrices as they are.
    Operand BeforeReshapes(Operand x) {
        for (const Layer* reshape = r_.Producer(x, LayerType::Reshape);
             reshape != nullptr && (SizesOf(reshape->inputs[0]) == SizesOf(x) || NoteHeads(*reshape));
             reshape = r_.Producer(x, LayerType::Reshape)) {
            x = reshape->inputs[0];
        }
        return x;
    }

    /// PyTorch puts 0 for the NaN that a softmax makes of a row that is all masked.
    const Layer* SoftmaxBehind(const Operand& weights) {
        Operand shares = BeforeReshapes(weights);
        if (!r_.IsReadOnce(shares)) {
            return nullptr;
        }
        if (const Layer* choice = MadeBy(r_, shares, ElementwiseOp::Select)) {
            const Layer* test = MadeBy(r_, choice->inputs[0], ElementwiseOp::NotEqual);
            const Operand& chosen = choice->inputs[2];
            if (test == nullptr || !AreSameTensor(test->inputs[0], chosen) || !AreSameTensor(test->inputs[1], chosen) ||
                SingleFloatOf(choice->inputs[1]) != 0.0F || RankOf(chosen) != RankOf(shares)) {
                return nullptr;
            }
            call_.descriptor.zeroesEmptyRows = true;
            shares = chosen;
        }
        const Layer* softmax = r_.Producer(shares, LayerType::Softmax);
        if (softmax == nullptr || softmax->Input().GetDataType() != DataType::Float32) {
            return nullptr;
        }
        const auto& descriptor = softmax->Parameters<armnn::SoftmaxDescriptor>();
        return descriptor.m_Beta == 1 && AxisOf(descriptor.m_Axis, shares) + 1 == RankOf(shares) ? softmax : nullptr;
    }

    /// Past scaling and a softcap. If it finds the product, it sets those in the descriptor.
    const Layer* ProductBehindScaling(Operand scores) {
        const auto factorsBehind = [&] {
            float factor = 1;
            scores = BeforeReshapes(scores);
            while (const std::optional<ScaledTensor> scaled = AsScaled(r_, scores)) {
                factor *= scaled->factor;
                scores = BeforeReshapes(scaled->source);
            }
            return factor;
        };
        float scale = factorsBehind();
        float softcap = 0;
        if (const Layer* squash = MadeBy(r_, scores, ElementwiseOp::TanH)) {
            const auto& function = squash->Parameters<armnn::ActivationDescriptor>();
            softcap = scale * function.m_A;
            scores = squash->inputs[0];
            scale = softcap * function.m_B * factorsBehind();
        }
        const Layer& product = r_.Producer(scores);
        if (!IsProductOfFloats(product) || !r_.IsReadOnce(scores) || !std::isnormal(scale) || softcap < 0) {
            return nullptr;
        }
        call_.descriptor.scale = scale;
        call_.descriptor.softcap = softcap;
        return &product;
    }

    /// Past up to so many maskings too, which it lists from the first on.
    const Layer* ProductBehind(const Operand& given, size_t maskings) {
        const Operand scores = BeforeReshapes(given);
        const size_t rank = RankOf(scores);
        const auto behind = [&](const Operand& inner, const Masking& masking) -> const Layer* {
            const Layer* product = maskings > 0 && RankOf(inner) == rank ? ProductBehind(inner, maskings - 1) : nullptr;
            if (product != nullptr) {
                maskings_.push_back(masking);
            }
            return product;
        };
        if (const Layer* sum = MadeBy(r_, scores, ElementwiseOp::Addition)) {
            return InEitherOrder(*sum, [&](const Operand& inner, const Operand& terms) {
                return behind(inner, {.tensor = terms, .rank = rank});
            });
        }
        if (const Layer* choice = MadeBy(r_, scores, ElementwiseOp::Select)) {
            for (const size_t slot : {1U, 2U}) {
                if (const std::optional<float> fill = UniformFloatOf(r_, choice->inputs[3 - slot])) {
                    return behind(
                        choice->inputs[slot],
                        {.tensor = choice->inputs[0], .rank = rank, .fill = fill, .showsWhereTrue = slot == 1});
                }
            }
            return nullptr;
        }
        return ProductBehindScaling(scores);
    }

    /// Whether terms can do what the fills do, for rows that are all masked too.
    bool AreFillsExact() const {
        const float highest = maskings_.size() == 1 ? kHighestFill : kAbsorbingFill;
        return std::ranges::all_of(maskings_,
                                   [&](const Masking& masking) { return masking.fill.value_or(highest) <= highest; });
    }

    /// With 4 dimensions, for an input of a layer whose result has `rank`.
    std::optional<Operand> WithHeads(const Operand& x, size_t rank) {
        Sizes sizes = SizesOf(x);
        sizes.insert(sizes.begin(), 4 - sizes.size(), 1);
        if (rank == 3 && sizes[1] != 1) {
            const Sizes heads = heads_.value_or(Sizes{sizes[1], 1});
            if (CountOf(heads) != sizes[1]) {
                return std::nullopt;
            }
            std::ranges::copy(heads, sizes.begin());
        }
        return r_.Reshape(x, sizes);
    }

    std::optional<Operand> RightFactor(const Layer& product, bool wantsTransposed) {
        const std::optional<Operand> factor = WithHeads(product.inputs[1], RankOf(product.outputs[0]));
        const bool transposes = product.Parameters<armnn::BatchMatMulDescriptor>().m_TransposeY != wantsTransposed;
        return factor && transposes ? r_.Transpose(*factor, {0, 1, 3, 2}) : factor;
    }

    /// Makes one mask of terms of them.
    bool JoinMaskings() {
        return std::ranges::all_of(maskings_, [&](const Masking& masking) { return AddToMask(masking); });
    }

    bool AddToMask(const Masking& masking) {
        const std::optional<Operand> tensor = WithHeads(masking.tensor, masking.rank);
        if (!tensor) {
            return false;
        }
        if (!masking.fill) {
            call_.mask = call_.mask ? r_.Plus(*call_.mask, *tensor) : *tensor;
            return true;
        }
        const Operand shown = call_.mask ? *call_.mask : r_.Scalar(0);
        const Operand hidden =
            r_.Scalar(*masking.fill <= kAbsorbingFill ? *masking.fill : std::numeric_limits<float>::lowest());
        call_.mask = masking.showsWhereTrue ? Choose(r_, *tensor, shown, hidden) : Choose(r_, *tensor, hidden, shown);
        return true;
    }

    Rewriter& r_;
    AttentionCall call_;
    std::vector<Masking> maskings_;
    std::optional<Sizes> heads_; // the batch and the heads, where scores of 3 dimensions have both in their first
};

} // namespace

std::optional<Operand> FindAttention(Rewriter& r, const Layer& layer) {
    return IsProductOfFloats(layer) && RankOf(layer.inputs[0]) == RankOf(layer.outputs[0])
               ? AttentionMatcher(r).Match(layer)
               : std::nullopt;
}

} // namespace tenon
