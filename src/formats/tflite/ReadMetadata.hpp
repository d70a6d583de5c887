#pragma once

#include "formats/tflite/TfLiteFile.hpp"

#include <tenon/Metadata.hpp>

namespace tenon::tflite {

/// A model runs without its metadata, as in LiteRT, so a damaged part is left out with a warning.
ModelMetadata ReadMetadata(const TfLiteFile& file);

} // namespace tenon::tflite
