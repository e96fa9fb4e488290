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
      results_.push_back({static_cast<std::int64_t>(type.dtype), static_cast<std::int64_t>(type.labels)});
      for (const std::int64_t size : type.shape) results_.back().push_back(size);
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
    for (const std::vector<std::int64_t>& words : results_) {
      detail::Type type{static_cast<DType>(words[0]), {}, static_cast<std::uint64_t>(words[1])};
      for (const std::int64_t size : std::span{words}.subspan(2)) type.shape[type.shape.rank++] = size;
      results.types.push(type);
    }
    return results;
  }

  std::function<Result(Parameters...)> function_;
  bool is_set_ = false;
  std::vector<std::vector<std::int64_t>> results_;  ///< The declared types as numbers, which a concrete type can hold.

 public:
  WICK_MODULE(Callback, ignore(function_), named(is_set_, "is_set"), named(results_, "results"), host(callback));
};

}  // namespace wick
