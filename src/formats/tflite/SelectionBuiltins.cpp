#include "formats/tflite/Builtins.hpp"
#include "ops/Random.hpp"
#include "ops/Selection.hpp"

#include <bit>

// Operators that pick by value, or at random.
namespace tenon::tflite {
namespace {

void ImportTopK(Importer& in) {
    const Operand x = in.Input(0);
    const auto [values, places] = PickBest(in, x, AxisOf(-1, x), SizeIn(in.Known(in.Input(1)), "k"), true);
    in.Yield({values, places});
}

void ImportUnique(Importer& in) {
    Require(RankOf(in.Input(0)) == 1, "the input {} must have 1 dimension", in.Input(0));
    const Distinct distinct = FindDistinct(in, in.Input(0), 0, false);
    in.Yield({distinct.values, distinct.inverse});
}

/// The outputs are as long as the most that may be kept. Version 5 adds sigma as an input, and the scores as an output.
template <int Version>
void ImportSuppression(Importer& in) {
    const Sizes boxes = SizesOf(in.Input(0));
    Require(AreEqual(boxes, {CountOf(in.Input(1)), 4}) & (RankOf(in.Input(1)) == 1),
            "the boxes are {} and the scores {}, but must be [boxes,4] and [boxes]", boxes, SizesOf(in.Input(1)));
    std::vector<Operand> inputs = {in.Reshape(in.Input(0), {1, boxes[0], 4}), in.Reshape(in.Input(1), {1, 1, boxes[0]}),
                                   in.Input(3), in.Input(4)};
    NonMaxSuppressionDescriptor descriptor;
    descriptor.dropsAtThreshold = true;
    if (Version == 5) {
        const Operand sigma = in.Input(5);
        descriptor.isSoft =
            !IsExactFloat(sigma) || ElementType(sigma.info).LoadReal<float>(sigma.constant.get(), 0) > 0;
        if (descriptor.isSoft) {
            inputs.push_back(sigma);
        }
    }
    const Size most = NotNegative(SizeIn(in.Known(in.Input(2)), "most boxes to keep"), "the most boxes to keep");
    const std::vector<Operand> results = Suppress(in, descriptor, inputs, most);

    const Size rows = SizesOf(results[1])[0];
    const Operand places = in.PadAxis(in.Reshape(in.SliceAxis(results[0], 1, 2, 1), {rows}), 0, 0, most - rows);
    if (Version == 5) {
        in.Yield({places, in.PadAxis(results[1], 0, 0, most - rows), results[2]});
    } else {
        in.Yield({places, results[2]});
    }
}

/// Two seeds of 0 stand for none.
std::optional<int64_t> SeedOf(const Importer& in) {
    const auto options = in.Options<RandomOptions>();
    if (options.seed == 0 && options.seed2 == 0) {
        return std::nullopt;
    }
    return options.seed ^ static_cast<int64_t>(std::rotl(static_cast<uint64_t>(options.seed2), 32));
}

void ImportMultinomial(Importer& in) {
    in.Yield(RandomClasses(in, in.Input(0), SizeIn(in.Known(in.Input(1)), "count of samples"), SeedOf(in)));
}

constexpr Builtin kSelection[] = {
    {"MULTINOMIAL", ImportMultinomial},
    {"NON_MAX_SUPPRESSION_V4", ImportSuppression<4>},
    {"NON_MAX_SUPPRESSION_V5", ImportSuppression<5>},
    {"RANDOM_STANDARD_NORMAL", [](Importer& in) { in.Yield(RandomNormal(in, in.Shape(0, "shape"), SeedOf(in))); }},
    {"RANDOM_UNIFORM", [](Importer& in) { in.Yield(RandomUniform(in, in.Shape(0, "shape"), SeedOf(in))); }},
    {"TOPK_V2", ImportTopK},
    {"UNIQUE", ImportUnique},
    {"WHERE", [](Importer& in) { in.Yield(CoordinatesOfNonZero(in, in.Input(0))); }},
};

} // namespace

std::span<const Builtin> SelectionBuiltins() { return kSelection; }

} // namespace tenon::tflite
