// ONNX computes shapes as small tensors. While a model is traced, those that hold symbolic sizes are computed here,
// size by size, so that the tracer knows every shape that follows from them.
#pragma once

#include <wick/import/onnx/arguments.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::onnx {

inline constexpr i64 max_sizes = 256;

/// While it lives, operators on real tensors run at once, even the factories.
struct AtOnce : Scoped<Handler*> {
  AtOnce() : Scoped{context.tracer, nullptr} {}
};

/// Whether a value is the same in every run of the program that is being traced.
inline bool is_known(const Datum& value) {
  if (value.is_list()) return ranges::all_of(value.items(), is_known);
  return !value.is_size_tensor() &&
         (!value.is_variable() || (!value.variable()->is_member() && is_plain(value.tensor())));
}

/// A real tensor if no size is symbolic.
inline Datum size_tensor(const Tensor& words, const std::vector<Size>& candidates, DType dtype) {
  SizeTensor sizes{words, {}, dtype};
  for (const Size& size : candidates)
    if (size.is_symbolic() && ranges::count(words.span<i64>(), word_of(size)) != 0 &&
        !sizes.size_of(word_of(size)).is_symbolic())
      sizes.symbols.push_back(size);
  const AtOnce at_once;
  return sizes.symbols.empty() ? Datum{to(words, dtype)} : Datum{std::move(sizes)};
}

inline Datum size_tensor(const std::vector<Size>& sizes, const Shape& shape, DType dtype = DType::i64) {
  Integers words;
  for (const Size& size : sizes) words.push_back(word_of(size));
  return size_tensor(make_tensor(View{words.data(), shape}), sizes, dtype);
}

/// `value` as sizes, if it is those already, or is a few known whole numbers.
inline std::optional<SizeTensor> as_sizes(const Datum& value) {
  if (value.is_size_tensor()) return value.size_tensor();
  if (!value.is_variable() || !is_known(value) || value.tensor().numel() > max_sizes) return std::nullopt;
  const AtOnce at_once;
  const Tensor& given = value.tensor();
  if (given.dtype() == DType::boolean ||
      (!is_integer(given.dtype()) && !all((given == trunc(given)) & (abs(given) < 0x1p24))))
    return std::nullopt;
  return SizeTensor{to(given, DType::i64), {}, given.dtype()};
}

/// Runs an operator that only moves elements on the words of its data.
inline Datum moved_sizes(const Call& call) {
  const std::string_view name = call.step.row->names;
  Call on_words = call;
  std::vector<Size> symbols;
  DType dtype = DType::i64;
  for (std::size_t index = 0; index < call.inputs.size(); ++index) {
    if (!moves_input(name, index)) {
      if (!is_known(call[index])) return {};
      continue;
    }
    const std::optional<SizeTensor> sizes = as_sizes(call[index]);
    if (!sizes) return {};
    on_words.inputs[index] = sizes->words;
    symbols.insert(symbols.end(), sizes->symbols.begin(), sizes->symbols.end());
    dtype = sizes->dtype;
  }
  const Datum moved = (AtOnce{}, call.step.row->apply(on_words));
  if (!moved.is_list())
    return moved.tensor().numel() > max_sizes ? Datum{} : size_tensor(moved.tensor(), symbols, dtype);
  Data pieces;
  for (const Datum& piece : moved.items()) pieces.push_back(size_tensor(piece.tensor(), symbols, dtype));
  return pieces;
}

/// One element of the result, or `None` if it is no size or known flag.
inline Datum combined_sizes(const Call& call, DType dtype, const Size& a, const Size& b) {
  static const ByName<Math> operations{{"Add", Math::add},          {"Sub", Math::sub},    {"Mul", Math::mul},
                                       {"Min", Math::min},          {"Max", Math::max},    {"Equal", Math::eq},
                                       {"Less", Math::lt},          {"Greater", Math::gt}, {"LessOrEqual", Math::le},
                                       {"GreaterOrEqual", Math::ge}};
  const std::string_view name = call.step.row->names;
  if (const auto found = operations.find(name); found != operations.end()) return calculate(found->second, a, b);
  if (name == "Pow" && !b.is_symbolic() && b >= 0 && b <= 4) return power_of(a, b);
  if (!is_integer(dtype) || bounds_of(b).low < 0 || word_of(b) == 0) return {};
  const Size toward_zero = bounds_of(a).low >= 0 ? a / b : maximum(a, 0) / b - maximum(-a, 0) / b;
  if (name == "Div") return toward_zero;
  if (name == "Mod") return flag(call, "fmod") ? a - toward_zero * b : a % b;
  return {};
}

inline Datum combined_sizes(const Call& call) {
  const std::optional<SizeTensor> a = as_sizes(call[0]);
  const std::optional<SizeTensor> b = as_sizes(call[1]);
  if (!a || !b || call.inputs.size() != 2) return {};
  const auto spread = [](const Tensor& words, const Tensor& other) { return AtOnce{}, words + zeros_like(other); };
  const Tensor left = spread(a->words, b->words);
  const Tensor right = spread(b->words, a->words);
  if (left.numel() > max_sizes) return {};
  std::vector<Size> results;
  DType dtype = a->dtype;
  for (std::size_t index = 0; index < left.span<i64>().size(); ++index) {
    const Datum result =
        combined_sizes(call, a->dtype, a->size_of(left.span<i64>()[index]), b->size_of(right.span<i64>()[index]));
    if (!result || (!result.is_size() && is_symbolic(result))) return {};
    if (result.scalar().dtype() == DType::boolean) dtype = DType::boolean;
    results.push_back(result.size());
  }
  return size_tensor(results, left.shape(), dtype);
}

/// The result of a step that has a `SizeTensor` among its inputs, or `None` if the program must compute it as a tensor.
inline Datum computed_on_sizes(const Call& call) {
  const std::string_view name = call.step.row->names;
  if (call.step.row->kind == Row::Kind::movement) return moved_sizes(call);
  if (is_among(name, "Add Sub Mul Div Mod Pow Min Max Equal Less Greater LessOrEqual GreaterOrEqual"))
    return combined_sizes(call);
  if (!call[0].is_size_tensor()) return {};
  SizeTensor sizes = call[0].size_tensor();
  std::vector<Size> items = call[0].size_list();
  if (name == "Cast" || name == "CastLike")
    sizes.dtype = name == "Cast" ? dtype_or(call.attribute("to"), sizes.dtype) : call[1].dtype();
  if (name.starts_with("Cast") || name == "Floor" || name == "Ceil")
    return sizes.dtype == DType::boolean || sizes.dtype == DType::u8 || is_storage_only(sizes.dtype) ? Datum{}
                                                                                                     : Datum{sizes};
  if (name == "Neg" || name == "Abs") {
    for (Size& item : items) item = name == "Neg" ? -item : maximum(item, -item);
    return size_tensor(items, sizes.words.shape(), sizes.dtype);
  }
  if (name != "ReduceProd" || sizes.words.dim() != 1 || flag(call, "noop_with_empty_axes")) return {};
  Size total = 1;
  for (const Size& item : items) total *= item;
  return size_tensor({total}, flag(call, "keepdims", true) ? Shape{1} : Shape{}, sizes.dtype);
}

}  // namespace wick::detail::importer::onnx
WICK_END_COMPACT
