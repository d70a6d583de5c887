#pragma once

#include <string>
#include <string_view>

namespace tenon::tflite {

/// A member of the zip archive with which `file` ends. Throws armnn::Exception if it is missing, damaged or larger than
/// `mostBytes`.
std::string ReadZipMember(std::string_view file, std::string_view name, size_t mostBytes);

} // namespace tenon::tflite
