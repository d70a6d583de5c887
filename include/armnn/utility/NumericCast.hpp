#pragma once

#include "Assert.hpp"

#include <limits>
#include <type_traits>

namespace armnn {

template <typename To, typename From>
constexpr To numeric_cast(From value) {
    return static_cast<To>(value);
}

} // namespace armnn
