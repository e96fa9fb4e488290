// States and control flow, where values that share memory must not show it.
#include "calls.hpp"

using namespace wick;
using namespace wick::test;

namespace {

struct StoresAView {
  State line{4};
  State other{4};
  WICK_MODULE(StoresAView, line, other);

  constexpr Tensor forward(const Tensor& x) {
    const Tensor shifted = slice_scatter(line, x, 0, 0, 1);
    line = flip(shifted, 0);
    other = slice_scatter(other, x, 0, 3, 4) + shifted;
    return shifted * other;
  }
};

struct UpdatesASharedSlice {
  WICK_MODULE(UpdatesASharedSlice);

  constexpr Tensor forward(const Tensor& x) const {
    const auto body = [](const Tensor& total, const Tensor& row) {
      const Tensor next = total + sum(row);
      return std::pair{next, select_scatter(row, next, 0, 0) * 2};
    };
    return scan(body, select(x, 0, 0), expand(tanh(x), {3, 4})).second;
  }
};

struct NestedScans {
  Parameter matrices{2, 5, 5};
  State last{5};
  WICK_MODULE(NestedScans, matrices, last);

  constexpr Tensor forward(const Tensor& x) {
    using Pair = std::array<Tensor, 2>;
    const auto outer = [&](const Pair& carried, const Tensor& row) {
      const auto inner = [&](const Pair& pair, const Tensor& matrix) {
        last = cond(select(row, 0, 0) > 0, [&] { return last + row; }, [&] { return flip(last, 0); });
        return std::pair{Pair{tanh(matmul(pair[1], matrix) + last), pair[0]}, pair[1]};
      };
      const auto [pair, stacked] = scan(inner, carried, Tensor{matrices});
      return std::pair{Pair{pair[1], flip(pair[0], 0)}, stacked};
    };
    const Tensor before = last;
    const auto [pair, stacked] = scan(outer, Pair{before, select(x, 0, 0)}, x);
    return side_by_side({pair[0], pair[1], stacked, before});
  }
};

struct ShortScans {
  State total{2};
  WICK_MODULE(ShortScans, total);

  constexpr Tensor forward(const Tensor& x) {
    const auto body = [&](const Tensor& carried, const Tensor& row) {
      total += row;
      return std::pair{carried * row, carried + total};
    };
    const auto [start, none] = scan(body, select(x, 0, 1), narrow(x, 0, 0, 0));
    const auto [next, one] = scan(body, start, narrow(x, 0, 0, 1));
    return side_by_side({next, none, one, total});
  }
};

struct RestartsAStream {
  nn::CausalConv1d causal{2, 3, 3, {.dilation = 7, .batch = 2}};
  WICK_MODULE(RestartsAStream, causal);

  constexpr Tensor forward(const Tensor& x) {
    cond(select(flatten(x), 0, 0) > 0.5, [&] { causal.history = 0, causal.position = 0; }, [] {});
    const Tensor first = causal(x);
    return first * causal(tanh(x));
  }
};

}  // namespace

TEST_CASE("an unrolled update stays as it was after a view of it is stored") { check_random_calls<StoresAView, 1>(); }
TEST_CASE("an unrolled scan updates a copy of a slice that its turns share") {
  check_random_calls<UpdatesASharedSlice, 4>();
}
TEST_CASE("unrolled scans nest, swap what they carry and run along weights") {
  check_random_calls<NestedScans, 3, 5>();
}
TEST_CASE("unrolled scans of no step and of one") { check_random_calls<ShortScans, 2, 2>(); }
TEST_CASE("an unrolled causal convolution runs twice, and starts again") {
  check_random_calls<RestartsAStream, 2, 2, 5>();
}
