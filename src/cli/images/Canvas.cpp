#include "Canvas.hpp"

#include <stb/stb_easy_font.h>
#include <stb/stb_image_write.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

namespace tenon::cli {
namespace {

// In the font's pixels.
constexpr int kTagMargin = 2;
constexpr int kLetterHeight = 9;

constexpr size_t kSideForEachScale = 320;

/// The font draws each stroke as a rectangle of four of these.
struct FontVertex {
    float x;
    float y;
    float z;
    uint32_t colour;
};

Picture WithByteSamples(const Picture& wide) {
    Picture narrow(wide.height, wide.width, wide.channels, 1);
    std::transform(wide.WideSamples(), wide.WideSamples() + wide.height * wide.width * wide.channels, narrow.Row(0),
                   [](uint16_t sample) { return static_cast<uint8_t>((sample + kWidening / 2) / kWidening); });
    return narrow;
}

} // namespace

Canvas::Canvas(const Picture& stored)
    : picture_(WithByteSamples(Upright(stored, 3))),
      scale_(static_cast<int>(1 + std::min(stored.height, stored.width) / kSideForEachScale)) {}

void Canvas::Tint(int x, int y, Colour colour) {
    uint8_t* pixel = PixelAt(x, y);
    std::transform(colour.begin(), colour.end(), pixel, pixel,
                   [](int added, int present) { return static_cast<uint8_t>((added + present) / 2); });
}

void Canvas::Fill(Area area, Colour colour) {
    for (int y = std::max(area.top, 0); y < std::min(area.bottom, Height()); ++y) {
        for (int x = std::max(area.left, 0); x < std::min(area.right, Width()); ++x) {
            std::ranges::copy(colour, PixelAt(x, y));
        }
    }
}

void Canvas::Outline(Area area, Colour colour) {
    const int thickness = scale_ + 1;
    Fill({area.left, area.top, area.right, area.top + thickness}, colour);
    Fill({area.left, area.bottom - thickness, area.right, area.bottom}, colour);
    Fill({area.left, area.top, area.left + thickness, area.bottom}, colour);
    Fill({area.right - thickness, area.top, area.right, area.bottom}, colour);
}

int Canvas::TagHeight() const { return (kLetterHeight + 2 * kTagMargin) * scale_; }

void Canvas::Tag(int left, int top, std::string text, Colour colour) {
    constexpr size_t kMostStrokesOfLetter = 16;
    // The font has no check of its own, and would read outside its tables.
    std::ranges::replace_if(text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    const int width = (stb_easy_font_width(text.data()) + 2 * kTagMargin) * scale_;
    left = std::max(std::min(left, Width() - width), 0);
    Fill({left, top, left + width, top + TagHeight()}, colour);

    std::vector<std::array<FontVertex, 4>> strokes(text.size() * kMostStrokesOfLetter);
    strokes.resize(static_cast<size_t>(stb_easy_font_print(kTagMargin, kTagMargin, text.data(), nullptr, strokes.data(),
                                                           static_cast<int>(strokes.size() * sizeof(strokes[0])))));
    const auto scaled = [&](float place) { return static_cast<int>(place) * scale_; };
    for (const auto& corners : strokes) {
        Fill({left + scaled(corners[0].x), top + scaled(corners[0].y), left + scaled(corners[2].x),
              top + scaled(corners[2].y)},
             {0, 0, 0});
    }
}

std::string Canvas::Encoded(ImageFormat format) const {
    constexpr int kJpegQuality = 92;
    constexpr int kLongestJpegSide = 65'535;
    std::string bytes;
    const auto append = [](void* target, void* data, int size) {
        static_cast<std::string*>(target)->append(static_cast<const char*>(data), static_cast<size_t>(size));
    };
    int succeeded = 0;
    if (format == ImageFormat::Png) {
        succeeded = stbi_write_png_to_func(append, &bytes, Width(), Height(), 3, picture_.Row(0), 0);
    } else if (format == ImageFormat::Bmp) {
        succeeded = stbi_write_bmp_to_func(append, &bytes, Width(), Height(), 3, picture_.Row(0));
    } else if (std::max(Width(), Height()) <= kLongestJpegSide) {
        succeeded = stbi_write_jpg_to_func(append, &bytes, Width(), Height(), 3, picture_.Row(0), kJpegQuality);
    }
    if (succeeded == 0) {
        throw std::runtime_error("the drawing is too large for its format, or for the memory");
    }
    return bytes;
}

} // namespace tenon::cli
