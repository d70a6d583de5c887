#include "conform/CaseBuilder.hpp"
#include "ops/Operators.hpp"

#include <tenon/Elements.hpp>
#include <tenon/backend/CumulativeSum.hpp>

#include <algorithm>

// A random layer of each composite type, for a backend that takes it whole. CpuRef runs its parts. Layers of images are
// NHWC, as backends get them.
namespace tenon::conform {
namespace {

using namespace armnn;
using Composite = std::optional<Layer>;

unsigned int Upto(CaseBuilder& b, size_t lowest, size_t highest) {
    return static_cast<unsigned int>(b.dice.Between(lowest, highest));
}

/// A random divisor of a size, up to 4.
unsigned int DivisorOf(CaseBuilder& b, size_t size) {
    unsigned int divisor = Upto(b, 2, 4);
    while (size % divisor != 0) {
        --divisor;
    }
    return divisor;
}

template <typename Descriptor>
Composite Moving(CaseBuilder& b, LayerType type, const Descriptor& descriptor, std::vector<Operand> inputs) {
    const TensorInfo output = inputs[0].info;
    return b.Propose(type, Share(descriptor), std::move(inputs), output);
}

Composite ProposeSlice(CaseBuilder& b, LayerType type, const Operand& input) {
    SliceDescriptor descriptor;
    for (const size_t size : DimsOf(input.info)) {
        descriptor.m_Begin.push_back(Upto(b, 0, size - 1));
        descriptor.m_Size.push_back(Upto(b, 1, size - descriptor.m_Begin.back()));
    }
    return Moving(b, type, descriptor, {input});
}

Composite ProposeSplitter(CaseBuilder& b, LayerType type, const Operand& input) {
    const TensorShape& shape = input.info.GetShape();
    const unsigned int axis = Upto(b, 0, shape.GetNumDimensions() - 1);
    if (shape[axis] < 2) {
        return std::nullopt;
    }
    const unsigned int cut = Upto(b, 1, shape[axis] - 1);
    ViewsDescriptor views(2, shape.GetNumDimensions());
    for (unsigned int other = 0; other < shape.GetNumDimensions(); ++other) {
        views.SetViewSize(0, other, other == axis ? cut : shape[other]);
        views.SetViewSize(1, other, other == axis ? shape[other] - cut : shape[other]);
    }
    views.SetViewOriginCoord(1, axis, cut);
    return Moving(b, type, views, {input});
}

Composite ProposeStack(CaseBuilder& b, LayerType type, const Operand& input) {
    const unsigned int axis = Upto(b, 0, DimsOf(input.info).size());
    const StackDescriptor descriptor(axis, Upto(b, 2, 4), input.info.GetShape());
    std::vector<Operand> inputs = {input};
    while (inputs.size() < descriptor.m_NumInputs) {
        inputs.push_back(b.NewOrOld(input.info));
    }
    return Moving(b, type, descriptor, inputs);
}

Composite ProposeBroadcast(CaseBuilder& b, LayerType type, const Operand& input) {
    Dims dims = DimsOf(input.info);
    if (dims.size() < MaxNumOfTensorDimensions) {
        dims.insert(dims.begin(), 1);
    }
    std::ranges::replace(dims, size_t{1}, b.Size(3));
    return Moving(b, type, BroadcastToDescriptor(ShapeOf(dims)), {input});
}

Composite ProposeReverse(CaseBuilder& b, LayerType type, const Operand& input) {
    const auto axis = static_cast<float>(b.dice.Below(input.info.GetNumDimensions()));
    return Moving(b, type, NullDescriptor(),
                  {input, b.NewConstant(Array::FromReals({{1}, DataType::Signed32}, std::vector{axis}))});
}

Composite ProposeShuffle(CaseBuilder& b, LayerType type, const Operand& input) {
    const unsigned int axis = Upto(b, 0, input.info.GetNumDimensions() - 1);
    return Moving(b, type, ChannelShuffleDescriptor(DivisorOf(b, input.info.GetShape()[axis]), axis), {input});
}

/// SpaceToDepth or DepthToSpace.
Composite ProposeBlocks(CaseBuilder& b, LayerType type, const Operand& input) {
    return Moving(b, type, SpaceToDepthDescriptor(Upto(b, 2, 3), DataLayout::NHWC), {input});
}

Composite ProposeSpaceToBatch(CaseBuilder& b, LayerType type, const Operand& input) {
    SpaceToBatchNdDescriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    for (const unsigned int axis : {0, 1}) {
        const unsigned int block = descriptor.m_BlockShape[axis] = Upto(b, 1, 3);
        const unsigned int before = Upto(b, 0, 2);
        descriptor.m_PadList[axis] = {before, (block - (input.info.GetShape()[axis + 1] + before) % block) % block};
    }
    return Moving(b, type, descriptor, {input});
}

Composite ProposeBatchToSpace(CaseBuilder& b, LayerType type, const Operand& input) {
    BatchToSpaceNdDescriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    const size_t axis = b.dice.Below(2);
    descriptor.m_BlockShape[axis] = DivisorOf(b, input.info.GetShape()[0]);
    descriptor.m_Crops[axis] = {Upto(b, 0, 1), Upto(b, 0, 1)};
    return Moving(b, type, descriptor, {input});
}

Composite ProposeResize(CaseBuilder& b, LayerType type, const Operand& input) {
    ResizeDescriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    descriptor.m_TargetHeight = Upto(b, 1, 2 * input.info.GetShape()[1]);
    descriptor.m_TargetWidth = Upto(b, 1, 2 * input.info.GetShape()[2]);
    descriptor.m_Method = b.dice.Pick({ResizeMethod::Bilinear, ResizeMethod::NearestNeighbor});
    descriptor.m_AlignCorners = b.dice.OneIn(3);
    descriptor.m_HalfPixelCenters = !descriptor.m_AlignCorners && b.dice.OneIn(2);
    return Moving(b, type, descriptor, {input});
}

/// Strides of 1 or 2, and padding of up to 1 where the window is larger than that. `window` is height, width, depth.
template <typename Descriptor>
Descriptor Windowed(CaseBuilder& b, DataLayout layout, const Dims& window) {
    constexpr const char* kFields[][3] = {
        {"StrideY", "PadTop", "PadBottom"}, {"StrideX", "PadLeft", "PadRight"}, {"StrideZ", "PadFront", "PadBack"}};
    Descriptor descriptor;
    descriptor.m_DataLayout = layout;
    for (size_t axis = 0; axis < window.size(); ++axis) {
        const auto [stride, before, after] = kFields[axis];
        descriptor.SetField(stride, int64_t{Upto(b, 1, 2)});
        for (const char* pad : {before, after}) {
            descriptor.SetField(pad, int64_t{Upto(b, 0, window[axis] > 1 ? 1 : 0)});
        }
    }
    return descriptor;
}

Composite ProposeTransposeConvolution(CaseBuilder& b, LayerType type, const Operand& input) {
    const Dims window = {Upto(b, 1, 4), Upto(b, 1, 4)};
    auto descriptor = Windowed<TransposeConvolution2dDescriptor>(b, DataLayout::NHWC, window);
    const ProductOperands product(b, type, input, {b.Size(17), window[0], window[1], input.info.GetShape()[3]}, 0);
    descriptor.m_BiasEnabled = product.inputs.size() > 2;
    return product.inputs[1].constant ? b.Propose(type, Share(descriptor), product.inputs, product.output)
                                      : std::nullopt;
}

Composite ProposeConvolution3d(CaseBuilder& b, LayerType type, const Operand& input) {
    const Dims window = {Upto(b, 1, 3), Upto(b, 1, 3), Upto(b, 1, 3)};
    auto descriptor = Windowed<Convolution3dDescriptor>(b, DataLayout::NDHWC, window);
    const ProductOperands product(b, type, input,
                                  {window[2], window[0], window[1], input.info.GetShape()[4], b.Size(17)}, 4);
    descriptor.m_BiasEnabled = product.inputs.size() > 2;
    return b.Propose(type, Share(descriptor), product.inputs, product.output);
}

Composite ProposePooling3d(CaseBuilder& b, LayerType type, const Operand& input) {
    const Dims window = {Upto(b, 1, 3), Upto(b, 1, 3), Upto(b, 1, 3)};
    auto descriptor = Windowed<Pooling3dDescriptor>(b, DataLayout::NDHWC, window);
    descriptor.m_PoolHeight = static_cast<uint32_t>(window[0]);
    descriptor.m_PoolWidth = static_cast<uint32_t>(window[1]);
    descriptor.m_PoolDepth = static_cast<uint32_t>(window[2]);
    descriptor.m_PoolType = b.dice.Pick({PoolingAlgorithm::Max, PoolingAlgorithm::Average, PoolingAlgorithm::L2});
    descriptor.m_PaddingMethod = b.dice.Pick({PaddingMethod::Exclude, PaddingMethod::IgnoreValue});
    return b.Propose(type, Share(descriptor), {input}, b.Result(input.info));
}

Composite ProposeLogSoftmax(CaseBuilder& b, LayerType type, const Operand& input) {
    LogSoftmaxDescriptor descriptor;
    descriptor.m_Beta = b.dice.Pick({1.0F, 0.3F});
    descriptor.m_Axis = b.dice.OneIn(3) ? static_cast<int>(b.dice.Below(input.info.GetNumDimensions())) : -1;
    return b.Propose(type, Share(descriptor), {input}, b.Result(input.info));
}

Composite ProposeCumulativeSum(CaseBuilder& b, LayerType type, const Operand& input) {
    CumulativeSumDescriptor descriptor;
    descriptor.axis = Upto(b, 0, input.info.GetNumDimensions() - 1);
    descriptor.isExclusive = b.dice.OneIn(3);
    descriptor.isReversed = b.dice.OneIn(3);
    return Moving(b, type, descriptor, {input});
}

/// Values from `lowest` to `highest`, as floats of the input's kind or else as Float32.
Operand RealConstant(CaseBuilder& b, const Operand& input, const Dims& dims, double lowest, double highest) {
    std::vector<float> values(ElementCount(dims));
    std::ranges::generate(values, [&] { return static_cast<float>(b.dice.Real(lowest, highest)); });
    const DataType type = input.info.IsQuantized() ? DataType::Float32 : input.info.GetDataType();
    return b.NewConstant(Array::FromReals({ShapeOf(dims), type}, values));
}

template <typename Descriptor>
Composite ProposeNormalization(CaseBuilder& b, LayerType type, const Operand& input) {
    Descriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    // Each descriptor has some of these fields.
    const FieldList fields = {{"Eps", 1e-3F},
                              {"Gamma", b.dice.Pick({1.0F, 0.5F})},
                              {"Beta", b.dice.Pick({0.5F, 0.75F})},
                              {"Alpha", 0.25F},
                              {"K", 1.0F},
                              {"NormSize", b.dice.Pick<int64_t>({3, 5})},
                              {"NormChannelType", b.dice.Pick<int64_t>({0, 1})}};
    for (const auto& [name, value] : fields) {
        descriptor.SetField(name, value);
    }
    std::vector<Operand> inputs = {input};
    if (type == LayerType::BatchNormalization) {
        for (const double lowest : {-1.0, 0.25, -1.0, 0.5}) { // of the mean, the variance, beta and gamma
            inputs.push_back(RealConstant(b, input, {input.info.GetShape()[3]}, lowest, 2));
        }
    }
    return b.Propose(type, Share(descriptor), inputs, b.Result(input.info));
}

std::shared_ptr<const BaseDescriptor> AnyLstmDescriptor(CaseBuilder& b, LayerType type) {
    const std::shared_ptr<BaseDescriptor> descriptor = FindOperator(type)->descriptor.make();
    for (const char* flag : {"CifgEnabled", "PeepholeEnabled", "ProjectionEnabled", "LayerNormEnabled"}) {
        descriptor->SetField(flag, b.dice.Pick<int64_t>({0, 0, 1}));
    }
    descriptor->SetField("TimeMajor",
                         int64_t{type == LayerType::UnidirectionalSequenceLstm && b.dice.OneIn(2) ? 1 : 0});
    descriptor->SetField("ActivationFunc", int64_t{4}); // TanH
    descriptor->SetField(type == LayerType::QLstm ? "CellClip" : "ClippingThresCell", b.dice.Pick({0.0F, 0.75F}));
    descriptor->SetField("HiddenStateScale", 0x1p-7F);
    for (const std::string gate : {"Input", "Forget", "Cell", "Output"}) {
        descriptor->SetField(gate + "IntermediateScale", 0x1p-12F);
    }
    return descriptor;
}

/// In the types that QLstm and QuantizedLstm define, with values of about -1 to 1.
Operand QuantizedLstmConstant(CaseBuilder& b, LayerType type, std::string_view name, const Dims& dims) {
    if (name.ends_with("Bias")) {
        std::vector<float> values(dims[0]);
        std::ranges::generate(values, [&] { return static_cast<float>(b.dice.Real(-3000, 3000)); });
        return b.NewConstant(Array::FromReals({ShapeOf(dims), DataType::Signed32}, values));
    }
    TensorInfo info(ShapeOf(dims), DataType::QSymmS16, 0x1p-15F);
    if (dims.size() == 2) {
        info = type == LayerType::QLstm ? TensorInfo(ShapeOf(dims), DataType::QSymmS8, 0x1p-7F)
                                        : TensorInfo(ShapeOf(dims), DataType::QAsymmU8, 0x1p-7F, 128);
    }
    return b.NewConstant(b.dice.Fill(info, false));
}

Composite ProposeLstm(CaseBuilder& b, LayerType type, const Operand& input) {
    const bool isQuantized = type == LayerType::QLstm || type == LayerType::QuantizedLstm;
    const DataType stored = input.info.GetDataType();
    if (isQuantized && stored != (type == LayerType::QLstm ? DataType::QAsymmS8 : DataType::QAsymmU8)) {
        return std::nullopt;
    }
    const auto descriptor = AnyLstmDescriptor(b, type);
    const LstmDescriptor lstm = AsLstmDescriptor(type, *descriptor);
    const Dims dims = DimsOf(input.info);
    const size_t batch = dims[lstm.m_TimeMajor ? 1 : 0];
    const size_t units = 2 + b.Size(15); // a layer norm of fewer magnifies every rounding
    const size_t outputs = lstm.m_ProjectionEnabled ? b.Size(9) : units;

    const TensorInfo output(ShapeOf({batch, outputs}), stored, input.info.IsQuantized() ? 0x1p-7F : 0,
                            stored == DataType::QAsymmU8 ? 128 : 0);
    const TensorInfo cell = isQuantized ? TensorInfo(ShapeOf({batch, units}), DataType::QSymmS16, 0x1p-11F)
                                        : b.Info({batch, units}, stored);
    std::vector<Operand> inputs = {input, b.NewInput(output), b.NewInput(cell)};
    if (type == LayerType::QuantizedLstm) {
        std::swap(inputs[1], inputs[2]);
    }
    for (const LstmConstant& constant : LstmConstants(lstm)) {
        const std::string_view name = constant.name;
        Dims shape = {name.starts_with("Projection") ? outputs : units};
        if (name.starts_with("InputTo") || name.starts_with("RecurrentTo")) {
            shape.push_back(name.starts_with("InputTo") ? dims.back() : outputs);
        } else if (name == "ProjectionWeights") {
            shape.push_back(units);
        }
        inputs.push_back(isQuantized ? QuantizedLstmConstant(b, type, name, shape)
                                     : RealConstant(b, input, shape, -0.5, 0.5));
    }
    return b.Propose(type, descriptor, inputs, isQuantized ? TensorInfo() : output);
}

constexpr Recipe kCompositeRecipes[] = {
    {LayerType::Slice, ProposeSlice},
    {LayerType::Splitter, ProposeSplitter},
    {LayerType::Stack, ProposeStack},
    {LayerType::BroadcastTo, ProposeBroadcast},
    {LayerType::ReverseV2, ProposeReverse},
    {LayerType::ChannelShuffle, ProposeShuffle},
    {LayerType::DepthToSpace, ProposeBlocks, 4},
    {LayerType::SpaceToDepth, ProposeBlocks, 4},
    {LayerType::SpaceToBatchNd, ProposeSpaceToBatch, 4},
    {LayerType::BatchToSpaceNd, ProposeBatchToSpace, 4},
    // From here on they do arithmetic.
    {LayerType::Resize, ProposeResize, 4},
    {LayerType::TransposeConvolution2d, ProposeTransposeConvolution, 4},
    {LayerType::Convolution3d, ProposeConvolution3d, 5},
    {LayerType::Pooling3d, ProposePooling3d, 5},
    {LayerType::LogSoftmax, ProposeLogSoftmax},
    {LayerType::CumulativeSum, ProposeCumulativeSum},
    {LayerType::BatchNormalization, ProposeNormalization<BatchNormalizationDescriptor>, 4},
    {LayerType::InstanceNormalization, ProposeNormalization<InstanceNormalizationDescriptor>, 4},
    {LayerType::L2Normalization, ProposeNormalization<L2NormalizationDescriptor>, 4},
    {LayerType::Normalization, ProposeNormalization<NormalizationDescriptor>, 4},
    {LayerType::Lstm, ProposeLstm, 2},
    {LayerType::UnidirectionalSequenceLstm, ProposeLstm, 3},
    {LayerType::QLstm, ProposeLstm, 2},
    {LayerType::QuantizedLstm, ProposeLstm, 2},
};

} // namespace

std::span<const Recipe> CompositeRecipes() { return kCompositeRecipes; }

bool IsArithmeticComposite(LayerType type) {
    const auto* first = std::ranges::find(kCompositeRecipes, LayerType::Resize, &Recipe::type);
    return std::ranges::count(first, std::end(kCompositeRecipes), type, &Recipe::type) > 0;
}

} // namespace tenon::conform
