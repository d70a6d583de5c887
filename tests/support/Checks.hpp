#pragma once

#include "Net.hpp"

#include <tenon/Difference.hpp>

#include <doctest/doctest.h>

#include <functional>
#include <sstream>
#include <string>
#include <vector>

template <typename T>
struct doctest::StringMaker<std::vector<T>> {
    static String convert(const std::vector<T>& values) {
        String text;
        for (const T& value : values) {
            text += toString(value) + " ";
        }
        return text;
    }
};

namespace test {

/// Checks that `text` has each of the parts.
void CheckHas(const std::string& text, const std::vector<std::string>& parts);

/// The message of what `action` throws, which must be an Error.
template <typename Error = Exception>
std::string MessageOf(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "nothing was thrown";
}

void CheckSame(const std::vector<Array>& actual, const std::vector<Array>& expected,
               const tenon::Tolerance& tolerance = {});

/// Checks a network's only output on CpuRef and on each of CpuAcc's instruction sets.
void CheckEverywhere(const Net& net, const Array& expected, const tenon::Tolerance& tolerance = {});

/// Keeps what the library logs while it lives.
class CapturedLog {
public:
    CapturedLog() : original_(std::cerr.rdbuf(stream_.rdbuf())) {}
    ~CapturedLog() { std::cerr.rdbuf(original_); }
    CapturedLog(const CapturedLog&) = delete;
    CapturedLog& operator=(const CapturedLog&) = delete;

    std::string Text() const { return stream_.str(); }

private:
    std::ostringstream stream_;
    std::streambuf* original_;
};

} // namespace test
