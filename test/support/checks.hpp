// What the tests of the whole library have in common.
#pragma once

#include <sstream>
#include <string>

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

/// Compares equal to a tensor with these elements, and with this shape if one is given.
struct Elements {
  std::vector<double> values;
  std::optional<Shape> shape{};

  friend bool operator==(const Tensor& actual, const Elements& expected) {
    const Tensor wanted = tensor(expected.values);
    return actual.numel() == wanted.numel() && actual.shape() == expected.shape.value_or(actual.shape()) &&
           allclose(actual.flatten(), wanted, 1e-5, 1e-6, true);
  }
  friend std::ostream& operator<<(std::ostream& stream, const Elements& expected) {
    return stream << tensor(expected.values, expected.shape.value_or(Shape{expected.values.size()}));
  }
};

/// Compares equal to a tensor of the same type whose elements are close.
struct Near {
  Tensor value;

  friend bool operator==(const Tensor& actual, const Near& expected) {
    return actual.dtype() == expected.value.dtype() && actual.shape() == expected.value.shape() &&
           allclose(actual, expected.value, 1e-4, 1e-5, true);
  }
  friend std::ostream& operator<<(std::ostream& stream, const Near& expected) { return stream << expected.value; }
};

inline Tensor floats(std::initializer_list<float> values) { return tensor(values); }

inline Tensor random_tensor(const Shape& shape, std::uint64_t seed = 1) { return Random{seed}.normal(zeros(shape)); }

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
  static constexpr auto error = detail::draft<M, Specs...>.error;
  return {error.items, static_cast<std::size_t>(error.count)};
}

}  // namespace wick::test

#define CHECK_CONTAINS(text, part) CHECK(doctest::String{std::string{text}.c_str()} == doctest::Contains{part})
/// Checks that the statement throws an `Error` whose message contains `part`.
#define CHECK_ERROR(part, ...) CHECK_CONTAINS(wick::test::error_of([&] { __VA_ARGS__; }), part)
