// Continues each prompt until a stop token comes. The loop is part of the program, so a whole text takes one call.
#include "../support.hpp"
#include "../text_generation/model.hpp"

namespace {

using wick::Tensor;

constexpr const char* usage =
    "decode_loop FOLDER [STOP] <IDS\n"
    "  FOLDER  holds model.safetensors of distilbert/distilgpt2\n"
    "  STOP    the id of the token to stop after, such as 13 for a full stop; by default, the end of text\n"
    "  IDS     a line of token ids for each prompt\n";

/// What the loop carries. A carried tensor keeps its shape, so `ids` has room for the longest continuation.
struct Continuation {
  BOOST_HANA_DEFINE_STRUCT(Continuation, (Tensor, ids), (Tensor, count), (Tensor, last));
};

struct Decoder {
  gpt2::LanguageModel model;
  wick::Attribute<std::int64_t> stop{gpt2::end_of_text};
  int most_tokens = 32;
  WICK_MODULE(Decoder, model, stop, most_tokens);

  /// The tokens that follow `prompt`.
  Tensor forward(const Tensor& prompt) {
    const auto extend = [&](const Continuation& text, const Tensor& unseen) {
      const Tensor next = model(unseen).argmax(0, /*keepdim=*/true);
      return Continuation{index_copy(text.ids, 0, text.count, next), text.count + 1, next};
    };
    const auto is_unfinished = [&](const Continuation& text) {
      return (text.last != stop) & (text.count < most_tokens) & (text.count + prompt.size(0) < gpt2::context);
    };

    model.length = 0;  // Empties the cache.
    const Continuation empty{wick::zeros({most_tokens}, wick::DType::i64), wick::zeros({1}, wick::DType::i64), {}};
    const Continuation whole = wick::while_loop(
        is_unfinished, [&](const Continuation& text) { return extend(text, text.last); }, extend(empty, prompt));
    return whole.ids.narrow(0, 0, wick::to_size(whole.count, most_tokens));
  }
};

void decode(const std::vector<std::string>& arguments) {
  const std::vector<examples::Ids> prompts = examples::read_ids(std::cin);
  Decoder net;
  if (arguments.size() > 1) net.stop = examples::read_number<std::int64_t>(arguments[1], 0, gpt2::end_of_text);
  gpt2::load(net.model, arguments[0]);
  wick::Instance decoder{wick::compile(net, gpt2::tokens)};
  examples::save_if_asked(decoder.program(), {wick::tensor(wick::View{prompts[0].data(), {std::ssize(prompts[0])}})});

  for (examples::Ids text : prompts) {
    const wick::Status status = decoder.invoke({wick::View{text.data(), {std::ssize(text)}}});
    if (!status) throw std::runtime_error{status.message()};
    std::ranges::copy(decoder.output(0).span<std::int64_t>(), std::back_inserter(text));
    examples::print_ids(text);
  }
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 1, 2, usage, decode); }
