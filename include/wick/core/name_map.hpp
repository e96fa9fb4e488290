// `std::map<std::string, T>` for wick's own use. span.hpp says why. Every `T` shares one instantiation of the tree.
#pragma once

#include <map>
#include <string>
#include <utility>

#include <wick/core/config.hpp>

namespace wick::detail {

/// Sorted by name. An entry stays where it is until it is erased, even if the map is moved.
template <class T>
class NameMap {
  using Tree = std::map<std::string_view, void*>;

 public:
  struct Entry {
    const std::string name;
    T value;
  };

  struct Iterator {
    Tree::const_iterator place;

    Entry& operator*() const { return *static_cast<Entry*>(place->second); }
    Entry* operator->() const { return &**this; }
    void operator++() { ++place; }
    bool operator==(const Iterator& other) const { return place == other.place; }
  };

  NameMap() = default;
  NameMap(NameMap&& other) noexcept { tree_.swap(other.tree_); }
  NameMap& operator=(NameMap&& other) noexcept {
    tree_.swap(other.tree_);
    return *this;
  }
  [[gnu::noinline]] ~NameMap() {
    for (Iterator at = begin(); at != end(); ++at) delete &*at;
  }

  std::size_t size() const { return tree_.size(); }
  bool empty() const { return tree_.empty(); }
  Iterator begin() const { return {tree_.begin()}; }
  Iterator end() const { return {tree_.end()}; }

  /// The first entry whose name starts with `start`, or null.
  [[gnu::noinline]] Entry* first_starting(std::string_view start) const {
    const Iterator first{tree_.lower_bound(start)};
    return first != end() && first->name.starts_with(start) ? &*first : nullptr;
  }
  /// Null if there is none.
  T* find(std::string_view name) const {
    Entry* const first = first_starting(name);
    return first && first->name.size() == name.size() ? &first->value : nullptr;
  }
  bool contains(std::string_view name) const { return find(name) != nullptr; }

  /// The entry of that name, which is made if there is none.
  [[gnu::noinline]] T& operator[](std::string_view name) {
    if (T* const known = find(name)) return *known;
    Owner fresh{new Entry{std::string{name}, T()}};
    tree_[fresh.entry->name] = fresh.entry;
    return std::exchange(fresh.entry, nullptr)->value;
  }
  /// False, and nothing changes, if the name is taken.
  bool insert(std::string_view name, T value) {
    if (contains(name)) return false;
    (*this)[name] = static_cast<T&&>(value);
    return true;
  }

  void erase(Entry& entry) {
    const Owner last{&entry};
    tree_.erase(tree_.find(entry.name));
  }
  template <class Predicate>
  void erase_if(Predicate is_unwanted) {
    for (Iterator next = begin(); next != end();) {
      Entry& entry = *next;
      ++next;
      if (is_unwanted(entry)) erase(entry);
    }
  }

 private:
  struct Owner {
    Entry* entry;
    ~Owner() { delete entry; }
  };

  Tree tree_;
};

}  // namespace wick::detail
