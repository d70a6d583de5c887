#pragma once

#include "formats/onnx/OnnxFile.hpp"

#include <tenon/Metadata.hpp>

namespace tenon::onnx {

ModelMetadata ReadMetadata(const ::onnx::ModelProto& model);
inline ModelMetadata ReadMetadata(const OnnxFile& file) { return ReadMetadata(file.Root()); }

/// The graph's inputs in their order, but for those with an initializer.
std::vector<const ::onnx::ValueInfoProto*> CallersInputs(const GraphProto& graph);

/// The paths of the files that tensors name as their external data, whether or not they exist.
std::vector<std::string> ExternalDataFiles(const OnnxFile& file);

} // namespace tenon::onnx
