#include "system/Log.hpp"

#include <armnn/Logging.hpp>

#include <fmt/core.h>

#include <iostream>
#include <mutex>

namespace {

struct Sinks {
    std::mutex mutex;
    bool standardOutput = false;
    bool standardError = true;
    armnn::LogSeverity lowest = armnn::LogSeverity::Warning;
};

Sinks& TheSinks() {
    static Sinks sinks;
    return sinks;
}

} // namespace

void armnn::ConfigureLogging(bool printToStandardOutput, bool printToDebugOutput, LogSeverity severity) {
    Sinks& sinks = TheSinks();
    const std::scoped_lock lock(sinks.mutex);
    sinks.standardOutput = printToStandardOutput;
    sinks.standardError = printToDebugOutput;
    sinks.lowest = severity;
}

armnn::ScopedRecord::~ScopedRecord() { tenon::Log(m_Severity, m_Text.str()); }

void tenon::Log(armnn::LogSeverity severity, const std::string& message) {
    constexpr const char* kNames[] = {"trace", "debug", "info", "warning", "error", "fatal"};
    Sinks& sinks = TheSinks();
    const std::scoped_lock lock(sinks.mutex);
    if (severity < sinks.lowest) {
        return;
    }
    const std::string line = fmt::format("tenon: {}: {}\n", kNames[static_cast<size_t>(severity)], message);
    if (sinks.standardOutput) {
        std::cout << line << std::flush;
    }
    if (sinks.standardError) {
        std::cerr << line;
    }
}
