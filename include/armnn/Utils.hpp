#pragma once

#include "Export.hpp"

#include <string>

namespace armnn {

enum class LogSeverity { Trace, Debug, Info, Warning, Error, Fatal };

/// Sends messages of at least the given severity to standard output, or else to standard error (the debug output), or
/// nowhere. Until it is called, warnings and errors go to standard error.
TENON_API void ConfigureLogging(bool printToStandardOutput, bool printToDebugOutput, LogSeverity severity);

/// Whether the processor has Arm's vector instructions. CpuAcc runs on others too.
TENON_API bool NeonDetected();

/// The version of Arm NN's API that this library follows.
TENON_API std::string GetVersion();

} // namespace armnn

#define ARMNN_FALLTHROUGH __attribute__((fallthrough))
