#include "PixelValues.hpp"

#include "Inputs.hpp"

#include <tenon/Elements.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tenon::cli {
namespace {

std::vector<PixelMap> Spanning(double black, double white, size_t channels) {
    std::vector<PixelMap> maps(channels, {.scale = (white - black) / UINT8_MAX, .offset = black});
    return maps;
}

bool SuitsChannels(size_t count, size_t channels) { return count <= 1 || count == channels; }

std::vector<PixelMap> FromOptions(const PixelOptions& options, size_t channels) {
    if (!options.range.empty()) {
        return Spanning(options.range[0], options.range[1], channels);
    }
    for (const size_t count : {options.mean.size(), options.scale.size()}) {
        if (!SuitsChannels(count, channels)) {
            throw WrongCall(
                fmt::format("--mean and --scale take 1 number or {}, one for each channel, but one of them has {}",
                            channels, count));
        }
    }
    std::vector<PixelMap> maps(channels);
    for (size_t channel = 0; channel < channels; ++channel) {
        maps[channel].mean = options.mean.empty() ? 0 : options.mean[channel % options.mean.size()];
        maps[channel].scale = options.scale.empty() ? 1 : options.scale[channel % options.scale.size()];
    }
    return maps;
}

/// Nothing if the model states no normalization for that many channels.
std::vector<PixelMap> FromMetadata(const PortMetadata& stated, size_t channels) {
    if (stated.mean.empty() || !SuitsChannels(stated.mean.size(), channels) ||
        !SuitsChannels(stated.deviation.size(), channels)) {
        return {};
    }
    std::vector<PixelMap> maps(channels);
    for (size_t channel = 0; channel < channels; ++channel) {
        maps[channel] = {.mean = stated.mean[channel % stated.mean.size()],
                         .scale = 1.0 / stated.deviation[channel % stated.deviation.size()]};
    }
    return maps;
}

/// A quantized model should state its float twin's normalization, but some state that of their stored bytes. Black or
/// white is then far outside what the input can hold.
bool SuitsQuantization(const std::vector<PixelMap>& maps, const ElementType& type) {
    const auto lowest = static_cast<double>(RangeOf(type.type).lowest);
    const auto highest = static_cast<double>(RangeOf(type.type).highest);
    const double slack = (highest - lowest) / 4;
    const auto isHeld = [&](double real) {
        const double stored = real / type.scale + type.offset;
        return stored >= lowest - slack && stored <= highest + slack;
    };
    return std::ranges::all_of(
        maps, [&](const PixelMap& map) { return isHeld(map.ValueOf(0)) && isHeld(map.ValueOf(UINT8_MAX)); });
}

} // namespace

void CheckPixelOptions(const PixelOptions& options) {
    if (!options.range.empty() && (options.range.size() != 2 || options.range[0] == options.range[1])) {
        throw WrongCall("--range takes two different numbers, as in --range 0,1: the values of black and of white");
    }
    for (const std::vector<double>& numbers : {options.range, options.mean, options.scale}) {
        if (!std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); })) {
            throw WrongCall("--range, --mean and --scale take finite numbers");
        }
    }
    if (std::ranges::count(options.scale, 0) > 0) {
        throw WrongCall("--scale can't be 0; a comma separates channels, so write 0.5 and not 0,5");
    }
}

PixelValues ChoosePixelValues(const Destination& destination, size_t channels, bool has16Bits,
                              const PixelOptions& options, const PortMetadata& stated) {
    const ElementType type(destination.port.info);
    if (!options.range.empty() || !options.mean.empty() || !options.scale.empty()) {
        return {FromOptions(options, channels)};
    }
    const std::vector<PixelMap> statedMaps = FromMetadata(stated, channels);
    if (!statedMaps.empty() &&
        (IsFloatType(type.type) || (type.IsQuantized() && SuitsQuantization(statedMaps, type)))) {
        return {statedMaps};
    }
    if (type.Size() == 1) {
        const IntegerRange range = RangeOf(type.type);
        return {.channels = Spanning(static_cast<double>(range.lowest), static_cast<double>(range.highest), channels),
                .areStored = true};
    }
    if (IsIntegerType(type.type)) {
        return {Spanning(0, has16Bits ? UINT16_MAX : UINT8_MAX, channels)};
    }
    if (options.anyRangeServes) {
        return {Spanning(0, 1, channels)};
    }
    throw WrongCall(fmt::format(
        "{}: the model doesn't say what range of pixels its input '{}' takes, and the wrong one gives wrong results. "
        "Give the one that it was trained with: --range LOW,HIGH makes black LOW and white HIGH (often 0,1 or -1,1 or "
        "0,255), and --mean and --scale give (pixel - mean) * scale for pixels from 0 to 255",
        destination.path, Printable(destination.port.name)));
}

} // namespace tenon::cli
