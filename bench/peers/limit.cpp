// A limit of one core, which takes its turns like a contestant: limit INSTRUCTION_SET, or limit BYTES
//
// Its first line is the operations that a call does, or the bytes that it reads from memory.
#include <array>
#include <cctype>

#include <wick/platform/cpu.hpp>
#include <wick/platform/storage.hpp>

#include "../peak.hpp"
#include "worker.hpp"

namespace {

// g++ would keep a vector that is wider than the registers in memory.
#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif
using Vector [[gnu::vector_size(vector_bytes)]] = float;
using Line = std::array<Vector, 64 / vector_bytes>;

/// One stream would leave the prefetchers half idle, and small pages would stop them at every 4 KB.
void read_memory(std::size_t bytes) {
  const std::size_t streams = wick::detail::kernels::this_cpu().streams;
  const std::size_t length = bytes / sizeof(Line) / streams | 1;
  const auto storage = wick::detail::Storage::allocate(streams * length * sizeof(Line));
  if (!storage) throw std::bad_alloc{};
  auto* const memory = reinterpret_cast<Line*>(storage->data());
  for (std::size_t at = 0; at < streams * length; ++at) memory[at].fill(Vector{} + 1);
  float result = 0;
  auto read = [&] {
    Line sum{};
    for (std::size_t at = 0; at < length; ++at)
      for (std::size_t stream = 0; stream < streams; ++stream)
        for (std::size_t part = 0; part < sum.size(); ++part) sum[part] += memory[stream * length + at][part];
    for (const Vector& part : sum)
      for (int lane = 0; lane < vector_bytes / 4; ++lane) result += part[lane];
    return std::span<const float>{&result, 1};
  };
  bench::serve(std::to_string(streams * length * sizeof(Line)), read);
}

void work(const bench::Arguments& arguments) {
  if (std::isdigit(arguments[0][0])) return read_memory(std::stoull(arguments[0]));
  const bench::Peak peak = bench::peak_of(arguments[0]);
  if (peak.run == nullptr) throw std::runtime_error{"the peak of this processor is not measured"};
  auto multiply = [&] {
    peak.run();
    return std::span<const float>{};
  };
  bench::serve(std::to_string(peak.operations), multiply);
}

}  // namespace

int main(int argc, char** argv) { return bench::run(argc, argv, 1, work); }
