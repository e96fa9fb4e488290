// One call of a `jit`, with its C++ types erased, so that the cache is no template.
#pragma once

#include <memory>

#include <wick/jit/observation.hpp>
#include <wick/script/script.hpp>

namespace wick::detail::jit {

class Invocation {
 public:
  virtual void observe(Observation<>& observation) const = 0;
  /// Of the user's module.
  virtual bool is_const() const = 0;
  virtual Tree tree() const = 0;
  virtual List<Source> sources() const = 0;

  /// Makes a new copy of the module for a tracer.
  virtual void copy_module() = 0;
  virtual Tree tree_of_copy() const = 0;
  /// Calls the copy, with `placeholders` for the observed inputs.
  virtual Leaves run_copy(Span<const Tensor> placeholders) = 0;

  /// Calls the user's module, and keeps the result.
  virtual void run_eagerly() = 0;

 protected:
  ~Invocation() = default;
};

/// How an argument is looked at: an array of letters as a pointer, and a member as its value.
template <class T>
using Given = std::conditional_t<TensorLike<T> || is_attribute<T>, Plain<T>, std::decay_t<const T>>;

template <class M, class... Arguments>
auto call_eagerly(M& module, const Arguments&... arguments) {
  if constexpr (Module<M>) return call_at({}, module, arguments...);
  else return module(arguments...);
}

template <class M, class... Arguments>
class InvocationOf final : public Invocation {
 public:
  using Result = Plain<decltype(call_eagerly(std::declval<M&>(), std::declval<const Arguments&>()...))>;

  explicit InvocationOf(M& module, const Arguments&... arguments) : module_{module}, arguments_{arguments...} {}

  void observe(Observation<>& observation) const override {
    // Names of types can be ambiguous, and an address cannot.
    static constexpr char these_types = 0;
    observation.key.push_back(static_cast<i64>(reinterpret_cast<std::uintptr_t>(&these_types)));
    if constexpr (Module<M> || FunctionPointer<std::remove_const_t<M>>) observation({}, module_);
    [[maybe_unused]] int position = 0;
    std::apply([&](const auto&... each) { (observation.add_argument(position++, each), ...); }, arguments_);
  }

  bool is_const() const override { return std::is_const_v<M>; }
  Tree tree() const override { return tree_of(module_); }
  List<Source> sources() const override { return sources_of<Keep::host_methods>(module_); }

  void copy_module() override {
    if constexpr (Module<M>) copy_ = std::make_unique<Own>(module_);
  }
  Tree tree_of_copy() const override { return tree_of(copy_ ? *copy_ : module_); }

  Leaves run_copy([[maybe_unused]] Span<const Tensor> placeholders) override {
    Leaves results;
    if constexpr (!is_nesting<Result>()) {
      raise_at({}, Text{}.write("the result, ", type_name<Result>.view(), ", is more than tensors and scalars").view());
    } else if constexpr (!(std::copy_constructible<Arguments> && ...)) {
      raise_at({}, "an argument cannot be copied");
    } else {
      std::tuple<Arguments...> symbolic = arguments_;
      const Tensor* next = placeholders.data();
      for_each_leaf(symbolic, [&]<class Leaf>(Leaf& leaf) {
        if constexpr (std::is_same_v<Leaf, Scalar>) {
          leaf = scalar_of(*next++, {});
        } else if constexpr (std::is_same_v<Leaf, Tensor>) {
          if (Observation<>::is_input(leaf)) leaf = *next++;
        }
      });
      const auto call = [this](const auto&... each) {
        return hooked_forward(copy_ ? static_cast<M&>(*copy_) : module_, each...);
      };
      results = leaves_of_call([&] { return std::apply(call, symbolic); });
    }
    return results;
  }

  void run_eagerly() override {
    const auto call = [this](const auto&... each) { return call_eagerly(module_, each...); };
    if constexpr (std::is_void_v<Result>) std::apply(call, arguments_);
    else eager_result_.emplace(std::apply(call, arguments_));
  }

  /// What `run_eagerly` gave, or if it did not run, what a program's `outputs` make.
  Result result([[maybe_unused]] const Leaves& outputs) {
    if constexpr (!std::is_void_v<Result>) {
      if constexpr (is_nesting<Result>()) {
        if (!eager_result_) return LeafReader{outputs}.read<Result>();
      }
      return std::move(eager_result_).value();
    }
  }

 private:
  using Own = std::remove_const_t<M>;

  M& module_;
  std::tuple<const Arguments&...> arguments_;
  std::unique_ptr<Own> copy_;
  std::optional<std::conditional_t<std::is_void_v<Result>, None, Result>> eager_result_;
};

}  // namespace wick::detail::jit
