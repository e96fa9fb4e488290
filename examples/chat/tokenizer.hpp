// SmolLM2's byte-level BPE tokenizer, read from its tokenizer.json.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "json.hpp"

namespace chat {

using Ids = std::vector<std::int64_t>;

/// Cuts text into the words that merges stay inside.
class WordSplitter {
 public:
  /// Throws unless `text` is UTF-8.
  std::vector<std::string_view> operator()(std::string_view text) const {
    std::vector<std::string_view> words;
    for (const std::string_view part : matches(digits_, text))
      for (const std::string_view word : matches(words_, part)) words.push_back(word);
    return words;
  }

 private:
  using Pattern = std::shared_ptr<pcre2_code>;

  static Pattern compile(std::string_view source) {
    int error = 0;
    std::size_t offset = 0;
    pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(), PCRE2_UTF | PCRE2_UCP,
                                     &error, &offset, nullptr);
    if (!code) throw std::runtime_error{"PCRE2 cannot compile the tokenizer's pattern; it needs Unicode support"};
    return {code, pcre2_code_free};
  }

  static std::vector<std::string_view> matches(const Pattern& pattern, std::string_view text) {
    const std::shared_ptr<pcre2_match_data> match{pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
    std::vector<std::string_view> found;
    for (std::size_t start = 0; start < text.size(); start += found.back().size()) {
      // The first call checks all of the text.
      const int status = pcre2_match(pattern.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), start,
                                     PCRE2_ANCHORED | (start > 0 ? PCRE2_NO_UTF_CHECK : 0), match.get(), nullptr);
      if (status <= PCRE2_ERROR_UTF8_ERR1 && status >= PCRE2_ERROR_UTF8_ERR21)
        throw std::runtime_error{"the text is not UTF-8 at byte " +
                                 std::to_string(pcre2_get_startchar(match.get()) + 1)};
      if (status < 0) throw std::runtime_error{"PCRE2 cannot split the text: error " + std::to_string(status)};
      found.push_back(text.substr(start, pcre2_get_ovector_pointer(match.get())[1] - start));
    }
    return found;
  }

  Pattern digits_ = compile(R"(\p{N}|\P{N}+)");
  /// GPT-2's pattern, with `\s` spelt out because PCRE2's also has U+180E.
  Pattern words_ = compile(R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\t-\r\x85\p{Z}\p{L}\p{N}]+)"
                           R"(|[\t-\r\x85\p{Z}]+(?![^\t-\r\x85\p{Z}])|[\t-\r\x85\p{Z}]+)");
};

class Tokenizer {
 public:
  /// Throws for a tokenizer of another kind.
  explicit Tokenizer(const std::string& path) {
    read_json(path, [this](const nlohmann::json& json) { read(json); });
  }

  std::size_t size() const { return bytes_.size(); }

  /// All of `text` is plain text, even what spells a special token. Throws unless it is UTF-8.
  Ids encode(std::string_view text) const {
    Ids ids;
    for (const std::string_view word : split_(text))
      for (const auto& [place, id] : merge(word)) ids.push_back(id);
    return ids;
  }

  /// A token's bytes, which may be part of a character.
  const std::string& decode(std::int64_t id) const { return bytes_.at(static_cast<std::size_t>(id)); }

  /// The token that has exactly these bytes, such as `<|im_end|>`.
  std::int64_t id_of(const std::string& bytes) const {
    if (const auto found = ids_.find(bytes); found != ids_.end()) return found->second;
    throw std::runtime_error{"the vocabulary has no token " + bytes};
  }

 private:
  struct Merge {
    std::size_t rank;
    std::int64_t id;
  };

