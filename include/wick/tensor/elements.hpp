// Real tensors: making one without a kernel, and getting at its elements.
#pragma once

#include <atomic>
#include <cstring>
#include <memory>

#include <wick/tensor/tensor_class.hpp>

namespace wick::detail {

/// Room for the elements of a tensor.
constexpr Ref<Storage> allocate(const Type& type) {
  if (!is_valid(type.shape)) raise("the shape is negative or too large: ", type.shape);
  Ref<Storage> storage = Storage::allocate(type.bytes());
  if (!storage) raise("out of memory for a tensor of ", type);
  return storage;
}

constexpr Tensor make_tensor(const Type& type, const Ref<Storage>& storage) {
  return Tensor{{type, Ref<Shared>::share(storage.get()), 0, Content::Kind::real}};
}

/// A real tensor with a copy of the viewed elements.
inline Tensor make_tensor(const View& view) {
  const Type type{view.dtype(), view.shape()};
  const Ref<Storage> storage = allocate(type);
  if (storage->size() != 0) std::memcpy(storage->data(), view.data(), storage->size());
  return make_tensor(type, storage);
}

/// A real tensor whose elements are all `value`, made without a kernel and unseen by any tracer.
inline Tensor make_filled(const Type& type, const Number& value) {
  if (is_storage_only(type.dtype)) raise(type.dtype, " is for storage only");
  const Ref<Storage> storage = allocate(type);
  with_element(type.dtype, [&]<class T>(T) {
    std::uninitialized_fill_n(reinterpret_cast<T*>(storage->data()), type.shape.numel(), value.as<T>());
  });
  return make_tensor(type, storage);
}

WICK_HIDDEN inline constexpr std::string_view undefined_cause = "the tensor is undefined: it was default-constructed";
WICK_HIDDEN inline constexpr std::string_view unloaded_cause =
    "this parameter or buffer is not loaded: call wick::load_weights or wick::initialize first";
WICK_HIDDEN inline constexpr std::string_view symbolic_cause =
    "C++ reads a symbolic tensor; branch with wick::cond, and loop with wick::while_loop or wick::scan";
WICK_HIDDEN inline constexpr std::string_view stray_cause =
    "a Parameter, Buffer, State or Attribute is not in the module tree being traced: list it, and the module that "
    "holds it, in WICK_MODULE, and do not reach it through a pointer or a stored lambda";

/// The elements of a `filled` tensor that outlived constant evaluation, as one in a global does. That object may lie
/// in read-only memory, and a span of it must stay valid, so they are kept here: once for each type and value, and for
/// as long as the program runs. Beside `context` this is the only mutable global. An entry never changes, and each
/// shared library has its own list, so nothing can be told from it.
WICK_HIDDEN inline const Content& with_elements(const Content& filled) {
  struct Known {
    i64 fill;
    Tensor tensor;
    const Known* next;
  };
  static constinit std::atomic<const Known*> first = nullptr;
  for (const Known* known = first; known; known = known->next)
    if (known->fill == filled.fill && content_of(known->tensor).type == filled.type) return content_of(known->tensor);
  const Number value = is_floating(filled.type.dtype) ? Number{std::bit_cast<double>(filled.fill)} : filled.fill;
  // Two threads may both get here, which only leaves a spare copy.
  auto* fresh = new Known{filled.fill, make_filled(filled.type, value), first};
  while (!first.compare_exchange_weak(fresh->next, fresh)) {
  }
  return content_of(fresh->tensor);
}

/// Checks that `tensor` has elements that may be read here, and gives the content that holds them.
inline const Content& real_content(const Tensor& tensor, const Origin& origin) {
  const Content& content = content_of(tensor);
  if (content.is_traced()) {
    handler_of(content.link(), origin);
    raise_at(origin, symbolic_cause);
  }
  if (context.tracer && content.role != Content::Role::value) raise_at(origin, stray_cause);
  if (content.kind == Content::Kind::undefined) raise_at(origin, undefined_cause);
  if (content.kind == Content::Kind::filled) return with_elements(content);
  if (content.kind == Content::Kind::unloaded)
    throw Failure{{.path = {},
                   .origin = attributed(origin),
                   .cause = std::string{unloaded_cause},
                   .is_unloaded = true,
                   .subject = &tensor}};
  return content;
}

inline View view_of(const Tensor& tensor, Location where) {
  return {real_content(tensor, {"", where}).storage().data(), tensor.dtype(), raw_shape(tensor)};
}

}  // namespace wick::detail
