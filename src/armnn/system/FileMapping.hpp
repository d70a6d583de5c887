#pragma once

#include <memory>
#include <string>

namespace tenon {

/// A file in memory. It is the deleter of the pointers into it, by which those are told from others.
struct FileMapping {
    /// Null unless it is a regular file that can be mapped.
    static std::shared_ptr<const void> Open(const std::string& path);

    /// Drops a part of a mapping from memory. It is read from the file again when it is next used.
    static void Release(const void* start, size_t bytes);

    void operator()(void* start) const;

    size_t size;
};

} // namespace tenon
