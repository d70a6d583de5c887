#pragma once

#include <string>

namespace tenon::tflite {

/// The code that marks an operator as custom, with a name of its own.
constexpr int kCustomCode = 32;

/// A builtin operator's name as TFLite's tools spell it, such as "CONV_2D".
std::string OperatorName(int code);

} // namespace tenon::tflite
