#include "cl/codegen/ClText.hpp"

#include <tenon/Elements.hpp>

#include <fmt/format.h>

#include <cmath>

namespace tenon::opencl {

const char* StoredType(DataType type) {
    switch (PlainType(type)) {
    case DataType::Float32:
        return "float";
    case DataType::Float16:
        return "half";
    case DataType::Int8:
        return "char";
    case DataType::Int16:
        return "short";
    case DataType::Signed32:
        return "int";
    case DataType::Signed64:
        return "long";
    default:
        return "uchar";
    }
}

const char* RegisterType(DataType type) {
    if (IsFloatType(type)) {
        return "float";
    }
    return type == DataType::Signed64 ? "long" : "int";
}

std::string VectorOf(const std::string& scalar, size_t width) {
    return width == 1 ? scalar : scalar + std::to_string(width);
}

std::string Literal(float value) {
    if (std::isnan(value)) {
        return "NAN";
    }
    if (std::isinf(value)) {
        return value < 0 ? "(-INFINITY)" : "INFINITY";
    }
    return std::signbit(value) ? fmt::format("({:a}f)", value) : fmt::format("{:a}f", value);
}

std::string Literal(int64_t value) {
    if (value == INT64_MIN) {
        return "LONG_MIN";
    }
    return value < 0 ? fmt::format("({})", value) : fmt::format("{}", value);
}

std::string LoadText(DataType type, size_t width, const std::string& pointer, const std::string& index) {
    if (type == DataType::Float16) {
        return fmt::format("{}({} + ({}))", VectorOf("LoadHalf", width), pointer, index);
    }
    const std::string stored =
        width == 1 ? fmt::format("{}[{}]", pointer, index)
                   : fmt::format("(*(global const {}*)({} + ({})))", VectorOf(StoredType(type), width), pointer, index);
    return std::string_view(StoredType(type)) == RegisterType(type)
               ? stored
               : fmt::format("convert_{}({})", VectorOf(RegisterType(type), width), stored);
}

std::string StoreText(DataType type, size_t width, const std::string& pointer, const std::string& index,
                      const std::string& value) {
    if (type == DataType::Float16) {
        return fmt::format("{}({}, {} + {})", VectorOf("StoreHalf", width), value, pointer, index);
    }
    return fmt::format("*(global {0}*)({1} + {2}) = convert_{0}({3})", VectorOf(StoredType(type), width), pointer,
                       index, value);
}

std::string SpreadText(size_t width, const std::string& value, const std::string& array) {
    return width == 1 ? fmt::format("{}[0] = {}", array, value)
                      : fmt::format("vstore{}({}, 0, {})", width, value, array);
}

std::string GatherText(size_t width, const std::string& array) {
    return width == 1 ? array + "[0]" : fmt::format("vload{}(0, {})", width, array);
}

std::string OffsetText(const std::vector<std::string>& sizes, const std::vector<std::string>& strides,
                       const std::string& index) {
    std::vector<std::string> terms;
    std::string quotient = index;
    for (size_t axis = sizes.size(); axis-- > 0;) {
        if (strides[axis] != "0u") {
            const std::string position = axis == 0 ? quotient : fmt::format("{} % {}", quotient, sizes[axis]);
            terms.push_back(strides[axis] == "1u" ? position : fmt::format("{} * {}", position, strides[axis]));
        }
        quotient += " / " + sizes[axis];
    }
    return terms.empty() ? "0" : fmt::format("({})", fmt::join(terms.rbegin(), terms.rend(), " + "));
}

} // namespace tenon::opencl
