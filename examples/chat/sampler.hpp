// Choosing the next token from its logits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <span>
#include <stdexcept>
#include <vector>

namespace chat {

struct Sampler {
  double temperature;  ///< With 0, the likeliest token is always chosen.
  double top_p;        ///< Only the fewest tokens whose probabilities add up to this can be chosen.
  std::mt19937_64 random;

  std::int64_t operator()(std::span<const float> logits) {
    if (!std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); }))
      throw std::runtime_error{"the model's logits are not finite"};
    const auto best = std::ranges::max_element(logits);
    if (temperature == 0) return best - logits.begin();

    std::vector<std::pair<double, std::int64_t>> tokens;
    double total = 0;
    for (const float logit : logits)
      total += tokens.emplace_back(std::exp((logit - *best) / temperature), std::ssize(tokens)).first;
    // A heap sorts only the few tokens that are kept, and leaves them at the end.
    std::ranges::make_heap(tokens);
    auto kept = tokens.end();
    double mass = 0;
    do {
      std::pop_heap(tokens.begin(), kept--);
      mass += kept->first;
    } while (mass < top_p * total && kept != tokens.begin());

    // The standard distributions differ between libraries, and a seed should not.
    double rest = mass * std::ldexp(static_cast<double>(random() >> 11), -53);
    auto chosen = tokens.end() - 1;
    for (; chosen != kept && rest >= chosen->first; --chosen) rest -= chosen->first;
    return chosen->second;
  }
};

}  // namespace chat
