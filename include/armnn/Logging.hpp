#pragma once

#include "Exceptions.hpp"
#include "Utils.hpp"

#include <algorithm>
#include <cctype>
#include <iostream>
#include <memory>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace armnn {

/// As in "Warning".
TENON_API std::string LevelToString(LogSeverity level);

/// Takes such a name in any case. Throws InvalidArgumentException for other text.
TENON_API LogSeverity StringToLogLevel(const std::string& level);

/// Drops the messages that are less severe than this.
TENON_API void SetLogFilter(LogSeverity level);

/// Removes every sink, and sends messages to standard output, or else to standard error, or nowhere. They are never
/// coloured.
TENON_API void SetAllLoggingSinks(bool standardOut, bool debugOut, bool coloured);

/// A program's own destination for messages. One thread at a time calls it.
class TENON_API LogSink {
public:
    virtual ~LogSink() = default;

    /// Gets one message, as in "Warning: text", without a line end.
    virtual void Consume(const std::string& message) = 0;
};

class StandardOutputSink : public LogSink {
public:
    void Consume(const std::string& message) override { std::cout << message << '\n' << std::flush; }
};

/// Collects one message, and logs it at its end.
class TENON_API ScopedRecord {
public:
    explicit ScopedRecord(LogSeverity severity) : m_Severity(severity) {}
    ScopedRecord(ScopedRecord&& other) noexcept
        : m_Severity(other.m_Severity),
          m_Text(std::move(other.m_Text)),
          m_IsPending(std::exchange(other.m_IsPending, false)) {}
    ~ScopedRecord();
    ScopedRecord(const ScopedRecord&) = delete;
    ScopedRecord& operator=(const ScopedRecord&) = delete;

    template <typename T>
    ScopedRecord& operator<<(const T& value) {
        m_Text << value;
        return *this;
    }

private:
    LogSeverity m_Severity;
    std::ostringstream m_Text;
    bool m_IsPending = true;
};

/// Says where the messages of one severity go, the library's own and ARMNN_LOG's.
class TENON_API LevelLogger {
public:
    explicit LevelLogger(LogSeverity level) : m_Level(level) {}

    void Enable(bool enable = true) const;
    void AddSink(std::shared_ptr<LogSink> sink) const;
    /// Standard output and standard error go too.
    void RemoveAllSinks() const;
    ScopedRecord StartNewRecord() const { return ScopedRecord(m_Level); }

private:
    LogSeverity m_Level;
};

/// `SimpleLogger<LogSeverity::Warning>::Get().AddSink(sink)`
template <LogSeverity Level>
class SimpleLogger : public LevelLogger {
public:
    SimpleLogger() : LevelLogger(Level) {}

    static SimpleLogger& Get() {
        static SimpleLogger logger;
        return logger;
    }
};

/// The names that ARMNN_LOG takes, in LogSeverity's order.
enum class BoostLogSeverityMapping { trace, debug, info, warning, error, fatal };

constexpr LogSeverity ConvertLogSeverity(BoostLogSeverityMapping severity) {
    return static_cast<LogSeverity>(severity);
}

} // namespace armnn

#define ARMNN_LOG(severity) armnn::ScopedRecord(armnn::ConvertLogSeverity(armnn::BoostLogSeverityMapping::severity))
