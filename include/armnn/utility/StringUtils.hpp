#pragma once

#include <armnn/Exceptions.hpp>

#include <algorithm>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

namespace armnn {
namespace stringUtils {

/// Splits at line ends and at each of the delimiters. Without compression, a delimiter with nothing before it gives an
/// empty token.
TENON_API std::vector<std::string> StringTokenizer(const std::string& text, const char* delimiters,
                                                   bool tokenCompression = true);

constexpr const char* kWhiteSpace = " \t\n\v\f\r";

// The first three change `text`, and return it.
TENON_API std::string& StringStartTrim(std::string& text, const std::string& characters = kWhiteSpace);
TENON_API std::string& StringEndTrim(std::string& text, const std::string& characters = kWhiteSpace);
TENON_API std::string& StringTrim(std::string& text, const std::string& characters = kWhiteSpace);
TENON_API std::string StringTrimCopy(std::string text, const std::string& characters = kWhiteSpace);

/// The separator follows each part, the last too.
TENON_API std::string StringConcat(const std::vector<std::string>& parts, const std::string& separator = "");

TENON_API void StringReplaceAll(std::string& text, const std::string& wanted, const std::string& replacement);

/// Takes 1, 0, and true and false in any case. Other text throws InvalidArgumentException, or else is false.
TENON_API bool StringToBool(const std::string& text, bool throwOnError = true);

} // namespace stringUtils
} // namespace armnn
