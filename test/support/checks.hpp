// What the tests of the whole library have in common.
#pragma once

#include <algorithm>
#include <cmath>
#include <sstream>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <wick/wick.hpp>

namespace wick::test {

template <class T>
std::string text_of(const T& value) {
  std::ostringstream stream;
  stream << value;
  return stream.str();
}

/// The message of the `Error` that `action` throws, or "no error".
template <class Action>
std::string error_of(Action action) {
  try {
    static_cast<void>(action());
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

/// The elements of a real tensor. It runs no kernel, so that the matchers do not rest on what they judge.
inline std::vector<double> values_of(const Tensor& x) {
  const View view = x.view();
  const auto* bytes = static_cast<const unsigned char*>(view.data());
  std::vector<double> values(static_cast<std::size_t>(view.shape().numel()));
  for (std::size_t index = 0; index < values.size(); ++index)
    values[index] = detail::Number::read(bytes + index * detail::size_of(x.dtype()), x.dtype()).as<double>();
  return values;
}

/// Reals may differ by `atol + rtol * |expected|`. Integers, bools and infinities must be equal.
struct Tolerance {
  double rtol;
  double atol;
  bool equal_nan;

  bool admits(const Tensor& actual, const std::vector<double>& expected) const {
    return std::ranges::equal(values_of(actual), expected, [&](double got, double wanted) {
      if (std::isnan(wanted)) return equal_nan && std::isnan(got);
      if (std::isinf(wanted) || !detail::is_floating(actual.dtype())) return got == wanted;
      return std::abs(got - wanted) <= atol + rtol * std::abs(wanted);
    });
  }
};

/// Compares equal to a tensor with these elements, this shape and this type. By default that is one row of `f32`.
class Elements {
 public:
  Elements(std::vector<double> values, DType dtype = DType::f32)
      : shape_{values.size()}, dtype_{dtype}, values_{std::move(values)} {}
  Elements(std::vector<double> values, const Shape& shape, DType dtype = DType::f32)
      : shape_{shape}, dtype_{dtype}, values_{std::move(values)} {}

  friend bool operator==(const Tensor& actual, const Elements& expected) {
    return actual.dtype() == expected.dtype_ && actual.shape() == expected.shape_ &&
           Tolerance{1e-5, 1e-6, true}.admits(actual, expected.values_);
  }
  friend std::ostream& operator<<(std::ostream& stream, const Elements& expected) {
    return stream << expected.dtype_ << expected.shape_ << ' ' << tensor(expected.values_);
  }

 private:
  Shape shape_;
  DType dtype_;
  std::vector<double> values_;
};

/// Compares equal to a tensor of the same type and shape whose elements are close. Two ways of running often share a
/// fault, so a NaN on both sides is a difference unless `equal_nan` is set.
struct Near {
  Tensor value;
  bool equal_nan = false;

  friend bool operator==(const Tensor& actual, const Near& expected) {
    return actual.dtype() == expected.value.dtype() && actual.shape() == expected.value.shape() &&
           Tolerance{1e-4, 1e-5, expected.equal_nan}.admits(actual, values_of(expected.value));
  }
  friend std::ostream& operator<<(std::ostream& stream, const Near& expected) { return stream << expected.value; }
};

inline Tensor floats(std::initializer_list<float> values) { return tensor(values); }

inline Tensor random_tensor(const Shape& shape, std::uint64_t seed = 1) { return Random{seed}.normal(zeros(shape)); }

/// True if the share of true elements is within five standard deviations of `p`.
inline bool has_share(const Tensor& events, double p) {
  const auto count = static_cast<double>(events.numel().value());
  return std::abs(events.sum().item<double>() - p * count) <= 5 * std::sqrt(count * p * (1 - p));
}

/// Runs a module's `forward` in one of the ways that must all agree. Bytecode runs in an arena full of NaN.
template <class M>
class Runner {
 public:
  explicit Runner(const M& module) : module_{module} {}
  Runner(const M& module, const Program& program) : module_{module}, instance_{program} {}

  template <class R = Tensor, class... Arguments>
  R run(const Arguments&... arguments) {
    if (!instance_) return module_(arguments...);
    detail::fill_arena_with_nan(*instance_);
    return instance_->run<R>(arguments...);
  }
  template <class... Arguments>
  Tensor operator()(const Arguments&... arguments) {
    return run(arguments...);
  }

  void reset() { instance_ ? instance_->reset() : wick::reset(module_); }

 private:
  M module_;
  std::optional<Instance> instance_;
};

/// Calls `check(runner)` eagerly, and from bytecode with the passes off and on.
template <class M, class Check, class... Specs>
void in_every_way(const M& module, Check check, const Specs&... specs) {
  for (const std::string way : {"eager", "bytecode", "optimised bytecode"}) {
    INFO(way);
    std::optional<Runner<M>> runner;
    if (way == "eager") runner.emplace(module);
    else runner.emplace(module, compile(module, specs..., CompileOptions{.optimize = way != "bytecode"}));
    check(*runner);
  }
}

/// Checks that the compiler and start-up record the same graph, with the same names, paths and lines.
template <class M, auto... Specs>
void check_tracers_agree() {
  const Graph in_compiler = static_trace<M, Specs...>;
  const Graph at_start_up = trace(M{}, Specs...);
  CHECK(in_compiler == at_start_up);
  CHECK(text_of(in_compiler) == text_of(at_start_up));
}

/// The text that `static_trace` would put in a compile error.
template <class M, auto... Specs>
std::string static_error() {
  static constexpr auto error = detail::draft<detail::Tracing<M, Specs...>>.error;
  return {error.items, static_cast<std::size_t>(error.count)};
}

}  // namespace wick::test

#define CHECK_CONTAINS(text, part) CHECK(doctest::String{std::string{text}.c_str()} == doctest::Contains{part})
/// Checks that the statement throws an `Error` whose message contains `part`.
#define CHECK_ERROR(part, ...) CHECK_CONTAINS(wick::test::error_of([&] { __VA_ARGS__; }), part)
