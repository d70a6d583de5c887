#pragma once

#include "TfLiteSchema_generated.h"

#include <string_view>

namespace tenon::delegate {

/// A builtin operator's options as a file has them, from the struct that the host has parsed them into. None if
/// `parameters` is null, or if the reader needs none for an operator of this name.
tflite::OptionsUnion OptionsOf(std::string_view name, const void* parameters);

} // namespace tenon::delegate
