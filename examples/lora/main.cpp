// Teaches MiniLM that two words mean the same, with LoRA on its attention layers, and merges the adapters.
#include "../sentence_embedding/model.hpp"
#include "../support.hpp"

namespace {

namespace nn = wick::nn;
using wick::Tensor;

constexpr const char* usage =
    "lora FOLDER\n"
    "  FOLDER  holds model.safetensors of sentence-transformers/all-MiniLM-L6-v2\n";

/// Adds `up · down` to a layer's weight. `up` starts at zero, so at first nothing changes.
struct LoRA {
  wick::Parameter down;  ///< [rank, in]
  wick::Parameter up;    ///< [out, rank]
  WICK_MODULE(LoRA, down, up);

  LoRA(const nn::Linear& layer, int rank)
      : down{rank, layer.weight.size(1)}, up{wick::zeros({layer.weight.size(0), rank})} {}

  Tensor forward(const nn::Linear& layer, const Tensor& x) const { return layer(x) + linear(linear(x, down), up); }
};

std::optional<LoRA> adapt_attention(std::string_view path, const nn::Linear& layer) {
  if (path.find(".attention.") == path.npos) return std::nullopt;
  return LoRA{layer, /*rank=*/4};
}

struct Tuner {
  wick::Intercepted<minilm::SentenceEncoder, LoRA> net;
  wick::optim::Adam optimizer{net.adapters, {.lr = 2e-3}};
  WICK_MODULE(Tuner, net, optimizer);

  /// The loss is the cosine distance between two sentences.
  Tensor forward(const Tensor& ids, const Tensor& mask) {
    const auto [loss, gradients] = wick::value_and_grad(net.adapters, [&] {
      const Tensor vectors = net(ids, mask);
      return 1 - (vectors.select(0, 0) * vectors.select(0, 1)).sum();
    });
    optimizer.step(net.adapters, gradients);
    return loss;
  }
};

void check(bool holds, const std::string& claim) {
  if (!holds) throw std::runtime_error{"it is not true that " + claim};
  std::cout << claim << '\n';
}

void tune(const std::vector<std::string>& arguments) {
  minilm::SentenceEncoder original;
  wick::load_weights(original, arguments[0] + "/model.safetensors", {.allow_unused = true});
  Tuner tuner{{original, adapt_attention}};
  wick::initialize(tuner.net.adapters, /*seed=*/0);
  std::cout << tuner.net.adapters.size() << " layers have adapters\n";

  const Tensor ids = wick::tensor(examples::Ids{101, 4542, 102, 101, 7852, 102}, {2, 3});  // "rain" and "bread"
  const Tensor mask = ones_like(ids);
  wick::Instance step{wick::compile(tuner, ids, mask)};
  std::vector<float> losses;
  for (int count = 1; count <= 8; ++count) {
    losses.push_back(step.run(ids, mask).item<float>());
    std::cout << "step " << count << ": loss " << losses.back() << '\n';
  }
  wick::copy_state(step, tuner);
  check(losses.back() < losses.front() / 2, "the loss fell by more than half");

  auto& net = tuner.net;
  bool is_unchanged = true;
  wick::for_each_tensor(net.model, original, [&](std::string_view, const Tensor& now, const Tensor& before) {
    is_unchanged &= equal(now, before);
  });
  check(is_unchanged, "the model's own weights did not move");

  const Tensor adapted = net(ids, mask);
  net.for_each_adapter(
      [](std::string_view, nn::Linear& layer, const LoRA& lora) { layer.weight += matmul(lora.up, lora.down); });
  const minilm::SentenceEncoder merged = net.model;
  check(allclose(merged(ids, mask), adapted, /*rtol=*/1e-4, /*atol=*/1e-5), "the merged model equals the adapted one");
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 1, 1, usage, tune); }
