#pragma once

#include "DescriptorFields.hpp"

#include <vector>

// The descriptors of larger layers, most of which are lowered to others. Include Descriptors.hpp for all.
namespace armnn {

/// Weights are [O,H,W,I] for NHWC and [O,I,H,W] for NCHW. Padding is cut from the output.
struct TENON_API TransposeConvolution2dDescriptor : DescriptorWithFields<TransposeConvolution2dDescriptor> {
    uint32_t m_PadLeft = 0;
    uint32_t m_PadRight = 0;
    uint32_t m_PadTop = 0;
    uint32_t m_PadBottom = 0;
    uint32_t m_StrideX = 0;
    uint32_t m_StrideY = 0;
    bool m_BiasEnabled = false;
    DataLayout m_DataLayout = DataLayout::NCHW;
    bool m_OutputShapeEnabled = false;
    std::vector<unsigned int> m_OutputShape;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("PadLeft", self.m_PadLeft);
        field("PadRight", self.m_PadRight);
        field("PadTop", self.m_PadTop);
        field("PadBottom", self.m_PadBottom);
        field("StrideX", self.m_StrideX);
        field("StrideY", self.m_StrideY);
        field("BiasEnabled", self.m_BiasEnabled);
        field("DataLayout", self.m_DataLayout);
        field("OutputShapeEnabled", self.m_OutputShapeEnabled);
        field("OutputShape", self.m_OutputShape);
    }
};

/// Weights are [D,H,W,I,O]  on input slot 1. Slot 2 takes the bias.
struct TENON_API Convolution3dDescriptor : DescriptorWithFields<Convolution3dDescriptor> {
    uint32_t m_PadLeft = 0;
    uint32_t m_PadRight = 0;
    uint32_t m_PadTop = 0;
    uint32_t m_PadBottom = 0;
    uint32_t m_PadFront = 0;
    uint32_t m_PadBack = 0;
    uint32_t m_StrideX = 1;
    uint32_t m_StrideY = 1;
    uint32_t m_StrideZ = 1;
    uint32_t m_DilationX = 1;
    uint32_t m_DilationY = 1;
    uint32_t m_DilationZ = 1;
    bool m_BiasEnabled = false;
    DataLayout m_DataLayout = DataLayout::NDHWC;

    uint32_t GetNumInputs() const { return m_BiasEnabled ? 3 : 2; }

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("PadLeft", self.m_PadLeft);
        field("PadRight", self.m_PadRight);
        field("PadTop", self.m_PadTop);
        field("PadBottom", self.m_PadBottom);
        field("PadFront", self.m_PadFront);
        field("PadBack", self.m_PadBack);
        field("StrideX", self.m_StrideX);
        field("StrideY", self.m_StrideY);
        field("StrideZ", self.m_StrideZ);
        field("DilationX", self.m_DilationX);
        field("DilationY", self.m_DilationY);
        field("DilationZ", self.m_DilationZ);
        field("BiasEnabled", self.m_BiasEnabled);
        field("DataLayout", self.m_DataLayout);
    }
};

struct TENON_API Pooling3dDescriptor : DescriptorWithFields<Pooling3dDescriptor> {
    PoolingAlgorithm m_PoolType = PoolingAlgorithm::Max;
    uint32_t m_PadLeft = 0;
    uint32_t m_PadRight = 0;
    uint32_t m_PadTop = 0;
    uint32_t m_PadBottom = 0;
    uint32_t m_PadFront = 0;
    uint32_t m_PadBack = 0;
    uint32_t m_PoolWidth = 0;
    uint32_t m_PoolHeight = 0;
    uint32_t m_PoolDepth = 0;
    uint32_t m_StrideX = 0;
    uint32_t m_StrideY = 0;
    uint32_t m_StrideZ = 0;
    OutputShapeRounding m_OutputShapeRounding = OutputShapeRounding::Floor;
    PaddingMethod m_PaddingMethod = PaddingMethod::Exclude;
    DataLayout m_DataLayout = DataLayout::NCDHW;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("PoolType", self.m_PoolType);
        field("PadLeft", self.m_PadLeft);
        field("PadRight", self.m_PadRight);
        field("PadTop", self.m_PadTop);
        field("PadBottom", self.m_PadBottom);
        field("PadFront", self.m_PadFront);
        field("PadBack", self.m_PadBack);
        field("PoolWidth", self.m_PoolWidth);
        field("PoolHeight", self.m_PoolHeight);
        field("PoolDepth", self.m_PoolDepth);
        field("StrideX", self.m_StrideX);
        field("StrideY", self.m_StrideY);
        field("StrideZ", self.m_StrideZ);
        field("OutputShapeRounding", self.m_OutputShapeRounding);
        field("PaddingMethod", self.m_PaddingMethod);
        field("DataLayout", self.m_DataLayout);
    }
};

