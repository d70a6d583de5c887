#include "Text.hpp"

#include "Lines.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

namespace tenon::cli {
namespace {

constexpr auto kNowhere = std::string_view::npos;

std::optional<Number> Parse(const std::string& word) {
    if (strcasecmp(word.c_str(), "true") == 0) {
        return 1;
    }
    if (strcasecmp(word.c_str(), "false") == 0) {
        return 0;
    }
    char* end = nullptr;
    const Number number = std::strtold(word.c_str(), &end);
    return *end == '\0' ? std::optional(number) : std::nullopt;
}

/// A spreadsheet's error value starts like a comment, but must not hide the rest of its line.
std::string_view WithoutComment(std::string_view line) {
    constexpr std::string_view kErrors[] = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
    const size_t start = std::min(line.find('#'), line.size());
    const bool isError =
        std::ranges::any_of(kErrors, [&](std::string_view error) { return line.substr(start).starts_with(error); });
    return isError ? line : line.substr(0, start);
}

} // namespace

NumbersInText ParseNumbers(std::string_view text, const Destination& destination) {
    NumbersInText found;
    auto& [numbers, areIntegers, hasCommas, table] = found;
    hasCommas = text.find(',') != kNowhere;
    size_t lineNumber = 0;
    for (std::string_view line : LinesOf(destination.path, text)) {
        if (++lineNumber == 1 && line.starts_with("sep=")) { // a hint to spreadsheets
            continue;
        }
        line = WithoutComment(line);
        for (size_t start = 0, end = 0; (start = line.find_first_not_of(kNumberSeparators, end)) != kNowhere;) {
            end = line.find_first_of(kNumberSeparators, start);
            const std::string word(line.substr(start, end - start));
            const std::optional<Number> number = Parse(word);
            if (!number) {
                destination.Fail(
                    fmt::format("line {}: '{}' is not a number; the file must have numbers only, with no header",
                                lineNumber, Printable(word.substr(0, 40))));
            }
            if (start > 0 && line[start - 1] == '(' && end != kNowhere && line[end] == ')') {
                destination.Fail(fmt::format("line {}: ({}) may be a spreadsheet's negative number; write it without "
                                             "the brackets, and with any sign",
                                             lineNumber, word));
            }
            numbers.push_back(*number);
            areIntegers = areIntegers && word.find_first_not_of("+-0123456789") == kNowhere;
        }
        table.AddLine(line, lineNumber, destination);
    }
    table.CheckCommas(destination);
    return found;
}

Array ArrayOfNumbers(const NumbersInText& found, const Destination& destination) {
    const auto& [numbers, areIntegers, hasCommas, table] = found;
    const size_t wanted = destination.port.info.GetNumElements();
    if (numbers.size() != wanted) {
        const bool mayHaveDecimalCommas = numbers.size() > wanted && hasCommas;
        destination.Mismatch(fmt::format(
            "{} numbers, and not {}{}{}", numbers.size(), wanted, destination.HintOnFreeSizes(),
            mayHaveDecimalCommas ? "; a comma separates numbers, so write 1234.5 and not 1234,5 or 1,234.5" : ""));
    }
    table.CheckShape(destination);
    return destination.Convert(numbers, areIntegers);
}

} // namespace tenon::cli
