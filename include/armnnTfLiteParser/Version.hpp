#pragma once

#include <armnn/Version.hpp>

// The version of the parser's API that Tenon follows.
// NOLINTBEGIN(modernize-macro-to-enum): they are tested by the preprocessor
#define TFLITE_PARSER_MAJOR_VERSION 24
#define TFLITE_PARSER_MINOR_VERSION 6
#define TFLITE_PARSER_PATCH_VERSION 0
// NOLINTEND(modernize-macro-to-enum)
#define TFLITE_PARSER_VERSION "24.6.0"
