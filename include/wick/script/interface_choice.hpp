// An entry of a list of interfaces, chosen by an index that may be known only when the program runs.
#pragma once

#include <wick/tensor/assertion.hpp>
#include <wick/trace/control.hpp>

namespace wick::detail {

/// Makes each method of an `InterfaceChoice` a search for its entry.
template <class Choice>
struct ChoiceCalls {
  template <class I, class Method, class... Arguments>
  static auto wick_call(const ChoiceCalls& self, const Arguments&... arguments) {
    const auto& choice = static_cast<const Choice&>(self);
    const auto call = [&]<class Entry>(Entry& entry) {
      return Entry::template wick_call<I, Method>(entry, arguments...);
    };
    return choice.wick_search(call, 0, choice.entries_.size());
  }
};

/// It refers to the list, and has the methods of `I`. `Entry` is `Interface<I>`, or that as const.
template <class I, class Entry>
class InterfaceChoice : public I::template WickCalls<ChoiceCalls<InterfaceChoice<I, Entry>>> {
 public:
  InterfaceChoice(Span<Entry> entries, const Scalar& index) : entries_{entries} {
    if (index.dtype() != DType::i64) raise_at({"ModuleList"}, "the index must be an integer");
    const i64 count = std::ssize(entries);
    if (count == 0) raise_at({"ModuleList"}, "it is empty");
    const Text rule = Text{}.write("ModuleList: the index is in range for ", count, " entries");
    check(index >= -count, rule.view(), {});
    check(index < count, rule.view(), {});
    position_ = (index + count) % count;
  }
  InterfaceChoice(const InterfaceChoice&) = default;
  InterfaceChoice& operator=(const InterfaceChoice&) = delete;

  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    return this->forward(arguments...);
  }

  // These need the index as a C++ number.
  operator Entry&() const { return entries_[position_.value<std::size_t>({})]; }
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): it assigns the entry, as a reference would.
  Entry& operator=(const std::remove_const_t<Entry>& entry) const { return static_cast<Entry&>(*this) = entry; }

 private:
  friend ChoiceCalls<InterfaceChoice>;

  /// `call(entry)`. A trace records a binary search over the entries, which ends in a call of each.
  template <class Function>
  std::invoke_result_t<Function, Entry&> wick_search(const Function& call, std::size_t first, std::size_t end) const {
    if (end - first == 1) return call(entries_[first]);
    const std::size_t middle = (first + end) / 2;
    return cond(
        position_ < middle, [&] { return wick_search(call, first, middle); },
        [&] { return wick_search(call, middle, end); }, {});
  }

  Span<Entry> entries_;
  Scalar position_;
};

}  // namespace wick::detail
