// Weights that PyTorch computes from other tensors, and saves only as those: weight norm, spectral norm and pruning.
#pragma once

#include <wick/io/offers.hpp>
#include <wick/platform/float_mode.hpp>
#include <wick/tensor/functions/factory.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io {

/// The dimension that weight norm keeps, which is that of its magnitudes, or -1 if there is one for the whole tensor.
/// None if the shapes are not weight norm's.
inline std::optional<int> weight_norm_dim(const Shape& magnitude, const Shape& direction) {
  if (magnitude.numel() == 1) return -1;
  for (int dim = 0; magnitude.rank == direction.rank && dim < direction.rank; ++dim)
    if (magnitude[dim] == direction[dim] && magnitude.numel() == direction[dim]) return dim;
  return std::nullopt;
}

/// A tensor of f64 that nothing else refers to. These formulas are plain loops, so that loading brings no kernels.
struct Reals {
  Tensor tensor;

  double* data() const { return reinterpret_cast<double*>(content_of(tensor).storage().data()); }
  const Shape& shape() const { return content_of(tensor).type.shape; }

  /// Calls `visit(element, row, column)` as if for a matrix with a row for each index along `dim`, or for -1 one row.
  template <class Visit>
  void for_each(int dim, Visit visit) const {
    const i64 rows = dim < 0 ? 1 : shape()[dim];
    const i64 inner = shape().numel(dim + 1, shape().rank);
    for (double *next = data(), *end = next + shape().numel(); next != end;)
      for (i64 row = 0, first = (next - data()) / rows; row < rows; ++row)
        for (i64 column = first; column < first + inner; ++column) visit(*next++, row, column);
  }
};

inline Reals zero_reals(i64 count) { return {make_filled({DType::f64, {count}}, 0.0)}; }

inline void apply_weight_norm(const Reals& magnitude, const Reals& direction) {
  const int dim = weight_norm_dim(magnitude.shape(), direction.shape()).value_or(-1);
  const Reals sums = zero_reals(magnitude.shape().numel());
  double* const scales = sums.data();
  direction.for_each(dim, [&](double element, i64 row, i64) { scales[row] += element * element; });
  for (i64 row = 0; row < sums.shape()[0]; ++row) scales[row] = magnitude.data()[row] / __builtin_sqrt(scales[row]);
  direction.for_each(dim, [&](double& element, i64 row, i64) { element *= scales[row]; });
}

/// Divides by the estimate `u · W v` of the largest singular value, or returns false. The file does not say which
/// dimension of the weight `u` belongs to. If several have its length, it is the one along which `W v` is parallel to
/// it.
inline bool apply_spectral_norm(const Reals& weight, const Reals& u, const Reals& v) {
  const i64 rows = u.shape()[0];
  const bool is_square = ranges::count(weight.shape(), rows) > 1;
  std::optional<double> found;
  for (int dim = 0; dim < weight.shape().rank; ++dim) {
    if (weight.shape()[dim] != rows) continue;
    const Reals image = zero_reals(rows);
    double* const sums = image.data();
    weight.for_each(dim,
                    [sums, by = v.data()](double element, i64 row, i64 column) { sums[row] += element * by[column]; });
    double value = 0;
    double squares = 0;
    for (i64 row = 0; row < rows; ++row) {
      value += u.data()[row] * sums[row];
      squares += sums[row] * sums[row];
    }
    if (is_square && value < 0.99 * __builtin_sqrt(squares)) continue;
    if (found && __builtin_fabs(value - *found) > 1e-6 * value) return false;
    found = value;
  }
  if (found) weight.for_each(-1, [&](double& element, i64, i64) { element /= *found; });
  return found.has_value();
}

