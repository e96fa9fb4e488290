// Pointwise functions and copies over rows of floats.

template <Vector (*Function)(Vector)>
void unary_row(const void* input, void* output, i64 count) {
  const auto* x = static_cast<const float*>(input);
  auto* y = static_cast<float*>(output);
  for (; count >= lanes; count -= lanes, x += lanes, y += lanes) store(y, Function(load(x)));
  if (count > 0) [[likely]]
    store_tail(y, Function(load_tail(x, count)), count);
}

template <Vector (*Function)(Vector, Vector), bool MovesA, bool MovesB>
WICK_INLINE void binary_loop(const float* a, const float* b, float* y, i64 count) {
  const Vector fixed = MovesA && MovesB ? Vector{} : splat(MovesA ? *b : *a);
  i64 at = 0;
  for (; at + lanes <= count; at += lanes)
    store(y + at, Function(MovesA ? load(a + at) : fixed, MovesB ? load(b + at) : fixed));
  if (const i64 rest = count - at; rest > 0) [[likely]]
    store_tail(y + at, Function(MovesA ? load_tail(a + at, rest) : fixed, MovesB ? load_tail(b + at, rest) : fixed),
               rest);
}

template <Vector (*Function)(Vector, Vector)>
bool binary_row(const void* left, const void* right, void* output, i64 count, i64 a_step, i64 b_step) {
  const auto* a = static_cast<const float*>(left);
  const auto* b = static_cast<const float*>(right);
  auto* y = static_cast<float*>(output);
  if (a_step == b_step) [[likely]]
    binary_loop<Function, true, true>(a, b, y, count);
  else if (b_step == 0) binary_loop<Function, true, false>(a, b, y, count);
  else binary_loop<Function, false, true>(a, b, y, count);
  return true;
}

/// 1 in the lanes where the comparison holds, and 0 in the others.
template <Op Name>
WICK_INLINE Integers compare(Vector a, Vector b) {
  const Integers one = Integers{} + 1;
  if constexpr (Name == Op::eq) return a == b ? one : Integers{};
  else if constexpr (Name == Op::ne) return a != b ? one : Integers{};
  else if constexpr (Name == Op::lt) return a < b ? one : Integers{};
  else return a <= b ? one : Integers{};
}

template <Op Name>
bool comparison_row(const void* left, const void* right, void* output, i64 count, i64 a_step, i64 b_step) {
  const auto* a = static_cast<const float*>(left);
  const auto* b = static_cast<const float*>(right);
  auto* y = static_cast<std::uint8_t*>(output);
  const Vector fixed = splat(a_step == 0 ? *a : *b);
  i64 at = 0;
  for (; at + lanes <= count; at += lanes)
    store_bytes(y + at, compare<Name>(a_step != 0 ? load(a + at) : fixed, b_step != 0 ? load(b + at) : fixed));
  for (; at < count; ++at)
    y[at] = static_cast<std::uint8_t>(compare<Name>(Vector{a[at * a_step]}, Vector{b[at * b_step]})[0]);
  return true;
}

inline void choose(const std::uint8_t* condition, const float* a, const float* b, float* y, i64 count, i64 a_step,
                   i64 b_step) {
  const Vector fixed_a = from_bits(Integers{} + __builtin_bit_cast(int, *a));
  const Vector fixed_b = from_bits(Integers{} + __builtin_bit_cast(int, *b));
  i64 at = 0;
  for (; at + lanes <= count; at += lanes) {
    const Vector chosen = a_step != 0 ? load(a + at) : fixed_a;
    const Vector other = b_step != 0 ? load(b + at) : fixed_b;
    store(y + at, load_bytes(condition + at) != 0 ? chosen : other);
  }
  for (; at < count; ++at) y[at] = *(condition[at] != 0 ? a + at * a_step : b + at * b_step);
}

constexpr UnaryRow find_unary(Op op) {
#define WICK_ROUTINE(name) op == Op::name ? unary_row<name>:
  return WICK_UNARY_LINKS(WICK_ROUTINE) nullptr;
#undef WICK_ROUTINE
}

constexpr BinaryRow find_binary(Op op) {
  // Two operators that do the same share their code.
  if (!bounds_may_be_nan && op == Op::clamp_min) op = Op::maximum;
  if (!bounds_may_be_nan && op == Op::clamp_max) op = Op::minimum;
  switch (op) {
#define WICK_ROUTINE(name) \
  case Op::name: return binary_row<name>;
    WICK_BINARY_LINKS(WICK_ROUTINE)
#undef WICK_ROUTINE
    case Op::eq: return comparison_row<Op::eq>;
    case Op::ne: return comparison_row<Op::ne>;
    case Op::lt: return comparison_row<Op::lt>;
    case Op::le: return comparison_row<Op::le>;
    default: return nullptr;
  }
}

/// Loads `from[0], from[2], ...`, 1 to `lanes` of them, and touches no memory after the last.
WICK_INLINE Vector load_even(const float* from, i64 count) {
  const i64 span = 2 * count - 1;
  return span > lanes ? even_lanes(load(from), load(from + lanes, span - lanes))
                      : even_lanes(load(from, span), Vector{});
}

inline void copy_rows(Rows<const float> from, i64 step, Rows<float> to, i64 rows, i64 columns) {
  if (step > 2) {
    for (i64 row = 0; row < rows; ++row)
      for (i64 at = 0; at < columns; ++at) to[row][at] = from[row][at * step];
    return;
  }
  // Rows are short and many, so the inner loop runs down them with its masks fixed.
  for (i64 at = 0; at < columns; at += lanes) {
    const i64 count = lesser(lanes, columns - at);
    if (step == 2)
      for (i64 row = 0; row < rows; ++row) store(to[row] + at, load_even(from[row] + 2 * at, count), count);
    else if (count == lanes)
      for (i64 row = 0; row < rows; ++row) store(to[row] + at, load(from[row] + at));
    else
      for (i64 row = 0; row < rows; ++row) store(to[row] + at, load(from[row] + at, count), count);
  }
}
