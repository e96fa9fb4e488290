// Containers of layers. Their children are named by position or key, as in PyTorch's checkpoints.
#pragma once

#include <tuple>
#include <vector>

#include <wick/module/module.hpp>

namespace wick {
namespace detail {

/// A name that owns its letters and, unlike `std::string`, works in constant evaluation.
class Key {
 public:
  constexpr explicit Key(std::string_view name) { store_text(letters_, name); }

  constexpr operator std::string_view() const { return stored_text(letters_, {0, letters_.size()}); }
  friend constexpr bool operator==(const Key& key, std::string_view name) { return std::string_view{key} == name; }

 private:
  Pool<char> letters_;
};

/// A member type of which a list can be indexed when the program runs, and an index that may be known only then.
template <class Index, class M>
concept RunTimeIndexOf = requires { typename M::template WickChoice<M>; } &&
                         (std::same_as<Index, Size> || std::same_as<Index, Scalar> || is_attribute<Index>);

/// Passes `x` through the layers of a tuple, from the one at `First` on.
template <std::size_t First, class Layers, class Value>
constexpr auto call_in_turn(Layers& layers, const Value& x) {
  if constexpr (First == std::tuple_size_v<Layers>) return x;
  else return call_in_turn<First + 1>(layers, wick::call(std::get<First>(layers), x));
}

}  // namespace detail

namespace nn {

/// Calls its layers in order, each on the result of the one before:
/// `Sequential<Linear, ELU, Linear>{{64, 32}, {}, {32, 12}}`.
template <Module... Layers>
class Sequential {
 public:
  WICK_MODULE(Sequential, ignore(Sequential));

  constexpr Sequential() = default;
  template <class = void>
    requires(sizeof...(Layers) > 0)
  constexpr Sequential(const Layers&... layers) : layers_{layers...} {}

  template <class Value>
  constexpr auto forward(const Value& x) const {
    return detail::call_in_turn<0>(layers_, x);
  }
  /// For layers that write their state.
  template <class Value>
  constexpr auto forward(const Value& x) {
    return detail::call_in_turn<0>(layers_, x);
  }

  static constexpr std::size_t size() { return sizeof...(Layers); }
  static constexpr bool empty() { return size() == 0; }

  /// A layer by position. A negative one counts from the end.
  template <int Index>
  constexpr auto& get() {
    return std::get<position<Index>()>(layers_);
  }
  template <int Index>
  constexpr const auto& get() const {
    return std::get<position<Index>()>(layers_);
  }

  /// Calls `function` on each layer in order. Their types differ, so there is no iterator.
  template <class Function>
  constexpr void for_each(Function function) {
    std::apply([&](auto&... layers) { (function(layers), ...); }, layers_);
  }
  template <class Function>
  constexpr void for_each(Function function) const {
    std::apply([&](const auto&... layers) { (function(layers), ...); }, layers_);
  }

  /// True if this very object is one of the layers.
  template <class M>
  constexpr bool contains(const M& module) const {
    bool is_found = false;
    for_each([&]<class Layer>(const Layer& layer) {
      if constexpr (std::is_same_v<Layer, M>) is_found = is_found || &layer == &module;
    });
    return is_found;
  }

  constexpr std::tuple<Layers...>& wick_children() { return layers_; }
  constexpr const std::tuple<Layers...>& wick_children() const { return layers_; }

 private:
  template <int Index>
  static constexpr std::size_t position() {
    constexpr int count = sizeof...(Layers);
    static_assert(Index >= -count && Index < count, "this Sequential has no layer at that position");
    return static_cast<std::size_t>(Index < 0 ? Index + count : Index);
  }

  std::tuple<Layers...> layers_;
};

template <Module... Layers>
Sequential(Layers...) -> Sequential<Layers...>;

/// Any number of modules, or parameters, of one type. A negative index counts from the end.
template <class M>
class ModuleList {
 public:
  constexpr ModuleList() = default;
  constexpr ModuleList(std::initializer_list<M> modules) : modules_(modules) {}
  /// `count` copies of `module`. Each has weights of its own. Write it with parentheses, as for a `std::vector`.
  constexpr ModuleList(detail::Integer count, const M& module) {
    if (count < 0) detail::raise("ModuleList: the count is negative: ", count.number);
    modules_.reserve(static_cast<std::size_t>(count));
    for (detail::i64 index = 0; index < count; ++index) append(module);
  }

