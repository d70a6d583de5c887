#pragma once

#include "Exceptions.hpp"
#include "Optional.hpp"
#include "Types.hpp"

#include <array>
#include <initializer_list>
#include <utility>
#include <vector>

namespace armnn {

/// The sizes of a tensor's dimensions, outermost first. A size may be 0. A scalar reports one dimension of size 1.
class TENON_API TensorShape {
public:
    /// No shape yet.
    TensorShape() = default;
    explicit TensorShape(unsigned int numDimensions, bool initDimensionsSpecificity = true);
    explicit TensorShape(Dimensionality dimensionality);
    TensorShape(unsigned int numDimensions, const unsigned int* sizes);
    TensorShape(std::initializer_list<unsigned int> sizes);

    /// A dimension that is not specified is left to shape inference.
    TensorShape(unsigned int numDimensions, const unsigned int* sizes, const bool* specified);
    TensorShape(std::initializer_list<unsigned int> sizes, std::initializer_list<bool> specified);

    unsigned int operator[](unsigned int index) const;
    unsigned int& operator[](unsigned int index);
    bool operator==(const TensorShape& other) const;
    bool operator!=(const TensorShape& other) const { return !(*this == other); }

    unsigned int GetNumDimensions() const { return m_NumDimensions; }
    /// The product of the specified dimensions.
    unsigned int GetNumElements() const;
    Dimensionality GetDimensionality() const { return m_Dimensionality; }
    bool GetDimensionSpecificity(unsigned int index) const;
    bool AreAllDimensionsSpecified() const;
    bool IsAtLeastOneDimensionSpecified() const;

    void SetNumDimensions(unsigned int numDimensions, bool initDimensionsSpecificity = false);
    void SetDimensionSize(unsigned int index, unsigned int size);

private:
    void CheckIndex(unsigned int index) const;

    std::array<unsigned int, MaxNumOfTensorDimensions> m_Sizes{};
    std::array<bool, MaxNumOfTensorDimensions> m_Specified{};
    unsigned int m_NumDimensions = 0;
    Dimensionality m_Dimensionality = Dimensionality::Specified;
};

/// A shape, a data type and, for quantized types, real = scale * (stored - offset). A scale left at 0 counts as 1.
class TENON_API TensorInfo {
public:
    TensorInfo() = default;
    TensorInfo(const TensorShape& shape, DataType type, float scale = 0.0F, int32_t offset = 0, bool isConstant = false)
        : m_Shape(shape), m_DataType(type), m_Scale(scale), m_Offset(offset), m_IsConstant(isConstant) {}
    TensorInfo(unsigned int numDimensions, const unsigned int* sizes, DataType type, float scale = 0.0F,
               int32_t offset = 0, bool isConstant = false)
        : TensorInfo(TensorShape(numDimensions, sizes), type, scale, offset, isConstant) {}

    /// One scale for each index of the dimension `quantizationDim`.
    TensorInfo(const TensorShape& shape, DataType type, const std::vector<float>& scales, unsigned int quantizationDim,
               bool isConstant = false);
    TensorInfo(unsigned int numDimensions, const unsigned int* sizes, DataType type, const std::vector<float>& scales,
               unsigned int quantizationDim, bool isConstant = false)
        : TensorInfo(TensorShape(numDimensions, sizes), type, scales, quantizationDim, isConstant) {}

    bool operator==(const TensorInfo& other) const;
    bool operator!=(const TensorInfo& other) const { return !(*this == other); }

    const TensorShape& GetShape() const { return m_Shape; }
    TensorShape& GetShape() { return m_Shape; }
    void SetShape(const TensorShape& shape) { m_Shape = shape; }
    unsigned int GetNumDimensions() const { return m_Shape.GetNumDimensions(); }
    unsigned int GetNumElements() const { return m_Shape.GetNumElements(); }
    unsigned int GetNumBytes() const;

    DataType GetDataType() const { return m_DataType; }
    void SetDataType(DataType type) { m_DataType = type; }

    bool IsQuantized() const;
    bool HasMultipleQuantizationScales() const { return !m_Scales.empty(); }
    bool HasPerAxisQuantization() const { return HasMultipleQuantizationScales() || m_QuantizationDim.has_value(); }

