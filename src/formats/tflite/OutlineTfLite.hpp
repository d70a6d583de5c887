#pragma once

#include "formats/import/ModelBytes.hpp"

#include <tenon/ModelOutline.hpp>

namespace tenon {

/// Throws ParseException, or InvalidArgumentException if it has no such signature.
ModelOutline OutlineTfLite(const ModelBytes& bytes, const std::string& signature);

} // namespace tenon
