#pragma once

#include "CompositeDescriptors.hpp"
#include "DescriptorFields.hpp"
#include "MovementDescriptors.hpp"
#include "Tensor.hpp"
#include "Types.hpp"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace armnn {

/// ActivationFunction says what m_A and m_B mean for each function.
struct TENON_API ActivationDescriptor : DescriptorWithFields<ActivationDescriptor> {
    ActivationDescriptor() = default;
    ActivationDescriptor(ActivationFunction function, float a = 0, float b = 0)
        : m_Function(function), m_A(a), m_B(b) {}

    ActivationFunction m_Function = ActivationFunction::Sigmoid;
    float m_A = 0;
    float m_B = 0;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Function", self.m_Function);
        field("A", self.m_A);
        field("B", self.m_B);
    }
};

struct TENON_API ElementwiseBinaryDescriptor : DescriptorWithFields<ElementwiseBinaryDescriptor> {
    ElementwiseBinaryDescriptor() = default;
    ElementwiseBinaryDescriptor(BinaryOperation operation, ConvertPolicy policy = ConvertPolicy::Saturate)
        : m_Operation(operation), m_ConvertPolicy(policy) {}

    BinaryOperation m_Operation = BinaryOperation::Add;
    ConvertPolicy m_ConvertPolicy = ConvertPolicy::Saturate; ///< for integers; Wrap on a quantized type is refused

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Operation", self.m_Operation);
        field("ConvertPolicy", self.m_ConvertPolicy);
    }
};

struct TENON_API ElementwiseUnaryDescriptor : DescriptorWithFields<ElementwiseUnaryDescriptor> {
    ElementwiseUnaryDescriptor() = default;
    ElementwiseUnaryDescriptor(UnaryOperation operation, ConvertPolicy policy = ConvertPolicy::Saturate)
        : m_Operation(operation), m_ConvertPolicy(policy) {}

    UnaryOperation m_Operation = UnaryOperation::Abs;
    ConvertPolicy m_ConvertPolicy = ConvertPolicy::Saturate; ///< for Abs and Neg of integers

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Operation", self.m_Operation);
        field("ConvertPolicy", self.m_ConvertPolicy);
    }
};

struct TENON_API ComparisonDescriptor : DescriptorWithFields<ComparisonDescriptor> {
    ComparisonDescriptor() = default;
    ComparisonDescriptor(ComparisonOperation operation) : m_Operation(operation) {}

    ComparisonOperation m_Operation = ComparisonOperation::Equal;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Operation", self.m_Operation);
    }
};

struct TENON_API LogicalBinaryDescriptor : DescriptorWithFields<LogicalBinaryDescriptor> {
    LogicalBinaryDescriptor() = default;
    LogicalBinaryDescriptor(LogicalBinaryOperation operation) : m_Operation(operation) {}

    LogicalBinaryOperation m_Operation = LogicalBinaryOperation::LogicalAnd;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Operation", self.m_Operation);
    }
};

/// Cast converts stored values: it ignores scales and offsets. Floats are truncated and saturate, and NaN becomes 0.
struct TENON_API CastDescriptor : DescriptorWithFields<CastDescriptor> {
    CastDescriptor() = default;
    explicit CastDescriptor(ConvertPolicy policy) : m_ConvertPolicy(policy) {}

    ConvertPolicy m_ConvertPolicy = ConvertPolicy::Saturate; ///< from one integer type to another

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("ConvertPolicy", self.m_ConvertPolicy);
    }
};

/// What the two kinds of convolution share. Input slot 1 takes the weights, and slot 2 the bias.
template <typename Descriptor>
struct TENON_API ConvolutionFields : DescriptorWithFields<Descriptor> {
    uint32_t m_PadLeft = 0;
    uint32_t m_PadRight = 0;
    uint32_t m_PadTop = 0;
    uint32_t m_PadBottom = 0;
    uint32_t m_StrideX = 1;
    uint32_t m_StrideY = 1;
    uint32_t m_DilationX = 1;
    uint32_t m_DilationY = 1;
    bool m_BiasEnabled = false;
    DataLayout m_DataLayout = DataLayout::NCHW;

    uint32_t GetNumInputs() const { return m_BiasEnabled ? 3 : 2; }

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("PadLeft", self.m_PadLeft);
        field("PadRight", self.m_PadRight);
        field("PadTop", self.m_PadTop);
        field("PadBottom", self.m_PadBottom);
        field("StrideX", self.m_StrideX);
        field("StrideY", self.m_StrideY);
        field("DilationX", self.m_DilationX);
        field("DilationY", self.m_DilationY);
        field("BiasEnabled", self.m_BiasEnabled);
        field("DataLayout", self.m_DataLayout);
    }
};

/// Weights are [O,H,W,I] for NHWC and [O,I,H,W] for NCHW. An input with g times I channels is convolved in g groups.
struct TENON_API Convolution2dDescriptor : ConvolutionFields<Convolution2dDescriptor> {};

/// Weights are [1,H,W,I*M] in both layouts, where M is the depth multiplier.
struct TENON_API DepthwiseConvolution2dDescriptor : ConvolutionFields<DepthwiseConvolution2dDescriptor> {};

