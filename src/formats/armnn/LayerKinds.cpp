#include "formats/armnn/LayerKinds.hpp"

#include "ops/Operators.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <sstream>

namespace tenon::armnnfile {
namespace {

using enum LayerType;

#define TENON_PADS "PadLeft PadRight PadTop PadBottom "
#define TENON_LSTM                                                                                        \
    "ActivationFunc ClippingThresCell ClippingThresProj CifgEnabled=1 PeepholeEnabled ProjectionEnabled " \
    "LayerNormEnabled TimeMajor"
constexpr const char* kConvolution = TENON_PADS "StrideX StrideY DilationX=1 DilationY=1 BiasEnabled DataLayout=1";

/// From member 1 on.
constexpr LayerKind kKinds[] = {
    {Activation, "Function A B"},
    {Addition, "Operation!Add"},
    {BatchToSpaceNd, "BlockShape Crops DataLayout"},
    {BatchNormalization, "Eps DataLayout"},
    {Constant},
    {Convolution2d, kConvolution},
    {DepthwiseConvolution2d, kConvolution},
    {FullyConnected, "BiasEnabled TransposeWeightMatrix ConstantWeights=1"},
    {Input},
    {Multiplication, "Operation!Mul"},
    {Output},
    {Permute, "DimMappings"},
    {Pooling2d,
     "PoolType " TENON_PADS "PoolWidth PoolHeight StrideX StrideY OutputShapeRounding PaddingMethod DataLayout"},
    {Reshape, "TargetShape"},
    {Softmax, "Beta Axis=-1"},
    {SpaceToBatchNd, "BlockShape PadList DataLayout"},
    {Division, "Operation!Div"},
    {Minimum, "Operation!Minimum"},
    {Comparison, "Operation!Equal"},
    {Maximum, "Operation!Maximum"},
    {Normalization, "NormChannelType NormMethodType NormSize Alpha Beta K DataLayout=1"},
    {Pad, "PadList PadValue PaddingMode"},
    {ElementwiseUnary, "Operation!Rsqrt"},
    {Floor},
    {Comparison, "Operation!Greater"},
    {Resize, "TargetWidth TargetHeight DataLayout AlignCorners HalfPixelCenters Method!Bilinear"},
    {Subtraction, "Operation!Sub"},
    {StridedSlice, "Begin End Stride BeginMask EndMask ShrinkAxisMask EllipsisMask NewAxisMask DataLayout"},
    {Gather, "Axis"},
    {Mean, "Axis KeepDims"},
    {Concat},
    {L2Normalization, "DataLayout=1 Eps=1e-12"},
    {Splitter},
    {DetectionPostProcess, "MaxDetections MaxClassesPerDetection DetectionsPerClass NmsScoreThreshold NmsIouThreshold "
                           "NumClasses UseRegularNms ScaleX ScaleY ScaleW ScaleH"},
    {Lstm, TENON_LSTM},
    {QuantizedLstm},
    {Quantize},
    {Dequantize},
    {Merge},
    {Switch},
    {Concat},
    {SpaceToDepth, "BlockSize DataLayout"},
    {Prelu},
    {TransposeConvolution2d, TENON_PADS "StrideX StrideY BiasEnabled DataLayout=1"},
    {Resize, "TargetHeight TargetWidth Method DataLayout AlignCorners HalfPixelCenters"},
    {Stack, "Axis NumInputs InputShape"},
    {ElementwiseUnary, "Operation!Abs"},
    {ArgMinMax, "Function Axis"},
    {Slice, "Begin Size"},
    {DepthToSpace, "BlockSize DataLayout"},
    {InstanceNormalization, "Gamma Beta Eps DataLayout"},
    {LogSoftmax, "Beta=1 Axis=-1"},
    {Comparison, "Operation"},
    {StandIn, "NumInputs NumOutputs"},
    {ElementwiseUnary, "Operation"},
    {Transpose, "DimMappings"},
    {QLstm, "CifgEnabled=1 PeepholeEnabled ProjectionEnabled LayerNormEnabled CellClip ProjectionClip "
            "InputIntermediateScale ForgetIntermediateScale CellIntermediateScale OutputIntermediateScale "
            "HiddenStateZeroPoint HiddenStateScale"},
    {Fill, "Value"},
    {Rank},
    {LogicalBinary, "Operation"},
    {Reduce, "KeepDims Axis ReduceOperation"},
    {Cast},
    {Shape},
    {UnidirectionalSequenceLstm, TENON_LSTM},
    {ChannelShuffle, "Axis NumGroups"},
    {Convolution3d, TENON_PADS
     "PadFront PadBack StrideX StrideY StrideZ DilationX=1 DilationY=1 DilationZ=1 BiasEnabled DataLayout=2"},
    {Pooling3d, "PoolType " TENON_PADS "PadFront PadBack PoolWidth PoolHeight PoolDepth StrideX StrideY StrideZ "
                "OutputShapeRounding PaddingMethod DataLayout"},
    {GatherNd},
    {BatchMatMul, "TransposeX TransposeY AdjointX AdjointY DataLayoutX=1 DataLayoutY=1"},
    {ElementwiseBinary, "Operation"},
    {ReverseV2},
    {Tile, "Multiples"},
    {ScatterNd, "Function InputEnabled=1 Axis AxisEnabled"},
};
#undef TENON_PADS
#undef TENON_LSTM

/// The file numbers most enumerators as Arm NN's API does. The name of one that it numbers otherwise, or nothing.
std::optional<std::string> RenumberedName(LayerType type, std::string_view field, size_t number) {
    std::vector<const char*> names;
    if (field.starts_with("DataLayout")) {
        names = {"NHWC", "NCHW", "NDHWC", "NCDHW"};
    } else if (field == "Method") {
        names = {"NearestNeighbor", "Bilinear"};
    } else if (type == ElementwiseUnary) {
        names = {"Abs", "Rsqrt", "Sqrt", "Exp"};
    }
    return number < names.size() ? std::optional(names[number]) : std::nullopt;
}

/// Bools and enumerators take a byte, and other numbers 4.
armnn::FieldValue ReadValue(const LayerKind& kind, const Table& stored, size_t number, const std::string& name,
                            double otherwise, const armnn::FieldValue& example, bool isFlag) {
    if (std::holds_alternative<float>(example)) {
        return stored.Scalar(number, static_cast<float>(otherwise));
    }
    if (std::holds_alternative<std::vector<int64_t>>(example)) {
        const std::vector<int32_t> list = stored.List<int32_t>(number);
        return std::vector<int64_t>(list.begin(), list.end());
    }
    if (!isFlag && std::holds_alternative<int64_t>(example)) {
        return int64_t{stored.Scalar(number, static_cast<int32_t>(otherwise))};
    }
    const uint8_t byte = stored.Scalar(number, static_cast<uint8_t>(otherwise));
    if (const auto renumbered = isFlag ? std::nullopt : RenumberedName(kind.type, name, byte)) {
        return *renumbered;
    }
    return int64_t{byte};
}

std::vector<int64_t> Flattened(const std::vector<Table>& views, size_t rank) {
    std::vector<int64_t> all;
    for (const Table& view : views) {
        const std::vector<uint32_t> coordinates = view.List<uint32_t>(0);
        if (coordinates.size() != rank || rank > armnn::MaxNumOfTensorDimensions) {
            throw armnn::InvalidArgumentException("a view has another rank than its layer, or one past 6");
        }
        all.insert(all.end(), coordinates.begin(), coordinates.end());
    }
    return all;
}

void ReadViews(armnn::BaseDescriptor& descriptor, const Table& origins, const std::vector<Table>& sizes) {
    const size_t rank = origins.Scalar<uint32_t>(2);
    descriptor.SetField("ConcatAxis", int64_t{origins.Scalar<uint32_t>(0)});
    descriptor.SetField("NumViews", std::ssize(origins.Children(3)));
    descriptor.SetField("NumDimensions", static_cast<int64_t>(rank));
    descriptor.SetField("Origins", Flattened(origins.Children(3), rank));
    descriptor.SetField("Sizes", Flattened(sizes, rank));
}

/// Arm NN saves a Reshape's -1 as it got it, and takes the size from the layer's output.
void FillOpenSize(std::vector<int64_t>& sizes, size_t elements) {
    const auto open = std::ranges::find(sizes, -1);
    if (open == sizes.end()) {
        return;
    }
    *open = 1;
    const size_t others = ElementCount({sizes.begin(), sizes.end()});
    if (others == 0 || elements == 0 || elements % others != 0) {
        throw armnn::InvalidArgumentException("its shape has a -1, and its output doesn't show what that stands for");
    }
    *open = static_cast<int64_t>(elements / others);
}

} // namespace

const LayerKind& KindOf(size_t member) {
    if (member == 0 || member > std::size(kKinds)) {
        throw armnn::InvalidArgumentException(fmt::format("its kind, number {}, is unknown", member));
    }
    return kKinds[member - 1];
}

std::shared_ptr<const armnn::BaseDescriptor> ReadDescriptor(const LayerKind& kind, const Table& stored,
                                                            size_t outputElements) {
    const Operator* definition = FindOperator(kind.type);
    if (definition == nullptr) {
        throw armnn::InvalidArgumentException(fmt::format("Tenon has no {} layer", NameOf(kind.type)));
    }
    const std::shared_ptr<armnn::BaseDescriptor> descriptor = definition->descriptor.make();
    if (kind.type == Concat) {
        ReadViews(*descriptor, stored, {});
    }
    if (kind.type == Splitter) {
        ReadViews(*descriptor, stored.Child(0), stored.Children(1));
    }

    const armnn::FieldList examples = descriptor->GetFields();
    std::istringstream words(kind.fields);
    size_t number = 0;
    for (std::string word; words >> word; ++number) {
        const size_t mark = std::min(word.find_first_of("=!"), word.size());
        const std::string name = word.substr(0, mark);
        if (word[mark] == '!') {
            descriptor->SetField(name, word.substr(mark + 1));
            continue;
        }
        double otherwise = 0;
        std::from_chars(word.data() + std::min(mark + 1, word.size()), word.data() + word.size(), otherwise);

        // Only a bool can't hold 2.
        const auto valueIn = [&](const armnn::FieldList& list) {
            return std::ranges::find(list, name, &armnn::FieldList::value_type::first)->second;
        };
        const armnn::FieldValue example = valueIn(examples);
        const bool isFlag = std::holds_alternative<int64_t>(example) && descriptor->SetField(name, int64_t{2}) &&
                            valueIn(descriptor->GetFields()) != armnn::FieldValue(int64_t{2});
        armnn::FieldValue value = ReadValue(kind, stored, number, name, otherwise, example, isFlag);
        if (kind.type == Reshape) {
            FillOpenSize(std::get<std::vector<int64_t>>(value), outputElements);
        }
        descriptor->SetField(name, value);
    }
    return descriptor;
}

} // namespace tenon::armnnfile
