#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// The C structs through which TFLite and LiteRT, the *host*, talk to a delegate, as of TFLite 2.14. Their packages have
// no headers and export no functions. Members that the delegate doesn't use only hold a place.
namespace tenon::delegate::host {

enum class Status : int { Ok = 0, Error = 1 };

/// A count, which that many elements follow in memory.
template <typename T>
struct Vector {
    int size;
};

/// Null has none.
template <typename T>
std::span<const T> ElementsOf(const Vector<T>* vector) {
    if (vector == nullptr) {
        return {};
    }
    return {reinterpret_cast<const T*>(vector + 1), static_cast<size_t>(vector->size)};
}

enum class Type : int {
    Float32 = 1,
    Int32 = 2,
    UInt8 = 3,
    Int64 = 4,
    Bool = 6,
    Int16 = 7,
    Complex64 = 8,
    Int8 = 9,
    Float16 = 10,
    Float64 = 11,
    Complex128 = 12,
    UInt64 = 13,
    UInt32 = 16,
    UInt16 = 17,
    Int4 = 18,
    Int2 = 20,
    UInt4 = 21,
};

enum class Allocation : int {
    Constant = 1,
    Dynamic = 4,          ///< on the heap, and sized during a run
    PreparedConstant = 5, ///< on the heap, and filled when its node is prepared
};

enum class QuantizationKind : int { None = 0, Affine = 1, Blockwise = 2 };

struct AffineQuantization {
    const Vector<float>* scales;
    const Vector<int>* zeroPoints;
    int32_t axis;
};

struct BlockwiseQuantization {
    int32_t scaleTensor;
    int32_t zeroPointTensor;
    int32_t blockSize;
};

struct Quantization {
    QuantizationKind kind;
    const void* parameters;
};

struct SparseLevel {
    int isSparse;
    int denseSize;
    const Vector<int>* segments;
    const Vector<int>* indices;
};

struct Sparsity {
    const Vector<int>* traversalOrder;
    const Vector<int>* blockMap;
    const SparseLevel* levels;
    int levelCount;
};

struct Delegate;

struct Tensor {
    bool IsComplex() const { return type == Type::Complex64 || type == Type::Complex128; }

    Type type;
    void* data;
    const Vector<int>* shape;
    float firstScale;
    int32_t firstZeroPoint;
    Allocation allocation;
    size_t bytes;
    const void* file;
    const char* name;
    Delegate* delegate;
    int bufferHandle;
    bool isStale;
    bool isVariable;
    Quantization quantization;
    const Sparsity* sparsity;
    const Vector<int>* shapeSignature;
};

/// The place of an optional input that is left out.
constexpr int kNoTensor = -1;

/// Its first members.
struct Node {
    const Vector<int>* inputs;
    const Vector<int>* outputs;
    const Vector<int>* intermediates;
    const Vector<int>* temporaries;
    void* kernel;           ///< what Registration::init has returned
    const void* parameters; ///< of a builtin operator
    const uint8_t* customOptions;
    int customOptionsSize;
};

/// Nodes that the host runs as one.
struct Partition {
    Delegate* delegate;
    const Vector<int>* nodes;
    const Vector<int>* inputs;
    const Vector<int>* outputs;
};

struct Context;

struct Registration {
    /// A delegate's kernel gets its Partition as the buffer.
    void* (*init)(Context*, const char* buffer, size_t size) = nullptr;
    void (*free)(Context*, void* kernel) = nullptr;
    Status (*prepare)(Context*, Node*) = nullptr;
    Status (*invoke)(Context*, Node*) = nullptr;
    void* profilingString = nullptr;
    int32_t code = 0;
    const char* customName = nullptr;
    int version = 1;
    void* external = nullptr;
    void* asyncKernel = nullptr;
    uint64_t inPlaceFlags = 0;
};

/// One subgraph; its first members.
struct Context {
    size_t tensorCount;
    Status (*getExecutionPlan)(Context*, const Vector<int>** nodes);
    Tensor* tensors;
    void* subgraph;
    /// It takes over `shape`, which must come from malloc.
    Status (*resizeTensor)(Context*, Tensor*, Vector<int>* shape);
    void (*reportError)(Context*, const char* format, ...);
    void* addTensors;
    Status (*getNode)(Context*, int index, Node**, Registration**);
    Status (*replaceNodes)(Context*, Registration, const Vector<int>* nodes, Delegate*);
    int threads;
    void* externalContextFunctions[2];
    bool allowsHalves;
    void* profiler;
    void* bufferFunctions[5];
    /// The result is valid until the next call.
    Status (*previewPartitions)(Context*, const Vector<int>* nodes, const Partition** partitions, int* count);
};

/// With this flag the host prepares a delegate's kernels again when shapes change, and lets runs size their outputs.
constexpr int64_t kAllowsDynamicTensors = 1;

struct Delegate {
    void* owner = nullptr;
    /// It is called for each subgraph.
    Status (*prepare)(Context*, Delegate*) = nullptr;
    void* bufferHandleFunctions[3] = {};
    int64_t flags = 0;
    void* opaqueBuilder = nullptr;
};

} // namespace tenon::delegate::host
