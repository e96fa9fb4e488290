// Tensor: one immutable value type that is real or symbolic, so that one `forward` serves running and tracing.
// tensor_class.hpp declares it. Here are the members that are not operators.
#pragma once

#include <wick/tensor/bind.hpp>
#include <wick/tensor/elements.hpp>
#include <wick/tensor/reject.hpp>

namespace wick {

constexpr Size Tensor::size(Integer dim, Where where) const {
  const detail::i64 index = dim.number < 0 ? dim.number + content_.type.shape.rank : dim.number;
  if (index < 0 || index >= content_.type.shape.rank) {
    detail::reject(*this, {"size", where}, "dimension ", dim.number, " is out of range for ", content_.type.shape);
    return 1;
  }
  const detail::i64 word = content_.type.shape.sizes[index];
  if (word >= detail::lowest_plain_size) return word;
  return {word, detail::symbol_of(detail::bind(detail::Op::size, where, {*this}, {index}))};
}

constexpr detail::Sizes Tensor::sizes() const {
  Sizes result;
  for (int index = 0; index < dim(); ++index) result.push(size(index));
  return result;
}

constexpr Size Tensor::numel() const {
  Size count = 1;
  for (int index = 0; index < dim(); ++index) count *= size(index);
  return count;
}

constexpr Shape Tensor::shape(Where where) const {
  Shape result = content_.type.shape;
  for (int index = 0; index < result.rank; ++index)
    if (result[index] < 0) result[index] = size(index).value(where);
  return result;
}

inline View Tensor::view() const& { return detail::view_of(*this, {}); }

template <Element T>
std::span<const T> Tensor::span(Where where) const& {
  const View elements = detail::view_of(*this, where);
  if (dtype() != dtype_of<T>)
    detail::reject(*this, {"span", where}, "the elements are ", dtype(), ", not ", dtype_of<T>);
  return elements.span<T>();
}

template <Element T>
detail::OwningSpan<T> Tensor::span(Where where) const&& {
  return {span<T>(where), content_.cell};
}

template <detail::Arithmetic T>
WICK_CALLS_VIRTUAL constexpr T Tensor::item(Where where) const {
  if (std::is_constant_evaluated()) {
    if (!content_.is_traced()) detail::view_of(*this, where);
    detail::reject(*this, {"", where}, detail::symbolic_cause);
    return T{};
  }
  detail::ValueReader* reader =
      content_.is_traced() ? detail::handler_of(content_.link(), {"", where}).reader : nullptr;
  detail::Number number;
  if (reader) {
    number = reader->read(*this, detail::Number{T{}}.dtype, where);
  } else {
    const View elements = detail::view_of(*this, where);
    if (elements.shape().numel() != 1 || detail::is_storage_only(dtype()))
      detail::reject(*this, {"item", where}, "needs one element of a type that C++ has, not ", content_.type);
    number = detail::Number::read(elements.data(), dtype());
  }
  if (!number.fits<T>()) detail::reject(*this, {"item", where}, number, " is out of range for the type asked for");
  return number.as<T>();
}

WICK_CALLS_VIRTUAL constexpr Tensor::operator bool() const {
  if (content_.kind != Kind::symbolic) return item<bool>({});
  return item<bool>(detail::handler_of(content_.link()).line_of(content_.id, {}));
}

WICK_CALLS_VIRTUAL constexpr void Tensor::assign_member(const Tensor& value, Where where) {
  const detail::Origin origin{"assign", where};
  if (content_.kind == Kind::slot) return detail::handler_of(content_.link(), origin).write(*this, value, where);
  if (content_.kind == Kind::symbolic)
    return detail::reject(*this, origin, "this is a copy of a member, so the module would not change: ",
                          "take it, or its layer, by reference, as in `for (auto& layer : layers)`");
  if (detail::tracer_of(value)) return detail::reject(value, origin, detail::stray_cause);
  if (!std::is_constant_evaluated()) detail::real_content(value, origin);
  if (value.content_.type != content_.type)
    detail::reject(value, origin, "a member keeps its type: ", value.content_.type, " against ", content_.type);
  if (!std::is_constant_evaluated() && detail::context.is_dry) return;
  const bool is_set_by_hand = content_.is_set_by_hand || !detail::is_in_call();
  content_ = value.content_;
  content_.role = Role::member;
  content_.is_set_by_hand = is_set_by_hand;
}

}  // namespace wick
