// A weight format for the tests: whole numbers.

template <>
WICK_INLINE Vector load_widened<RowFormat::i32>(const std::uint8_t* from) {
  return __builtin_convertvector(load_as<Integers>(from), Vector);
}

template <>
inline bool pack_weight<RowFormat::i32>(const Task& task, const FullWeight& weight) {
  weight.for_each([&](i64 row, i64 feature, float value) {
    write(task.output<std::int32_t>(), row * weight.features + feature, convert<std::int32_t>(value));
  });
  return true;
}
