// wick as a contestant: wick FOLDER WORKLOAD THREADS
//
// The workload "save" instead writes the one that FOLDER is named after to FOLDER/model.wick. "perplexity" prints that
// of the DistilGPT2 in FOLDER, with f32 and with int8 weights, on the token ids in its input.
#include <cmath>
#include <functional>
#include <iterator>
#include <optional>

#include <wick/kernels/table.hpp>
#include <wick/runtime/code_table.hpp>

#include "../../examples/resnet18/model.hpp"
#include "../../examples/sentence_embedding/model.hpp"
#include "../../examples/text_generation/model.hpp"
#include "../../examples/voice_activity/model.hpp"
#include "../workloads/chain.hpp"
#include "../workloads/lstm.hpp"
#include "../workloads/mlp.hpp"
#include "../workloads/mobilenet.hpp"
#include "../workloads/wavenet.hpp"
#include "worker.hpp"

namespace {

using wick::Tensor;
using Compile = std::function<wick::Program()>;

wick::CompileOptions int8() { return {.weights = wick::WeightType::i8}; }

/// Loads a module now, and leaves compiling it for later.
template <class Module, class... Arguments>
Compile loaded(const std::string& folder, Arguments... arguments) {
  Module net;
  wick::load_weights(net, folder + "/weights.safetensors");
  return [=]() mutable { return wick::compile(net, arguments...); };
}

Compile load(const std::string& folder, const std::string& name) {
  constexpr auto tokens = wick::spec<std::int64_t, 1, 128>;
  if (name == "mlp") return loaded<workloads::Mlp>(folder, workloads::features);
  if (name == "lstm") return loaded<workloads::Lstm>(folder, workloads::sample);
  if (name == "chain")
    return loaded<workloads::Chain>(folder, workloads::eight_floats, wick::CompileOptions{.fuse = false});
  if (name == "silero") return loaded<silero::VoiceActivity>(folder, silero::frame);
  if (name == "wavenet") return loaded<workloads::WaveNet>(folder, wick::spec<float, 1, 1, 64>);
  if (name == "resnet18") return loaded<resnet::ResNet18>(folder, workloads::image);
  if (name == "mobilenet") return loaded<workloads::MobileNetV2>(folder, workloads::image);
  if (name == "encoder") return loaded<minilm::SentenceEncoder>(folder, tokens, tokens);
  if (name == "decode") return loaded<gpt2::LanguageModel>(folder, gpt2::tokens, wick::CompileOptions{});
  if (name == "decode-int8") return loaded<gpt2::LanguageModel>(folder, gpt2::tokens, int8());
  throw std::runtime_error{"there is no workload " + name};
}

class Model {
 public:
  Model(const std::string& folder, Compile compile, int threads)
      : compile_{std::move(compile)},
        instance_{compile_(), {.threads = threads}},
        forward_{instance_.program().methods().front()} {
    for (std::size_t index = 0; index < forward_.inputs().size(); ++index)
      inputs_.push_back(wick::load_npy(folder + "/input" + std::to_string(index) + ".npy"));
    for (const Tensor& input : inputs_) views_.push_back(input.view());
  }

  std::span<const float> operator()() {
    if (const wick::Status status = instance_.invoke(forward_, views_); !status)
      throw std::runtime_error{status.message()};
    return instance_.output(0).span<float>();
  }

  double setup() const {
    std::optional<wick::Instance> instance;
    return bench::seconds_of([&] { instance.emplace(compile_()); });
  }

  wick::Instance& instance() { return instance_; }
  std::size_t instructions() const { return forward_.code().instructions.size(); }

 private:
  Compile compile_;
  wick::Instance instance_;
  wick::Method forward_;
  std::vector<Tensor> inputs_;
  std::vector<wick::View> views_;
};

void contest(const std::string& folder, const std::string& name, int threads) {
  Model model{folder, load(folder, name), threads};
  const wick::detail::InstructionSet* chosen =
      &wick::detail::instruction_sets[*wick::detail::kernels::choose_instruction_set()];
  const std::string description{chosen[chosen->is_for_integers ? -1 : 0].name};
  if (name == "chain" && model.instructions() < 100) throw std::runtime_error{"the passes have shortened the chain"};
  if (!name.starts_with("decode")) return bench::serve(description, model);

  // Every call decodes the token that follows the prompt.
  const Tensor prompt = wick::load_npy(folder + "/prompt.npy");
  model.instance().run(prompt);
  const wick::Slot length = *model.instance().program().slot("length");
  auto step = [&, filled = prompt.size(0).value()] {
    model.instance().set(length, filled);
    return model();
  };
  bench::serve(description, step);
}

double perplexity(const wick::Program& program, const std::vector<std::int64_t>& ids) {
  wick::Instance model{program};
  double surprise = 0;
  for (std::size_t next = 1; next < ids.size(); ++next) {
    const Tensor logits = model.run(wick::tensor({ids[next - 1]}, {1}));
    surprise -= log_softmax(logits, 0).select(0, ids[next]).item<float>();
  }
  return std::exp(surprise / static_cast<double>(ids.size() - 1));
}

void print_perplexities(const std::string& folder) {
  const std::vector<std::int64_t> ids{std::istream_iterator<std::int64_t>{std::cin}, {}};
  gpt2::LanguageModel net;
  gpt2::load(net, folder);
  for (const wick::CompileOptions& options : {wick::CompileOptions{}, int8()})
    std::cout << perplexity(wick::compile(net, gpt2::tokens, options), ids) << '\n';
}

void work(const bench::Arguments& arguments) {
  const std::string& folder = arguments[0];
  if (arguments[1] == "save") return load(folder, folder.substr(folder.rfind('/') + 1))().save(folder + "/model.wick");
  if (arguments[1] == "perplexity") return print_perplexities(folder);
  contest(folder, arguments[1], std::stoi(arguments[2]));
}

}  // namespace

int main(int argc, char** argv) { return bench::run(argc, argv, 3, work); }
