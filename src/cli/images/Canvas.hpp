#pragma once

#include "Picture.hpp"

#include <array>
#include <string>

namespace tenon::cli {

using Colour = std::array<uint8_t, 3>;

/// In pixels. The right and the bottom edge are outside it.
struct Area {
    int left;
    int top;
    int right;
    int bottom;
};

enum class ImageFormat { Png, Jpeg, Bmp };

/// An upright RGB copy of a photo, to draw on. Lines and letters grow with its size, and what is outside it is cut off.
class Canvas {
public:
    explicit Canvas(const Picture& stored);

    int Width() const { return static_cast<int>(picture_.width); }
    int Height() const { return static_cast<int>(picture_.height); }

    /// Mixes half of the colour into a pixel, which must be within the canvas.
    void Tint(int x, int y, Colour colour);

    /// A line along the inside of the area's edges.
    void Outline(Area area, Colour colour);

    /// One line of printable ASCII, in black on the colour. It moves to the left if it wouldn't fit.
    void Tag(int left, int top, std::string text, Colour colour);
    int TagHeight() const;

    std::string Encoded(ImageFormat format) const;

private:
    uint8_t* PixelAt(int x, int y) const { return picture_.Row(static_cast<size_t>(y)) + static_cast<size_t>(x) * 3; }
    void Fill(Area area, Colour colour);

    Picture picture_;
    int scale_; // pixels for each of the font's
};

} // namespace tenon::cli
