#pragma once

#include <armnn/MemorySources.hpp>
#include <armnn/Tensor.hpp>
#include <armnn/utility/IgnoreUnused.hpp>

#include <cstring>
#include <memory>
#include <utility>

namespace armnn {

/// A tensor in host memory that the library lends out.
class ITensorHandle {
public:
    ITensorHandle(TensorInfo info, std::shared_ptr<const void> elements)
        : m_Info(std::move(info)), m_Elements(std::move(elements)) {}

    const void* Map(bool /*blocking*/ = true) const { return m_Elements.get(); }
    void Unmap() const {}

    /// Don't write through the result. It is not const because debug callbacks cast it to types that aren't.
    void* Map(bool /*blocking*/ = true) { return const_cast<void*>(m_Elements.get()); }

    void CopyOutTo(void* memory) const { std::memcpy(memory, Map(), m_Info.GetNumBytes()); }

    template <typename T>
    const T* GetConstTensor() const {
        return static_cast<const T*>(Map());
    }

    const TensorInfo& GetTensorInfo() const { return m_Info; }
    TensorShape GetShape() const { return m_Info.GetShape(); }

    /// In bytes.
    TensorShape GetStrides() const {
        TensorShape strides(m_Info.GetNumDimensions());
        unsigned int stride = m_Info.GetNumBytes();
        for (unsigned int axis = 0; axis < strides.GetNumDimensions(); ++axis) {
            stride = stride == 0 ? 0 : stride / m_Info.GetShape()[axis];
            strides[axis] = stride;
        }
        return strides;
    }

private:
    TensorInfo m_Info;
    std::shared_ptr<const void> m_Elements;
};

} // namespace armnn
