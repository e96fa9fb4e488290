// Blocks of weights as four bits each, which choose among sixteen levels.

/// Rotated weights are nearly normal, and these round a normal distribution with the least squared error: they are
/// Max's levels (1960), with the largest scaled to 127. Files rely on them.
inline constexpr int i4_levels[] = {-127, -96, -75, -58, -44, -31, -18, -6, 6, 18, 31, 44, 58, 75, 96, 127};

/// The lower half of a byte belongs to an even word, and the upper half to the next.
template <>
WICK_INLINE Integers load_levels<WeightType::i4>(const std::uint8_t* block, i64 pair, int odd) {
  static constexpr auto table = repeated_table(i4_levels);
  const auto both = load_as<UnsignedIntegers>(block + pair * word_bytes);
  return look_up(load_as<Integers>(&table), __builtin_bit_cast(Integers, both >> (4 * odd) & 0x0f0f0f0f));
}

/// Tries a few scales, and keeps the levels that point most nearly the way of the weights. The final scale makes the
/// error orthogonal to the weights: the one with the least error would shrink every layer by a percent.
template <>
inline BrainFloat encode_block<WeightType::i4>(const float* weights, std::uint8_t* block) {
  // For each whole size, the nearest of the eight positive levels.
  static constexpr auto nearest = nearest_levels(i4_levels);
  double squares = 0;
  for (i64 at = 0; at < block_features; ++at) squares += double{weights[at]} * weights[at];
  const double unit = squares > 0 ? 127 / 2.733 / std::sqrt(squares / block_features) : 0;
  std::uint8_t chosen[block_features]{};
  double best = -1;
  double best_product = 0;
  for (const double stretch : {0.8, 0.9, 1.0, 1.1}) {
    std::uint8_t codes[block_features];
    double product = 0;
    int length = 0;
    for (i64 at = 0; at < block_features; ++at) {
      const double size = __builtin_fabsf(weights[at]);
      codes[at] = nearest[static_cast<std::size_t>(lesser(static_cast<i64>(size * (unit * stretch)), 127))];
      const int level = i4_levels[codes[at]];
      product += size * level;
      length += level * level;
    }
    if (product * product / length <= best) continue;
    best = product * product / length;
    best_product = product;
    __builtin_memcpy(chosen, codes, sizeof codes);
  }
  for (i64 at = 0; at < block_features; ++at) {
    const int code = weights[at] < 0 ? 15 - chosen[at] : chosen[at];
    block[at / 8 * word_bytes + at % 4] |= static_cast<std::uint8_t>(code << (at & 4));
  }
  return to_brain_float(static_cast<float>(squares > 0 ? squares / best_product : 0));
}
