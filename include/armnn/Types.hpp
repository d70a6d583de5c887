#pragma once

#include "BackendId.hpp"
#include "Exceptions.hpp"

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <vector>

// Enumerators keep Arm NN's values. Those that Tenon adds come last, after a comment that says so.
namespace armnn {

constexpr unsigned int MaxNumOfTensorDimensions = 6;

enum class Status { Success = 0, Failure = 1 };

enum class DataType {
    Float16,
    Float32,
    QAsymmU8,
    Signed32,
    Boolean,
    QSymmS16,
    QSymmS8,
    QAsymmS8,
    BFloat16,
    Signed64,
    // Tenon's: integers without a scale.
    UInt8,
    Int8,
    Int16,
};

enum class DataLayout { NCHW = 1, NHWC, NDHWC, NCDHW };

/// a and b are the ActivationDescriptor's m_A and m_B.
enum class ActivationFunction {
    Sigmoid,
    TanH,   ///< a * tanh(b * x)
    Linear, ///< a * x + b
    ReLu,
    BoundedReLu, ///< min(a, max(b, x))
    SoftReLu,    ///< log(1 + exp(x))
    LeakyReLu,   ///< x if it is positive, else a * x
    Abs,
    Sqrt,
    Square,
    Elu, ///< x if it is positive, else a * (exp(x) - 1)
    HardSwish,
    Gelu,
    // Tenon's:
    GeluTanh, ///< Gelu's approximation by tanh
};

enum class UnaryOperation {
    Abs,
    Exp,
    Sqrt,
    Rsqrt,
    Neg,
    LogicalNot,
    Log,
    Sin,
    Ceil,
    Floor,
    // Tenon's:
    Cos,
    Round, ///< halves go to the even neighbour
    Erf,
};

enum class BinaryOperation { Add, Div, Maximum, Minimum, Mul, Sub, SqDiff, Power, FloorDiv };
enum class ComparisonOperation { Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual };
enum class LogicalBinaryOperation { LogicalAnd, LogicalOr };
enum class PoolingAlgorithm { Max, Average, L2 };
enum class OutputShapeRounding { Floor, Ceiling };
enum class PaddingMode { Constant, Reflect, Symmetric };

enum class ArgMinMaxFunction { Min, Max };
enum class ReduceOperation { Sum, Max, Mean, Min, Prod };
enum class ResizeMethod { Bilinear, NearestNeighbor };
enum class ScatterNdFunction { Update, Add, Sub, Max, Min, Mul };
enum class NormalizationAlgorithmChannel { Across, Within };
enum class NormalizationAlgorithmMethod { LocalBrightness, LocalContrast };

/// What an integer result becomes when its type can't hold it.
enum class ConvertPolicy { Saturate, Wrap };

/// How pooling treats padding.
enum class PaddingMethod {
    IgnoreValue, ///< it counts as zeros in an average
    Exclude,     ///< it doesn't count
};

enum class ShapeInferenceMethod {
    ValidateOnly,     ///< every output slot needs a complete TensorInfo
    InferAndValidate, ///< what is missing is inferred
};

enum class Dimensionality { NotSpecified, Specified, Scalar };
enum class ProfilingDetailsMethod { Undefined, DetailsWithEvents, DetailsOnly };

// clang-format off
enum class LayerType {
    Activation, Addition, ArgMinMax, BatchNormalization, BatchToSpaceNd, Comparison, Concat, Constant,
    ConvertFp16ToFp32, ConvertFp32ToFp16, Convolution2d, Debug, DepthToSpace, DepthwiseConvolution2d, Dequantize,
    DetectionPostProcess, Division, ElementwiseUnary, FakeQuantization, Fill, Floor, FullyConnected, Gather, Input,
    InstanceNormalization, L2Normalization, LogicalBinary, LogSoftmax, Lstm, QLstm, Map, Maximum, Mean, MemCopy,
    MemImport, Merge, Minimum, Multiplication, Normalization, Output, Pad, Permute, Pooling2d, PreCompiled, Prelu,
    Quantize, QuantizedLstm, Reshape, Rank, Resize, Reduce, Slice, Softmax, SpaceToBatchNd, SpaceToDepth, Splitter,
    Stack, StandIn, StridedSlice, Subtraction, Switch, Transpose, TransposeConvolution2d, Unmap, Cast, Shape,
    UnidirectionalSequenceLstm, ChannelShuffle, Convolution3d, Pooling3d, GatherNd, BatchMatMul, ElementwiseBinary,
    ReverseV2, Tile, Fused, BroadcastTo, ScatterNd,
    // Tenon's:
    Select,
};
// clang-format on

using LayerBindingId = int;
using NetworkId = int;
using ImportedInputId = unsigned int;
using ImportedOutputId = unsigned int;
using LayerGuid = uint64_t;

class ITensorHandle;
using DebugCallbackFunction = std::function<void(LayerGuid guid, unsigned int slotIndex, ITensorHandle* tensor)>;

/// The backends that a runtime knows. Get one from IRuntime::GetDeviceSpec.
class TENON_API IDeviceSpec {
public:
    IDeviceSpec(const IDeviceSpec&) = delete;
    IDeviceSpec& operator=(const IDeviceSpec&) = delete;
    virtual ~IDeviceSpec() = default;

    /// Those that can run on this machine.
    virtual const BackendIdSet& GetSupportedBackends() const = 0;

protected:
    IDeviceSpec() = default;
};

/// An order of dimensions. Throws InvalidArgumentException unless it has each of 0 to size - 1 once.
class TENON_API PermutationVector {
public:
    using ValueType = unsigned int;
    using SizeType = unsigned int;

    PermutationVector() = default;
    PermutationVector(const ValueType* mappings, SizeType size);
    PermutationVector(std::initializer_list<ValueType> mappings)
        : PermutationVector(mappings.begin(), static_cast<SizeType>(mappings.size())) {}

    ValueType operator[](SizeType index) const { return m_Mappings.at(index); }
    SizeType GetSize() const { return static_cast<SizeType>(m_Mappings.size()); }
    auto begin() const { return m_Mappings.begin(); }
    auto end() const { return m_Mappings.end(); }

    bool IsEqual(const PermutationVector& other) const { return m_Mappings == other.m_Mappings; }
    bool IsInverse(const PermutationVector& other) const;
    bool operator==(const PermutationVector& other) const { return IsEqual(other); }

private:
    std::vector<ValueType> m_Mappings;
};

} // namespace armnn
