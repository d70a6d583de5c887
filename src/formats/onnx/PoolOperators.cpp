#include "formats/onnx/Operators.hpp"
#include "formats/onnx/Windows.hpp"

#include <algorithm>
#include <limits>

// Poolings, and the two operators that put windows back into an image.
namespace tenon::onnx {
namespace {

using namespace armnn;

OutputShapeRounding RoundingOfPool(Importer& in) {
    return in.Flag("ceil_mode") && AutoPad(in) == "NOTSET" ? OutputShapeRounding::Ceiling : OutputShapeRounding::Floor;
}

/// With their output sizes.
Windows WindowsOfPool(Importer& in, const Operand& x) {
    const Sizes image = ImageOf(x);
    Windows windows = SlidingWindows(in, image, PerAxis(in, "kernel_shape", image.size(), 0));
    for (Sliding& window : windows) {
        window = SlidePool(window, RoundingOfPool(in));
    }
    return windows;
}

/// The sum or the largest of each window along one axis, from a strided slice for each tap.
Operand JoinedSlices(Importer& in, const Operand& x, size_t axis, const Sliding& window, BinaryOperation join) {
    constexpr int64_t kMostTaps = 256;
    Require(window.taps <= kMostTaps, "the window has {} taps, and with these attributes the most is {}", window.taps,
            kMostTaps);
    Margins margins(RankOf(x));
    margins[axis] = {window.padBefore, window.padAfter + window.stride};
    PadDescriptor pad;
    pad.m_PadValue = join == BinaryOperation::Add ? 0 : -std::numeric_limits<float>::infinity();
    SetMargins(pad, "PadList", margins);
    const Operand padded = in.Add(LayerType::Pad, pad, {x});
    Operand joined = in.SliceAxis(padded, axis, 0, window.output, window.stride);
    for (int64_t tap = 1; tap < window.taps.Number(); ++tap) {
        joined = in.Binary(join, joined,
                           in.SliceAxis(padded, axis, Size(tap) * window.dilation, window.output, window.stride));
    }
    return joined;
}

Operand DilatedAverage(Importer& in, const Operand& x, size_t axis, const Sliding& window) {
    Sliding counted = window;
    if (in.Flag("count_include_pad")) {
        counted.input = window.padBefore + window.input + window.padAfter;
        counted.padBefore = counted.padAfter = 0;
    }
    const Operand counts = JoinedSlices(in, in.Filled({counted.input}, x.info, 1), 0, counted, BinaryOperation::Add);
    return in.Over(JoinedSlices(in, x, axis, window, BinaryOperation::Add), Along(in, counts, axis, RankOf(x)));
}

/// Like strides of a tensor of this shape. If `isColumnMajor`, its first axis is the contiguous one.
Sizes StepsOfAxes(const Sizes& sizes, bool isColumnMajor = false) {
    Sizes steps;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
        steps.push_back(CountOf(isColumnMajor ? sizes.Part(0, axis) : sizes.Part(axis + 1, sizes.size())));
    }
    return steps;
}

/// PlacesOfTaps, with the nearest tap in the image in place of each that is in the padding.
Operand TapsInImage(Importer& in, const Sliding& window) {
    const Operand places = PlacesOfTaps(in, window);
    const Operand dilation = in.Long(window.dilation);
    const Operand last = in.Long(window.input - 1);
    const Operand highest = in.Minus(last, FloorMod(in, in.Minus(last, places), dilation));
    const Operand lowered = in.Binary(BinaryOperation::Minimum, places, highest);
    const Operand raised = in.Binary(BinaryOperation::Maximum, lowered, FloorMod(in, places, dilation));
    return in.Binary(BinaryOperation::Minimum, raised, last);
}

/// Where in all of x the first of each window's largest values is.
Operand PlacesOfLargest(Importer& in, const Operand& x) {
    const Sizes image = ImageOf(x);
    const Size planes = SizesOf(x)[0] * SizesOf(x)[1];
    Sizes output = SizesOf(x).Part(0, 2);
    std::vector<Operand> taps;
    for (const Sliding& window : WindowsOfPool(in, x)) {
        taps.push_back(TapsInImage(in, window));
        output.push_back(window.output);
    }
    const Operand table = TableOfTaps(in, taps, StepsOfAxes(image));
    const Size windows = SizesOf(table)[0];
    const Operand values = in.Gather(in.Reshape(x, {planes, CountOf(image)}), 1, table);
    const Operand tap = in.Reshape(Search(in, ArgMinMaxFunction::Max, values, 2), {planes, windows});
    const Operand entry = in.Plus(tap, in.Times(Counting(in, windows), in.Long(SizesOf(table)[1])));
    const Operand named = in.Flag("storage_order") ? TableOfTaps(in, taps, StepsOfAxes(image, true)) : table;
    const Operand starts = in.Times(in.Reshape(Counting(in, planes), {planes, 1}), in.Long(CountOf(image)));
    return in.Reshape(in.Plus(in.Gather(in.Reshape(named, {CountOf(named)}), 0, entry), starts), output);
}

Operand ImportAveragePool(Importer& in) { return Pooled(in, PoolingAlgorithm::Average, in.Input()); }

Operand ImportMaxPool(Importer& in) {
    in.Ignore("storage_order"); // of the indices
    if (in.OutputCount() > 1) {
        in.SetOutputs(1, {PlacesOfLargest(in, in.Input())});
    }
    return Pooled(in, PoolingAlgorithm::Max, in.Input());
}

/// The p-th root of what `sum` makes of the p-th powers of the input's sizes.
template <typename Sum>
Operand NormOfOrder(Importer& in, Sum sum) {
    const Operand x = in.Input();
    const auto order = static_cast<double>(in.Int("p", 2));
    Require(order > 0, "p must be positive");
    if (order == 2) {
        return in.Unary(UnaryOperation::Sqrt, sum(in.Times(x, x)));
    }
    const Operand powers = in.Binary(BinaryOperation::Power, in.Unary(UnaryOperation::Abs, x), in.Like(x, order));
    return in.Binary(BinaryOperation::Power, sum(powers), in.Like(x, 1 / order));
}

Operand ImportLpPool(Importer& in) {
    return NormOfOrder(in, [&](Operand x) {
        for (size_t axis = 2; const Sliding& window : WindowsOfPool(in, in.Input())) {
            x = JoinedSlices(in, x, axis++, window, BinaryOperation::Add);
        }
        return x;
    });
}

Operand ImportGlobalLpPool(Importer& in) {
    Require(RankOf(in.Input()) > 2, "the input must have 3 dimensions or more");
    return NormOfOrder(in,
                       [&](const Operand& x) { return in.Reduce(ReduceOperation::Sum, x, AxesFrom(2, RankOf(x))); });
}

/// `count` rows of zeros, into which each row of `values` goes at its place.
Operand ScatteredRows(Importer& in, Size count, const Operand& places, const Operand& values,
                      ScatterNdFunction function) {
    return in.Add(
        LayerType::ScatterNd, ScatterNdDescriptor(function, true),
        {in.Filled({count, SizesOf(values)[1]}, values.info, 0), in.Reshape(places, {CountOf(places), 1}), values});
}

Operand ImportMaxUnpool(Importer& in) {
    const Operand x = in.Input();
    Require(RankOf(x) > 2, "the input must have 3 dimensions or more");
    const Sizes image = SizesOf(x).Part(2, RankOf(x));
    Sizes output = SizesOf(x).Part(0, 2);
    for (const Sliding& window : StatedWindows(in, image, PerAxis(in, "kernel_shape", image.size(), 0))) {
        output.push_back((window.input - 1) * window.stride + window.taps - window.padBefore - window.padAfter);
    }
    output = NoneNegative(in.SizeList("output_shape", 2).value_or(output), "a size of the output");
    Require(AreEqual(SizesOf(in.Input(1)), SizesOf(x)), "the indices {} must have the shape of {}", in.Input(1), x);
    const Operand values = in.Reshape(x, {CountOf(x), 1});
    return in.Reshape(ScatteredRows(in, CountOf(output), in.Input(1), values, ScatterNdFunction::Update), output);
}

/// The windows are added into the image with its padding, which is then cut off.
Operand ImportCol2Im(Importer& in) {
    const Sizes sizes = SizesOf(in.Input());
    const Sizes image = NoneNegative(in.SizeList("image_shape", 1).value_or(Sizes()), "a size of the image");
    const Dims block = DimsFrom(in.List("block_shape", 2).value_or(Numbers()), "a size of the block");
    Require(sizes.size() == 3 && !image.empty() && block.size() == image.size(),
            "the input {} must have 3 dimensions, and the block as many as the image", sizes);
    Sizes padded;
    Sizes begin;
    std::vector<Operand> taps;
    for (const Sliding& stated : StatedWindows(in, image, block)) {
        padded.push_back(stated.padBefore + stated.input + stated.padAfter);
        begin.push_back(stated.padBefore);
        taps.push_back(in.Plus(PlacesOfTaps(in, Slide(stated)), in.Long(stated.padBefore)));
    }
    const Operand table = TableOfTaps(in, taps, StepsOfAxes(padded));
    const Size tapCount = SizesOf(table)[1];
    Require(IsEqual(sizes[1] % tapCount, 0) & IsEqual(sizes[2], SizesOf(table)[0]),
            "the input {} doesn't hold {} blocks of {} values for each channel", sizes, SizesOf(table)[0], tapCount);
    const Size channels = sizes[1] / tapCount;
    const Size planes = sizes[0] * channels;
    const Operand values = in.Transpose(in.Reshape(in.Input(), {planes, tapCount, sizes[2]}), {2, 1, 0});
    const Operand sums =
        ScatteredRows(in, CountOf(padded), table, in.Reshape(values, {CountOf(table), planes}), ScatterNdFunction::Add);

    padded.insert(padded.begin(), {sizes[0], channels});
    begin.insert(begin.begin(), 2, 0);
    Sizes output = {sizes[0], channels};
    output.Append(image);
    return in.Slice(in.Reshape(in.Transpose(sums, {1, 0}), padded), begin, output);
}

constexpr Operator kPool[] = {
    {"AveragePool", ImportAveragePool}, {"Col2Im", ImportCol2Im},   {"GlobalLpPool", ImportGlobalLpPool},
    {"LpPool", ImportLpPool},           {"MaxPool", ImportMaxPool}, {"MaxUnpool", ImportMaxUnpool},
};

} // namespace

