// The suite as a whole: that it is large, that it covers the manual, and that it can fail.
#include <cstdlib>
#include <set>

#include "conformance/family.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/instruction_sets.hpp"
#include "support/paths.hpp"

namespace wick::test::conformance {
namespace {

/// The names in the first column of the manual's tables. test/build/operators.py holds them equal to the headers'.
std::set<std::string> documented_names() {
  const std::string page = read_file(source_folder() / "docs/operators.md");
  std::istringstream lines{page.substr(0, page.find("## Between tensors and C++"))};
  std::set<std::string> names;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("| `")) continue;
    std::istringstream cell{line.substr(0, line.find(" |"))};
    for (std::string code; std::getline(cell, code, '`') && std::getline(cell, code, '`');)
      names.insert(code.substr(0, code.find_first_of("({<")));
  }
  return names;
}

std::string documented_name(const Case& subject) {
  const bool is_layer = subject.construction.map.kind == Value::Kind::map;
  return (is_layer ? "nn::" : "") + subject.name.substr(0, subject.name.find('.'));
}

Case sum_of(const Tensor& a, const Tensor& b, const Tensor& expected) {
  Case subject;
  for (const Tensor& operand : {a, b}) {
    std::vector<Value>& items = subject.arguments.map.items;
    items.push_back({Value::Kind::tensor, std::to_string(items.size()), {}, {}, operand, {}});
  }
  subject.results = {expected};
  return subject;
}

/// A sum that is wrong only where `is_wrong`.
Tensor flawed_sum(const Arguments& a, bool is_wrong) { return a[0] + a[1] + (is_wrong ? 1 : 0); }

/// For a case with one element, whose weight in the loss is -13/8.
Case with_gradient(Case subject, double slope, int smooth_order) {
  subject.gradients.items.push_back({Value::Kind::tensor, "0", {}, {}, tensor({-1.625 * slope}), {}});
  subject.smooth_order = smooth_order;
  return subject;
}

/// Zero, but with a slope of 1.
Tensor false_slope(const Tensor& x) { return x - detach(x); }

}  // namespace

TEST_CASE("conformance: there are at least 1,500 cases, and some for every operator and layer of the manual") {
  std::size_t count = 0;
  std::set<std::string> covered;
  std::string sources;
  for (const auto& file : std::filesystem::directory_iterator{source_folder() / "test/conformance"})
    if (file.path().extension() == ".cpp") sources += read_file(file.path());
  for (const std::string& family : families()) {
    CHECK_MESSAGE(mentions(sources, "TEST_CASE(\"conformance: " + family + '"'), "no test runs the family ", family);
    for (const Case& subject : read_family(family)) {
      ++count;
      covered.insert(documented_name(subject));
    }
  }
  CHECK(count >= 1500);
  const std::set<std::string> names = documented_names();
  CHECK(names.contains("nn::Linear"));
  for (const std::string& name : names) CHECK_MESSAGE(covered.contains(name), name, " has no case");
}

TEST_CASE("D11: conformance: every differentiable operator and layer of the manual has gradients to match") {
  // Their results are not real, or depend on no real operand. PyTorch differentiates neither `floor_divide` nor
  // `detach`.
  const std::set<std::string> exempt = {"all",
                                        "any",
                                        "arange",
                                        "argmax",
                                        "argmin",
                                        "argsort",
                                        "bitwise_and",
                                        "bitwise_not",
                                        "bitwise_or",
                                        "bitwise_xor",
                                        "detach",
                                        "eq",
                                        "eye",
                                        "floor_divide",
                                        "full",
                                        "full_like",
                                        "ge",
                                        "gt",
                                        "isfinite",
                                        "isinf",
                                        "isnan",
                                        "le",
                                        "linspace",
                                        "logical_and",
                                        "logical_not",
                                        "logical_or",
                                        "logical_xor",
                                        "lt",
                                        "ne",
                                        "nonzero",
                                        "one_hot",
                                        "ones",
                                        "ones_like",
                                        "zeros",
                                        "zeros_like",
                                        "bartlett_window",
                                        "blackman_window",
                                        "hamming_window",
                                        "hann_window"};
  std::set<std::string> differentiated;
  std::set<std::string> twice;
  for (const std::string& family : families()) {
    for (const Case& subject : read_family(family)) {
      if (!subject.gradients.items.empty()) differentiated.insert(documented_name(subject));
      if (subject.smooth_order == 2) twice.insert(documented_name(subject));
    }
  }
  for (const std::string& name : documented_names()) {
    CHECK_MESSAGE(differentiated.contains(name) != exempt.contains(name), name, " must have gradients, or be exempt");
    if (differentiated.contains(name) && !name.starts_with("nn::"))
      CHECK_MESSAGE(twice.contains(name), name, " has no case that is smooth enough for finite differences");
  }
}

