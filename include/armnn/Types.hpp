#pragma once

#include "BackendId.hpp"
#include "Deprecated.hpp"
#include "Exceptions.hpp"

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <vector>

namespace arm {
namespace pipe {
using ProfilingGuid = uint64_t;
} // namespace pipe
} // namespace arm

/// Names a layer or an optimized network within a process.
using LayerGuid = arm::pipe::ProfilingGuid;

// Enumerators keep Arm NN's values. Those that Tenon adds come last, after a comment that says so.
namespace armnn {

constexpr unsigned int MaxNumOfTensorDimensions = 6;

/// The default of ExternalProfilingOptions::m_CapturePeriod, in microseconds.
constexpr unsigned int LOWEST_CAPTURE_PERIOD = 10000;

/// How many runs of one priority a Threadpool starts before it gives a lower priority a turn.
constexpr unsigned int EXPIRE_RATE = 3;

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
    // Tenon's too:
    Float64,
    UInt16,
    UInt32,
    UInt64,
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
    Sinh,
    Cosh,
};

enum class BinaryOperation {
    Add,
    Div,
    Maximum,
    Minimum,
    Mul,
    Sub,
    SqDiff,
    Power,
    FloorDiv,
    // Tenon's, for reals:
    Mod,      ///< the remainder with the dividend's sign, as C's fmod
    FloorMod, ///< the remainder with the divisor's sign
    // Tenon's, for integers:
    BitwiseAnd,
    BitwiseOr,
    BitwiseXor,
};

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
enum class QosExecPriority { Low, Medium, High };
enum class MemBlockStrategyType { SingleAxisPacking, MultiAxisPacking };
enum class BackendCapability : uint32_t { NonConstWeights, AsyncExecution };

/// Where a caller's buffer comes from. Tenon takes ordinary host memory (Undefined or Malloc) and refuses the rest.
enum class MemorySource : uint32_t { Undefined = 0, Malloc = 1, DmaBuf = 2, DmaBufProtected = 4, Gralloc = 8 };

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
    Select, CumulativeSum,
    Recurrent, Dft, Random,
    TopK, NonMaxSuppression, NonZero, Unique,
    GridSample, BitCast,
    LayerNorm, Attention, Rotary, CacheUpdate,
    DynamicQuantize, IntegerDense, BlockDense, BlockGather,
    // Tenon's, for all of a parsed model that has branches, loops or sizes that come from data. No backend sees it:
    ControlFlow,
    // Tenon's, for tensors that follow from free sizes. No backend sees them:
    SizeList, Iota, ResizeTable, ResampleTable,
};
// clang-format on

using LayerBindingId = int;
using NetworkId = int;
using ImportedInputId = unsigned int;
using ImportedOutputId = unsigned int;
using ::LayerGuid;

using HighResolutionClock = std::chrono::high_resolution_clock::time_point;
using InferenceTimingPair = std::pair<HighResolutionClock, HighResolutionClock>; ///< a start and an end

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
    using ArrayType = std::array<ValueType, MaxNumOfTensorDimensions>;
    using ConstIterator = std::vector<ValueType>::const_iterator;

    PermutationVector() = default;
    PermutationVector(const ValueType* mappings, SizeType size);
    PermutationVector(std::initializer_list<ValueType> mappings)
        : PermutationVector(mappings.begin(), static_cast<SizeType>(mappings.size())) {}

    ValueType operator[](SizeType index) const {
        if (index >= GetSize()) {
            throw InvalidArgumentException("the permutation has no dimension " + std::to_string(index));
        }
        return m_Mappings[index];
    }
    SizeType GetSize() const { return static_cast<SizeType>(m_Mappings.size()); }
    ConstIterator begin() const { return m_Mappings.begin(); }
    ConstIterator end() const { return m_Mappings.end(); }

    bool IsEqual(const PermutationVector& other) const { return m_Mappings == other.m_Mappings; }
    bool IsInverse(const PermutationVector& other) const;
    bool operator==(const PermutationVector& other) const { return IsEqual(other); }

private:
    std::vector<ValueType> m_Mappings;
};

} // namespace armnn
