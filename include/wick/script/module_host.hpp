// A module as the host object that answers the calls of its `host` methods.
#pragma once

#include <wick/core/host.hpp>
#include <wick/trace/calls.hpp>

namespace wick::detail {

/// Which parameters a program writes is known only once all its methods are traced. This gives each host call those of
/// its module as further operands, after all others. The rest need no copy: the host's module has them too.
WICK_LAZY void pass_live_parameters(Ir& ir, const Pool<bool>& is_live) {
  const Pool<MemberRecord>& members = ir.module.members;
  walk(ir, Region::root, [&](Node call) {
    const NodeRecord record = ir.nodes[call];
    if (record.kind != NodeKind::call_method || members[record.target].kind != MemberKind::module) return;
    for (int member = record.target; member < members[record.target].end; ++member) {
      if (members[member].kind != MemberKind::parameter || !is_live[member]) continue;
      const Node read = ir.create({.kind = NodeKind::get_attr, .target = member, .frame = record.frame});
      ir.append_operand(call, ir.add_result(read, members[member].type));
      ir.link(read, record.region, call);
    }
  });
}

struct HostSlot {
  TensorMember* member;
  MemberKind kind;
  bool is_stale;  ///< The program may have a newer value than the module. Of a parameter, that means it is live.
};

/// Does what `record_host_call` and `pass_live_parameters` recorded, for a module that has `slots`. It sets those from
/// the last operands, which are tensors or views, and calls `method` on the others. It gives the results and then, if
/// the method may write them, the shared slots.
template <class Operands, class Method>
std::vector<Tensor> run_host_call(Span<const HostSlot> slots, Span<const i64> attributes, const Operands& operands,
                                  Method method) {
  const auto operand = [&](std::size_t index) -> Tensor {
    if constexpr (std::is_same_v<typename Operands::value_type, View>) return make_tensor(operands[index]);
    else return operands[index];
  };
  List<HostSlot> passed{slots.begin(), slots.end()};
  passed.erase_if([](const HostSlot& slot) { return !is_shared_with_host(slot.kind); });
  const std::size_t shared = passed.size();
  for (const HostSlot& slot : slots)
    if (slot.kind == MemberKind::parameter && slot.is_stale) passed.push_back(slot);
  const std::size_t own = operands.size() - passed.size();
  for (std::size_t index = 0; index < passed.size(); ++index)
    if (passed[index].is_stale) write_slot(*passed[index].member, passed[index].kind, operand(own + index));
  Leaves arguments{{}, pool_of<int>(attributes.subspan(1))};
  for (std::size_t index = 0; index < own; ++index) arguments.tensors.push(operand(index));
  const std::optional<Leaves> given = method(arguments);
  if (!given) raise("the arguments do not fit the method's parameters");
  std::vector<Tensor> results{given->tensors.begin(), given->tensors.end()};
  for (const HostSlot& slot : Span{passed}.first(attributes[0] != 0 ? shared : 0))
    results.push_back(read_slot(*slot.member, slot.kind));
  return results;
}

/// The parameters and constants of a host's module are the program's too, which would never learn of a change.
inline void require_only_shared_changes(const Tree& before, const Pool<Tensor>& parameters, const Tree& after) {
  if (const int member = before.type.first_difference(after.type); member >= 0)
    raise("a host method cannot change the constant ", before.type.path(member),
          ": make it a wick::Attribute, or list it as ignored");
  for (int member = 0, next = 0; member < after.sites.size(); ++member)
    if (after.type.members[member].kind == MemberKind::parameter &&
        content_of(*after.sites[member].slot).cell.get() != content_of(parameters[next++]).cell.get())
      raise("a host method cannot assign the parameter ", after.type.path(member),
            ": return the value and assign it in traced code, or make it a wick::Buffer");
}

/// A host call on a copy of the module. `is_live` is empty, or has an entry for each of its members.
template <class Operands>
std::vector<Tensor> call_host_method(AnyModule& module, std::string_view method, Span<const i64> attributes,
                                     const Operands& operands, const Pool<bool>& is_live = {}) {
  const Tree tree = tree_of(module);
  List<HostSlot> slots;
  for (int member = 0; member < tree.sites.size(); ++member)
    if (const MemberKind kind = tree.type.members[member].kind; has_slot(kind))
      slots.push_back(
          {tree.sites[member].slot, kind, is_shared_with_host(kind) || (!is_live.empty() && is_live[member])});
  return run_host_call(slots, attributes, operands, [&](const Leaves& arguments) {
    Pool<Tensor> parameters;
    for (const HostSlot& slot : slots)
      if (attributes[0] != 0 && slot.kind == MemberKind::parameter) parameters.push(*slot.member);
    std::optional<Leaves> results = module.call(method, arguments);
    if (attributes[0] != 0) require_only_shared_changes(tree, parameters, tree_of(module));
    return results;
  });
}

inline constexpr char misdeclared_remedy[] = "; say what the method gives, with wick::returns(...) after its arguments";

/// False, with the cause in the call's `error`, if a result is not as it was declared.
inline bool give_results(HostCall& call, Span<const Tensor> results) {
  if (results.size() != call.result_count) raise("it gives ", results.size(), " results, not ", call.result_count);
  for (std::size_t index = 0; index < results.size(); ++index) {
    const Tensor result = as_declared(results[index], call.declared(index));
    if (call.give(index, result.view())) continue;
    *call.error << misdeclared_remedy;
    return false;
  }
  return true;
}

WICK_LAZY class ModuleHost final : public HostObject {
 public:
  /// `is_live` has an entry for each member of the module, as `pass_live_parameters` was given them.
  ModuleHost(Ref<AnyModule> module, Span<const bool> is_live) : module_{std::move(module)} {
    is_live_.append(is_live.data(), tree_of(*module_).sites.size());
  }

  Ref<HostObject> clone() const noexcept override {
    try {
      return Ref<HostObject>{new ModuleHost{module_->clone(), is_live_}};
    } catch (...) {
      return {};
    }
  }

  bool call(HostCall& call) noexcept override {
    return report_exceptions(*call.error, [&] {
      return give_results(call, call_host_method(*module_, call.method, call.attributes, call.inputs, is_live_));
    });
  }

 private:
  Ref<AnyModule> module_;
  Pool<bool> is_live_;
};

}  // namespace wick::detail
