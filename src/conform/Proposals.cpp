#include "conform/CaseBuilder.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

// A random layer of each type. Validation sorts out those that make no sense.
namespace tenon::conform {
namespace {

using namespace armnn;
using Proposal = std::optional<Layer>;

template <typename Enum>
Enum AnyOf(Dice& dice) {
    return static_cast<Enum>(dice.Below(std::size(EnumNames<Enum>)));
}

uint32_t Between(Dice& dice, size_t lowest, size_t highest) {
    return static_cast<uint32_t>(dice.Between(lowest, highest));
}

ConvertPolicy PolicyFor(Dice& dice, const TensorInfo& info) {
    return IsIntegerType(info.GetDataType()) ? AnyOf<ConvertPolicy>(dice) : ConvertPolicy::Saturate;
}

/// An operand that broadcasts with `input`: of its shape, a scalar, stretched along some axes, or stretching it.
Operand Partner(CaseBuilder& b, const Operand& input, DataType type) {
    Dims dims = DimsOf(input.info);
    if (b.dice.OneIn(8)) {
        dims.clear();
    } else if (!b.dice.OneIn(3)) {
        for (size_t& size : dims) {
            size = size == 1 ? b.Size(3) : b.dice.Pick<size_t>({1, size});
        }
        dims.erase(dims.begin(),
                   dims.begin() + static_cast<ptrdiff_t>(b.dice.OneIn(2) ? b.dice.Below(dims.size() + 1) : 0));
    }
    TensorInfo info = type == input.info.GetDataType() && b.dice.OneIn(4) ? input.info : b.Info(dims, type);
    info.SetShape(ShapeOf(dims));
    return b.NewOrOld(info);
}

std::vector<Operand> Pair(CaseBuilder& b, const Operand& input) {
    const bool mixes = IsIntegerType(input.info.GetDataType()) && b.dice.OneIn(3);
    const Operand partner = Partner(b, input, mixes ? b.OtherType() : input.info.GetDataType());
    return b.dice.OneIn(3) ? std::vector{partner, input} : std::vector{input, partner};
}

Proposal Binary(CaseBuilder& b, const Operand& input, BinaryOperation operation) {
    const bool widens = IsIntegerType(input.info.GetDataType()) && b.dice.OneIn(3);
    const TensorInfo output =
        widens ? b.Info({1}, b.OtherType()) : b.Result(input.info, operation == BinaryOperation::Mul ? 3 : 1);
    const auto descriptor = Share(ElementwiseBinaryDescriptor(operation, PolicyFor(b.dice, input.info)));
    return b.Propose(LayerType::ElementwiseBinary, descriptor, Pair(b, input), output);
}

template <BinaryOperation... Operations>
Proposal BinaryOf(CaseBuilder& b, LayerType /*type*/, const Operand& input) {
    return Binary(b, input, b.dice.Pick({Operations...}));
}

template <typename Descriptor>
Proposal Predicate(CaseBuilder& b, LayerType type, const Operand& input) {
    const auto descriptor = Share(Descriptor(AnyOf<decltype(Descriptor::m_Operation)>(b.dice)));
    return b.Propose(type, descriptor, Pair(b, input), {{1}, DataType::Boolean});
}

/// A layer without parameters, whose other inputs have the type of `input`.
Proposal Plain(CaseBuilder& b, LayerType type, const Operand& input) {
    std::vector<Operand> inputs = {input};
    if (type == LayerType::Select) {
        inputs.insert(inputs.begin(), Partner(b, input, DataType::Boolean));
    }
    if (type != LayerType::Floor) {
        inputs.push_back(Partner(b, input, input.info.GetDataType()));
    }
    return b.Propose(type, Share(NullDescriptor()), inputs, b.Result(input.info));
}

Proposal Unary(CaseBuilder& b, LayerType type, const Operand& input) {
    const auto operation = AnyOf<UnaryOperation>(b.dice);
    const auto descriptor = Share(ElementwiseUnaryDescriptor(operation, PolicyFor(b.dice, input.info)));
    return b.Propose(type, descriptor, {input}, b.Result(input.info));
}

Proposal Activate(CaseBuilder& b, LayerType type, const Operand& input) {
    const auto function = b.dice.OneIn(3) ? b.dice.Pick({ActivationFunction::ReLu, ActivationFunction::BoundedReLu})
                                          : AnyOf<ActivationFunction>(b.dice);
    const ActivationDescriptor descriptor{function, b.dice.Pick({1.0F, 6.0F, 0.3F}), b.dice.Pick({0.0F, -1.0F, 0.25F})};
    return b.Propose(type, Share(descriptor), {input}, b.Result(input.info));
}

Proposal Conversion(CaseBuilder& b, LayerType type, const Operand& input) {
    const auto descriptor =
        type == LayerType::Cast ? Share(CastDescriptor(AnyOf<ConvertPolicy>(b.dice))) : Share(NullDescriptor());
    return b.Propose(type, descriptor, {input}, b.Info({1}, b.OtherType()));
}

template <typename Descriptor>
Proposal Product(CaseBuilder& b, LayerType type, Descriptor descriptor, const Operand& input, const Dims& dims,
                 unsigned int axis) {
    const ProductOperands product(b, type, input, dims, axis);
    descriptor.m_BiasEnabled = product.inputs.size() > 2;
    return b.Propose(type, Share(descriptor), product.inputs, product.output);
}

template <typename Descriptor>
Descriptor Sliding(Dice& dice, size_t height, size_t width) {
    Descriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    descriptor.m_StrideY = dice.Pick({1U, 1U, 2U, 3U});
    descriptor.m_StrideX = dice.OneIn(4) ? Between(dice, 1, 3) : descriptor.m_StrideY;
    if (!dice.OneIn(3)) {
        for (uint32_t* pad : {&descriptor.m_PadTop, &descriptor.m_PadBottom}) {
            *pad = Between(dice, 0, dice.OneIn(8) ? height : height / 2);
        }
        for (uint32_t* pad : {&descriptor.m_PadLeft, &descriptor.m_PadRight}) {
            *pad = Between(dice, 0, dice.OneIn(8) ? width : width / 2);
        }
    }
    return descriptor;
}

template <typename Descriptor>
Proposal Convolve(CaseBuilder& b, LayerType type, const Operand& input) {
    const size_t channels = input.info.GetShape()[3];
    const auto height = b.dice.Pick<size_t>({1, 1, 2, 3, 3, 5});
    const size_t width = b.dice.OneIn(4) ? b.dice.Between(1, 5) : height;
    auto descriptor = Sliding<Descriptor>(b.dice, height, width);
    if (b.dice.OneIn(5)) {
        descriptor.m_DilationY = Between(b.dice, 1, 3);
        descriptor.m_DilationX = Between(b.dice, 1, 3);
    }
    if (type == LayerType::DepthwiseConvolution2d) {
        return Product(b, type, descriptor, input, {1, height, width, channels * b.dice.Pick<size_t>({1, 1, 1, 2, 3})},
                       3);
    }
    const size_t groups = b.dice.OneIn(4) ? std::gcd<size_t>(channels, 6) : 1;
    return Product(b, type, descriptor, input, {groups * b.Size(129 / groups), height, width, channels / groups}, 0);
}

Proposal Dense(CaseBuilder& b, LayerType type, const Operand& input) {
    FullyConnectedDescriptor descriptor;
    descriptor.m_TransposeWeightMatrix = !b.dice.OneIn(3);
    descriptor.m_KeepDimensions = b.dice.OneIn(3);
    const Dims dims = DimsOf(input.info);
    const size_t inputs = dims.empty() || b.dice.OneIn(4) ? ElementCount(dims) : dims.back();
    const size_t outputs = b.Size(129);
    return descriptor.m_TransposeWeightMatrix ? Product(b, type, descriptor, input, {outputs, inputs}, 0)
                                              : Product(b, type, descriptor, input, {inputs, outputs}, 1);
}

Proposal Pool(CaseBuilder& b, LayerType type, const Operand& input) {
    const uint32_t height = Between(b.dice, 1, 4);
    const uint32_t width = b.dice.OneIn(3) ? Between(b.dice, 1, 4) : height;
    auto descriptor = Sliding<Pooling2dDescriptor>(b.dice, height, width);
    descriptor.m_PoolHeight = height;
    descriptor.m_PoolWidth = width;
    descriptor.m_PoolType = AnyOf<PoolingAlgorithm>(b.dice);
    descriptor.m_PaddingMethod = AnyOf<PaddingMethod>(b.dice);
    descriptor.m_OutputShapeRounding = AnyOf<OutputShapeRounding>(b.dice);
    return b.Propose(type, Share(descriptor), {input}, b.Result(input.info));
}

Proposal Reduce(CaseBuilder& b, LayerType type, const Operand& input) {
    ReduceDescriptor descriptor;
    descriptor.m_KeepDims = b.dice.OneIn(2);
    descriptor.m_ReduceOperation = AnyOf<ReduceOperation>(b.dice);
    for (unsigned int axis = 0; axis < DimsOf(input.info).size(); ++axis) {
        if (b.dice.OneIn(2)) {
            descriptor.m_vAxis.push_back(axis);
        }
    }
    return b.Propose(type,
                     type == LayerType::Mean ? Share(MeanDescriptor(descriptor.m_vAxis, descriptor.m_KeepDims))
                                             : Share(descriptor),
                     {input}, b.Result(input.info));
}

Proposal ArgMinMax(CaseBuilder& b, LayerType type, const Operand& input) {
    ArgMinMaxDescriptor descriptor;
    descriptor.m_Function = AnyOf<ArgMinMaxFunction>(b.dice);
    descriptor.m_Axis = b.dice.OneIn(3) ? static_cast<int>(b.dice.Below(input.info.GetNumDimensions())) : -1;
    return b.Propose(type, Share(descriptor), {input}, {{1}, b.dice.Pick({DataType::Signed32, DataType::Signed64})});
}

Proposal MatMul(CaseBuilder& b, LayerType type, const Operand& input) {
    const Dims dims = DimsOf(input.info);
    Dims shape = {b.dice.OneIn(8) ? 1 : dims[0], dims[2], b.Size(129)};
    const BatchMatMulDescriptor descriptor(false, b.dice.OneIn(4));
    if (descriptor.m_TransposeY) {
        std::swap(shape[1], shape[2]);
    }
    const Operand right = b.NewOrOld(b.Info(shape, input.info.GetDataType()));
    return b.Propose(type, Share(descriptor), {input, right}, b.Result(input.info, 8));
}

Proposal Softmax(CaseBuilder& b, LayerType type, const Operand& input) {
    SoftmaxDescriptor descriptor;
    descriptor.m_Beta = b.dice.Pick({1.0F, 1.0F, 0.3F, 20.0F, -1.0F});
    descriptor.m_Axis = b.dice.OneIn(4) ? static_cast<int>(b.dice.Below(input.info.GetNumDimensions())) : -1;
    TensorInfo output = input.info;
    if (output.IsQuantized()) {
        const IntegerRange range = RangeOf(output.GetDataType());
        const int64_t offset = output.GetDataType() == DataType::QAsymmS8 ? range.lowest : 0;
        output = TensorInfo({1}, output.GetDataType(), 1 / static_cast<float>(range.highest + 1 - offset),
                            static_cast<int32_t>(offset));
    }
    return b.Propose(type, Share(descriptor), {input}, output);
}

Proposal Concat(CaseBuilder& b, LayerType type, const Operand& input) {
    Dims dims = DimsOf(input.info);
    if (dims.empty()) {
        return std::nullopt;
    }
    const size_t axis = b.dice.Below(dims.size());
    std::vector<Operand> inputs = {input};
    std::vector<TensorShape> shapes = {input.info.GetShape()};
    for (size_t more = b.dice.Between(1, 3); more > 0; --more) {
        dims[axis] = b.Size(9);
        TensorInfo info = b.dice.OneIn(4) ? b.Result(input.info) : input.info;
        info.SetShape(shapes.emplace_back(ShapeOf(dims)));
        inputs.push_back(b.NewOrOld(info));
    }
    return b.Propose(
        type, Share(CreateDescriptorForConcatenation(shapes.begin(), shapes.end(), static_cast<unsigned int>(axis))),
        inputs, b.Result(input.info));
}

Proposal Pad(CaseBuilder& b, LayerType type, const Operand& input) {
    PadDescriptor descriptor({}, b.dice.Pick({0.0F, 0.0F, 1.5F, -2.0F}) +
                                     static_cast<float>(ElementType(input.info).offset));
    descriptor.m_PaddingMode = b.dice.OneIn(4) ? AnyOf<PaddingMode>(b.dice) : PaddingMode::Constant;
    const size_t rank = DimsOf(input.info).size();
    const bool isBorder = rank == 4 && b.dice.OneIn(2);
    for (size_t axis = 0; axis < rank; ++axis) {
        const size_t most = isBorder && axis % 3 == 0 ? 0 : 2;
        const uint32_t before = Between(b.dice, 0, most);
        descriptor.m_PadList.emplace_back(before, Between(b.dice, 0, most));
    }
    return b.Propose(type, Share(descriptor), {input}, b.dice.OneIn(4) ? b.Result(input.info) : input.info);
}

/// Permute, Transpose, or a Reshape to the shape that those give.
Proposal Rearrange(CaseBuilder& b, LayerType type, const Operand& input) {
    Dims dims = DimsOf(input.info);
    std::vector<unsigned int> axes(dims.size());
    std::iota(axes.begin(), axes.end(), 0);
    for (size_t axis = 1; axis < axes.size(); ++axis) {
        const size_t other = b.dice.Below(axis + 1);
        std::swap(axes[axis], axes[other]);
        std::swap(dims[axis], dims[other]);
    }
    const PermutationVector order(axes.data(), static_cast<unsigned int>(axes.size()));
    const auto reordering =
        type == LayerType::Permute ? Share(PermuteDescriptor(order)) : Share(TransposeDescriptor(order));
    return b.Propose(type, type == LayerType::Reshape ? Share(ReshapeDescriptor(ShapeOf(dims))) : reordering, {input},
                     b.dice.OneIn(4) ? b.Result(input.info) : input.info);
}

Proposal StridedSlice(CaseBuilder& b, LayerType type, const Operand& input) {
    StridedSliceDescriptor descriptor;
    for (const size_t size : DimsOf(input.info)) {
        descriptor.m_Stride.push_back(b.dice.Pick({1, 1, 1, 2, 3, -1, -2}));
        descriptor.m_Begin.push_back(static_cast<int>(b.dice.Below(size)));
        descriptor.m_End.push_back(static_cast<int>(b.dice.Below(2 * size)) - static_cast<int>(size));
    }
    descriptor.m_BeginMask = static_cast<int32_t>(b.dice.Below(64));
    descriptor.m_EndMask = static_cast<int32_t>(b.dice.Below(64) | b.dice.Below(64));
    return b.Propose(type, Share(descriptor), {input}, b.dice.OneIn(4) ? b.Result(input.info) : input.info);
}

Proposal Tile(CaseBuilder& b, LayerType type, const Operand& input) {
    std::vector<unsigned int> multiples(DimsOf(input.info).size());
    std::ranges::generate(multiples, [&] { return b.dice.Pick({1U, 1U, 2U, 5U}); });
    return b.Propose(type, Share(TileDescriptor(multiples)), {input},
                     b.dice.OneIn(4) ? b.Result(input.info) : input.info);
}

/// Their elements are for each of the `limits` in turn. Now and then one is out of range.
Operand Indices(CaseBuilder& b, const Dims& dims, const Dims& limits, bool mayBeNegative) {
    Array indices({ShapeOf(dims), b.dice.Pick({DataType::Signed32, DataType::Signed64})});
    const size_t wrong = b.dice.OneIn(10) ? b.dice.Below(indices.Count()) : indices.Count();
    for (size_t place = 0; place < indices.Count(); ++place) {
        const size_t limit = limits[place % limits.size()];
        const size_t index =
            place == wrong ? limit : b.dice.Below(limit) - (mayBeNegative && b.dice.OneIn(4) ? limit : 0);
        ElementType(indices.Info()).StoreInteger(indices.Data(), place, static_cast<int64_t>(index));
    }
    return b.dice.OneIn(3) ? b.NewConstant(indices) : b.NewInput(std::move(indices));
}

Proposal Gather(CaseBuilder& b, LayerType type, const Operand& input) {
    const Dims dims = DimsOf(input.info);
    if (dims.empty()) {
        return std::nullopt;
    }
    const size_t axis = b.dice.Below(dims.size());
    GatherDescriptor descriptor(static_cast<int32_t>(axis));
    descriptor.m_BatchDims = Between(b.dice, 0, axis);
    Dims entries(dims.begin(), dims.begin() + descriptor.m_BatchDims);
    for (size_t rank = b.dice.Below(3); rank > 0; --rank) {
        entries.push_back(b.Size(9));
    }
    if (entries.size() > MaxNumOfTensorDimensions) {
        return std::nullopt;
    }
    return b.Propose(type, Share(descriptor), {input, Indices(b, entries, {dims[axis]}, true)}, input.info);
}

/// GatherNd or ScatterNd.
Proposal IndexByLists(CaseBuilder& b, LayerType type, const Operand& input) {
    Dims dims = DimsOf(input.info);
    if (dims.empty()) {
        return std::nullopt;
    }
    const size_t depth = b.dice.Between(1, dims.size());
    const size_t entries = b.Size(9);
    const Operand indices =
        Indices(b, {entries, depth}, {dims.begin(), dims.begin() + static_cast<ptrdiff_t>(depth)}, false);
    if (type == LayerType::GatherNd) {
        return b.Propose(type, Share(NullDescriptor()), {input, indices}, input.info);
    }

    dims.erase(dims.begin(), dims.begin() + static_cast<ptrdiff_t>(depth) - 1);
    dims[0] = entries;
    TensorInfo updates = input.info;
    updates.SetShape(ShapeOf(dims));
    return b.Propose(type, Share(ScatterNdDescriptor(AnyOf<ScatterNdFunction>(b.dice), true)),
                     {input, indices, b.NewInput(updates)}, input.info);
}

/// At points in and around the image.
Proposal Sample(CaseBuilder& b, LayerType type, const Operand& input) {
    const TensorInfo points = b.Info({DimsOf(input.info)[0], b.Size(65)}, input.info.GetDataType());
    const Operand rows = b.NewInput(points);
    return b.Propose(type, Share(NullDescriptor()), {input, rows, b.NewInput(points)}, input.info);
}

constexpr Recipe kRecipes[] = {
    {LayerType::Addition, BinaryOf<BinaryOperation::Add>},
    {LayerType::Subtraction, BinaryOf<BinaryOperation::Sub>},
    {LayerType::Multiplication, BinaryOf<BinaryOperation::Mul>},
    {LayerType::Division, BinaryOf<BinaryOperation::Div>},
    {LayerType::Maximum, BinaryOf<BinaryOperation::Maximum>},
    {LayerType::Minimum, BinaryOf<BinaryOperation::Minimum>},
    {LayerType::ElementwiseBinary,
     BinaryOf<BinaryOperation::SqDiff, BinaryOperation::Power, BinaryOperation::FloorDiv, BinaryOperation::Mod,
              BinaryOperation::FloorMod, BinaryOperation::BitwiseAnd, BinaryOperation::BitwiseOr,
              BinaryOperation::BitwiseXor>},
    {LayerType::Comparison, Predicate<ComparisonDescriptor>},
    {LayerType::LogicalBinary, Predicate<LogicalBinaryDescriptor>},
    {LayerType::Prelu, Plain},
    {LayerType::Select, Plain},
    {LayerType::Floor, Plain},
    {LayerType::ElementwiseUnary, Unary},
    {LayerType::Activation, Activate},
    {LayerType::Cast, Conversion},
    {LayerType::BitCast, Conversion},
    {LayerType::Quantize, Conversion},
    {LayerType::Dequantize, Conversion},
    {LayerType::Convolution2d, Convolve<Convolution2dDescriptor>, 4},
    {LayerType::DepthwiseConvolution2d, Convolve<DepthwiseConvolution2dDescriptor>, 4},
    {LayerType::FullyConnected, Dense},
    {LayerType::Pooling2d, Pool, 4},
    {LayerType::BatchMatMul, MatMul, 3},
    {LayerType::Mean, Reduce},
    {LayerType::Reduce, Reduce},
    {LayerType::ArgMinMax, ArgMinMax},
    {LayerType::Softmax, Softmax},
    {LayerType::Concat, Concat},
    {LayerType::Pad, Pad},
    {LayerType::Permute, Rearrange},
    {LayerType::Reshape, Rearrange},
    {LayerType::Transpose, Rearrange},
    {LayerType::StridedSlice, StridedSlice},
    {LayerType::Tile, Tile},
    {LayerType::GridSample, Sample, 4},
    {LayerType::Gather, Gather},
    {LayerType::GatherNd, IndexByLists},
    {LayerType::ScatterNd, IndexByLists},
};

/// Null if there is none.
const Recipe* RecipeOf(LayerType type) {
    for (const std::span<const Recipe> recipes :
         {std::span<const Recipe>(kRecipes), CompositeRecipes(), NarrowRecipes(), TransformerRecipes(),
          SelectionRecipes(), SequenceRecipes()}) {
        if (const auto found = std::ranges::find(recipes, type, &Recipe::type); found != recipes.end()) {
            return &*found;
        }
    }
    return nullptr;
}

} // namespace

ProductOperands::ProductOperands(CaseBuilder& b, LayerType type, const Operand& input, const Dims& dims,
                                 unsigned int axis) {
    const bool isQuantized = input.info.IsQuantized();
    const DataType stored = input.info.GetDataType();
    const bool isHybrid = type != LayerType::DepthwiseConvolution2d && IsFloatType(stored) && b.dice.OneIn(3);
    TensorInfo weights = b.Info(dims, stored == DataType::QSymmS16 || isHybrid ? DataType::QSymmS8 : stored);
    const float scale = weights.GetQuantizationScale();
    if (weights.IsQuantized() && b.dice.OneIn(2)) {
        std::vector<float> scales(dims[axis]);
        std::ranges::generate(scales, [&] { return scale * static_cast<float>(b.dice.Real(0.5, 1.5)); });
        weights = TensorInfo(ShapeOf(dims), DataType::QSymmS8, scales, axis);
    }
    inputs = {input, b.dice.OneIn(16) ? b.NewInput(weights) : b.NewConstant(b.dice.Fill(weights, false))};

    if (!b.dice.OneIn(4)) {
        std::vector<float> values(dims[axis]);
        std::ranges::generate(values,
                              [&] { return static_cast<float>(b.dice.Real(-3, 3) * (isQuantized ? 3000 : 1)); });
        inputs.push_back(b.NewConstant(
            Array::FromReals({ShapeOf({dims[axis]}), isQuantized ? DataType::Signed32 : stored}, values)));
    }
    const double terms = static_cast<double>(ElementCount(dims)) / static_cast<double>(dims[axis]);
    output = b.Result(input.info, scale * 150 * std::sqrt(terms));
}

bool CanPropose(LayerType type) { return RecipeOf(type) != nullptr; }

Operand FirstInput(CaseBuilder& builder, LayerType type, DataType dataType) {
    Dice& dice = builder.dice;
    const std::optional<size_t> rank = RecipeOf(type)->rank;
    const bool isImage = rank ? *rank == 4 : dice.OneIn(4);
    const Dims dims = isImage ? Dims{dice.Pick<size_t>({1, 1, 2}), builder.Size(10), builder.Size(17), builder.Size(65)}
                              : builder.Shape(rank ? *rank : dice.Below(MaxNumOfTensorDimensions + 1));
    return builder.NewInput(builder.Info(dims, dataType));
}

std::optional<Layer> ProposeLayer(CaseBuilder& builder, LayerType type, const Operand& input) {
    const Recipe& recipe = *RecipeOf(type);
    return recipe.rank && *recipe.rank != DimsOf(input.info).size() ? std::nullopt
                                                                    : recipe.propose(builder, type, input);
}

} // namespace tenon::conform
