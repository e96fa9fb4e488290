// Pointwise functions over rows of either floating type.

/// Its `call` applies the vector function of a pointwise operator to as many of four arguments as that takes. It gives
/// nothing if there is none for this type.
template <Op Name>
struct VectorFunction;

#define WICK_VECTOR_FUNCTION(name)                                                                             \
  template <>                                                                                                  \
  struct VectorFunction<Op::name> {                                                                            \
    template <class V>                                                                                         \
    WICK_INLINE static auto call([[maybe_unused]] V a, [[maybe_unused]] V b = V(), [[maybe_unused]] V c = V(), \
                                 [[maybe_unused]] V d = V()) {                                                 \
      if constexpr (requires { requires std::same_as<decltype(name(a)), V>; }) return name(a);                 \
      else if constexpr (requires { requires std::same_as<decltype(name(a, b)), V>; }) return name(a, b);      \
      else if constexpr (requires { name(a, b, c, d); }) return name(a, b, c, d);                              \
    }                                                                                                          \
  };
WICK_ELEMENT_FUNCTIONS(WICK_VECTOR_FUNCTION)
WICK_TUNED_ACTIVATIONS(WICK_VECTOR_FUNCTION)
#undef WICK_VECTOR_FUNCTION

template <Op Name, class V>
inline constexpr bool has_function = std::is_same_v<decltype(VectorFunction<Name>::call(V{})), V>;

/// An f32 without a function of its own goes through f64.
template <Op Name, class T>
inline constexpr bool has_row =
    has_function<Name, Doubles> || (std::is_same_v<T, float> && (has_function<Name, Vector> || is_comparison(Name)));

/// Puts the scalar function's result in each lane of `y` that is NaN.
template <Op Name, class T>
[[gnu::noinline]] void mend_lanes(const T* a, const T* b, T* y, i64 count) {
  for (i64 lane = 0; lane < lesser(count, lanes_of<T>); ++lane)
    if (is_nan(y[lane])) y[lane] = scalar::apply<Name>(a[lane], b[lane]);
}

/// The vector function, through f64 if f32 has none, and mended where it is partial. Only the first `count` lanes
/// matter.
template <Op Name, class V>
WICK_INLINE V evaluate([[maybe_unused]] i64 count, V a, V b, V c, V d) {
  V y;
  if constexpr (has_function<Name, V>) y = VectorFunction<Name>::call(a, b, c, d);
  else
    y = narrowed(VectorFunction<Name>::call(widened<0>(a), widened<0>(b)),
                 VectorFunction<Name>::call(widened<1>(a), widened<1>(b)));
  if constexpr (is_partial(Name)) {
    if (nonzero_lanes(__builtin_bit_cast(Vector, keep_nan(y, V{}))) != 0) [[unlikely]] {
      V all[] = {a, b, y};
      Real<V> numbers[3][lanes_of<Real<V>>];
      __builtin_memcpy(numbers, all, sizeof all);
      mend_lanes<Name>(numbers[0], numbers[1], numbers[2], count);
      return load_as<V>(numbers[2]);
    }
  }
  return y;
}

// The links of a chain have f32 rows of their own, which are made for short rows too. The others hold one copy of their
// function, whatever the steps.

template <Op Name, class T>
bool map_binary(const void* left, const void* right, void* output, i64 count, i64 a_step, i64 b_step) {
  using V = VectorOf<T>;
  const auto* a = static_cast<const T*>(left);
  const auto* b = static_cast<const T*>(right);
  if constexpr (!compares_nan) {
    for (i64 at = 0; at < count; ++at)
      static_cast<T*>(output)[at] = scalar::apply<Name>(a[at * a_step], b[at * b_step]);
    return true;
  }
  const V fixed = (a_step == 0 ? *a : *b) - V{};
  for (i64 at = 0; at < count; at += lanes_of<T>) {
    const V first = a_step != 0 ? load_up_to(a + at, count - at) : fixed;
    const V second = b_step != 0 ? load_up_to(b + at, count - at) : fixed;
    store_up_to(static_cast<T*>(output) + at, evaluate<Name>(count - at, first, second, V{}, V{}), count - at);
  }
  return true;
}

template <Op Name, class T>
WICK_INLINE void map_row(const void* x, void* y, i64 count, VectorOf<T> b, VectorOf<T> c, VectorOf<T> d) {
  for (i64 at = 0; at < count; at += lanes_of<T>)
    store_up_to(static_cast<T*>(y) + at,
                evaluate<Name>(count - at, load_up_to(static_cast<const T*>(x) + at, count - at), b, c, d), count - at);
}

template <Op Name, class T>
void map_unary(const void* x, void* y, i64 count) {
  if constexpr (compares_nan) map_row<Name, T>(x, y, count, VectorOf<T>{}, VectorOf<T>{}, VectorOf<T>{});
  else
    for (i64 at = 0; at < count; ++at) write<T>(y, at, scalar::apply<Name>(read<T>(x, at), T{}));
}

template <Op Name, class T>
void map_tuned(const void* x, void* y, i64 count, const Settings& settings) {
  using V = VectorOf<T>;
  if constexpr (compares_nan || std::is_same_v<T, float>)
    map_row<Name, T>(x, y, count, filled<V>(settings[0]), filled<V>(settings[1]), filled<V>(settings[2]));
  else
    for (i64 at = 0; at < count; ++at) write(y, at, scalar::apply_tuned<Name>(read<T>(x, at), settings));
}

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

template <Op Name, class... Vectors>
WICK_INLINE Vector link(Vectors... operands) {
  return VectorFunction<Name>::call(operands...);
}

/// The routine of a pointwise operator for elements of type `T`, or null.
template <Op Name, class T>
constexpr RowOf<Name> row_of() {
  constexpr bool is_f32 = std::is_same_v<T, float>;
  // Two operators that do the same share their code.
  if constexpr (Name == Op::hardtanh) return row_of<Op::clamp, T>();
  else if constexpr (Name == Op::clamp_min && !bounds_may_be_nan) return row_of<Op::maximum, T>();
  else if constexpr (Name == Op::clamp_max && !bounds_may_be_nan) return row_of<Op::minimum, T>();
  else if constexpr (!has_row<Name, T>) return nullptr;
  else if constexpr (is_comparison(Name)) return comparison_row<Name>;
  else if constexpr (TunedRows::has(Name)) return map_tuned<Name, T>;
  else if constexpr (is_f32 && ops::link_function(Name) >= ops::Link::first_binary)
    return binary_row<link<Name, Vector, Vector>>;
  else if constexpr (is_f32 && ops::link_function(Name) >= 0) return unary_row<link<Name, Vector>>;
  else if constexpr (UnaryRows::has(Name)) return map_unary<Name, T>;
  else return map_binary<Name, T>;
}
