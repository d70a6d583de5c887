#pragma once

namespace armnn {

template <typename To, typename From>
constexpr To numeric_cast(From value) {
    return static_cast<To>(value);
}

} // namespace armnn
