#include "Audio.hpp"

#include <tenon/Elements.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

namespace tenon::cli {
namespace {

constexpr size_t kMostChannels = 8;
constexpr size_t kUsualRate = 16'000;

struct SoundLayout {
    size_t timeAxis;
    std::optional<size_t> channelAxis;
};

/// Time is the longest axis or, if no fixed one is long, the last free one. One other may hold channels.
SoundLayout SoundLayoutOf(const Destination& destination) {
    const Dims& free = destination.port.freeAxes;
    Dims fixed = DimsOf(destination.port.info);
    for (const size_t axis : free) {
        fixed[axis] = 1;
    }
    fixed.resize(std::max<size_t>(fixed.size(), 1), 1);
    const auto longest = std::ranges::max_element(fixed);
    const bool isTimeFree = *longest <= kMostChannels && !free.empty();
    SoundLayout layout{isTimeFree ? std::ranges::max(free) : static_cast<size_t>(longest - fixed.begin()), {}};
    for (size_t axis = 0; axis < fixed.size(); ++axis) {
        if (axis == layout.timeAxis || fixed[axis] == 1) {
            continue;
        }
        if (layout.channelAxis || fixed[axis] > kMostChannels) {
            destination.Mismatch(
                "WAV audio, which needs an input of samples, as in [1,N] or [1,2,N]. This one may take "
                "features, such as a spectrogram: compute those, and save them as .npy");
        }
        layout.channelAxis = axis;
    }
    return layout;
}

void CheckRate(const Sound& sound, const Destination& destination, size_t wanted) {
    if (wanted == 0 && sound.rate != kUsualRate) {
        destination.Fail(
            fmt::format("its sample rate is {0} Hz. The model doesn't state its own, and most take {1} Hz: "
                        "resample the file, or give --rate {0} if the model takes that",
                        sound.rate, kUsualRate));
    }
    if (wanted != 0 && sound.rate != wanted) {
        destination.Fail(
            fmt::format("its sample rate is {} Hz, but the model takes {} Hz: resample the file", sound.rate, wanted));
    }
}

PixelMap SampleMap(const Destination& destination, const PixelOptions& options, const PortMetadata& stated) {
    constexpr double kFullScaleOf16Bits = 32768;
    if (options.mean.size() > 1 || options.scale.size() > 1) {
        destination.Fail("for a sound, --mean and --scale take one number each");
    }
    if (!options.range.empty()) {
        return {.mean = -1, .scale = (options.range[1] - options.range[0]) / 2, .offset = options.range[0]};
    }
    if (!options.mean.empty() || !options.scale.empty()) {
        return {.mean = options.mean.empty() ? 0 : options.mean[0],
                .scale = options.scale.empty() ? 1 : options.scale[0]};
    }
    if (stated.mean.size() == 1 && stated.deviation.size() == 1) {
        return {.mean = stated.mean[0], .scale = 1.0 / stated.deviation[0]};
    }
    return {.scale = IsIntegerType(destination.port.info.GetDataType()) ? kFullScaleOf16Bits : 1};
}

} // namespace

Dims ShapeForSound(const Sound& sound, const Destination& destination) {
    const size_t timeAxis = SoundLayoutOf(destination).timeAxis;
    Dims dims = DimsOf(destination.port.info);
    for (const size_t axis : destination.port.freeAxes) {
        dims[axis] = axis == timeAxis ? sound.Frames() : 1;
    }
    return dims;
}

Array ArrayOfSound(const Sound& sound, const Destination& destination, WantedSound wanted, const PixelOptions& options,
                   const PortMetadata& stated) {
    const TensorInfo& info = destination.port.info;
    const SoundLayout layout = SoundLayoutOf(destination);
    CheckRate(sound, destination, wanted.rate);
    const size_t channels =
        layout.channelAxis ? DimsOf(info)[*layout.channelAxis] : std::max<size_t>(wanted.channels, 1);
    if (sound.channels != channels) {
        destination.Fail(fmt::format("it has {} channel{}, but the input '{}' takes {}: save it with as many",
                                     sound.channels, sound.channels == 1 ? "" : "s", Printable(destination.port.name),
                                     channels));
    }
    if (sound.samples.size() != info.GetNumElements()) {
        const auto length = [&](size_t frames) {
            return fmt::format("{} samples ({:.4g} s)", frames,
                               static_cast<double>(frames) / static_cast<double>(sound.rate));
        };
        destination.Mismatch(fmt::format("{}, and not {}: cut it or pad it", length(sound.Frames()),
                                         length(info.GetNumElements() / channels)));
    }

    const PixelMap map = SampleMap(destination, options, stated);
    const bool isPlanar = layout.channelAxis && *layout.channelAxis < layout.timeAxis;
    const bool isInteger = IsIntegerType(info.GetDataType());
    std::vector<Number> numbers(sound.samples.size());
    for (size_t index = 0; index < numbers.size(); ++index) {
        double value = map.ValueOf(sound.samples[index]);
        if (isInteger) { // the loudest sample of a finer file rounds to one past the highest of 16 bits
            const auto highest = static_cast<double>(RangeOf(info.GetDataType()).highest);
            value = std::nearbyint(value) == highest + 1 ? highest : std::nearbyint(value);
        }
        numbers[isPlanar ? index % channels * sound.Frames() + index / channels : index] = value;
    }
    return Destination{destination.path, destination.port, "real"}.Convert(numbers, false);
}

} // namespace tenon::cli
