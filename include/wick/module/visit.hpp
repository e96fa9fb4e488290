// The walk over a module that everything else is built on: it gives the concrete type, and where each member is.
#pragma once

#include <string>

#include <wick/core/list.hpp>
#include <wick/module/ignored.hpp>

namespace wick {
namespace detail {

/// A concrete type, and the objects of one module that has it.
struct Tree {
  struct Site {
    const void* address = nullptr;   ///< Of a module or a slot. A first member shares its parent's.
    TensorMember* slot = nullptr;    ///< A tree is no template, so this is mutable even for a const module.
    ErasedMember* erased = nullptr;  ///< Likewise.
  };

  ConcreteType type;
  Pool<Site> sites;

  /// The module at `address` whose class is `class_id`, or the slot there if that is 0. Without one, -1.
  constexpr int find(const void* address, std::uint64_t class_id) const {
    for (int member = 0; member < sites.size(); ++member)
      if (sites[member].address == address && type.members[member].class_id == class_id) return member;
    return -1;
  }
};

template <class Pointer>
struct FunctionConstantOf final : FunctionConstant {
  Pointer pointer;

  constexpr explicit FunctionConstantOf(Pointer function) : pointer{function} {}
  constexpr ~FunctionConstantOf() override {}  // NOLINT(modernize-use-equals-default)
  constexpr bool equals(const FunctionConstant& other) const override {
    return pointer == static_cast<const FunctionConstantOf&>(other).pointer;
  }
};

/// What is behind an interface is no part of a module's type, but it is of its checkpoints.
enum class Reach : std::uint8_t { own, behind_interfaces };

/// Reflection calls it as a visitor. A member that exists only at run time calls `open` and `close` itself.
class TreeBuilder {
 public:
  constexpr TreeBuilder(Tree& tree, Reach reach) : type_{tree.type}, sites_{tree.sites}, reach_{reach} {}

  constexpr Reach reach() const { return reach_; }

  template <class T>
  constexpr void operator()(const PathStep& step, const T& value) {
    if constexpr (Erased<T>) {
      return static_cast<const ErasedMember&>(value).add_to(*this, step);
    } else if constexpr (constexpr MemberKind kind = kind_of<T>(); kind == MemberKind::constant) {
      set_constant(open(step, kind), value);
    } else if constexpr (kind == MemberKind::attribute) {
      set_slot(open(step, kind), member_of(value));
    } else if constexpr (has_slot(kind)) {
      set_slot(open(step, kind), value);
    } else if constexpr (kind == MemberKind::module) {
      open(step, kind, type_name<T>.letters, type_id<T>, &value);
      if constexpr (!mp::mp_empty<Items<T, ItemKind::ignored>>::value) IgnoredRecorder::add_all(type_, parent_, value);
      for_each_child(value, *this);
    } else {
      open(step, kind);
      for_each_child(value, *this);
    }
    close();
  }

  /// Adds a member. Those that follow until `close` are below it.
  constexpr MemberRecord& open(const PathStep& step, MemberKind kind, const char* class_name = "",
                               std::uint64_t class_id = 0, const void* address = nullptr) {
    sites_.push({address});
    parent_ = type_.members.push({.name = step.name,
                                  .position = step.position,
                                  .key = step.key.empty() ? Extent{} : store_text(type_.characters, step.key),
                                  .parent = parent_,
                                  .kind = kind,
                                  .class_name = class_name,
                                  .class_id = class_id});
    return type_.members[parent_];
  }

  MemberRecord& open(const PathStep& step, MemberKind kind, const char* class_name, std::uint64_t class_id,
                     const ErasedMember& member) {
    MemberRecord& record = open(step, kind, class_name, class_id, &member);
    sites_.back().erased = const_cast<ErasedMember*>(&member);
    return record;
  }

  /// The same for an erased member that is like member `original` of `type`. If it has a `slot`, that may have been
  /// frozen or thawed since.
  MemberRecord& open_like(const PathStep& step, const ConcreteType& type, int original, const ErasedMember& member,
                          const TensorMember* slot) {
    const MemberRecord& from = type.members[original];
    MemberRecord& record = open(step, from.kind, from.class_name, from.class_id, member);
    record.form = from.form;
    const bool is_function = from.form == MemberRecord::Form::function;
    record.bits = is_function ? type_.functions.push(type.functions[static_cast<int>(from.bits)]) : from.bits;
    record.text = store_text(type_.characters, stored_text(type.characters, from.text));
    if (slot) set_slot(record, *slot);
    record.type = from.type;
    record.start = from.start;
    return record;
  }

