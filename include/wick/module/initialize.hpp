// Giving parameters their first values.
#pragma once

#include <cmath>
#include <numbers>

#include <wick/module/random.hpp>
#include <wick/platform/float_mode.hpp>

namespace wick {

/// A seeded source of random tensors. It draws from PyTorch's distributions, but not PyTorch's numbers.
class Random {
 public:
  explicit Random(std::uint64_t seed = 0) : seed_{seed} {}

  /// A tensor of the type of `like`, uniform from `low` to `high`.
  Tensor uniform(const Tensor& like, double low, double high) {
    return draw(like, [&] { return low + (high - low) * next(); });
  }

  /// A tensor of the type of `like`, normally distributed.
  Tensor normal(const Tensor& like, double mean = 0, double deviation = 1) {
    return draw(like, [&] {
      const double radius = std::sqrt(-2 * std::log(1 - next()));
      return mean + deviation * radius * std::cos(2 * std::numbers::pi * next());
    });
  }

  /// Uniform within `1 / sqrt(fan_in)`, which is what PyTorch gives most weights and biases.
  Tensor fan_in_uniform(const Tensor& like, std::int64_t fan_in) {
    const double bound = fan_in > 0 ? 1 / std::sqrt(static_cast<double>(fan_in)) : 0;
    return uniform(like, -bound, bound);
  }

  /// A tensor of the type of `like`, which is an orthogonal matrix times `gain`. See `wick::orthogonal`.
  Tensor orthogonal(const Tensor& like, double gain = 1) {
    const Tensor start = normal(detail::make_filled({DType::f64, like.shape()}, 0));
    return detail::cast(detail::orthonormalized(start) * gain, like.dtype(), {});
  }

 private:
  /// From 0 up to 1.
  double next() { return static_cast<double>(detail::split_mix(seed_, drawn_++) >> 11) * 0x1p-53; }

  template <class Sample>
  static Tensor draw(const Tensor& like, Sample sample) {
    if (detail::context.tracer && detail::context.tracer->reader)
      detail::raise_at({}, "a graph would repeat what a wick::Random draws; use a wick::Generator");
    const detail::FloatMode mode;
    const bool is_wide = like.dtype() == DType::f64;
    const detail::Type type{is_wide ? DType::f64 : DType::f32, like.shape()};
    const detail::Ref<detail::Storage> storage = detail::allocate(type);
    for (std::int64_t index = 0, count = type.shape.numel(); index < count; ++index) {
      if (is_wide) reinterpret_cast<double*>(storage->data())[index] = sample();
      else reinterpret_cast<float*>(storage->data())[index] = static_cast<float>(sample());
    }
    return detail::cast(detail::make_tensor(type, storage), like.dtype(), {});
  }

  std::uint64_t seed_;
  std::uint64_t drawn_ = 0;
};

namespace detail {

/// Initialises the parameters and buffers that a module holds itself, directly or in containers.
struct DefaultInitializer {
  Random& random;

  template <class T>
  void operator()(const PathStep&, T& value) {
    if constexpr (std::is_same_v<T, Parameter> || std::is_same_v<T, Buffer>) {
      if (std::is_same_v<T, Buffer> && value.is_loaded() && !has_start(value)) return;
      const Shape shape = value.shape();
      const bool is_reduced = is_storage_only(value.dtype());
      if (std::is_same_v<T, Parameter> && !has_start(value) && (is_floating(value.dtype()) || is_reduced))
        value = random.fan_in_uniform(value, shape.numel(shape.rank > 1 ? 1 : 0, shape.rank));
      else if (is_reduced && !has_start_tensor(value))
        value = cast(make_filled({DType::f32, shape}, start_of(value)), value.dtype(), {});
      else value = start_value_of(value);
    } else if constexpr (!Module<T>) {
      for_each_child(value, *this);
    }
  }
};

template <class M>
void initialize_with(M& module, Random& random) {
  const FloatMode mode;
  visit_modules(module, [&random](auto& child) {
    DefaultInitializer initializer{random};
    for_each_child(child, initializer);
  });
  visit_modules(module, [&random]<class Child>(Child& child) {
    if constexpr (Erased<Child>) static_cast<ErasedMember&>(child).initialize_weights(random);
    else if constexpr (requires { child.reset_parameters(random); }) child.reset_parameters(random);
  });
}

}  // namespace detail

/// Gives every parameter and buffer a value, and every `Generator` a seed, the same for the same seed.
///
/// A member that was declared with a value gets that, other parameters are uniform within `1 / sqrt(fan_in)`, and other
/// buffers keep their value or become zero. Then each module's `reset_parameters(wick::Random&)` runs, if it has one.
template <class M>
void initialize(M& module, std::uint64_t seed = 0) {
  Random random{seed};
  detail::initialize_with(module, random);
  manual_seed(module, seed);
}

}  // namespace wick
