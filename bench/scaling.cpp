// Shows that tracing, lowering and loading are linear: ten times the instructions cost about ten times as much.
// Times are the process's CPU time, and the best of several rounds. Memory is the peak of the heap above its start.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <limits>
#include <new>
#include <string>

#include <malloc.h>
#include <unistd.h>

#include <wick/wick.hpp>

namespace {

std::size_t heap_bytes = 0;
std::size_t peak_heap_bytes = 0;

void* counted(void* memory) {
  if (memory == nullptr) throw std::bad_alloc{};
  heap_bytes += malloc_usable_size(memory);
  peak_heap_bytes = std::max(peak_heap_bytes, heap_bytes);
  return memory;
}

[[gnu::noinline]] void release(void* memory) {
  heap_bytes -= malloc_usable_size(memory);
  std::free(memory);
}

}  // namespace

// The standard library's other forms call these.
void* operator new(std::size_t size) { return counted(std::malloc(size)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return counted(memalign(static_cast<std::size_t>(alignment), size));
}
void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::size_t) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { release(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { release(memory); }

namespace {

namespace nn = wick::nn;
using wick::Tensor;

struct Chain {
  int steps;
  WICK_MODULE(Chain, steps);

  Tensor forward(Tensor x) const {
    for (int step = 0; step < steps; ++step) x = tanh(x * (1.0 + step)) + x;
    return x;
  }
};

template <class Norm>
struct NormedLayer {
  nn::Linear layer{8, 8};
  Norm norm{8};
  WICK_MODULE(NormedLayer, layer, norm);

  Tensor forward(const Tensor& x) const { return x + relu(norm(layer(x))); }
};

struct Counter {
  wick::State total{1, 8};
  WICK_MODULE(Counter, total);

  Tensor forward(const Tensor& x) {
    const Tensor before = total;
    total = before + x;
    return x - before;
  }
};

template <class Layer>
struct Stack {
  std::vector<Layer> layers;
  WICK_MODULE(Stack, layers);

  explicit Stack(int steps) : layers(static_cast<std::size_t>(steps)) {}

  Tensor forward(Tensor x) {
    for (Layer& layer : layers) x = layer(x);
    return x;
  }
};

struct Branches {
  int steps;
  WICK_MODULE(Branches, steps);

  Tensor forward(Tensor x) const {
    for (int step = 0; step < steps; ++step) x = wick::cond(x.sum() > 0.0, [&] { return tanh(x); }, [&] { return -x; });
    return x;
  }
};

/// Each step has sizes of its own: a sum and a quotient.
struct DynamicSizes {
  int steps;
  WICK_MODULE(DynamicSizes, steps);

  Tensor forward(Tensor x) const {
    for (int step = 0; step < steps; ++step) {
      const Tensor longer = pad(x, {0, 0, 0, step + 1});
      x = x + longer.narrow(0, 0, longer.size(0) / 3).sum();
    }
    return x;
  }
};

struct Cost {
  double seconds = std::numeric_limits<double>::infinity();
  double bytes = 0;
};

/// Runs `work`, and keeps its cost if that is the lowest so far.
template <class Work>
auto measure(Cost& cost, Work work) {
  const std::size_t before = peak_heap_bytes = heap_bytes;
  const std::clock_t start = std::clock();
  auto result = work();
  cost.seconds = std::min(cost.seconds, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  cost.bytes = static_cast<double>(peak_heap_bytes - before);
  return result;
}

constexpr const char* stages[] = {"trace", "lower", "load"};

struct Costs {
  Cost stage[std::size(stages)];
  double instructions = 0;
};

template <class M>
void build(Costs& costs, int steps, const wick::Spec& input) {
  M net{steps};
  wick::initialize(net, /*seed=*/0);
  const wick::Graph graph = measure(costs.stage[0], [&] { return wick::trace(net, input); });
  const wick::Program program = measure(costs.stage[1], [&] { return wick::compile(net, graph); });
  costs.instructions = static_cast<double>(program.methods()[0].code().instructions.size());

  const std::string path = std::filesystem::temp_directory_path() / ("scaling-" + std::to_string(getpid()) + ".wick");
  program.save(path);
  measure(costs.stage[2], [&] {
    const wick::Result<wick::Program> loaded = wick::Program::load(path);
    std::filesystem::remove(path);
    if (!loaded) throw std::runtime_error{loaded.status().message()};
    return wick::Instance{*loaded};
  });
}

/// Caches and containers that double put a linear cost somewhat above 10. A quadratic one is near 100.
constexpr double highest_ratio = 25;

/// Prints a row for each stage, and returns whether all are linear.
template <class M>
bool compare(const char* name, const wick::Spec& input) {
  constexpr int sample_steps = 200;
  Costs sample, small, large;
  build<M>(sample, sample_steps, input);
  const auto steps = static_cast<int>(10'000 * sample_steps / sample.instructions);
  for (int round = 0; round < 3; ++round) {
    build<M>(small, steps, input);
    build<M>(large, 10 * steps, input);
  }
  std::printf("%s: %.0f and %.0f instructions\n", name, small.instructions, large.instructions);
  bool is_linear = true;
  for (std::size_t index = 0; index < std::size(stages); ++index) {
    const Cost& few = small.stage[index];
    const Cost& many = large.stage[index];
    const double time = many.seconds / few.seconds;
    const double memory = many.bytes / few.bytes;
    const bool passes = std::max(time, memory) <= highest_ratio;
    std::printf("  %-6s %7.1f ms %8.1f ms  x%-5.1f %7.1f MB %7.1f MB  x%.1f%s\n", stages[index], 1e3 * few.seconds,
                1e3 * many.seconds, time, few.bytes / 1e6, many.bytes / 1e6, memory, passes ? "" : "  NOT LINEAR");
    is_linear &= passes;
  }
  std::fflush(stdout);
  return is_linear;
}

}  // namespace

/// An argument names the only shape of graph to measure.
int main(int argc, char** argv) {
  constexpr wick::Spec row = wick::spec<float, 1, 8>;
  constexpr wick::Spec rows = wick::spec<float, wick::dim("rows", 16), 8>;
  const struct {
    const char* name;
    bool (*compare)(const char*, const wick::Spec&);
    wick::Spec input;
  } shapes[] = {{"chain", compare<Chain>, row},
                {"modules", compare<Stack<NormedLayer<nn::LayerNorm>>>, row},
                {"folding", compare<Stack<NormedLayer<nn::BatchNorm1d>>>, row},
                {"states", compare<Stack<Counter>>, row},
                {"branches", compare<Branches>, row},
                {"sizes", compare<DynamicSizes>, rows}};

  // Otherwise only the large graphs would get fresh pages from the system in every round.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
  int measured = 0;
  bool is_linear = true;
  for (const auto& shape : shapes) {
    if (argc > 1 && std::string_view{argv[1]} != shape.name) continue;
    is_linear &= shape.compare(shape.name, shape.input);
    ++measured;
  }
  if (measured == 0) std::fputs("usage: scaling [chain | modules | folding | states | branches | sizes]\n", stderr);
  return measured > 0 && is_linear ? 0 : 1;
}
