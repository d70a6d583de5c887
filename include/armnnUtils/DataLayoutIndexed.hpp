#pragma once

#include <armnn/Tensor.hpp>
#include <armnn/utility/Assert.hpp>

namespace armnnUtils {

/// Which dimension is which in a layout.
class DataLayoutIndexed {
public:
    DataLayoutIndexed(armnn::DataLayout layout) : m_Layout(layout) {}

    armnn::DataLayout GetDataLayout() const { return m_Layout; }
    unsigned int GetDepthIndex() const { return IsChannelsFirst() ? 2 : 1; }
    unsigned int GetHeightIndex() const { return GetDepthIndex() + (m_Layout >= armnn::DataLayout::NDHWC ? 1 : 0); }
    unsigned int GetWidthIndex() const { return GetHeightIndex() + 1; }
    unsigned int GetChannelsIndex() const { return IsChannelsFirst() ? 1 : GetWidthIndex() + 1; }

    /// An element's place in a tensor of 4 dimensions.
    unsigned int GetIndex(const armnn::TensorShape& shape, unsigned int batch, unsigned int channel, unsigned int y,
                          unsigned int x) const {
        return IsChannelsFirst() ? ((batch * shape[1] + channel) * shape[2] + y) * shape[3] + x
                                 : ((batch * shape[1] + y) * shape[2] + x) * shape[3] + channel;
    }

    friend bool operator==(const DataLayoutIndexed& left, const DataLayoutIndexed& right) {
        return left.m_Layout == right.m_Layout;
    }

private:
    bool IsChannelsFirst() const { return m_Layout == armnn::DataLayout::NCHW || m_Layout == armnn::DataLayout::NCDHW; }

    armnn::DataLayout m_Layout;
};

} // namespace armnnUtils