/// Reads the value of an offer for the member at `path`.
inline Tensor read_offer(const Offer& offer, std::string_view path) {
  if (offer.terms().empty()) return make_filled(offer.type, offer.number);
  if (offer.stored()) return read_tensor(*offer.stored(), offer.terms()[0].name);
  const FloatMode mode;
  Reals x[3];
  for (Reals* next = x; const Term& term : offer.terms()) {
    const Reals read{cast(read_tensor(*term.stored, term.name), DType::f64, {})};
    if (term.is_mask)
      next[-1].for_each(-1, [mask = read.data()](double& element, i64, i64 at) { element *= mask[at]; });
    else *next++ = read;
  }
  if (offer.formula == Offer::Formula::weight_norm) apply_weight_norm(x[0], x[1]);
  if (offer.formula == Offer::Formula::spectral_norm && !apply_spectral_norm(x[0], x[1], x[2]))
    offer.terms()[0].stored->source->fail(
        path,
        " has a spectral norm, and the file does not show along which dimension; save it after "
        "remove_spectral_norm or remove_parametrizations");
  // PyTorch computes a half-precision weight in f32 once it is loaded into such a layer.
  const DType dtype = is_storage_only(offer.type.dtype) ? DType::f32 : offer.type.dtype;
  return cast(x[offer.formula == Offer::Formula::weight_norm ? 1 : 0].tensor, dtype, {});
}

/// Any tensor may be pruned, those of another reparametrization too.
inline std::optional<Offer> find_plain_or_pruned(const Offers& offers, std::string_view path) {
  if (const Offer* plain = offers.find(path)) return *plain;
  const Offer* whole = offers.find(concat(path, "_orig"));
  const Offer* mask = offers.find(concat(path, "_mask"));
  if (!whole || !mask || !whole->stored() || !mask->stored() || whole->type.shape != mask->type.shape)
    return std::nullopt;
  Offer pruned = *whole;
  pruned.add({mask->terms()[0].name, mask->stored(), true});
  if (!mask->obstacle.empty()) pruned.obstacle = mask->obstacle;
  return pruned;
}

/// The offer that a formula makes of the tensors whose names are `start` and each of `ends`, if they are there and fit.
inline std::optional<Offer> find_computed(const Offers& offers, Offer::Formula formula, std::string_view start,
                                          std::initializer_list<const char*> ends) {
  const bool is_weight_norm = formula == Offer::Formula::weight_norm;
  Offer offer{.formula = formula};
  Shape shapes[3];
  for (int index = 0; const char* end : ends) {
    const std::optional<Offer> part = find_plain_or_pruned(offers, concat(start, end));
    if (!part || part->terms().empty()) return std::nullopt;
    for (const Term& term : part->terms()) offer.add(term);
    if (!part->obstacle.empty()) offer.obstacle = part->obstacle;
    shapes[index] = part->type.shape;
    if (index++ != (is_weight_norm ? 1 : 0)) continue;
    offer.name_in_file = part->name_in_file;
    offer.type = part->type;
  }
  const auto& [weight, u, v] = shapes;
  const bool fits = is_weight_norm ? weight_norm_dim(shapes[0], shapes[1]).has_value()
                                   : u.rank == 1 && v.rank == 1 && u[0] != 0 && weight.numel() / u[0] == v[0];
  if (!fits) return std::nullopt;
  return offer;
}

/// The value of a member among the offers, in whatever form PyTorch saved it.
inline std::optional<Offer> find_offer(const Offers& offers, std::string_view path) {
  using enum Offer::Formula;
  std::optional<Offer> found = find_plain_or_pruned(offers, path);
  if (found) return found;
  const std::string_view layer = path.substr(0, path.rfind('.') + 1);
  // The names that torch.nn.utils.parametrizations gives, beside the older ones of torch.nn.utils.
  const std::string inner = concat(layer, "parametrizations.", path.substr(layer.size()), '.');
  if ((found = find_computed(offers, weight_norm, path, {"_g", "_v"})) ||
      (found = find_computed(offers, weight_norm, inner, {"original0", "original1"})) ||
      (found = find_computed(offers, spectral_norm, path, {"_orig", "_u", "_v"})) ||
      (found = find_computed(offers, spectral_norm, inner, {"original", "0._u", "0._v"})))
    return found;
  if (offers.first_starting(inner))
    found.emplace().obstacle =
        "has a parametrization that only its Python code can compute; save it after "
        "torch.nn.utils.parametrize.remove_parametrizations";
  else if (offers.first_starting(concat(layer, "_packed_params")) ||
           offers.first_starting(concat(layer, "_all_weight_values")))
    found.emplace().obstacle = "belongs to a quantised module; save the model from before it was quantised";
  return found;
}

}  // namespace wick::detail::io
WICK_END_COMPACT
