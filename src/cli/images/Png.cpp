#include "Decode.hpp"

#include <png.h>

#include <algorithm>

namespace tenon::cli {
namespace {

constexpr png_byte kExifChunk[] = "eXIf";

/// libpng's state, which reads from memory.
class PngReader {
public:
    explicit PngReader(std::string_view file) : unread_(file) {
        if (info == nullptr) {
            png_destroy_read_struct(&png, nullptr, nullptr);
            throw std::bad_alloc();
        }
        png_set_read_fn(png, &unread_, Read);
    }
    PngReader(const PngReader&) = delete;
    PngReader& operator=(const PngReader&) = delete;
    ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, Fail, IgnoreWarning);
    png_infop info = png_create_info_struct(png);

private:
    static void Fail(png_structp /*png*/, png_const_charp message) { throw DamagedImage(message); }
    static void IgnoreWarning(png_structp /*png*/, png_const_charp /*message*/) {}

    static void Read(png_structp png, png_bytep target, size_t size) {
        std::string_view& unread = *static_cast<std::string_view*>(png_get_io_ptr(png));
        if (size > unread.size()) {
            throw DamagedImage("it ends early");
        }
        unread.remove_prefix(unread.copy(reinterpret_cast<char*>(target), size));
    }

    std::string_view unread_;
};

/// Exif data is the only chunk that is kept as an unknown one. It may come before the pixels or after them.
Orientation OrientationOfPng(const PngReader& reader) {
    png_unknown_chunkp chunks = nullptr;
    if (png_get_unknown_chunks(reader.png, reader.info, &chunks) == 0) {
        return {};
    }
    return OrientationOf({reinterpret_cast<const char*>(chunks[0].data), chunks[0].size});
}

} // namespace

Picture DecodePng(std::string_view file) {
    const PngReader reader(file);
    png_structp png = reader.png;
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_set_chunk_malloc_max(png, std::max<size_t>(file.size(), PNG_USER_CHUNK_MALLOC_MAX));
    // Only checksums are looked at in text, colour profiles and the like, which often have harmless faults.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, kExifChunk, 1);
    png_read_info(png, reader.info);

    png_set_benign_errors(png, 0); // or a wrong checksum of the pixels themselves would be only a warning
    png_set_expand(png);           // palettes, samples of under 8 bits, and a transparent colour
    png_set_swap(png);             // to little-endian
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, reader.info);

    Picture picture(png_get_image_height(png, reader.info), png_get_image_width(png, reader.info),
                    png_get_channels(png, reader.info), png_get_bit_depth(png, reader.info) / 8U);
    for (int pass = 0; pass < passes; ++pass) {
        for (size_t row = 0; row < picture.height; ++row) {
            png_read_row(png, picture.Row(row), nullptr);
        }
    }
    png_read_end(png, reader.info);
    picture.orientation = OrientationOfPng(reader);
    return picture;
}

} // namespace tenon::cli
