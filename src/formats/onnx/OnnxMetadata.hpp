#pragma once

#include "formats/onnx/OnnxFile.hpp"

#include <tenon/Metadata.hpp>

namespace tenon::onnx {

ModelMetadata ReadMetadata(const OnnxFile& file);

/// The paths of the files that tensors name as their external data, whether or not they exist.
std::vector<std::string> ExternalDataFiles(const OnnxFile& file);

} // namespace tenon::onnx
