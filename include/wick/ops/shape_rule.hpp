// What the shape rule of a wrapped function is written with: ordinary arithmetic on sizes that may be symbolic.
// Nothing here allocates, since the runtime runs the rule again whenever a dynamic size changes.
#pragma once

#include <wick/ops/rule.hpp>

namespace wick {

class RuleSize;
class RuleType;
class ShapeRule;

namespace detail {

/// A comparison of sizes, which may be left open until the program runs.
class Claim {
 public:
  constexpr Claim(bool holds) : may_hold_{holds}, may_fail_{!holds} {}
  constexpr Claim(bool may_hold, bool may_fail, ShapeRule* rule)
      : may_hold_{may_hold}, may_fail_{may_fail}, rule_{rule} {}

  constexpr bool may_hold() const { return may_hold_; }
  /// The rule is refused if the answer is open.
  constexpr explicit operator bool() const;

  friend constexpr Claim operator!(const Claim& a) { return {a.may_fail_, a.may_hold_, a.rule_}; }
  friend constexpr Claim operator&&(const Claim& a, const Claim& b) {
    return {a.may_hold_ && b.may_hold_, a.may_fail_ || b.may_fail_, a.is_open() ? a.rule_ : b.rule_};
  }
  friend constexpr Claim operator||(const Claim& a, const Claim& b) { return !(!a && !b); }
  // Without these, the built-in operators would be as good a match.
  friend constexpr Claim operator&&(bool a, const Claim& b) { return Claim{a} && b; }
  friend constexpr Claim operator&&(const Claim& a, bool b) { return a && Claim{b}; }
  friend constexpr Claim operator||(bool a, const Claim& b) { return Claim{a} || b; }
  friend constexpr Claim operator||(const Claim& a, bool b) { return a || Claim{b}; }

 private:
  constexpr bool is_open() const { return may_hold_ && may_fail_; }

  bool may_hold_ = false;
  bool may_fail_ = false;
  ShapeRule* rule_ = nullptr;
};

struct RuleAccess;

}  // namespace detail

/// The first argument of a shape rule, through which it refuses. The first refusal is the one reported. The rule runs
/// on after it, and what it returns is ignored.
class ShapeRule {
 public:
  ShapeRule(const ShapeRule&) = delete;
  ShapeRule& operator=(const ShapeRule&) = delete;

  /// Refuses the call if the condition is false, with the parts in a row as the message: text, numbers, dtypes, sizes
  /// and types. A condition on dynamic sizes that is still open is tested when the program runs.
  template <class... Parts>
  constexpr void require(const detail::Claim& condition, const Parts&... message) {
    static_assert(sizeof...(Parts) > 0, "give require a message after its condition");
    if (condition.may_hold() || has_refused_) return;
    has_refused_ = true;
    rule_.fail(shown(message)...);
  }

  constexpr bool has_refused() const { return has_refused_; }

 private:
  friend RuleSize;
  friend detail::RuleAccess;

  constexpr explicit ShapeRule(const detail::Rule& rule) : rule_{rule} {}

  template <class Part>
  static constexpr decltype(auto) shown(const Part& part) {
    if constexpr (std::is_same_v<Part, RuleSize>) return detail::ShownSize{part.word_};
    else if constexpr (std::is_same_v<Part, RuleType>) return detail::Type{part.type_};
    else return part;
  }

  const detail::Rule& rule_;
  bool has_refused_ = false;
};

constexpr detail::Claim::operator bool() const {
  if (is_open())
    rule_->require(false, "the shape rule branches on a dynamic size; use require, min or max, or make it fixed");
  return !may_fail_;
}

/// A size or an integer argument, in a shape rule. `/` and `%` round down, as those of `Size` do.
class RuleSize {
 public:
  template <std::integral Integer>
  constexpr RuleSize(Integer number)
      : word_{std::is_unsigned_v<Integer> && static_cast<std::int64_t>(number) < 0
                  ? -detail::lowest_plain_size
                  : detail::combine_plain(Operation::add, static_cast<std::int64_t>(number), 0)} {}

  /// The number. The rule is refused if the size is dynamic.
  constexpr std::int64_t value() const {
    if (!is_symbolic()) return word_;
    rule_->require(false, "the shape rule uses a dynamic size as a C++ number");
    return 1;
  }

  friend constexpr RuleSize operator+(RuleSize a, RuleSize b) { return a.combine(Operation::add, b); }
  friend constexpr RuleSize operator-(RuleSize a, RuleSize b) { return a.combine(Operation::subtract, b); }
  friend constexpr RuleSize operator*(RuleSize a, RuleSize b) { return a.combine(Operation::multiply, b); }
  friend constexpr RuleSize operator/(RuleSize a, RuleSize b) { return a.combine(Operation::floor_divide, b); }
  friend constexpr RuleSize operator%(RuleSize a, RuleSize b) { return a - a / b * b; }
  friend constexpr RuleSize operator-(RuleSize a) { return 0 - a; }
  friend constexpr RuleSize min(RuleSize a, RuleSize b) { return a.combine(Operation::minimum, b); }
  friend constexpr RuleSize max(RuleSize a, RuleSize b) { return a.combine(Operation::maximum, b); }
  constexpr RuleSize& operator+=(RuleSize other) { return *this = *this + other; }
  constexpr RuleSize& operator-=(RuleSize other) { return *this = *this - other; }
  constexpr RuleSize& operator*=(RuleSize other) { return *this = *this * other; }
  constexpr RuleSize& operator/=(RuleSize other) { return *this = *this / other; }

