// One path's program, run on behalf of the user's module.
//
// The instance's slots are only a workspace. They are filled from the module before a call, and copied back after it,
// so a guard that fails half-way has changed nothing.
#pragma once

#include <wick/jit/invocation.hpp>
#include <wick/jit/program_graph.hpp>
#include <wick/native/opaque.hpp>
#include <wick/runtime/machine.hpp>
#include <wick/script/module_host.hpp>

namespace wick::detail::jit {

/// What a slot holds. Elements never change and this keeps them alive, so their address tells them from any others.
class Contents {
 public:
  Contents() = default;
  Contents(const TensorMember& slot, MemberKind kind) : cell_{content_of(slot).cell}, word_{word(slot, kind)} {}

  bool is_in(const TensorMember& slot, MemberKind kind) const {
    return cell_.get() == content_of(slot).cell.get() && word_ == word(slot, kind);
  }

 private:
  static i64 word(const TensorMember& slot, MemberKind kind) {
    return kind == MemberKind::attribute ? start_of(slot).element(slot.dtype()) : content_of(slot).fill;
  }

  Ref<Shared> cell_;
  std::optional<i64> word_;
};

class Executable {
 public:
  enum class Outcome : std::uint8_t { done, guard_failed, failed };

  /// Links `graph` with the weights that the module has now. `seen` is where each later call is observed.
  Executable(const Graph& graph, const Invocation& invocation, const Observation& seen, TypeStore& store)
      : Executable{graph, invocation.tree(), invocation, seen, store} {}
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  bool has_current_weights() const {
    return ranges::all_of(frozen_, [this](const Use& use) { return use.contents.is_in(slot(use), use.kind); });
  }

  /// Runs on the observed inputs, and then the `literals` that were lifted. Nothing but a host call touches the module.
  Outcome run(std::span<const Tensor> literals = {}) {
    for (Use& use : live_) {
      if (use.contents.is_in(slot(use), use.kind)) continue;
      const Tensor value = read_slot(slot(use), use.kind);
      raise_if_failed(instance_.set(*use.handle, value.view()));
      use.contents = {slot(use), use.kind};
    }
    // Until they are committed, the instance's values are not the module's.
    for (Use& use : live_)
      if (use.is_written) use.contents = {};
    if (!hosts_.empty()) machine_of(instance_)->set_hosts(hosts_.data());
    has_called_out_ = false;
    open_call_.reset();
    views_.clear();
    for (const Tensor& input : seen_.inputs) views_.push_back(input.view());
    for (const Tensor& literal : literals) views_.push_back(literal.view());
    const Status status = instance_.invoke(views_);
    lines_ = machine_of(instance_)->take_lines();
    if (status) return Outcome::done;
    const bool is_guard = machine_of(instance_)->take_failed_operator() == &guard_description;
    if (has_called_out_) fail_for_good(status);
    if (writes_) restart();
    return is_guard ? Outcome::guard_failed : Outcome::failed;
  }

  /// Gives the module what the last run wrote.
  void commit() {
    for (Use& use : live_) {
      if (!use.is_written || is_with_host(use)) continue;
      write_slot(slot(use), use.kind, make_tensor(instance_.get(*use.handle)));
      use.contents = {slot(use), use.kind};
    }
  }

  /// Writes what the last run logged and has not written yet.
  void write_lines() {
    if (const Ref<PendingLines> lines = std::move(lines_)) lines->write();
  }

  Tensor output(int index) const { return make_tensor(instance_.output(static_cast<std::size_t>(index))); }
  int output_count() const { return static_cast<int>(instance_.output_count()); }

 private:
  /// A slot that the graph reads or writes.
  struct Use {
    int member = 0;
    std::size_t place = 0;  ///< Among the observed slots.
    MemberKind kind{};
    bool is_written = false;
    std::optional<Slot> handle{};
    Contents contents{};
  };

  /// Passes the program's calls on to the user's own object.
  class Forwarder final : public HostObject {
   public:
    Forwarder(Executable& owner, std::size_t receiver, int member)
        : owner_{owner}, receiver_{receiver}, member_{member} {}

    Ref<HostObject> clone() const noexcept override { return {}; }
    bool call(HostCall& call) noexcept override {
      owner_.has_called_out_ = true;
      const Receiver& receiver = owner_.seen_.receivers[receiver_];
      try {
        if (const Ref<PendingLines> lines = machine_of(owner_.instance_)->take_lines()) lines->write();
        if (receiver.native) return object_of(*receiver.native).call(call);
        return owner_.call_host_method(receiver, member_, call);
      } catch (...) {
        owner_.thrown_ = std::current_exception();
        return false;
      }
    }

   private:
    Executable& owner_;
    std::size_t receiver_;
    int member_;
  };

