#pragma once

#include <armnn/Exceptions.hpp>

#include <cstddef>
#include <memory>

namespace tenon {

/// A second base for a Device that can use Linux's dma_buf memory in place. Programs ask for that with Arm NN's
/// MemorySource::DmaBuf.
class TENON_API DmaBufImporter {
public:
    DmaBufImporter(const DmaBufImporter&) = delete;
    DmaBufImporter& operator=(const DmaBufImporter&) = delete;
    virtual ~DmaBufImporter() = default;

    /// A handle that DeviceMemory::Adopt takes for as long as the result lives. Ports overlap only if their handles are
    /// equal, so one dma_buf should have one handle at a time. May be called from several threads at once. Throws
    /// MemoryImportException if the descriptor is no dma_buf of at least so many bytes.
    virtual std::shared_ptr<void> ImportDmaBuf(int descriptor, size_t bytes) = 0;

protected:
    DmaBufImporter() = default;
};

} // namespace tenon
