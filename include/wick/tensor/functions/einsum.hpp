// Einstein summation, lowered to permutations, reshapes and matrix products.
#pragma once

#include <wick/tensor/functions/matrix.hpp>
#include <wick/tensor/functions/rearrange.hpp>

namespace wick {
namespace detail {

/// A letter is a label from 0 to 51, in the order of ASCII. The dimensions of an ellipsis follow, aligned at the right.
inline constexpr int letter_labels = 52;
inline constexpr int all_labels = letter_labels + max_rank;

/// Labels, one bit each.
using LabelSet = std::uint64_t;

constexpr LabelSet label_bit(int label) { return LabelSet{1} << label; }

/// The label of each dimension of a tensor.
struct Labels {
  Pool<int> list;

  constexpr int find(int label) const { return static_cast<int>(ranges::find(list, label) - list.begin()); }
  constexpr LabelSet set() const {
    LabelSet result = 0;
    for (const int label : list) result |= label_bit(label);
    return result;
  }
  /// Appends those of `other` that are in `wanted`, in their order.
  constexpr Labels& take(const Labels& other, LabelSet wanted) {
    for (const int label : other.list)
      if ((wanted & label_bit(label)) != 0) list.push(label);
    return *this;
  }
};

/// An equation, read against the ranks of its operands. If it is wrong, `error` says why.
class Equation {
 public:
  constexpr Equation(std::string_view text, const Pool<Tensor>& tensors) {
    std::size_t arrow = 0;
    while (arrow < text.size() && text.substr(arrow, 2) != "->") ++arrow;
    const std::string_view left = text.substr(0, arrow);
    if (const auto terms = ranges::count(left, ',') + 1; terms != tensors.size()) {
      error.write("it has ", terms, " operands, and ", tensors.size(), " are given");
      return;
    }
    for (std::size_t start = 0, end = 0; error.empty() && start <= left.size(); start = ++end) {
      while (end < left.size() && left[end] != ',') ++end;
      read_operand(left.substr(start, end - start), tensors[operands.size()].dim());
    }
    if (!error.empty()) return;
    if (arrow < text.size()) read_result(text.substr(arrow + 2));
    else imply_result();
  }

  Pool<Labels> operands;
  Labels result;
  Text error;

 private:
  /// The labels of a term whose ellipsis, if it has one, stands for `spread` dimensions.
  constexpr Labels read(std::string_view term, int spread) {
    Labels labels;
    bool has_ellipsis = false;
    for (std::size_t at = 0; error.empty() && at < term.size(); ++at) {
      if (const char letter = term[at]; letter >= 'A' && letter <= 'Z') {
        labels.list.push(letter - 'A');
      } else if (letter >= 'a' && letter <= 'z') {
        labels.list.push(letter - 'a' + letter_labels / 2);
      } else if (term.substr(at, 3) == "...") {
        if (std::exchange(has_ellipsis, true)) error.write("'", term, "' has more than one ellipsis");
        for (int back = spread; back > 0; --back) labels.list.push(all_labels - back);
        at += 2;
      } else if (letter != ' ') {
        error.write("'", letter, "' is neither a letter nor part of an ellipsis");
      }
    }
    return labels;
  }

  constexpr void read_operand(std::string_view term, int rank) {
    const int spread = rank - read(term, 0).list.size();
    const Labels labels = read(term, spread);
    if (error.empty() && labels.list.size() != rank)
      error.write("'", term, "' does not fit operand ", operands.size(), ", which has ", rank, " dimensions");
    for (const int label : labels.list) ++uses_[label];
    spread_ = std::max(spread_, spread);
    operands.push(labels);
  }

  constexpr void read_result(std::string_view term) {
    result = read(term, spread_);
    for (int dim = 0; error.empty() && dim < result.list.size(); ++dim) {
      const int label = result.list[dim];
      const auto letter = static_cast<char>(label < letter_labels / 2 ? 'A' + label : 'a' + label - letter_labels / 2);
      if (uses_[label] == 0) error.write("the result's label '", letter, "' is in no operand");
      else if (result.find(label) != dim) error.write("the result has label '", letter, "' twice");
    }
  }

  /// The ellipsis, and then the letters that occur once.
  constexpr void imply_result() {
    result = read("...", spread_);
    for (int label = 0; label < letter_labels; ++label)
      if (uses_[label] == 1) result.list.push(label);
  }

  int uses_[all_labels]{};
  int spread_ = 0;  ///< The most dimensions that an ellipsis stands for.
};

/// A tensor whose dimensions are known by their labels.
struct Labelled {
  Tensor tensor;
  Labels labels;

  constexpr Size size(int label) const { return tensor.size(labels.find(label)); }

  /// Takes the diagonal of dimensions that share a label, so that each label is left once.
  constexpr void take_diagonals() {
    for (int dim = labels.list.size() - 1; dim > 0; --dim) {
      const int first = labels.find(labels.list[dim]);
      if (first == dim || dim >= tensor.dim()) continue;
      require_same_size(tensor, first, tensor, dim, "the dimensions of a repeated label differ", {});
      const Size size = tensor.size(dim);
      tensor = tensor.movedim(dim, first + 1).flatten(first, first + 1).index_select(first, arange(size) * (size + 1));
      for (int later = dim + 1; later < labels.list.size(); ++later) labels.list[later - 1] = labels.list[later];
      labels.list.pop();
    }
  }

