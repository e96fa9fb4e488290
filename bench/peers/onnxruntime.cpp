// ONNX Runtime as a contestant: onnxruntime FOLDER WORKLOAD THREADS
//
// Every optimisation is on, and inputs and outputs are allocated and bound once. The workload "optimise" writes the
// graph that it would run to FOLDER/optimised.onnx instead.
#include <array>
#include <iterator>
#include <optional>

#include <onnxruntime_cxx_api.h>

#include "worker.hpp"

namespace {

Ort::SessionOptions options_for(int threads) {
  Ort::SessionOptions options;
  options.SetGraphOptimizationLevel(ORT_ENABLE_ALL).SetIntraOpNumThreads(threads).SetInterOpNumThreads(1);
  return options;
}

Ort::Value allocate(const Ort::TypeInfo& type) {
  const auto tensor = type.GetTensorTypeAndShapeInfo();
  const std::vector<std::int64_t> shape = tensor.GetShape();
  return Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions{}, shape.data(), shape.size(),
                                  tensor.GetElementType());
}

/// State goes in as "stateN" and comes out as "nextN". Two bindings take turns, so that it is never copied.
class Model {
 public:
  Model(const Ort::Env& environment, const std::string& folder, int threads)
      : environment_{environment},
        path_{folder + "/model.onnx"},
        options_{options_for(threads)},
        session_{environment, path_.c_str(), options_},
        bindings_{Ort::IoBinding{session_}, Ort::IoBinding{session_}} {
    const std::vector<std::string> outputs = session_.GetOutputNames();
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if (outputs[index].starts_with("next")) continue;
      values_.push_back(allocate(session_.GetOutputTypeInfo(index)));
      for (Ort::IoBinding& binding : bindings_) binding.BindOutput(outputs[index].c_str(), values_.back());
    }
    result_ = {values_[0].GetTensorData<float>(), values_[0].GetTensorTypeAndShapeInfo().GetElementCount()};

    const std::vector<std::string> inputs = session_.GetInputNames();
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      const std::string& name = inputs[index];
      for (std::size_t turn = 0; turn < 2; ++turn) {
        if (turn == 0 || name.starts_with("state")) {
          Ort::Value& value = values_.emplace_back(allocate(session_.GetInputTypeInfo(index)));
          bench::read_npy(folder + "/" + name + ".npy",
                          std::span{value.GetTensorMutableData<char>(), value.GetTensorSizeInBytes()});
        }
        bindings_[turn].BindInput(name.c_str(), values_.back());
        if (name.starts_with("state"))
          bindings_[1 - turn].BindOutput(("next" + name.substr(5)).c_str(), values_.back());
      }
    }
  }

  std::span<const float> operator()() {
    session_.Run(run_options_, bindings_[calls_++ % 2]);
    return result_;
  }

  /// From the file's bytes in memory.
  double setup() {
    if (bytes_.empty()) {
      std::ifstream file{path_, std::ios::binary};
      bytes_.assign(std::istreambuf_iterator<char>{file}, {});
    }
    std::optional<Ort::Session> session;
    return bench::seconds_of([&] { session.emplace(environment_, bytes_.data(), bytes_.size(), options_); });
  }

 private:
  const Ort::Env& environment_;
  std::string path_;
  std::string bytes_;
  Ort::SessionOptions options_;
  Ort::RunOptions run_options_;
  Ort::Session session_;
  std::vector<Ort::Value> values_;
  std::array<Ort::IoBinding, 2> bindings_;
  std::span<const float> result_;
  std::size_t calls_ = 0;
};

void work(const bench::Arguments& arguments) {
  const std::string& folder = arguments[0];
  const Ort::Env environment{ORT_LOGGING_LEVEL_ERROR};
  if (arguments[1] == "optimise") {
    Ort::SessionOptions options = options_for(1);
    options.SetOptimizedModelFilePath((folder + "/optimised.onnx").c_str());
    const Ort::Session session{environment, (folder + "/model.onnx").c_str(), options};
    return;
  }
  Model model{environment, folder, std::stoi(arguments[2])};
  bench::serve(Ort::GetVersionString(), model);
}

}  // namespace

int main(int argc, char** argv) { return bench::run(argc, argv, 3, work); }