TEST_CASE("conformance: the harness notices a wrong gradient") {
  const Case sum = sum_of(tensor({1.0}), tensor({2.0}), tensor({3.0}));
  CHECK(fault_of(OPERATOR("", a[0] + a[1]), with_gradient(sum, 1, 2)).empty());
  CHECK_CONTAINS(fault_of(OPERATOR("", a[0] + a[1]), with_gradient(sum, 1.000001, 0)), "gradient, eager");
  CHECK_CONTAINS(fault_of(OPERATOR("", a[0] + a[1] + false_slope(a[0])), with_gradient(sum, 2, 1)),
                 "where finite differences give");
  const Entry curved = OPERATOR("", a[0] + a[1] + square(false_slope(a[0])));
  CHECK(fault_of(curved, with_gradient(sum, 1, 1)).empty());
  CHECK_CONTAINS(fault_of(curved, with_gradient(sum, 1, 2)), "second derivative");
}

TEST_CASE("V12, V35: conformance: the harness notices a wrong derivative at a NaN, at a kink and in a tail") {
  const Entry sum = OPERATOR("", a[0] + a[1]);
  const Tensor nan = tensor({std::numeric_limits<double>::quiet_NaN()});
  Case at_nan = with_gradient(sum_of(nan, tensor({2.0}), nan), nan.item<double>(), 0);
  CHECK_CONTAINS(fault_of(sum, at_nan), "gradient, eager");
  at_nan.may_give_limits = true;
  CHECK(fault_of(sum, at_nan).empty());

  Case at_kink = with_gradient(sum_of(tensor({1.0}), tensor({2.0}), tensor({3.0})), 1, 0);
  at_kink.second_derivatives = with_gradient({}, 0, 0).gradients;
  CHECK(fault_of(sum, at_kink).empty());
  CHECK_CONTAINS(fault_of(OPERATOR("", a[0] + a[1] + square(false_slope(a[0]))), at_kink), "second derivative");

  const Entry flat = OPERATOR("", detach(a[0]) + a[1]);
  Case in_tail = with_gradient(sum_of(tensor({1.0}), tensor({2.0}), tensor({3.0})), 1e-20, 0);
  CHECK(fault_of(flat, in_tail).empty());
  in_tail.is_in_tails = true;
  CHECK_CONTAINS(fault_of(flat, in_tail), "gradient, eager");
}

TEST_CASE("conformance: the harness notices a fault in any one way of running") {
  const Case subject = sum_of(floats({1, 2}), floats({3, 4}), floats({4, 6}));
  CHECK(fault_of(OPERATOR("", flawed_sum(a, false)), subject).empty());
  const Entry on_one_set =
      OPERATOR("", flawed_sum(a, std::string_view{std::getenv("WICK_ISA")} == instruction_sets[1]));
  CHECK_CONTAINS(fault_of(on_one_set, subject), (std::string{"eager, "} + instruction_sets[1]).c_str());
  CHECK_CONTAINS(fault_of(OPERATOR("", flawed_sum(a, is_tracing())), subject), "bytecode, passes off");
  CHECK_CONTAINS(fault_of(OPERATOR("", flawed_sum(a, a[0].size(0).is_symbolic())), subject),
                 "bytecode, every size dynamic");
  CHECK_CONTAINS(
      fault_of(OPERATOR("", flawed_sum(a, a[0].size(0).is_symbolic() && !a[1].size(0).is_symbolic())), subject),
      "frozen weights");
}

TEST_CASE("conformance: the harness notices each kind of difference") {
  const Entry sum = OPERATOR("", a[0] + a[1]);
  const auto fault = [&](const Tensor& actual, const Tensor& expected) {
    return fault_of(sum, sum_of(actual, zeros_like(actual), expected));
  };
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr float infinity = std::numeric_limits<float>::infinity();
  CHECK(fault(floats({1, nan, infinity}), floats({1.000001F, -nan, infinity})).empty());
  for (const auto& [actual, expected] :
       {std::pair{1.F, 1.0001F}, {nan, 1.F}, {1.F, nan}, {1e30F, infinity}, {-infinity, infinity}})
    CHECK_CONTAINS(fault(floats({0, actual}), floats({0, expected})), "at 1 where PyTorch has");
  CHECK_CONTAINS(fault(tensor({1.0}), tensor({1 + 1e-10})), "at 0");
  CHECK_CONTAINS(fault(tensor({std::int64_t{1} << 60}), tensor({(std::int64_t{1} << 60) + 1})), "at 0");
  CHECK_CONTAINS(fault(tensor({true}), tensor({false})), "where PyTorch has");
  CHECK_CONTAINS(fault(floats({1}), tensor({1.0})), "is f32[1] where PyTorch has f64[1]");
  CHECK_CONTAINS(fault(floats({1}), ones({1, 1})), "is f32[1] where PyTorch has f32[1, 1]");

  CHECK_CONTAINS(fault_of(sum, sum_of(ones({2}), ones({3}), ones({2}))), "refused");
  Case refused = sum_of(ones({2}), ones({2}), ones({2}));
  refused.refusal = "no";
  CHECK_CONTAINS(fault_of(sum, refused), "answered, though PyTorch says: no");
  CHECK_CONTAINS(fault_of(OPERATOR("", a[2]), refused), "argument 2 is missing");
}

}  // namespace wick::test::conformance
