#pragma once

#include <tenon/Array.hpp>

#include <array>
#include <optional>
#include <string>
#include <vector>

// Reads a detector's boxes from its outputs.
namespace tenon::cli {

/// What the four numbers of a box are.
struct BoxFormat {
    /// From their letters in order, as in "xyxy", "yxyx", "xywh" or "cxcywh". Nothing if the text is no such list.
    static std::optional<BoxFormat> Parse(std::string_view text);

    /// A box's two numbers along one axis of the image.
    struct Axis {
        enum class Kind { Edges, EdgeAndSize, CentreAndSize };
        Kind kind = Kind::Edges;
        size_t first = 0; ///< their places among the four
        size_t second = 0;
    };

    /// With Any, numbers that are all small are fractions.
    enum class Unit { Any, Fraction, Pixel };

    Axis x;
    Axis y;
    Unit unit = Unit::Any;
};

/// What an output is for. Unknown is for those that only their shapes and values can tell.
enum class BoxRole { Unknown, Boxes, Classes, Scores, Count };

/// From words such as "score" and "label".
BoxRole BoxRoleOfName(std::string name);

struct ImageSize {
    size_t width = 0;
    size_t height = 0;
};

struct Detection {
    std::array<double, 4> box; ///< its left, top, right and bottom
    float score = 1;
    std::optional<float> classNumber = {};
    std::string label = {};
};

/// The boxes whose score is at least `threshold`, the best first, in fractions of the image. Nothing if the outputs'
/// shapes are not a detector's. `roles` has one for each output, and `input` is the size that pixels refer to.
std::optional<std::vector<Detection>> FindDetections(const std::vector<Array>& outputs,
                                                     const std::vector<BoxRole>& roles, const BoxFormat& format,
                                                     ImageSize input, double threshold);

/// The shapes that FindDetections takes, for messages.
constexpr const char* kDetectorShapes = "boxes of [N,4] with scores of [N] and, if there are classes, those of [N]; or "
                                        "one output of [N,6] whose rows are a box, a score and a class";

} // namespace tenon::cli
