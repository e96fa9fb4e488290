#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>

#include <wick/tensor/elements.hpp>

namespace wick::detail {

WICK_DECL Failure::Failure(const Parts& from)
    : Error{error_text(from.path, from.origin.operation, from.cause, from.origin.where)}, parts{from} {}

WICK_CALLS_VIRTUAL WICK_DECL void raise_at(const Origin& origin, std::string_view cause) {
  if (context.tracer) context.tracer->fail(origin, cause);
  WICK_THROW(Failure{{.path = {}, .origin = attributed(origin), .cause = std::string{cause}}});
}

WICK_DECL Tensor make_tensor(const View& view) {
  const Type type{view.dtype(), view.shape()};
  const Ref<Storage> storage = allocate(type);
  if (storage->size() != 0) std::memcpy(storage->data(), view.data(), storage->size());
  return make_tensor(type, storage);
}

WICK_DECL Tensor make_filled(const Type& type, const Number& value) {
  // Zero has the same bits in every type, so a key-value cache can start from it.
  const bool is_zero = std::bit_cast<i64>(value.as<double>()) == 0;
  if (is_storage_only(type.dtype) && !is_zero) raise(type.dtype, " is for storage only");
  const Ref<Storage> storage = allocate(type);
  if (is_zero) std::fill_n(storage->data(), storage->size(), 0);
  else
    with_element(type.dtype, [&]<class T>(T) {
      std::fill_n(reinterpret_cast<T*>(storage->data()), type.shape.numel(), value.as<T>());
    });
  return make_tensor(type, storage);
}

struct KnownFill {
  i64 fill;
  Tensor tensor;
  const KnownFill* next;
};

/// An entry never changes, so it does not matter that each shared library has its own list.
WICK_HIDDEN inline constinit std::atomic<const KnownFill*> known_fills = nullptr;

WICK_DECL const Content& with_elements(const Content& filled) {
  for (const KnownFill* known = known_fills; known; known = known->next)
    if (known->fill == filled.fill && content_of(known->tensor).type == filled.type) return content_of(known->tensor);
  const Number value = Number::from_element(filled.fill, filled.type.dtype);
  // Two threads may both get here, which only leaves a spare copy.
  auto* fresh = new KnownFill{filled.fill, make_filled(filled.type, value), known_fills};
  while (!known_fills.compare_exchange_weak(fresh->next, fresh)) {
  }
  return content_of(fresh->tensor);
}

WICK_DECL const Content& real_content(const Tensor& tensor, const Origin& origin) {
  const Content& content = content_of(tensor);
  if (content.is_traced()) {
    handler_of(content.link(), origin);
    raise_at(origin, symbolic_cause);
  }
  if (context.tracer && content.role != Content::Role::value) raise_at(origin, stray_cause);
  if (content.kind == Content::Kind::undefined) raise_at(origin, undefined_cause);
  if (content.kind == Content::Kind::filled) return with_elements(content);
  if (content.kind == Content::Kind::unloaded)
    WICK_THROW(Failure{{.path = {},
                        .origin = attributed(origin),
                        .cause = std::string{unloaded_cause},
                        .is_unloaded = true,
                        .subject = &tensor}});
  return content;
}

WICK_DECL View view_of(const Tensor& tensor, Location where) {
  return {real_content(tensor, {"", where}).storage().data(), tensor.dtype(), raw_shape(tensor)};
}

}  // namespace wick::detail