  Executable(const Graph& graph, const Tree& tree, const Invocation& invocation, const Observation& seen,
             TypeStore& store)
      : type_{graph.module_type()},
        seen_{seen},
        instance_{program_of(make_script_module(tree, invocation.sources(), {graph}), store)} {
    machine_of(instance_)->withholds_lines = true;
    const Ir& ir = ir_of(graph);
    std::map<int, bool> is_written;
    Pool<bool> is_called{tree.sites.size()};
    walk(ir, Region::root, [&](Node node) {
      const NodeRecord& record = ir.nodes[node];
      if (record.kind == NodeKind::get_attr || record.kind == NodeKind::set_attr)
        is_written[record.target] |= record.kind == NodeKind::set_attr;
      if (record.kind == NodeKind::call_method) is_called[record.target] = true;
    });
    std::map<std::string, Slot> handles;
    for (const Slot& handle : instance_.program().slots()) handles.emplace(handle.path(), handle);
    std::size_t place = 0;
    for (int member = 0; member < tree.sites.size(); ++member) {
      if (!tree.sites[member].slot) continue;
      Use use{member, place++, type_.members[member].kind};
      if (!is_written.contains(member)) continue;
      writes_ |= use.is_written = is_written[member];
      const auto handle = handles.find(std::string{type_.path(member).view()});
      if (handle != handles.end()) use.handle = handle->second;
      else use.contents = {slot(use), use.kind};
      (use.handle ? live_ : frozen_).push_back(std::move(use));
    }
    for (int member = 0; member < tree.sites.size(); ++member)
      if (is_called[member]) forward_calls(tree, member);
  }

  /// Each call fills the states from the module, so no start value is ever seen, and none is a reason to refuse.
  static Program program_of(ScriptModule module, TypeStore& store) {
    keep_state(module);
    return lower(module, {.store = &store});
  }

  void forward_calls(const Tree& tree, int member) {
    const auto receiver = ranges::find_if(seen_.receivers, [&](const Receiver& each) {
      return each.address == tree.sites[member].address && each.class_id == type_.members[member].class_id;
    });
    if (receiver == seen_.receivers.end()) raise(type_.path(member), ": a scripted module makes a host call");
    const runtime::Linked& linked = linked_of(instance_.program());
    hosts_.resize(linked.hosts.size());
    const auto index = static_cast<std::size_t>(receiver - seen_.receivers.begin());
    for (std::size_t host = 0; host < hosts_.size(); ++host)
      if (path_of(linked.image, linked.hosts[host].member) == type_.path(member).view())
        hosts_[host] = Ref<HostObject>{new Forwarder{*this, index, member}};
  }

  TensorMember& slot(const Use& use) const { return *seen_.slots[use.place]; }

  /// True if a host method failed that had this slot, whose latest value is therefore the module's.
  bool is_with_host(const Use& use) const {
    return open_call_ && use.member > *open_call_ && use.member < type_.members[*open_call_].end &&
           is_shared_with_host(use.kind);
  }

  /// Does what `record_host_call` and `pass_live_parameters` recorded. No guard is left to fail, so the module may see
  /// what was written so far.
  bool call_host_method(const Receiver& receiver, int member, HostCall& call) {
    std::vector<Use> shared;
    std::size_t place = 0;
    for (int index = 0; index < type_.members[member].end; ++index) {
      const MemberKind kind = type_.members[index].kind;
      if (index > member && is_shared_with_host(kind)) shared.push_back({index, place, kind});
      if (has_slot(kind)) ++place;
    }
    std::vector<Use> given = shared;
    std::ranges::copy_if(live_, std::back_inserter(given), [&](const Use& use) {
      return use.kind == MemberKind::parameter && use.member > member && use.member < type_.members[member].end;
    });
    const std::size_t own = call.inputs.size() - given.size();
    for (std::size_t index = own; const Use& use : given) {
      const View& value = call.inputs[index++];
      const auto live = ranges::find(live_, use.member, &Use::member);
      if (live != live_.end() && live->is_written) write_slot(slot(use), use.kind, make_tensor(value));
    }
    Leaves arguments;
    for (const View& input : call.inputs.first(own)) arguments.tensors.push(make_tensor(input));
    for (const i64 length : call.attributes.subspan(1)) arguments.layout.push(static_cast<int>(length));
    open_call_ = member;
    std::optional<Leaves> results = receiver.call(receiver.address, call.method, arguments);
    if (!results) raise(call.method, ": the arguments do not fit its parameters");
    for (const Use& use : shared)
      if (call.attributes[0] != 0) results->tensors.push(read_slot(slot(use), use.kind));
    if (!give_results(call, {results->tensors.begin(), results->tensors.end()})) return false;
    open_call_.reset();
    return true;
  }

  void restart() {
    instance_.reset();
    for (Use& use : live_) use.contents = {};
  }

  /// C++ has run, so the call can neither be undone nor made again.
  [[noreturn]] void fail_for_good(const Status& status) {
    commit();
    restart();
    const std::exception_ptr thrown = std::exchange(thrown_, nullptr);
    write_lines();
    if (thrown) std::rethrow_exception(thrown);
    raise(status.message());
  }

  ConcreteType type_;
  const Observation& seen_;
  Instance instance_;
  std::vector<Use> frozen_;
  std::vector<Use> live_;
  bool writes_ = false;
  std::vector<View> views_;
  std::vector<Ref<HostObject>> hosts_;
  bool has_called_out_ = false;   ///< In this run.
  std::optional<int> open_call_;  ///< The module whose host method was called and has not given its results.
  std::exception_ptr thrown_;
  Ref<PendingLines> lines_;
};

}  // namespace wick::detail::jit
