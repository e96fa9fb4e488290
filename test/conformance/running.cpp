// Scripting a case, and comparing what it gives.
#include <cmath>

#include "conformance/running.hpp"
#include "support/checks.hpp"

namespace wick::test::conformance {
namespace {

void collect_tensors(Value& value, std::vector<Tensor*>& tensors) {
  if (value.kind == Value::Kind::tensor) tensors.push_back(&value.tensor);
  for (Value& item : value.items) collect_tensors(item, tensors);
}

template <class T>
bool is_close(T actual, T expected, double factor, double floor) {
  if (actual == expected) return true;
  if constexpr (std::is_floating_point_v<T>) {
    if (!std::isfinite(actual) || !std::isfinite(expected)) return std::isnan(actual) && std::isnan(expected);
    const double tolerance = factor * (std::is_same_v<T, float> ? 1e-5 : 1e-12);
    return std::abs(double{actual} - double{expected}) <=
           tolerance * (expected == 0 ? 1 : floor + std::abs(double{expected}));
  }
  return false;
}

}  // namespace

std::vector<Tensor*> tensors_in(Arguments& arguments) {
  std::vector<Tensor*> tensors;
  collect_tensors(arguments.map, tensors);
  return tensors;
}

std::vector<Tensor> tensors_of(Arguments arguments) {
  std::vector<Tensor> tensors;
  for (const Tensor* tensor : tensors_in(arguments)) tensors.push_back(*tensor);
  return tensors;
}

std::string difference(const View& actual, const View& expected, double factor, double floor) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape())
    return "is " + text_of(actual.dtype()) + text_of(actual.shape()) + " where PyTorch has " +
           text_of(expected.dtype()) + text_of(expected.shape());
  const std::size_t bytes = detail::Type{expected.dtype(), expected.shape()}.bytes();
  if (bytes == 0 || std::memcmp(actual.data(), expected.data(), bytes) == 0) return {};
  if (detail::is_storage_only(expected.dtype())) {  // Widening is exact, and tells a NaN whatever its bits.
    const std::array wide{tensor(actual).to(DType::f32), tensor(expected).to(DType::f32)};
    return difference(wide[0].view(), wide[1].view(), 0);
  }
  if (expected.dtype() == DType::boolean)
    return "is " + text_of(tensor(actual)) + " where PyTorch has " + text_of(tensor(expected));
  return detail::with_element(expected.dtype(), [&]<class T>(T) -> std::string {
    const std::span<const T> left = actual.span<T>();
    const std::span<const T> right = expected.span<T>();
    for (std::size_t index = 0; index < left.size(); ++index)
      if (!is_close(left[index], right[index], factor, floor))
        return "has " + text_of(Scalar{left[index]}) + " at " + text_of(index) + " where PyTorch has " +
               text_of(Scalar{right[index]});
    return {};
  });
}

Dimension dimension_for(std::int64_t size) {
  Dimension dimension{size};
  ("n" + std::to_string(size)).copy(dimension.name, Dimension::max_name);
  return dimension;
}

ScriptModule script_of(Subject& subject, const Arguments& given, const std::vector<Tensor>& inputs,
                       const DynamicSizes& dynamic) {
  std::vector<Spec> specs;
  for (const Tensor& input : inputs) {
    for (Dimension& dimension : specs.emplace_back(Spec{input.dtype(), input.shape()}).dimensions.list) {
      if (!dynamic.contains(dimension.size)) continue;
      dimension = dimension_for(dimension.size);
      dimension.size = 2 * dimension.size + 3;
    }
  }
  const std::unique_ptr<Subject> copy = subject.clone();
  auto forward = [&](const std::vector<Tensor>& placeholders) {
    Arguments arguments = given;
    const std::vector<Tensor*> tensors = tensors_in(arguments);
    for (std::size_t index = 0; index < placeholders.size(); ++index) *tensors[index] = placeholders[index];
    const Results results = copy->call(arguments);
    return std::vector<Tensor>(results.begin(), results.end());
  };
  const Graph graph = [&] {
    detail::GraphTracer tracer{copy->tree(), "forward"};
    const auto request = method<"forward">(specs);
    using Forward = decltype(detail::choose_method<std::remove_const_t<decltype(forward)>>(request));
    detail::finish(tracer,
                   detail::call_on_placeholders<Forward>(tracer, forward, request.specs, std::index_sequence<0>{}));
    return Graph{std::move(tracer.ir())};
  }();
  return detail::make_script_module(subject.tree(), {}, {graph});
}

}  // namespace wick::test::conformance
