// Sizes: integers that may be known only when the program runs.
#pragma once

#include <span>  // For the concepts of std::ranges, which it needs. <ranges> would add every view.

#include <wick/tensor/handler.hpp>

namespace wick {

namespace detail {

WICK_CALLS_VIRTUAL constexpr Size combine(SizeOperation operation, const Size& a, const Size& b);

}  // namespace detail

/// A size or an index. While tracing it is symbolic if it depends on a dynamic dimension or on `to_size`.
///
/// Arithmetic is recorded; `/` and `%` round down, as Python's do. A comparison that does not hold or fail for every
/// possible size is an error, since the trace would be right for some inputs only. Under `jit` it is a guard.
class Size {
 public:
  constexpr Size() = default;
  template <std::integral Integer>
  constexpr Size(Integer number) : word_{saturate(number)} {}
  /// For the tracer: the size called `name` in its algebra, which `symbol` computes.
  constexpr Size(std::int64_t name, detail::Symbol symbol) : word_{name}, symbol_{std::move(symbol)} {}

  constexpr bool is_symbolic() const { return static_cast<bool>(symbol_.link); }

  /// The number. If the size is symbolic, that is a guard under `jit` and otherwise an error.
  WICK_CALLS_VIRTUAL constexpr std::int64_t value(detail::Location where = detail::here()) const {
    if (!symbol_.link) return word_;
    if (detail::ValueReader* reader = detail::handler_of(*symbol_.link, {"", where}).reader)
      return reader->read(*this, where);
    detail::reject(symbol_, {"", where},
                   "a dynamic size is used as a C++ number; compute with the Size itself, or make the dimension fixed");
    return 1;
  }

  friend constexpr Size operator+(const Size& a, const Size& b) { return detail::combine(Operation::add, a, b); }
  friend constexpr Size operator-(const Size& a, const Size& b) { return detail::combine(Operation::subtract, a, b); }
  friend constexpr Size operator*(const Size& a, const Size& b) { return detail::combine(Operation::multiply, a, b); }
  friend constexpr Size operator/(const Size& a, const Size& b) {
    return detail::combine(Operation::floor_divide, a, b);
  }
  friend constexpr Size operator%(const Size& a, const Size& b) { return a - a / b * b; }
  friend constexpr Size operator-(const Size& a) { return Size{} - a; }
  constexpr Size& operator+=(const Size& other) { return *this = *this + other; }
  constexpr Size& operator-=(const Size& other) { return *this = *this - other; }
  constexpr Size& operator*=(const Size& other) { return *this = *this * other; }
  constexpr Size& operator/=(const Size& other) { return *this = *this / other; }

  friend constexpr bool operator==(const Size& a, const Size& b) { return a.decide(b, 0, 0); }
  friend constexpr bool operator<(const Size& a, const Size& b) { return a.decide(b, -limit, -1); }
  friend constexpr bool operator>(const Size& a, const Size& b) { return b < a; }
  friend constexpr bool operator<=(const Size& a, const Size& b) { return !(b < a); }
  friend constexpr bool operator>=(const Size& a, const Size& b) { return !(a < b); }

  /// For the library: the number, or the name that a symbolic size has in its tracer's algebra.
  friend constexpr detail::i64 word_of(const Size& size) { return size.word_; }
  friend constexpr const detail::Symbol& symbol_of(const Size& size) { return size.symbol_; }

 private:
  using Operation = detail::SizeOperation;
  static constexpr std::int64_t limit = -detail::lowest_plain_size;

  template <class Integer>
  static constexpr std::int64_t saturate(Integer number) {
    if constexpr (sizeof(Integer) < 8) return number;
    else if constexpr (std::is_signed_v<Integer>) return number > limit ? limit : number < -limit ? -limit : number;
    else return number > static_cast<Integer>(limit) ? limit : static_cast<std::int64_t>(number);
  }

  /// Whether `*this - other` lies from `low` to `high`.
  WICK_CALLS_VIRTUAL constexpr bool decide(const Size& other, std::int64_t low, std::int64_t high) const {
    const detail::Symbol& symbol = is_symbolic() ? symbol_ : other.symbol_;
    detail::Rule rule;
    if (other.is_symbolic()) rule.algebra = &detail::handler_of(*other.symbol_.link).algebra();
    if (is_symbolic()) rule.algebra = &detail::handler_of(*symbol_.link).algebra();
    const detail::Bounds difference = rule.bounds(rule.subtract(word_, other.word_));
    if (difference.low >= low && difference.high <= high) return true;
    if (difference.high < low || difference.low > high) return false;
    if (detail::ValueReader* reader = symbol.link->handler->reader) return reader->compare(*this, other, low == high);
    detail::reject(symbol, {}, "C++ branches on a dynamic size; use wick::cond, or make the dimension fixed");
    return false;
  }

  std::int64_t word_ = 0;
  detail::Symbol symbol_;
};

namespace detail {

/// A bool is none: in `x.sum(true)` it was meant as something else.
template <class T>
concept SizeItem = std::convertible_to<T, Size> && !std::same_as<T, bool>;

/// A list of sizes as an argument: `{x.size(0), -1}`, a `Shape`, or any range of integers or sizes.
class Sizes {
 public:
  constexpr Sizes() = default;
  template <SizeItem... Items>
  constexpr Sizes(const Items&... items) {
    (push(items), ...);
  }
  template <std::ranges::input_range List>
    requires std::convertible_to<std::ranges::range_value_t<List>, Size>
  constexpr Sizes(const List& list) {
    for (const auto& item : list) push(item);
  }

  constexpr int size() const { return count_; }
  constexpr Size& operator[](int index) { return items_[index]; }
  constexpr const Size& operator[](int index) const { return items_[index]; }
  constexpr const Size* begin() const { return items_; }
  constexpr const Size* end() const { return items_ + count_; }

  constexpr void push(const Size& item) {
    if (count_ < capacity) items_[count_++] = item;
  }

  constexpr Shape shape() const {
    if (count_ > max_rank) reject(Symbol{}, {}, "a tensor has at most ", max_rank, " dimensions");
    Shape result;
    for (const Size& item : *this) result[result.rank++] = item.value();
    return result;
  }

 private:
  // More than any operator takes, even `pad`, so that a list which is too long is still refused after being cut.
  static constexpr int capacity = 2 * max_rank + 1;

  Size items_[capacity]{};
  int count_ = 0;
};

/// An argument that must be known while tracing, such as a dimension or a stride: any integer, or a plain `Size`.
struct Integer {
  i64 number = 0;

  constexpr Integer() = default;
  template <std::integral T>
    requires SizeItem<T>
  constexpr Integer(T plain) : number{word_of(Size{plain})} {}
  template <std::same_as<bool> T>
  Integer(T) = delete;  // This argument is a number. Arguments before a flag cannot be left out: x.sort(-1, true).
  constexpr Integer(const Size& size, Location where = here()) : number{size.value(where)} {}
  constexpr operator i64() const { return number; }
};

}  // namespace detail
}  // namespace wick
