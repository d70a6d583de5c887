#include "Destination.hpp"

#include <tenon/Elements.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tenon::cli {
namespace {

bool IsStorable(Number number, const ElementType& type) {
    const IntegerRange range = RangeOf(type.type);
    const Number highest =
        type.type == DataType::UInt64 ? static_cast<Number>(UINT64_MAX) : static_cast<Number>(range.highest);
    // On 32-bit Arm a Number is only a double, so larger integers than this may have been rounded.
    const bool isExact = std::abs(number) < std::ldexp(Number{1}, std::numeric_limits<Number>::digits);
    return isExact && number == std::trunc(number) && number >= static_cast<Number>(range.lowest) && number <= highest;
}

/// Whether whole numbers for a quantized input are its stored values, and not real numbers. It doesn't guess.
bool MeansStored(const Destination& destination, const std::vector<Number>& numbers) {
    const ElementType type(destination.port.info);
    const IntegerRange range = RangeOf(type.type);
    const auto real = [&](int64_t stored) { return static_cast<double>(stored - type.offset) * type.scale; };
    const bool fitStored = std::ranges::all_of(numbers, [&](Number number) { return IsStorable(number, type); });
    const bool fitReal = std::ranges::all_of(
        numbers, [&](Number number) { return number >= real(range.lowest - 1) && number <= real(range.highest + 1); });
    if (fitStored != fitReal) {
        return fitStored;
    }
    if (fitStored && std::ranges::all_of(numbers, [&](Number number) {
            return static_cast<Number>(type.Quantize(static_cast<float>(number))) == number;
        })) {
        return true;
    }
    destination.Fail(fmt::format("the input '{}' stores {} to {}, which stand for {:.6g} to {:.6g}, and the file's "
                                 "whole numbers fit {}: say which they are with --values stored or --values real",
                                 Printable(destination.port.name), range.lowest, range.highest, real(range.lowest),
                                 real(range.highest), fitStored ? "both" : "neither"));
}

} // namespace

void Destination::Fail(const std::string& fault) const { throw std::runtime_error(fmt::format("{}: {}", path, fault)); }

void Destination::Mismatch(const std::string& found) const {
    Fail(fmt::format("the input '{}' is {}, but the file has {}", Printable(port.name), ToString(port), found));
}

std::string Destination::HintOnFreeSizes() const {
    return port.freeAxes.empty() ? ""
                                 : fmt::format(" for {}; --shape sets the free sizes", ToString(DimsOf(port.info)));
}

void Destination::CheckShape(const Dims& dims) const {
    const auto withoutOnes = [](Dims sizes) {
        std::erase(sizes, 1);
        return sizes;
    };
    const bool isFlat = dims == Dims{port.info.GetNumElements()};
    if (!isFlat && withoutOnes(dims) != withoutOnes(DimsOf(port.info))) {
        Mismatch("the shape " + ToString(dims));
    }
}

Array Destination::Convert(const std::vector<Number>& numbers, bool areIntegers) const {
    const ElementType type(port.info);
    const bool areStored = type.IsQuantized()
                               ? values == "stored" || (values.empty() && areIntegers && MeansStored(*this, numbers))
                               : !IsFloatType(type.type);
    Array array(port.info);
    for (size_t index = 0; index < numbers.size(); ++index) {
        const Number number = numbers[index];
        bool fits = IsStorable(number, type);
        if (type.type == DataType::Float64) {
            type.StoreReal(array.Data(), index, static_cast<double>(number));
            fits = std::isfinite(number) == std::isfinite(static_cast<double>(number));
        } else if (!areStored) {
            // As a float, so that a file of doubles gives the same bytes as one of floats.
            type.StoreReal(array.Data(), index, static_cast<float>(number));
            fits = type.IsQuantized()
                       ? !std::isnan(number)
                       : std::isfinite(number) == std::isfinite(type.LoadReal<float>(array.Data(), index));
        } else if (fits && type.type == DataType::UInt64) {
            array.As<uint64_t>()[index] = static_cast<uint64_t>(number);
        } else if (fits) {
            type.StoreInteger(array.Data(), index, static_cast<int64_t>(number));
        }
        if (!fits) {
            Mismatch(fmt::format("the value {} at index {}, which that type can't hold", static_cast<double>(number),
                                 index));
        }
    }
    return array;
}

} // namespace tenon::cli
