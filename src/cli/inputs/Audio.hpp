#pragma once

#include "Destination.hpp"
#include "PixelValues.hpp"
#include "Wav.hpp"

// How a sound becomes an input. Nothing is resampled, mixed, cut or padded, since each of those changes the answer.
namespace tenon::cli {

/// What the model or the command line says that a sound must be. 0 means that neither says.
struct WantedSound {
    size_t rate = 0;
    size_t channels = 0;
};

/// The input's shape, with the sound's own length if that is free.
Dims ShapeForSound(const Sound& sound, const Destination& destination);

/// Floats and quantized inputs get samples from -1 to 1, and plain integers those of 16 bits, unless `options` or
/// `stated` give other values.
Array ArrayOfSound(const Sound& sound, const Destination& destination, WantedSound wanted, const PixelOptions& options,
                   const PortMetadata& stated);

} // namespace tenon::cli
