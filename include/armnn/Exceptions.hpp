#pragma once

#include "Export.hpp"

#include <exception>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>

namespace armnn {

/// A place in source code, as CHECK_LOCATION() makes it.
struct CheckLocation {
    CheckLocation(const char* function, const char* file, unsigned int line)
        : m_Function(function), m_File(file), m_Line(line) {}

    std::string FileLine() const { return std::string(" [") + m_File + ':' + std::to_string(m_Line) + ']'; }
    std::string AsString() const { return std::string(" at function ") + m_Function + FileLine(); }

    const char* m_Function;
    const char* m_File;
    unsigned int m_Line;
};

/// The base of everything that the library throws, apart from std::bad_alloc and tenon::CancelledException.
class TENON_API Exception : public std::exception {
public:
    explicit Exception(std::string message) : m_Message(std::move(message)) {}
    Exception(const std::string& message, const CheckLocation& location) : m_Message(message + location.AsString()) {}
    Exception(const Exception& cause, const std::string& message, const CheckLocation& location)
        : Exception(cause.m_Message + '\n' + message, location) {}

    const char* what() const noexcept override { return m_Message.c_str(); }

private:
    std::string m_Message;
};

/// A backend can't run on this machine.
class TENON_API BackendUnavailableException : public Exception {
public:
    using Exception::Exception;
};

class TENON_API ClRuntimeUnavailableException : public BackendUnavailableException {
public:
    using BackendUnavailableException::BackendUnavailableException;
};

class TENON_API InvalidArgumentException : public Exception {
public:
    using Exception::Exception;
};

class TENON_API FileNotFoundException : public Exception {
public:
    using Exception::Exception;
};

/// A model file is damaged, or holds something that can't be read.
class TENON_API ParseException : public Exception {
public:
    using Exception::Exception;
};

class TENON_API UnimplementedException : public Exception {
public:
    using Exception::Exception;
    UnimplementedException() : Exception("not implemented") {}
};

/// One layer's descriptor, shapes or types don't fit together.
class TENON_API LayerValidationException : public Exception {
public:
    using Exception::Exception;
};

/// The layers don't form a network.
class TENON_API GraphValidationException : public Exception {
public:
    using Exception::Exception;
};

class TENON_API BadOptionalAccessException : public Exception {
public:
    using Exception::Exception;
};

/// A run failed.
class TENON_API RuntimeException : public Exception {
public:
    using Exception::Exception;
};

class TENON_API MemoryImportException : public Exception {
public:
    using Exception::Exception;
};

class TENON_API MemoryExportException : public Exception {
public:
    using Exception::Exception;
};

class TENON_API NullPointerException : public Exception {
public:
    using Exception::Exception;
};

// The library throws none of these four. They are for programs that name them.
class TENON_API BackendCapabilityException : public Exception {
public:
    using Exception::Exception;
};

class TENON_API MemoryValidationException : public Exception {
public:
    using Exception::Exception;
};

class TENON_API PolymorphicDowncastException : public Exception {
public:
    using Exception::Exception;
};

class TENON_API TimeoutException : public Exception {
public:
    using Exception::Exception;
};

/// Throws unless the condition holds.
template <typename ExceptionType, typename... Message>
void ConditionalThrow(bool condition, const Message&... message) {
    if (!condition) {
        throw ExceptionType(message...);
    }
}

template <typename ExceptionType, typename Value>
void ConditionalThrowIfNotEqual(const std::string& message, const Value& left, const Value& right) {
    if (left == right) {
        return;
    }
    std::ostringstream text;
    text << message << " : " << left << " != " << right;
    throw ExceptionType(text.str());
}

} // namespace armnn

#define CHECK_LOCATION() armnn::CheckLocation(__func__, __FILE__, __LINE__)
