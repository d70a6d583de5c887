#include "Drawing.hpp"

#include "images/Canvas.hpp"

#include <tenon/Files.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <filesystem>
#include <ranges>

namespace tenon::cli {
namespace {

std::optional<ImageFormat> FormatOfName(const std::string& path) {
    std::string extension = std::filesystem::path(path).extension();
    std::ranges::transform(extension, extension.begin(), [](unsigned char letter) { return std::tolower(letter); });
    if (extension == ".jpg" || extension == ".jpeg") {
        return ImageFormat::Jpeg;
    }
    if (extension == ".bmp") {
        return ImageFormat::Bmp;
    }
    return extension == ".png" || extension.empty() ? std::optional(ImageFormat::Png) : std::nullopt;
}

/// Steps of the golden ratio around the hues keep any few classes far apart. All are light enough for black text.
Colour ColourOfClass(double number) {
    constexpr double kGoldenStep = 0.618034;
    constexpr double kDarkest = 70;
    const double hue = std::isfinite(number) ? std::fmod(std::abs(number) * kGoldenStep + 1.0 / 3, 1) * 6 : 0;
    const auto channel = [&](double peak) {
        const double distance = std::abs(std::remainder(hue - peak, 6));
        return static_cast<uint8_t>(kDarkest + (UINT8_MAX - kDarkest) * std::clamp(2 - distance, 0.0, 1.0));
    };
    return {channel(0), channel(2), channel(4)};
}

/// The font has only ASCII. A label with other characters gets '?' for each, and its class's number to tell it by.
std::string Drawable(const std::string& label, double classNumber) {
    constexpr size_t kLongest = 40;
    const std::string printable = Printable(label);
    std::string text;
    for (const char byte : printable) {
        if ((byte & 0xC0) != 0x80) { // the first of a character
            text += (byte & 0x80) == 0 ? byte : '?';
        }
    }
    const std::string number = text == printable ? "" : fmt::format(" ({})", classNumber);
    return (text.size() > kLongest ? text.substr(0, kLongest) + ".." : text) + number;
}

void DrawBoxes(const std::vector<Detection>& detections, Canvas& canvas) {
    const auto areaOf = [&](const Detection& found) {
        const auto pixel = [&](size_t edge) {
            return static_cast<int>(std::lround(found.box[edge] * (edge % 2 == 0 ? canvas.Width() : canvas.Height())));
        };
        return Area{pixel(0), pixel(1), pixel(2), pixel(3)};
    };
    // The best is drawn last, and the labels after all boxes, so that they are on top.
    for (const auto& found : std::views::reverse(detections)) {
        canvas.Outline(areaOf(found), ColourOfClass(found.classNumber.value_or(0)));
    }
    for (const auto& found : std::views::reverse(detections)) {
        const double number = found.classNumber.value_or(0);
        const Area area = areaOf(found);
        const std::string name = found.classNumber ? Drawable(found.label, number) + " " : "";
        const int above = area.top - canvas.TagHeight();
        canvas.Tag(area.left, above >= 0 ? above : area.top, fmt::format("{}{:.2f}", name, found.score),
                   ColourOfClass(number));
    }
}

/// Class 0 is the background, and stays as it is. A legend names the largest of the others.
void DrawMask(const Mask& mask, Canvas& canvas) {
    const auto nearest = [](int place, int count, size_t ofMask) {
        return (2 * static_cast<size_t>(place) + 1) * ofMask / (2 * static_cast<size_t>(count));
    };
    std::pair<uint32_t, Colour> latest = {0, {}};
    for (int y = 0; y < canvas.Height(); ++y) {
        const uint32_t* row = &mask.classes[nearest(y, canvas.Height(), mask.height) * mask.width];
        for (int x = 0; x < canvas.Width(); ++x) {
            const uint32_t number = row[nearest(x, canvas.Width(), mask.width)];
            if (number != 0) {
                latest = number == latest.first ? latest : std::pair(number, ColourOfClass(number));
                canvas.Tint(x, y, latest.second);
            }
        }
    }
    int top = 0;
    for (const Segment& segment : mask.segments) {
        if (segment.classNumber != 0 && top + canvas.TagHeight() <= canvas.Height() / 3) {
            canvas.Tag(0, top,
                       fmt::format("{} {:.1f}%", Drawable(segment.label, segment.classNumber), segment.share * 100),
                       ColourOfClass(segment.classNumber));
            top += canvas.TagHeight();
        }
    }
}

} // namespace

bool CanDrawAs(const std::string& path) { return FormatOfName(path).has_value(); }

void Draw(const Answer& answer, const Photo& photo, const std::string& path) {
    Canvas canvas(*photo.stored);
    if (answer.detections) {
        DrawBoxes(*answer.detections, canvas);
    }
    if (answer.mask) {
        DrawMask(*answer.mask, canvas);
    }
    WriteFiles({{path, canvas.Encoded(FormatOfName(path).value_or(ImageFormat::Png))}});
}

} // namespace tenon::cli
