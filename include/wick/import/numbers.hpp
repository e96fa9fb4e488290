// Python's arithmetic on numbers. Sizes stay sizes, so that the tracer can still tell when two shapes are equal.
#pragma once

#include <wick/import/datum.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer {

enum class Math : std::uint8_t { add, sub, mul, floor_divide, remainder, min, max, div, pow, eq, ne, lt, le, gt, ge };

inline bool is_whole(const Datum& number) { return number.scalar().dtype() != DType::f64; }

inline bool is_symbolic(const Datum& number) { return number.scalar().is_symbolic(); }

/// A comparison of sizes, if it has one answer for all that they can be.
inline std::optional<bool> decided(Math operation, const Size& a, const Size& b) {
  if (operation == Math::gt || operation == Math::ge) return decided(operation == Math::gt ? Math::lt : Math::le, b, a);
  const auto [low, high] = bounds_of(a - b);
  if (operation == Math::eq || operation == Math::ne) {
    if (low > 0 || high < 0 || low == high) return (low == 0 && high == 0) == (operation == Math::eq);
    return std::nullopt;
  }
  const i64 limit = operation == Math::lt ? -1 : 0;
  if (high <= limit || low > limit) return high <= limit;
  return std::nullopt;
}

inline Datum calculate(Math operation, const Datum& a, const Datum& b);

inline Datum power_of(const Datum& base, const Datum& exponent) {
  if (!is_whole(base) || !is_whole(exponent) || is_symbolic(exponent) || exponent.integer() < 0)
    return pow(base.scalar(), exponent.scalar());
  Datum result = 1;
  Datum square = base;
  for (i64 rest = exponent.integer(); rest > 0; rest /= 2) {
    if (rest % 2 == 1) result = calculate(Math::mul, result, square);
    if (rest > 1) square = calculate(Math::mul, square, square);
  }
  return result;
}

inline Datum calculate(Math operation, const Datum& a, const Datum& b) {
  const auto is_sized = [](const Datum& x) { return x.is_size() || (is_whole(x) && !is_symbolic(x)); };
  if ((a.is_size() || b.is_size()) && is_sized(a) && is_sized(b)) {
    const Size x = a.size();
    const Size y = b.size();
    switch (operation) {
      case Math::add: return x + y;
      case Math::sub: return x - y;
      case Math::mul: return x * y;
      case Math::floor_divide: return x / y;
      case Math::remainder: return x % y;
      case Math::min: return minimum(x, y);
      case Math::max: return maximum(x, y);
      case Math::div:
      case Math::pow: break;
      default:
        if (const std::optional<bool> answer = decided(operation, x, y)) return *answer;
    }
  }
  const Scalar x = a.scalar();
  const Scalar y = b.scalar();
  const bool is_real = !is_whole(a) || !is_whole(b);
  const auto extreme = [&](const Scalar& is_first) -> Datum {
    if (!is_first.is_symbolic()) return is_first ? a : b;
    const DType dtype = is_real ? DType::f64 : DType::i64;
    return scalar_of(where(full({}, is_first), full({}, x, dtype), full({}, y, dtype)), {});
  };
  switch (operation) {
    case Math::add: return x + y;
    case Math::sub: return x - y;
    case Math::mul: return x * y;
    case Math::floor_divide: return is_real ? floor(x / y) : x / y;
    case Math::remainder: return x % y;
    case Math::min: return extreme(x <= y);
    case Math::max: return extreme(x >= y);
    case Math::div: return x * 1.0 / y;
    case Math::pow: return power_of(a, b);
    case Math::eq: return x == y;
    case Math::ne: return x != y;
    case Math::lt: return x < y;
    case Math::le: return x <= y;
    case Math::gt: return x > y;
    case Math::ge: break;
  }
  return x >= y;
}

/// Python's `int(x)`.
inline Datum truncated(const Datum& x) {
  if (x.is_size()) return x;
  const Scalar number = x.scalar();
  if (number.is_symbolic()) return scalar_of(full({}, number, DType::i64), {});
  if (!number_of(number).fits<i64>()) refuse(number_of(number), " is no integer that 64 bits can hold");
  return number.value<i64>();
}

inline Datum truth_of(const Datum& x) { return calculate(Math::ne, x, 0); }
inline Datum negation_of(const Datum& x) { return calculate(Math::eq, x, 0); }
inline Datum both(const Datum& a, const Datum& b) { return calculate(Math::min, truth_of(a), truth_of(b)); }
inline Datum either(const Datum& a, const Datum& b) { return calculate(Math::max, truth_of(a), truth_of(b)); }

/// Fails with `message` unless `condition` holds: at once if that is known, and otherwise when the program runs.
inline void require(const Datum& condition, std::string_view message) {
  const Datum holds = condition.is_tensor() ? condition : truth_of(condition);
  if (holds.is_tensor() || is_symbolic(holds) || !holds.flag()) check(holds.operand(), message, {});
}

}  // namespace wick::detail::importer
WICK_END_COMPACT
