#include "formats/onnx/Operators.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>

namespace tenon::onnx {
namespace {

using namespace armnn;

/// As Signed64, with those that count from the end counted from the start. `sizes` are for their last axis, or for all.
Operand FromStart(Importer& in, const Operand& given, const Sizes& sizes) {
    Require(IsIntegerType(given.info.GetDataType()), "the indices must be integers");
    const Operand indices = in.Convert(given, DataType::Signed64);
    const Operand moved =
        in.Plus(indices, in.SizeTensor(sizes.size() == 1 ? Dims() : Dims{sizes.size()}, sizes, DataType::Signed64));
    return Choose(in, Compare(in, ComparisonOperation::Less, indices, in.Like(indices, 0)), moved, indices);
}

/// For each element of a shape its place along an axis, with one more dimension of size 1.
Operand Coordinates(Importer& in, Sizes dims, size_t axis) {
    dims.push_back(1);
    return in.BroadcastTo(Along(in, Counting(in, dims[axis]), axis, dims.size()), dims);
}

/// The indices of a GatherND or a ScatterND, with the places in the batch dimensions before each.
Operand FullIndices(Importer& in, size_t batchRank) {
    const Sizes data = SizesOf(in.Input());
    const Sizes dims = SizesOf(in.Input(1));
    const size_t depth = dims.empty() ? 0 : static_cast<size_t>(dims.back().Number());
    Require(batchRank < dims.size() && batchRank + depth <= data.size(), "the indices {} don't suit {}", dims, data);
    std::vector<Operand> columns;
    for (size_t axis = 0; axis < batchRank; ++axis) {
        columns.push_back(Coordinates(in, {dims.begin(), dims.end() - 1}, axis));
    }
    columns.push_back(FromStart(in, in.Input(1), data.Part(batchRank, batchRank + depth)));
    return in.Concat(columns, dims.size() - 1);
}

/// The same for operators whose indices give one axis, and whose elements' own places give the others.
Operand ElementIndices(Importer& in) {
    const Sizes data = SizesOf(in.Input());
    const Sizes dims = SizesOf(in.Input(1));
    Require(dims.size() == data.size(), "the indices {} must have the rank of {}", dims, data);
    const size_t named = AxisAmong(in.Int("axis", 0), dims.size());
    std::vector<Operand> columns;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        const Operand column = axis == named ? FromStart(in, in.Input(1), {data[axis]}) : Coordinates(in, dims, axis);
        columns.push_back(in.Reshape(column, {CountOf(dims), 1}));
    }
    return in.Concat(columns, 1);
}

Operand Scatter(Importer& in, const Operand& indices, const Operand& updates) {
    using enum ScatterNdFunction;
    const auto scatter = [&](ScatterNdFunction function, const Operand& data, const Operand& values) {
        return in.Add(LayerType::ScatterNd, ScatterNdDescriptor(function, true), {data, indices, values});
    };
    const Operand x = in.Input();
    const std::string reduction = in.Choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
    if (reduction != "mean") {
        const std::map<std::string, ScatterNdFunction> functions = {
            {"none", Update}, {"add", Add}, {"mul", Mul}, {"max", Max}, {"min", Min}};
        if (reduction != "none" && x.info.GetDataType() == DataType::Boolean) {
            const Operand counts = scatter(functions.at(reduction), in.Convert(x, DataType::Signed32),
                                           in.Convert(updates, DataType::Signed32));
            return in.Convert(counts, DataType::Boolean);
        }
        return scatter(functions.at(reduction), x, updates);
    }

    // What was there counts as one of the terms.
    const DataType type = x.info.GetDataType();
    const DataType wide = IsIntegerType(type) && type != DataType::UInt64 ? DataType::Signed64 : type;
    const Operand sums = scatter(Add, in.Convert(x, wide), in.Convert(updates, wide));
    const Operand counts = scatter(Add, in.Filled(SizesOf(x), sums.info, 1), in.Filled(SizesOf(updates), sums.info, 1));
    return in.Convert(in.Binary(IsIntegerType(type) ? BinaryOperation::FloorDiv : BinaryOperation::Div, sums, counts),
                      type);
}

/// How far right of the diagonal each element of x's matrices is.
Operand Diagonals(Importer& in, const Operand& x) {
    const Sizes dims = SizesOf(x);
    Require(dims.size() >= 2, "the input {} has no matrices", dims);
    const Size rows = dims[dims.size() - 2];
    return in.Minus(Counting(in, dims.back()), in.Reshape(Counting(in, rows), {rows, 1}));
}

/// An odd difference leaves one more after the centre than before it.
Operand ImportCenterCropPad(Importer& in) {
    Operand x = in.Input();
    const Sizes wanted = NoneNegative(in.SizeList("shape", 1).value_or(Sizes()), "a size");
    const std::optional<Numbers> named = in.List("axes");
    const Dims axes = named ? AxesAmong(*named, RankOf(x)) : AxesFrom(0, RankOf(x));
    Require(wanted.size() == axes.size(), "there must be a size for each of the {} axes", axes.size());
    for (size_t index = 0; index < axes.size(); ++index) {
        const Size size = SizesOf(x)[axes[index]];
        const Size kept = Min(size, wanted[index]);
        const Size added = wanted[index] - kept;
        x = in.PadAxis(in.SliceAxis(x, axes[index], (size - kept) / 2, kept), axes[index], added / 2,
                       added - added / 2);
    }
    return x;
}

Operand ImportEyeLike(Importer& in) {
    const Operand isOne = Compare(in, ComparisonOperation::Equal, Diagonals(in, in.Input()),
                                  in.Integers({}, {in.Int("k", 0)}, DataType::Signed64));
    const int64_t type = in.Int("dtype", 0);
    in.StateOutputType(type == 0 ? in.StatedType(0) : TypeOf(type));
    return in.Convert(isOne, type == 0 ? in.StatedType(0) : TypeOf(type));
}

Operand ImportGather(Importer& in) {
    Sizes dims = SizesOf(in.Input());
    const uint32_t axis = AxisAmong(in.Int("axis", 0), dims.size());
    const Sizes entries = SizesOf(in.Input(1));
    const Operand picked = in.Add(LayerType::Gather, GatherDescriptor(static_cast<int32_t>(axis)),
                                  {in.Input(), in.Reshape(in.Input(1), {CountOf(entries)})});
    dims.insert(dims.erase(dims.begin() + axis), entries.begin(), entries.end());
    return in.Reshape(picked, dims);
}

Operand ImportGatherElements(Importer& in) {
    // If each line of indices picks from the same line of the data, no other coordinate is needed.
    const Sizes data = SizesOf(in.Input());
    const Sizes dims = SizesOf(in.Input(1));
    const DataType type = in.Input(1).info.GetDataType();
    if (dims.size() == data.size() && (type == DataType::Signed32 || type == DataType::Signed64)) {
        const size_t axis = AxisAmong(in.Int("axis", 0), dims.size());
        const auto [lines, length, inner] = AroundAxis(data, axis);
        Sizes alike = data;
        alike[axis] = dims[axis];
        if (inner == 1 && alike == dims) {
            return in.Reshape(GatherInEachRow(in, in.Reshape(in.Input(), {lines, length}),
                                              in.Reshape(in.Input(1), {lines, dims[axis]})),
                              dims);
        }
    }
    return in.Reshape(in.Add(LayerType::GatherNd, NullDescriptor(), {in.Input(), ElementIndices(in)}),
                      SizesOf(in.Input(1)));
}

Operand ImportGatherND(Importer& in) {
    return in.Add(LayerType::GatherNd, NullDescriptor(),
                  {in.Input(), FullIndices(in, Unsigned(in.Int("batch_dims", 0), "batch_dims"))});
}

Operand ImportOneHot(Importer& in) {
    const Size depth = SizeIn(in.Known(in.Convert(in.Input(1), DataType::Signed64)), "depth");
    const Operand indices = in.Convert(in.Input(), DataType::Signed64);
    in.StateOutputType(in.StatedType(2));
    const std::vector<Operand> values = SplitAxis(in, in.Reshape(in.Input(2), {2}), 0, {1, 1});
    return OneHot(in, in.Opset() < 11 ? indices : FromStart(in, indices, {depth}), NotNegative(depth, "the depth"),
                  in.Int("axis", -1), values[1], values[0]);
}

Operand ImportScatterElements(Importer& in) {
    return Scatter(in, ElementIndices(in), in.Reshape(in.Input(2), {CountOf(in.Input(1))}));
}

Operand ImportScatterND(Importer& in) { return Scatter(in, FullIndices(in, 0), in.Input(2)); }

Operand ImportTrilu(Importer& in) {
    const Operand x = in.Input();
    const Operand border = in.Optional(1).value_or(in.Integers({}, {0}, DataType::Signed64));
    const auto side = in.Flag("upper", true) ? ComparisonOperation::GreaterOrEqual : ComparisonOperation::LessOrEqual;
    return Choose(in, Compare(in, side, Diagonals(in, x), border), x, in.Like(x, 0));
}

constexpr Operator kIndex[] = {
    {"CenterCropPad", ImportCenterCropPad},
    {"EyeLike", ImportEyeLike},
    {"Gather", ImportGather},
    {"GatherElements", ImportGatherElements},
    {"GatherND", ImportGatherND},
    {"OneHot", ImportOneHot},
    {"Scatter", ImportScatterElements},
    {"ScatterElements", ImportScatterElements},
    {"ScatterND", ImportScatterND},
    {"Trilu", ImportTrilu},
};

} // namespace

Operand GatherInEachRow(Importer& in, const Operand& x, const Operand& indices) {
    GatherDescriptor gather(1);
    gather.m_BatchDims = 1;
    return in.Add(LayerType::Gather, gather, {x, indices});
}

std::span<const Operator> IndexOperators() { return kIndex; }

} // namespace tenon::onnx
