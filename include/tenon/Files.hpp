#pragma once

#include "Array.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace tenon {

/// Throws armnn::FileNotFoundException, with the path and the system's reason.
TENON_API AlignedVector<char> ReadFile(const std::string& path);

struct FileContent {
    std::string path;
    std::string_view bytes;
};

/// Writes each file under a temporary name, and renames them once all are complete. So if writing fails, which throws
/// armnn::RuntimeException, no file has changed and none is left half written.
TENON_API void WriteFiles(const std::vector<FileContent>& files);

/// Throws armnn::InvalidArgumentException if one of `outputs` is one of the files in `inputs`, by any path or link.
/// Devices and pipes lose nothing by being written, and so don't count.
TENON_API void RefuseToReplace(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs);

/// An array as the bytes of a NumPy .npy file, in its stored type.
TENON_API std::string EncodeNpy(const Array& array);

} // namespace tenon
