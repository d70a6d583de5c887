#include "cl/device/BuiltKernel.hpp"

#include <algorithm>

namespace tenon::opencl {

BuiltKernel::BuiltKernel(cl::Kernel kernel, WorkSize workSize, const KernelText& text, std::span<const uint32_t> sizes)
    : kernel_(std::move(kernel)),
      workSize_(std::move(workSize)),
      groupSize_(GroupSizeOf(workSize_)),
      passed_(text.CountParameters()) {
    auto slot = static_cast<cl_uint>(passed_.size());
    for (; !sizes.empty(); sizes = sizes.subspan(kNumbersInParameter)) {
        kernel_.setArg(slot++, sizeof(Value), sizes.data());
    }
}

void BuiltKernel::Call::PassIfNew(std::span<const std::byte> value) {
    Value padded{};
    std::ranges::copy(value, padded.begin());
    std::optional<Value>& passed = built_.passed_[slot_];
    if (passed != padded) {
        passed.reset();
        Check(clSetKernelArg(built_.kernel_(), slot_, value.size(), value.data()), "clSetKernelArg");
        passed = padded;
    }
    ++slot_;
}

void BuiltKernel::Call::PassBuffer(cl_mem buffer, cl_ulong offset) {
    // A new buffer may have the handle of one that is gone.
    if (buffer != nullptr) {
        built_.passed_[slot_].reset();
    }
    PassIfNew(std::as_bytes(std::span(&buffer, 1)));
    PassIfNew(std::as_bytes(std::span(&offset, 1)));
}

void BuiltKernel::Call::PassNumbers(std::span<const uint32_t> numbers) {
    for (; !numbers.empty(); numbers = numbers.subspan(kNumbersInParameter)) {
        PassIfNew(std::as_bytes(numbers.first(kNumbersInParameter)));
    }
}

void BuiltKernel::Call::Enqueue(const cl::CommandQueue& queue, size_t groups, cl::Event* event) const {
    queue.enqueueNDRangeKernel(built_.kernel_, cl::NullRange, groups * built_.groupSize_, built_.groupSize_, nullptr,
                               event);
}

} // namespace tenon::opencl
