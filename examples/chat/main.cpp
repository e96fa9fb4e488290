// Chats with SmolLM2: each line of standard input is a turn, and the reply is printed as it is generated.
#include "../support.hpp"
#include "model.hpp"
#include "sampler.hpp"
#include "tokenizer.hpp"
#include "utf8.hpp"

namespace {

using chat::Ids;

constexpr const char* usage =
    "chat FOLDER [OPTION VALUE]... <LINES\n"
    "  FOLDER           holds the files of HuggingFaceTB/SmolLM2-135M-Instruct\n"
    "  --bits N         of each weight: 4, 8 or 32 (default 8)\n"
    "  --temperature T  0 always takes the likeliest token (default 0.2)\n"
    "  --top-p P        samples from the likeliest tokens that add up to P (default 0.9)\n"
    "  --seed N         makes the replies repeatable (default random)\n"
    "  --max-tokens N   in each reply (default 512)\n"
    "  --system TEXT    replaces the system prompt\n";

struct Options {
  int bits = 8;
  double temperature = 0.2;
  double top_p = 0.9;
  std::int64_t seed = std::random_device{}();
  int max_tokens = 512;
  std::string system = "You are a helpful AI assistant named SmolLM, trained by Hugging Face";
};

Options read_options(std::span<const std::string> words) {
  using examples::read_number;
  Options options;
  for (std::size_t at = 0; at < words.size(); at += 2) {
    const std::string& name = words[at];
    const auto value = [&] {
      return at + 1 < words.size() ? words[at + 1] : throw std::runtime_error{"needs a value"};
    };
    try {
      if (name == "--bits") options.bits = read_number(value(), 4, 32);
      else if (name == "--temperature") options.temperature = read_number(value(), 0.0, 100.0);
      else if (name == "--top-p") options.top_p = read_number(value(), 0.0, 1.0);
      else if (name == "--seed") options.seed = read_number<std::int64_t>(value(), 0, INT64_MAX);
      else if (name == "--max-tokens") options.max_tokens = read_number(value(), 1, smollm::context);
      else if (name == "--system") options.system = value();
      else throw std::runtime_error{"there is no such option"};
      if (options.bits != 4 && options.bits != 8 && options.bits != 32) throw std::runtime_error{"must be 4, 8 or 32"};
    } catch (const std::runtime_error& error) {
      throw std::runtime_error{name + ": " + error.what()};
    }
  }
  return options;
}

/// The struct has its sizes built in. Some, such as the base of the angles, do not show in the weights' shapes.
void check_config(const nlohmann::json& config) {
  chat::require(config, {{"model_type", "llama"},
                         {"vocab_size", smollm::vocabulary},
                         {"hidden_size", smollm::width},
                         {"intermediate_size", smollm::hidden},
                         {"num_attention_heads", smollm::heads},
                         {"num_key_value_heads", smollm::cached_heads},
                         {"num_hidden_layers", std::tuple_size_v<decltype(smollm::LanguageModel::layers)>},
                         {"hidden_act", "silu"},
                         {"rms_norm_eps", smollm::norm_epsilon},
                         {"rope_theta", smollm::rope_theta},
                         {"rope_scaling", nullptr},
                         {"tie_word_embeddings", true}});
}

/// A conversation in ChatML, where a message is `<|im_start|>ROLE\nTEXT<|im_end|>\n`.
class Conversation {
 public:
  Conversation(const std::string& folder, const Options& options)
      : tokenizer_{folder + "/tokenizer.json"},
        sampler_{options.temperature, options.top_p, std::mt19937_64{static_cast<std::uint64_t>(options.seed)}},
        max_tokens_{options.max_tokens},
        model_{wick::compile(smollm::load(folder), smollm::tokens, smollm::options_for(options.bits))} {
    if (tokenizer_.size() != smollm::vocabulary) throw std::runtime_error{"tokenizer.json is of another model"};
    begin_message("system\n" + options.system);
    end_message();
  }

  void reply_to(const std::string& line) {
    begin_message("user\n" + line);
    end_message();
    begin_message("assistant\n");
    check_room();
    chat::Utf8Stream characters;
    bool has_ended = false;
    for (int count = 0; !has_ended && count < max_tokens_ && has_room(); ++count) {
      const std::int64_t id = next_token();
      has_ended = id == end_;
      if (has_ended) continue;
      ids_.push_back(id);
      std::cout << characters.add(tokenizer_.decode(id)) << std::flush;
    }
    std::cout << characters.finish() << '\n' << std::flush;
    check_room();
    if (!has_ended) std::clog << "[the reply was cut at --max-tokens " << max_tokens_ << "]\n";
    end_message();
  }

 private:
  bool has_room() const { return ids_.size() <= smollm::context; }

  void check_room() const {
    if (has_room()) return;
    throw std::runtime_error{"the context is full: the conversation has " + std::to_string(ids_.size()) +
                             " tokens, and the model holds " + std::to_string(smollm::context)};
  }

  void append(std::int64_t special, const std::string& text) {
    ids_.push_back(special);
    for (const std::int64_t id : tokenizer_.encode(text)) ids_.push_back(id);
  }
  void begin_message(const std::string& text) { append(start_, text); }
  void end_message() { append(end_, "\n"); }

  /// The cache has the earlier tokens, so the model reads each only once.
  std::int64_t next_token() {
    wick::Tensor logits;
    while (seen_ < std::ssize(ids_)) {
      const std::int64_t count = std::min<std::int64_t>(std::ssize(ids_) - seen_, smollm::most_tokens);
      logits = model_.run(wick::tensor(wick::View{ids_.data() + seen_, {count}}));
      seen_ += count;
    }
    return sampler_(logits.span<float>());
  }

  chat::Tokenizer tokenizer_;
  std::int64_t start_ = tokenizer_.id_of("<|im_start|>");
  std::int64_t end_ = tokenizer_.id_of("<|im_end|>");
  chat::Sampler sampler_;
  int max_tokens_;
  wick::Instance model_;
  Ids ids_;
  std::int64_t seen_ = 0;  ///< How many of `ids_` the model has read.
};

void converse(const std::vector<std::string>& arguments) {
  const Options options = read_options(std::span{arguments}.subspan(1));
  chat::read_json(arguments[0] + "/config.json", check_config);
  Conversation conversation{arguments[0], options};
  const chat::WordSplitter split;
  int number = 1;
  for (std::string line; std::getline(std::cin, line); ++number) {
    try {
      split(line);  // Checks the UTF-8 here, where an error counts the line's own bytes.
      if (number == 1 && line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
      if (line.ends_with('\r')) line.pop_back();
      if (!line.empty()) conversation.reply_to(line);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error{"line " + std::to_string(number) + ": " + error.what()};
    }
  }
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 1, argc, usage, converse); }
