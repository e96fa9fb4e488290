// imported FOLDER, which test/import/large.py wrote. It times imported models against the examples' hand-written ones,
// in short rounds that take turns, and shows how importing grows with a model. It fails if either misses its target.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <wick/import.hpp>

#include "../examples/resnet18/model.hpp"
#include "../examples/sentence_embedding/model.hpp"

namespace {

namespace fs = std::filesystem;
using Tensors = std::vector<wick::Tensor>;

constexpr double allowed_slowdown = 1.05;
constexpr double allowed_growth = 15;  // For ten times the nodes.

template <class Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

/// Both are compiled for `specs`.
template <class M, class... Specs>
bool compare(M own, const fs::path& folder, const Tensors& inputs, const Specs&... specs) {
  wick::initialize(own, 0);
  std::vector<std::pair<std::string, wick::Instance>> instances;
  instances.emplace_back("", wick::compile(own, specs...));
  for (const char* file : {"exported.pt2", "decomposed.pt2", "dynamo.onnx", "traced.onnx"})
    instances.emplace_back(file, wick::compile(wick::import_model(folder / file), specs...));
  std::vector<wick::View> views;
  for (const wick::Tensor& input : inputs) views.push_back(input.view());
  std::vector<double> best(instances.size(), 1e9);
  for (int round = 0; round < 40; ++round) {
    for (std::size_t index = 0; auto& [name, instance] : instances) {
      const wick::Method method = instance.program().methods()[0];
      for (int call = 0; call < 3; ++call)
        best[index] = std::min(best[index], seconds_of([&, &instance = instance] {
                                 if (const wick::Status status = instance.invoke(method, views); !status)
                                   throw wick::Error{status.message()};
                               }));
      ++index;
    }
  }
  std::printf("%-9s %6lld elements, by hand %7.3f ms:", folder.filename().c_str(),
              static_cast<long long>(inputs[0].shape().numel()), best[0] * 1e3);
  for (std::size_t index = 1; index < best.size(); ++index)
    std::printf("  %s x%.2f", instances[index].first.c_str(), best[index] / best[0]);
  std::printf("\n");
  return std::ranges::max(best) <= best[0] * allowed_slowdown;
}

/// The CPU seconds and the peak megabytes of a process that imports the file and traces it, or without one does
/// nothing.
std::pair<double, double> cost_of_importing(const fs::path& file) {
  if (::fork() == 0) {
    if (!file.empty()) static_cast<void>(wick::trace(wick::import_model(file), wick::spec<float, 1, 4>));
    ::_exit(0);
  }
  int status = 0;
  rusage usage{};
  if (::wait4(-1, &status, 0, &usage) < 0 || status != 0) throw wick::Error{file.string() + " was not imported"};
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * 1e-6;
  };
  return {seconds(usage.ru_utime) + seconds(usage.ru_stime), static_cast<double>(usage.ru_maxrss) / 1024};
}

bool grows_linearly(const fs::path& folder, const char* file) {
  const double idle = cost_of_importing({}).second;
  const auto [small_time, small_memory] = cost_of_importing(folder / "chain1000" / file);
  const auto [large_time, large_memory] = cost_of_importing(folder / "chain10000" / file);
  std::printf("%-13s 1,000 nodes: %.3f s, %.1f MB   10,000 nodes: %.3f s, %.1f MB\n", file, small_time,
              small_memory - idle, large_time, large_memory - idle);
  return large_time <= small_time * allowed_growth && large_memory - idle <= (small_memory - idle) * allowed_growth;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw wick::Error{"usage: imported FOLDER"};
  const fs::path folder = argv[1];
  bool is_good = true;
  for (const char* file : {"exported.pt2", "traced.onnx", "traced.ptl"}) is_good &= grows_linearly(folder, file);
  is_good &= compare(resnet::ResNet18{}, folder / "resnet18", {wick::load_npy(folder / "resnet18/input0_0.npy")},
                     wick::spec<float, 1, 3, 224, 224>);
  constexpr auto tokens = wick::spec<std::int64_t, wick::dim("batch", 4), wick::dim("tokens", 128)>;
  for (const std::string call : {"input0", "input1"}) {
    const Tensors inputs{wick::load_npy(folder / "minilm" / (call + "_0.npy")),
                         wick::load_npy(folder / "minilm" / (call + "_1.npy"))};
    is_good &= compare(minilm::SentenceEncoder{}, folder / "minilm", inputs, tokens, tokens);
  }
  return is_good ? 0 : 1;
} catch (const std::exception& error) {
  std::printf("%s\n", error.what());
  return 1;
}
