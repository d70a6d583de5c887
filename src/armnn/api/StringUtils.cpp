#include <armnn/utility/StringUtils.hpp>

#include <string_view>
#include <utility>

#include <strings.h>

namespace armnn::stringUtils {

std::vector<std::string> StringTokenizer(const std::string& text, const char* delimiters, bool tokenCompression) {
    const std::string_view separators = delimiters;
    std::vector<std::string> tokens;
    std::string token;
    for (const char character : text + '\n') {
        const bool endsLine = character == '\n';
        if (!endsLine && separators.find(character) == std::string_view::npos) {
            token += character;
        } else if (!token.empty() || (!endsLine && !tokenCompression)) {
            tokens.push_back(std::exchange(token, {}));
        }
    }
    return tokens;
}

std::string& StringStartTrim(std::string& text, const std::string& characters) {
    return text.erase(0, text.find_first_not_of(characters));
}

std::string& StringEndTrim(std::string& text, const std::string& characters) {
    while (!text.empty() && characters.find(text.back()) != std::string::npos) {
        text.pop_back();
    }
    return text;
}

std::string& StringTrim(std::string& text, const std::string& characters) {
    StringStartTrim(text, characters);
    return StringEndTrim(text, characters);
}

std::string StringTrimCopy(std::string text, const std::string& characters) { return StringTrim(text, characters); }

std::string StringConcat(const std::vector<std::string>& parts, const std::string& separator) {
    std::string whole;
    for (const std::string& part : parts) {
        whole += part + separator;
    }
    return whole;
}

void StringReplaceAll(std::string& text, const std::string& wanted, const std::string& replacement) {
    if (wanted.empty()) {
        return;
    }
    for (size_t at = text.find(wanted); at != std::string::npos; at = text.find(wanted, at + replacement.size())) {
        text.replace(at, wanted.size(), replacement);
    }
}

bool StringToBool(const std::string& text, bool throwOnError) {
    const std::string word = StringTrimCopy(text);
    if (word == "1" || strcasecmp(word.c_str(), "true") == 0) {
        return true;
    }
    if (throwOnError && word != "0" && strcasecmp(word.c_str(), "false") != 0) {
        throw InvalidArgumentException("'" + text + "' is none of true, false, 1 and 0");
    }
    return false;
}

} // namespace armnn::stringUtils
