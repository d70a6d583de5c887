#include "formats/tflite/Zip.hpp"

#include "ops/Inference.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <cstring>

// The offsets of fields are those of PKWARE's APPNOTE, sections 4.3.7, 4.3.12 and 4.3.16.
namespace tenon::tflite {
namespace {

struct ZipMember {
    bool isDeflated;
    uint32_t checksum;
    size_t size;
    std::string_view packed;
};

std::string_view ZipBytes(std::string_view file, size_t offset, size_t size) {
    Require(offset <= file.size() && size <= file.size() - offset, "the packed files are damaged or cut short");
    return file.substr(offset, size);
}

template <typename Unsigned>
Unsigned ZipField(std::string_view file, size_t offset) {
    Unsigned value = 0;
    const std::string_view bytes = ZipBytes(file, offset, sizeof(value));
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
}

ZipMember FindZipMember(std::string_view file, std::string_view name) {
    constexpr size_t kLocalHeaderBytes = 30;
    constexpr size_t kEntryBytes = 46;
    constexpr size_t kLongestEndRecord = 22 + UINT16_MAX; // with a comment
    const auto field16 = [&](size_t offset) -> size_t { return ZipField<uint16_t>(file, offset); };
    const auto field32 = [&](size_t offset) { return ZipField<uint32_t>(file, offset); };

    const size_t tail = file.size() - std::min(file.size(), kLongestEndRecord);
    const size_t found = file.substr(tail).rfind("PK\5\6");
    Require(found != std::string_view::npos, "the model has no packed files");
    const size_t end = tail + found;
    const size_t directory = end - field32(end + 12);
    // Offsets count from the start of the model or from that of the archive, depending on who joined the two.
    const size_t origin = directory - field32(end + 16);

    for (size_t entry = directory; entry < end;
         entry += kEntryBytes + field16(entry + 28) + field16(entry + 30) + field16(entry + 32)) {
        if (ZipBytes(file, entry + kEntryBytes, field16(entry + 28)) != name) {
            continue;
        }
        const size_t method = field16(entry + 10);
        Require(method == 0 || method == Z_DEFLATED, "it is compressed by a method other than deflate");
        const size_t header = origin + field32(entry + 42);
        const size_t start = header + kLocalHeaderBytes + field16(header + 26) + field16(header + 28);
        return {.isDeflated = method == Z_DEFLATED,
                .checksum = field32(entry + 16),
                .size = field32(entry + 24),
                .packed = ZipBytes(file, start, field32(entry + 20))};
    }
    throw armnn::ParseException("it is not among the packed files");
}

/// What it can't make is left 0, for the checksum to find.
std::string Inflate(std::string_view packed, size_t size) {
    std::string bytes(size, '\0');
    z_stream stream{};
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream.avail_in = static_cast<uInt>(packed.size());
    stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
    stream.avail_out = static_cast<uInt>(size);
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) { // negative for a stream without a header
        throw std::bad_alloc();
    }
    inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    return bytes;
}

} // namespace

std::string ReadZipMember(std::string_view file, std::string_view name, size_t mostBytes) {
    const ZipMember member = FindZipMember(file, name);
    Require(member.size <= mostBytes, "it is too large, with {} bytes", member.size);
    constexpr size_t kBestDeflateRatio = 1032;
    Require(member.size <= member.packed.size() * kBestDeflateRatio, "the packed files are damaged or cut short");
    std::string bytes =
        member.isDeflated ? Inflate(member.packed, member.size) : std::string(ZipBytes(member.packed, 0, member.size));
    Require(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) == member.checksum,
            "its checksum is wrong");
    return bytes;
}

} // namespace tenon::tflite
