// Weights that PyTorch computes from other tensors, and saves only as those: weight norm, spectral norm and pruning.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include <wick/eager/eager.hpp>
#include <wick/io/offers.hpp>
#include <wick/tensor/functions/rearrange.hpp>
#include <wick/tensor/functions/reduction.hpp>

namespace wick::detail::io {

/// The dimension that weight norm keeps, which is that of its magnitudes, or -1 if there is one for the whole tensor.
/// None if the shapes are not weight norm's.
inline std::optional<int> weight_norm_dim(const Shape& magnitude, const Shape& direction) {
  if (magnitude.numel() == 1) return -1;
  for (int dim = 0; magnitude.rank == direction.rank && dim < direction.rank; ++dim)
    if (magnitude[dim] == direction[dim] && magnitude.numel() == direction[dim]) return dim;
  return std::nullopt;
}

/// A row for each index along `dim`.
inline Tensor as_matrix(const Tensor& x, int dim) { return x.movedim(dim, 0).reshape({x.shape()[dim], -1}); }

inline Tensor weight_norm(const Tensor& magnitude, const Tensor& direction, int dim) {
  const Tensor squares = direction * direction;
  const Tensor sums = dim < 0 ? squares.sum() : as_matrix(squares, dim).sum(1);
  return (direction * (magnitude / sqrt(sums).reshape(magnitude.sizes()))).reshape(direction.sizes());
}

/// Spectral norm's estimate `u · W v` of the largest singular value. The file does not say which dimension of the
/// weight `u` belongs to. If several have its length, it is the one along which `W v` is parallel to `u`.
inline std::optional<double> singular_value(const Tensor& weight, const Tensor& u, const Tensor& v) {
  const Shape shape = weight.shape();
  const bool is_square = std::count(shape.begin(), shape.end(), u.shape()[0]) > 1;
  std::optional<double> found;
  for (int dim = 0; dim < shape.rank; ++dim) {
    if (shape[dim] != u.shape()[0]) continue;
    const Tensor image = (as_matrix(weight, dim) * v).sum(1);
    const auto value = (u * image).sum().item<double>();
    if (is_square && value < 0.99 * std::sqrt((image * image).sum().item<double>())) continue;
    if (found && std::abs(value - *found) > 1e-6 * value) return std::nullopt;
    found = value;
  }
  return found;
}

/// Finds the value of a member among the offers, which it borrows, in whatever form PyTorch saved it.
class Reparametrizations {
 public:
  Reparametrizations(const Offers& offers, const Source& source) : offers_{offers}, source_{source} {}

  std::optional<Offer> find(const std::string& path) const {
    if (std::optional<Offer> plain = find_plain_or_pruned(path)) return plain;
    const std::string layer = path.substr(0, path.rfind('.') + 1);
    // The names that torch.nn.utils.parametrizations gives, beside the older ones of torch.nn.utils.
    const std::string inner = layer + "parametrizations." + path.substr(layer.size()) + '.';

    std::optional<Parts> parts = find_all({path + "_g", path + "_v"});
    if (!parts) parts = find_all({inner + "original0", inner + "original1"});
    if (const auto dim = parts ? weight_norm_dim((*parts)[0].type.shape, (*parts)[1].type.shape) : std::nullopt)
      return computed(*parts, 1, [dim](const Tensors& x) { return weight_norm(x[0], x[1], *dim); });

    parts = find_all({path + "_orig", path + "_u", path + "_v"});
    if (!parts) parts = find_all({inner + "original", inner + "0._u", inner + "0._v"});
    if (parts && fits_spectral_norm((*parts)[0].type.shape, (*parts)[1].type.shape, (*parts)[2].type.shape))
      return computed(*parts, 0, [path, &source = source_](const Tensors& x) {
        if (const std::optional<double> value = singular_value(x[0], x[1], x[2])) return x[0] / *value;
        source.fail(path,
                    " has a spectral norm, and the file does not show along which dimension; save it after "
                    "remove_spectral_norm or remove_parametrizations");
      });

    if (has_name_starting(offers_, inner))
      return Offer{.obstacle =
                       "has a parametrization that only its Python code can compute; save it after "
                       "torch.nn.utils.parametrize.remove_parametrizations"};
    if (has_name_starting(offers_, layer + "_packed_params") ||
        has_name_starting(offers_, layer + "_all_weight_values"))
      return Offer{.obstacle = "belongs to a quantised module; save the model from before it was quantised"};
    return std::nullopt;
  }

 private:
  using Parts = std::vector<Offer>;
  using Tensors = std::vector<Tensor>;

  static bool fits_spectral_norm(const Shape& weight, const Shape& u, const Shape& v) {
    return u.rank == 1 && v.rank == 1 && u[0] != 0 && weight.numel() / u[0] == v[0];
  }

  /// What `compute` gives for the parts in f64. It has the type of `parts[like]`.
  static Offer computed(const Parts& parts, std::size_t like, const std::function<Tensor(const Tensors&)>& compute) {
    Offer offer{parts[like].name_in_file, parts[like].type};
    for (const Offer& part : parts) {
      if (!part.obstacle.empty()) offer.obstacle = part.obstacle;
      offer.sources.insert(offer.sources.end(), part.sources.begin(), part.sources.end());
    }
    offer.read = [parts, compute, dtype = offer.type.dtype] {
      Tensors values;
      for (const Offer& part : parts) values.push_back(part.read().to(DType::f64));
      // PyTorch computes a half-precision weight in f32 once it is loaded into such a layer.
      return compute(values).to(is_storage_only(dtype) ? DType::f32 : dtype);
    };
    return offer;
  }

  /// Any tensor may be pruned, those of another reparametrization too.
  std::optional<Offer> find_plain_or_pruned(const std::string& path) const {
    if (const auto plain = offers_.find(path); plain != offers_.end()) return plain->second;
    const auto whole = offers_.find(path + "_orig");
    const auto mask = offers_.find(path + "_mask");
    if (whole == offers_.end() || mask == offers_.end() || whole->second.type.shape != mask->second.type.shape)
      return std::nullopt;
    return computed({whole->second, mask->second}, 0, [](const Tensors& x) { return x[0] * x[1]; });
  }

  std::optional<Parts> find_all(std::initializer_list<std::string> paths) const {
    Parts parts;
    for (const std::string& path : paths) {
      std::optional<Offer> part = find_plain_or_pruned(path);
      if (!part) return std::nullopt;
      parts.push_back(std::move(*part));
    }
    return parts;
  }

  const Offers& offers_;
  const Source& source_;
};

}  // namespace wick::detail::io
