// `std::span` for wick's own use. It, `List`, `NameMap` and `ranges` exist for the users' compile time: the standard
// versions took half of it, since g++ instantiates them in every inline function, called or not. The API keeps the
// standard types.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <type_traits>

#include <wick/core/config.hpp>

namespace wick::detail {

template <class T>
class Span {
 public:
  using value_type = std::remove_const_t<T>;

  constexpr Span() = default;
  constexpr Span(T* first, std::size_t size) : data_{first}, size_{size} {}
  template <class End>
    requires std::is_pointer_v<End>
  constexpr Span(T* first, End last) : data_{first}, size_{static_cast<std::size_t>(last - first)} {}
  template <std::size_t Size>
  constexpr Span(T (&array)[Size]) : data_{array}, size_{Size} {}
  template <class Container>
    requires std::is_same_v<const std::remove_reference_t<decltype(*std::declval<Container&>().data())>, const T>
  constexpr Span(Container&& items) : data_{items.data()}, size_{static_cast<std::size_t>(items.size())} {}

  constexpr T* data() const { return data_; }
  constexpr std::size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T* begin() const { return data_; }
  constexpr T* end() const { return data_ + size_; }
  constexpr T& operator[](std::size_t index) const { return data_[index]; }
  constexpr T& front() const { return data_[0]; }
  constexpr T& back() const { return data_[size_ - 1]; }

  constexpr Span first(std::size_t count) const { return {data_, count}; }
  constexpr Span last(std::size_t count) const { return {data_ + (size_ - count), count}; }
  constexpr Span subspan(std::size_t start) const { return {data_ + start, size_ - start}; }
  constexpr Span subspan(std::size_t start, std::size_t count) const { return {data_ + start, count}; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

template <class Container>
Span(Container&& items) -> Span<std::remove_reference_t<decltype(*items.data())>>;

}  // namespace wick::detail
