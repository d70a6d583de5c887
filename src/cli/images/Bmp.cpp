#include "Decode.hpp"

#include <stb/stb_image.h>

#include <climits>
#include <cstdlib>
#include <cstring>

namespace tenon::cli {
namespace {

/// Little-endian. Bytes past the end count as 0.
size_t BmpField(std::string_view file, size_t offset, size_t size) {
    size_t value = 0;
    file.copy(reinterpret_cast<char*>(&value), size, std::min(offset, file.size()));
    return value;
}

/// stb reads on past the end of a file, as if the rest were black. It reads no compressed kind, so the size is known.
bool HasAllRows(std::string_view file, size_t height, size_t width) {
    constexpr size_t kOldestHeaderBytes = 12;
    const size_t start = BmpField(file, 10, 4);
    const size_t pixelBits = BmpField(file, BmpField(file, 14, 4) == kOldestHeaderBytes ? 24 : 28, 2);
    const size_t paddedRowBytes = (width * pixelBits + 31) / 32 * 4;
    const size_t lastRowBytes = (width * pixelBits + 7) / 8;
    return start + lastRowBytes <= file.size() &&
           ElementCount({height - 1, paddedRowBytes}) <= file.size() - start - lastRowBytes;
}

} // namespace

Picture DecodeBmp(std::string_view file) {
    const auto* bytes = reinterpret_cast<const stbi_uc*>(file.data());
    const auto size = static_cast<int>(std::min<size_t>(file.size(), INT_MAX));
    int width = 0;
    int height = 0; // negative if the top row is first
    int channels = 0;
    if (stbi_info_from_memory(bytes, size, &width, &height, &channels) == 0 || width <= 0 || height == 0) {
        throw DamagedImage("its header is not that of an uncompressed BMP");
    }
    const auto rows = static_cast<size_t>(std::abs(int64_t{height}));
    const auto columns = static_cast<size_t>(width);
    if (!HasAllRows(file.substr(0, INT_MAX), rows, columns)) {
        throw DamagedImage("it ends early");
    }

    Picture picture(rows, columns, static_cast<size_t>(channels), 1);
    const size_t pictureBytes = rows * columns * picture.channels;
    const CountedBytes libraryShare(pictureBytes);
    const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
        stbi_load_from_memory(bytes, size, &width, &height, nullptr, channels), stbi_image_free);
    if (!pixels) {
        throw DamagedImage(stbi_failure_reason());
    }
    std::memcpy(picture.samples.Data(), pixels.get(), pictureBytes);
    return picture;
}

} // namespace tenon::cli
