// Continues each prompt with its 32 likeliest tokens, chosen one at a time.
#include "../support.hpp"
#include "model.hpp"

namespace {

using examples::Ids;
using wick::Tensor;

constexpr int new_tokens = 32;
constexpr const char* usage =
    "text_generation FOLDER [EXPECTED] <IDS\n"
    "  FOLDER    holds model.safetensors of distilbert/distilgpt2\n"
    "  EXPECTED  an .npy file of the new tokens' log-probabilities to compare with\n"
    "  IDS       a line of token ids for each prompt\n";

wick::Program load(const std::string& folder) {
  gpt2::LanguageModel net;
  gpt2::load(net, folder);
  return wick::compile(net, gpt2::tokens);
}

void generate(const std::vector<std::string>& arguments) {
  std::vector<Ids> texts = examples::read_ids(std::cin);
  wick::Instance model{load(arguments[0])};
  examples::save_if_asked(model.program(), {wick::tensor(wick::View{texts[0].data(), {std::ssize(texts[0])}})});

  std::vector<Tensor> log_probabilities;
  for (Ids& text : texts) {
    model.reset();  // Empties the cache.
    Tensor unseen = wick::tensor(text, {std::ssize(text)});
    for (int step = 0; step < new_tokens; ++step) {
      const Tensor logits = model.run(unseen);
      unseen = logits.argmax(0, /*keepdim=*/true);
      text.push_back(unseen.item<std::int64_t>());
      log_probabilities.push_back(log_softmax(logits, 0).amax(0));
      if (text.back() == gpt2::end_of_text || text.size() >= gpt2::context) break;
    }
    examples::print_ids(text);
  }
  if (arguments.size() > 1) examples::compare(wick::stack(log_probabilities, 0), arguments[1]);
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 1, 2, usage, generate); }
