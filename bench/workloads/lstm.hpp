// A recurrent audio effect, which takes one sample a call.
#pragma once

#include <wick/wick.hpp>

namespace workloads {

struct Lstm {
  wick::nn::LSTMCell cell{1, 32};
  wick::nn::Linear head{32, 1};
  wick::State h{1, 32};
  wick::State c{1, 32};
  WICK_MODULE(Lstm, cell, head, h, c);

  constexpr wick::Tensor forward(wick::Tensor x) {
    const auto [next_h, next_c] = cell(x, {h, c});
    h = next_h;
    c = next_c;
    return head(next_h);
  }
};

inline constexpr auto sample = wick::spec<float, 1, 1>;

}  // namespace workloads
