// Running the steps of fixed_step.hpp. It is all templates, and the routines that they call are those of the kernels.

#include <wick/kernels/simd/fixed_product.inc>

template <FixedKernel K>
WICK_INLINE Vector apply_fixed([[maybe_unused]] Vector a, [[maybe_unused]] Vector b) {
  if constexpr (K.op == Op::detach) return a;
  else if constexpr (TunedRows::has(K.op))
    return VectorFunction<K.op>::call(a, filled<Vector>(K.setting(0)), filled<Vector>(K.setting(1)),
                                      filled<Vector>(K.setting(2)));
  else return VectorFunction<K.op>::call(a, b);
}

/// Loads an operand from element `first` of a row on. One that is left out is zero.
template <FixedKernel K, i64 Count, int Operand>
WICK_INLINE Vector load_operand(const OperandAddresses& operands, i64 first, i64 row = 0) {
  constexpr FixedOperand layout = K.operands[Operand];
  if constexpr (!layout.is_given) return Vector{};
  else return load_lanes<Count, layout.step>(operands.f32(Operand) + row * layout.row + first * layout.step);
}

template <FixedKernel K, i64 Count, class = std::make_integer_sequence<int, (K.op == Op::lstm_update ? 4 : 3)>>
struct Units;

/// `Count` units of a cell. Each step of a recurrence waits for the last, so their gates stay in registers.
template <FixedKernel K, i64 Count, int... Gate>
struct Units<K, Count, std::integer_sequence<int, Gate...>> {
  static constexpr int gates = sizeof...(Gate);

  const OperandAddresses& at;
  i64 first;
  Vector sums[2][gates];

  WICK_INLINE Units(const OperandAddresses& operands, i64 first_unit)
      : at{operands},
        first{first_unit},
        sums{{load<3>(Gate)...}, {(gates == 4 || Gate < 2 ? load<1>(Gate) : Vector{})...}} {}

  template <int Operand>
  WICK_INLINE Vector load(i64 row, i64 offset = 0) const {
    return load_operand<K, Count, Operand>(at, first + offset, row);
  }

  WICK_INLINE void add(int set, i64 step) {
    const Vector x = splat(at.f32(4)[step * K.operands[4].step]);
    ((sums[set][Gate] = multiply_add(x, load<5>(step, Gate * K.count), sums[set][Gate])), ...);
  }

  /// Adds the product of some elements of x to these units, and to any others.
  template <i64 From, i64 To, class... Others>
  WICK_INLINE void add_steps(Others&... others) {
#pragma GCC unroll 8
    for (i64 pair = 0; pair < (To - From) / 2; ++pair) {
      (add(0, From + 2 * pair), ..., others.add(0, From + 2 * pair));
      (add(1, From + 2 * pair + 1), ..., others.add(1, From + 2 * pair + 1));
    }
    if constexpr ((To - From) % 2 != 0) (add(0, To - 1), ..., others.add(0, To - 1));
  }

  WICK_INLINE void add_scalar_steps() {
    constexpr FixedOperand weights = K.operands[5];
    ((sums[0][Gate] = add_scalar_products<Count>(sums[0][Gate], at.f32(4), K.operands[4].step,
                                                 at.f32(5) + first + Gate * K.count, weights.row, K.depth)),
     ...);
  }

  WICK_INLINE void finish() const {
    const Vector gate[] = {sums[0][Gate] + sums[1][Gate]...};
    float* const next = at.f32(0) + first;
    if constexpr (gates == 4) {
      const Vector c = next_cell_state(gate[0], gate[1], gate[2], load<2>(0));
      store_lanes<Count>(next + K.operands[0].row, c);
      store_lanes<Count>(next, tanh_over(c, inverse_gate(gate[3])));
    } else {
      store_lanes<Count>(next, blend_state(gate[1], load<1>(2) + gate[2] / inverse_gate(gate[0]), load<2>(0)));
    }
  }
};

/// Computes `Count` elements of a map or a cell. A map reads them before it writes any, so it may work in place.
template <FixedKernel K, i64 Count>
WICK_INLINE void map_lanes(const OperandAddresses& at, i64 first) {
  if constexpr (K.kind == FixedKind::cell) {
    Units<K, Count> units{at, first};
    if constexpr (WICK_MICROCONTROLLER && K.depth > 0 && K.operands[5].step == 1) units.add_scalar_steps();
    else units.template add_steps<0, K.depth>();
    units.finish();
  } else {
    store_lanes<Count>(at.f32(0) + first,
                       apply_fixed<K>(load_operand<K, Count, 1>(at, first), load_operand<K, Count, 2>(at, first)));
  }
}

