#pragma once

#include "inputs/Image.hpp"

#include <optional>
#include <string>
#include <vector>

// Reads a segmenter's classes from its output.
namespace tenon::cli {

/// The pixels of one class.
struct Segment {
    uint32_t classNumber = 0;
    double share = 0; ///< of all pixels
    std::string label = {};
};

/// A class for each pixel, row after row.
struct Mask {
    size_t height = 0;
    size_t width = 0;
    std::vector<uint32_t> classes = {};
    std::optional<size_t> classCount = {}; ///< if the output has a score for each
    std::vector<Segment> segments = {};    ///< the largest first
};

/// Nothing if the output can't be a mask for an input of this layout. Where it has one score for each pixel, class 1 is
/// where that is at least `threshold`.
std::optional<Mask> FindMask(const Array& output, const ImageLayout& input, double threshold);

/// The shapes that FindMask takes, for messages.
constexpr const char* kMaskShapes =
    "an output of [1,H,W] with a class or a score for each pixel, or one of [1,H,W,C] or "
    "[1,C,H,W] with a score for each class";

} // namespace tenon::cli
