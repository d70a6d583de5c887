#include "formats/onnx/Operators.hpp"

#include <tenon/backend/Broadcast.hpp>

#include <algorithm>

namespace tenon::onnx {
namespace {

using namespace armnn;

/// A place that may count from the end, brought within bounds.
int64_t Clamped(int64_t place, int64_t size, int64_t lowest, int64_t highest) {
    return std::max(std::min(place < 0 ? place + size : place, highest), lowest);
}

Operand ImportConcat(Importer& in) {
    std::vector<Operand> parts = in.Inputs();
    const Operand first = parts[0];
    std::erase_if(parts, [](const Operand& part) { return DimsOf(part) == Dims{0}; }); // as PyTorch starts a list
    const int64_t axis = in.Int("axis");
    parts.resize(std::max<size_t>(parts.size(), 1), first);
    return parts.size() == 1 ? parts[0] : Concatenate(in, parts, axis);
}

/// The tensor in an attribute, whose type the node's output has.
Operand ValueOf(Importer& in, const AttributeProto& attribute) {
    Operand value = in.Tensor(attribute.t());
    in.StateOutputType(TypeOf(attribute.t().data_type()));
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
                          SizesOf(IntegersOf(in.Input(), "shape"), "a size"));
}

template <bool ToSpace>
Operand MoveBlocks(Importer& in) {
    const Dims d = DimsOf(in.Input());
    const size_t block = Unsigned(in.Int("blocksize"), "the block's size");
    const bool isDepthFirst = in.Choice("mode", {"DCR", "CRD"}) == "DCR";
    Require(d.size() == 4 && block > 0, "the input must have 4 dimensions, and the block a size");
    if (ToSpace) {
        const size_t depth = d[1] / (block * block);
        const Operand blocks = in.Reshape(in.Input(), isDepthFirst ? Dims{d[0], block, block, depth, d[2], d[3]}
                                                                   : Dims{d[0], depth, block, block, d[2], d[3]});
        return in.Reshape(in.Transpose(blocks, isDepthFirst ? Dims{0, 3, 4, 1, 5, 2} : Dims{0, 1, 4, 2, 5, 3}),
                          {d[0], depth, d[2] * block, d[3] * block});
    }
    const Operand blocks = in.Reshape(in.Input(), {d[0], d[1], d[2] / block, block, d[3] / block, block});
    return in.Reshape(in.Transpose(blocks, isDepthFirst ? Dims{0, 3, 5, 1, 2, 4} : Dims{0, 1, 3, 5, 2, 4}),
                      {d[0], d[1] * block * block, d[2] / block, d[3] / block});
}

Operand ImportExpand(Importer& in) {
    const Dims wanted = SizesOf(IntegersOf(in.Input(1), "shape"), "a size");
    return in.BroadcastTo(in.Input(), BroadcastDims(DimsOf(in.Input()), wanted).value_or(wanted));
}

Operand ImportFlatten(Importer& in) {
    const Dims dims = DimsOf(in.Input());
    const int64_t axis = in.Int("axis", 1);
    const auto cut = dims.begin() + (axis == std::ssize(dims) ? axis : AxisAmong(axis, dims.size()));
    return in.Reshape(in.Input(), {ElementCount({dims.begin(), cut}), ElementCount({cut, dims.end()})});
}

Operand ImportIdentity(Importer& in) { return in.Input(); }

/// Exporters write these for tests of shapes.
Operand ImportIf(Importer& in) {
    const bool holds = IntegerOf(in.Convert(in.Input(), DataType::Signed32), "condition") != 0;
    in.Ignore(holds ? "else_branch" : "then_branch");
    const AttributeProto* branch = in.Attribute(holds ? "then_branch" : "else_branch", AttributeProto::GRAPH);
    Require(branch != nullptr && !branch->g().output().empty(), "a branch is missing");
    const std::vector<Operand> results = in.Inline(branch->g());
    in.SetOutputs(0, results);
    return results[0];
}

Operand PadWith(Importer& in, Operand x, const fields::Pairs& amounts, const Operand& value) {
    if (IsExactFloat(value)) {
        return in.Add(LayerType::Pad, PadDescriptor(amounts, PadValueOf(value, x.info)), {x});
    }
    for (size_t axis = 0; axis < amounts.size(); ++axis) {
        const auto border = [&](size_t size) {
            Dims dims = DimsOf(x);
            dims[axis] = size;
            return in.BroadcastTo(in.Reshape(value, {}), dims);
        };
        x = in.Concat({border(amounts[axis].first), x, border(amounts[axis].second)}, axis);
    }
    return x;
}

Operand ImportPad(Importer& in) {
    Operand x = in.Input();
    const size_t rank = DimsOf(x).size();
    const std::string mode = in.Choice("mode", {"constant", "reflect", "edge", "wrap"});
    const Operand value = in.Optional(2).value_or(in.Like(x, in.Real("value", 0)));
    const Numbers pads = in.List("pads", 1).value_or(Numbers());
    const std::optional<Numbers> named = in.List("axes", 3);
    const Dims axes = named ? AxesAmong(*named, rank) : AxesFrom(0, rank);
    Require(pads.size() == 2 * axes.size() &&
                std::ranges::all_of(pads, [](int64_t pad) { return std::in_range<int32_t>(pad); }),
            "there must be two pads of 32 bits for each of the {} axes", axes.size());

    fields::Pairs amounts(rank);
    for (size_t index = 0; index < axes.size(); ++index) {
        const size_t axis = axes[index];
        const int64_t cut = std::max<int64_t>(-pads[index], 0);
        const int64_t size =
            static_cast<int64_t>(DimsOf(x)[axis]) - cut + std::min<int64_t>(pads[index + axes.size()], 0);
        x = in.SliceAxis(x, axis, static_cast<size_t>(cut), Unsigned(size, "what the pads leave"));
        amounts[axis] = {std::max<int64_t>(pads[index], 0), std::max<int64_t>(pads[index + axes.size()], 0)};
        if (mode != "constant" && size > 0) {
            const int64_t period = mode == "wrap" ? size : std::max<int64_t>(2 * size - 2, 1);
            const auto [before, after] = std::exchange(amounts[axis], {});
            x = Pick(in, x, axis, DimsOf(x)[axis] + before + after, [&, start = int64_t{before}](int64_t place) {
                const int64_t phase = ((place - start) % period + period) % period;
                const int64_t within = phase < size ? phase : period - phase;
                return mode == "edge" ? std::clamp<int64_t>(place - start, 0, size - 1) : within;
            });
        }
    }
    return amounts == fields::Pairs(rank) ? x : PadWith(in, x, amounts, value);
}

Operand ImportRange(Importer& in) {
    in.Ignore("stash_type");
    return Range(in, in.Input(), in.Input(1), in.Input(2));
}

Operand ImportReshape(Importer& in) {
    const Dims dims = DimsOf(in.Input());
    Numbers wanted = IntegersOf(in.Input(1), "shape");
    const bool allowsZero = in.Flag("allowzero");
    for (size_t axis = 0; !allowsZero && axis < std::min(wanted.size(), dims.size()); ++axis) {
        wanted[axis] = wanted[axis] == 0 ? static_cast<int64_t>(dims[axis]) : wanted[axis];
    }
    return in.Reshape(in.Input(), FitShape(wanted, ElementCount(dims)));
}

Operand ImportShape(Importer& in) {
    const Dims dims = DimsOf(in.Input());
    const int64_t rank = std::ssize(dims);
    const int64_t start = Clamped(in.Int("start", 0), rank, 0, rank);
    const Numbers sizes(dims.begin() + start, dims.begin() + Clamped(in.Int("end", rank), rank, start, rank));
    return in.Integers({sizes.size()}, sizes, DataType::Signed64);
}

Operand ImportSize(Importer& in) { return in.Integers({}, {in.Input().info.GetNumElements()}, DataType::Signed64); }

Operand ImportSlice(Importer& in) {
    Operand x = in.Input();
    const Numbers starts = in.List("starts", 1).value_or(Numbers());
    const Numbers ends = in.List("ends", 2).value_or(Numbers());
    const std::optional<Numbers> named = in.List("axes", 3);
    const Dims axes =
        named ? AxesAmong(*named, DimsOf(x).size()) : AxesFrom(0, std::min(starts.size(), DimsOf(x).size()));
    const Numbers steps = in.List("steps", 4).value_or(Numbers(axes.size(), 1));
    Require(starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size() &&
                std::ranges::count(steps, 0) == 0,
            "each axis must have a start, an end and a step that is not 0");
    for (size_t index = 0; index < axes.size(); ++index) {
        const auto size = static_cast<int64_t>(DimsOf(x)[axes[index]]);
        const int64_t step = std::clamp(steps[index], -size - 1, size + 1);
        const int64_t last = step > 0 ? size : size - 1;
        const int64_t start = Clamped(starts[index], size, std::min<int64_t>(0, last), last);
        const int64_t span = Clamped(ends[index], size, step > 0 ? 0 : -1, last) - start;
        const size_t count = DivideUp(static_cast<size_t>(std::max<int64_t>(step > 0 ? span : -span, 0)),
                                      static_cast<size_t>(std::abs(step)));
        x = step > 0 ? in.SliceAxis(x, axes[index], static_cast<size_t>(start), count, static_cast<size_t>(step))
                     : Pick(in, x, axes[index], count, [&](int64_t place) { return start + place * step; });
    }
    return x;
}

Operand ImportSplit(Importer& in) {
    const size_t axis = AxisAmong(in.Int("axis", 0), DimsOf(in.Input()).size());
    const size_t size = DimsOf(in.Input())[axis];
    const size_t count = in.OutputCount();
    Require(count > 0, "it has no output");
    in.Expect("num_outputs", static_cast<int64_t>(count));
    Dims sizes(count, DivideUp(size, count));
    sizes.back() = size - std::min(size, sizes[0] * (count - 1));
    if (const std::optional<Numbers> given = in.List("split", 1)) {
        sizes = SizesOf(*given, "a size");
    }
    Require(sizes.size() == count, "there are {} sizes for {} outputs", sizes.size(), count);
    const std::vector<Operand> parts = SplitAxis(in, in.Input(), axis, sizes);
    in.SetOutputs(0, parts);
    return parts[0];
}

Operand ImportSqueeze(Importer& in) {
    return in.Reshape(in.Input(), Squeezed(DimsOf(in.Input()), in.List("axes", 1).value_or(Numbers())));
}

Operand ImportTile(Importer& in) {
    return in.Add(LayerType::Tile, TileDescriptor(AllUnsigned(IntegersOf(in.Input(1), "repeats"), "a repeat")),
                  {in.Input()});
}

Operand ImportTranspose(Importer& in) {
    const size_t rank = DimsOf(in.Input()).size();
    Dims axes = AxesFrom(0, rank);
    std::ranges::reverse(axes);
    if (const std::optional<Numbers> given = in.List("perm")) {
        axes = AxesAmong(*given, rank);
    }
    Require(axes.size() == rank, "perm must name each of the {} axes", rank);
    return in.Transpose(in.Input(), axes);
}

Operand ImportUnsqueeze(Importer& in) {
    Dims dims = DimsOf(in.Input());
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
    {"If", ImportIf},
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
    Dims dims(rank - axis, 1);
    dims[0] = values.info.GetNumElements();
    return in.Reshape(values, dims[0] == 1 ? Dims() : dims);
}

Operand Pick(Importer& in, const Operand& x, size_t axis, size_t count, const std::function<int64_t(int64_t)>& source) {
    CheckIndexCount(count);
    Numbers places(count);
    for (int64_t place = 0; int64_t& origin : places) {
        origin = source(place++);
    }
    return in.Gather(x, axis, places);
}

Operand Reversed(Importer& in, const Operand& x, size_t axis) {
    const size_t size = DimsOf(x)[axis];
    return Pick(in, x, axis, size, [&](int64_t place) { return static_cast<int64_t>(size) - 1 - place; });
}

Operand Counting(Importer& in, size_t count) {
    const auto number = [&](size_t value) {
        return in.Integers({}, {static_cast<int64_t>(value)}, DataType::Signed64);
    };
    return Range(in, number(0), number(count), number(1));
}

std::span<const Operator> MovementOperators() { return kMovement; }

} // namespace tenon::onnx
