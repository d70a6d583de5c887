#pragma once

#include <tenon/Dims.hpp>
#include <tenon/Limits.hpp>

#include <string_view>

namespace tenon {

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
