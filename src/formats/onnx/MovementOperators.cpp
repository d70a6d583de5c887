#include "formats/onnx/Operators.hpp"

#include <algorithm>

namespace tenon::onnx {
namespace {

using namespace armnn;

Operand ImportConcat(Importer& in) {
    std::vector<Operand> parts = in.Inputs();
    const Operand first = parts[0];
    std::erase_if(parts, [](const Operand& part) { return SizesOf(part) == Sizes{0}; }); // as PyTorch starts a list
    const int64_t axis = in.Int("axis");
    parts.resize(std::max<size_t>(parts.size(), 1), first);
    return parts.size() == 1 ? parts[0] : Concatenate(in, parts, axis);
}

/// The tensor in an attribute, whose type the node's output has.
Operand ValueOf(Importer& in, const AttributeProto& attribute) {
    Operand value = in.Tensor(attribute.t());
    in.StateOutputType(TypeOf(attribute.t().data_type()), FindNarrowType(attribute.t().data_type()));
    return value;
}

Operand ImportConstant(Importer& in) {
    if (const AttributeProto* tensor = in.Attribute("value", AttributeProto::TENSOR)) {
        return ValueOf(in, *tensor);
    }
    if (const AttributeProto* reals = in.Attribute("value_floats", AttributeProto::FLOATS)) {
        return in.Floats({static_cast<size_t>(reals->floats_size())}, {reals->floats().begin(), reals->floats().end()});
    }
    if (const std::optional<Numbers> numbers = in.List("value_ints")) {
        return in.Integers({numbers->size()}, *numbers, DataType::Signed64);
    }
    const AttributeProto* number = in.Attribute("value_int", AttributeProto::INT);
    return number != nullptr ? in.Integers({}, {number->i()}, DataType::Signed64)
                             : in.Scalar(in.Real("value_float", 0));
}

Operand ImportConstantOfShape(Importer& in) {
    const AttributeProto* value = in.Attribute("value", AttributeProto::TENSOR);
    return in.BroadcastTo(value != nullptr ? in.Reshape(ValueOf(in, *value), {}) : in.Scalar(0),
                          NoneNegative(SizesIn(in.Known(0), "shape"), "a size"));
}

template <bool ToSpace>
Operand MoveBlocks(Importer& in) {
    const Sizes d = SizesOf(in.Input());
    const size_t block = Unsigned(in.Int("blocksize"), "the block's size");
    const bool isDepthFirst = in.Choice("mode", {"DCR", "CRD"}) == "DCR";
    Require(d.size() == 4 && block > 0, "the input must have 4 dimensions, and the block a size");
    if (ToSpace) {
        const Size depth = d[1] / (block * block);
        const Operand blocks = in.Reshape(in.Input(), isDepthFirst ? Sizes{d[0], block, block, depth, d[2], d[3]}
                                                                   : Sizes{d[0], depth, block, block, d[2], d[3]});
        return in.Reshape(in.Transpose(blocks, isDepthFirst ? Dims{0, 3, 4, 1, 5, 2} : Dims{0, 1, 4, 2, 5, 3}),
                          {d[0], depth, d[2] * block, d[3] * block});
    }
    const Operand blocks = in.Reshape(in.Input(), {d[0], d[1], d[2] / block, block, d[3] / block, block});
    return in.Reshape(in.Transpose(blocks, isDepthFirst ? Dims{0, 3, 5, 1, 2, 4} : Dims{0, 1, 3, 5, 2, 4}),
                      {d[0], d[1] * block * block, d[2] / block, d[3] / block});
}

Operand ImportExpand(Importer& in) {
    const Sizes wanted = NoneNegative(SizesIn(in.Known(1), "shape"), "a size");
    return in.BroadcastTo(in.Input(), BroadcastSizes(SizesOf(in.Input()), wanted));
}

Operand ImportFlatten(Importer& in) {
    const Sizes dims = SizesOf(in.Input());
    const int64_t axis = in.Int("axis", 1);
    const size_t cut = axis == std::ssize(dims) ? dims.size() : AxisAmong(axis, dims.size());
    return in.Reshape(in.Input(), {CountOf(dims.Part(0, cut)), CountOf(dims.Part(cut, dims.size()))});
}

Operand ImportIdentity(Importer& in) { return in.Yield({in.ValueAt(0)}); }

Operand PadWith(Importer& in, Operand x, const Margins& margins, const Operand& value) {
    if (IsExactFloat(value)) {
        PadDescriptor pad;
        pad.m_PadValue = PadValueOf(value, x.info);
        SetMargins(pad, "PadList", margins);
        return in.Add(LayerType::Pad, pad, {x});
    }
    for (size_t axis = 0; axis < margins.size(); ++axis) {
        const auto border = [&](Size size) {
            Sizes sizes = SizesOf(x);
            sizes[axis] = size;
            return in.BroadcastTo(in.Reshape(value, {}), sizes);
        };
        x = in.Concat({border(margins[axis].before), x, border(margins[axis].after)}, axis);
    }
    return x;
}

/// Pads one axis with x's own elements. `mode` is "edge", "reflect" or "wrap".
Operand PadWithOwn(Importer& in, const Operand& x, size_t axis, Margin margin, const std::string& mode) {
    const auto number = [&](Size value) { return in.SizeTensor({}, {value}); };
    const Size size = SizesOf(x)[axis];
    const Operand places = in.Minus(in.Counting(margin.before + size + margin.after), number(margin.before));
    if (mode == "edge") {
        const Operand fromStart = in.Binary(BinaryOperation::Maximum, places, number(0));
        return in.Gather(x, axis, in.Binary(BinaryOperation::Minimum, fromStart, number(size - 1)));
    }
    const Operand period = number(Max(mode == "wrap" ? size : 2 * size - 2, 1));
    const Operand phases = FloorMod(in, places, period);
    return in.Gather(x, axis,
                     mode == "wrap" ? phases : in.Binary(BinaryOperation::Minimum, phases, in.Minus(period, phases)));
}

Operand ImportPad(Importer& in) {
    Operand x = in.Input();
    const size_t rank = RankOf(x);
    const std::string mode = in.Choice("mode", {"constant", "reflect", "edge", "wrap"});
    const Operand value = in.Optional(2).value_or(in.Like(x, in.Real("value", 0)));
    const Sizes pads = in.SizeList("pads", 1).value_or(Sizes());
    const std::optional<Numbers> named = in.List("axes", 3);
    const Dims axes = named ? AxesAmong(*named, rank) : AxesFrom(0, rank);
    Require(
        pads.size() == 2 * axes.size() &&
            std::ranges::all_of(pads, [](Size pad) { return pad.IsFree() || std::in_range<int32_t>(pad.Number()); }),
        "there must be two pads of 32 bits for each of the {} axes", axes.size());

    Margins margins(rank);
    for (size_t index = 0; index < axes.size(); ++index) {
        const size_t axis = axes[index];
        const Size before = pads[index];
        const Size after = pads[index + axes.size()];
        const Size size = SizesOf(x)[axis];
        const Size rest = size + Min(before, 0) + Min(after, 0);
        if (mode == "constant" && !(rest >= 0).IsSure() && Max(before, 0) + Max(after, 0) != 0) {
            // One end may cut off more than there is, and so cut into the padding of the other.
            const Size total = NotNegative(size + before + after, "what the pads leave");
            x = in.SliceAxis(x, axis, Min(0 - Min(before, 0), size), Max(rest, 0));
            margins[axis].before = Min(Max(before, 0), total);
            margins[axis].after = total - Max(rest, 0) - margins[axis].before;
            continue;
        }
        const Size left = NotNegative(rest, "what the pads leave");
        x = in.SliceAxis(x, axis, 0 - Min(before, 0), left);
        margins[axis] = {Max(before, 0), Max(after, 0)};
        if (mode != "constant" && left != 0 && margins[axis] != Margin()) {
            x = PadWithOwn(in, x, axis, std::exchange(margins[axis], {}), mode);
        }
    }
    return margins == Margins(rank) ? x : PadWith(in, x, margins, value);
}

Operand ImportRange(Importer& in) {
    in.Ignore("stash_type");
    return Range(in, in.Input(), in.Input(1), in.Input(2));
}

/// A 0 copies the input's size only where the model or its data state it. A free size that happens to be 0 stays that.
Operand ImportReshape(Importer& in) {
    const Sizes sizes = SizesOf(in.Input());
    Sizes wanted = SizesIn(in.Known(1), "shape");
    const bool allowsZero = in.Flag("allowzero");
    for (size_t axis = 0; !allowsZero && axis < std::min(wanted.size(), sizes.size()); ++axis) {
        wanted[axis] = Select(IsMark(wanted[axis], 0), sizes[axis], wanted[axis]);
    }
    return in.Reshape(in.Input(), FitShape(wanted, CountOf(sizes)));
}

Operand ImportShape(Importer& in) {
    const Sizes sizes = SizesOf(in.Input());
    const int64_t rank = std::ssize(sizes);
    const Size start = PlaceWithin(in.Int("start", 0), rank, 0, rank);
    const Size end = PlaceWithin(in.Int("end", rank), rank, start, rank);
    const Sizes some = sizes.Part(static_cast<size_t>(start.Number()), static_cast<size_t>(end.Number()));
    return in.SizeTensor({some.size()}, some, DataType::Signed64);
}

Operand ImportSize(Importer& in) { return in.Long(CountOf(in.Input())); }

/// Takes `counts` elements along each axis, `steps` apart, in one layer.
Operand SliceForwards(Importer& in, const Operand& x, const Sizes& begins, const Sizes& counts,
                      const std::vector<int>& steps) {
    if (std::ranges::all_of(steps, [](int step) { return step == 1; })) {
        return in.Slice(x, begins, counts);
    }
    Sizes ends;
    for (size_t axis = 0; axis < steps.size(); ++axis) {
        ends.push_back(Max(begins[axis] + (counts[axis] - 1) * steps[axis] + 1, 0));
    }
    StridedSliceDescriptor slice;
    SetField(slice, "Begin", begins);
    SetField(slice, "End", ends);
    slice.m_Stride = steps;
    return in.Reshape(in.Add(LayerType::StridedSlice, slice, {x}), counts);
}

Operand ImportSlice(Importer& in) {
    Operand x = in.Input();
    const Sizes starts = in.SizeList("starts", 1).value_or(Sizes());
    const Sizes ends = in.SizeList("ends", 2).value_or(Sizes());
    const std::optional<Numbers> named = in.List("axes", 3);
    const Dims axes = named ? AxesAmong(*named, RankOf(x)) : AxesFrom(0, std::min(starts.size(), RankOf(x)));
    const Numbers steps = in.List("steps", 4).value_or(Numbers(axes.size(), 1));
    Require(starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size() &&
                std::ranges::count(steps, 0) == 0,
            "each axis must have a start, an end and a step that is not 0");
    const bool isOnePass = axes.size() > 1 && std::ranges::min(steps) > 0;
    Sizes begins(RankOf(x));
    Sizes counts = SizesOf(x);
    std::vector<int> strides(RankOf(x), 1);
    for (size_t index = 0; index < axes.size(); ++index) {
        const Size size = SizesOf(x)[axes[index]];
        const int64_t step = std::clamp<int64_t>(steps[index], -INT32_MAX, INT32_MAX);
        const Size last = step > 0 ? size : size - 1;
        const Size start = PlaceWithin(starts[index], size, Min(0, last), last);
        const Size span = PlaceWithin(ends[index], size, step > 0 ? 0 : -1, last) - start;
        const Size count = DivideUp(Max(step > 0 ? span : 0 - span, 0), Size(std::abs(step)));
        if (isOnePass) {
            begins[axes[index]] = start;
            counts[axes[index]] = count;
            strides[axes[index]] = count == 0 || count == 1 ? 1 : static_cast<int>(step);
        } else {
            x = Stepping(in, x, axes[index], start, count, step);
        }
    }
    return isOnePass ? SliceForwards(in, x, begins, counts, strides) : x;
}

Operand ImportSplit(Importer& in) {
    const size_t axis = AxisAmong(in.Int("axis", 0), RankOf(in.Input()));
    const Size size = SizesOf(in.Input())[axis];
    const size_t count = in.OutputCount();
    Require(count > 0, "it has no output");
    in.Expect("num_outputs", static_cast<int64_t>(count));
    Sizes sizes(count, DivideUp(size, Size(count)));
    sizes.back() = Max(size - sizes[0] * (count - 1), 0);
    if (const std::optional<Sizes> given = in.SizeList("split", 1)) {
        sizes = NoneNegative(*given, "a size");
    }
    Require(sizes.size() == count, "there are {} sizes for {} outputs", sizes.size(), count);
    const std::vector<Operand> parts = SplitAxis(in, in.Input(), axis, sizes);
    in.SetOutputs(0, parts);
    return parts[0];
}

Operand ImportSqueeze(Importer& in) {
    return in.Reshape(in.Input(), Squeezed(SizesOf(in.Input()), in.List("axes", 1).value_or(Numbers())));
}

Operand ImportTile(Importer& in) {
    TileDescriptor tile;
    SetField(tile, "Multiples", NoneNegative(SizesIn(in.Known(1), "repeats"), "a repeat"));
    return in.Add(LayerType::Tile, tile, {in.Input()});
}

Operand ImportTranspose(Importer& in) {
    const size_t rank = RankOf(in.Input());
    Dims axes = AxesFrom(0, rank);
    std::ranges::reverse(axes);
    if (const std::optional<Numbers> given = in.List("perm")) {
        axes = AxesAmong(*given, rank);
    }
    Require(axes.size() == rank, "perm must name each of the {} axes", rank);
    return in.Transpose(in.Input(), axes);
}

Operand ImportUnsqueeze(Importer& in) {
    Sizes dims = SizesOf(in.Input());
    const Numbers named = in.List("axes", 1).value_or(Numbers());
    Require(named.size() <= MaxNumOfTensorDimensions, "{} new axes are too many", named.size());
    Dims axes = AxesAmong(named, dims.size() + named.size());
    std::ranges::sort(axes);
    for (const size_t axis : axes) {
        dims.insert(dims.begin() + static_cast<ptrdiff_t>(axis), 1);
    }
    return in.Reshape(in.Input(), dims);
}

constexpr Operator kMovement[] = {
    {"Concat", ImportConcat},
    {"Constant", ImportConstant},
    {"ConstantOfShape", ImportConstantOfShape},
    {"DepthToSpace", MoveBlocks<true>},
    {"Expand", ImportExpand},
    {"Flatten", ImportFlatten},
    {"Identity", ImportIdentity},
    {"Pad", ImportPad},
    {"Range", ImportRange},
    {"Reshape", ImportReshape},
    {"Shape", ImportShape},
    {"Size", ImportSize},
    {"Slice", ImportSlice},
    {"SpaceToDepth", MoveBlocks<false>},
    {"Split", ImportSplit},
    {"Squeeze", ImportSqueeze},
    {"Tile", ImportTile},
    {"Transpose", ImportTranspose},
    {"Unsqueeze", ImportUnsqueeze},
};

} // namespace

Operand Along(Importer& in, const Operand& values, size_t axis, size_t rank) {
    Require(axis < rank, "the input has no axis {}", axis);
    Sizes dims(rank - axis, 1);
    dims[0] = CountOf(values);
    return in.Reshape(values, dims[0] == 1 ? Sizes() : dims);
}

Operand Stepping(Importer& in, const Operand& x, size_t axis, Size start, Size count, int64_t step) {
    if (step > 0) {
        return in.SliceAxis(x, axis, start, count, static_cast<size_t>(step));
    }
    const Operand distances = in.Times(in.Counting(count), in.Integers({}, {step}));
    return in.Gather(x, axis, in.Plus(distances, in.SizeTensor({}, {start})));
}

Operand Reversed(Importer& in, const Operand& x, size_t axis) {
    const Size size = SizesOf(x)[axis];
    return Stepping(in, x, axis, size - 1, size, -1);
}

std::span<const Operator> MovementOperators() { return kMovement; }

} // namespace tenon::onnx
