#pragma once

#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>

namespace tenon {

/// A view of contiguous values: the part of std::span that Tenon's headers need, since they also compile as C++17.
template <typename T>
class Span {
public:
    constexpr Span() = default;
    constexpr Span(T* data, size_t size) : data_(data), size_(size) {}

    template <typename Container,
              typename = std::enable_if_t<std::is_convertible_v<decltype(std::data(std::declval<Container&>())), T*>>>
    constexpr Span(Container&& container) : Span(std::data(container), std::size(container)) {}

    constexpr T* data() const { return data_; }
    constexpr size_t size() const { return size_; }
    constexpr bool empty() const { return size_ == 0; }
    constexpr T* begin() const { return data_; }
    constexpr T* end() const { return data_ + size_; }
    constexpr T& operator[](size_t index) const { return data_[index]; }

private:
    T* data_ = nullptr;
    size_t size_ = 0;
};

} // namespace tenon
