#include "system/Log.hpp"

#include <armnn/Logging.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <mutex>

namespace armnn {
namespace {

constexpr std::array kLevelNames = {"Trace", "Debug", "Info", "Warning", "Error", "Fatal"};

/// Where the messages of one severity go.
struct Destinations {
    bool isEnabled = false;
    bool standardOutput = false;
    bool standardError = true;
    std::vector<std::shared_ptr<LogSink>> sinks = {};
};

struct LogSettings {
    LogSettings() { Filter(LogSeverity::Warning); }

    Destinations& At(LogSeverity level) { return levels.at(static_cast<size_t>(level)); }

    void Filter(LogSeverity lowest) {
        for (size_t level = 0; level < levels.size(); ++level) {
            levels[level].isEnabled = level >= static_cast<size_t>(lowest);
        }
    }

    std::recursive_mutex mutex; // a sink may log
    std::array<Destinations, kLevelNames.size()> levels;
};

LogSettings& TheLogSettings() {
    static LogSettings settings;
    return settings;
}

std::string LowerCase(std::string text) {
    std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
    return text;
}

} // namespace

std::string LevelToString(LogSeverity level) { return kLevelNames.at(static_cast<size_t>(level)); }

LogSeverity StringToLogLevel(const std::string& level) {
    const auto* const found = std::ranges::find(kLevelNames, LowerCase(level), LowerCase);
    if (found == kLevelNames.end()) {
        throw InvalidArgumentException(
            fmt::format("the log level '{}' is none of trace, debug, info, warning, error and fatal", level));
    }
    return static_cast<LogSeverity>(found - kLevelNames.begin());
}

void SetLogFilter(LogSeverity level) {
    const std::scoped_lock lock(TheLogSettings().mutex);
    TheLogSettings().Filter(level);
}

void SetAllLoggingSinks(bool standardOut, bool debugOut, bool /*coloured*/) {
    const std::scoped_lock lock(TheLogSettings().mutex);
    // Arm NN's programs ask for both, since its debug output goes nowhere on Linux. Each line must still show only
    // once.
    for (Destinations& level : TheLogSettings().levels) {
        level = {
            .isEnabled = level.isEnabled, .standardOutput = standardOut, .standardError = debugOut && !standardOut};
    }
}

void ConfigureLogging(bool printToStandardOutput, bool printToDebugOutput, LogSeverity severity) {
    SetAllLoggingSinks(printToStandardOutput, printToDebugOutput, false);
    SetLogFilter(severity);
}

void LevelLogger::Enable(bool enable) const {
    const std::scoped_lock lock(TheLogSettings().mutex);
    TheLogSettings().At(m_Level).isEnabled = enable;
}

void LevelLogger::AddSink(std::shared_ptr<LogSink> sink) const {
    const std::scoped_lock lock(TheLogSettings().mutex);
    if (sink) {
        TheLogSettings().At(m_Level).sinks.push_back(std::move(sink));
    }
}

void LevelLogger::RemoveAllSinks() const {
    const std::scoped_lock lock(TheLogSettings().mutex);
    Destinations& level = TheLogSettings().At(m_Level);
    level = {.isEnabled = level.isEnabled, .standardOutput = false, .standardError = false};
}

ScopedRecord::~ScopedRecord() {
    if (m_IsPending) {
        tenon::Log(m_Severity, m_Text.str());
    }
}

} // namespace armnn

void tenon::Log(armnn::LogSeverity severity, const std::string& message) {
    const std::scoped_lock lock(armnn::TheLogSettings().mutex);
    const armnn::Destinations destinations =
        armnn::TheLogSettings().At(severity); // a copy, since a sink may change them
    if (!destinations.isEnabled) {
        return;
    }
    const std::string level = LevelToString(severity);
    const std::string line = fmt::format("tenon: {}: {}\n", armnn::LowerCase(level), message);
    if (destinations.standardOutput) {
        std::cout << line << std::flush;
    }
    if (destinations.standardError) {
        std::cerr << line;
    }
    for (const auto& sink : destinations.sinks) {
        sink->Consume(level + ": " + message);
    }
}
