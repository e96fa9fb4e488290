// Turns sentences into vectors, and prints which other sentence is nearest in meaning to each.
#include <iomanip>

#include "../support.hpp"
#include "model.hpp"

namespace {

using examples::Ids;
using wick::Tensor;

constexpr const char* usage =
    "sentence_embedding FOLDER [EXPECTED] <IDS\n"
    "  FOLDER    holds model.safetensors of sentence-transformers/all-MiniLM-L6-v2\n"
    "  EXPECTED  an .npy file of vectors to compare with\n"
    "  IDS       a line of token ids for each sentence\n";

/// Pads the sentences to the longest of them, and runs them together.
Tensor embed(wick::Instance& model, std::span<const Ids> batch) {
  const std::int64_t longest = std::ssize(*std::ranges::max_element(batch, {}, std::ranges::size));
  std::vector<Tensor> ids, masks;
  for (const Ids& sentence : batch) {
    const std::int64_t length = std::ssize(sentence);
    ids.push_back(pad(wick::tensor(sentence, {length}), {0, longest - length}));
    masks.push_back((wick::arange(longest) < length).to(wick::DType::i64));
  }
  const Tensor tokens = wick::stack(ids, 0);
  const Tensor mask = wick::stack(masks, 0);
  examples::save_if_asked(model.program(), {tokens, mask});
  return model.run(tokens, mask);
}

void print_nearest(const Tensor& vectors) {
  const Tensor lines = wick::arange(vectors.size(0));
  std::cout << std::fixed << std::setprecision(2);
  for (std::int64_t line = 0; line < vectors.size(0).value(); ++line) {
    const Tensor cosines = matmul(vectors, vectors.select(0, line)).masked_fill(lines == line, -2);
    std::cout << "line " << line + 1 << " is nearest to line " << cosines.argmax(0) + 1 << ", with a cosine of "
              << cosines.amax(0).item<float>() << '\n';
  }
}

void match(const std::vector<std::string>& arguments) {
  const std::vector<Ids> sentences = examples::read_ids(std::cin);
  minilm::SentenceEncoder net;
  // The file also has BERT's pooler and a table of the numbers up to 512, which a sentence's vector does not need.
  wick::load_weights(net, arguments[0] + "/model.safetensors", {.allow_unused = true});
  wick::Instance model{wick::compile(net, minilm::tokens, minilm::tokens)};

  std::vector<Tensor> batches;
  for (std::span rest{sentences}; !rest.empty();) {
    const std::size_t count = std::min<std::size_t>(minilm::largest_batch, rest.size());
    batches.push_back(embed(model, rest.first(count)));
    rest = rest.subspan(count);
  }
  const Tensor vectors = wick::cat(batches, 0);
  if (sentences.size() > 1) print_nearest(vectors);
  else std::cout << vectors << '\n';
  if (arguments.size() > 1) examples::compare(vectors, arguments[1]);
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 1, 2, usage, match); }
