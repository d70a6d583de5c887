#include "formats/onnx/Operators.hpp"
#include "formats/onnx/Windows.hpp"

#include "ops/GridSample.hpp"

#include <tenon/Elements.hpp>

// Operators that read an image at places that come from data.
namespace tenon::onnx {
namespace {

using namespace armnn;

/// A size as a scalar of x's type.
Operand SizeLike(Importer& in, const Operand& x, Size size) { return in.Cast(in.Long(size), x.info); }

/// Between the first pixel and the last.
Operand WithinImage(Importer& in, const Operand& places, Size size) {
    return in.Binary(BinaryOperation::Minimum, in.Activate(ActivationFunction::ReLu, places),
                     SizeLike(in, places, size - 1));
}

void RequireImageOfFloats(const Operand& x) {
    Require(RankOf(x) > 2 && IsFloatType(x.info.GetDataType()), "the input is {}, but must be an image of floats", x);
}

/// One axis of a GridSample.
struct GridAxis {
    Importer& in;
    Size size;
    bool alignsCorners;
    std::string padding;

    /// From -1 to 1 is from the first pixel's centre to the last one's, or else from edge to edge.
    Operand InPixels(const Operand& grid) const {
        const Operand one = in.Like(grid, 1);
        const Operand twice = in.Times(in.Plus(grid, one), SizeLike(in, grid, alignsCorners ? size - 1 : size));
        return in.Times(alignsCorners ? twice : in.Minus(twice, one), in.Like(grid, 0.5));
    }

    /// Where a place outside the image finds its value.
    Operand Padded(Operand places) const {
        if (padding == "reflection") {
            const Operand edge = in.Like(places, alignsCorners ? 0 : -0.5);
            const Operand period = SizeLike(in, places, Max(2 * (alignsCorners ? size - 1 : size), 1));
            const Operand phase = Mod(in, in.Unary(UnaryOperation::Abs, in.Minus(places, edge)), period);
            places = in.Plus(in.Binary(BinaryOperation::Minimum, phase, in.Minus(period, phase)), edge);
        }
        return padding == "zeros" ? places : WithinImage(in, places, size);
    }

