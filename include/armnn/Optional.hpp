#pragma once

#include "Exceptions.hpp"

#include <cstring>
#include <functional>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace armnn {

/// Converts to an Optional without a value.
struct EmptyOptional {};

/// Tells Optional's constructor that the other arguments are for the value's.
struct ConstructInPlace {
    explicit ConstructInPlace() = default;
};

/// Like std::optional, which C++14 lacks. T may be a reference.
template <typename T>
class Optional {
    using Stored = std::conditional_t<std::is_reference<T>::value, std::reference_wrapper<std::remove_reference_t<T>>,
                                      std::remove_const_t<T>>;

public:
    Optional() noexcept : m_Nothing() {}
    Optional(EmptyOptional /*empty*/) noexcept : Optional() {}
    Optional(const T& value) : m_Value(value), m_HasValue(true) {} // NOLINT(modernize-pass-by-value): as in Arm NN

    template <typename... Arguments>
    explicit Optional(ConstructInPlace /*tag*/, Arguments&&... arguments)
        : m_Value(std::forward<Arguments>(arguments)...), m_HasValue(true) {}

    Optional(const Optional& other) noexcept(std::is_nothrow_copy_constructible<Stored>::value) : Optional() {
        *this = other;
    }

    Optional& operator=(const Optional& other) noexcept(std::is_nothrow_copy_constructible<Stored>::value) {
        if (this != &other) {
            reset();
            if (other.m_HasValue) {
                new (std::addressof(m_Value)) Stored(other.m_Value);
                m_HasValue = true;
            }
        }
        return *this;
    }

    ~Optional() { reset(); }

    bool has_value() const noexcept { return m_HasValue; }
    explicit operator bool() const noexcept { return has_value(); }

    void reset() noexcept {
        if (std::exchange(m_HasValue, false)) {
            m_Value.~Stored();
        }
    }

    /// Throws BadOptionalAccessException if there is no value.
    const T& value() const { return Unwrap(*this); }
    T& value() { return Unwrap(*this); }

    bool operator==(const Optional& other) const {
        return has_value() == other.has_value() && (!has_value() || value() == other.value());
    }

private:
    template <typename Self>
    static auto& Unwrap(Self& self) {
        if (!self.m_HasValue) {
            throw BadOptionalAccessException("the Optional has no value");
        }
        return self.m_Value;
    }

    union {
        unsigned char m_Nothing[sizeof(Stored)];
        Stored m_Value;
    };
    bool m_HasValue = false;
};

template <typename T, typename... Arguments>
Optional<T> MakeOptional(Arguments&&... arguments) {
    return Optional<T>(ConstructInPlace(), std::forward<Arguments>(arguments)...);
}

} // namespace armnn

#define CONSTRUCT_IN_PLACE armnn::ConstructInPlace()
