#pragma once

#include "Importer.hpp"

#include <string_view>

namespace tenon::tflite {

/// Adds the layers of the importer's current operator.
using Import = void (*)(Importer&);

/// Null for an operator that Tenon doesn't support.
Import FindBuiltin(std::string_view name);

} // namespace tenon::tflite
