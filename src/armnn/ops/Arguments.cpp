#include "ops/Arguments.hpp"

#include "ops/Inference.hpp"
#include "ops/ShapeArithmetic.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tenon {

Sizes SizesIn(const Operand& operand, const char* what) {
    Require(IsIntegerType(operand.info.GetDataType()), "the {} must be integers, and not {}", what,
            NameOf(operand.info.GetDataType()));
    const std::optional<Sizes> elements = ElementsOf(operand);
    Require(elements.has_value(), "the {} must be known at load time, and can't depend on the input's values", what);
    return elements.value();
}

std::vector<int64_t> IntegersOf(const Operand& operand, const char* what) {
    const Sizes sizes = SizesIn(operand, what);
    std::vector<int64_t> numbers(sizes.size());
    std::ranges::transform(sizes, numbers.begin(), &Size::Number);
    return numbers;
}

Size SizeIn(const Operand& operand, const char* what) {
    const Sizes values = SizesIn(operand, what);
    Require(values.size() == 1, "the {} must be one number, and not {}", what, values.size());
    return values[0];
}

uint32_t Unsigned(int64_t value, const char* what) {
    Require(std::in_range<uint32_t>(value), "{} is {}, which is out of range", what, value);
    return static_cast<uint32_t>(value);
}

std::vector<uint32_t> AllUnsigned(const std::vector<int64_t>& values, const char* what) {
    std::vector<uint32_t> numbers(values.size());
    std::ranges::transform(values, numbers.begin(), [&](int64_t value) { return Unsigned(value, what); });
    return numbers;
}

Size NotNegative(Size value, const char* what) {
    if (!value.IsFree()) {
        return Unsigned(value.Number(), what);
    }
    Require(value >= 0, "{} is {}, which is below 0", what, value);
    return value;
}

Sizes NoneNegative(Sizes values, const char* what) {
    std::ranges::for_each(values, [&](Size value) { NotNegative(value, what); });
    return values;
}

uint32_t AxisAmong(int64_t axis, size_t rank) {
    const auto count = static_cast<int64_t>(rank);
    Require(axis >= -count && axis < count, "there is no axis {} among {} dimensions", axis, rank);
    return static_cast<uint32_t>(axis < 0 ? axis + count : axis);
}

Sizes FitShape(Sizes requested, Size count) {
    Sizes isRest; // 1 for a size of -1, and else 0
    for (Size& size : requested) {
        const Condition isMark = IsMark(size, -1);
        isRest.push_back(isMark.Truth());
        size = Select(isMark, 1, size);
    }
    const Size restCount = std::accumulate(isRest.begin(), isRest.end(), Size(0));
    Require(restCount <= 1, "the new shape has more than one size of -1");
    const Size others = CountOf(NoneNegative(requested, "a size of the new shape"));
    for (size_t axis = 0; axis < requested.size(); ++axis) {
        if (isRest[axis] != 0) {
            requested[axis] = Select(Condition(isRest[axis]), others == 0 ? count : count / others, requested[axis]);
        }
    }
    return requested;
}

Sizes Squeezed(const Sizes& sizes, const std::vector<int64_t>& axes) {
    Sizes kept;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
        if (std::ranges::any_of(axes, [&](int64_t named) { return AxisAmong(named, sizes.size()) == axis; })) {
            Require(IsEqual(sizes[axis], 1), "axis {} of {} can't be squeezed", axis, sizes);
        } else if (!axes.empty() || !IsOneNow(sizes[axis])) {
            kept.push_back(sizes[axis]);
        }
    }
    return kept;
}

} // namespace tenon
