#include "Mask.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace tenon::cli {
namespace {

bool HasProportionsOf(const ImageLayout& output, const ImageLayout& input) {
    constexpr double kSlack = 0.1; // strides round a side
    const double ratio =
        static_cast<double>(output.width * input.height) / static_cast<double>(output.height * input.width);
    return std::abs(ratio - 1) < kSlack;
}

/// The classes are where the input has its channels, unless only the other end leaves the input's proportions.
std::optional<ImageLayout> MaskLayoutOf(Dims dims, const ImageLayout& input) {
    const bool isOfOneImage = dims.size() == 2 || dims.size() == 3 || (dims.size() == 4 && dims[0] == 1);
    if (!isOfOneImage || ElementCount(dims) == 0) {
        return std::nullopt;
    }
    std::erase(dims, 1);
    if (dims.size() == 2) {
        return ImageLayout{dims[0], dims[1], 1};
    }
    if (dims.size() != 3) {
        return std::nullopt;
    }
    const ImageLayout first{dims[1], dims[2], dims[0], true};
    const ImageLayout last{dims[0], dims[1], dims[2], false};
    if (HasProportionsOf(first, input) != HasProportionsOf(last, input)) {
        return HasProportionsOf(first, input) ? first : last;
    }
    return input.isChannelsFirst ? first : last;
}

void TakeBestClasses(const std::vector<float>& scores, const ImageLayout& layout, Mask& mask) {
    const size_t pixelStep = layout.isChannelsFirst ? 1 : layout.channels;
    const size_t classStep = layout.isChannelsFirst ? mask.classes.size() : 1;
    mask.classCount = layout.channels;
    for (size_t pixel = 0; pixel < mask.classes.size(); ++pixel) {
        const float* own = &scores[pixel * pixelStep];
        uint32_t& best = mask.classes[pixel];
        for (uint32_t other = 1; other < layout.channels; ++other) {
            best = own[other * classStep] > own[best * classStep] ? other : best;
        }
    }
}

/// Whole numbers are classes. Others are probabilities or, if any is outside 0 to 1, logits.
void TakeOneValueEach(const std::vector<float>& values, double threshold, Mask& mask) {
    constexpr float kMostClasses = 1 << 24;
    if (std::ranges::all_of(
            values, [](float value) { return value >= 0 && value < kMostClasses && value == std::trunc(value); })) {
        std::ranges::transform(values, mask.classes.begin(), [](float value) { return static_cast<uint32_t>(value); });
        return;
    }
    constexpr float kRounding = 0.01F;
    const bool areLogits =
        std::ranges::any_of(values, [](float value) { return value < -kRounding || value > 1 + kRounding; });
    const double least = areLogits ? std::log(threshold / (1 - threshold)) : threshold;
    std::ranges::transform(values, mask.classes.begin(), [&](float value) { return value >= least ? 1U : 0U; });
    mask.classCount = 2;
}

std::vector<Segment> SegmentsOf(const std::vector<uint32_t>& classes) {
    std::map<uint32_t, size_t> counts;
    for (const uint32_t number : classes) {
        ++counts[number];
    }
    std::vector<Segment> segments;
    for (const auto& [number, count] : counts) {
        segments.push_back({number, static_cast<double>(count) / static_cast<double>(classes.size())});
    }
    std::ranges::sort(segments, {},
                      [](const Segment& segment) { return std::pair(-segment.share, segment.classNumber); });
    return segments;
}

} // namespace

std::optional<Mask> FindMask(const Array& output, const ImageLayout& input, double threshold) {
    const std::optional<ImageLayout> layout = MaskLayoutOf(DimsOf(output.Info()), input);
    // A list of boxes or of key points has two axes too, but is far from the image's proportions.
    constexpr size_t kMostStretch = 3;
    if (!layout || layout->height * input.width > kMostStretch * layout->width * input.height ||
        layout->width * input.height > kMostStretch * layout->height * input.width) {
        return std::nullopt;
    }
    Mask mask{layout->height, layout->width, std::vector<uint32_t>(layout->height * layout->width)};
    if (layout->channels > 1) {
        TakeBestClasses(output.ToReals(), *layout, mask);
    } else {
        TakeOneValueEach(output.ToReals(), threshold, mask);
    }
    mask.segments = SegmentsOf(mask.classes);
    return mask;
}

} // namespace tenon::cli
