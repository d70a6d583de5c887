#pragma once

// The version of Arm NN's API that Tenon follows. Programs test these to choose between its overloads.
// NOLINTBEGIN(modernize-macro-to-enum): they are tested by the preprocessor
#define ARMNN_MAJOR_VERSION 35
#define ARMNN_MINOR_VERSION 0
#define ARMNN_PATCH_VERSION 0
// NOLINTEND(modernize-macro-to-enum)
#define ARMNN_VERSION "35.0.0"

// A macro's value as a string literal.
#define STRINGIFY_MACRO(s) #s
#define STRINGIFY_VALUE(s) STRINGIFY_MACRO(s)
