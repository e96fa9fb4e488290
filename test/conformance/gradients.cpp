// Differentiates a weighted sum of a case's results, the one that gradients.py does.
#include <cmath>

#include "conformance/gradients.hpp"
#include "support/checks.hpp"

namespace wick::test::conformance {
namespace {

/// A gradient sums products of both signs, so it is rounded more than a result.
constexpr double gradient_tolerance = 10;
/// A tolerance times this is ten times the least normal `f32`, below which a program may flush to zero.
constexpr double tail_floor = 1e-33;
constexpr double step = 0x1p-20;

bool is_real(const Tensor& x) { return x.dtype() == DType::f32 || x.dtype() == DType::f64; }
bool is_place(const Value& gradient) { return gradient.key.find_first_not_of("0123456789") == std::string::npos; }

/// Odd eighths, with a prime period. They serve as cotangents and as directions.
Tensor pattern(const Shape& shape, DType dtype, int seed) {
  std::vector<double> values(static_cast<std::size_t>(shape.numel()));
  for (int at = 0; double& value : values) value = ((5 * at++ + 3 * seed) % 13 - 6.5) / 4;
  return tensor(values, shape).to(dtype);
}

/// The weights of the real ones among some results. The others' are undefined.
template <class List>
Results weights_for(const List& results) {
  Results weights;
  for (const Tensor& y : results) weights.push(is_real(y) ? pattern(y.shape(), y.dtype(), weights.size()) : Tensor{});
  return weights;
}

/// Without weights, it is the plain sum.
Tensor loss_of(const Results& results, const Results& weights) {
  Tensor total;
  for (int index = 0; index < results.size(); ++index) {
    if (!is_real(results[index])) continue;
    // The reshape fixes the dynamic sizes, which the running program checks.
    const Tensor term =
        sum(weights.empty() ? results[index] : weights[index] * results[index].reshape(weights[index].shape()));
    total = total.defined() ? total + term : term;
  }
  return total;
}

/// The module whose results are the gradients of another's loss, in the order of the case's.
class Derivative final : public Subject {
 public:
  Derivative(const Subject& inner, const Value& wanted, Results weights)
      : inner_{inner.clone()}, wanted_{wanted}, weights_{std::move(weights)} {}
  std::unique_ptr<Subject> clone() const override { return std::make_unique<Derivative>(*inner_, wanted_, weights_); }
  detail::Tree tree() override { return inner_->tree(); }
  Results call(const Arguments& given) override {
    Arguments arguments = given;
    const std::vector<Tensor*> tensors = tensors_in(arguments);
    std::vector<Tensor*> variables;
    for (const Value& item : wanted_.items)
      if (is_place(item)) variables.push_back(tensors.at(std::stoul(item.key)));
    const auto loss = [&] { return loss_of(inner_->call(arguments), weights_); };
    // This is `wick::grad`, for operands and parameters at once and a module whose type is erased.
    const detail::Tree members = tree();
    const auto [of_operands, of_parameters] = detail::gradients_of(variables, &members, loss, {});
    Results gradients = results_of(of_operands);
    for (const Value& item : wanted_.items)
      if (!is_place(item)) gradients.push(of_parameters[item.key]);
    return gradients;
  }

 private:
  std::unique_ptr<Subject> inner_;
  const Value& wanted_;
  Results weights_;
};

template <class Action>
Results results_in(const std::string& way, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Mismatch{way + ": refused: " + error.what()};
  }
}

Results run_eagerly(const std::string& way, const Subject& subject, const Arguments& arguments) {
  return results_in(way, [&] { return subject.clone()->call(arguments); });
}

Results run_bytecode(Subject& subject, const Arguments& arguments, const DynamicSizes& dynamic) {
  const std::vector<Tensor> inputs = tensors_of(arguments);
  Instance instance{lower(script_of(subject, arguments, inputs, dynamic))};
  detail::fill_arena_with_nan(instance);
  return results_of(instance.run<std::vector<Tensor>>(inputs));
}

/// Runs `subject` eagerly and from bytecode, and hands the name of each way to `check`, with its results.
template <class Check>
void run_all_ways(const std::string& what, Subject& subject, const Arguments& arguments,
                  std::span<const DynamicSizes> choices, Check check) {
  check(what + ", eager", run_eagerly(what + ", eager", subject, arguments));
  for (const DynamicSizes& dynamic : choices) {
    const std::string way = what + ", bytecode" + (dynamic.empty() ? "" : ", dynamic sizes");
    check(way, results_in(way, [&] { return run_bytecode(subject, arguments, dynamic); }));
  }
}

std::vector<double> reals_of(const Tensor& x) {
  if (x.dtype() == DType::f32) return {x.span<float>().begin(), x.span<float>().end()};
  return {x.span<double>().begin(), x.span<double>().end()};
}

/// `actual`, but NaN wherever `expected` is.
Tensor excusing_nan(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) return actual;
  return where(isnan(expected), std::numeric_limits<double>::quiet_NaN(), actual);
}

/// Unless it `is_strict`, an element is not compared where `wanted` has NaN.
void compare_derivatives(const std::string& way, const Results& found, const Case& expected, const Value& wanted,
                         bool is_strict) {
  for (int index = 0; const Value& item : wanted.items) {
    const Tensor actual = is_strict ? found[index] : excusing_nan(found[index], item.tensor);
    const std::string fault = difference(actual.view(), item.tensor.view(), gradient_tolerance * expected.tolerance,
                                         expected.is_in_tails ? tail_floor : 1);
    if (!fault.empty()) throw Mismatch{way + ": that of " + (is_place(item) ? "tensor " : "") + item.key + ' ' + fault};
    ++index;
  }
}

