// wick's side of zoo.py and training_steps.py.
//
//   zoo run FOLDER THREADS       imports model.onnx, saves it, loads that file and serves it. When it is ready it gives
//                                the seconds that importing and compiling took, and then those that loading took
//   zoo quantize FOLDER THREADS  the same in int8, calibrated on the folder's samples
//   zoo weigh FOLDER THREADS     loads that file, and gives the peak memory beyond an instance's, over the file's size
//   zoo train FOLDER THREADS     serves a step of SGD on model.pt2, whose loss is the mean square of its result
#include <filesystem>
#include <optional>

#include <wick/import.hpp>

#include "worker.hpp"

namespace {

namespace fs = std::filesystem;

struct Trainer {
  wick::Imported net;
  wick::optim::SGD optimizer{net, {.lr = 1e-3, .momentum = 0.9}};
  WICK_MODULE(Trainer, net, optimizer);

  wick::Tensor forward(const std::vector<wick::Tensor>& inputs) {
    const auto [loss, gradients] = wick::value_and_grad(net, [&] { return mean(square(net(inputs).at(0))); });
    optimizer.step(net, gradients);
    return loss;
  }
};

/// A line of the kernel's report on this process, in bytes.
double memory(const std::string& name) {
  std::ifstream status{"/proc/self/status"};
  double kilobytes = 0;
  for (std::string word; status >> word;)
    if (word == name + ':') status >> kilobytes;
  return kilobytes * 1024;
}

std::vector<wick::Tensor> numbered(const fs::path& folder, const std::string& name) {
  std::vector<wick::Tensor> arrays;
  for (fs::path path; exists(path = folder / (name + std::to_string(arrays.size()) + ".npy"));)
    arrays.push_back(wick::load_npy(path));
  return arrays;
}

wick::Program compiled(const fs::path& folder, const std::vector<wick::Spec>& specs, bool quantizes) {
  const wick::Imported net = wick::import_model(folder / "model.onnx", {.default_bound = 1024});
  if (!quantizes) return wick::compile(net, specs);
  const wick::Graph graph = wick::trace(net, specs);
  std::vector<std::vector<wick::Tensor>> samples;
  for (const wick::Tensor& sample : numbered(folder, "sample")) samples.push_back({sample});
  wick::CompileOptions options{.weights = wick::WeightType::i8, .activations = wick::ActivationType::i8};
  // Only images are calibrated, as for ONNX Runtime.
  if (specs[0].dtype == wick::DType::f32) options.calibration = wick::calibrate(net, graph, samples);
  return wick::compile(net, graph, options);
}

void work(const bench::Arguments& arguments) {
  const fs::path folder = arguments[1];
  const fs::path file = folder / "model.wick";
  const wick::Instance::Options options{.threads = std::stoi(arguments[2])};
  if (arguments[0] == "weigh") {
    const double before = memory("RssAnon");
    const wick::Instance instance{*wick::Program::load(file), options};
    const auto own = static_cast<double>(wick::Instance::required_bytes(instance.program(), options.threads));
    std::cout << (memory("VmHWM") - memory("RssFile") - before - own) / static_cast<double>(file_size(file)) << '\n';
    return;
  }

  const std::vector<wick::Tensor> inputs = numbered(folder, "input");
  std::vector<wick::View> views;
  std::vector<wick::Spec> specs;
  for (const wick::Tensor& input : inputs) {
    views.push_back(input.view());
    specs.emplace_back(input.dtype(), input.shape());
  }

  std::optional<wick::Instance> instance;
  std::string description = "ready";
  if (arguments[0] == "train") {
    instance.emplace(wick::compile(Trainer{wick::import_model(folder / "model.pt2")}, specs), options);
  } else {
    std::optional<wick::Program> program;
    description =
        std::to_string(bench::seconds_of([&] { program = compiled(folder, specs, arguments[0] == "quantize"); }));
    program->save(file);
    program.reset();
    description +=
        ' ' + std::to_string(bench::seconds_of([&] { instance.emplace(*wick::Program::load(file), options); }));
  }
  auto call = [&] {
    if (const wick::Status status = instance->invoke(views); !status) throw wick::Error{status.message()};
    return instance->output(0).span<float>();
  };
  bench::serve(description, call);
}

}  // namespace

int main(int argc, char** argv) { return bench::run(argc, argv, 3, work); }
