// A contestant that has only the runtime, so that it also builds for WebAssembly: player FOLDER
//
// It runs FOLDER/model.wick on the inputs beside it, and describes itself by its instruction set.
#include <wick/runtime.hpp>

#include "worker.hpp"

namespace {

template <class T>
T checked(wick::Result<T> result) {
  if (!result) throw std::runtime_error{result.status().message()};
  return std::move(*result);
}

void work(const bench::Arguments& arguments) {
  const std::string& folder = arguments[0];
  wick::Instance instance = checked(wick::Instance::create(checked(wick::Program::load(folder + "/model.wick"))));
  const wick::Method forward = instance.program().methods().front();
  std::vector<std::vector<char>> inputs;
  std::vector<wick::View> views;
  for (const auto& input : forward.inputs()) {
    const wick::Shape shape = input.spec.shape();
    std::vector<char>& bytes =
        inputs.emplace_back(static_cast<std::size_t>(shape.numel()) * wick::detail::size_of(input.spec.dtype));
    bench::read_npy(folder + "/input" + std::to_string(views.size()) + ".npy", std::span{bytes});
    views.emplace_back(bytes.data(), input.spec.dtype, shape);
  }
  auto call = [&] {
    if (const wick::Status status = instance.invoke(forward, views); !status)
      throw std::runtime_error{status.message()};
    return instance.output(0).span<float>();
  };
  bench::serve(wick::detail::instruction_sets[checked(wick::detail::kernels::choose_instruction_set())].name, call);
}

}  // namespace

int main(int argc, char** argv) { return bench::run(argc, argv, 1, work); }
