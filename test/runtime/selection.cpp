// Selective builds: which operators a graph or a program needs, and a runtime that has no others.
#include <sstream>

#include <wick/kernels/only.hpp>
#include <wick/runtime/linked.hpp>

#include "support/checks.hpp"
#include "support/instruction_sets.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct Classifier {
  nn::Linear fc{4, 3};
  WICK_MODULE(Classifier, fc);
  constexpr Tensor forward(const Tensor& x) const { return softmax(relu(fc(x)), -1); }
};

constexpr Selection classifier = operators_of(static_trace<Classifier, spec<float, 2, 4>>);
static_assert(classifier == Selection{"linear", "relu", "softmax", "fused_linear", "full"});
static_assert((classifier | Selection{"tanh"}).size() == 6 && !classifier.contains("tanh"));

Result<Program> relink(const Program& program, const Catalogue& catalogue) {
  return detail::link(detail::image_of(program), {}, {}, {}, catalogue);
}

TEST_CASE("a selective runtime gives the bits of the whole one, and names the operator that it lacks") {
  Classifier net;
  initialize(net, 1);
  const Program program = compile(net, spec<float, 2, 4>);
  CHECK((std::ostringstream{} << operators_of(program)).str() == R"({"softmax", "fused_linear"})");

  const Tensor x = arange(8).reshape({2, 4}).to(DType::f32);
  Instance whole{program};
  Instance small{detail::value_or_raise(relink(program, only<classifier>))};
  CHECK(equal(small.run(x), whole.run(x)));
  CHECK_CONTAINS(relink(program, only<Selection{"fused_linear"}>).status().message(),
                 "needs the operator softmax, which this runtime was built without");
  CHECK_CONTAINS(relink(program, only<Selection{}>).status().message(), "needs the operator fused_linear");
}

TEST_CASE("a selection without \"f64\" still computes f64, and one that is made for an f64 program has the name") {
  const auto net = [](const Tensor& x, const Tensor& weight) { return softmax(relu(linear(x, weight)), -1); };
  const Tensor x = sin(arange(60).reshape({3, 20}).to(DType::f64));
  const Tensor weight = cos(arange(180).reshape({9, 20}).to(DType::f64));
  const Program program = compile(net, x, weight);
  CHECK((std::ostringstream{} << operators_of(program)).str() == R"({"linear", "softmax", "relu", "f64"})");
  CHECK(operators_of(trace(net, x, weight)).has_fast_f64);

  const Tensor expected = softmax(relu((x.unsqueeze(1) * weight).sum(-1)), -1);
  Instance slow{detail::value_or_raise(relink(program, only<classifier>))};
  Instance fast{detail::value_or_raise(relink(program, only<(classifier | Selection{"f64"})>))};
  CHECK(allclose(slow.run(x, weight), expected, 1e-13, 0));
  CHECK(allclose(fast.run(x, weight), expected, 1e-13, 0));
}

TEST_CASE("a selective runtime falls back on the best instruction set that it has") {
  const auto chosen = [](const Catalogue& catalogue, const char* highest) {
    const InstructionSetCap cap{highest};
    return std::string{(*detail::kernels::choose_simd(catalogue))->name()};
  };
  CHECK(chosen(only<classifier.with_instruction_sets({})>, "") == "portable");
  CHECK(chosen(only<classifier.with_instruction_sets({"avx2"})>, "sse2") == "portable");
  constexpr Selection several =
      (classifier | Selection{"sqrt"}).with_instruction_sets({"sse2", "avx2", "neon", "simd128"});
  CHECK(chosen(only<several>, "avx512") == chosen(detail::kernels::whole_catalogue(), "avx2"));
#ifdef __aarch64__
  CHECK(chosen(only<classifier.with_instruction_sets({"neon"})>, "") == "neon");
  static_assert(classifier.with_instruction_sets({"sse2", "avx512"}) == classifier.with_instruction_sets({}));
#else
  static_assert(classifier.with_instruction_sets({"neon"}) == classifier.with_instruction_sets({}));
#endif
}

#ifdef __x86_64__
TEST_CASE("the instruction set is the one that the compiler's own test of the CPU finds") {
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 =
      __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  CHECK(std::string{instruction_sets.back()} == (!avx2 ? "sse2" : avx512 ? "avx512" : "avx2"));
  CHECK((std::string{integer_instruction_sets.back()} == "avx512_vnni") ==
        (avx512 && __builtin_cpu_supports("avx512vnni")));
}
#endif

/// Lowering or a pass brings in an operator for each of these methods.
struct Rewritten {
  nn::Linear fc{4, 4};
  nn::BatchNorm1d norm{4};
  WICK_MODULE(Rewritten, fc, norm);

  Tensor operator()(int which, const Tensor& x) {
    if (which == 0) return norm(fc(x));
    if (which == 1) return x.transpose(0, 1);
    const auto step = [](const Tensor& carry, const Tensor& row) { return std::pair{tanh(carry), exp(row)}; };
    return scan(step, zeros({}), x).second;
  }
};

struct Chooser {
  Rewritten all;
  int which = 0;
  WICK_MODULE(Chooser, all, which);
  Tensor forward(const Tensor& x) { return all(which, x); }
};

TEST_CASE("the operators of a graph are enough for its program, with the passes and without") {
  for (const int which : {0, 1, 2}) {
    for (const int rows : {1, 3}) {
      Chooser net{.all = {}, .which = which};
      initialize(net, 1);
      const Graph graph = trace(net, Spec{DType::f32, Shape{rows, 4}});
      const Selection promised = operators_of(graph);
      CHECK(promised.size() < 12);
      for (const bool optimize : {false, true})
        CHECK((promised | operators_of(compile(net, graph, CompileOptions{.optimize = optimize}))) == promised);
    }
  }
}

}  // namespace