/// The matrices are the last two dimensions, or for NHWC and NDHWC the two before the last. The others broadcast.
struct TENON_API BatchMatMulDescriptor : DescriptorWithFields<BatchMatMulDescriptor> {
    BatchMatMulDescriptor() = default;
    BatchMatMulDescriptor(bool transposeX, bool transposeY = false, bool adjointX = false, bool adjointY = false,
                          DataLayout layoutX = DataLayout::NCHW, DataLayout layoutY = DataLayout::NCHW)
        : m_TransposeX(transposeX),
          m_TransposeY(transposeY),
          m_AdjointX(adjointX),
          m_AdjointY(adjointY),
          m_DataLayoutX(layoutX),
          m_DataLayoutY(layoutY) {}

    bool m_TransposeX = false;
    bool m_TransposeY = false;
    bool m_AdjointX = false; ///< asks for the adjugate, and is refused; TFLite's adj_x is m_TransposeX
    bool m_AdjointY = false;
    DataLayout m_DataLayoutX = DataLayout::NCHW;
    DataLayout m_DataLayoutY = DataLayout::NCHW;

    /// The axes of the matrices' rows and columns.
    static std::pair<unsigned int, unsigned int> GetAxesToMul(DataLayout layout, const TensorShape& shape);
    static std::vector<unsigned int> GetAxesNotMul(DataLayout layout, const TensorShape& shape);
    /// The permutation that transposes the matrices.
    static PermutationVector GetPermuteVec(DataLayout layout, const TensorShape& shape);

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("TransposeX", self.m_TransposeX);
        field("TransposeY", self.m_TransposeY);
        field("AdjointX", self.m_AdjointX);
        field("AdjointY", self.m_AdjointY);
        field("DataLayoutX", self.m_DataLayoutX);
        field("DataLayoutY", self.m_DataLayoutY);
    }
};

struct TENON_API BatchNormalizationDescriptor : DescriptorWithFields<BatchNormalizationDescriptor> {
    float m_Eps = 0.0001F;
    DataLayout m_DataLayout = DataLayout::NCHW;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Eps", self.m_Eps);
        field("DataLayout", self.m_DataLayout);
    }
};

struct TENON_API InstanceNormalizationDescriptor : DescriptorWithFields<InstanceNormalizationDescriptor> {
    float m_Gamma = 1;
    float m_Beta = 0;
    float m_Eps = 1e-12F;
    DataLayout m_DataLayout = DataLayout::NCHW;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Gamma", self.m_Gamma);
        field("Beta", self.m_Beta);
        field("Eps", self.m_Eps);
        field("DataLayout", self.m_DataLayout);
    }
};

/// Along the channels. A shape of fewer than 4 dimensions counts as having leading ones.
struct TENON_API L2NormalizationDescriptor : DescriptorWithFields<L2NormalizationDescriptor> {
    float m_Eps = 1e-12F;
    DataLayout m_DataLayout = DataLayout::NCHW;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Eps", self.m_Eps);
        field("DataLayout", self.m_DataLayout);
    }
};

/// x / (k + alpha * the sum of squares within m_NormSize / 2 of it) ^ beta
struct TENON_API NormalizationDescriptor : DescriptorWithFields<NormalizationDescriptor> {
    NormalizationAlgorithmChannel m_NormChannelType = NormalizationAlgorithmChannel::Across;
    NormalizationAlgorithmMethod m_NormMethodType = NormalizationAlgorithmMethod::LocalBrightness;
    uint32_t m_NormSize = 0;
    float m_Alpha = 0;
    float m_Beta = 0;
    float m_K = 0;
    DataLayout m_DataLayout = DataLayout::NCHW;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("NormChannelType", self.m_NormChannelType);
        field("NormMethodType", self.m_NormMethodType);
        field("NormSize", self.m_NormSize);
        field("Alpha", self.m_Alpha);
        field("Beta", self.m_Beta);
        field("K", self.m_K);
        field("DataLayout", self.m_DataLayout);
    }
};

/// It is computed in floats, so the scales of intermediate values are not needed.
struct TENON_API LstmDescriptor : DescriptorWithFields<LstmDescriptor> {
    uint32_t m_ActivationFunc = 1; ///< 0 for none, 1 ReLu, 3 ReLu6, 4 TanH, 6 Sigmoid
    float m_ClippingThresCell = 0; ///< 0 for none
    float m_ClippingThresProj = 0;
    bool m_CifgEnabled = true; ///< the input gate is 1 less the forget gate
    bool m_PeepholeEnabled = false;
    bool m_ProjectionEnabled = false;
    bool m_LayerNormEnabled = false;
    bool m_TimeMajor = false;
    float m_InputIntermediateScale = 0;
    float m_ForgetIntermediateScale = 0;
    float m_CellIntermediateScale = 0;
    float m_OutputIntermediateScale = 0;
    int32_t m_HiddenStateZeroPoint = 0;
    float m_HiddenStateScale = 0;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("ActivationFunc", self.m_ActivationFunc);
        field("ClippingThresCell", self.m_ClippingThresCell);
        field("ClippingThresProj", self.m_ClippingThresProj);
        field("CifgEnabled", self.m_CifgEnabled);
        field("PeepholeEnabled", self.m_PeepholeEnabled);
        field("ProjectionEnabled", self.m_ProjectionEnabled);
        field("LayerNormEnabled", self.m_LayerNormEnabled);
        field("TimeMajor", self.m_TimeMajor);
        field("InputIntermediateScale", self.m_InputIntermediateScale);
        field("ForgetIntermediateScale", self.m_ForgetIntermediateScale);
        field("CellIntermediateScale", self.m_CellIntermediateScale);
        field("OutputIntermediateScale", self.m_OutputIntermediateScale);
        field("HiddenStateZeroPoint", self.m_HiddenStateZeroPoint);
        field("HiddenStateScale", self.m_HiddenStateScale);
    }
};

