#include "formats/onnx/Operators.hpp"
#include "ops/Random.hpp"
#include "ops/Selection.hpp"

#include <bit>

// Operators that pick by value, or at random.
namespace tenon::onnx {
namespace {

Operand AsLongs(Importer& in, const Operand& x) { return in.Convert(x, DataType::Signed64); }

/// The input along its axis or, if the node names none, flattened.
std::pair<Operand, size_t> InputAndAxis(Importer& in) {
    const Operand x = in.Input();
    if (in.Attribute("axis", AttributeProto::INT) == nullptr) {
        return {in.Reshape(x, {CountOf(x)}), 0};
    }
    return {x, AxisAmong(in.Int("axis"), RankOf(x))};
}

Operand ImportTopK(Importer& in) {
    in.Ignore("sorted"); // they always are
    const Size count = in.Opset() < 10 ? in.Int("k") : SizeIn(in.Known(in.Input(1)), "k");
    const size_t axis = AxisAmong(in.Int("axis", -1), RankOf(in.Input()));
    const auto [values, places] = PickBest(in, in.Input(), axis, count, in.Flag("largest", true));
    in.SetOutputs(1, {AsLongs(in, places)});
    return values;
}

/// As in ONNX Runtime, a scalar counts as a list of one.
Operand ImportNonZero(Importer& in) {
    const Operand x = RankOf(in.Input()) == 0 ? in.Reshape(in.Input(), {1}) : in.Input();
    return in.Transpose(CoordinatesOfNonZero(in, x), {1, 0});
}

/// The condition may be shorter than the axis. As in ONNX Runtime, the rest of a longer one is ignored.
Operand ImportCompress(Importer& in) {
    const auto [x, axis] = InputAndAxis(in);
    const Operand condition = in.Input(1);
    Require(RankOf(condition) == 1, "the condition {} must have 1 dimension", condition);
    const Size length = Min(SizesOf(condition)[0], SizesOf(x)[axis]);
    return in.Gather(x, axis, PlacesOfNonZero(in, in.SliceAxis(condition, 0, 0, length)));
}

Operand ImportUnique(Importer& in) {
    const auto [x, axis] = InputAndAxis(in);
    const Distinct distinct = FindDistinct(in, x, axis, in.Flag("sorted", true));
    in.SetOutputs(1, {AsLongs(in, distinct.firstPlaces), AsLongs(in, distinct.inverse), AsLongs(in, distinct.counts)});
    return distinct.values;
}

Operand ImportNonMaxSuppression(Importer& in) {
    NonMaxSuppressionDescriptor descriptor;
    descriptor.hasCentres = in.Flag("center_point_box");

    // Exporters write the largest integer for no limit.
    Size most = 0;
    if (const std::optional<Operand> given = in.Optional(2)) {
        const Operand bounded = in.Binary(armnn::BinaryOperation::Minimum, AsLongs(in, *given), in.Long(INT32_MAX));
        most = Max(SizeIn(in.Known(bounded), "max_output_boxes_per_class"), 0);
    }
    const std::vector<Operand> inputs = {in.Input(0), in.Input(1), in.Optional(3).value_or(in.Scalar(0)),
                                         in.Optional(4).value_or(in.Scalar(NAN))};
    const std::vector<Operand> results = Suppress(in, descriptor, inputs, most);
    return AsLongs(in, FirstRows(in, results[0], results[2]));
}

std::optional<int64_t> SeedOf(Importer& in) {
    const AttributeProto* seed = in.Attribute("seed", AttributeProto::FLOAT);
    return seed != nullptr ? std::optional<int64_t>(std::bit_cast<uint32_t>(seed->f())) : std::nullopt;
}

/// In the type that the node names, or else in `usual`.
Operand AsNamedType(Importer& in, const Operand& x, DataType usual) {
    const int64_t named = in.Int("dtype", 0);
    const DataType type = named == 0 ? usual : TypeOf(named);
    in.StateOutputType(type);
    return in.Convert(x, type);
}

Operand DrawUniform(Importer& in, const Sizes& sizes) {
    const float low = in.Real("low", 0);
    return in.Activate({armnn::ActivationFunction::Linear, in.Real("high", 1) - low, low},
                       RandomUniform(in, sizes, SeedOf(in)));
}

Operand DrawNormal(Importer& in, const Sizes& sizes) {
    return in.Activate({armnn::ActivationFunction::Linear, in.Real("scale", 1), in.Real("mean", 0)},
                       RandomNormal(in, sizes, SeedOf(in)));
}

template <Operand (*Draw)(Importer&, const Sizes&)>
Operand DrawInShape(Importer& in) {
    const std::optional<Numbers> shape = in.List("shape");
    Require(shape.has_value(), "the attribute 'shape' is missing");
    return AsNamedType(in, Draw(in, DimsFrom(shape.value(), "a size of the shape")), DataType::Float32);
}

template <Operand (*Draw)(Importer&, const Sizes&)>
Operand DrawLikeInput(Importer& in) {
    return AsNamedType(in, Draw(in, SizesOf(in.Input())), in.StatedType(0));
}

Operand ImportBernoulli(Importer& in) {
    const Operand uniform = RandomUniform(in, SizesOf(in.Input()), SeedOf(in));
    return AsNamedType(in, Compare(in, armnn::ComparisonOperation::Less, uniform, in.Input()), in.StatedType(0));
}

Operand ImportMultinomial(Importer& in) {
    return AsNamedType(in, RandomClasses(in, in.Input(), in.Int("sample_size", 1), SeedOf(in)), DataType::Signed32);
}

constexpr Operator kSelection[] = {
    {"Bernoulli", ImportBernoulli},
    {"Compress", ImportCompress},
    {"Multinomial", ImportMultinomial},
    {"NonMaxSuppression", ImportNonMaxSuppression},
    {"NonZero", ImportNonZero},
    {"RandomNormal", DrawInShape<DrawNormal>},
    {"RandomNormalLike", DrawLikeInput<DrawNormal>},
    {"RandomUniform", DrawInShape<DrawUniform>},
    {"RandomUniformLike", DrawLikeInput<DrawUniform>},
    {"TopK", ImportTopK},
    {"Unique", ImportUnique},
};

} // namespace

std::span<const Operator> SelectionOperators() { return kSelection; }

} // namespace tenon::onnx
