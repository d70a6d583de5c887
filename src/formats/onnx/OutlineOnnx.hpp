#pragma once

#include "formats/import/ModelBytes.hpp"

#include <tenon/ModelOutline.hpp>

namespace tenon {

/// Throws ParseException.
ModelOutline OutlineOnnx(const ModelBytes& bytes);

} // namespace tenon
