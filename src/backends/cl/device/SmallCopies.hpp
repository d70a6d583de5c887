#pragma once

#include "cl/device/Stream.hpp"

namespace tenon::opencl {

/// A command takes the host some microseconds, however little it copies. So copies of one size that follow each other
/// at even distances, as those of a decoder's caches do, become the rows of one command.
class SmallCopies {
public:
    enum class Direction { Up, Down };

    /// Between the device and pinned memory.
    struct Copy {
        Direction direction;
        Place place;
        std::byte* staged;
        size_t bytes;
    };

    explicit SmallCopies(Stream& stream) : stream_(stream) {}

    /// The copy may be held back until Send. Both throw cl::Error.
    void Add(const Copy& copy);
    void Send();

    void Drop() noexcept { rows_ = 0; }

private:
    bool IsNextRow(const Copy& copy) const;
    void SendRows(const cl::Buffer& buffer, size_t firstRow, size_t rows);

    Stream& stream_;
    Copy first_{};
    size_t rows_ = 0;
    size_t pitch_ = 0; // on the device, if there are several rows
};

} // namespace tenon::opencl
