#include "Decode.hpp"

#include <algorithm>
#include <cstdio>
#include <span>

// It needs FILE.
#include <jpeglib.h>
// Its codes depend on the settings in jpeglib.h.
#include <jerror.h>

namespace tenon::cli {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;

[[noreturn]] void FailJpeg(j_common_ptr state) {
    char message[JMSG_LENGTH_MAX];
    state->err->format_message(state, message);
    throw DamagedImage(message);
}

/// Where data is missing or wrong, libjpeg warns and makes up pixels. Only warnings that cost no pixel are let pass.
void FailIfPixelsAreLost(j_common_ptr state, int level) {
    // Some cameras pad a scan with a few bytes. More than that is data that a damaged scan has left unread.
    constexpr int kMostPadding = 64;
    const int code = state->err->msg_code;
    const bool hasReadPixels = reinterpret_cast<j_decompress_ptr>(state)->input_scan_number > 0;
    const bool isPadding =
        code == JWRN_EXTRANEOUS_DATA && (!hasReadPixels || state->err->msg_parm.i[0] <= kMostPadding);
    const bool isWarning = level < 0;
    if (isWarning && !isPadding && code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL) {
        FailJpeg(state);
    }
}

/// A scan of a few bytes can take a pass over the whole image. Encoders write about ten.
void LimitScans(j_common_ptr state) {
    constexpr int kMostScans = 500;
    if (reinterpret_cast<j_decompress_ptr>(state)->input_scan_number > kMostScans) {
        throw DamagedImage("it has too many scans");
    }
}

/// libjpeg's state.
class JpegReader {
public:
    JpegReader() {
        state.err = jpeg_std_error(&errors_);
        errors_.error_exit = FailJpeg;
        errors_.emit_message = FailIfPixelsAreLost;
        jpeg_create_decompress(&state);
        progress_.progress_monitor = LimitScans;
        state.progress = &progress_;
    }
    JpegReader(const JpegReader&) = delete;
    JpegReader& operator=(const JpegReader&) = delete;
    ~JpegReader() { jpeg_destroy_decompress(&state); }

    jpeg_decompress_struct state{};

private:
    jpeg_error_mgr errors_{};
    jpeg_progress_mgr progress_{};
};

Orientation OrientationOfJpeg(const jpeg_decompress_struct& state) {
    for (jpeg_saved_marker_ptr marker = state.marker_list; marker != nullptr; marker = marker->next) {
        const std::string_view content(reinterpret_cast<const char*>(marker->data), marker->data_length);
        if (content.starts_with(kExifPrefix)) {
            return OrientationOf(content);
        }
    }
    return {};
}

/// What libjpeg allocates to collect the coefficients of an image with several scans.
size_t CoefficientBytes(jpeg_decompress_struct& state) {
    if (jpeg_has_multiple_scans(&state) == FALSE) {
        return 0;
    }
    size_t blocks = 0;
    for (const jpeg_component_info& component : std::span(state.comp_info, state.num_components)) {
        blocks += size_t{component.width_in_blocks} * component.height_in_blocks;
    }
    return blocks * sizeof(JBLOCK);
}

/// A file that ends properly between two scans draws no warning.
void RequireAllScans(const jpeg_decompress_struct& state) {
    const auto isWhole = [](int missingBits) { return missingBits == 0; };
    for (int component = 0; component < state.num_components; ++component) {
        const bool hasScan = state.comp_info[component].quant_table != nullptr;
        if (!hasScan ||
            (state.progressive_mode != FALSE && !std::ranges::all_of(state.coef_bits[component], isWhole))) {
            throw DamagedImage("some of its scans are missing");
        }
    }
}

/// Inks are stored inverted, as Adobe's programs have it. The result is opaque RGBA.
void InksToLight(const Picture& picture) {
    for (size_t index = 0; index < picture.height * picture.width; ++index) {
        uint8_t* pixel = picture.samples.Data() + 4 * index;
        for (size_t channel = 0; channel < 3; ++channel) {
            pixel[channel] = static_cast<uint8_t>((pixel[channel] * pixel[3] + UINT8_MAX / 2) / UINT8_MAX);
        }
        pixel[3] = UINT8_MAX;
    }
}

} // namespace

Picture DecodeJpeg(std::string_view file) {
    JpegReader reader;
    jpeg_decompress_struct& state = reader.state;
    jpeg_mem_src(&state, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_save_markers(&state, kExifMarker, UINT16_MAX);
    jpeg_read_header(&state, TRUE);
    jpeg_calc_output_dimensions(&state);
    if (state.out_color_space == JCS_UNKNOWN) {
        throw DamagedImage("its colours are neither gray, RGB nor CMYK");
    }

    Picture picture(state.output_height, state.output_width, static_cast<size_t>(state.output_components), 1);
    picture.orientation = OrientationOfJpeg(state);
    const CountedBytes libraryShare(CoefficientBytes(state));
    jpeg_start_decompress(&state);
    RequireAllScans(state);
    while (state.output_scanline < state.output_height) {
        JSAMPROW row = picture.Row(state.output_scanline);
        jpeg_read_scanlines(&state, &row, 1);
    }
    if (state.out_color_space == JCS_CMYK) {
        InksToLight(picture);
    }
    jpeg_finish_decompress(&state);
    return picture;
}

} // namespace tenon::cli
