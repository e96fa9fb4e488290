// Random models equal their eager calls. `test/build/check unrolled` builds this file for other seeds.
#include <map>
#include <memory>

#include "random_model.hpp"
#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/instruction_sets.hpp"

#ifndef FIRST_SEED
#define FIRST_SEED 0
#endif

using namespace wick;
using namespace wick::test;

namespace {

template <int Seed>
void check_seed() {
  CAPTURE(Seed);
  for (const std::string name : instruction_sets) {
    CAPTURE(name);
    const InstructionSetCap cap{name.c_str()};
    const auto model = std::make_unique<Unrolled<random_graph<Seed>>>(random_model<Seed>());
    CHECK(count_differences<Seed>(*model) == 0);
    const std::array<float, 192> x{};
    std::array<float, static_cast<std::size_t>(random_graph<Seed>.output_shape(0).numel())> y{};
    CHECK(count_allocations([&] { return (*model)(x, y), model->reset(); }) == 0);
    CHECK(count_differences<Seed>(*model) == 0);
  }
}

}  // namespace

TEST_CASE("random models equal eager calls on every instruction set, and allocate nothing") {
  check_seed<FIRST_SEED>();
  check_seed<FIRST_SEED + 1>();
  check_seed<FIRST_SEED + 2>();
}

#if FIRST_SEED == 0
TEST_CASE("the first random models reach every kind of step and every route of the product") {
  using detail::kernels::FixedKind;
  using detail::kernels::FixedPlace;
  std::map<std::string, int> counts;
  for (const auto* plan : {&plan_of<random_graph<0>>, &plan_of<random_graph<1>>, &plan_of<random_graph<2>>}) {
    for (const auto& step : std::span{plan->steps.items, static_cast<std::size_t>(plan->steps.count)}) {
      const detail::kernels::FixedKernel& kernel = step.kernel;
      const auto count = [&](const char* name, bool holds) { counts[name] += holds ? 1 : 0; };
      count("vector map", kernel.kind == FixedKind::map && kernel.uses_vectors());
      count("plain map", kernel.kind == FixedKind::map && !kernel.uses_vectors());
      count("vector row", kernel.kind == FixedKind::row && kernel.uses_vectors());
      count("plain row", kernel.kind == FixedKind::row && !kernel.uses_vectors());
      count("LSTM cell", kernel.op == detail::Op::lstm_update);
      count("GRU cell", kernel.op == detail::Op::gru_update);
      count("read of a ring", kernel.kind == FixedKind::read_ring);
      count("write to a ring", kernel.kind == FixedKind::write_ring);
      count("cond", kernel.kind == FixedKind::cond);
      count("scan", kernel.kind == FixedKind::scan);
      if (kernel.kind != FixedKind::product) continue;
      const auto& [c, a, b, bias, residual, flag] = kernel.operands;
      const bool is_narrow = kernel.count <= 4 && kernel.count != 3 && kernel.depth >= 4;
      count("interleaved product", is_narrow && a.step == 1 && b.row == kernel.count);
      count("product that skips zeros", flag.is_given && kernel.count >= 64);
      count("product of one row", kernel.rows == 1 && kernel.count > 4 && !flag.is_given);
      count("product with a last, lower tile", kernel.rows > 6 && kernel.rows % 2 != 0 && kernel.count > 8);
      count("product with a part of a vector", kernel.count > 4 && kernel.count % 4 != 0);
      count("product with whole bands", kernel.rows > 1 && kernel.count >= 64);
      count("product with several sets of sums", kernel.rows == 1 && kernel.depth >= 8 && !is_narrow && !flag.is_given);
      count("product in a loop", kernel.loops.rank > 0);
      count("product with a strided left side", a.step != 1);
      count("product with a temporary", step.places[2].space == FixedPlace::memory);
      count("product with an input", step.places[2].space == FixedPlace::first_port);
      count("product with a bias", bias.is_given);
      count("product with a residual", residual.is_given);
      count("product with a clamp", std::isfinite(kernel.setting(0)));
    }
  }
  for (const auto& reached : counts) {
    INFO(reached.first);
    CHECK(reached.second > 0);
  }
}
#endif
