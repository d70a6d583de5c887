#include "Exif.hpp"

#include <cstdint>
#include <iterator>

namespace tenon::cli {
namespace {

/// Bytes past the end count as 0.
size_t ReadUnsigned(std::string_view bytes, size_t offset, size_t size, bool isBigEndian) {
    size_t value = 0;
    for (size_t index = 0; index < size; ++index) {
        const size_t position = offset + (isBigEndian ? index : size - 1 - index);
        value = value * 256 + (position < bytes.size() ? static_cast<uint8_t>(bytes[position]) : 0);
    }
    return value;
}

/// Exif data is a TIFF file: its byte order, the offset of a directory, and there a count and entries of 12 bytes.
size_t OrientationTag(std::string_view tiff) {
    constexpr size_t kTag = 0x0112;
    const auto read = [&](size_t offset, size_t size) {
        return ReadUnsigned(tiff, offset, size, tiff.starts_with("MM"));
    };
    const size_t directory = read(4, 4);
    for (size_t entry = 0; entry < read(directory, 2); ++entry) {
        if (read(directory + 2 + 12 * entry, 2) == kTag) {
            return read(directory + 2 + 12 * entry + 8, 2);
        }
    }
    return 1;
}

} // namespace

Orientation OrientationOf(std::string_view exif) {
    constexpr Orientation kByTag[] = {{},
                                      {},
                                      {false, true, false},
                                      {true, true, false},
                                      {true, false, false},
                                      {false, false, true},
                                      {true, false, true},
                                      {true, true, true},
                                      {false, true, true}};
    const size_t tag = OrientationTag(exif.substr(exif.starts_with(kExifPrefix) ? kExifPrefix.size() : 0));
    return kByTag[tag < std::size(kByTag) ? tag : 1];
}

} // namespace tenon::cli
