// `Unrolled`: a graph that the compiler traced, as native code.
#pragma once

#include <wick/kernels/table.hpp>
#include <wick/platform/float_mode.hpp>
#include <wick/unrolled/plain.hpp>
#include <wick/unrolled/plan.hpp>

namespace wick {

struct UnrolledOptions {
  bool flush_denormals = false;  ///< As for an `Instance`.
};

namespace detail::unrolled {

template <std::size_t Bytes>
struct alignas(alignment) Block {
  std::array<unsigned char, Bytes> bytes;
};

/// Stands for the weights of a model that holds its own.
inline constexpr bool own_weights = true;

template <class Plan, const auto& Weights>
WICK_HIDDEN inline constexpr auto constant_block = [] {
  static_assert(sizeof Weights == Plan::all.weight_bytes &&
                    std::bit_cast<std::uint64_t>(std::array{Weights[0], Weights[1], Weights[2], Weights[3], Weights[4],
                                                            Weights[5], Weights[6], Weights[7]}) == Plan::all.layout,
                "these weights were written for another graph, or by another version of wick: run to_header again");
  return Block<sizeof Weights>{std::bit_cast<std::array<unsigned char, sizeof Weights>>(Weights)};
}();

}  // namespace detail::unrolled

template <auto Traced, const auto& Weights = detail::unrolled::own_weights,
          class Ports = typename detail::unrolled::Plan<std::remove_const_t<decltype(Traced)>>::Spans>
class Unrolled;

/// Runs a graph from `static_trace` with no heap, interpreter or loader. All its memory is in the object, so `sizeof`
/// tells how much that is, and a copy is a model of its own. One object serves one thread at a time.
///
/// If `Weights` is the constant array that `to_header` wrote, the model reads it where it lies, as in flash.
template <auto Traced, const auto& Weights, class... Spans>
class Unrolled<Traced, Weights, detail::mp::mp_list<Spans...>> {
  using Static = std::remove_const_t<decltype(Traced)>;
  using Plan = detail::unrolled::Plan<Static>;
  static constexpr bool owns_weights = std::is_same_v<decltype(Weights), const bool&>;
  static constexpr std::size_t weight_bytes = Plan::all.weight_bytes;

 public:
  /// Copies the weights. It throws an `Error` if one is not loaded, or if the module differs from the traced one.
  explicit Unrolled(const typename Static::Module& module, UnrolledOptions options = {})
    requires owns_weights
      : flushes_{options.flush_denormals} {
    const detail::Tree tree = detail::tree_of(module);
    detail::check_traced_from(tree.type, detail::tree_of(typename Static::Module{}).type, Traced.name());
    constexpr std::uint64_t layout = Plan::all.layout;
    std::memcpy(own_.bytes.data(), &layout, sizeof layout);
    constexpr auto recipe = Plan::recipe();
    if constexpr (Plan::all.folds) follow(recipe, tree, detail::unrolled::evaluate, own_.bytes.data());
    else follow(recipe, tree, nullptr, own_.bytes.data());
    reset();
  }

  explicit Unrolled(UnrolledOptions options = {})
    requires(!owns_weights)
      : flushes_{options.flush_denormals} {
    reset();
  }

  /// Takes a span for each input, and then one for each result. A result may overlap an input.
  void operator()(Spans... spans) noexcept {
    // Reading the mode takes as long as a very small model, and so would restoring the exception flags.
    constexpr bool needs_mode = Plan::all.needs_float_mode;
    if ((!needs_mode && !flushes_) || detail::FloatMode::is_set(flushes_)) [[likely]]
      return run_(weights().data(), memory_.bytes.data(), spans.data()...);
    const detail::FloatMode mode{flushes_};
    run_(weights().data(), memory_.bytes.data(), spans.data()...);
  }

  /// Returns every state, attribute and written buffer to what it was when the model was made.
  void reset() noexcept {
    constexpr std::size_t first = Plan::all.first_values;
    constexpr std::size_t count = Plan::all.slot_bytes;
    std::memcpy(memory_.bytes.data(), weights().data() + first, count);
  }

  /// The elements of a state, an attribute or a written buffer, to read or to change between calls.
  template <detail::Literal Path>
  auto slot() noexcept {
    constexpr int index = [] {
      int found = Plan::all.slots.count - 1;
      while (found >= 0 && Plan::all.slots[found].path != detail::hash_text(Path.view())) --found;
      return found;
    }();
    static_assert(index >= 0, "the graph uses no state, attribute or written buffer of this path");
    constexpr detail::unrolled::Slot found = Plan::all.slots[index < 0 ? 0 : index];
    using Element = detail::kernels::ElementOf<found.type.dtype>;
    constexpr auto count = static_cast<std::size_t>(found.type.shape.numel());
    return std::span<Element, count>{reinterpret_cast<Element*>(memory_.bytes.data() + found.offset), count};
  }

  /// The weights as the model reads them. Their layout is the same on every CPU.
  std::span<const unsigned char, weight_bytes> weights() const noexcept {
    if constexpr (owns_weights) return own_.bytes;
    else return detail::unrolled::constant_block<Plan, Weights>.bytes;
  }

 private:
  using Run = void (*)(const unsigned char*, unsigned char*, typename Spans::element_type*...) noexcept;

  template <int... Row>
  static Run choose(std::integer_sequence<int, Row...> /*all*/) {
    constexpr Run versions[] = {
        detail::kernels::FixedRoutinesOf<Row>::template run<Plan, typename Spans::element_type...>...};
    if constexpr (detail::built_instruction_sets() == 1) return versions[0];
    else return versions[detail::value_or_raise(detail::kernels::choose_instruction_set())];
  }

  struct Nothing {};

  detail::unrolled::Block<Plan::all.memory_bytes> memory_{};
  [[no_unique_address]] std::conditional_t<owns_weights, detail::unrolled::Block<weight_bytes>, Nothing> own_{};
  Run run_ = choose(std::make_integer_sequence<int, detail::target_count>{});
  bool flushes_;
};

/// A header with a model's weights as the constant `name::weights`, for `Unrolled<graph, name::weights>`.
template <auto Traced, const auto& Weights>
std::string to_header(const Unrolled<Traced, Weights>& model, std::string_view name) {
  if (!detail::is_identifier(name))
    detail::raise("to_header: the name '", name, "' is not a C++ identifier, as a namespace's must be");
  detail::Text text;
  text << "// The weights of a wick::Unrolled. wick::to_header wrote this file.\n#pragma once\n\nnamespace " << name
       << " {\n\n";
  write_byte_array(text, "weights", model.weights());
  return std::string{(text << "\n}  // namespace " << name << '\n').view()};
}

}  // namespace wick
