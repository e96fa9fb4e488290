// What a shape rule sees. One rule serves eager execution, both tracers, the verifier and the runtime.
#pragma once

#include <bit>
#include <limits>

#include <wick/core/text.hpp>

namespace wick::detail {

/// While tracing, a size below this is not a number but the name of an expression in a `SizeAlgebra`.
inline constexpr i64 lowest_plain_size = -(i64{1} << 62);

struct Bounds {
  i64 low = 0;
  i64 high = 0;
};

enum class SizeOperation : std::uint8_t { add, subtract, multiply, floor_divide, minimum, maximum };

/// Arithmetic on plain sizes. It saturates, so that an overflow ends as a shape that is too large and never wraps.
constexpr i64 combine_plain(SizeOperation operation, i64 a, i64 b) {
  constexpr i64 limit = -lowest_plain_size;
  i64 result = 0;
  switch (operation) {
    case SizeOperation::add:
      if (__builtin_add_overflow(a, b, &result)) result = a < 0 ? -limit : limit;
      break;
    case SizeOperation::subtract:
      if (__builtin_sub_overflow(a, b, &result)) result = a < 0 ? -limit : limit;
      break;
    case SizeOperation::multiply:
      if (__builtin_mul_overflow(a, b, &result)) result = (a < 0) != (b < 0) ? -limit : limit;
      break;
    case SizeOperation::floor_divide:
      if (b == -1) return combine_plain(SizeOperation::subtract, 0, a);
      if (b != 0) result = a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
      break;
    case SizeOperation::minimum: result = a < b ? a : b; break;
    case SizeOperation::maximum: result = a < b ? b : a; break;
  }
  return result < -limit ? -limit : result > limit ? limit : result;
}

/// Symbolic sizes, as far as a rule needs to know them. Equal names mean equal sizes.
class SizeAlgebra {
 public:
  constexpr virtual i64 combine(SizeOperation operation, i64 a, i64 b) = 0;
  /// A new size of which only the bounds are known.
  constexpr virtual i64 unknown(Bounds bounds) = 0;
  constexpr virtual Bounds bounds(i64 size) const = 0;
  constexpr virtual void print(Text& text, i64 size) const = 0;

 protected:
  constexpr ~SizeAlgebra() = default;
};

/// Wraps a size that may be symbolic, for `Rule::fail`.
struct ShownSize {
  i64 size;
};

/// One application of a shape rule: the operand types and attributes go in, and the result types come out.
///
/// A rule trusts nothing but the counts of operands and attributes, since a program file may be hostile. Sizes may be
/// symbolic, so it computes with `add` and the like, and refuses only what `differ` and `less` prove wrong. The rest is
/// settled when it runs again on the real sizes. Whatever it accepts on real sizes, the kernel must handle.
struct Rule {
  const Type* const* inputs = nullptr;
  int input_count = 0;
  const i64* attributes = nullptr;
  int attribute_count = 0;
  Type* outputs = nullptr;
  Text* error = nullptr;
  SizeAlgebra* algebra = nullptr;  ///< Null when every size is a number.

  constexpr const Type& input(int index) const { return *inputs[index]; }
  constexpr double real(int attribute) const { return std::bit_cast<double>(attributes[attribute]); }

  constexpr bool is_symbolic(i64 size) const { return size < lowest_plain_size && algebra; }
  constexpr Bounds bounds(i64 size) const { return is_symbolic(size) ? algebra->bounds(size) : Bounds{size, size}; }

  constexpr i64 combine(SizeOperation operation, i64 a, i64 b) const {
    return algebra && (a < lowest_plain_size || b < lowest_plain_size) ? algebra->combine(operation, a, b)
                                                                       : combine_plain(operation, a, b);
  }
  constexpr i64 add(i64 a, i64 b) const { return combine(SizeOperation::add, a, b); }
  constexpr i64 subtract(i64 a, i64 b) const { return combine(SizeOperation::subtract, a, b); }
  constexpr i64 multiply(i64 a, i64 b) const { return combine(SizeOperation::multiply, a, b); }
  constexpr i64 floor_divide(i64 a, i64 b) const { return combine(SizeOperation::floor_divide, a, b); }
  constexpr i64 ceil_divide(i64 a, i64 b) const { return floor_divide(add(a, subtract(b, 1)), b); }
  constexpr i64 minimum(i64 a, i64 b) const { return combine(SizeOperation::minimum, a, b); }
  constexpr i64 maximum(i64 a, i64 b) const { return combine(SizeOperation::maximum, a, b); }

  constexpr i64 numel(const Shape& shape) const {
    i64 count = 1;
    for (int dim = 0; dim < shape.rank; ++dim) count = multiply(count, shape.sizes[dim]);
    return count;
  }

