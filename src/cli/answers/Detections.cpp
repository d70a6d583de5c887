#include "Detections.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

namespace tenon::cli {
namespace {

using LetterPlaces = std::map<std::string, std::vector<size_t>>;

std::optional<BoxFormat::Axis> ParseAxis(LetterPlaces& places, const std::string& edge, const std::string& size) {
    using enum BoxFormat::Axis::Kind;
    const std::vector<size_t>& edges = places[edge];
    const std::vector<size_t>& centres = places["c" + edge];
    const std::vector<size_t>& sizes = places[size];
    if (edges.size() == 2) {
        return BoxFormat::Axis{Edges, edges[0], edges[1]};
    }
    if (sizes.size() != 1 || edges.size() + centres.size() != 1) {
        return std::nullopt;
    }
    return edges.empty() ? BoxFormat::Axis{CentreAndSize, centres[0], sizes[0]}
                         : BoxFormat::Axis{EdgeAndSize, edges[0], sizes[0]};
}

/// The lower and the higher edge.
std::pair<double, double> EdgesOf(const BoxFormat::Axis& axis, const float* box) {
    double low = box[axis.first];
    double high = box[axis.second];
    if (axis.kind == BoxFormat::Axis::Kind::CentreAndSize) {
        low -= high / 2;
    }
    if (axis.kind != BoxFormat::Axis::Kind::Edges) {
        high += low;
    }
    return {std::min(low, high), std::max(low, high)};
}

/// Whether it is rows of so many numbers, for one image.
bool HasRowsOf(const Array& output, size_t width) {
    const Dims dims = DimsOf(output.Info());
    return dims.size() >= 2 && dims.back() == width &&
           std::all_of(dims.begin(), dims.end() - 2, [](size_t size) { return size == 1; });
}

/// A detector's outputs as real numbers.
struct BoxLists {
    std::vector<float> rows;
    size_t rowLength = 4;
    std::vector<float> scores = {};
    std::optional<std::vector<float>> classes = {};
    std::optional<float> count = {};
};

BoxLists FromPackedRows(const Array& output) {
    BoxLists lists{.rows = output.ToReals(), .rowLength = 6, .classes = std::vector<float>()};
    for (size_t start = 0; start < lists.rows.size(); start += lists.rowLength) {
        lists.scores.push_back(lists.rows[start + 4]);
        lists.classes->push_back(lists.rows[start + 5]);
    }
    return lists;
}

/// Higher for an output that is more likely to be the scores than the classes.
int LikenessToScores(const Array& output, BoxRole role) {
    if (role != BoxRole::Unknown) {
        return role == BoxRole::Scores ? 3 : -3;
    }
    if (IsIntegerType(output.Info().GetDataType())) {
        return -2;
    }
    const std::vector<float> values = output.ToReals();
    if (std::ranges::any_of(values, [](float value) { return value != std::trunc(value); })) {
        return 1;
    }
    return std::ranges::any_of(values, [](float value) { return value > 1; }) ? -1 : 0;
}

std::optional<BoxLists> FromSeparateOutputs(const std::vector<Array>& outputs, const std::vector<BoxRole>& roles,
                                            size_t boxes) {
    BoxLists lists{.rows = outputs[boxes].ToReals()};
    Dims oneForEach = DimsOf(outputs[boxes].Info());
    oneForEach.pop_back();
    std::multimap<int, size_t, std::greater<>> candidates;
    for (size_t index = 0; index < outputs.size(); ++index) {
        const Array& output = outputs[index];
        const bool isAsLong = index != boxes && output.Count() == oneForEach.back();
        const bool mayBeCount = output.Count() == 1 && DimsOf(output.Info()).size() < oneForEach.size();
        if (output.Count() == 1 &&
            (roles[index] == BoxRole::Count || (roles[index] == BoxRole::Unknown && mayBeCount))) {
            lists.count = output.ToReals()[0];
        } else if (isAsLong) {
            candidates.emplace(LikenessToScores(output, roles[index]), index);
        }
    }
    if (candidates.empty() || candidates.begin()->first < -1) {
        return std::nullopt;
    }
    lists.scores = outputs[candidates.begin()->second].ToReals();
    if (candidates.size() > 1) {
        lists.classes = outputs[candidates.rbegin()->second].ToReals();
    }
    return lists;
}

std::optional<BoxLists> FindLists(const std::vector<Array>& outputs, const std::vector<BoxRole>& roles) {
    // An output that is called the boxes comes first, since four scores have the shape of one box.
    for (const BoxRole role : {BoxRole::Boxes, BoxRole::Unknown}) {
        for (size_t index = 0; index < outputs.size(); ++index) {
            if (roles[index] == role && HasRowsOf(outputs[index], 4)) {
                if (std::optional<BoxLists> lists = FromSeparateOutputs(outputs, roles, index)) {
                    return lists;
                }
            }
        }
    }
    const auto packed = std::ranges::find_if(outputs, [](const Array& output) { return HasRowsOf(output, 6); });
    return packed == outputs.end() ? std::nullopt : std::optional(FromPackedRows(*packed));
}

void MakeFractions(std::vector<Detection>& detections, BoxFormat::Unit unit, ImageSize input) {
    constexpr double kLargestFraction = 4; // a box may reach past the image, but not so far
    const bool isAnyLarge = std::ranges::any_of(
        detections, [](const Detection& found) { return std::ranges::max(found.box) > kLargestFraction; });
    const bool areInPixels = unit == BoxFormat::Unit::Pixel || (unit == BoxFormat::Unit::Any && isAnyLarge);
    for (Detection& found : detections) {
        for (size_t edge = 0; edge < found.box.size(); ++edge) {
            const size_t side = edge % 2 == 0 ? input.width : input.height;
            found.box[edge] = std::clamp(found.box[edge] / static_cast<double>(areInPixels ? side : 1), 0.0, 1.0);
        }
    }
}

} // namespace

std::optional<BoxFormat> BoxFormat::Parse(std::string_view text) {
    LetterPlaces places;
    size_t count = 0;
    while (!text.empty()) {
        const std::string_view letters = text.substr(0, text.starts_with('c') ? 2 : 1);
        places[std::string(letters)].push_back(count++);
        text.remove_prefix(letters.size());
    }
    const std::optional<Axis> across = ParseAxis(places, "x", "w");
    const std::optional<Axis> down = ParseAxis(places, "y", "h");
    return count == 4 && across && down ? std::optional(BoxFormat{*across, *down}) : std::nullopt;
}

BoxRole BoxRoleOfName(std::string name) {
    // The order matters: "num_boxes" is a count, and "box_scores" and "class_scores" are scores.
    constexpr std::pair<const char*, BoxRole> kWords[] = {
        {"num", BoxRole::Count},       {"count", BoxRole::Count},   {"score", BoxRole::Scores},
        {"conf", BoxRole::Scores},     {"class", BoxRole::Classes}, {"label", BoxRole::Classes},
        {"categor", BoxRole::Classes}, {"box", BoxRole::Boxes},     {"location", BoxRole::Boxes}};
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    const auto* word =
        std::ranges::find_if(kWords, [&](const auto& entry) { return name.find(entry.first) != std::string::npos; });
    return word == std::end(kWords) ? BoxRole::Unknown : word->second;
}

std::optional<std::vector<Detection>> FindDetections(const std::vector<Array>& outputs,
                                                     const std::vector<BoxRole>& roles, const BoxFormat& format,
                                                     ImageSize input, double threshold) {
    const std::optional<BoxLists> lists = FindLists(outputs, roles);
    if (!lists) {
        return std::nullopt;
    }
    std::multimap<float, Detection, std::greater<>> byScore;
    for (size_t row = 0; row < lists->scores.size() && static_cast<float>(row) < lists->count.value_or(INFINITY);
         ++row) {
        const float* numbers = &lists->rows[row * lists->rowLength];
        const bool isBox = std::all_of(numbers, numbers + 4, [](float number) { return std::isfinite(number); });
        if (isBox && lists->scores[row] >= static_cast<float>(threshold)) {
            const auto [left, right] = EdgesOf(format.x, numbers);
            const auto [top, bottom] = EdgesOf(format.y, numbers);
            byScore.emplace(
                lists->scores[row],
                Detection{.box = {left, top, right, bottom},
                          .score = lists->scores[row],
                          .classNumber = lists->classes ? std::optional((*lists->classes)[row]) : std::nullopt});
        }
    }
    std::vector<Detection> detections;
    for (auto& [score, found] : byScore) {
        detections.push_back(std::move(found));
    }
    MakeFractions(detections, format.unit, input);
    return detections;
}

} // namespace tenon::cli