Operand Pooled(Importer& in, PoolingAlgorithm algorithm, const Operand& input) {
    Operand x = in.ToFloat(input);
    const Windows windows = WindowsOfPool(in, x);
    const auto pool = [&](const Operand& pixels, const Sliding& y, const Sliding& across) {
        auto descriptor = Described<Pooling2dDescriptor>(y, across);
        descriptor.m_PoolType = algorithm;
        SetField(descriptor, "PoolHeight", y.taps);
        SetField(descriptor, "PoolWidth", across.taps);
        descriptor.m_OutputShapeRounding = RoundingOfPool(in);
        descriptor.m_PaddingMethod = in.Flag("count_include_pad") ? PaddingMethod::IgnoreValue : PaddingMethod::Exclude;
        return in.Add(LayerType::Pooling2d, descriptor, {pixels});
    };

    if (std::ranges::any_of(windows, [](const Sliding& window) { return window.dilation > 1; })) {
        for (size_t axis = 2; const Sliding& window : windows) {
            x = algorithm == PoolingAlgorithm::Max ? JoinedSlices(in, x, axis, window, BinaryOperation::Maximum)
                                                   : DilatedAverage(in, x, axis, window);
            ++axis;
        }
    } else if (windows.size() == 3) {
        x = AsImage(in, x);
        for (size_t axis = 1; const Sliding& window : windows) {
            Sizes dims = SizesOf(x);
            const auto [outer, length, inner] = AroundAxis(dims, axis);
            x = pool(in.Reshape(x, {outer, length, 1, inner}), window, {});
            dims[axis++] = SizesOf(x)[1];
            x = in.Reshape(x, dims);
        }
        x = FromImage(in, x, 3);
    } else {
        x = FromImage(in, pool(AsImage(in, x), windows.size() == 1 ? Sliding() : windows[0], windows.back()),
                      windows.size());
    }
    return in.Convert(x, input.info.GetDataType());
}

std::span<const Operator> PoolOperators() { return kPool; }

} // namespace tenon::onnx
