#pragma once

#include <tenon/Dims.hpp>

#include <fmt/format.h>

#include <concepts>
#include <exception>
#include <optional>
#include <string>
#include <vector>

namespace tenon {

class SizeTable;
struct Formula;

/// A whole number that may depend on a model's free sizes: `3`, `batch` or `past + length`. Sums and products are kept
/// in one normal form, so two that are equal by algebra compare equal. A free one lives in a SizeTable, and is valid
/// for as long as that is.
class Size {
public:
    Size() = default;
    template <std::integral Integer>
    Size(Integer number) : number_(static_cast<int64_t>(number)) {}
    explicit Size(const Formula& formula) : formula_(&formula) {}

    bool IsFree() const { return formula_ != nullptr; }

    /// Null unless it is free.
    const Formula* GetFormula() const { return formula_; }

    /// Its value. For a free size that is its value in the table's example, and what is being built then holds only
    /// where it has that value. If the table has no example, it throws NeedsExample.
    int64_t Number() const { return IsFree() ? FreeNumber() : number_; }

    /// Whether the two are the same for all free sizes. To ask whether they happen to be, use IsEqual.
    bool operator==(const Size& other) const = default;

private:
    int64_t FreeNumber() const;

    int64_t number_ = 0;
    const Formula* formula_ = nullptr;
};

/// Something can't be built without the value of a free size. It is no fault of the model, and no armnn::Exception.
class NeedsExample : public std::exception {
public:
    enum class Cause {
        NoExample, ///< the table has none
        NotYetRun, ///< the size comes from data, and the example has only those before it
        Varies,    ///< the size is one of a branch or a loop, which has no one value in a run
    };

    NeedsExample(std::string itsSize, Cause itsCause) : size(std::move(itsSize)), cause(itsCause) {}
    const char* what() const noexcept override { return "the value of a free size is needed"; }

    std::string size;
    Cause cause;
    std::string place; ///< the operator that needs it, if that is known
};

// Numbers wrap around, as those of a tensor do.
Size operator+(Size left, Size right);
Size operator-(Size left, Size right);
Size operator*(Size left, Size right);

/// Rounds down. Dividing by 0 gives 0, unless the divisor cancels: `a * b / b` is `a` for any `b`.
Size operator/(Size left, Size right);
inline Size operator%(Size left, Size right) { return left - left / right * right; }
inline Size DivideUp(Size value, Size divisor) { return (value + divisor - 1) / divisor; }
Size Min(Size one, Size other);
Size Max(Size one, Size other);
inline Size Clamped(Size value, Size lowest, Size highest) { return Max(Min(value, highest), lowest); }

/// The one that is not 1. It doesn't check that they broadcast.
Size Broadcasted(Size left, Size right);

/// A statement about sizes, which may hold for some free sizes only.
class Condition {
public:
    Condition(bool holds) : truth_(holds ? 1 : 0) {}
    explicit Condition(Size truth) : truth_(truth) {}

    /// 1 where it holds, and 0 elsewhere.
    Size Truth() const { return truth_; }

    /// Whether it is known to hold for all free sizes. Rewrites ask this.
    bool IsSure() const { return truth_ == 1; }

    /// Whether it holds, for a choice that must be made. It goes by Size::Number.
    bool Decide() const { return truth_.Number() != 0; }

private:
    Size truth_;
};

Condition IsEqual(Size left, Size right);
Condition operator<=(Size left, Size right);
inline Condition operator>=(Size left, Size right) { return right <= left; }
inline Condition operator!(Condition condition) { return Condition(1 - condition.Truth()); }
inline Condition operator<(Size left, Size right) { return !(right <= left); }
inline Condition operator>(Size left, Size right) { return !(left <= right); }
inline Condition operator&(Condition left, Condition right) { return Condition(Min(left.Truth(), right.Truth())); }
inline Condition operator|(Condition left, Condition right) { return Condition(Max(left.Truth(), right.Truth())); }
Size Select(Condition condition, Size ifSo, Size otherwise);

/// Whether a dimension is 0, or 1, for the table's example. Every schedule assumes that much of each, so it costs
/// nothing to ask while lowering.
inline bool IsZeroNow(Size dimension) { return Min(dimension, 2).Number() == 0; }
inline bool IsOneNow(Size dimension) { return Min(dimension, 2).Number() == 1; }

/// A shape, or any other list, whose numbers may be free.
class Sizes : public std::vector<Size> {
public:
    using vector::vector;
    Sizes(const Dims& dims) : vector(dims.begin(), dims.end()) {}

    bool HasFree() const;

    /// Those from `first` up to `last`.
    Sizes Part(size_t first, size_t last) const {
        return {begin() + static_cast<ptrdiff_t>(first), begin() + static_cast<ptrdiff_t>(last)};
    }
    void Append(const Sizes& more) { insert(end(), more.begin(), more.end()); }

    /// By Size::Number.
    Dims Numbers() const;
};

/// The number of elements. If no size is free, it saturates.
Size CountOf(const Sizes& sizes);

/// A shape as three dimensions: all before an axis, that axis, and all after it.
std::array<Size, 3> AroundAxis(const Sizes& sizes, size_t axis);

Condition AreEqual(const Sizes& left, const Sizes& right);

/// Shapes of different ranks are compared without the dimensions that are 1 for sure.
Condition AreEqualButForOnes(Sizes left, Sizes right);

/// As in "past+length". A formula that would be too long to read is "?".
std::string ToString(Size size);

/// As in "[batch,3,224,224]".
std::string ToString(const Sizes& sizes);

/// For a type that ToString takes. With it, a message that is not needed costs nothing.
struct FormatAsString : fmt::formatter<std::string_view> {
    template <typename Value>
    auto format(const Value& value, fmt::format_context& context) const {
        return formatter::format(ToString(value), context);
    }
};

} // namespace tenon

template <>
struct fmt::formatter<tenon::Size> : tenon::FormatAsString {};
template <>
struct fmt::formatter<tenon::Sizes> : tenon::FormatAsString {};
