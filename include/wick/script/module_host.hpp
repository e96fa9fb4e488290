// A module as the host object that answers the calls of its `host` methods.
#pragma once

#include <wick/core/host.hpp>
#include <wick/trace/calls.hpp>
#include <wick/trace/replay.hpp>

namespace wick::detail {

/// Which parameters a program writes is known only once all its methods are traced. This gives each host call those of
/// its module as further operands, after all others. The frozen ones need no copy: the host's module has them too.
inline void pass_live_parameters(Ir& ir, const Pool<bool>& is_live) {
  const Pool<MemberRecord>& members = ir.module.members;
  walk(ir, Region::root, [&](Node call) {
    const NodeRecord record = ir.nodes[call];
    if (record.kind != NodeKind::call_method || members[record.target].kind != MemberKind::module) return;
    std::vector<Value> operands = operands_of(ir, call);
    for (int member = record.target; member < members[record.target].end; ++member) {
      if (members[member].kind != MemberKind::parameter || !is_live[member]) continue;
      const Node read = ir.create({.kind = NodeKind::get_attr, .target = member, .frame = record.frame});
      operands.push_back(ir.add_result(read, members[member].type));
      ir.link(read, record.region, call);
    }
    if (std::ssize(operands) == record.operands.count) return;
    // A node's operands lie in a row, so the longer list goes at the end of the table.
    ir.drop_operands(call);
    ir.nodes[call].operands.first = ir.uses.size();
    for (const Value operand : operands) ir.add_operand(call, operand);
  });
}

/// The parameters and constants of a host's module are the program's too, which would never learn of a change.
inline void require_only_shared_changes(const Tree& before, std::span<const Tensor> parameters, const Tree& after) {
  if (const int member = before.type.first_difference(after.type); member >= 0)
    raise("a host method cannot change the constant ", before.type.path(member),
          ": make it a wick::Attribute, or list it as ignored");
  auto parameter = parameters.begin();
  for (int member = 0; member < after.sites.size(); ++member)
    if (after.type.members[member].kind == MemberKind::parameter &&
        content_of(*after.sites[member].slot).cell.get() != content_of(*parameter++).cell.get())
      raise("a host method cannot assign the parameter ", after.type.path(member),
            ": return the value and assign it in traced code, or make it a wick::Buffer");
}

/// Does what `record_host_call` recorded: sets the module's slots from the last operands, calls the method, and gives
/// its results and then, if it may write them, the slots.
inline std::vector<Tensor> call_host_method(AnyModule& module, std::string_view method, Span<const i64> attributes,
                                            std::vector<Tensor> operands) {
  const Tree tree = tree_of(module);
  const bool writes = attributes[0] != 0;
  List<NamedSlot> shared = slots_of(tree);
  std::vector<Tensor> parameters;
  for (const NamedSlot& slot : shared)
    if (writes && slot.kind == MemberKind::parameter) parameters.push_back(*slot.member);
  shared.erase_if([](const NamedSlot& slot) { return !is_shared_with_host(slot.kind); });
  for (std::size_t index = shared.size(); index-- > 0; operands.pop_back())
    write_slot(*shared[index].member, shared[index].kind, operands.back());
  Leaves arguments;
  arguments.tensors.append(operands.data(), static_cast<int>(operands.size()));
  for (const i64 length : attributes.subspan(1)) arguments.layout.push(static_cast<int>(length));
  const std::optional<Leaves> given = module.call(method, arguments);
  if (!given) raise("the arguments do not fit the method's parameters");
  if (writes) require_only_shared_changes(tree, parameters, tree_of(module));
  std::vector<Tensor> results{given->tensors.begin(), given->tensors.end()};
  for (const NamedSlot& slot : shared)
    if (writes) results.push_back(read_slot(*slot.member, slot.kind));
  return results;
}

inline constexpr char misdeclared_remedy[] = "; say what the method gives, with wick::returns(...) after its arguments";

/// False, with the cause in the call's `error`, if a result is not as it was declared.
inline bool give_results(HostCall& call, std::span<const Tensor> results) {
  if (results.size() != call.result_count) raise("it gives ", results.size(), " results, not ", call.result_count);
  for (std::size_t index = 0; index < results.size(); ++index) {
    const Tensor result = as_declared(results[index], call.declared(index));
    if (call.give(index, result.view())) continue;
    *call.error << misdeclared_remedy;
    return false;
  }
  return true;
}

class ModuleHost final : public HostObject {
 public:
  /// `is_live` has an entry for each member of the module, as `pass_live_parameters` was given them.
  ModuleHost(Ref<AnyModule> module, Span<const bool> is_live) : module_{std::move(module)} {
    const Tree tree = tree_of(*module_);
    is_live_.append(is_live.data(), tree.sites.size());
    for (int member = 0; member < tree.sites.size(); ++member)
      if (tree.type.members[member].kind == MemberKind::parameter && is_live_[member])
        live_parameters_.push_back(tree.sites[member].slot);
  }

  Ref<HostObject> clone() const noexcept override {
    try {
      return Ref<HostObject>{new ModuleHost{module_->clone(), {is_live_.begin(), is_live_.end()}}};
    } catch (...) {
      return {};
    }
  }

  bool call(HostCall& call) noexcept override {
    return report_exceptions(*call.error, [&] {
      std::vector<Tensor> operands;
      for (const View& input : call.inputs) operands.push_back(make_tensor(input));
      for (auto slot = live_parameters_.rbegin(); slot != live_parameters_.rend(); ++slot, operands.pop_back())
        write_slot(**slot, MemberKind::parameter, operands.back());
      return give_results(call, call_host_method(*module_, call.method, call.attributes, operands));
    });
  }

 private:
  Ref<AnyModule> module_;
  Pool<bool> is_live_;
  std::vector<TensorMember*> live_parameters_;
};

}  // namespace wick::detail
