// What `jit` looks at before every call: the module's constants and shapes, and the arguments.
//
// They are written as a row of words, so that checking all those guards is one comparison and allocates nothing.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include <wick/module/any_module.hpp>

namespace wick::detail::jit {

/// The address of a part of the user's module. `writable` is null if the module is const.
template <class T>
struct Observed {
  const T* address = nullptr;
  T* writable = nullptr;

  Observed(const T* part) : address{part} {}
  Observed(T* part) : address{part}, writable{part} {}
};

/// A member of the user's module that a program may call.
struct Receiver {
  Observed<void> object;
  std::uint64_t class_id = 0;
  AnyOpaque* native = nullptr;
  /// Calls a host method of `object`.
  std::optional<Leaves> (*call)(Observed<void> object, std::string_view method, const Leaves& arguments) = nullptr;
};

template <class M, class... Entries>
Receiver receiver_of(M& module, mp::mp_list<Entries...>) {
  const auto call = [](Observed<void> object, std::string_view method, const Leaves& arguments) {
    const mp::mp_append<ListIf<Entries::is_const || !std::is_const_v<M>, Entries>...> callable;
    if constexpr (std::is_const_v<M>)
      return call_by_name(*static_cast<M*>(object.address), callable, method, arguments);
    else return call_by_name(*static_cast<M*>(object.writable), callable, method, arguments);
  };
  return {&module, type_id<std::remove_const_t<M>>, nullptr, call};
}

template <class T>
concept Constant = ConstantLeaf<T> || std::is_same_v<T, Shape>;

WICK_LAZY class Observation {
 public:
  std::vector<i64> key;                       ///< Equal keys mean equal guards, but for the sizes of the inputs.
  std::vector<Observed<TensorMember>> slots;  ///< In the order of the tree.
  std::vector<Receiver> receivers;
  std::vector<Tensor> inputs;         ///< Each tensor and `Scalar` among the arguments.
  std::string_view unguarded_type;    ///< Of an argument that cannot be compared, if there is one.
  std::vector<std::string>* lines{};  ///< If set, it gets a line for each argument that is guarded by value.

  void clear() {
    key.clear();
    slots.clear();
    receivers.clear();
    inputs.clear();
    unguarded_type = {};
  }

  /// Adds a member and all below it. Its first word has their length, so no two trees have one key.
  template <class Member, class T = std::remove_const_t<Member>>
  void operator()(const PathStep& step, Member& member) {
    if (!step.key.empty()) {
      key.push_back(-1);
      add_text(step.key);
    }
    const std::size_t first = key.size();
    key.push_back(0);
    if constexpr (Erased<T>) add_erased(member);
    else if constexpr (Constant<T>) add_constant(member);
    else if constexpr (is_attribute<T>) add_slot(&member_of(member));
    else if constexpr (TensorLike<T>) add_slot(&member);
    else for_each_child(member, *this);
    if constexpr (Module<T> && !Erased<T>) {
      using Hosts = MethodEntries<T, ItemKind::host>;
      if constexpr (!mp::mp_empty<Hosts>::value) receivers.push_back(receiver_of(member, Hosts{}));
    }
    key[first] = std::is_same_v<T, None> ? 0 : static_cast<i64>(key.size() - first);
  }

  template <class T>
  void add_argument(int position, const T& argument) {
    const auto add_leaf = [&]<class Leaf>(const Leaf& leaf) {
      if constexpr (std::is_same_v<Leaf, Tensor>) {
        key.push_back(leaf.defined() ? static_cast<i64>(content_of(leaf).type.dtype) << 8 |
                                           (is_input(leaf) ? leaf.dim() : unloaded)
                                     : -1);
        if (is_input(leaf)) inputs.push_back(leaf);
        else if (leaf.defined()) add_constant(content_of(leaf).type.shape);
      } else if constexpr (std::is_same_v<Leaf, Scalar>) {
        key.push_back(static_cast<i64>(leaf.dtype()));
        inputs.push_back(tensor_of(leaf, leaf.dtype(), {}));
      } else if constexpr (Constant<Leaf>) {
        add_constant(leaf);
        if (lines) lines->emplace_back(Text{}.write("argument ", position, " is ", shown(leaf)).view());
      } else if constexpr (!std::is_empty_v<Leaf>) {
        unguarded_type = type_name<Leaf>.view();
      }
    };
    for_each_leaf(argument, add_leaf, [&](int length) {
      key.push_back(length);
      if (lines && length < layout_letter)
        lines->emplace_back(Text{}.write("argument ", position, " has a part of length ", length).view());
    });
  }

  static bool is_input(const Tensor& tensor) {
    return tensor.defined() && content_of(tensor).kind != Content::Kind::unloaded;
  }

 private:
  /// In place of the rank of an argument that is not loaded. Its type is all that can be read of it.
  static constexpr int unloaded = max_rank + 1;

  void add_slot(Observed<TensorMember> observed) {
    const TensorMember& slot = *slots.emplace_back(observed).address;
    const Content& content = content_of(slot);
    key.push_back(static_cast<i64>(content.type.dtype) << 2 | i64{has_frozen_mark(slot)} << 1 | i64{slot.is_loaded()});
    for (const i64 size : content.type.shape) key.push_back(size);
  }

  template <class T>
  void add_constant(const T& value) {
    if constexpr (FunctionPointer<T>) {
      key.push_back(static_cast<i64>(reinterpret_cast<std::uintptr_t>(value)));
    } else if constexpr (String<T>) {
      if (is_null(value)) key.push_back(-1);
      else add_text(value);
    } else if constexpr (std::is_same_v<T, Shape>) {
      key.push_back(value.rank);
      key.insert(key.end(), value.begin(), value.end());
    } else {
      key.push_back(as_number(value).bits);
    }
  }

  template <class T>
  static Text shown(const T& value) {
    if constexpr (FunctionPointer<T>) return Text{}.write("the function at ", reinterpret_cast<std::uintptr_t>(value));
    else if constexpr (String<T>) return Text{}.write('"', is_null(value) ? "" : std::string_view{value}, '"');
    else if constexpr (std::is_same_v<T, Shape>) return Text{}.write(value);
    else return Text{}.write(as_number(value));
  }

  template <class T>
  static bool is_null([[maybe_unused]] const T& text) {
    if constexpr (std::is_pointer_v<T>) return text == nullptr;
    else return false;
  }

  void add_text(std::string_view text) {
    key.push_back(std::ssize(text));
    const std::size_t first = key.size();
    key.resize(first + (text.size() + sizeof(i64) - 1) / sizeof(i64));
    if (!text.empty()) std::memcpy(&key[first], text.data(), text.size());
  }

  void add_erased(const ErasedMember& member) {
    Tree tree;
    TreeBuilder builder{tree, Reach::own};
    // As a child, so that the code of a scripted module counts.
    member.add_to(builder, {"child"});
    for (int index = 0; index < tree.sites.size(); ++index) {
      const MemberRecord& record = tree.type.members[index];
      const Tree::Site& site = tree.sites[index];
      key.insert(key.end(),
                 {static_cast<i64>(record.kind), static_cast<i64>(record.class_id), record.end, record.bits});
      add_text(stored_text(tree.type.characters, record.key));
      add_text(stored_text(tree.type.characters, record.text));
      if (site.slot) add_slot(site.slot);
      if (record.kind == MemberKind::opaque)
        receivers.push_back({site.address, record.class_id, site.erased->opaque()});
    }
  }
};

}  // namespace wick::detail::jit
