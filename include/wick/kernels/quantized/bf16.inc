// Weights as the upper halves of their floats.

template <>
WICK_INLINE Vector load_widened<RowFormat::bf16>(const std::uint8_t* from) {
  return from_bits(load_words(from) << 16);
}

template <>
inline bool pack_weight<RowFormat::bf16>(const Task& task, const FullWeight& weight) {
  return round_weight<BrainFloat>(task, weight);
}
