// Specs that say more than a type: an argument that is fixed, and one that carries a key.
#pragma once

#include <wick/core/spec.hpp>
#include <wick/module/nesting.hpp>

namespace wick {
namespace detail {

template <class T>
struct Concrete {
  T value;
};

template <Literal Key, class S>
struct Keyed {
  static constexpr const char* key = Key.letters;
  S spec;
  constexpr operator Spec() const { return spec; }
};

/// What stands for a text among a method's inputs.
constexpr i64 text_code(std::string_view text) { return static_cast<i64>(hash_text(text)); }

}  // namespace detail

/// In place of a spec: fixes an argument at a number, an enum, a text or a real tensor, so that C++ can branch on it.
/// It stays an input, and a call that passes another value fails.
template <class T>
constexpr auto concrete(const T& value) {
  if constexpr (detail::TensorLike<T>) return detail::Concrete<Tensor>{value};
  else return detail::Concrete<std::decay_t<const T>>{value};
}

/// A spec whose placeholder carries `Key`, which `Graph::key` gives back.
template <detail::Literal Key, std::convertible_to<Spec> S>
constexpr detail::Keyed<Key, S> keyed(const S& spec) {
  return {spec};
}

}  // namespace wick
