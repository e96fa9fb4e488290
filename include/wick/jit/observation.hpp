// What `jit` looks at before every call: the module's constants and shapes, and the arguments.
//
// They are written as a row of words, so that checking all those guards is one comparison and allocates nothing.
#pragma once

#include <bit>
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
concept Constant = Arithmetic<T> || std::is_enum_v<T> || String<T> || FunctionPointer<T> || std::is_same_v<T, Size> ||
                   std::is_same_v<T, Integer> || std::is_same_v<T, Shape>;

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

/// The smallest size that a dynamic dimension stands for. Sizes of 0 and 1 broadcast and squeeze in their own ways.
inline constexpr i64 least_dynamic_size = 2;

/// The guards on the module and the arguments, and the words in which a miss is explained.
WICK_LAZY struct InputSignature {
  std::vector<i64> key;
  List<Type> inputs;
  ConcreteType module;
  std::vector<std::string> arguments;  ///< Only to explain, as is `module`: the key holds both.

  bool admits(const Observation<>& seen) const {
    if (key != seen.key) return false;
    for (std::size_t index = 0; index < inputs.size(); ++index)
      if (!admits(inputs[index], content_of(seen.inputs[index]).type)) return false;
    return true;
  }

  bool is_fixed() const {
    return ranges::none_of(inputs, [](const Type& type) { return type.is_dynamic(); });
  }

  /// Each size of the call `exact` that differs from an `earlier` path's becomes dynamic here, with room to grow.
  void generalise(const InputSignature& exact, const InputSignature& earlier) {
    for (std::size_t index = 0; earlier.key == key && index < inputs.size(); ++index) {
      const Type& before = earlier.inputs[index];
      for (int dim = 0; dim < before.shape.rank; ++dim) {
        const i64 size = exact.inputs[index].shape[dim];
        const bool was_dynamic = before.label(dim) != Type::fixed;
        if (size < least_dynamic_size || (!was_dynamic && before.shape[dim] == size)) continue;
        const auto roomy = std::max<i64>(16, static_cast<i64>(std::bit_ceil(2 * static_cast<std::uint64_t>(size))));
        i64& bound = inputs[index].shape[dim];
        bound = std::max(bound, was_dynamic && size <= before.shape[dim] ? before.shape[dim] : roomy);
        inputs[index].set_label(dim, Type::unnamed);
      }
    }
  }

  /// A line for each guard, and then `further` ones.
  std::vector<std::string> descriptions(Span<const std::string> further = {}) const {
    std::vector<std::string> lines = arguments;
    for (std::size_t index = 0; index < inputs.size(); ++index)
      lines.emplace_back(Text{}.write("input ", index, " is ", inputs[index]).view());
    for (int member = 1; member < module.members.size(); ++member)
      if (module.members[member].kind != MemberKind::module)
        lines.emplace_back(Text{}.write(module.path(member), " is ", module.describe(member)).view());
    lines.insert(lines.end(), further.begin(), further.end());
    return lines;
  }

  /// The first guard that a call breaks, whose own signature is `call`. Empty if it breaks none.
  Text miss(const InputSignature& call) const {
    if (const int member = module.first_difference(call.module); member >= 0) {
      const Text before = module.describe(member);
      const Text now = call.module.describe(member);
      if (before.view() == now.view()) return Text{}.write(module.path(member), " has other code");
      return Text{}.write(module.path(member), " changed from ", before, " to ", now);
    }
    const auto [before, now] =
        std::mismatch(arguments.begin(), arguments.end(), call.arguments.begin(), call.arguments.end());
    if (before != arguments.end() && now != call.arguments.end()) return Text{}.write(*now, ", but before, ", *before);
    for (std::size_t index = 0; index < std::min(inputs.size(), call.inputs.size()); ++index)
      if (!admits(inputs[index], call.inputs[index]))
        return Text{}.write("input ", index, " changed from ", inputs[index], " to ", call.inputs[index]);
    return Text{}.write(key == call.key ? "" : "the types of the arguments changed, or which weights are loaded");
  }

 private:
  static bool admits(const Type& declared, const Type& given) {
    for (int dim = 0; declared.is_dynamic() && dim < given.shape.rank; ++dim)
      if (declared.label(dim) != Type::fixed && given.shape[dim] < least_dynamic_size) return false;
    return declared.admits(given);
  }
};

}  // namespace wick::detail::jit