  friend constexpr detail::Claim operator<(RuleSize a, RuleSize b) { return a.is_below(b); }
  friend constexpr detail::Claim operator>(RuleSize a, RuleSize b) { return b < a; }
  friend constexpr detail::Claim operator<=(RuleSize a, RuleSize b) { return !(b < a); }
  friend constexpr detail::Claim operator>=(RuleSize a, RuleSize b) { return !(a < b); }
  friend constexpr detail::Claim operator!=(RuleSize a, RuleSize b) { return a < b || b < a; }
  friend constexpr detail::Claim operator==(RuleSize a, RuleSize b) { return a <= b && b <= a; }

 private:
  friend RuleType;
  friend ShapeRule;
  friend detail::RuleAccess;
  using Operation = detail::SizeOperation;

  constexpr RuleSize(std::int64_t word, ShapeRule* rule) : word_{word}, rule_{rule} {}

  constexpr bool is_symbolic() const { return word_ < detail::lowest_plain_size; }

  constexpr RuleSize combine(Operation operation, RuleSize other) const {
    ShapeRule* rule = rule_ ? rule_ : other.rule_;
    if (!rule) return detail::combine_plain(operation, word_, other.word_);
    rule->require(operation != Operation::floor_divide || other.word_ != 0, "a size is divided by zero");
    return {rule->has_refused() ? 1 : rule->rule_.combine(operation, word_, other.word_), rule};
  }

  constexpr detail::Claim is_below(RuleSize other) const {
    if (!is_symbolic() && !other.is_symbolic()) return word_ < other.word_;
    ShapeRule* rule = is_symbolic() ? rule_ : other.rule_;
    const detail::Bounds difference = rule->rule_.bounds(rule->rule_.subtract(word_, other.word_));
    return {difference.low < 0, difference.high >= 0, rule};
  }

  std::int64_t word_ = 0;
  ShapeRule* rule_ = nullptr;  ///< Null for a number that the rule wrote itself.
};

/// A tensor in a shape rule: its element type and sizes. Dimensions may count from the end, and one that is out of
/// range refuses the call.
class RuleType {
 public:
  /// `RuleType{x.dtype(), {x.size(0), 2 * x.size(1)}}`.
  template <std::size_t Rank>
    requires(Rank <= max_rank)
  constexpr RuleType(DType dtype, const RuleSize (&sizes)[Rank]) : type_{dtype} {
    for (const RuleSize& size : sizes) set(type_.shape.rank++, size);
  }
  /// A scalar.
  constexpr explicit RuleType(DType dtype) : type_{dtype} {}

  constexpr DType dtype() const { return type_.dtype; }
  constexpr int dim() const { return type_.shape.rank; }
  constexpr RuleSize size(int dim) const { return {has(dim) ? type_.shape[wrapped(dim)] : 1, rule_}; }
  constexpr RuleSize numel() const {
    RuleSize count = 1;
    for (int index = 0; index < dim(); ++index) count *= size(index);
    return count;
  }

  constexpr RuleType with_dtype(DType dtype) const { return {{dtype, type_.shape}, rule_}; }
  constexpr RuleType with_size(int dim, RuleSize size) const {
    RuleType result = *this;
    if (has(dim)) result.set(wrapped(dim), size);
    return result;
  }

  friend constexpr detail::Claim operator==(const RuleType& a, const RuleType& b) {
    if (a.dtype() != b.dtype() || a.dim() != b.dim()) return false;
    detail::Claim same = true;
    for (int index = 0; index < a.dim(); ++index) same = same && a.size(index) == b.size(index);
    return same;
  }
  friend constexpr detail::Claim operator!=(const RuleType& a, const RuleType& b) { return !(a == b); }

 private:
  friend ShapeRule;
  friend detail::RuleAccess;

  constexpr RuleType(const detail::Type& type, ShapeRule* rule) : type_{type.dtype, type.shape}, rule_{rule} {}

  constexpr int wrapped(int index) const { return index < 0 ? index + dim() : index; }
  constexpr bool has(int index) const {
    const bool is_in_range = index >= -dim() && index < dim();
    if (rule_) rule_->require(is_in_range, "dimension ", index, " is out of range for ", type_.shape);
    return is_in_range;
  }
  constexpr void set(int index, RuleSize size) {
    type_.shape[index] = size.word_;
    if (!rule_) rule_ = size.rule_;
  }

  detail::Type type_;
  ShapeRule* rule_ = nullptr;
};

/// The library's way into these classes and out of them.
struct detail::RuleAccess {
  static constexpr ShapeRule make_rule(const Rule& call) { return ShapeRule{call}; }
  static constexpr RuleSize make_size(i64 word, ShapeRule& rule) { return {word, &rule}; }
  static constexpr RuleType make_type(const Type& type, ShapeRule& rule) { return {type, &rule}; }
  static constexpr const Type& type_of(const RuleType& type) { return type.type_; }
};

}  // namespace wick
