// Real tensors: making one without a kernel, and getting at its elements.
#pragma once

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
WICK_DECL Tensor make_tensor(const View& view);

/// A real tensor whose elements are all `value`, made without a kernel and unseen by any tracer.
WICK_DECL Tensor make_filled(const Type& type, const Number& value);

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
/// as long as the program runs.
WICK_DECL const Content& with_elements(const Content& filled);

/// Checks that `tensor` has elements that may be read here, and gives the content that holds them.
WICK_DECL const Content& real_content(const Tensor& tensor, const Origin& origin);

WICK_DECL View view_of(const Tensor& tensor, Location where);

}  // namespace wick::detail
