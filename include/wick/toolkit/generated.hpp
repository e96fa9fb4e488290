// What the source from `to_cpp` calls: functions that record one node each, with no promotion and no short cut.
#pragma once

#include <wick/module/members.hpp>

namespace wick::primitive {

/// Applies the primitive `name`, with all its attributes in the order of a graph's listing, and gives its results.
/// An attribute is a number, a `DType` or a `Size`.
WICK_LAZY std::vector<Tensor> apply_many(std::string_view name, const std::vector<Tensor>& operands,
                                         std::initializer_list<detail::Word> attributes = {},
                                         detail::Location where = detail::here()) {
  const std::optional<detail::Primitive> op = detail::Primitive::find(name);
  if (!op) detail::raise("there is no primitive named \"", name, '"');
  if (attributes.size() > detail::max_attributes)
    detail::raise(name, ": cannot take ", attributes.size(), " attributes");
  return detail::bind_all(*op, where, operands, {attributes.begin(), attributes.end()});
}

/// The same for a primitive that has one result.
WICK_LAZY Tensor apply(std::string_view name, const std::vector<Tensor>& operands,
                       std::initializer_list<detail::Word> attributes = {}, detail::Location where = detail::here()) {
  const std::vector<Tensor> results = apply_many(name, operands, attributes, where);
  if (results.size() != 1) detail::raise(name, ": has ", results.size(), " results, so call apply_many");
  return results[0];
}

/// A tensor with the bytes of `elements`. A trace records work on it instead of doing it at once.
template <class T>
Tensor constant(DType dtype, const Shape& shape, std::initializer_list<T> elements) {
  const detail::Type type{dtype, shape};
  if (sizeof(T) != detail::size_of(dtype) || std::ssize(elements) != shape.numel())
    detail::raise("constant: ", elements.size(), " elements of ", sizeof(T), " bytes do not make ", type);
  const Tensor real = detail::make_tensor(View{elements.begin(), dtype, shape});
  return detail::context.tracer ? detail::context.tracer->lift(real) : real;
}

/// It is an error, which says `subject`, for the bool scalar to be false.
WICK_LAZY void check(const Tensor& holds, std::string_view subject, detail::Location where = detail::here()) {
  if (detail::context.tracer) detail::context.tracer->check(holds, detail::Op::check, {}, subject, where);
  else if (!detail::context.is_dry && !holds.item<bool>(where)) detail::raise_at({"check", where}, subject);
}

/// It is an error, which names `subject`, for the scalar to differ from the value that the graph was traced for.
WICK_LAZY void expect(const Tensor& given, detail::Number wanted, std::string_view subject,
                      detail::Location where = detail::here()) {
  const detail::i64 word = wanted.element(given.dtype());
  if (detail::context.tracer) return detail::context.tracer->check(given, detail::Op::expect, word, subject, where);
  try {
    apply_many("expect", {given}, {word}, where);
  } catch (const detail::Failure& failure) {
    detail::raise_at({"", where}, detail::Text{}.write(subject, ": ", failure.parts.cause).view());
  }
}

/// A scalar or a size as a tensor without dimensions.
inline Tensor value(const Scalar& scalar) { return detail::tensor_of(scalar, scalar.dtype(), {}); }

/// An attribute as a tensor of its own element type.
template <class T>
Tensor value(const Attribute<T>& attribute) {
  const detail::TensorMember& slot = member_of(attribute);
  return detail::context.tracer ? Tensor{slot} : start_value_of(slot);
}

template <class T>
void assign(Attribute<T>& attribute, const Tensor& tensor) {
  detail::write_slot(member_of(attribute), MemberKind::attribute, tensor);
}

inline Size smaller(const Size& a, const Size& b) { return detail::combine(detail::SizeOperation::minimum, a, b); }
inline Size larger(const Size& a, const Size& b) { return detail::combine(detail::SizeOperation::maximum, a, b); }

}  // namespace wick::primitive
