// The algorithms of `std::ranges` that wick uses, as plain loops without constraints. span.hpp says why.
#pragma once

#include <iterator>
#include <utility>

#include <wick/core/config.hpp>

namespace wick::detail::ranges {

template <class Range, class Predicate>
constexpr auto find_if(Range&& range, Predicate accepts) {
  auto at = std::begin(range);
  while (at != std::end(range) && !accepts(*at)) ++at;
  return at;
}

template <class Range, class Predicate>
constexpr std::ptrdiff_t count_if(Range&& range, Predicate accepts) {
  std::ptrdiff_t count = 0;
  for (auto&& item : range) count += accepts(item) ? 1 : 0;
  return count;
}

template <class Range, class Predicate>
constexpr bool any_of(Range&& range, Predicate accepts) {
  for (auto&& item : range)
    if (accepts(item)) return true;
  return false;
}

template <class Range, class Predicate>
constexpr bool all_of(Range&& range, Predicate accepts) {
  for (auto&& item : range)
    if (!accepts(item)) return false;
  return true;
}

template <class Range, class Predicate>
constexpr bool none_of(Range&& range, Predicate accepts) {
  return !any_of(range, accepts);
}

/// Whether `item`, or its data member if one is given, equals `value`.
template <class Item, class T, class... Member>
constexpr bool matches(const Item& item, const T& value, Member... member) {
  return (item.*....*member) == value;
}

template <class Range, class T, class... Member>
constexpr auto find(Range&& range, const T& value, Member... member) {
  auto at = std::begin(range);
  while (at != std::end(range) && !matches(*at, value, member...)) ++at;
  return at;
}

template <class Range, class T, class... Member>
constexpr std::ptrdiff_t count(Range&& range, const T& value, Member... member) {
  std::ptrdiff_t count = 0;
  for (auto&& item : range) count += matches(item, value, member...) ? 1 : 0;
  return count;
}

/// The first item that is not `is_before`, where all that are come first.
template <class Range, class Predicate>
constexpr auto partition_point(Range&& range, Predicate is_before) {
  auto first = std::begin(range);
  for (auto size = std::end(range) - first; size > 0; size /= 2)
    if (is_before(first[size / 2])) first += size-- / 2 + 1;
  return first;
}

template <class A, class B, class... Predicate>
constexpr bool equal(const A& a, const B& b, Predicate... are_equal) {
  auto other = std::begin(b);
  for (const auto& item : a) {
    if (other == std::end(b)) return false;
    if constexpr (sizeof...(Predicate) == 0) {
      if (!(item == *other)) return false;
    } else if (!(are_equal(item, *other), ...)) {
      return false;
    }
    ++other;
  }
  return other == std::end(b);
}

/// A heap sort, which takes n log n steps on any input and is a tenth of the code of `std::sort`.
template <class Range, class Less>
constexpr void sort(Range&& range, Less less) {
  const auto items = std::begin(range);
  for (auto end = std::end(range) - items, unheaped = end / 2; end > 1;) {
    if (unheaped > 0) --unheaped;
    else std::swap(items[0], items[--end]);
    for (auto parent = unheaped, child = 2 * parent + 1; child < end; parent = child, child = 2 * child + 1) {
      if (child + 1 < end && less(items[child], items[child + 1])) ++child;
      if (!less(items[parent], items[child])) break;
      std::swap(items[parent], items[child]);
    }
  }
}

}  // namespace wick::detail::ranges