  /// The file spells a printable Latin-1 byte as itself, and the others as the characters from U+0100 on.
  static std::string bytes_of(std::string_view spelling) {
    static const auto table = [] {
      std::array<int, 0x144> bytes{};
      bytes.fill(-1);
      for (std::size_t byte = 0, next = 0x100; byte < 0x100; ++byte)
        bytes[byte <= ' ' || (byte >= 0x7f && byte <= 0xa0) || byte == 0xad ? next++ : byte] = static_cast<int>(byte);
      return bytes;
    }();
    std::string bytes;
    for (std::size_t at = 0; at < spelling.size(); ++at) {
      std::size_t code = static_cast<unsigned char>(spelling[at]);
      if (code >= 0x80) code = (code & 0x3f) << 6 | (static_cast<unsigned char>(spelling.at(++at)) & 0x3fU);
      if (code >= table.size() || table[code] < 0)
        throw std::runtime_error{"the token " + std::string{spelling} + " does not spell bytes"};
      bytes += static_cast<char>(table[code]);
    }
    return bytes;
  }

  void read(const nlohmann::json& json) {
    require(json, nlohmann::json::parse(R"({
      "normalizer": null, "post_processor": null, "decoder": {"type": "ByteLevel"},
      "pre_tokenizer": {"pretokenizers": [{"type": "Digits", "individual_digits": true},
                                          {"type": "ByteLevel", "add_prefix_space": false, "use_regex": true}, null]},
      "model": {"type": "BPE", "dropout": null, "unk_token": null, "continuing_subword_prefix": null,
                "end_of_word_suffix": null, "byte_fallback": false, "ignore_merges": false}})"));
    for (const nlohmann::json& added : json.at("added_tokens")) require(added, {{"special", true}});
    const nlohmann::json& model = json.at("model");
    bytes_.resize(model.at("vocab").size());
    for (const auto& [spelling, number] : model.at("vocab").items()) {
      const auto id = number.get<std::size_t>();
      if (id >= size() || !bytes_[id].empty()) throw std::runtime_error{"the ids of the vocabulary have gaps"};
      ids_[bytes_[id] = bytes_of(spelling)] = static_cast<std::int64_t>(id);
    }
    for (const std::string pair : model.at("merges")) {
      const std::size_t space = pair.find(' ');
      const std::string left = bytes_of(pair.substr(0, space));
      const std::string right = bytes_of(pair.substr(space + 1));
      merges_.insert({{id_of(left), id_of(right)}, {merges_.size(), id_of(left + right)}});
    }
  }

  /// Starts from the word's bytes, and joins the neighbours of the lowest rank until none can be joined.
  /// It gives the tokens by their place in the word.
  std::map<std::size_t, std::int64_t> merge(std::string_view word) const {
    std::map<std::size_t, std::int64_t> tokens;
    for (const char byte : word)  // Like `tokenizers`, this drops the few bytes that the vocabulary lacks.
      if (const auto found = ids_.find({byte}); found != ids_.end()) tokens.emplace(tokens.size(), found->second);
    // The ranks and places of pairs that may still be there.
    std::set<std::pair<std::size_t, std::size_t>> queue;
    const auto merge_at = [&](auto left) -> const Merge* {
      if (left == tokens.end() || std::next(left) == tokens.end()) return nullptr;
      const auto found = merges_.find({left->second, std::next(left)->second});
      return found == merges_.end() ? nullptr : &found->second;
    };
    const auto offer = [&](auto left) {
      if (const Merge* pair = merge_at(left)) queue.emplace(pair->rank, left->first);
    };
    for (auto left = tokens.begin(); left != tokens.end(); ++left) offer(left);
    while (!queue.empty()) {
      const auto [rank, place] = queue.extract(queue.begin()).value();
      const auto left = tokens.find(place);
      const Merge* pair = merge_at(left);
      if (!pair || pair->rank != rank) continue;
      left->second = pair->id;
      tokens.erase(std::next(left));
      offer(left);
      if (left != tokens.begin()) offer(std::prev(left));
    }
    return tokens;
  }

  WordSplitter split_;
  std::vector<std::string> bytes_;
  std::map<std::string, std::int64_t> ids_;
  std::map<std::pair<std::int64_t, std::int64_t>, Merge> merges_;
};

}  // namespace chat
