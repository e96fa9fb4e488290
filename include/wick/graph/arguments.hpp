// The parameter types of a graph's edits. Callers never name them: they convert from what a caller would write.
#pragma once

#include <cstring>

#include <wick/core/error.hpp>
#include <wick/core/view.hpp>
#include <wick/graph/ir.hpp>

namespace wick::detail {

/// A number, a flag, a dtype, or `{value, bound}` for a size that is known only when the program runs.
struct AttributeArgument {
  i64 integer = 0;
  double real = 0;
  bool is_real = false;
  Value size = Value::none;

  constexpr AttributeArgument(std::integral auto number)
      : integer{static_cast<i64>(number)}, real{static_cast<double>(number)} {}
  constexpr AttributeArgument(const double& number) : real{number}, is_real{true} {}
  constexpr AttributeArgument(DType dtype) : integer{static_cast<i64>(dtype)} {}
  constexpr AttributeArgument(Value value, i64 bound) : integer{bound}, size{value} {}
};

/// A tensor's elements, shared. The storage is null where they are not known.
struct Elements {
  Type type{};
  Ref<Storage> storage{};

  Elements() = default;
  constexpr Elements(const Type& of, Ref<Storage> bytes) : type{of}, storage{std::move(bytes)} {}
  WICK_LAZY Elements(const View& view) : type{view.dtype(), view.shape()} {
    if (!is_valid(type.shape)) raise("the shape is negative or too large: ", type.shape);
    storage = Storage::allocate(type.bytes());
    if (!storage) raise("out of memory for a tensor of ", type);
    if (type.bytes() != 0) std::memcpy(storage->data(), view.data(), type.bytes());
  }

  constexpr explicit operator bool() const { return static_cast<bool>(storage); }
};

}  // namespace wick::detail
