// The gradients of many slices of one tensor.
#include <wick/autograd/tape.hpp>

#include "support/checks.hpp"

namespace {
using namespace wick;
using namespace wick::test;

struct SliceAt {
  int dim;
  int start;
  int length;
};

/// Apart, touching, equal and overlapping, along both dimensions of [4, 6].
constexpr SliceAt slices_at[] = {{1, 4, 2}, {1, 0, 1}, {1, 1, 2}, {1, 1, 2}, {1, 2, 3},  {1, 0, 6},
                                 {0, 3, 1}, {0, 1, 1}, {0, 1, 2}, {0, 0, 0}, {1, -2, 1}, {0, -4, 1}};

Tensor weighted_slices(const Tensor& x) {
  Tensor total = square(x.slice(1, 1, 6, 2)).sum();
  for (int weight = 1; const auto& [dim, start, length] : slices_at) {
    const Tensor part = length == 1 ? x.select(dim, start) : x.narrow(dim, start, length);
    total += (square(part).sum() + square(x.slice(dim, start, start + length)).sum()) * weight++;
  }
  return total;
}

struct SliceDerivatives {
  WICK_MODULE(SliceDerivatives);
  std::pair<Tensor, Tensor> forward(const Tensor& x) const {
    const auto first = grad(weighted_slices);
    return {first(x), grad([&](const Tensor& y) { return first(y).sum(); })(x)};
  }
};

TEST_CASE("V39: the gradients of slices add up, wherever they lie") {
  std::vector<double> first;
  std::vector<double> second;
  for (int at = 0; at < 24; ++at) {
    double weights = at % 2;
    for (int weight = 1; const auto& [dim, start, length] : slices_at) {
      const int offset = (dim == 0 ? at / 6 : at % 6) - (start < 0 ? start + (dim == 0 ? 4 : 6) : start);
      if (offset >= 0 && offset < length) weights += 2 * weight;
      ++weight;
    }
    first.push_back(2 * weights * at);
    second.push_back(2 * weights);
  }
  const auto check = [&](auto& run) {
    const auto found = run.template run<std::pair<Tensor, Tensor>>(arange(24.0).reshape({4, 6}));
    CHECK(found.first == Elements{first, Shape{4, 6}});
    CHECK(found.second == Elements{second, Shape{4, 6}});
  };
  in_every_way(SliceDerivatives{}, check, spec<float, 4, 6>);
  in_every_way(SliceDerivatives{}, check, spec<float, dim("n", 5), 6>);
}

/// How many elements the operators write for the eager gradient of `loss`, at `steps` rows.
std::int64_t elements_written(Tensor (*loss)(const Tensor&), int steps) {
  detail::Tape<> everything{detail::Tape<>::Kind::region};
  grad(loss)(ones({steps, 1, 32}));
  everything.stop();
  std::int64_t count = 0;
  for (const detail::TapeEntry& entry : everything.take_entries()) count += entry.results[0].shape().numel();
  return count;
}

Tensor lstm_loss(const Tensor& x) {
  nn::LSTM lstm{32, 2, {.bidirectional = true}};
  initialize(lstm);
  return std::get<0>(lstm(x)).sum();
}

TEST_CASE("V39: the work of an eager gradient is linear in the number of steps") {
  using Loss = Tensor (*)(const Tensor&);
  const Loss losses[] = {
      lstm_loss,
      [](const Tensor& x) { return stack(x.unbind()).sum(); },
      [](const Tensor& x) { return cat(x.split(2)).sum(); },
      [](const Tensor& x) { return grad([](const Tensor& y) { return square(stack(y.unbind())).sum(); })(x).sum(); },
  };
  for (const Loss loss : losses) CHECK(elements_written(loss, 32) <= 4 * elements_written(loss, 8) + 32);
}

}  // namespace
