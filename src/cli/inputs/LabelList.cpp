#include "LabelList.hpp"

#include "Lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <set>
#include <stdexcept>

namespace tenon::cli {
namespace {

struct NumberedLine {
    size_t number;
    std::string_view name;
    std::string_view whole;
};

/// Without the quotes and the punctuation that CSV, JSON or Python put around a text.
std::string_view Unquoted(std::string_view text) {
    const std::string_view bare = Trim(text, " \t,{}");
    const bool isQuoted = bare.size() >= 2 && (bare[0] == '"' || bare[0] == '\'') && bare.back() == bare[0];
    return isQuoted ? bare.substr(1, bare.size() - 2) : text;
}

/// East Asian keyboards type digits of full width, which are U+FF10 to U+FF19.
std::string WithAsciiDigits(std::string_view text) {
    std::string plain(text);
    for (char digit = 0; digit < 10; ++digit) {
        const std::string wide = {'\xEF', '\xBC', static_cast<char>(0x90 + digit)};
        for (size_t at = 0; (at = plain.find(wide, at)) != std::string::npos;) {
            plain.replace(at, wide.size(), 1, static_cast<char>('0' + digit));
        }
    }
    return plain;
}

/// A spreadsheet may have written it as 3.0.
std::optional<size_t> WholeNumber(std::string_view numeral) {
    constexpr size_t kLongest = 100;
    const std::string plain = WithAsciiDigits(Trim(numeral, " \t,{}\"'").substr(0, kLongest));
    const std::string_view text = plain;
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    const bool isWhole = number >= 0 && number <= UINT32_MAX && number == std::trunc(number);
    return error == std::errc() && end == text.end() && isWhole ? std::optional(static_cast<size_t>(number))
                                                                : std::nullopt;
}

/// As in `3 cat`, `3,cat`, `3. cat`, `3 - cat` or `{3: 'cat',`.
std::optional<NumberedLine> WithNumberFirst(std::string_view line) {
    constexpr std::string_view kSeparators = " \t:,;=|";
    const std::string_view entry = Trim(line, " \t{");
    const size_t end = std::min(entry.find_first_of(kSeparators), entry.size());
    std::string_view numeral = entry.substr(0, end);
    if (numeral.ends_with('.') || numeral.ends_with(')')) {
        numeral.remove_suffix(1);
    }
    const std::optional<size_t> number = WholeNumber(numeral);
    if (!number) {
        return std::nullopt;
    }
    std::string_view name = line.substr(line.find(entry) + end);
    name.remove_prefix(std::min(name.find_first_not_of(" \t"), name.size()));
    if (name.starts_with("- ") || name.find_first_of(kSeparators) == 0) {
        const char separator = name[0];
        name = Trim(name.substr(1));
        while (separator != '-' && name.ends_with(separator)) { // a spreadsheet's empty cells
            name.remove_suffix(1);
        }
    }
    return NumberedLine{*number, Unquoted(name), line};
}

/// As in `cat,3` or `"cat": 3,`. After a mere space, a number is a part of the name.
std::optional<NumberedLine> WithNumberLast(std::string_view line) {
    const std::string_view entry = Trim(line, " \t,{}");
    const size_t separator = entry.find_last_of("\t:,;=|");
    const std::optional<size_t> number =
        separator == std::string_view::npos ? std::nullopt : WholeNumber(entry.substr(separator + 1));
    if (!number) {
        return std::nullopt;
    }
    return NumberedLine{*number, Unquoted(Trim(entry.substr(0, separator))), line};
}

/// In the order of their numbers. None if most are nothing but a number, which is then their name.
template <typename Parse>
std::vector<NumberedLine> NumberedLines(const std::vector<std::string_view>& lines, Parse parse) {
    std::vector<NumberedLine> numbered;
    size_t nameless = 0;
    for (const std::string_view line : lines) {
        if (const std::optional<NumberedLine> parsed = parse(line)) {
            numbered.push_back(*parsed);
            nameless += parsed->name.empty() ? 1 : 0;
        }
    }
    if (2 * nameless >= numbered.size()) {
        return {};
    }
    std::ranges::sort(numbered, {}, &NumberedLine::number);
    return numbered;
}

/// A class that has no line is named by its number. Nothing unless the numbers end with the last class and none
/// repeats.
std::vector<std::string> ByNumber(const std::vector<NumberedLine>& lines, size_t classes) {
    if (lines.empty() || std::ranges::adjacent_find(lines, {}, &NumberedLine::number) != lines.end()) {
        return {};
    }
    const size_t first = lines.size() == classes && lines[0].number == 1 ? 1 : 0;
    if (lines.back().number - first + 1 != classes) {
        return {};
    }

    // In "1 star", "2 stars" and "3 stars", it is the numbers that tell the classes apart.
    std::set<std::string_view> names;
    for (const NumberedLine& line : lines) {
        names.insert(line.name);
    }
    const bool areNamesEnough = 4 * names.size() > 3 * lines.size() && !names.contains("");
    std::vector<std::string> labels(classes);
    for (size_t index = 0; index < classes; ++index) {
        labels[index] = std::to_string(index);
    }
    for (const NumberedLine& line : lines) {
        labels[line.number - first] = areNamesEnough ? line.name : line.whole;
    }
    return labels;
}

/// Whether each line that has a number is where that would put it, counting from `first`.
bool AreInPlace(const std::vector<NumberedLine>& numbered, const std::vector<std::string_view>& lines, size_t first) {
    return std::ranges::all_of(numbered, [&](const NumberedLine& line) {
        return line.number - first < lines.size() && lines[line.number - first] == line.whole;
    });
}

/// Tells a numbering with a slip in it from names such as "0 degrees" and "90 degrees", or "1 cent" and "1 euro".
void RefuseFaultyNumbering(const std::string& path, const std::vector<NumberedLine>& lines, size_t classes) {
    std::set<size_t> inRange;
    for (const NumberedLine& line : lines) {
        if (line.number <= classes) {
            inRange.insert(line.number);
        }
    }
    const bool isNumbering = inRange.contains(0) ? 2 * inRange.size() > classes : 4 * inRange.size() > 3 * classes;
    if (!isNumbering) {
        return;
    }
    size_t missing = *inRange.begin() == 0 ? 0 : 1;
    while (inRange.contains(missing)) {
        ++missing;
    }
    const auto repeated = std::ranges::adjacent_find(lines, {}, &NumberedLine::number);
    throw std::runtime_error(fmt::format(
        "{}: the lines are numbered, but {}none has the number {}; each of the {} classes needs its own", path,
        repeated == lines.end() ? "" : fmt::format("two have the number {} and ", repeated->number), missing, classes));
}

} // namespace

std::vector<std::string> LabelsFromText(const std::string& path, std::string_view text, size_t classes) {
    const std::vector<std::string_view> lines = LinesOf(path, text);
    const size_t filled = lines.size() - static_cast<size_t>(std::ranges::count(lines, std::string_view()));

    // Lines without a number are a header or the like, if every class has a numbered one.
    const std::vector<NumberedLine> numbered = NumberedLines(lines, WithNumberFirst);
    std::vector<std::string> labels;
    if (numbered.size() == filled || numbered.size() == classes) {
        labels = ByNumber(numbered, classes);
    }
    if (const auto trailing = NumberedLines(lines, WithNumberLast); labels.empty() && trailing.size() == classes) {
        labels = ByNumber(trailing, classes);
    }
    if (!labels.empty() || lines.size() != classes) {
        return labels;
    }
    if (!AreInPlace(numbered, lines, 0) && !AreInPlace(numbered, lines, 1)) {
        RefuseFaultyNumbering(path, numbered, classes);
    }
    return {lines.begin(), lines.end()};
}

size_t ClassCountOfText(const std::string& path, std::string_view text) {
    const std::vector<std::string_view> lines = LinesOf(path, text);
    for (const auto parse : {WithNumberFirst, WithNumberLast}) {
        // Numbers that are far apart are parts of names, as in "90 degrees".
        const std::vector<NumberedLine> numbered = NumberedLines(lines, parse);
        if (2 * numbered.size() > lines.size() && numbered.back().number < 4 * lines.size() + 100) {
            return numbered.back().number + 1;
        }
    }
    return lines.size();
}

} // namespace tenon::cli
