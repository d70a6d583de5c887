#pragma once

#include <tenon/Array.hpp>
#include <tenon/Report.hpp>

#include <string>
#include <vector>

namespace tenon::cli {

/// Holds any float and any 64-bit integer exactly.
using Number = long double;

/// A file on its way into one of a model's inputs.
struct Destination {
    [[noreturn]] void Fail(const std::string& fault) const;

    /// What follows a count that the input needs, if that is for sizes which the user may not have meant.
    std::string HintOnFreeSizes() const;

    /// Fails with what the input is, and what the file has instead.
    [[noreturn]] void Mismatch(const std::string& found) const;

    /// Fails unless the shape is the input's but for dimensions of size 1, or is a flat list of as many values.
    void CheckShape(const Dims& dims) const;

    /// Converts numbers, as many as the input has, to its type. Fails rather than lose one. `areIntegers` says that the
    /// file has them as such, so that for a quantized input they may be stored values.
    Array Convert(const std::vector<Number>& numbers, bool areIntegers) const;

    const std::string& path;
    const Port& port;
    const std::string& values; ///< InputOptions::values
};

} // namespace tenon::cli
