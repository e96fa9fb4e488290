// How the block of an unrolled model's weights is made from a module. The block has the same layout on every CPU.
#pragma once

#include <wick/eager/eager.hpp>
#include <wick/kernels/families.hpp>
#include <wick/module/first_value.hpp>

namespace wick::detail::unrolled {

/// A tensor that does not depend on the inputs.
struct Source {
  enum class Kind : std::uint8_t { member, number, literal, call };

  Kind kind = Kind::member;
  Type type{};
  int index = 0;  ///< The member, the number's word, the literal's first byte, or which of the call's results it is.
  NamedOperator op{};
  Extent operands{};    ///< In `words`. They are earlier sources.
  Extent attributes{};  ///< Likewise.
  i64 ring = -1;        ///< The capacity of a ring, if this is a position in one.
};

/// Copies a source into the block. The first strides are the source's.
struct WICK_HIDDEN Fill {
  int source = 0;
  i64 from = 0;  ///< In elements.
  i64 to = 0;    ///< In bytes.
  kernels::Walk<2> walk{};
  i64 flag = -1;  ///< Where to set 64 bits if an element is not finite.
};

template <template <class> class Table>
struct WICK_HIDDEN Recipe {
  Table<Source> sources{};
  Table<i64> words{};
  Table<unsigned char> literals{};
  Table<Fill> fills{};

  template <class Other, class Function>
  constexpr void zip(const Other& other, Function function) {
    function(sources, other.sources);
    function(words, other.words);
    function(literals, other.literals);
    function(fills, other.fills);
  }
};

template <class T>
using ConstSpan = Span<const T>;
using RecipeView = Recipe<ConstSpan>;
using Evaluate = Ref<Storage> (*)(const RecipeView&, const Source&, const Pool<Ref<Storage>>& earlier);

/// As `compile` does, it folds constants with the portable kernels.
WICK_LAZY Ref<Storage> evaluate(const RecipeView& recipe, const Source& call, const Pool<Ref<Storage>>& earlier) {
  const i64* const words = recipe.words.data();
  Pool<Tensor> operands;
  for (const i64 source : Span{words + call.operands.first, words + call.operands.first + call.operands.count})
    operands.push(make_tensor(recipe.sources.data()[source].type, earlier[static_cast<int>(source)]));
  Pool<const Tensor*> addresses;
  for (const Tensor& operand : operands) addresses.push(&operand);
  Pool<Word> attributes;
  for (int index = 0; index < call.attributes.count; ++index) attributes.push(words[call.attributes.first + index]);
  Tensor results[max_outputs];
  run_on_instruction_set(
      0, {Primitive{call.op}, {}, addresses.begin(), addresses.size(), attributes.begin(), attributes.size()}, results);
  return loaded_elements(results[call.index]);
}

inline Ref<Storage> elements_of(const RecipeView& recipe, const Source& source) {
  const DType dtype = source.type.dtype;
  if (source.kind == Source::Kind::literal)
    return loaded_elements(make_tensor(View{recipe.literals.data() + source.index, dtype, source.type.shape}));
  return loaded_elements(make_filled(
      {dtype}, Number::read(recipe.words.data() + source.index, is_floating(dtype) ? DType::f64 : DType::i64)));
}

/// `block` is zeros. Only a recipe that has calls needs `fold`.
WICK_SMALL inline void follow(const RecipeView& recipe, const Tree& tree, Evaluate fold, unsigned char* block) {
  Pool<Ref<Storage>> values;
  for (const Source& source : recipe.sources) {
    if (source.kind == Source::Kind::member) values.push(first_value(tree, source.index));
    else values.push(source.kind == Source::Kind::call ? fold(recipe, source, values) : elements_of(recipe, source));
    if (source.ring < 0) continue;
    if (const auto position = kernels::read<i64>(values.back()->data(), 0); position < 0 || position >= source.ring)
      raise(tree.type.path(source.index), ": position ", position, " is out of range for a history of ", source.ring);
  }
  for (const Fill& fill : recipe.fills) {
    const auto size = static_cast<i64>(size_of(recipe.sources.data()[fill.source].type.dtype));
    kernels::Cursor at{fill.walk};
    do {
      const unsigned char* const element = values[fill.source]->data() + (fill.from + at[0]) * size;
      std::memcpy(block + fill.to + at[1] * size, element, static_cast<std::size_t>(size));
      if (fill.flag >= 0 && !math::is_finite(kernels::read<float>(element, 0))) std::memset(block + fill.flag, 0xff, 8);
    } while (at.advance());
  }
}

}  // namespace wick::detail::unrolled