void compare_with_pytorch(const Subject& subject, const Case& expected, std::span<const DynamicSizes> choices) {
  const bool is_strict = !expected.is_in_tails && !expected.may_give_limits;
  Derivative first{subject, expected.gradients, weights_for(expected.results)};
  run_all_ways("gradient", first, expected.arguments, choices, [&](const std::string& way, const Results& found) {
    compare_derivatives(way, found, expected, expected.gradients, is_strict);
  });
  if (expected.second_derivatives.items.empty()) return;
  Results gradients;
  for (const Value& item : expected.gradients.items) gradients.push(item.tensor);
  Derivative second{first, expected.second_derivatives, weights_for(gradients)};
  run_all_ways("second derivative", second, expected.arguments, choices.first(1),
               [&](const std::string& way, const Results& found) {
                 compare_derivatives(way, found, expected, expected.second_derivatives, false);
               });
}

/// `(ahead - behind) / (2 * step)` must be `slope`.
void compare_with_difference(const std::string& way, const Tensor& slope, const Tensor& ahead, const Tensor& behind) {
  const std::vector<double> slopes = reals_of(slope);
  const std::vector<double> after = reals_of(ahead);
  const std::vector<double> before = reals_of(behind);
  for (std::size_t at = 0; at < slopes.size(); ++at)
    if (const double quotient = (after.at(at) - before.at(at)) / (2 * step);
        !(std::abs(slopes[at] - quotient) <= 1e-6 * (1 + std::abs(quotient))))
      throw Mismatch{way + " has " + text_of(slopes[at]) + " at " + text_of(at) + " where finite differences give " +
                     text_of(quotient)};
}

/// Moves the tensor that `gradient` belongs to by `length` along a pattern.
Arguments moved(Arguments arguments, const Value& gradient, int seed, double length) {
  Tensor& x = *tensors_in(arguments).at(std::stoul(gradient.key));
  x = x + length * pattern(x.shape(), x.dtype(), seed);
  return arguments;
}

/// The slope of the loss along one direction for each operand.
void compare_first_order(const Subject& subject, const Arguments& point, const Value& wanted, const Results& weights) {
  const std::string way = "gradient in f64";
  const Results gradients = run_eagerly(way, Derivative{subject, wanted, weights}, point);
  for (int index = 0; const Value& item : wanted.items) {
    const int seed = std::stoi(item.key) + 5;
    const auto loss_at = [&](double length) {
      return loss_of(run_eagerly(way, subject, moved(point, item, seed, length)), weights);
    };
    const Tensor& gradient = gradients[index++];
    compare_with_difference(way + ": the slope for tensor " + item.key,
                            sum(pattern(gradient.shape(), gradient.dtype(), seed) * gradient), loss_at(step),
                            loss_at(-step));
  }
}

/// The gradient of the weighted gradients is, as the Hessian is symmetric, their slope along those weights.
void compare_second_order(const Subject& subject, const Arguments& point, const Value& wanted, const Results& weights,
                          std::span<const DynamicSizes> choices) {
  const Derivative first{subject, wanted, weights};
  const auto gradients_at = [&](double length) {
    Arguments arguments = point;
    for (int seed = 0; const Value& item : wanted.items) arguments = moved(arguments, item, seed++, length);
    return run_eagerly("gradient in f64", first, arguments);
  };
  const Results ahead = gradients_at(step);
  const Results behind = gradients_at(-step);
  Derivative second{first, wanted, weights_for(ahead)};
  run_all_ways("second derivative", second, point, choices.last(1), [&](const std::string& way, const Results& found) {
    for (int index = 0; index < found.size(); ++index)
      compare_with_difference(way + ": result " + text_of(index), found[index], ahead[index], behind[index]);
  });
}

}  // namespace

void check_gradients(const Subject& subject, const Case& expected, std::span<const DynamicSizes> choices) {
  if (expected.gradients.items.empty()) return;
  compare_with_pytorch(subject, expected, choices);
  if (expected.smooth_order == 0) return;
  Arguments point = expected.arguments;
  for (Tensor* x : tensors_in(point))
    if (is_real(*x)) *x = x->to(DType::f64);
  const Results weights = weights_for(run_eagerly("in f64", subject, point));
  compare_first_order(subject, point, expected.gradients, weights);
  if (expected.smooth_order > 1) compare_second_order(subject, point, expected.gradients, weights, choices);
}

void check_refusal_under_grad(const Subject& subject, const Case& expected, std::span<const DynamicSizes> choices) {
  Value wanted;
  for (int place = 0; const Tensor& x : tensors_of(expected.arguments)) {
    if (is_real(x)) wanted.items.emplace_back().key = std::to_string(place);
    ++place;
  }
  if (wanted.items.empty()) return;
  Derivative derivative{subject, wanted, {}};
  const auto require_refusal = [&](const std::string& way, const auto& action) {
    if (error_of(action) == "no error")
      throw Mismatch{"gradient, " + way + ": answered, though PyTorch says: " + expected.refusal.value_or("")};
  };
  require_refusal("eager", [&] { return derivative.clone()->call(expected.arguments); });
  for (const DynamicSizes& dynamic : choices)
    require_refusal(dynamic.empty() ? "bytecode" : "bytecode, dynamic sizes",
                    [&] { return run_bytecode(derivative, expected.arguments, dynamic); });
}

}  // namespace wick::test::conformance
