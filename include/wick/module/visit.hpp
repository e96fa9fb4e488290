// The walk over a module that everything else is built on: it gives the concrete type, and where each member is.
#pragma once

#include <string>
#include <vector>

#include <wick/module/ignored.hpp>

namespace wick {
namespace detail {

/// A concrete type, and the objects of one module that has it.
struct Tree {
  struct Site {
    const void* address = nullptr;   ///< Of a module or a slot. A first member shares its parent's.
    TensorMember* slot = nullptr;    ///< It may be changed only if the module that was walked may.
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

class TreeBuilder {
 public:
  constexpr TreeBuilder(Tree& tree, Reach reach) : type_{tree.type}, sites_{tree.sites}, reach_{reach} {}

  constexpr Reach reach() const { return reach_; }

  template <Erased T>
  void operator()(const Step& step, const T& value) {
    static_cast<const ErasedMember&>(value).add_to(*this, step);
  }

  /// Adds a member that is like member `original` of `type`, and below it whatever `add_children` adds.
  template <class AddChildren>
  void add_like(const Step& step, const ConcreteType& type, int original, const Tree::Site& site,
                AddChildren add_children) {
    const MemberRecord& from = type.members[original];
    const int index = open(step, from.kind);
    set_class(nullptr, from.class_name, from.class_id);
    sites_.back() = site;
    MemberRecord& record = type_.members.back();
    record.type = from.type;
    record.form = from.form;
    record.start = from.start;
    const bool is_function = from.form == MemberRecord::Form::function;
    record.bits = is_function ? type_.functions.push(type.functions[static_cast<int>(from.bits)]) : from.bits;
    record.text = store_text(type_.characters, stored_text(type.characters, from.text));
    add_below(index, add_children);
  }

  /// Adds a member that shows nothing of its inside.
  void add_closed(const Step& step, MemberKind kind, const char* class_name, std::uint64_t class_id,
                  const ErasedMember& member) {
    open(step, kind);
    set_class(&member, class_name, class_id);
    sites_.back().erased = const_cast<ErasedMember*>(&member);
  }

  template <class T>
  constexpr void operator()(const Step& step, const T& value) {
    constexpr MemberKind kind = *kind_of<T>();  // NOLINT(bugprone-unchecked-optional-access)
    const int index = open(step, kind);
    if constexpr (kind == MemberKind::constant) {
      set_constant(type_.members.back(), value);
    } else if constexpr (kind == MemberKind::attribute) {
      set_slot(member_of(value));
    } else if constexpr (has_slot(kind)) {
      set_slot(value);
    } else {
      if constexpr (kind == MemberKind::module) {
        set_class(&value, type_name<T>.letters, type_id<T>);
        if constexpr (!mp::mp_empty<Items<T, ItemKind::ignored>>::value) IgnoredRecorder::add_all(type_, index, value);
      }
      add_below(index, [&] { for_each_child(value, *this); });
    }
  }

  /// The root of a tree that stands for a function, and so has no members.
  constexpr void add_function_root() {
    open({}, MemberKind::module);
    set_class(nullptr, "function", 1);
  }

 private:
  template <class AddChildren>
  constexpr void add_below(int index, AddChildren add_children) {
    const int outer = std::exchange(parent_, index);
    add_children();
    parent_ = outer;
    type_.members[index].end = type_.members.size();
  }

  constexpr int open(const Step& step, MemberKind kind) {
    sites_.push({});
    return type_.members.push({.name = step.name,
                               .position = step.position,
                               .key = step.key.empty() ? Extent{} : store_text(type_.characters, step.key),
                               .parent = parent_,
                               .end = type_.members.size() + 1,
                               .kind = kind});
  }

  constexpr void set_class(const void* address, const char* name, std::uint64_t id) {
    sites_.back().address = address;
    type_.members.back().class_name = name;
    type_.members.back().class_id = id;
  }

  constexpr void set_slot(const TensorMember& slot) {
    sites_.back() = {static_cast<const Tensor*>(&slot), const_cast<TensorMember*>(&slot)};
    MemberRecord& record = type_.members.back();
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
    } else if constexpr (Arithmetic<T>) {
      const Number number{value};
      record.type.dtype = number.dtype;
      record.bits = number.bits;
    } else if constexpr (std::is_same_v<T, Size>) {
      set_constant(record, word_of(value));
    } else {
      set_constant(record, static_cast<i64>(value));
    }
  }

  ConcreteType& type_;
  Pool<Tree::Site>& sites_;
  Reach reach_;
  int parent_ = -1;
};

template <class M>
constexpr Tree tree_of(const M& module, Reach reach = Reach::own) {
  Tree tree;
  TreeBuilder builder{tree, reach};
  if constexpr (Module<M> || Erased<M>) builder({}, module);
  else builder.add_function_root();
  return tree;
}

/// A static_assert with the repair, where a plain constraint would give a page of candidates.
template <class M>
constexpr bool require_module() {
  static_assert(!std::is_pointer_v<M>, "pass the module itself, not a pointer to it: write *pointer");
  if constexpr (!std::is_pointer_v<M>) list_items<std::remove_cv_t<M>>();
  return Module<M>;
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
  require_module<M>();
  return slots_of(tree_of(module, Reach::behind_interfaces));
}

template <class Function>
struct ModuleVisitor {
  Function& function;

  template <class T>
  constexpr void operator()(const Step&, const T& value) {
    for_each_child(value, *this);
    if constexpr (Module<T> || Erased<T>) function(const_cast<T&>(value));
  }
};

/// Calls `function` on `root` and on every module and erased member below it. Children come first, so a parent has the
/// last word.
template <class M, class Function>
constexpr void for_each_module(M& root, Function function) {
  static_assert(!std::is_const_v<M>, "this changes the module, so it cannot be const");
  require_module<M>();
  ModuleVisitor<Function> visit{function};
  visit({}, root);
}

}  // namespace detail

/// The tree of `module` with its constants' values, its shapes and its containers' contents.
template <class M>
constexpr ConcreteType concrete_type(const M& module) {
  detail::require_module<M>();
  return detail::tree_of(module).type;
}

}  // namespace wick