template <FixedKernel K>
WICK_INLINE void map_fixed(const OperandAddresses& operands) {
  constexpr i64 whole = K.count / lanes * lanes;
  // Without a loop, the compiler can pass a short result to the next step in registers.
  if constexpr (K.depth == 2 * lanes && whole == 2 * lanes && registers > 16) {
    // The first half of a state is ready earlier, and its product fills the wait for the second.
    Units<K, lanes> low{operands, 0};
    Units<K, lanes> high{operands, lanes};
    low.template add_steps<0, lanes>(high);
    low.template add_steps<lanes, K.depth>();
    low.finish();
    high.template add_steps<lanes, K.depth>();
    high.finish();
  } else if constexpr (whole <= (K.op == Op::detach ? 4 : 2) * lanes && !WICK_MICROCONTROLLER) {
#pragma GCC unroll 4
    for (i64 first = 0; first < whole; first += lanes) map_lanes<K, lanes>(operands, first);
  } else {
    for (i64 first = 0; first < whole; first += lanes) map_lanes<K, lanes>(operands, first);
  }
  if constexpr (whole < K.count) map_lanes<K, K.count - whole>(operands, whole);
}

template <FixedKernel K>
WICK_INLINE void run_row(const float* x, float* y) {
  constexpr i64 count = K.count;
  if constexpr (K.op == Op::layer_norm) layer_norm(x, nullptr, nullptr, y, count, K.setting(0));
  else if constexpr (K.op == Op::sum) *y = static_cast<float>(sum(x, count));
  else if constexpr (K.op == Op::mean) *y = static_cast<float>(sum(x, count) / count);
  else if constexpr (K.op == Op::amax) *y = extreme<Op::maximum, float>(x, count);
  else if constexpr (K.op == Op::amin) *y = extreme<Op::minimum, float>(x, count);
  else softmax<K.op == Op::log_softmax>(x, y, count);
}

/// Moves samples between a block and a ring, where they may wrap around.
template <FixedKernel K>
WICK_INLINE void run_ring(const OperandAddresses& operands) {
  constexpr bool writes = K.kind == FixedKind::write_ring;
  constexpr i64 count = K.count;
  constexpr i64 capacity = K.depth;
  float* const ring = operands.f32(writes ? 0 : 1);
  float* const block = operands.f32(writes ? 1 : 0);
  i64 start = load_as<i64>(operands.at[2]) - K.rows;
  start += start < 0 ? capacity : 0;
  if (count == 1 || start + count <= capacity) {
    constexpr FixedKernel copy{.count = count, .operands = {{true, DType::f32, 1}, {true, DType::f32, 1}}};
    auto* const part = reinterpret_cast<unsigned char*>(ring + start);
    map_fixed<copy>({{writes ? part : operands.at[0], writes ? operands.at[1] : part}});
  } else {
    for (i64 at = 0, place = start; at < count; ++at, place = place + 1 < capacity ? place + 1 : 0)
      (writes ? ring[place] : block[at]) = writes ? block[at] : ring[place];
  }
  if constexpr (writes) write(operands.at[3], 0, start + count - (start + count < capacity ? 0 : capacity));
}

template <FixedKernel K, int Level = 0, std::size_t... Operand>
WICK_INLINE void run_fixed(const OperandAddresses& operands, std::index_sequence<Operand...> all) {
  if constexpr (Level < K.loops.rank) {
    constexpr Loop loop = K.loops.loops[Level];
    constexpr i64 bytes[] = {loop.strides[Operand] * static_cast<i64>(size_of(K.operands[Operand].dtype))...};
    for (i64 turn = 0; turn < loop.size; ++turn)
      run_fixed<K, Level + 1>({{operands.at[Operand] + turn * bytes[Operand]...}}, all);
  } else if constexpr (!K.uses_vectors()) {
    run_plainly<K>(operands);
  } else if constexpr (K.kind == FixedKind::map || K.kind == FixedKind::cell) {
    map_fixed<K>(operands);
  } else if constexpr (K.kind == FixedKind::row) {
    run_row<K>(operands.f32(1), operands.f32(0));
  } else if constexpr (K.kind == FixedKind::product) {
    multiply_fixed<K>(operands);
  } else {
    run_ring<K>(operands);
  }
}

