#include "OtherFormats.hpp"

#include <fmt/core.h>

namespace tenon::cli {

void RefuseOtherFormats(std::string_view bytes, const Destination& destination) {
    using namespace std::string_view_literals;
    struct Format {
        size_t offset;
        std::string_view signature;
        const char* name;
        const char* remedy;
    };
    constexpr const char* kImage = "save it as PNG, JPEG or BMP";
    constexpr const char* kSound = "save it as WAV";
    constexpr const char* kNumbers = "save the numbers as .npy or CSV";
    constexpr Format kFormats[] = {
        {8, "WEBP", "a WebP image", kImage},
        {0, "GIF8", "a GIF image", kImage},
        {0, "II*\0"sv, "a TIFF image", kImage},
        {0, "MM\0*"sv, "a TIFF image", kImage},
        {0, "II+\0"sv, "a TIFF image", kImage},
        {0, "MM\0+"sv, "a TIFF image", kImage},
        {4, "ftypavi", "an AVIF image", kImage},
        {4, "ftyphei", "a HEIC image", kImage},
        {4, "ftypmif1", "a HEIF image", kImage},
        {4, "JXL ", "a JPEG XL image", kImage},
        {0, "\xFF\x0A", "a JPEG XL image", kImage},
        {4, "jP  ", "a JPEG 2000 image", kImage},
        {0, "P5\n", "a PGM image", kImage},
        {0, "P6\n", "a PPM image", kImage},
        {0, "<svg", "an SVG drawing", kImage},
        {0, "%PDF", "a PDF document", kImage},
        {0, "RF64", "a WAV file of the kind for more than 4 GiB", kSound},
        {8, "AIF", "AIFF audio", kSound},
        {0, "fLaC", "FLAC audio", kSound},
        {0, "OggS", "Ogg audio", kSound},
        {0, "ID3", "MP3 audio", kSound},
        {4, "ftyp", "MP4 video or audio", "save a frame as PNG, or samples as .npy"},
        {0, "PK\3\4", "a zip archive, as .npz and .xlsx files are", kNumbers},
        {0, "\xD0\xCF\x11\xE0", "an Office document, as .xls files are", kNumbers},
        {0, "\x1F\x8B", "compressed with gzip", "unpack it"},
    };
    for (const Format& format : kFormats) {
        if (bytes.size() > format.offset && bytes.substr(format.offset).starts_with(format.signature)) {
            destination.Fail(fmt::format("it is {}, which Tenon doesn't read; {}", format.name, format.remedy));
        }
    }
}

} // namespace tenon::cli
