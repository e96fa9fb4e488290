// A module as the host object that answers the calls of its `host` methods.
#pragma once

#include <wick/core/host.hpp>
#include <wick/trace/calls.hpp>
#include <wick/trace/replay.hpp>

namespace wick::detail {

/// Does what `record_host_call` recorded: sets the module's slots from the last operands, calls the method, and gives
/// its results and then, if it may write them, the slots.
inline std::vector<Tensor> call_host_method(AnyModule& module, std::string_view method, std::span<const i64> attributes,
                                            std::vector<Tensor> operands) {
  std::vector<NamedSlot> shared = slots_of(tree_of(module));
  std::erase_if(shared, [](const NamedSlot& slot) { return !is_shared_with_host(slot.kind); });
  for (auto slot = shared.rbegin(); slot != shared.rend(); ++slot, operands.pop_back())
    write_slot(*slot->member, slot->kind, operands.back());
  Leaves arguments;
  arguments.tensors.append(operands.data(), static_cast<int>(operands.size()));
  for (const i64 length : attributes.subspan(1)) arguments.layout.push(static_cast<int>(length));
  const std::optional<Leaves> given = module.call(method, arguments);
  if (!given) raise("the arguments do not fit the method's parameters");
  std::vector<Tensor> results{given->tensors.begin(), given->tensors.end()};
  for (const NamedSlot& slot : shared)
    if (attributes[0] != 0) results.push_back(read_slot(*slot.member, slot.kind));
  return results;
}

inline constexpr char misdeclared_remedy[] = "; say what the method gives, with wick::returns(...) after its arguments";

/// False, with the cause in the call's `error`, if a result is not as it was declared.
inline bool give_results(HostCall& call, std::span<const Tensor> results) {
  if (results.size() != call.result_count) raise("it gives ", results.size(), " results, not ", call.result_count);
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (call.give(index, as_declared(results[index], call.declared(index)).view())) continue;
    *call.error << misdeclared_remedy;
    return false;
  }
  return true;
}

class ModuleHost final : public HostObject {
 public:
  explicit ModuleHost(Ref<AnyModule> module) : module_{std::move(module)} {}

  Ref<HostObject> clone() const noexcept override {
    try {
      return Ref<HostObject>{new ModuleHost{module_->clone()}};
    } catch (...) {
      return {};
    }
  }

  bool call(HostCall& call) noexcept override {
    return report_exceptions(*call.error, [&] {
      std::vector<Tensor> operands;
      for (const View& input : call.inputs) operands.push_back(make_tensor(input));
      return give_results(call, call_host_method(*module_, call.method, call.attributes, operands));
    });
  }

 private:
  Ref<AnyModule> module_;
};

}  // namespace wick::detail