    /// Keys's filter, with a = -0.75.
    PixelTaps CubicTaps(const Operand& places) const {
        const auto polynomial = [&](const Operand& x, std::initializer_list<double> fromHighestPower) {
            Operand sum = in.Like(x, 0);
            for (const double coefficient : fromHighestPower) {
                sum = in.Plus(in.Times(sum, x), in.Like(x, coefficient));
            }
            return sum;
        };
        PixelTaps taps;
        for (double outward = -1; const PixelTap& nearer : LinearTaps(in, places)) {
            const Operand distance = in.Minus(in.Like(places, 1), nearer.weight);
            taps.push_back({Padded(nearer.place), polynomial(distance, {1.25, -2.25, 0, 1})});
            taps.push_back({Padded(in.Plus(nearer.place, in.Like(places, outward))),
                            polynomial(distance, {-0.75, 1.5, -0.75, 0})});
            outward = 1;
        }
        return taps;
    }
};

Operand ImportGridSample(Importer& in) {
    const Operand x = IsIntegerType(in.Input().info.GetDataType()) ? in.ToFloat(in.Input()) : in.Input();
    RequireImageOfFloats(x);
    const Sizes sizes = SizesOf(x);
    Sizes grid = SizesOf(in.Input(1));
    const size_t rank = sizes.size() - 2;
    Require(grid.size() == sizes.size() ? IsEqual(grid[0], sizes[0]) & IsEqual(grid.back(), rank) : Condition(false),
            "the grid {} doesn't suit {}", grid, sizes);
    const std::string mode = in.Choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
    const std::string padding = in.Choice("padding_mode", {"zeros", "border", "reflection"});
    const Size points = CountOf(grid.Part(1, rank + 1));
    const Operand byAxis = in.Transpose(in.Reshape(in.Cast(in.Input(1), x.info), {sizes[0] * points, rank}), {1, 0});

    std::vector<Operand> places;
    std::vector<PixelTaps> taps;
    for (size_t index = 0; index < rank; ++index) {
        const GridAxis axis{in, sizes[index + 2], in.Flag("align_corners"), padding};
        // A grid names the last axis first.
        const Operand along =
            axis.InPixels(in.Reshape(in.SliceAxis(byAxis, 0, rank - 1 - index, 1), {sizes[0], points}));
        if (mode == "nearest") {
            taps.push_back({{axis.Padded(in.Unary(UnaryOperation::Round, along)), in.Like(x, 1)}});
        } else if (mode.ends_with("cubic")) {
            taps.push_back(axis.CubicTaps(along));
        } else {
            places.push_back(axis.Padded(along));
        }
    }
    const Operand image = in.ToChannelsLast(x, DataLayout::NCHW);
    const Operand samples = taps.empty() ? SampleLinearly(in, image, places) : JoinTaps(in, image, taps);
    grid.back() = sizes[1];
    in.StateOutputType(in.StatedType(0));
    return in.Convert(in.ToLayout(in.Reshape(samples, grid), DataLayout::NCHW), in.Input().info.GetDataType());
}

Operand ImportAffineGrid(Importer& in) {
    const Operand theta = in.Input();
    const Sizes sizes = NoneNegative(in.SizeList("size", 1).value_or(Sizes()), "a size");
    Require(sizes.size() > 2 ? AreEqual(SizesOf(theta), {sizes[0], sizes.size() - 2, sizes.size() - 1})
                             : Condition(false),
            "the matrices {} don't suit the size {}", theta, sizes);
    const Sizes image = sizes.Part(2, sizes.size());
    const Size points = CountOf(image);

    // Each point as a row of x, y, perhaps z, and 1.
    std::vector<Operand> columns;
    for (size_t axis = image.size(); axis-- > 0;) {
        const Operand counted = in.Counting(image[axis], theta.info.GetDataType());
        const Operand fromCentre = in.Minus(in.Plus(counted, counted), SizeLike(in, theta, image[axis] - 1));
        const Size span = in.Flag("align_corners") ? Max(image[axis] - 1, 1) : image[axis];
        const Operand line = Along(in, in.Over(fromCentre, SizeLike(in, theta, span)), axis, image.size());
        columns.push_back(in.Reshape(in.BroadcastTo(line, image), {points, 1}));
    }
    columns.push_back(in.Filled({points, 1}, theta.info, 1));
    Sizes grid = {sizes[0]};
    grid.Append(image);
    grid.push_back(image.size());
    return in.Reshape(MultiplyMatrices(in, in.Concat(columns, 1), in.Transpose(theta, {0, 2, 1})), grid);
}

/// Where a RoiAlign reads along one axis.
struct RegionSamples {
    Operand places;  ///< [regions, bins * perBin], and far outside for a sample that counts as 0
    Operand counted; ///< [regions, 1, 1]: how many samples each bin of a region has
    Size perBin;     ///< the most of those
};

/// `corner` is the column of the regions that has their start. With `repeats`, a region with fewer samples than others
/// takes its last again.
RegionSamples SamplesOfRegions(Importer& in, size_t corner, Size size, size_t bins, bool repeats) {
    const Operand x = in.Input();
    const Size regions = SizesOf(in.Input(1))[0];
    const bool isCentred =
        in.Choice("coordinate_transformation_mode",
                  {in.Opset() < 16 ? "output_half_pixel" : "half_pixel", "output_half_pixel"}) == "half_pixel";
    const auto side = [&](size_t column) {
        const Operand given = in.Reshape(in.SliceAxis(in.Input(1), 1, column, 1), {regions, 1, 1});
        return in.Minus(in.Times(given, in.Like(x, in.Real("spatial_scale", 1))), in.Like(x, isCentred ? 0.5 : 0));
    };
    const Operand one = in.Like(x, 1);
    const Operand start = side(corner);
    const Operand length = in.Minus(side(corner + 2), start);
    const Operand bin =
        in.Over(isCentred ? length : in.Binary(BinaryOperation::Maximum, length, one), SizeLike(in, x, bins));

    Size perBin = Unsigned(in.Int("sampling_ratio", 0), "sampling_ratio");
    const Operand counted =
        perBin == 0 ? in.Unary(UnaryOperation::Ceil, bin) : in.BroadcastTo(SizeLike(in, x, perBin), {regions, 1, 1});
    if (perBin == 0) {
        const Operand most = in.Binary(BinaryOperation::Maximum, in.Reduce(ReduceOperation::Max, counted, {0}), one);
        perBin = Max(SizeIn(in.Known(in.Convert(most, DataType::Signed32)), "count of samples"), 1);
    }
    Operand sample = in.Counting(perBin, x.info.GetDataType());
    sample = repeats ? in.Binary(BinaryOperation::Minimum, sample,
                                 in.Activate(ActivationFunction::ReLu, in.Minus(counted, one)))
                     : sample;
    const Operand binStart =
        in.Plus(start, in.Times(in.Reshape(in.Counting(bins, x.info.GetDataType()), {bins, 1}), bin));
    const Operand given = in.Plus(binStart, in.Over(in.Times(in.Plus(sample, in.Like(x, 0.5)), bin), counted));

    // Up to a pixel outside, the edge's value holds.
    const Operand outside = in.Like(x, -std::numeric_limits<double>::infinity());
    Operand places = WithinImage(in, given, size);
    for (const Operand& isRead : {Compare(in, ComparisonOperation::GreaterOrEqual, given, in.Like(x, -1)),
                                  Compare(in, ComparisonOperation::LessOrEqual, given, SizeLike(in, x, size)),
                                  Compare(in, ComparisonOperation::Less, sample, counted)}) {
        places = Choose(in, isRead, places, outside);
    }
    return {in.Reshape(places, {regions, perBin * bins}), in.Binary(BinaryOperation::Maximum, counted, one), perBin};
}

Operand ImportRoiAlign(Importer& in) {
    const Operand x = in.Input();
    RequireImageOfFloats(x);
    const Sizes sizes = SizesOf(x);
    const Size regions = CountOf(in.Input(2));
    Require(AreEqual(SizesOf(in.Input(1)), {regions, 4}) & (sizes.size() == 4),
            "the input {} must have 4 dimensions, and the regions {} four numbers for each batch index", x,
            in.Input(1));
    const bool isMax = in.Choice("mode", {"avg", "max"}) == "max";
    const size_t height = Unsigned(in.Int("output_height", 1), "output_height");
    const size_t width = Unsigned(in.Int("output_width", 1), "output_width");
    const RegionSamples down = SamplesOfRegions(in, 1, sizes[2], height, isMax);
    const RegionSamples across = SamplesOfRegions(in, 0, sizes[3], width, isMax);

    const Sizes all = {regions, down.perBin * height, across.perBin * width};
    const auto forEachSample = [&](const Operand& values, Size rows, Size columns) {
        return in.Reshape(in.BroadcastTo(in.Reshape(values, {regions, rows, columns}), all), {1, CountOf(all)});
    };
    const Operand rows = forEachSample(down.places, all[1], 1);
    const Operand columns = forEachSample(across.places, 1, all[2]);
    const Operand image = in.ToChannelsLast(x, DataLayout::NCHW);
    Operand samples;
    if (sizes[0] == 1 && !isMax) {
        samples = SampleLinearly(in, image, {rows, columns});
    } else {
        // The batch is one more axis to read along. ONNX's largest is that of the weighted pixels, and not of their
        // sums.
        const PixelTaps items = {{forEachSample(in.Cast(in.Input(2), x.info), 1, 1), in.Like(x, 1)}};
        samples = JoinTaps(in, in.Reshape(image, {1, sizes[0], sizes[2], sizes[3], sizes[1]}),
                           {items, LinearTaps(in, rows), LinearTaps(in, columns)},
                           isMax ? BinaryOperation::Maximum : BinaryOperation::Add);
    }
    samples = in.Reshape(samples, {regions * height, down.perBin, width, across.perBin, sizes[1]});
    const Operand joined = in.Reshape(in.Reduce(isMax ? ReduceOperation::Max : ReduceOperation::Sum, samples, {1, 3}),
                                      {regions, height * width, sizes[1]});
    const Operand bins = isMax ? joined : in.Over(joined, in.Times(down.counted, across.counted));
    return in.ToLayout(in.Reshape(bins, {regions, height, width, sizes[1]}), DataLayout::NCHW);
}

/// Each window's samples become the channels of one pixel, for a convolution of one tap.
Operand ImportDeformConv(Importer& in) {
    const Operand x = in.Input();
    RequireImageOfFloats(x);
    const Sizes sizes = SizesOf(x);
    const Sizes filter = SizesOf(in.Input(1));
    Windows windows = StatedWindows(in, ImageOf(x), ImageOf(in.Input(1)).Numbers());
    const size_t rank = windows.size();
    const size_t parts = Unsigned(in.Int("offset_group", 1), "offset_group");
    const Size taps = CountOf(filter.Part(2, filter.size()));
    Sizes output = {sizes[0], taps * parts * rank};
    std::vector<Operand> regular;
    for (Sliding& window : windows) {
        window = Slide(window);
        output.push_back(window.output);
        regular.push_back(PlacesOfTaps(in, window));
    }
    Require(parts > 0 ? AreEqual(SizesOf(in.Input(2)), output) & IsEqual(sizes[1] % parts, 0) : Condition(false),
            "the offsets {} in {} groups don't suit {} and the weights {}", in.Input(2), parts, sizes, filter);

    // Each group of offsets has an image of its own.
    const Size images = sizes[0] * parts;
    const Size depth = sizes[1] / parts;
    const Size pixels = CountOf(output.Part(2, output.size()));
    const Operand offsets = in.Transpose(in.Reshape(in.Input(2), {images, taps, rank, pixels}), {2, 0, 3, 1});
    std::vector<Operand> places;
    for (size_t axis = 0; axis < rank; ++axis) {
        Sizes onlyThis(rank, 0);
        onlyThis[axis] = 1;
        const Operand moved =
            in.Plus(in.SliceAxis(offsets, 0, axis, 1), in.Cast(TableOfTaps(in, regular, onlyThis), x.info));
        places.push_back(in.Reshape(moved, {images, pixels * taps}));
    }
    Sizes split = {images, depth};
    split.Append(ImageOf(x));
    Operand samples = in.Reshape(SampleLinearly(in, in.ToChannelsLast(in.Reshape(x, split), DataLayout::NCHW), places),
                                 {sizes[0], parts, pixels, taps, depth});
    if (const std::optional<Operand> mask = in.Optional(4)) {
        samples =
            in.Times(samples, in.Transpose(in.Reshape(*mask, {sizes[0], parts, taps, pixels, 1}), {0, 1, 3, 2, 4}));
    }
    const Operand line = in.Reshape(in.Transpose(samples, {0, 2, 1, 4, 3}), {sizes[0], pixels, sizes[1] * taps});
    const Operand sums =
        ConvolveWith(in, in.ToLayout(line, DataLayout::NCHW), in.Reshape(in.Input(1), {filter[0], filter[1] * taps, 1}),
                     {Sliding{.input = pixels}}, Unsigned(in.Int("group", 1), "the count of groups"));
    output[1] = filter[0];
    return in.Reshape(WithChannelBias(in, sums, in.Optional(3)), output);
}

constexpr Operator kSampling[] = {
    {"AffineGrid", ImportAffineGrid},
    {"DeformConv", ImportDeformConv},
    {"GridSample", ImportGridSample},
    {"RoiAlign", ImportRoiAlign},
};

} // namespace

std::span<const Operator> SamplingOperators() { return kSampling; }

} // namespace tenon::onnx
