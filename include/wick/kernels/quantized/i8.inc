// Blocks of weights as one byte each.

template <>
WICK_INLINE Integers load_levels<WeightType::i8>(const std::uint8_t* block, i64 pair, int odd) {
  return load_as<Integers>(block + (2 * pair + odd) * word_bytes);
}

template <>
inline BrainFloat encode_block<WeightType::i8>(const float* weights, std::uint8_t* block) {
  int largest = 0;
  for (i64 at = 0; at < block_features; ++at) largest = std::max(largest, upper_size_bits(weights[at]));
  // Rounded up, so that no level exceeds 127.
  const auto exact = std::bit_cast<std::uint32_t>(std::bit_cast<float>(largest) / 127);
  const BrainFloat scale{static_cast<std::uint16_t>((exact + 0xffff) >> 16)};
  const double inverse = scale.bits != 0 ? 1 / double{widen(scale)} : 0;
  for (i64 at = 0; at < block_features; ++at)
    block[at / 4 * word_bytes + at % 4] = static_cast<std::uint8_t>(static_cast<int>(weights[at] * inverse + 128.5));
  return scale;
}
