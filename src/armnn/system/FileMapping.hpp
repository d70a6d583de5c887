#pragma once

#include "system/Pages.hpp"

#include <atomic>
#include <memory>
#include <string>
#include <vector>

namespace tenon {

/// A file in memory while a model is loaded. Weights that a backend packs are then never copied. What is still wanted
/// at the end is *detached*: it gets memory of its own at the same addresses, so the file may change or go.
class FileMapping : public std::enable_shared_from_this<FileMapping> {
public:
    /// Null unless it is a regular file that can be mapped. What is written to the mapping doesn't reach the file.
    static std::shared_ptr<FileMapping> Open(const std::string& path);

    explicit FileMapping(ByteRange range) : range_(range) {}
    FileMapping(const FileMapping&) = delete;
    FileMapping& operator=(const FileMapping&) = delete;
    ~FileMapping();

    ByteRange Range() const { return range_; }

    /// Some bytes, which are wanted for as long as the result lives. One thread at a time may call it.
    std::shared_ptr<const void> Part(size_t offset, size_t bytes);

    /// Drops the first bytes from `start` on from memory, if that points into a Part of a mapping that is not detached.
    /// They are read from the file again when they are next used.
    static void Release(const std::shared_ptr<const void>& start, size_t bytes);

    /// Keeps the parts that are wanted, but for the pages in `spare`. The rest reads as zeros
    /// afterwards. No other thread may use the mapping meanwhile.
    void Detach(const std::vector<ByteRange>& spare);

private:
    struct Holder;

    ByteRange range_;
    std::vector<std::pair<std::weak_ptr<const void>, ByteRange>> parts_;
    std::atomic<bool> isDetached_ = false;
};

} // namespace tenon
