// Weights as IEEE binary16.

template <>
WICK_INLINE Vector load_widened<RowFormat::f16>(const std::uint8_t* from) {
  return load_halves(from);
}

template <>
inline bool pack_weight<RowFormat::f16>(const Task& task, const FullWeight& weight) {
  return round_weight<Half>(task, weight);
}
