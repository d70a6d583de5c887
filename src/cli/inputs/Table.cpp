#include "Table.hpp"

#include "Lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

namespace tenon::cli {
namespace {

constexpr std::string_view kDigits = "0123456789";

size_t CountNumbers(std::string_view text) { return WordsOf(text, kNumberSeparators).size(); }

/// Whether a cell with commas could be one number, as 1,5 and 1.234,5 and 1,234,567.5 could.
bool MayBeOneNumber(std::string_view cell) {
    const std::vector<std::string_view> parts = WordsOf(cell, ",");
    if (parts.size() < 2) {
        return false;
    }
    const auto leadingDigits = [](std::string_view part) {
        return std::min(part.find_first_not_of(kDigits), part.size());
    };
    const bool hasDecimalComma =
        parts.size() == 2 && leadingDigits(parts[1]) > 0 && parts[1].find('.') == std::string_view::npos;
    return hasDecimalComma ||
           std::all_of(parts.begin() + 1, parts.end(), [&](std::string_view part) { return leadingDigits(part) == 3; });
}

/// Whether two separators have nothing between them, though there are numbers on both sides.
bool HasEmptyCell(std::string_view text) {
    char previous = '0';
    for (const char character : Trim(text, kNumberSeparators)) {
        if ((character == ',' || character == ';') && character == previous) {
            return true;
        }
        previous = character == ' ' || character == '"' ? previous : character;
    }
    return false;
}

} // namespace

void Table::AddLine(std::string_view line, size_t lineNumber, const Destination& destination) {
    for (size_t bracket = 0; (bracket = line.find_first_of("[({])}")) != std::string_view::npos;) {
        AddCells(line.substr(0, bracket), lineNumber, destination);
        EndRow();
        if (std::string_view("[({").find(line[bracket]) != std::string_view::npos) {
            groupsByDepth_.resize(std::max(groupsByDepth_.size(), depth_ + 1));
            ++groupsByDepth_[depth_++];
        } else if (depth_ > 0) {
            --depth_;
        }
        line.remove_prefix(bracket + 1);
    }
    AddCells(line, lineNumber, destination);
    if (depth_ == 0) { // within brackets, a long row is wrapped
        EndRow();
    }
}

void Table::AddCells(std::string_view text, size_t lineNumber, const Destination& destination) {
    if (HasEmptyCell(text)) {
        destination.Fail(fmt::format("line {}: a cell between two numbers is empty", lineNumber));
    }
    size_t cells = 0;
    for (const std::string_view cell : WordsOf(text, " \t;|\"'")) {
        cells += CountNumbers(cell) > 0 ? 1 : 0;
        if (doubtfulComma_.empty() && MayBeOneNumber(cell)) {
            doubtfulComma_ = fmt::format("line {}: '{}'", lineNumber, Printable(Trim(cell, ",").substr(0, 40)));
        }
    }
    hasOtherSeparator_ = hasOtherSeparator_ || cells > 1;

    // Semicolons are between numbers in 1;2;3, and between rows in 1 2; 3 4.
    const std::vector<std::string_view> parts = WordsOf(text, ";");
    const bool semicolonsEndRows =
        std::ranges::any_of(parts, [](std::string_view part) { return CountNumbers(part) > 1; });
    for (const std::string_view part : parts) {
        openRowLength_ += CountNumbers(part);
        if (semicolonsEndRows && part.end() != text.end()) {
            EndRow();
        }
    }
}

void Table::EndRow() {
    if (openRowLength_ > 0) {
        rowLengths_.push_back(std::exchange(openRowLength_, 0));
    }
}

void Table::CheckCommas(const Destination& destination) const {
    // A column of such cells is a table only for an input that has rows of 2.
    Dims dims = DimsOf(destination.port.info);
    std::erase(dims, 1);
    const bool mayBeColumn =
        groupsByDepth_.empty() && rowLengths_.size() > 1 && dims.size() < 2 && std::ranges::max(rowLengths_) == 2;
    if (!doubtfulComma_.empty() && (hasOtherSeparator_ || mayBeColumn)) {
        destination.Fail(
            fmt::format("{} is ambiguous: its comma could separate numbers, or be a decimal mark or separate "
                        "thousands; write 1234.5 and not 1234,5 or 1,234.5, and use one kind of separator",
                        doubtfulComma_));
    }
}

void Table::CheckShape(const Destination& destination) const {
    const Dims dims = DimsOf(destination.port.info);
    const size_t count = ElementCount(dims);
    if (rowLengths_.size() < 2 || std::ranges::count(dims, count) > 0) {
        return; // a list goes into any shape, and there is but one way into a vector
    }
    const auto [shortest, longest] = std::ranges::minmax(rowLengths_);
    if (shortest != longest) {
        destination.Mismatch(fmt::format("rows of different lengths, from {} to {} numbers", shortest, longest));
    }

    // Each row, and each group of rows, must be a whole slice of the input.
    std::set<size_t> sliceCounts = {1};
    for (const size_t size : dims) {
        sliceCounts.insert(*sliceCounts.rbegin() * size);
    }
    if (!sliceCounts.contains(rowLengths_.size())) {
        destination.Mismatch(
            fmt::format("a table of {} rows by {} columns, which is another shape; transpose it, or put "
                        "the numbers on one line if their order is right",
                        rowLengths_.size(), longest));
    }
    for (const size_t groups : groupsByDepth_) {
        if (!sliceCounts.contains(groups)) {
            destination.Mismatch(fmt::format("brackets that make {} groups, which is another shape", groups));
        }
    }
}

} // namespace tenon::cli
