#pragma once

#include "cl/codegen/Job.hpp"
#include "cl/device/OpenCl.hpp"

#include <array>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace tenon::opencl {

/// A kernel that serves every layer and every plan with its text.
class BuiltKernel {
public:
    /// `sizes` are for the parameters after those of the text itself, as ShareText gives them.
    BuiltKernel(cl::Kernel kernel, WorkSize workSize, const KernelText& text, std::span<const uint32_t> sizes);

    const WorkSize& ItsWorkSize() const { return workSize_; }

    /// Sets the parameters in their order, and then launches the kernel. No other thread can use it meanwhile.
    class Call {
    public:
        explicit Call(const BuiltKernel& built) : built_(built), lock_(built.mutex_) {}

        void PassBuffer(cl_mem buffer, cl_ulong offset);
        void PassNumbers(std::span<const uint32_t> numbers);
        void Enqueue(const cl::CommandQueue& queue, size_t groups, cl::Event* event) const;

    private:
        void PassIfNew(std::span<const std::byte> value);

        const BuiltKernel& built_;
        std::scoped_lock<std::mutex> lock_;
        cl_uint slot_ = 0;
    };

private:
    using Value = std::array<std::byte, kNumbersInParameter * sizeof(cl_uint)>;

    cl::Kernel kernel_;
    WorkSize workSize_;
    size_t groupSize_;
    mutable std::mutex mutex_;
    mutable std::vector<std::optional<Value>> passed_; // what each parameter is known to hold
};

using BuiltKernels = std::vector<std::shared_ptr<const BuiltKernel>>;

} // namespace tenon::opencl
