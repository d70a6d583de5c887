#pragma once

#include "neon/Kernels.hpp"

#include <tenon/backend/Broadcast.hpp>

#include <vector>

namespace tenon::neon {

/// Writes a pattern of `period` bytes, which `target` starts with, over all of its `bytes`.
void RepeatPattern(std::byte* target, size_t period, size_t bytes);

/// Gives any range of a broadcast input as contiguous elements, so that kernels need know nothing of shapes. Positions
/// count the output's elements.
class Broadcaster {
public:
    Broadcaster(const Kernels& kernels, Broadcast broadcast, size_t elementBytes);

    /// Whether the input has the output's shape.
    bool IsWhole() const { return broadcast_.sizes.size() == 1 && broadcast_.strides[0] == 1; }

    /// After how many elements it starts over, or 0 if it never does.
    size_t Period() const { return period_; }

    /// Whether each of its elements stands for so many in a row that tiles had better end where those do.
    bool HasLongRuns() const { return broadcast_.strides.back() == 0 && period_ != 1 && row_ >= kLongRun; }

    /// How many elements from `begin` on are in the same row.
    size_t RestOfRow(size_t begin) const { return row_ - begin % row_; }

    /// The range in `source` itself if it is contiguous there, and else copied to `scratch`.
    const std::byte* View(const std::byte* source, size_t begin, size_t count, std::byte* scratch) const;

    /// May write kWidestVector bytes more.
    void Copy(const std::byte* source, size_t begin, size_t count, std::byte* scratch) const;

private:
    static constexpr size_t kLongRun = 1024;

    size_t CopyRepeatedElements(const std::byte* source, size_t begin, size_t count, std::byte* scratch) const;
    size_t CopyRepeatedRow(const std::byte* source, size_t begin, size_t count, std::byte* scratch) const;

    const Kernels* kernels_;
    Broadcast broadcast_;
    size_t elementBytes_;
    size_t row_;   // elements in the innermost dimension
    size_t plane_; // and in the two innermost, of which one stretches
    size_t period_ = 0;
    std::vector<uint8_t> shuffle_;
};

} // namespace tenon::neon
