#include <tenon/Elements.hpp>
#include <tenon/Files.hpp>

#include <fmt/format.h>

namespace tenon {

std::string EncodeNpy(const Array& array) {
    const DataType type = array.Info().GetDataType();
    char kind = IsUnsignedType(PlainType(type)) ? 'u' : 'i';
    if (IsFloatType(type) || type == DataType::Boolean) {
        kind = IsFloatType(type) ? 'f' : 'b';
    }
    const size_t size = armnn::GetDataTypeSize(type);
    const Dims dims = DimsOf(array.Info());
    std::string header =
        fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}", size == 1 ? '|' : '<', kind,
                    size, fmt::join(dims, ", "), dims.size() == 1 ? "," : "");

    // Version 1.0: the magic, the version, the header's length in 16 bits, and the header padded to a multiple of 64.
    std::string bytes("\x93NUMPY\x01\x00", 8);
    header.append(63 - (bytes.size() + 2 + header.size()) % 64, ' ');
    header += '\n';
    bytes += {static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
    bytes += header;
    const auto* elements = static_cast<const char*>(array.Data());
    return bytes.append(elements, elements + array.Bytes());
}

} // namespace tenon