  /// Sums over the labels that are not in `kept`.
  constexpr void keep(LabelSet kept) {
    Dims dims;
    bool are_single = true;
    for (int dim = 0; dim < labels.list.size(); ++dim) {
      if ((kept & label_bit(labels.list[dim])) != 0) continue;
      dims.push(dim);
      are_single = are_single && raw_shape(tensor)[dim] == 1;
    }
    if (dims.size() == 0) return;
    if (are_single) tensor = tensor.squeeze(dims);
    else tensor = tensor.sum(dims);
    labels = Labels{}.take(labels, kept);
  }

  /// The tensor with its dimensions in the order that their labels have in `order`.
  constexpr Tensor ordered(const Labels& order) const {
    Dims dims;
    bool is_moved = false;
    for (const int label : order.list) {
      if (labels.find(label) == labels.list.size()) continue;
      is_moved = is_moved || labels.find(label) != dims.size();
      dims.push(labels.find(label));
    }
    if (is_moved) return tensor.permute(dims);
    return tensor;
  }

  /// The same, with a dimension of size 1 for each label that the tensor lacks.
  constexpr Tensor aligned(const Labels& order) const {
    Sizes shape;
    for (const int label : order.list) {
      if (labels.find(label) < labels.list.size()) shape.push(size(label));
      else shape.push(1);
    }
    return ordered(order).reshape(shape);
  }

  /// [batch..., rows, columns], where the rows and the columns each merge several labels.
  constexpr Tensor as_matrices(const Labels& batch, const Labels& rows, const Labels& columns) const {
    Sizes shape;
    for (const int label : batch.list) shape.push(size(label));
    Labels order = batch;
    for (const Labels* merged : {&rows, &columns}) {
      shape.push(1);
      for (const int label : merged->list) shape[shape.size() - 1] *= size(label);
      order.take(*merged, ~LabelSet{});
    }
    return ordered(order).reshape(shape);
  }

  /// The labels whose size is certain to be 1.
  constexpr LabelSet single() const {
    LabelSet result = 0;
    for (int dim = 0; dim < labels.list.size(); ++dim)
      if (raw_shape(tensor)[dim] == 1) result |= label_bit(labels.list[dim]);
    return result;
  }
};

/// Multiplies two operands, and sums over the labels that are not in `kept`.
constexpr Labelled contract(Labelled a, Labelled b, LabelSet kept) {
  // A label of size 1 broadcasts, so the other operand can be summed over it alone.
  const LabelSet shared = a.labels.set() & b.labels.set() & (kept | ~(a.single() | b.single()));
  a.keep(kept | shared);
  b.keep(kept | shared);
  const Labels batch = Labels{}.take(a.labels, shared & kept);
  const Labels inner = Labels{}.take(a.labels, shared & ~kept);
  const Labels rows = Labels{}.take(a.labels, ~shared);
  const Labels columns = Labels{}.take(b.labels, ~shared);
  const Labels labels = Labels{batch}.take(rows, kept).take(columns, kept);
  if (inner.list.empty()) {
    const Tensor left = a.aligned(labels);
    return {left * b.aligned(labels), labels};
  }
  for (const int label : inner.list)
    require_same_size(a.tensor, a.labels.find(label), b.tensor, b.labels.find(label), "a label's sizes differ", {});
  const Tensor left = a.as_matrices(batch, rows, inner);
  const Tensor product = matmul(left, b.as_matrices(batch, inner, columns));
  Sizes shape;
  for (int dim = 0; dim < batch.list.size(); ++dim) shape.push(product.size(dim));
  for (const int label : rows.list) shape.push(a.size(label));
  for (const int label : columns.list) shape.push(b.size(label));
  return {product.reshape(shape), labels};
}

}  // namespace detail

/// Sums products of the operands' elements, as an equation such as "bij,bjk->bik" says.
///
/// An ellipsis stands for the dimensions that have no letter, a letter repeated in one operand takes its diagonal, and
/// sizes of 1 broadcast. Without "->", the result has the letters that occur once, in alphabetical order. Operands are
/// multiplied from left to right.
constexpr Tensor einsum(std::string_view equation, const detail::TensorList& operands) {
  const detail::Input first = operands.first("einsum");
  const detail::Composite composite{"einsum", first};
  const detail::Equation parsed{equation, operands.tensors};
  if (!parsed.error.empty()) {
    detail::reject(*first, {}, "in \"", equation, "\": ", parsed.error.view());
    return *first;
  }
  detail::Labelled result;
  for (int index = 0; index < operands.tensors.size(); ++index) {
    detail::Labelled next{operands.tensors[index], parsed.operands[index]};
    next.take_diagonals();
    detail::LabelSet needed = parsed.result.set();
    for (int later = index + 1; later < parsed.operands.size(); ++later) needed |= parsed.operands[later].set();
    if (index == 0) result = next;
    else result = detail::contract(result, next, needed);
  }
  // As in PyTorch, a sum over one operand widens integers even if it has a single term.
  if (result.labels.set() != parsed.result.set()) result.tensor = detail::accumulable(result.tensor);
  result.keep(parsed.result.set());
  return result.ordered(parsed.result);
}

/// The same with the operands as arguments: `einsum("ij,jk->ik", a, b)`.
template <std::convertible_to<const Tensor&>... Others>
constexpr Tensor einsum(std::string_view equation, detail::Input first, const Others&... others) {
  return einsum(equation, detail::TensorList{{first.tensor, others...}, first.where});
}

}  // namespace wick
