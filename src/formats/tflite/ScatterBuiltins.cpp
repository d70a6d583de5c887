#include "formats/tflite/Builtins.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <limits>

// Operators that compute the places of their elements.
namespace tenon::tflite {
namespace {

using armnn::ComparisonOperation;
using armnn::ScatterNdFunction;

Operand AsPlaces(Importer& in, const Operand& x) {
    Require(IsIntegerType(x.info.GetDataType()), "the indices are {}, but must be integers", x);
    return in.Cast(x, {{1}, DataType::Signed32});
}

Operand Number(Importer& in, Size value) { return in.SizeTensor({}, {value}); }

/// A list, shaped to broadcast along one axis of a tensor of this rank.
Operand AlongAxis(Importer& in, const Operand& list, size_t axis, size_t rank) {
    Sizes sizes(rank - axis, 1);
    sizes[0] = CountOf(list);
    return in.Reshape(list, sizes);
}

/// `target` and `updates` are matrices, and there is a place for each row of the updates.
Operand ScatterRows(Importer& in, ScatterNdFunction function, const Operand& target, const Operand& places,
                    const Operand& updates) {
    return in.Add(LayerType::ScatterNd, armnn::ScatterNdDescriptor(function, true),
                  {target, in.Reshape(places, {CountOf(places), 1}), in.As(updates, target.info)});
}

/// A start is moved as far as it must be for the update to fit.
void UpdateSlice(Importer& in) {
    const Sizes whole = SizesOf(in.Input(0));
    const Sizes part = SizesOf(in.Input(1));
    const Operand starts = AsPlaces(in, in.Input(2));
    Require(AreEqual(SizesOf(starts), {whole.size()}) & (part.size() == whole.size()),
            "the update {} and its starts {} don't suit {}", part, SizesOf(starts), whole);

    // The last axes, which the update fills, make up a row.
    size_t rank = whole.size();
    while (rank > 0 && part[rank - 1] == whole[rank - 1]) {
        --rank;
    }
    if (rank == 0) {
        in.Yield(in.Input(1));
        return;
    }
    Operand rows = Number(in, 0); // that the update would take if all starts were 0
    std::optional<Operand> shift;
    for (size_t axis = 0; axis < rank; ++axis) {
        Require(part[axis] <= whole[axis], "the update {} is larger than {}", part, whole);
        const Size stride = CountOf(whole.Part(axis + 1, rank));
        rows = in.Plus(rows, AlongAxis(in, in.Times(in.Counting(part[axis]), Number(in, stride)), axis, rank));
        if (part[axis] != whole[axis]) {
            Operand start = in.Binary(armnn::BinaryOperation::Maximum, in.SliceAxis(starts, 0, axis, 1), Number(in, 0));
            start = in.Binary(armnn::BinaryOperation::Minimum, start, Number(in, whole[axis] - part[axis]));
            start = stride == 1 ? start : in.Times(start, Number(in, stride));
            shift = shift ? in.Plus(*shift, start) : start;
        }
    }
    const Size width = CountOf(whole.Part(rank, whole.size()));
    const Operand target = in.Reshape(in.Input(0), {CountOf(whole.Part(0, rank)), width});
    const Operand updates = in.Reshape(in.Input(1), {CountOf(rows), width});
    in.Yield(
        in.Reshape(ScatterRows(in, ScatterNdFunction::Update, target, in.Plus(rows, shift.value()), updates), whole));
}

void SparseToDense(Importer& in) {
    const Sizes shape = in.Shape(1, "output's shape");
    const Operand indices = AsPlaces(in, in.Input(0));
    const Size count = RankOf(indices) == 0 ? 1 : SizesOf(indices)[0];
    in.Yield(in.Add(LayerType::ScatterNd, armnn::ScatterNdDescriptor(ScatterNdFunction::Update, true),
                    {in.BroadcastTo(in.As(in.Reshape(in.Input(3), {}), in.Input(2).info), shape),
                     in.Reshape(indices, {count, shape.size()}), in.BroadcastTo(in.Input(2), {count})}));
}

/// What a segment without elements gives.
double ResultOfNone(ScatterNdFunction function, DataType type) {
    const double largest = IsFloatType(type) ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
    switch (function) {
    case ScatterNdFunction::Mul:
        return 1;
    case ScatterNdFunction::Max:
        return -largest;
    case ScatterNdFunction::Min:
        return largest;
    default:
        return 0;
    }
}

/// Elements whose segment is negative are dropped. They are joined in an extra first row.
void ReduceSegments(Importer& in, ScatterNdFunction function, Size segments) {
    const Operand x = in.Input(0);
    const Operand ids = AsPlaces(in, in.Input(1));
    const Sizes sizes = SizesOf(x);
    Require(RankOf(ids) <= sizes.size() ? AreEqual(SizesOf(ids), sizes.Part(0, RankOf(ids))) : Condition(false),
            "the segments {} must be the first dimensions of {}", SizesOf(ids), sizes);
    Sizes result = sizes.Part(RankOf(ids), sizes.size());
    const Size width = CountOf(result);
    result.insert(result.begin(), NotNegative(segments, "the count of segments"));

    const Operand rows = in.Binary(armnn::BinaryOperation::Maximum, in.Plus(ids, Number(in, 1)), Number(in, 0));
    const Operand start = in.Filled({segments + 1, width}, x.info, ResultOfNone(function, x.info.GetDataType()));
    const Operand joined = ScatterRows(in, function, start, rows, in.Reshape(x, {CountOf(ids), width}));
    in.Yield(in.Reshape(in.SliceAxis(joined, 0, 1, segments), result));
}

template <ScatterNdFunction Function>
void ReduceUnsortedSegments(Importer& in) {
    ReduceSegments(in, Function, SizeIn(in.Known(in.Input(2)), "count of segments"));
}

/// The ids rise, so the last tells how many segments there are.
void SumSortedSegments(Importer& in) {
    const Operand ids = AsPlaces(in, in.Input(1));
    const Size count = CountOf(ids);
    const Operand ends = in.PadAxis(in.Plus(in.Reshape(ids, {count}), Number(in, 1)), 0, 1, 0);
    ReduceSegments(in, ScatterNdFunction::Add, SizeIn(in.Known(in.SliceAxis(ends, 0, count, 1)), "last segment"));
}

/// The matrices of `others`, with `diagonal` on their diagonals.
Operand WithDiagonal(Importer& in, const Operand& others, const Operand& diagonal, Size rows, Size columns) {
    const size_t last = AxisOf(-1, diagonal);
    Sizes sizes = SizesOf(diagonal);
    Require(IsEqual(sizes[last], Min(rows, columns)), "the diagonal {} doesn't suit {} rows and {} columns", sizes,
            rows, columns);
    const Operand padded = in.PadAxis(diagonal, last, 0, rows - sizes[last]);
    sizes[last] = rows;
    sizes.emplace_back(1);
    const Operand isOnIt =
        Compare(in, ComparisonOperation::Equal, AlongAxis(in, in.Counting(rows), 0, 2), in.Counting(columns));
    return Choose(in, isOnIt, in.Reshape(padded, sizes), others);
}

void MakeDiagonal(Importer& in) {
    const Operand diagonal = in.Input(0);
    const Size length = SizesOf(diagonal)[AxisOf(-1, diagonal)];
    in.Yield(WithDiagonal(in, in.Filled({}, diagonal.info, 0), diagonal, length, length));
}

void SetDiagonal(Importer& in) {
    const Operand x = in.Input(0);
    in.Yield(WithDiagonal(in, x, in.Input(1), SizesOf(x)[AxisOf(-2, x)], SizesOf(x)[AxisOf(-1, x)]));
}

/// Reverses the first steps of each sequence of a batch.
void ReverseSequences(Importer& in) {
    const auto options = in.Options<ReverseSequenceOptions>();
    const Operand x = in.Input(0);
    const Sizes sizes = SizesOf(x);
    const size_t time = AxisOf(options.time_axis, x);
    const size_t batch = AxisOf(options.batch_axis, x);
    Require(IsEqual(CountOf(in.Input(1)), sizes[batch]) & (time != batch),
            "the lengths {} don't suit axes {} and {} of {}", SizesOf(in.Input(1)), batch, time, sizes);

    // Rows are made of the axes after both.
    const size_t rank = std::max(time, batch) + 1;
    const Sizes outer = sizes.Part(0, rank);
    const Operand steps = AlongAxis(in, in.Counting(sizes[time]), time, rank);
    const Operand mirrored =
        in.Minus(in.Minus(AlongAxis(in, AsPlaces(in, in.Input(1)), batch, rank), Number(in, 1)), steps);
    const Operand moves = Choose(in, Compare(in, ComparisonOperation::Less, mirrored, Number(in, 0)), Number(in, 0),
                                 in.Times(in.Minus(mirrored, steps), Number(in, CountOf(outer.Part(time + 1, rank)))));
    const Operand places = in.Plus(in.Reshape(in.Counting(CountOf(outer)), outer), moves);
    const Operand rows = in.Reshape(x, {CountOf(outer), CountOf(sizes.Part(rank, sizes.size()))});
    in.Yield(in.Reshape(in.Gather(rows, 0, in.Reshape(places, {CountOf(outer)})), sizes));
}

/// A value's bucket is the count of boundaries that it is not below.
void Bucketize(Importer& in) {
    const std::vector<float> boundaries = in.Options<BucketizeOptions>().boundaries;
    Require(std::ranges::is_sorted(boundaries), "the boundaries must be sorted");
    const Operand x = in.Input(0);
    const Operand isBelow = Compare(in, ComparisonOperation::Less, in.Reshape(in.ToFloat(x), {CountOf(x), 1}),
                                    in.Floats({boundaries.size()}, boundaries));
    const Operand above = in.Reduce(armnn::ReduceOperation::Sum, in.ToFloat(isBelow), {1});
    in.Yield(in.Reshape(in.Minus(in.Scalar(static_cast<float>(boundaries.size())), above), SizesOf(x)));
}

constexpr Builtin kScatter[] = {
    {"BUCKETIZE", Bucketize},
    {"DYNAMIC_UPDATE_SLICE", UpdateSlice},
    {"MATRIX_DIAG", MakeDiagonal},
    {"MATRIX_SET_DIAG", SetDiagonal},
    {"REVERSE_SEQUENCE", ReverseSequences},
    {"SEGMENT_SUM", SumSortedSegments},
    {"SPARSE_TO_DENSE", SparseToDense},
    {"UNSORTED_SEGMENT_MAX", ReduceUnsortedSegments<ScatterNdFunction::Max>},
    {"UNSORTED_SEGMENT_MIN", ReduceUnsortedSegments<ScatterNdFunction::Min>},
    {"UNSORTED_SEGMENT_PROD", ReduceUnsortedSegments<ScatterNdFunction::Mul>},
    {"UNSORTED_SEGMENT_SUM", ReduceUnsortedSegments<ScatterNdFunction::Add>},
};

} // namespace

std::span<const Builtin> ScatterBuiltins() { return kScatter; }

} // namespace tenon::tflite
