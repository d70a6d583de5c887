#pragma once

#include "Exceptions.hpp"

#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

namespace armnn {

/// Converts to an Optional without a value.
struct EmptyOptional {};

/// Like std::optional, but T may be a reference.
template <typename T>
class Optional {
    using Value = std::remove_reference_t<T>;
    using Stored = std::conditional_t<std::is_reference_v<T>, std::reference_wrapper<Value>, T>;

public:
    Optional() = default;
    Optional(EmptyOptional /*empty*/) {}
    Optional(const T& value) : m_Value(value) {}

    bool has_value() const noexcept { return m_Value.has_value(); }
    explicit operator bool() const noexcept { return has_value(); }
    void reset() { m_Value.reset(); }

    /// Throws BadOptionalAccessException if there is no value.
    const T& value() const { return Unwrap(m_Value); }
    T& value() { return Unwrap(m_Value); }

    bool operator==(const Optional& other) const {
        return has_value() == other.has_value() && (!has_value() || value() == other.value());
    }

private:
    template <typename Holder>
    static auto& Unwrap(Holder& holder) {
        if (!holder) {
            throw BadOptionalAccessException("the Optional has no value");
        }
        return *holder;
    }

    std::optional<Stored> m_Value;
};

template <typename T, typename... Arguments>
Optional<T> MakeOptional(Arguments&&... arguments) {
    return Optional<T>(T(std::forward<Arguments>(arguments)...));
}

} // namespace armnn