  constexpr void close() {
    MemberRecord& record = type_.members[parent_];
    record.end = type_.members.size();
    parent_ = record.parent;
  }

 private:
  constexpr void set_slot(MemberRecord& record, const TensorMember& slot) {
    Tree::Site& site = sites_.back();
    site.address = static_cast<const Tensor*>(&slot);
    site.slot = const_cast<TensorMember*>(&slot);
    record.type = content_of(slot).type;
    record.bits = has_frozen_mark(slot) ? 1 : 0;
    if (has_start_tensor(slot)) record.start = {StartRecord::Form::tensor};
    else if (has_start(slot) || record.kind == MemberKind::attribute)
      record.start = {StartRecord::Form::number, start_of(slot).dtype, start_of(slot).bits};
  }

  template <class T>
  constexpr void set_constant(MemberRecord& record, const T& value) {
    if constexpr (FunctionPointer<T>) {
      record.form = MemberRecord::Form::function;
      record.class_id = type_id<T>;
      record.bits = type_.functions.push(Ref<FunctionConstant>{new FunctionConstantOf<T>{value}});
    } else if constexpr (String<T>) {
      record.form = MemberRecord::Form::text;
      if constexpr (std::is_pointer_v<T>) {
        if (!std::is_constant_evaluated() && value == nullptr) return;
      }
      record.text = store_text(type_.characters, value);
    } else {
      const Number number = as_number(value);
      record.type.dtype = number.dtype;
      record.bits = number.bits;
    }
  }

  ConcreteType& type_;
  Pool<Tree::Site>& sites_;
  Reach reach_;
  int parent_ = -1;
};

/// The tree of a function is a root without members.
template <class M>
constexpr Tree tree_of(const M& module, Reach reach = Reach::own) {
  Tree tree;
  TreeBuilder builder{tree, reach};
  if constexpr (Module<M> || Erased<M>) builder({}, module);
  else builder.open({}, MemberKind::module, "function", 1).end = 1;
  return tree;
}

/// A static_assert with the repair, where a plain constraint would give a page of candidates.
template <class M>
constexpr bool require_module() {
  static_assert(!std::is_pointer_v<M>, "pass the module itself, not a pointer to it: write *pointer");
  if constexpr (!std::is_pointer_v<M>) list_items<std::remove_cv_t<M>>();
  return Module<M>;
}

/// The tree of a module, with what is behind its interfaces.
template <class M>
constexpr Tree whole_tree_of(const M& module) {
  require_module<M>();
  return tree_of(module, Reach::behind_interfaces);
}

template <class M>
constexpr Tree tree_to_change(M& module) {
  static_assert(!std::is_const_v<M>, "this function changes the module, so it cannot be const");
  return whole_tree_of(module);
}

struct NamedSlot {
  std::string path;
  MemberKind kind;
  TensorMember* member;
};

inline List<NamedSlot> slots_of(const Tree& tree) {
  List<NamedSlot> slots;
  for (int member = 0; member < tree.sites.size(); ++member)
    if (const MemberKind kind = tree.type.members[member].kind; has_slot(kind))
      slots.push_back({std::string{tree.type.path(member).view()}, kind, tree.sites[member].slot});
  return slots;
}

/// Every parameter, buffer, state and attribute, in the order of the tree.
template <class M>
List<NamedSlot> slots_of(const M& module) {
  return slots_of(whole_tree_of(module));
}

/// A visitor that calls `function` on each module and erased member. Children come first, so a parent has the last
/// word.
template <class Function>
struct ModuleVisitor {
  Function function;

  template <class T>
  constexpr void operator()(const PathStep&, T& value) {
    for_each_child(value, *this);
    if constexpr (Module<T> || Erased<T>) function(value);
  }
};

/// Does nothing for a function, which may stand in for a module.
template <class M, class Function>
constexpr void visit_modules([[maybe_unused]] M& root, [[maybe_unused]] Function function) {
  if constexpr (Module<M> || Erased<M>) ModuleVisitor<Function>{function}({}, root);
}

}  // namespace detail

/// The tree of `module` with its constants' values, its shapes and its containers' contents.
template <class M>
constexpr ConcreteType concrete_type(const M& module) {
  detail::require_module<M>();
  return detail::tree_of(module).type;
}

}  // namespace wick
