#pragma once

#include "Destination.hpp"
#include "Table.hpp"

#include <string_view>

namespace tenon::cli {

struct NumbersInText {
    std::vector<Number> numbers;
    bool areIntegers = true;
    bool hasCommas = false;
    Table table;
};

/// Numbers in row-major order, between spaces, commas, semicolons, brackets or quotes. '#' starts a comment.
NumbersInText ParseNumbers(std::string_view text, const Destination& destination);

/// There must be as many as the input takes, and their rows and brackets must follow its shape.
Array ArrayOfNumbers(const NumbersInText& found, const Destination& destination);

} // namespace tenon::cli