  constexpr M& append(const M& module) { return modules_.emplace_back(module); }

  constexpr std::size_t size() const { return modules_.size(); }
  constexpr bool empty() const { return modules_.empty(); }
  constexpr M& operator[](detail::Integer index) { return modules_[position(index)]; }
  constexpr const M& operator[](detail::Integer index) const { return modules_[position(index)]; }
  /// A list of interfaces also takes a `Size`, a `Scalar` or an `Attribute`, which may be known only when the program
  /// runs. The result has the interface's methods, and a call of one runs only the entry that is chosen.
  template <detail::RunTimeIndexOf<M> Index>
  auto operator[](const Index& index) {
    return typename M::template WickChoice<M>{modules_, index};
  }
  template <detail::RunTimeIndexOf<M> Index>
  auto operator[](const Index& index) const {
    return typename M::template WickChoice<const M>{modules_, index};
  }
  constexpr auto begin() { return modules_.begin(); }
  constexpr auto begin() const { return modules_.begin(); }
  constexpr auto end() { return modules_.end(); }
  constexpr auto end() const { return modules_.end(); }

  /// True if this very object is in the list.
  constexpr bool contains(const M& module) const {
    return detail::ranges::any_of(modules_, [&](const M& own) { return &own == &module; });
  }

 private:
  constexpr std::size_t position(detail::i64 index) const {
    const auto count = static_cast<detail::i64>(size());
    if (index < -count || index >= count)
      detail::raise("ModuleList: index ", index, " is out of range for ", count, " entries");
    return static_cast<std::size_t>(index < 0 ? index + count : index);
  }

  std::vector<M> modules_;
};

/// Modules, or parameters, of one type by name, in the order in which they were added. Iteration gives (key, module).
template <class M>
class ModuleDict {
 public:
  constexpr ModuleDict() = default;
  constexpr ModuleDict(std::initializer_list<std::pair<std::string_view, M>> entries) {
    for (const auto& [key, module] : entries) insert(key, module);
  }
  constexpr ModuleDict(const ModuleDict&) = default;
  constexpr ModuleDict(ModuleDict&&) noexcept = default;
  /// Entries cannot be assigned, since their keys are constant.
  constexpr ModuleDict& operator=(ModuleDict other) noexcept {
    entries_.swap(other.entries_);
    return *this;
  }
  constexpr ~ModuleDict() = default;

  /// Adds an entry at the end. The key must be new, and usable as one step of a path.
  constexpr M& insert(std::string_view key, const M& module) {
    if (key.empty() || detail::ranges::count(key, '.') != 0)
      detail::raise("ModuleDict: a key cannot be empty or hold a dot: '", key, "'");
    if (contains(key)) detail::raise("ModuleDict: there is already an entry '", key, "'");
    return append(key, module);
  }

  constexpr std::size_t size() const { return entries_.size(); }
  constexpr bool empty() const { return entries_.empty(); }
  constexpr bool contains(std::string_view key) const { return find(key) < size(); }
  constexpr M& operator[](std::string_view key) { return entries_[position(key)].second; }
  constexpr const M& operator[](std::string_view key) const { return entries_[position(key)].second; }
  constexpr auto begin() { return entries_.begin(); }
  constexpr auto begin() const { return entries_.begin(); }
  constexpr auto end() { return entries_.end(); }
  constexpr auto end() const { return entries_.end(); }

 protected:
  /// `insert` without its checks.
  constexpr M& append(std::string_view key, const M& module) { return entries_.emplace_back(key, module).second; }

 private:
  using Entry = std::pair<const detail::Key, M>;

  constexpr std::size_t find(std::string_view key) const {
    return static_cast<std::size_t>(detail::ranges::find(entries_, key, &Entry::first) - entries_.begin());
  }
  constexpr std::size_t position(std::string_view key) const {
    if (!contains(key)) detail::raise("ModuleDict: there is no entry '", key, "'");
    return find(key);
  }

  std::vector<Entry> entries_;
};

}  // namespace nn
}  // namespace wick