/// The input is read as rows of I values. Input slot 1 takes the weights, and slot 2 the bias.
struct TENON_API FullyConnectedDescriptor : DescriptorWithFields<FullyConnectedDescriptor> {
    bool m_BiasEnabled = false;
    bool m_TransposeWeightMatrix = false; ///< the weights are [O,I] and not [I,O]
    bool m_ConstantWeights = true;        ///< not needed: what feeds slot 1 shows whether they are
    bool m_KeepDimensions = false;        ///< the output has the input's shape but for the last size, and not [rows,O]

    uint32_t GetNumInputs() const { return m_BiasEnabled ? 3 : 2; }

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("BiasEnabled", self.m_BiasEnabled);
        field("TransposeWeightMatrix", self.m_TransposeWeightMatrix);
        field("ConstantWeights", self.m_ConstantWeights);
        field("KeepDimensions", self.m_KeepDimensions);
    }
};

struct TENON_API Pooling2dDescriptor : DescriptorWithFields<Pooling2dDescriptor> {
    PoolingAlgorithm m_PoolType = PoolingAlgorithm::Max;
    uint32_t m_PadLeft = 0;
    uint32_t m_PadRight = 0;
    uint32_t m_PadTop = 0;
    uint32_t m_PadBottom = 0;
    uint32_t m_PoolWidth = 0;
    uint32_t m_PoolHeight = 0;
    uint32_t m_StrideX = 0; ///< with both strides 0, the whole image is pooled
    uint32_t m_StrideY = 0;
    OutputShapeRounding m_OutputShapeRounding = OutputShapeRounding::Floor;
    PaddingMethod m_PaddingMethod = PaddingMethod::Exclude;
    DataLayout m_DataLayout = DataLayout::NCHW;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("PoolType", self.m_PoolType);
        field("PadLeft", self.m_PadLeft);
        field("PadRight", self.m_PadRight);
        field("PadTop", self.m_PadTop);
        field("PadBottom", self.m_PadBottom);
        field("PoolWidth", self.m_PoolWidth);
        field("PoolHeight", self.m_PoolHeight);
        field("StrideX", self.m_StrideX);
        field("StrideY", self.m_StrideY);
        field("OutputShapeRounding", self.m_OutputShapeRounding);
        field("PaddingMethod", self.m_PaddingMethod);
        field("DataLayout", self.m_DataLayout);
    }
};

struct TENON_API SoftmaxDescriptor : DescriptorWithFields<SoftmaxDescriptor> {
    float m_Beta = 1.0F; ///< multiplies the input
    int m_Axis = -1;     ///< a negative axis counts from the end

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Beta", self.m_Beta);
        field("Axis", self.m_Axis);
    }
};

struct TENON_API MeanDescriptor : DescriptorWithFields<MeanDescriptor> {
    MeanDescriptor() = default;
    MeanDescriptor(std::vector<unsigned int> axis, bool keepDims) : m_Axis(std::move(axis)), m_KeepDims(keepDims) {}

    std::vector<unsigned int> m_Axis; ///< none means all
    bool m_KeepDims = false;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Axis", self.m_Axis);
        field("KeepDims", self.m_KeepDims);
    }
};

using LogSoftmaxDescriptor = SoftmaxDescriptor;

/// Integers wrap.
struct TENON_API ReduceDescriptor : DescriptorWithFields<ReduceDescriptor> {
    bool m_KeepDims = false;
    std::vector<uint32_t> m_vAxis; ///< none means all
    ReduceOperation m_ReduceOperation = ReduceOperation::Sum;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("KeepDims", self.m_KeepDims);
        field("Axis", self.m_vAxis);
        field("ReduceOperation", self.m_ReduceOperation);
    }
};

/// The first of equals wins, and NaN wins over numbers.
struct TENON_API ArgMinMaxDescriptor : DescriptorWithFields<ArgMinMaxDescriptor> {
    ArgMinMaxFunction m_Function = ArgMinMaxFunction::Min;
    int m_Axis = -1;
    DataType m_Output_Type = DataType::Signed32; ///< unless the output's info is set

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Function", self.m_Function);
        field("Axis", self.m_Axis);
        field("Output_Type", self.m_Output_Type);
    }
};

/// An operator that the core doesn't know, such as a TFLite custom operator. It goes to whichever backend claims it.
struct TENON_API StandInDescriptor : DescriptorWithFields<StandInDescriptor> {
    StandInDescriptor() = default;
    StandInDescriptor(uint32_t numInputs, uint32_t numOutputs) : m_NumInputs(numInputs), m_NumOutputs(numOutputs) {}

    uint32_t m_NumInputs = 0;
    uint32_t m_NumOutputs = 0;
    std::string m_OperatorName;
    std::vector<uint8_t> m_Options; ///< as the model file holds them

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("NumInputs", self.m_NumInputs);
        field("NumOutputs", self.m_NumOutputs);
        field("OperatorName", self.m_OperatorName);
        field("Options", self.m_Options);
    }
};

} // namespace armnn
