// `for_each_module` and `for_each_tensor`: the walk over a tree, with each member's path and its own C++ type.
#pragma once

#include <wick/module/visit.hpp>

namespace wick {
namespace detail {

/// A visitor that calls `function(path, member)` on everything but constants, parents first.
template <class Function>
struct PathVisitor {
  const Function& function;
  std::string_view parent{};

  template <class T>
  constexpr void operator()([[maybe_unused]] const PathStep& step, [[maybe_unused]] T& member) {
    if constexpr (!is_constant<std::remove_const_t<T>>()) {
      Text path;
      path << parent << (parent.empty() ? "" : ".") << step.name << step.key;
      if (step.position >= 0) path << step.position;
      function(path.view(), member);
      PathVisitor below{function, path.view()};
      for_each_child(member, below);
    }
  }
};

template <class M, class Function>
constexpr void visit_paths([[maybe_unused]] M& root, [[maybe_unused]] const Function& function) {
  if constexpr (require_module<M>()) PathVisitor<Function>{function}({}, root);
}

/// The tensors behind an erased member, which only its tree knows. That does not have an attribute's C++ type.
template <class Member, class Function>
void visit_erased_tensors(std::string_view path, Member& member, Function& function) {
  for (const NamedSlot& slot : slots_of(tree_of(member, Reach::behind_interfaces))) {
    Text whole;
    whole << path << (path.empty() ? "" : ".") << std::string_view{slot.path};
    if (slot.kind == MemberKind::parameter)
      function(whole.view(), static_cast<ConstLike<Member, Parameter>&>(*slot.member));
    else if (slot.kind == MemberKind::buffer)
      function(whole.view(), static_cast<ConstLike<Member, Buffer>&>(*slot.member));
    else if (slot.kind == MemberKind::state)
      function(whole.view(), static_cast<ConstLike<Member, State>&>(*slot.member));
  }
}

/// Raises unless the trees have the same members under the same names. Constants and shapes may differ.
WICK_LAZY constexpr void require_same_members(const ConcreteType& a, const ConcreteType& b) {
  // While all child counts agree, so do the trees' sizes.
  for (int member = 0; member < a.members.size(); ++member) {
    Text cause;
    if (a.name(member).view() != b.name(member).view())
      cause.write("the first has '", a.path(member), "' where the second has '", b.path(member), "'");
    else if (a.members[member].kind != b.members[member].kind)
      cause.write("'", a.path(member), "' is ", a.describe(member), " in the first and ", b.describe(member),
                  " in the second");
    else if (a.child_count(member) != b.child_count(member))
      cause.write("'", a.path(member), "' has length ", a.child_count(member), " in the first and ",
                  b.child_count(member), " in the second");
    if (!cause.empty()) raise("for_each_tensor: the modules differ: ", cause);
  }
}

/// Erases a pointer's type in a way that constant evaluation can undo, as it cannot for a `void*`.
template <class T>
struct AddressOf final : Shared {
  T* pointer;

  constexpr explicit AddressOf(T& object) : pointer{&object} {}
  constexpr ~AddressOf() override {}  // NOLINT(modernize-use-equals-default)
};

}  // namespace detail

/// Calls `function(path, module)` on `root`, whose path is empty, and on each module below it, parents first. A module
/// is const if `root` is. The path lasts until the function returns.
template <class M, class Function>
constexpr void for_each_module(M&& root, Function&& function) {
  detail::visit_paths(root, [&]<class T>([[maybe_unused]] std::string_view path, [[maybe_unused]] T& member) {
    if constexpr (Module<T>) function(path, member);
  });
}

/// Calls `function(path, member)` on each `Parameter`, `Buffer`, `State` and `Attribute`, in the order of the tree.
template <class M, class Function>
constexpr void for_each_tensor(M&& root, Function&& function) {
  detail::visit_paths(root, [&]<class T>([[maybe_unused]] std::string_view path, [[maybe_unused]] T& member) {
    if constexpr (detail::Erased<T>) detail::visit_erased_tensors(path, member, function);
    else if constexpr (detail::has_slot(detail::kind_of<std::remove_const_t<T>>())) function(path, member);
  });
}

/// Calls `function(path, of_first, of_second)` for two trees of one type. If they do not have the same members, it
/// throws before the first call.
template <class First, class Second, class Function>
constexpr void for_each_tensor(First&& first, Second&& second, Function&& function) {
  constexpr bool is_one_type = std::is_same_v<std::remove_cvref_t<First>, std::remove_cvref_t<Second>>;
  static_assert(is_one_type, "for_each_tensor pairs the members of two modules, so they must have the same type");
  if constexpr (is_one_type) {
    detail::require_same_members(detail::whole_tree_of(first).type, detail::whole_tree_of(second).type);
    detail::Pool<detail::Ref<detail::Shared>> others;
    wick::for_each_tensor(second, [&others]<class T>(std::string_view, T& member) {
      others.push(detail::Ref<detail::Shared>{new detail::AddressOf<T>{member}});
    });
    int next = 0;
    wick::for_each_tensor(first, [&]<class T>(std::string_view path, T& member) {
      using Other = detail::ConstLike<std::remove_reference_t<Second>, std::remove_const_t<T>>;
      function(path, member, *static_cast<detail::AddressOf<Other>&>(*others[next++]).pointer);
    });
  }
}

}  // namespace wick
