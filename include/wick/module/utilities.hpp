// Operations on a whole module tree: switching modes, resetting, listing and summarising.
#pragma once

#include <wick/module/generator.hpp>

namespace wick {
namespace detail {

template <class Member, class M>
std::vector<std::pair<std::string, Member&>> named_slots(M& module, MemberKind kind) {
  std::vector<std::pair<std::string, Member&>> named;
  for (NamedSlot& slot : slots_of(module))
    if (slot.kind == kind) named.emplace_back(std::move(slot.path), static_cast<Member&>(*slot.member));
  return named;
}

/// For a change that would happen once, while tracing, and never when the program runs.
inline void refuse_in_trace(const char* function, const char* subject) {
  if (context.tracer)
    raise_at({function},
             Text{}.write("a graph cannot change ", subject, ": call this outside the traced method").view());
}

WICK_LAZY std::string summarize(const ConcreteType& type) {
  const auto parameters_below = [&type](int top) {
    i64 count = 0;
    for (int member = top; member < type.members[top].end; ++member)
      if (type.members[member].kind == MemberKind::parameter) count += type.members[member].type.shape.numel();
    return count;
  };
  Text text;
  for (int member = 0; member < type.members.size(); ++member) {
    const MemberRecord& record = type.members[member];
    const i64 count = parameters_below(member);
    if (record.kind != MemberKind::module && !has_slot(record.kind) && count == 0) continue;
    for (int above = record.parent; above >= 0; above = type.members[above].parent) text << "  ";
    text << type.name(member) << (member > 0 ? ": " : "") << type.describe(member);
    if (count > 0 && !has_slot(record.kind)) text << " (" << count << (count == 1 ? " parameter)" : " parameters)");
    text << '\n';
  }
  return std::string{text.view()};
}

}  // namespace detail

/// Sets every reflected `bool training` in the tree. For training, it also gives generators that have one seed
/// different ones, so that no two layers drop the same elements.
template <class M>
constexpr void train(M& module, bool mode = true) {
  detail::visit_modules(module, [mode]<class Child>(Child& child) {
    if constexpr (detail::Erased<Child>) {
      detail::refuse_in_trace("train", "the mode of a child that is compiled apart");
      static_cast<detail::ErasedMember&>(child).set_training(mode);
    }
    auto set = [mode]<class T>(const detail::PathStep& step, T& value) {
      if constexpr (std::is_same_v<T, bool>) {
        if (std::string_view{step.name} == "training") value = mode;
      }
    };
    detail::for_each_child(child, set);
  });
  if (mode) detail::separate_generators(detail::tree_to_change(module));
}

template <class M>
constexpr void eval(M& module) {
  train(module, false);
}

/// Puts every `State` back to its start value.
template <class M>
void reset(M& module) {
  const detail::Tree tree = detail::tree_to_change(module);
  for (int member = 0; const detail::Tree::Site& site : tree.sites) {
    if (tree.type.members[member++].kind == MemberKind::state) restart(*site.slot);
    if (!site.erased) continue;
    detail::refuse_in_trace("reset", "a native object or a child that is compiled apart");
    site.erased->reset_contents();
  }
}

/// Makes every `State`'s present value its start value, which `reset` and new instances then give it.
template <class M>
void keep_state(M& module) {
  detail::refuse_in_trace("keep_state", "a start value");
  for (const detail::NamedSlot& slot : detail::slots_of(detail::tree_to_change(module)))
    if (slot.kind == MemberKind::state) keep_as_start(*slot.member);
}

/// Each parameter's path and a reference to it, in PyTorch's naming.
template <class M>
auto named_parameters(M& module) {
  return detail::named_slots<detail::ConstLike<M, Parameter>>(module, MemberKind::parameter);
}

template <class M>
auto named_buffers(M& module) {
  return detail::named_slots<detail::ConstLike<M, Buffer>>(module, MemberKind::buffer);
}

/// The tree of modules and tensors, with shapes and parameter counts.
template <class M>
std::string summary(const M& module) {
  return detail::summarize(detail::whole_tree_of(module).type);
}

}  // namespace wick
