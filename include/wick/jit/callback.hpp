// Callback: any C++ callable as a member of a module. It is called when the program runs, and never traced through.
#pragma once

#include <functional>

#include <wick/module/macros.hpp>
#include <wick/trace/calls.hpp>

namespace wick {

template <class Signature>
class Callback;

/// Holds a callable that takes and gives tensors and numbers: `Callback<Tensor(Tensor)> filter;`. Its call is a host
/// call. Whether it holds one is a constant of the module, and which one is not, so another needs no new compilation.
template <class Result, class... Parameters>
class Callback<Result(Parameters...)> {
 public:
  Callback() = default;
  /// A tensor that it gives must have the type of the first argument, unless `wick::returns(...)` says otherwise.
  template <class Function>
    requires(!std::same_as<Function, Callback> && std::is_invocable_r_v<Result, Function&, Parameters...>)
  Callback(Function callable, detail::Returns results = {})
      : function_{std::move(callable)}, is_set_{static_cast<bool>(function_)} {
    for (const detail::Type& type : results.types) {
      results_.insert(results_.end(),
                      {static_cast<detail::i64>(type.dtype), static_cast<detail::i64>(type.labels), type.shape.rank});
      results_.insert(results_.end(), type.shape.begin(), type.shape.end());
    }
  }

  explicit operator bool() const { return is_set_; }

  /// A number comes back as a `Scalar`.
  auto forward(const detail::Symbolic<std::remove_cvref_t<Parameters>>&... arguments) const {
    if (!is_set_) detail::raise_at({"callback"}, "it is empty");
    return wick::call<"callback">(*this, arguments..., declared());
  }

 private:
  Result callback(std::remove_cvref_t<Parameters>... arguments) const { return function_(arguments...); }

  detail::Returns declared() const {
    detail::Returns results;
    for (std::size_t at = 0; at < results_.size();) {
      detail::Type type{static_cast<DType>(results_[at++]), {}, static_cast<std::uint64_t>(results_[at++])};
      for (const detail::i64 rank = results_[at++]; type.shape.rank < rank;)
        type.shape[type.shape.rank++] = results_[at++];
      results.types.push(type);
    }
    return results;
  }

  std::function<Result(Parameters...)> function_;
  bool is_set_ = false;
  std::vector<detail::i64> results_;  ///< The declared types as numbers, which a concrete type can hold.

 public:
  WICK_MODULE(Callback, ignore(function_), named(is_set_, "is_set"), named(results_, "results"), host(callback));
};

}  // namespace wick
