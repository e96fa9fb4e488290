// What the two sides of the benchmark of `Unrolled` share. Each side is a file with compiler flags of its own.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "../peers/worker.hpp"

namespace bench {

/// A model's weights by their paths, row-major.
using Weights = std::map<std::string, std::vector<float>>;

/// Makes `calls` calls, on one block of inputs after another, and writes their results likewise.
using Calls = std::function<void(const float* x, float* y, std::size_t calls)>;

template <std::size_t Inputs, std::size_t Results, class Call>
Calls repeated(Call call) {
  return [call](const float* x, float* y, std::size_t calls) {
    for (; calls > 0; --calls, x += Inputs, y += Results) {
      call(x, y);
      observe(y);
    }
  };
}

// Each gives Eigen's code for a model on so many samples a call. Where there are several ways, the fastest counts.
template <int Hidden, int Samples>
std::vector<Calls> eigen_lstm(const Weights& weights);
template <int Hidden, int Samples>
std::vector<Calls> eigen_gru(const Weights& weights);
template <int Samples, int... Sizes>
std::vector<Calls> eigen_mlp(const Weights& weights);

}  // namespace bench