template <FixedKernel K>
WICK_FLATTEN void run_fixed_apart(OperandAddresses operands) {
  run_fixed<K>(operands, std::make_index_sequence<most_fixed_operands>{});
}

/// `Plan::steps` are the steps of a graph.
template <class Plan, std::size_t Spaces>
struct FixedRun {
  /// A longer graph calls its kernels, or it would take long to compile.
  static constexpr bool inlines = Plan::step_count <= 48 && !WICK_MICROCONTROLLER;

  template <FixedPlace Place>
  WICK_INLINE static unsigned char* address(const Addresses<Spaces>& spaces, i64 turn) {
    if constexpr (Place.space < 0) return nullptr;
    else return spaces.at[Place.space] + (Place.offset + turn * Place.turn);
  }

  template <int Region, int First, int... Index>
  WICK_INLINE static void run_region([[maybe_unused]] const Addresses<Spaces>& spaces, [[maybe_unused]] i64 turn,
                                     std::integer_sequence<int, Index...> /*all*/) {
    // clang takes at most 256 terms in a fold expression.
    [[maybe_unused]] const bool in_order[] = {
        true,
        (run_step<Region, First + Index>(spaces, turn, std::make_index_sequence<most_fixed_operands>{}), true)...};
  }

  template <int Region, int Index, std::size_t... Operand>
  WICK_INLINE static void run_step([[maybe_unused]] const Addresses<Spaces>& spaces, [[maybe_unused]] i64 turn,
                                   [[maybe_unused]] std::index_sequence<Operand...> all) {
    static constexpr FixedStep step = Plan::steps[Index];  // A reference would keep the whole table at -O0.
    if constexpr (step.region == Region && step.kernel.kind != FixedKind::nothing) {
      [[maybe_unused]] const OperandAddresses operands{{address<step.places[Operand]>(spaces, turn)...}};
      [[maybe_unused]] constexpr std::make_integer_sequence<int, step.end - Index - 1> inner;
      if constexpr (step.kernel.kind == FixedKind::cond) {
        if (*operands.at[0] != 0) run_region<2 * Index + 1, Index + 1>(spaces, turn, inner);
        else run_region<2 * Index + 2, Index + 1>(spaces, turn, inner);
      } else if constexpr (step.kernel.kind == FixedKind::scan) {
        constexpr i64 turns = step.kernel.count;
        for (i64 own = 0; own < turns; ++own) run_region<2 * Index + 1, Index + 1>(spaces, own, inner);
      } else if constexpr (inlines) {
        run_fixed<step.kernel>(operands, all);
      } else {
        run_fixed_apart<step.kernel>(operands);
      }
    }
  }
};

/// The templates that a target offers. They are in no table, so only a program that names one instantiates it.
struct FixedRoutines {
  template <Run Routine>
  WICK_FLATTEN static bool retargeted(const Task& task) {
    return Routine(task);
  }

  template <BinaryRow Row>
  WICK_FLATTEN static bool retargeted(const void* a, const void* b, void* y, i64 count, i64 a_step, i64 b_step) {
    return Row(a, b, y, count, a_step, b_step);
  }

  template <Op Name>
  static constexpr ByFloatingType<RowOf<Name>> rows{row_of<Name, float>(), row_of<Name, double>()};

  /// The ports are the inputs and then the results. They may overlap each other, but not the other two.
  template <class Plan, class... Ports>
  WICK_FLATTEN static void run(const unsigned char* __restrict weights, unsigned char* __restrict memory,
                               Ports*... ports) noexcept {
    constexpr std::size_t count = FixedPlace::first_port + sizeof...(Ports);
    // No step writes to the weights or to an input.
    const Addresses<count> spaces{{const_cast<unsigned char*>(weights), memory,
                                   static_cast<unsigned char*>(const_cast<void*>(static_cast<const void*>(ports)))...}};
    FixedRun<Plan, count>::template run_region<0, 0>(spaces, 0, std::make_integer_sequence<int, Plan::step_count>{});
  }
};
