#pragma once

#include <armnn/Types.hpp>

#include <string>
#include <vector>

namespace armnn {

/// A buffer that is needed from one step of a run to another.
struct MemBlock {
    MemBlock(unsigned int startOfLife, unsigned int endOfLife, size_t size, size_t offset, unsigned int index)
        : m_StartOfLife(startOfLife), m_EndOfLife(endOfLife), m_MemSize(size), m_Offset(offset), m_Index(index) {}

    unsigned int m_StartOfLife;
    unsigned int m_EndOfLife;
    size_t m_MemSize;
    size_t m_Offset;
    unsigned int m_Index;
};

/// Buffers that share one allocation.
struct MemBin {
    std::vector<MemBlock> m_MemBlocks;
    size_t m_MemSize;
};

/// A program's own way to lay buffers out. A runtime accepts one and never calls it, since the core plans all memory.
class IMemoryOptimizerStrategy {
public:
    virtual ~IMemoryOptimizerStrategy() = default;
    virtual std::string GetName() const = 0;
    virtual MemBlockStrategyType GetMemBlockStrategyType() const = 0;
    virtual std::vector<MemBin> Optimize(std::vector<MemBlock>& blocks) = 0;
};

} // namespace armnn
