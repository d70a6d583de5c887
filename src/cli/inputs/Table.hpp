#pragma once

#include "Destination.hpp"

#include <string_view>
#include <vector>

namespace tenon::cli {

/// How a text lays its numbers out, which must leave no doubt what they are and where they go.
class Table {
public:
    /// Takes each line in turn, without its comment. Fails at an empty cell.
    void AddLine(std::string_view line, size_t lineNumber, const Destination& destination);

    /// Fails if a comma could be a decimal mark or separate thousands.
    void CheckCommas(const Destination& destination) const;

    /// For a text with as many numbers as the input. Fails unless its rows and brackets follow the input's shape.
    void CheckShape(const Destination& destination) const;

private:
    void AddCells(std::string_view text, size_t lineNumber, const Destination& destination);
    void EndRow();

    std::vector<size_t> rowLengths_;
    size_t openRowLength_ = 0;
    std::vector<size_t> groupsByDepth_; // how many brackets have opened at each depth
    size_t depth_ = 0;
    std::string doubtfulComma_;      // the first cell such as 1,5, with its line
    bool hasOtherSeparator_ = false; // than a bare comma
};

/// Whatever may stand between two numbers.
constexpr std::string_view kNumberSeparators = " \t,;|[](){}\"'";

} // namespace tenon::cli
