// Times kernels on one thread. Every figure is the best of many short rounds, since a busy machine only adds time.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <wick/core/error.hpp>
#include <wick/kernels/simd/routines.hpp>
#include <wick/kernels/table.hpp>

#include "peak.hpp"

namespace {

using namespace wick;
using namespace wick::detail;

/// One f32 operator call, prepared as a program prepares it: all inputs but the first are frozen.
class Call {
 public:
  Call(const kernels::Simd* simd, Op op, const std::vector<Shape>& shapes, std::vector<i64> attributes = {})
      : attributes_{std::move(attributes)}, types_(shapes.size() + 1) {
    for (std::size_t input = 0; input < shapes.size(); ++input) types_[input].shape = shapes[input];
    for (const Type& type : types_) type_pointers_.push_back(&type);
    task_ = {.types = type_pointers_.data(),
             .input_count = static_cast<int>(shapes.size()),
             .attribute_count = static_cast<int>(attributes_.size()),
             .attributes = attributes_.data(),
             .simd = simd,
             .frozen = ~1U,
             .error = &error_};
    const Rule rule{task_.types, task_.input_count, task_.attributes, task_.attribute_count, &types_.back(), &error_};
    if (!infer(describe(op), rule)) raise(error_);
    for (const Type& type : types_) {
      auto* elements = static_cast<float*>(data_.emplace_back(allocate(type.bytes())));
      for (i64 at = 0; at < type.shape.numel(); ++at) elements[at] = static_cast<float>(at * 37 % 101 - 50) / 32;
    }
    task_.data = data_.data();
    const Kernel& kernel = *kernels::whole_catalogue().operators[static_cast<std::size_t>(op)].kernel;
    const Needs needs = kernel.measure ? kernel.measure(task_) : Needs{};
    if (needs.packed > 0) {
      void* packed = allocate(needs.packed);
      kernel.pack(task_, packed);
      task_.packed = packed;
    }
    task_.scratch = allocate(needs.scratch);
    task_.thread_scratch = allocate(needs.thread_scratch);
    task_.plan = allocate(kernel.plan_bytes);
    run_ = kernel.prepare(task_);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  void operator()() const {
    if (!run_(task_)) raise(error_);
  }

 private:
  void* allocate(std::size_t bytes) {
    if (!memory_.emplace_back(Storage::allocate(bytes))) raise("no memory for ", bytes, " bytes");
    return memory_.back()->data();
  }

  std::vector<i64> attributes_;
  std::vector<Type> types_;
  std::vector<const Type*> type_pointers_;
  std::vector<void*> data_;
  std::vector<Ref<Storage>> memory_;
  Text error_;
  Task task_;
  Run run_ = nullptr;
};

/// The seconds that one of `repeats` calls takes.
template <class Function>
double time_of(const Function& function, int repeats = 1) {
  const auto start = std::chrono::steady_clock::now();
  for (int repeat = 0; repeat < repeats; ++repeat) function();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count() / repeats;
}

/// Prints one row, and is false if the GEMM is known to miss `target`, a share of the peak.
bool report_gemm(const kernels::Simd* simd, double target) {
  constexpr i64 rows = 128;
  constexpr i64 depth = 384;
  constexpr i64 columns = 1536;
  const char* name = simd->name();
  const Call gemm{simd, Op::linear, {{rows, depth}, {columns, depth}, {columns}}};
  const bench::Peak peak = bench::peak_of(name);
  double gemm_rate = 0;
  double peak_rate = 0;
  for (int round = 0; round < 200; ++round) {
    if (peak.run) peak_rate = std::max(peak_rate, peak.operations / time_of(peak.run) / 1e9);
    gemm_rate = std::max(gemm_rate, 2 * rows * depth * columns / time_of(gemm) / 1e9);
  }
  if (peak.run) std::printf("%-10s %8.1f %8.1f %6.0f%%\n", name, gemm_rate, peak_rate, 100 * gemm_rate / peak_rate);
  else std::printf("%-10s %8.1f  unknown\n", name, gemm_rate);
  return gemm_rate >= target * peak_rate;
}

void report_kernels(const kernels::Simd* simd) {
  std::printf("\nOther kernels on %s, in microseconds a call\n", simd->name());
  const auto report = [&](Op op, const std::vector<Shape>& shapes, const std::vector<i64>& attributes = {}) {
    const Call call{simd, op, shapes, attributes};
    call();
    const int repeats = 1 + static_cast<int>(3e-4 / time_of(call));
    double best = time_of(call, repeats);
    for (int round = 0; round < 30; ++round) best = std::min(best, time_of(call, repeats));
    Text label;
    label << name_of(op);
    for (const Shape& shape : shapes) label << ' ' << shape;
    for (const i64 attribute : attributes) label << ' ' << attribute;
    std::printf("%10.4f  %.*s\n", best * 1e6, static_cast<int>(label.size()), label.view().data());
  };
  report(Op::add, {{8}, {8}});
  report(Op::mul, {{8}, {}});
  report(Op::relu, {{8}});
  report(Op::add, {{128, 384}, {384}});
  for (const Op op : {Op::exp, Op::tanh, Op::sigmoid, Op::gelu}) report(op, {{1024}});
  report(Op::sum, {{128, 384}}, {2, 0});
  report(Op::softmax, {{12, 128, 128}}, {2});
  report(Op::layer_norm, {{128, 384}, {384}, {384}}, {0, 384});
  report(Op::permute, {{512, 512}}, {1, 0});
  report(Op::linear, {{1, 32}, {128, 32}, {128}});
  report(Op::linear, {{1, 64}, {128, 64}, {128}});
  report(Op::linear, {{1, 128}, {10, 128}, {10}});
  report(Op::linear, {{1, 768}, {50257, 768}});
  report(Op::matmul, {{12, 128, 32}, {12, 32, 128}});
  report(Op::conv1d, {{1, 1, 640}, {258, 1, 256}}, {1, 128, 0, 0, 1});
  report(Op::conv1d, {{1, 129, 4}, {128, 129, 3}, {128}}, {1, 1, 1, 1, 1});
  report(Op::conv1d, {{1, 64, 1}, {128, 64, 3}, {128}}, {1, 1, 1, 1, 1});
  report(Op::conv1d, {{1, 16, 192}, {16, 16, 3}, {16}}, {1, 1, 0, 0, 64});
  report(Op::conv1d, {{1, 16, 64}, {16, 16, 1}, {16}}, {1, 1, 0, 0, 1});
  report(Op::conv2d, {{1, 3, 224, 224}, {64, 3, 7, 7}}, {1, 2, 3, 3, 1, 2, 3, 3, 1});
  report(Op::conv2d, {{1, 64, 56, 56}, {64, 64, 3, 3}}, {1, 1, 1, 1, 1, 1, 1, 1, 1});
  report(Op::conv2d, {{1, 512, 7, 7}, {512, 512, 3, 3}}, {1, 1, 1, 1, 1, 1, 1, 1, 1});
  report(Op::conv2d, {{1, 144, 56, 56}, {144, 1, 3, 3}}, {144, 1, 1, 1, 1, 1, 1, 1, 1});
}

bool report(bool all_kernels) {
  constexpr double target = 0.75;
  const kernels::Simd* best = value_or_raise(kernels::choose_simd());
  std::puts("GEMM 128 x 384 x 1536 with a packed weight, in GFLOP/s\n               GEMM     peak   share");
  for (const char* name : {"portable", "sse2", "avx2"}) {
    setenv("WICK_ISA", name, 1);
    const kernels::Simd* simd = value_or_raise(kernels::choose_simd());
    if (simd == best) break;
    report_gemm(simd, 0);
  }
  const bool reached = report_gemm(best, target);
  if (!reached) std::printf("FAILED: the GEMM is below %.0f%% of the peak\n", 100 * target);
  if (all_kernels) report_kernels(best);
  return reached;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2 || (argc == 2 && std::string_view{argv[1]} != "--kernels")) raise("usage: bench/run [--kernels]");
  return report(argc == 2) ? 0 : 1;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
