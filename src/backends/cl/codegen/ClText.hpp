#pragma once

#include <tenon/Dims.hpp>

#include <string>

// Types, numbers, loads and stores as OpenCL C. Nothing that a model names ever gets into it.
namespace tenon::opencl {

/// The scalar type in memory.
const char* StoredType(DataType type);

/// The scalar type of a stored value in a register: float, int or long.
const char* RegisterType(DataType type);

/// `scalar` itself for the width 1.
std::string VectorOf(const std::string& scalar, size_t width);

/// Exact, as a hexadecimal float.
std::string Literal(float value);
std::string Literal(int64_t value);

/// Loads `width` elements as registers. The index is a multiple of the width.
std::string LoadText(DataType type, size_t width, const std::string& pointer, const std::string& index);
std::string StoreText(DataType type, size_t width, const std::string& pointer, const std::string& index,
                      const std::string& value);

/// Copies a vector's lanes to an array, and the reverse.
std::string SpreadText(size_t width, const std::string& value, const std::string& array);
std::string GatherText(size_t width, const std::string& array);

/// Where the element of a row-major index is, in a view with these sizes and strides. Numbers are spelled as in "4u".
std::string OffsetText(const std::vector<std::string>& sizes, const std::vector<std::string>& strides,
                       const std::string& index);

} // namespace tenon::opencl
