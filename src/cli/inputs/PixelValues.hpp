#pragma once

#include "Destination.hpp"

#include <tenon/Metadata.hpp>

#include <vector>

namespace tenon::cli {

/// What the command line says of pixels. A list that is not given is empty.
struct PixelOptions {
    std::vector<double> range; ///< the values of black and of white
    std::vector<double> mean;  ///< one number, or one for each channel
    std::vector<double> scale; ///< the same
    /// For a command that shows no result, so that 0 to 1 serves where nothing else is known.
    bool anyRangeServes = false;
};

/// Throws WrongCall if they make no sense for any input.
void CheckPixelOptions(const PixelOptions& options);

/// From a pixel's level, which is 0 for black and 255 for white, to an input's value.
struct PixelMap {
    double ValueOf(double level) const { return (level - mean) * scale + offset; }

    double mean = 0;
    double scale = 1;
    double offset = 0;
};

struct PixelValues {
    std::vector<PixelMap> channels;
    bool areStored = false; ///< and not real numbers to be quantized
};

/// Goes by the options, or else by what the model states, or else by an integer input's type. Throws WrongCall where
/// none of those says.
PixelValues ChoosePixelValues(const Destination& destination, size_t channels, bool has16Bits,
                              const PixelOptions& options, const PortMetadata& stated);

} // namespace tenon::cli