    /// The first scale. One that was left at 0 is reported as 1, but not for Signed32 and Signed64: there it marks a
    /// bias in the units of its layer's sum.
    float GetQuantizationScale() const;
    void SetQuantizationScale(float scale) { SetQuantizationScales({scale}); }
    std::vector<float> GetQuantizationScales() const;
    void SetQuantizationScales(const std::vector<float>& scales);
    int32_t GetQuantizationOffset() const { return m_Offset; }
    void SetQuantizationOffset(int32_t offset) { m_Offset = offset; }
    Optional<unsigned int> GetQuantizationDim() const { return m_QuantizationDim; }
    void SetQuantizationDim(const Optional<unsigned int>& dimension) { m_QuantizationDim = dimension; }

    bool IsConstant() const { return m_IsConstant; }
    void SetConstant(bool isConstant = true) { m_IsConstant = isConstant; }

    /// Whether the same stored value means the same number in both.
    bool IsTypeSpaceMatch(const TensorInfo& other) const;

private:
    TensorShape m_Shape;
    DataType m_DataType = DataType::Float32;
    float m_Scale = 0.0F;
    std::vector<float> m_Scales; // empty unless there are several, so that most infos copy without allocating
    int32_t m_Offset = 0;
    Optional<unsigned int> m_QuantizationDim;
    bool m_IsConstant = false;
};

using BindingPointInfo = std::pair<LayerBindingId, TensorInfo>;

/// A TensorInfo and the address of its elements, in row-major order. It doesn't own them.
template <typename MemoryType>
class BaseTensor {
public:
    BaseTensor() = default;
    BaseTensor(TensorInfo info, MemoryType memory) : m_Info(std::move(info)), m_Memory(memory) {}

    const TensorInfo& GetInfo() const { return m_Info; }
    TensorInfo& GetInfo() { return m_Info; }
    const TensorShape& GetShape() const { return m_Info.GetShape(); }
    TensorShape& GetShape() { return m_Info.GetShape(); }
    DataType GetDataType() const { return m_Info.GetDataType(); }
    unsigned int GetNumDimensions() const { return m_Info.GetNumDimensions(); }
    unsigned int GetNumBytes() const { return m_Info.GetNumBytes(); }
    unsigned int GetNumElements() const { return m_Info.GetNumElements(); }
    MemoryType GetMemoryArea() const { return m_Memory; }

private:
    TensorInfo m_Info;
    MemoryType m_Memory = nullptr;
};

/// Memory that the library writes.
class Tensor : public BaseTensor<void*> {
public:
    using BaseTensor::BaseTensor;
};

/// Memory that the library reads. Its info must be marked constant, or InvalidArgumentException is thrown.
class ConstTensor : public BaseTensor<const void*> {
public:
    ConstTensor() { GetInfo().SetConstant(); }
    ConstTensor(const Tensor& other) : BaseTensor(other.GetInfo(), other.GetMemoryArea()) { GetInfo().SetConstant(); }

    /// Arm NN doesn't check the info beside a `const void*`, and programs rely on that.
    ConstTensor(const TensorInfo& info, const void* memory) : BaseTensor(info, memory) { GetInfo().SetConstant(); }

    template <typename T>
    ConstTensor(const TensorInfo& info, T* memory) : BaseTensor(info, memory) {
        if (!info.IsConstant()) {
            throw InvalidArgumentException("a ConstTensor needs a constant TensorInfo: call SetConstant() on it");
        }
    }

    template <typename Container, typename = decltype(std::declval<const Container&>().data())>
    ConstTensor(const TensorInfo& info, const Container& container) : ConstTensor(info, container.data()) {
        const size_t bytes = container.size() * sizeof(*container.data());
        if (bytes != info.GetNumBytes()) {
            throw InvalidArgumentException("the container holds " + std::to_string(bytes) +
                                           " bytes, but the tensor takes " + std::to_string(info.GetNumBytes()));
        }
    }
};

using InputTensors = std::vector<std::pair<LayerBindingId, ConstTensor>>;
using OutputTensors = std::vector<std::pair<LayerBindingId, Tensor>>;

} // namespace armnn
