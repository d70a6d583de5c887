#pragma once

#include <tenon/Dims.hpp>
#include <tenon/Limits.hpp>

#include <cstdint>
#include <string_view>

namespace tenon {

/// A size as a size_t. Where that has 32 bits, one that doesn't fit becomes one that every limit refuses.
constexpr size_t SaturatedSize(int64_t size) {
    return size < PTRDIFF_MIN || size > PTRDIFF_MAX ? size_t{PTRDIFF_MAX} + 1 : static_cast<size_t>(size);
}

/// Throws InvalidArgumentException if a tensor would be past a limit. `what` starts the message.
void CheckTensorLimits(const Dims& dims, DataType type, std::string_view what);

/// Throws InvalidArgumentException if there are too many. `what` is their name, in the plural.
void CheckLayerLimit(size_t count, std::string_view what = "layers");

/// Throws MemoryLimitException unless that much more could be allocated now.
void CheckRoomFor(size_t bytes, std::string_view what);

/// For counted memory whose pages go back to the system for a while, or come back. It checks no limit.
void AdjustMemoryInUse(ptrdiff_t bytes);

/// The error's message, for a handler that blames the model. A MemoryLimitException is no fault of the model's, and is
/// thrown again.
const char* FaultOrRethrow(const armnn::Exception& error);

} // namespace tenon
