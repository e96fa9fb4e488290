// Dropout, and the layer that does nothing.
#pragma once

#include <wick/module/module.hpp>

namespace wick::nn {

struct Identity {
  WICK_MODULE(Identity);

  constexpr Tensor forward(const Tensor& x) const { return x; }
};

struct DropoutOptions {
  double p = 0.5;
};

/// The identity in eval mode, which is the default. In training, every call drops other elements.
struct Dropout {
  double p;
  bool training = false;
  Generator generator;
  WICK_MODULE(Dropout, p, training, generator);

  constexpr Dropout(detail::Arithmetic auto probability) : p{static_cast<double>(probability)} {
    if (!(p >= 0 && p <= 1)) detail::raise("Dropout: p must be from 0 to 1, not ", p);
  }
  // After the template, or clang could not evaluate that in `static_trace`.
  constexpr Dropout(DropoutOptions options = {}) : Dropout{options.p} {}

  constexpr Tensor forward(const Tensor& x) const {
    return dropout(x, p, training, detail::in_training(generator, training && p > 0));
  }
};

}  // namespace wick::nn
