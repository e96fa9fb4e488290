#pragma once

#include <wick/autograd/grad.hpp>
#include <wick/autograd/region_recorder.hpp>

namespace wick::detail {

/// While it lives, members hold other values, which are equal to their own.
class StandIns {
 public:
  StandIns() = default;
  StandIns(const StandIns&) = delete;
  StandIns& operator=(const StandIns&) = delete;
  ~StandIns() {
    for (const auto& [member, stand_in, own] : replaced_)
      if (Identity{*member} == Identity{stand_in}) exchange_content(*member, own);
  }

  void put(TensorMember& member, const Tensor& stand_in) {
    replaced_.push_back({&member, stand_in, content_of(member)});
    exchange_content(member, content_of(stand_in));
  }

 private:
  struct Replaced {
    TensorMember* member;
    Tensor stand_in;
    Content own;
  };
  std::vector<Replaced> replaced_;
};

/// The parameters that get gradients.
inline std::vector<NamedSlot> learned_slots(const Tree& tree, Location where) {
  std::vector<NamedSlot> learned;
  for (int member = 0; member < tree.sites.size(); ++member) {
    const MemberRecord& record = tree.type.members[member];
    TensorMember* slot = tree.sites[member].slot;
    if (record.kind != MemberKind::parameter || record.is_frozen()) continue;
    const Text path = tree.type.path(member);
    if (!is_floating(record.type.dtype))
      reject(Symbol{}, {"grad", where}, path, " is ", record.type.dtype,
             ", and only f32 and f64 have gradients; freeze it");
    if (context.tracer && !content_of(*slot).is_traced())
      reject(Symbol{}, {"grad", where}, path,
             " is behind an interface, or not in the module tree being traced; freeze it, or make its module a member");
    if (!slot->is_loaded()) reject(Symbol{}, {"grad", where}, path, ": ", unloaded_cause);
    learned.push_back({std::string{path.view()}, record.kind, slot});
  }
  return learned;
}

inline void require_loss(const Tensor& loss, Location where) {
  const Origin origin{"grad", where};
  if (!loss.defined()) raise_at(origin, "the function's result must be a tensor, or start with one");
  if (!is_floating(loss.dtype()) || std::ranges::any_of(raw_shape(loss), [](i64 size) { return size != 1; }))
    reject(loss, origin, "the function must give one floating element, not ", content_of(loss).type);
}

WICK_DECL std::pair<std::vector<Tensor>, Gradients> gradients_of(
    const std::vector<Tensor>& variables, const Tree* tree,
    const std::function<Tensor(const std::vector<Tensor>&)>& function, Location where) {
  for (const Tensor& variable : variables) {
    if (!variable.defined()) raise_at({"grad", where}, undefined_cause);
    if (!is_floating(variable.dtype()))
      reject(variable, {"grad", where}, "only f32 and f64 have gradients, not ", content_of(variable).type);
  }
  const std::vector<NamedSlot> learned = tree ? learned_slots(*tree, where) : std::vector<NamedSlot>{};

  Tape tape{Tape::Kind::gradient, RegionRecorder::start};
  Tensors watched;
  for (const Tensor& variable : variables) watched.push_back(tape.watch(variable));
  Tensor loss;
  {
    const Tensors arguments = watched;
    StandIns stand_ins;
    for (const NamedSlot& slot : learned) stand_ins.put(*slot.member, watched.emplace_back(tape.watch(*slot.member)));
    loss = function(arguments);
  }
  require_loss(loss, where);

  struct Running {
    Ref<BackwardPass> pass{new BackwardPass};
    ~Running() {
      pass->is_running = false;
      pass->callbacks.clear();
      pass->kept_alive.clear();
    }
  } const running;
  Tensors found = tape.pull({loss}, {full(loss.sizes(), 1, loss.dtype())}, *running.pass);
  for (std::size_t index = 0; index < found.size(); ++index) found[index] = gradient_for(watched[index], found[index]);
  // A callback may queue another.
  while (!running.pass->callbacks.empty())
    for (const std::function<void()>& callback : std::exchange(running.pass->callbacks, {})) callback();

  std::vector<Gradients::Entry> entries;
  entries.reserve(learned.size());
  for (const NamedSlot& slot : learned) entries.push_back({slot.path, found[variables.size() + entries.size()]});
  found.resize(variables.size());
  return {std::move(found), Gradients{std::move(entries)}};
}

}  // namespace wick::detail
