#include "Npy.hpp"

#include <tenon/Elements.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

// A file is the magic, two bytes of version, the header's length (2 bytes in version 1, and else 4), the header as a
// Python dictionary, and the elements.
namespace tenon::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

struct Header {
    char kind = 0; ///< 'b', 'i', 'u' or 'f'
    size_t size = 0;
    bool isBigEndian = false;
    bool isFortran = false;
    Dims dims;
};

/// The text from a key's value on.
std::string_view ValueOf(std::string_view dictionary, const std::string& key, const Destination& destination) {
    const size_t colon =
        dictionary.find(':', std::min(dictionary.find("'" + key + "'"), dictionary.find('"' + key + '"')));
    const size_t start = colon == std::string_view::npos ? colon : dictionary.find_first_not_of(' ', colon + 1);
    if (start == std::string_view::npos) {
        destination.Fail(fmt::format("the .npy header is damaged: it has no '{}'", key));
    }
    return dictionary.substr(start);
}

Header ParseHeader(std::string_view dictionary, const Destination& destination) {
    Header header;
    std::string_view type = ValueOf(dictionary, "descr", destination);
    type = type[0] == '[' ? "records" : type.substr(1, type.find(type[0], 1) - 1);
    const std::string_view plain = type.substr(std::min<size_t>(type.size(), 1));
    constexpr std::string_view kKnown[] = {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"};
    if (std::ranges::count(kKnown, plain) == 0) {
        destination.Fail(
            fmt::format("the array's type is '{}', but must be of Booleans, integers or floats", Printable(type)));
    }
    header.isBigEndian = type[0] == '>';
    header.kind = plain[0];
    header.size = static_cast<size_t>(plain[1] - '0');
    header.isFortran = ValueOf(dictionary, "fortran_order", destination).starts_with("True");

    std::string_view shape = ValueOf(dictionary, "shape", destination);
    shape = shape.substr(0, shape.find(')'));
    while (shape.find_first_not_of("(, L") != std::string_view::npos) {
        shape.remove_prefix(shape.find_first_not_of("(, L"));
        const auto [end, error] =
            std::from_chars(shape.data(), shape.data() + shape.size(), header.dims.emplace_back());
        if (error != std::errc()) {
            destination.Fail("the .npy header is damaged: its shape is not a list of sizes");
        }
        shape.remove_prefix(static_cast<size_t>(end - shape.data()));
    }
    return header;
}

/// The elements little-endian and in row-major order.
std::string Normalize(std::string_view data, const Header& header) {
    if (!header.isFortran && !header.isBigEndian) {
        return std::string(data);
    }
    const Dims strides = StridesOf(header.dims);
    std::string elements(data.size(), '\0');
    for (size_t source = 0; source < data.size() / header.size; ++source) {
        size_t target = header.isFortran ? 0 : source;
        for (size_t axis = 0, rest = source; header.isFortran && axis < strides.size(); rest /= header.dims[axis++]) {
            target += rest % header.dims[axis] * strides[axis];
        }
        char* element = &elements[target * header.size];
        data.copy(element, header.size, source * header.size);
        if (header.isBigEndian) {
            std::reverse(element, element + header.size);
        }
    }
    return elements;
}

Number Decode(const char* element, const Header& header) {
    uint64_t bits = 0;
    std::memcpy(&bits, element, header.size);
    if (header.kind == 'f' && header.size == 2) {
        return FloatFromHalf(static_cast<uint16_t>(bits));
    }
    if (header.kind == 'f') {
        return header.size == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
    }
    const size_t unused = 64 - 8 * header.size;
    return header.kind == 'i' ? static_cast<Number>(static_cast<int64_t>(bits << unused) >> unused)
                              : static_cast<Number>(bits);
}

bool IsStoredType(const Header& header, DataType type) {
    char kind = RangeOf(type).lowest < 0 ? 'i' : 'u';
    if (IsFloatType(type) || type == DataType::Boolean) {
        kind = IsFloatType(type) ? 'f' : 'b';
    }
    return header.kind == kind && header.size == GetDataTypeSize(type);
}

/// Removes and returns the start of `bytes`.
std::string_view Take(std::string_view& bytes, size_t count, const Destination& destination) {
    if (count > bytes.size()) {
        destination.Fail(fmt::format("the .npy file is truncated: {} more bytes are needed", count - bytes.size()));
    }
    return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

Header TakeHeader(std::string_view& bytes, const Destination& destination) {
    if (!IsNpy(bytes)) {
        destination.Fail("not a .npy file: it doesn't start as those that numpy.save writes do");
    }
    const size_t lengthBytes = Take(bytes, kMagic.size() + 2, destination)[kMagic.size()] == 1 ? 2 : 4;
    uint32_t length = 0;
    std::memcpy(&length, Take(bytes, lengthBytes, destination).data(), lengthBytes);
    return ParseHeader(Take(bytes, length, destination), destination);
}

} // namespace

bool IsNpy(std::string_view bytes) { return bytes.starts_with(kMagic); }

Dims ShapeOfNpy(std::string_view bytes, const Destination& destination) { return TakeHeader(bytes, destination).dims; }

Array ReadNpy(std::string_view bytes, const Destination& destination) {
    const Header header = TakeHeader(bytes, destination);
    destination.CheckShape(header.dims);

    const TensorInfo& info = destination.port.info;
    const std::string elements = Normalize(Take(bytes, info.GetNumElements() * header.size, destination), header);
    if (IsStoredType(header, info.GetDataType()) && destination.values != "real") {
        return Array::FromBytes(info, elements.data(), elements.size());
    }
    std::vector<Number> numbers(info.GetNumElements());
    for (size_t index = 0; index < numbers.size(); ++index) {
        numbers[index] = Decode(&elements[index * header.size], header);
    }
    return destination.Convert(numbers, header.kind != 'f');
}

} // namespace tenon::cli
