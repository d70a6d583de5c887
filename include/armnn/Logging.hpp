#pragma once

#include "Utils.hpp"

#include <sstream>
#include <string>

namespace armnn {

/// Collects one message, and logs it at its end where ConfigureLogging has said.
class TENON_API ScopedRecord {
public:
    explicit ScopedRecord(LogSeverity severity) : m_Severity(severity) {}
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
};

/// The names that ARMNN_LOG takes, in LogSeverity's order.
enum class BoostLogSeverityMapping { trace, debug, info, warning, error, fatal };

} // namespace armnn

#define ARMNN_LOG(severity) \
    armnn::ScopedRecord(static_cast<armnn::LogSeverity>(armnn::BoostLogSeverityMapping::severity))
