// The gradients of a module's parameters, by name.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <wick/tensor/tensor.hpp>

namespace wick {

/// One gradient for each parameter that is not frozen, in the order of `named_parameters`. Each has its parameter's
/// type, and may be replaced: `for (auto& [name, gradient] : gradients) gradient = gradient.clamp(-1, 1);`.
class Gradients {
 public:
  struct Entry {
    std::string name;
    Tensor tensor;
    /// Whether the loss used the parameter. If not, optimisers skip it for as long as `tensor` holds only zeros.
    Scalar is_used = true;

    /// An entry unpacks as `[name, tensor]`.
    template <std::size_t Index, class Self>
      requires std::same_as<std::remove_cvref_t<Self>, Entry>
    friend auto&& get(Self&& entry) {
      if constexpr (Index == 0) return std::forward<Self>(entry).name;
      else return std::forward<Self>(entry).tensor;
    }
  };

  Gradients() = default;
  WICK_LAZY explicit Gradients(std::vector<Entry> entries) : entries_{std::move(entries)} {}

  std::size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  auto begin() { return entries_.begin(); }
  auto end() { return entries_.end(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  WICK_LAZY bool contains(std::string_view name) const {
    return detail::ranges::find(entries_, name, &Entry::name) != end();
  }
  /// It is an error if there is no gradient of that name.
  WICK_LAZY Tensor& operator[](std::string_view name) { return entries_[index_of(name)].tensor; }
  WICK_LAZY const Tensor& operator[](std::string_view name) const { return entries_[index_of(name)].tensor; }

  /// Adds another batch's gradients, name by name, and appends those that are new. An error changes nothing.
  WICK_LAZY_DECL Gradients& operator+=(const Gradients& other);
  WICK_LAZY_DECL Gradients& operator*=(const Scalar& factor);
  WICK_LAZY_DECL Gradients& operator/=(const Scalar& divisor);

 private:
  WICK_LAZY std::size_t index_of(std::string_view name) const {
    const auto found = detail::ranges::find(entries_, name, &Entry::name);
    if (found == end()) detail::raise("there is no gradient for '", name, "': it is frozen, or not a parameter");
    return static_cast<std::size_t>(found - begin());
  }

  std::vector<Entry> entries_;
};

}  // namespace wick

template <>
struct std::tuple_size<wick::Gradients::Entry> : std::integral_constant<std::size_t, 2> {};
template <std::size_t Index>
struct std::tuple_element<Index, wick::Gradients::Entry> : std::conditional<Index == 0, std::string, wick::Tensor> {};
