// A call by name: choosing among the overloads of a method, and filling in the defaults that the call leaves out.
#pragma once

#include <wick/graph/graph.hpp>
#include <wick/module/schema.hpp>
#include <wick/runtime/program.hpp>
#include <wick/trace/concrete.hpp>

namespace wick::detail {

/// The arguments of a call. A C++ number has no element type of its own, so each leaf says whether it was one.
struct RunArguments {
  Leaves leaves;
  Pool<bool> is_number;
  /// For each argument, what writes its type as a schema does. Only a choice among overloads needs the text.
  List<Text& (*)(Text&)> type_writers;

  template <class T>
  void add(const T& argument) {
    const auto add_leaf = [this]<class Leaf>(const Leaf& leaf) {
      // These two can only be arguments that are `concrete`.
      if constexpr (String<Leaf>) leaves.add(text_code(leaf));
      else if constexpr (std::is_enum_v<Leaf>) leaves.add(static_cast<i64>(leaf));
      else leaves.add(leaf);
      is_number.push(!TensorLike<Leaf>);
    };
    for_each_leaf(argument, add_leaf, [this](int length) { leaves.layout.push(length); });
    type_writers.push_back(&write_type<T>);
  }
};

/// What a call needs to know of a method. The texts belong to its graph or program.
struct Candidate {
  std::string_view name;
  std::string_view schema;
  Pool<Type> input_types{};
  Pool<Type> output_types{};
  Pool<int> input_layout{};
  Pool<int> output_layout{};
  int optional_lengths = 0;
  Pool<InputRecord> inputs{};
};

WICK_DECL Candidate candidate_of(const Graph& graph);
/// One for each of `program.methods()`. They are made on first use, and live as long as the program.
WICK_DECL Span<const Candidate> candidates_of(const Program& program);
/// It is an error, which lists the names, if there is no such method.
WICK_DECL const Candidate& candidate_named(const Program& program, std::string_view name);

struct Dispatch {
  std::size_t method = 0;  ///< Among the candidates.
  Pool<Tensor> inputs;     ///< With numbers in their inputs' element types, and then the defaults.
};

/// Chooses the method `name`, or the one of `name__0`, `name__1`, ... that fits best. No name means `forward`, or the
/// only method. The inputs of a method that is named exactly are left for it to check, since it can say more.
WICK_DECL Dispatch dispatch(Span<const Candidate> methods, std::optional<std::string_view> name,
                            const RunArguments& arguments);

}  // namespace wick::detail
