#pragma once

#include <cstddef>

namespace tenon::opencl {

/// As memcpy, but a few threads share a large copy. One core stages a fraction of what PCIe carries in the same time.
/// The threads are started by the first such copy, sleep in between, and serve one caller at a time.
void CopyLarge(void* target, const void* source, size_t bytes);

} // namespace tenon::opencl
