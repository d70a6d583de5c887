#pragma once

#include <armnn/Utils.hpp>

#include <string>

namespace tenon {

/// Prints one message where armnn::ConfigureLogging has said.
void Log(armnn::LogSeverity severity, const std::string& message);

} // namespace tenon