using UnidirectionalSequenceLstmDescriptor = LstmDescriptor;

/// The inputs are box encodings and scores. The outputs are boxes, classes, scores and their number.
struct TENON_API DetectionPostProcessDescriptor : DescriptorWithFields<DetectionPostProcessDescriptor> {
    uint32_t m_MaxDetections = 0;
    uint32_t m_MaxClassesPerDetection = 1;
    uint32_t m_DetectionsPerClass = 1;
    float m_NmsScoreThreshold = 0;
    float m_NmsIouThreshold = 0;
    uint32_t m_NumClasses = 0;
    bool m_UseRegularNms = false;
    float m_ScaleX = 0;
    float m_ScaleY = 0;
    float m_ScaleW = 0;
    float m_ScaleH = 0;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("MaxDetections", self.m_MaxDetections);
        field("MaxClassesPerDetection", self.m_MaxClassesPerDetection);
        field("DetectionsPerClass", self.m_DetectionsPerClass);
        field("NmsScoreThreshold", self.m_NmsScoreThreshold);
        field("NmsIouThreshold", self.m_NmsIouThreshold);
        field("NumClasses", self.m_NumClasses);
        field("UseRegularNms", self.m_UseRegularNms);
        field("ScaleX", self.m_ScaleX);
        field("ScaleY", self.m_ScaleY);
        field("ScaleW", self.m_ScaleW);
        field("ScaleH", self.m_ScaleH);
    }
};

/// It is computed in floats, so the scales of intermediate values are not needed. The hidden state's scale and zero
/// point give the range of the projection's input and the unit of its bias.
struct TENON_API QLstmDescriptor : DescriptorWithFields<QLstmDescriptor> {
    float m_CellClip = 0; ///< 0 for none
    float m_ProjectionClip = 0;
    bool m_CifgEnabled = true; ///< the input gate is 1 less the forget gate
    bool m_PeepholeEnabled = false;
    bool m_ProjectionEnabled = false;
    bool m_LayerNormEnabled = false;
    float m_InputIntermediateScale = 0;
    float m_ForgetIntermediateScale = 0;
    float m_CellIntermediateScale = 0;
    float m_OutputIntermediateScale = 0;
    int32_t m_HiddenStateZeroPoint = 0;
    float m_HiddenStateScale = 0;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("CellClip", self.m_CellClip);
        field("ProjectionClip", self.m_ProjectionClip);
        field("CifgEnabled", self.m_CifgEnabled);
        field("PeepholeEnabled", self.m_PeepholeEnabled);
        field("ProjectionEnabled", self.m_ProjectionEnabled);
        field("LayerNormEnabled", self.m_LayerNormEnabled);
        field("InputIntermediateScale", self.m_InputIntermediateScale);
        field("ForgetIntermediateScale", self.m_ForgetIntermediateScale);
        field("CellIntermediateScale", self.m_CellIntermediateScale);
        field("OutputIntermediateScale", self.m_OutputIntermediateScale);
        field("HiddenStateZeroPoint", self.m_HiddenStateZeroPoint);
        field("HiddenStateScale", self.m_HiddenStateScale);
    }
};

// Tenon has no layers for these three. They are here so that a program that names them compiles.

struct TENON_API FakeQuantizationDescriptor : DescriptorWithFields<FakeQuantizationDescriptor> {
    float m_Min = -6;
    float m_Max = 6;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Min", self.m_Min);
        field("Max", self.m_Max);
    }
};

struct TENON_API PreCompiledDescriptor : BaseDescriptor {
    PreCompiledDescriptor(unsigned int inputs = 1, unsigned int outputs = 1)
        : m_NumInputSlots(inputs), m_NumOutputSlots(outputs) {}

    unsigned int m_NumInputSlots;
    unsigned int m_NumOutputSlots;
};

struct TENON_API FusedDescriptor : PreCompiledDescriptor {
    using PreCompiledDescriptor::PreCompiledDescriptor;
};

} // namespace armnn
