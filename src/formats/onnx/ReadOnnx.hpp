#pragma once

#include "formats/import/ModelBytes.hpp"
#include "formats/import/ModelSource.hpp"

namespace tenon {

/// Parses a model in protobuf's binary form or in its text form, and refuses the operators that we lack. Throws
/// ParseException.
ModelSource OpenOnnx(const ModelBytes& bytes, bool isText = false);

std::vector<std::string> OnnxOperators();

} // namespace tenon
