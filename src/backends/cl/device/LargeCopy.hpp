#pragma once

#include <cstddef>

namespace tenon::opencl {

/// A copy that a few threads share, since one core stages a fraction of what PCIe carries in the same time. They begin
/// when this is made, and the destructor helps them to the end. They are started by the first such copy, sleep in
/// between, and serve one caller at a time.
class LargeCopy {
public:
    /// Waking a thread takes about as long as copying a quarter of this.
    static constexpr size_t kFewestBytesToShare = 1 << 20;

    /// Wakes the threads for a copy that may come within a millisecond.
    static void Announce(size_t bytes);

    LargeCopy(void* target, const void* source, size_t bytes);
    ~LargeCopy();
    LargeCopy(const LargeCopy&) = delete;
    LargeCopy& operator=(const LargeCopy&) = delete;

private:
    void* target_;
    const void* source_;
    size_t bytes_;
    bool isShared_;
};

/// As memcpy.
inline void CopyLarge(void* target, const void* source, size_t bytes) { const LargeCopy copy(target, source, bytes); }

} // namespace tenon::opencl
