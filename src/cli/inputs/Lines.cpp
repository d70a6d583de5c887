#include "Lines.hpp"

#include <algorithm>
#include <stdexcept>

namespace tenon::cli {

std::string_view Trim(std::string_view text, std::string_view characters) {
    text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
    return text.substr(0, text.find_last_not_of(characters) + 1);
}

std::vector<std::string_view> WordsOf(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> words;
    for (size_t start = 0, end = 0; (start = text.find_first_not_of(separators, end)) != std::string_view::npos;) {
        end = text.find_first_of(separators, start);
        words.push_back(text.substr(start, end - start));
    }
    return words;
}

std::vector<std::string_view> LinesOf(const std::string& path, std::string_view text) {
    if (text.find('\0') != std::string_view::npos) {
        throw std::runtime_error(path + ": it has zero bytes, so it is not UTF-8 text; save text as UTF-8, an image as "
                                        "PNG, JPEG or BMP, and raw data as .bin");
    }
    if (text.starts_with("\xEF\xBB\xBF")) {
        text.remove_prefix(3);
    }
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        const size_t end = std::min(text.find_first_of("\r\n"), text.size());
        lines.push_back(Trim(text.substr(0, end)));
        text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
    }
    while (!lines.empty() && lines.back().empty()) {
        lines.pop_back();
    }
    return lines;
}

} // namespace tenon::cli
