// What the constructors and `reset_parameters` of several layers have in common.
#pragma once

#include <wick/module/module.hpp>

/// Makes `Name` a layer of its own that is the class template `detail::Base<...>`. Such a template serves several
/// layers, and a program that does not name them compiles none of its functions.
#define WICK_LAYER(Name, Base, ...)                     \
  struct Name : detail::Base<__VA_ARGS__> {             \
    using Base::Base;                                   \
    WICK_MODULE(Name, base(detail::Base<__VA_ARGS__>)); \
  }

namespace wick::detail {

/// A parameter of the given shape, or none.
constexpr std::optional<Parameter> parameter_if(bool wanted, const Shape& shape) {
  return wanted ? std::optional<Parameter>{std::in_place, shape} : std::nullopt;
}

/// PyTorch's default for a layer whose weight is [out, in, ...].
inline void reset_by_fan_in(Random& random, Parameter& weight, std::optional<Parameter>& bias) {
  const i64 fan_in = weight.shape().numel(1, weight.dim());
  weight = random.fan_in_uniform(weight, fan_in);
  if (bias) *bias = random.fan_in_uniform(*bias, fan_in);
}

/// The one of `choices` that equals `text`. A layer keeps that, since the caller's text may not outlive it.
constexpr std::string_view choice_of(const char* option, std::string_view text,
                                     std::initializer_list<std::string_view> choices) {
  for (const std::string_view choice : choices)
    if (choice == text) return choice;
  Text message;
  message << option << " cannot be \"" << text << "\"; it is one of";
  for (const std::string_view choice : choices) message << " \"" << choice << '"';
  raise(message);
}

}  // namespace wick::detail
