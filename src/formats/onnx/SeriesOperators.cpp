#include "formats/onnx/Operators.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <limits>

// Operators for which the order along one axis matters: running results, reversals and n-grams.
namespace tenon::onnx {
namespace {

using namespace armnn;

/// x moved `distance` places toward the end of an axis, with `filling` in the places that this leaves.
Operand Delayed(Importer& in, const Operand& x, size_t axis, Size distance, double filling) {
    Sizes gap = SizesOf(x);
    const Size kept = std::exchange(gap[axis], distance) - distance;
    return in.Concat({in.Filled(gap, x.info, filling), in.SliceAxis(x, axis, 0, kept)}, axis);
}

/// Each element joined with all before it. Each round doubles how many that has been done for.
template <typename Join>
Operand RunningResults(Importer& in, Operand x, size_t axis, double neutral, Join join) {
    for (int64_t distance = 1; (distance < SizesOf(x)[axis]).Decide(); distance *= 2) {
        x = join(x, Delayed(in, x, axis, distance, neutral));
    }
    return x;
}

Operand ImportCumProd(Importer& in) {
    const Numbers named = in.List("axis", 1).value_or(Numbers());
    Require(named.size() == 1, "the axis must be one number");
    const size_t axis = AxisAmong(named[0], RankOf(in.Input()));
    const auto inOrder = [&](const Operand& x) { return in.Flag("reverse") ? Reversed(in, x, axis) : x; };
    Operand x = inOrder(in.Input());
    x = in.Flag("exclusive") ? Delayed(in, x, axis, Min(SizesOf(x)[axis], 1), 1) : x;
    return inOrder(RunningResults(in, x, axis, 1, [&](const Operand& a, const Operand& b) { return in.Times(a, b); }));
}

Operand ImportLogCumSumExp(Importer& in) {
    const auto join = [&](const Operand& a, const Operand& b) {
        // Two infinities of one sign are equal, but their difference is NaN.
        const Operand larger = in.Binary(BinaryOperation::Maximum, a, b);
        const Operand gap = Choose(in, Compare(in, ComparisonOperation::Equal, a, b), in.Like(a, 0),
                                   in.Minus(in.Binary(BinaryOperation::Minimum, a, b), larger));
        return in.Plus(larger, in.Activate(ActivationFunction::SoftReLu, gap));
    };
    return RunningResults(in, in.Input(), AxisAmong(in.Int("axis", 0), RankOf(in.Input())),
                          -std::numeric_limits<double>::infinity(), join);
}

Operand ImportReverseSequence(Importer& in) {
    const int64_t batchAxis = in.Int("batch_axis", 1);
    Require((batchAxis == 0 || batchAxis == 1) && in.Int("time_axis", 0) == 1 - batchAxis && RankOf(in.Input()) >= 2,
            "the batch and the time must be the first two axes of the input");
    Dims axes = AxesFrom(0, RankOf(in.Input()));
    std::swap(axes[0], axes[static_cast<size_t>(batchAxis)]);
    const Operand x = in.Transpose(in.Input(), axes);
    const Operand lengths = in.Reshape(in.Input(1), {SizesOf(x)[0], 1});
    const Operand times = Counting(in, SizesOf(x)[1]);
    const Operand sources = Choose(in, Compare(in, ComparisonOperation::Less, times, lengths),
                                   in.Minus(in.Minus(lengths, in.Long(1)), times), times);
    return in.Transpose(GatherInEachRow(in, x, sources), axes);
}

/// How often each row of tokens has each row of `grams`, with their tokens `step` apart.
Operand CountOfGrams(Importer& in, const Operand& tokens, const Operand& grams, int64_t step) {
    const Sizes sizes = SizesOf(tokens);
    const Sizes pool = SizesOf(grams);
    const Size starts = Max(sizes[1] - (pool[1] - 1) * step, 0);
    Operand matches = in.Scalar(1);
    for (int64_t place = 0; place < pool[1].Number(); ++place) {
        const Operand found = in.SliceAxis(tokens, 1, Min(place * step, sizes[1]), starts);
        const Operand wanted = in.Reshape(in.SliceAxis(grams, 1, place, 1), {pool[0]});
        const Operand isSame =
            Compare(in, ComparisonOperation::Equal, in.Reshape(found, {sizes[0], starts, 1}), wanted);
        matches = Choose(in, isSame, matches, in.Scalar(0));
    }
    return in.Reshape(in.Reduce(ReduceOperation::Sum, matches, {1}), {sizes[0], pool[0]});
}

/// The counts of all of the pool's n-grams, in its order.
Operand CountOfPool(Importer& in, const Operand& tokens) {
    const Numbers pool = in.List("pool_int64s").value_or(Numbers());
    Numbers bounds = in.List("ngram_counts").value_or(Numbers());
    bounds.push_back(std::ssize(pool));
    Require(!pool.empty(), "only a pool of integers is supported, and not one of strings");
    Require(bounds.size() > 1 && bounds[0] >= 0 && std::ranges::is_sorted(bounds),
            "'ngram_counts' doesn't suit the pool");
    const int64_t mostSkips = Unsigned(in.Int("max_skip_count"), "max_skip_count");
    const int64_t shortest = in.Int("min_gram_length");
    const int64_t longest = in.Int("max_gram_length");
    std::vector<Operand> parts;
    for (size_t length = 1; length < bounds.size(); ++length) {
        const Numbers own(pool.begin() + bounds[length - 1], pool.begin() + bounds[length]);
        const Operand grams = in.Integers({own.size() / length, length}, own, DataType::Signed64);
        const bool isCounted = std::cmp_greater_equal(length, shortest) && std::cmp_less_equal(length, longest);
        Operand counts = in.Filled({SizesOf(tokens)[0], own.size() / length}, {{1}, DataType::Float32}, 0);
        for (int64_t skips = 0; isCounted && skips <= (length == 1 ? 0 : mostSkips); ++skips) {
            counts = in.Plus(counts, CountOfGrams(in, tokens, grams, skips + 1));
        }
        parts.push_back(counts);
    }
    return in.Concat(parts, 1);
}

Operand ImportTfIdfVectorizer(Importer& in) {
    const Sizes sizes = SizesOf(in.Input());
    Require(sizes.size() == 1 || sizes.size() == 2, "the input {} must have 1 or 2 dimensions", sizes);
    const Size rows = sizes.size() == 2 ? sizes[0] : 1;
    const Operand counts =
        CountOfPool(in, in.Reshape(in.Convert(in.Input(), DataType::Signed64), {rows, sizes.back()}));
    const Numbers places = in.List("ngram_indexes").value_or(Numbers());
    Require(!places.empty() && SizesOf(counts)[1] == places.size(), "'ngram_indexes' doesn't suit the pool");
    const Size width = Size(Unsigned(std::ranges::max(places), "an index")) + 1;
    const Operand scattered = in.Add(LayerType::ScatterNd, ScatterNdDescriptor(ScatterNdFunction::Add, true),
                                     {in.Filled({width, rows}, counts.info, 0), in.Integers({places.size(), 1}, places),
                                      in.Transpose(counts, {1, 0})});
    Operand result = in.Transpose(scattered, {1, 0});

    const std::string mode = in.Choice("mode", {"TF", "IDF", "TFIDF"});
    result = mode == "IDF" ? in.Binary(BinaryOperation::Minimum, result, in.Scalar(1)) : result;
    if (const AttributeProto* given = in.Attribute("weights", AttributeProto::FLOATS);
        given != nullptr && mode != "TF") {
        const std::vector<float> weights(given->floats().begin(), given->floats().end());
        result = in.Times(result, in.Floats({weights.size()}, weights));
    }
    return sizes.size() == 1 ? in.Reshape(result, {width}) : result;
}

constexpr Operator kSeries[] = {
    {"CumProd", ImportCumProd},
    {"LogCumSumExp", ImportLogCumSumExp},
    {"ReverseSequence", ImportReverseSequence},
    {"TfIdfVectorizer", ImportTfIdfVectorizer},
};

} // namespace

std::span<const Operator> SeriesOperators() { return kSeries; }

} // namespace tenon::onnx
