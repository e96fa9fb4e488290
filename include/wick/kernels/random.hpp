// The counter-based generator Philox4x32-10, of Salmon, Moraes, Dror and Shaw. Its bits are the same on every CPU.
#pragma once

#include <wick/kernels/element.hpp>

namespace wick::detail::kernels {

/// Consecutive blocks of one draw. A block's counter is (its number, the offset), and its key is the seed.
struct PhiloxBlocks {
  /// They are computed side by side, which compilers turn into vector code.
  static constexpr int count = 16;

  std::uint32_t words[4][count]{};

  PhiloxBlocks(std::uint64_t seed, std::uint64_t offset, std::uint64_t first) {
    for (int block = 0; block < count; ++block) {
      words[0][block] = low(first) + static_cast<std::uint32_t>(block);
      words[1][block] = high(first);
      words[2][block] = low(offset);
      words[3][block] = high(offset);
    }
    for (std::uint32_t round = 0; round < 10; ++round)
      mix(low(seed) + round * 0x9e3779b9, high(seed) + round * 0xbb67ae85);
  }

  /// An `f32` takes one word, and a wider element two.
  template <class T>
  T element(int index) const {
    if constexpr (std::is_same_v<T, float>) {
      return static_cast<float>(words[index % 4][index / 4] >> 8) * 0x1p-24f;
    } else {
      const int word = index % 2 * 2;
      const std::uint64_t bits = std::uint64_t{words[word + 1][index / 2]} << 32 | words[word][index / 2];
      if constexpr (std::is_same_v<T, double>) return static_cast<double>(bits >> 11) * 0x1p-53;
      else return static_cast<T>(bits >> 1);
    }
  }

 private:
  static std::uint32_t low(std::uint64_t bits) { return static_cast<std::uint32_t>(bits); }
  static std::uint32_t high(std::uint64_t bits) { return static_cast<std::uint32_t>(bits >> 32); }

  void mix(std::uint32_t first_key, std::uint32_t second_key) {
    for (int block = 0; block < count; ++block) {
      const std::uint64_t first = std::uint64_t{0xd2511f53} * words[0][block];
      const std::uint64_t second = std::uint64_t{0xcd9e8d57} * words[2][block];
      words[0][block] = high(second) ^ words[1][block] ^ first_key;
      words[1][block] = low(second);
      words[2][block] = high(first) ^ words[3][block] ^ second_key;
      words[3][block] = low(first);
    }
  }
};

template <class T>
bool run_philox(const Task& task) {
  constexpr int batch = sizeof(PhiloxBlocks) / sizeof(T);
  const auto seed = read<std::uint64_t>(task.data[0], 0);
  const auto offset = read<std::uint64_t>(task.data[1], 0);
  const i64 count = task.output_shape().numel();
  for (i64 done = 0; done < count; done += batch) {
    const PhiloxBlocks blocks{seed, offset, static_cast<std::uint64_t>(done / batch * PhiloxBlocks::count)};
    for (int index = 0; index < batch && done + index < count; ++index)
      write(task.output<void>(), done + index, blocks.element<T>(index));
  }
  return true;
}

constexpr Kernel philox() {
  return {[](const Task& task) -> Run {
    const DType dtype = task.output_type().dtype;
    return dtype == DType::f32 ? run_philox<float> : dtype == DType::f64 ? run_philox<double> : run_philox<i64>;
  }};
}

}  // namespace wick::detail::kernels
