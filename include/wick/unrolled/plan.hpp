// What the compiler works out for an unrolled graph: its steps, its memory and the recipe of its weights.
#pragma once

#include <wick/passes/fusion/cell_gates.hpp>
#include <wick/passes/fusion/linear.hpp>
#include <wick/passes/inline.hpp>
#include <wick/passes/layout.hpp>
#include <wick/trace/static_trace.hpp>
#include <wick/unrolled/lowering.hpp>
#include <wick/unrolled/plain.hpp>
#include <wick/unrolled/sinking.hpp>

namespace wick::detail::unrolled {

template <int Row>
constexpr void fuse(Graph& graph) {
  const std::vector<Node> anchors = anchors_of(graph, Row);
  if (!anchors.empty() && apply_fusion<Row>(graph, {}, anchors)) remove_dead_code(graph);
}

/// The passes of `compile` that need no weights, and the fusions whose operators have steps.
constexpr void optimize(Graph& graph) {
  graph.inline_leaves();
  inline_regions(graph);
  simplify_layout(graph);
  merge_common_subexpressions(graph);
  remove_dead_code(graph);
  fuse<fusion("cell_gates")>(graph);
  fuse<fusion("linear")>(graph);
  sink_projections(graph);
}

/// A member that the model may change, and its caller too.
struct Slot {
  std::uint64_t path = 0;  ///< Its hash.
  Type type{};
  i64 offset = 0;
};

/// Tables that are large enough for any graph, as in `static_trace`.
struct WICK_HIDDEN Draft {
  template <class T>
  using Table = FixedTable<T, int, sizeof(T) <= sizeof(i64) ? 65536 : 2048>;

  Table<FixedStep> steps;
  Table<Slot> slots;
  Table<Type> ports;
  Recipe<Table> recipe;
  FixedTable<char, int, 4096> error;
  std::size_t weight_bytes = 0;
  std::size_t first_values = 0;
  std::size_t slot_bytes = 0;
  std::size_t memory_bytes = 0;
  std::uint64_t layout = 0;  ///< A hash of the recipe.
  int input_count = 0;
  bool folds = false;
  bool needs_float_mode = false;

  constexpr explicit Draft(const Graph& graph) {
    const Ir& ir = ir_of(graph);
    Lowering lowered{ir};
    bool fits = steps.append(lowered.steps.data(), lowered.steps.size());
    recipe.zip(lowered.recipe, [&](auto& to, const auto& from) { fits &= to.append(from.data(), from.size()); });
    for (const Buffer& buffer : lowered.buffers) {
      if (buffer.home == Home::port) fits &= ports.append(&buffer.type, 1);
      if (buffer.home != Home::slot || lowered.rings[buffer.index] >= 0) continue;
      const Slot slot{hash_text(ir.module.path(buffer.index).view()), buffer.type, static_cast<i64>(buffer.offset)};
      fits &= slots.append(&slot, 1);
    }
    if (!fits && lowered.error.empty())
      lowered.error << "Unrolled holds at most 2048 steps and 64 KB of constants; use an Instance";
    error.append(lowered.error.view().data(), static_cast<int>(lowered.error.view().substr(0, 4096).size()));
    weight_bytes = static_cast<std::size_t>(lowered.weights.size);
    first_values = static_cast<std::size_t>(lowered.first_values);
    slot_bytes = static_cast<std::size_t>(lowered.slots.size);
    memory_bytes = static_cast<std::size_t>(lowered.memory_bytes);
    layout = hash_of(lowered.recipe, ir.module);
    input_count = static_cast<int>(graph.inputs().size());
    for (const FixedStep& step : lowered.steps) needs_float_mode |= step.kernel.needs_float_mode();
    folds = ranges::count(lowered.recipe.sources, Source::Kind::call, &Source::kind) > 0;
  }

 private:
  static constexpr std::uint64_t hash_of(const Recipe<Growing>& recipe, const ConcreteType& module) {
    std::uint64_t hash = 0;
    const auto add = [&hash](auto... words) { ((hash = extend_hash(hash, static_cast<i64>(words))), ...); };
    for (const Source& source : recipe.sources) {
      add(source.kind, source.type.dtype, source.index, hash_text(source.op.name));
      if (source.kind == Source::Kind::member) add(hash_text(module.path(source.index).view()));
      for (const i64 size : source.type.shape) add(size);
    }
    for (const i64 word : recipe.words) add(word);
    for (const unsigned char byte : recipe.literals) add(byte);
    for (const Fill& fill : recipe.fills) {
      add(fill.source, fill.from, fill.to, fill.flag);
      for (const auto& loop : Span{fill.walk.loops}.first(static_cast<std::size_t>(fill.walk.rank)))
        add(loop.size, loop.strides[0]);
    }
    return hash;
  }
};

// Each has a constant evaluation of its own, since compilers limit the steps of one.
template <class Traced>
inline constexpr auto optimized = static_transform<Traced{}, optimize>;
template <class Traced>
inline constexpr Draft draft{optimized<Traced>};

/// A table at its exact size, for use at run time.
template <class Traced, auto Table>
WICK_HIDDEN inline constexpr auto exact = [] {
  constexpr const auto& all = draft<Traced>.recipe.*Table;
  std::array<std::remove_cvref_t<decltype(all.items[0])>, static_cast<std::size_t>(all.count)> items{};
  for (std::size_t index = 0; auto& item : items) item = all.items[index++];
  return items;
}();

// As with `tracing_failed`, the compiler prints the message.
template <Literal Message>
struct unrolling_failed;  // NOLINT(readability-identifier-naming)
template <Literal Message>
  requires(Message.view().empty())
void unrolling_failed_with();

template <class Traced, int ErrorLength = draft<Traced>.error.count>
constexpr bool is_unrolled() {
  if constexpr (ErrorLength > 0) {
    constexpr Literal<ErrorLength + 1> message{std::string_view{draft<Traced>.error.items, ErrorLength}};
#ifdef __clang__
    unrolling_failed_with<message>();
#else
    static_assert(sizeof(unrolling_failed<message>) == 0);
#endif
  }
  return ErrorLength == 0;
}

template <class Traced>
struct Plan {
  static_assert(is_unrolled<Traced>(), "the message above names the node");

  static constexpr const Draft& all = draft<Traced>;
  static constexpr const auto& steps = all.steps.items;
  static constexpr int step_count = all.steps.count;

  static constexpr RecipeView recipe() {
    using Tables = Recipe<Draft::Table>;
    return {exact<Traced, &Tables::sources>, exact<Traced, &Tables::words>, exact<Traced, &Tables::literals>,
            exact<Traced, &Tables::fills>};
  }

  template <int Port>
  using Element = std::conditional_t<(Port < all.input_count), const kernels::ElementOf<all.ports.items[Port].dtype>,
                                     kernels::ElementOf<all.ports.items[Port].dtype>>;
  template <int... Port>
  static auto spans(std::integer_sequence<int, Port...>)
      -> mp::mp_list<std::span<Element<Port>, static_cast<std::size_t>(all.ports.items[Port].shape.numel())>...>;
  using Spans = decltype(spans(std::make_integer_sequence<int, all.ports.count>{}));
};

}  // namespace wick::detail::unrolled
