// Checks the parts of the example that need no weights. Python's results are in expected.json.
#include <iostream>

#include "sampler.hpp"
#include "tokenizer.hpp"
#include "utf8.hpp"

namespace {

void expect(bool is_right, const std::string& what) {
  if (!is_right) throw std::runtime_error{"wrong result for " + what};
}

void check_text(const chat::Tokenizer& tokenizer, const nlohmann::json& expected) {
  for (const nlohmann::json& each : expected.at("encoded"))
    expect(tokenizer.encode(each.at(0).get<std::string>()) == each.at(1).get<chat::Ids>(), each.dump());
  for (const nlohmann::json& each : expected.at("decoded")) {
    chat::Utf8Stream characters;
    std::string text;
    for (const std::int64_t id : each.at(0)) {
      text += characters.add(tokenizer.decode(id));
      chat::WordSplitter{}(text);  // Throws for half of a character.
    }
    expect(text + characters.finish() == each.at(1).get<std::string>(), each.dump());
  }
}

/// Of tokens whose probabilities are 0.1, 0.6 and 0.3. The tolerance is four standard deviations.
void check_shares(double temperature, double top_p, std::array<double, 3> shares) {
  constexpr int draws = 10'000;
  const std::array logits{std::log(0.1F), std::log(0.6F), std::log(0.3F)};
  chat::Sampler sampler{temperature, top_p, std::mt19937_64{1}};
  for (int draw = 0; draw < draws; ++draw) shares.at(static_cast<std::size_t>(sampler(logits))) -= 1.0 / draws;
  for (const double rest : shares)
    expect(std::abs(rest) < 0.02, "temperature " + std::to_string(temperature) + ", top-p " + std::to_string(top_p));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error{"usage: check TOKENIZER EXPECTED"};
  const chat::Tokenizer tokenizer{argv[1]};
  chat::read_json(argv[2], [&](const nlohmann::json& expected) { check_text(tokenizer, expected); });
  check_shares(1, 1, {0.1, 0.6, 0.3});
  check_shares(0.5, 1, {1.0 / 46, 36.0 / 46, 9.0 / 46});
  check_shares(1, 0.8, {0, 2.0 / 3, 1.0 / 3});
  check_shares(1, 0, {0, 1, 0});
  check_shares(0, 1, {0, 1, 0});
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
