#pragma once

#include "cl/codegen/Job.hpp"

#include <span>
#include <string>
#include <vector>

// One kernel can serve layers whose texts differ only in some fixed sizes. Those sizes are marked in the texts. Where
// the layers agree on one it becomes a constant, and else an argument.
namespace tenon::opencl {

/// The mark for a size, which stands in for an expression of the type uint.
std::string ShareableSize(uint32_t value);

/// Equal for kernels that differ at most in their marked sizes.
std::string FamilyOf(const KernelText& kernel);

/// The most parameters that a kernel gains by being shared.
size_t MostSizeParameters(const KernelText& kernel);

struct SharedText {
    std::string definitions; ///< in place of each kernel's own, with no marks

    /// For each kernel, the values of the parameters after its own, kNumbersInParameter to each.
    std::vector<std::vector<uint32_t>> sizes;
};

/// For one or more kernels of a family.
SharedText ShareText(std::span<const KernelText* const> kernels);

} // namespace tenon::opencl