  /// True if `a < b` whatever the symbolic sizes turn out to be.
  constexpr bool less(i64 a, i64 b) const {
    return algebra && (a < lowest_plain_size || b < lowest_plain_size) ? bounds(subtract(a, b)).high < 0 : a < b;
  }
  /// True if `a != b` whatever the symbolic sizes turn out to be.
  constexpr bool differ(i64 a, i64 b) const { return a != b && (less(a, b) || less(b, a)); }
  constexpr bool differ(const Shape& a, const Shape& b) const {
    bool differs = a.rank != b.rank;
    for (int dim = 0; !differs && dim < a.rank; ++dim) differs = differ(a[dim], b[dim]);
    return differs;
  }
  /// Of two sizes that must be equal, the one about which more is known.
  constexpr i64 either(i64 a, i64 b) const { return is_symbolic(a) && !is_symbolic(b) ? b : a; }

  /// Writes the cause of a refusal and returns false.
  template <class... Parts>
  [[gnu::cold]] constexpr bool fail(const Parts&... parts) const {
    (show(parts), ...);
    return false;
  }

  /// Checks that an attribute names a dimension of `shape`. Dimensions in attributes are never negative.
  constexpr bool has_dim(const Shape& shape, i64 dim) const {
    return (dim >= 0 && dim < shape.rank) || fail("dimension ", dim, " is out of range for ", shape);
  }
  constexpr bool has_dtype(i64 attribute) const {
    return (attribute >= 0 && attribute < dtype_count) || fail("there is no element type number ", attribute);
  }
  constexpr bool is_computable(const Type& type) const {
    return !is_storage_only(type.dtype) || fail(type.dtype, " is for storage only: convert it with to(DType::f32)");
  }
  constexpr bool is_floating(const Type& type) const {
    return type.dtype == DType::f32 || type.dtype == DType::f64 || fail("needs f32 or f64, not ", type.dtype);
  }
  constexpr bool is_numeric(const Type& type) const {
    return is_computable(type) && (type.dtype != DType::boolean || fail("is not defined on bool"));
  }
  /// Checks that every operand from `first` on has the same element type.
  constexpr bool have_same_dtype(int first = 0) const {
    for (int i = first + 1; i < input_count; ++i)
      if (inputs[i]->dtype != inputs[first]->dtype)
        return fail("element types differ: ", inputs[first]->dtype, " against ", inputs[i]->dtype);
    return true;
  }
  constexpr bool fits_rank(i64 rank) const {
    return rank <= max_rank || fail("the result would have ", rank, " dimensions, and the limit is ", max_rank);
  }

  /// Reads the attributes from `first` on as a shape.
  constexpr bool read_shape(int first, Shape& shape) const {
    if (!fits_rank(attribute_count - first)) return false;
    shape.rank = attribute_count - first;
    for (int dim = 0; dim < shape.rank; ++dim) shape.sizes[dim] = attributes[first + dim];
    return true;
  }

  /// Broadcasts `a` and `b` into `result`, but for their last `skip` dimensions, which the caller fills in.
  constexpr bool broadcast(const Shape& a, const Shape& b, Shape& result, int skip = 0) const {
    result.rank = a.rank > b.rank ? a.rank : b.rank;
    for (int back = skip + 1; back <= result.rank; ++back) {
      const i64 x = back <= a.rank ? a.sizes[a.rank - back] : 1;
      const i64 y = back <= b.rank ? b.sizes[b.rank - back] : 1;
      i64& size = result.sizes[result.rank - back];
      if (x == y || y == 1) size = x;
      else if (x == 1) size = y;
      else if (!broadcast_unequal(x, y, size)) return fail("shapes do not broadcast: ", a, " against ", b);
    }
    return true;
  }

 private:
  [[gnu::cold]] constexpr bool broadcast_unequal(i64 x, i64 y, i64& size) const {
    if (differ(x, y) && differ(x, 1) && differ(y, 1)) return false;
    if (differ(x, 1)) size = differ(y, 1) ? either(x, y) : x;
    else if (differ(y, 1)) size = y;
    else size = algebra->unknown({0, combine_plain(SizeOperation::maximum, bounds(x).high, bounds(y).high)});
    return true;
  }

  template <class Part>
  constexpr void show(const Part& part) const {
    *error << part;
  }
  WICK_COLD constexpr void show(ShownSize part) const {
    if (is_symbolic(part.size)) algebra->print(*error, part.size);
    else *error << part.size;
  }
  WICK_COLD constexpr void show(const Shape& shape) const {
    *error << '[';
    for (int dim = 0; dim < shape.rank; ++dim) fail(dim ? ", " : "", ShownSize{shape[dim]});
    *error << ']';
  }
  constexpr void show(const Type& type) const { fail(type.dtype, type.shape); }
};

}  // namespace wick::detail
