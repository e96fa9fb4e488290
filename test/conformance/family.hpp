// What a family's file needs: a table from the names in its data to calls of wick, and the check that runs it.
#pragma once

#include <memory>

#include <doctest/doctest.h>

#include "conformance/case.hpp"

namespace wick::test::conformance {

using Results = detail::Pool<Tensor>;

/// The tensors of a result of any nesting.
template <class T>
Results results_of(const T& result) {
  return detail::Leaves{}.add(result).tensors;
}

/// A module of any type, and how to call it.
class Subject {
 public:
  virtual ~Subject() = default;
  virtual std::unique_ptr<Subject> clone() const = 0;
  virtual detail::Tree tree() = 0;
  virtual Results call(const Arguments& arguments) = 0;
};

template <class M, class Call>
class Layer final : public Subject {
 public:
  Layer(const M& module, Call) : module_{module} {}
  std::unique_ptr<Subject> clone() const override { return std::unique_ptr<Subject>{new Layer{*this}}; }
  detail::Tree tree() override { return detail::tree_of(module_); }
  Results call(const Arguments& arguments) override { return results_of(Call{}(module_, arguments)); }

 private:
  M module_;
};

/// One of the two functions is set.
struct Entry {
  const char* name;
  Results (*function)(const Arguments& arguments);
  Subject* (*make)(const Arguments& construction);  ///< The caller owns the result.
};

/// How the first way of running `subject` that goes wrong differs from PyTorch. Empty if none does.
std::string fault_of(const Entry& entry, const Case& subject);

using Table = std::initializer_list<Entry>;

/// Runs every case of data/`family`.bin in every way, and checks that the data and `entries` have the same names.
void check_family(const std::string& family, Table entries);

}  // namespace wick::test::conformance

// NOLINTBEGIN(bugprone-macro-parentheses)

/// An expression in the arguments `a`.
#define OPERATOR(name, ...)                                                   \
  Entry {                                                                     \
    name, [](const Arguments& a) { return results_of(__VA_ARGS__); }, nullptr \
  }

/// `call` is an expression in `layer` and the call's arguments `a`. The rest builds the layer from its own `a`.
#define LAYER_CALLED(name, call, ...)                                                              \
  Entry {                                                                                          \
    name, nullptr, []([[maybe_unused]] const Arguments& construction) -> Subject* {                \
      const auto build = []([[maybe_unused]] const Arguments& a) { return __VA_ARGS__; };          \
      return new Layer{build(construction), [](auto& layer, const Arguments& a) { return call; }}; \
    }                                                                                              \
  }

/// A layer that takes one tensor.
#define LAYER(name, ...) LAYER_CALLED(name, layer(a[0]), __VA_ARGS__)

// NOLINTEND(bugprone-macro-parentheses)
