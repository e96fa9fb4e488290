// One path's program, run on behalf of the user's module.
//
// The instance's slots are only a workspace. They are filled from the module before a call, and copied back after it,
// so a guard that fails half-way has changed nothing.
#pragma once

#include <wick/core/name_map.hpp>
#include <wick/graph/graph.hpp>
#include <wick/jit/capture.hpp>
#include <wick/jit/invocation.hpp>
#include <wick/native/opaque.hpp>
#include <wick/runtime/machine.hpp>
#include <wick/runtime/packed_weights.hpp>
#include <wick/script/module_host.hpp>

namespace wick::detail::jit {

/// `check` as an operator of its own. A failure is a guard's if the step that failed has this description.
WICK_HIDDEN inline constexpr Operator guard_description = describe(Op::check);
WICK_HIDDEN inline constexpr NamedOperator guard_operator{"jit guard", &guard_description, &built_in::check_kernel};

/// The elements of a node for which `is_literal` holds.
WICK_LAZY Tensor literal_value(const Ir& ir, Node node) {
  const Type& type = ir.type(ir.result(node));
  if (ir.nodes[node].kind == NodeKind::constant) return make_tensor(type, ir.constants[ir.nodes[node].target]);
  return make_filled(type, Number::from_element(ir.attributes_of(node)[1], type.dtype));
}

/// What a path compiles: its graph, with guards that can be told from the user's checks. Each of the `lifted` literals,
/// which change from call to call, becomes a further input, in order.
WICK_LAZY Graph program_graph(Graph graph, Span<const Read> reads, Span<const Node> lifted) {
  Ir& ir = ir_of(graph);
  for (const Read& read : reads) ir.nodes[read.guard].op = Primitive{guard_operator};
  // The body of an `allow_in_graph` function may use an outer constant, but no other outer value.
  if (!lifted.empty()) graph.inline_leaves();
  for (const Node literal : lifted) {
    const Extent name = store_text(ir.characters, Text{}.write("captured_", ir.inputs.size()).view());
    const Node input = ir.create({.kind = NodeKind::placeholder, .name = name});
    ir.replace_uses(ir.result(literal), ir.add_result(input, Type{ir.type(ir.result(literal))}));
    Node body = ir.regions[Region::root].first;
    while (ir.nodes[body].kind == NodeKind::placeholder) body = ir.nodes[body].next;
    ir.link(input, Region::root, body);
    ir.inputs.push({});
    ir.erase(literal);
  }
  return graph;
}

WICK_LAZY class Executable {
 public:
  enum class Outcome : std::uint8_t { done, guard_failed, failed };

  /// Links `graph` with the weights that the module has now. `seen` is where each later call is observed. It uses the
  /// packed weights of `lender`, or else takes its place.
  Executable(const Graph& graph, const Tree& tree, const Invocation& invocation, const Observation<>& seen,
             TypeStore& store, std::optional<Program>& lender)
      : type_{tree.type},
        seen_{seen},
        instance_{program_of(make_script_module(tree, invocation.sources(), {graph}), store, lender)} {
    machine_of(instance_)->withholds_lines = true;
    const Ir& ir = ir_of(graph);
    Pool<bool> is_used{tree.sites.size()};
    walk(ir, Region::root, [&](Node node) {
      const NodeRecord& record = ir.nodes[node];
      if (record.has_member() && record.kind != NodeKind::call_module) is_used[record.target] = true;
      if (record.kind == NodeKind::set_attr) is_written_[record.target] = true;
    });
    NameMap<std::optional<Slot>> handles;
    for (const Slot& handle : instance_.program().slots()) handles[handle.path()] = handle;
    for (std::size_t place = 0; const Tree::Site& site : tree.sites) places_.push(site.slot ? place++ : 0);
    for (int member = 0; member < tree.sites.size(); ++member) {
      if (is_used[member] && !tree.sites[member].slot) forward_calls(tree, member);
      if (!is_used[member] || !tree.sites[member].slot) continue;
      UsedSlot use{member, type_.members[member].kind, handles[type_.path(member).view()]};
      if (!use.handle) use.contents = contents_of(use);
      (use.handle ? live_ : weights_).push_back(use);
    }
  }
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  bool has_current_weights() const {
    return ranges::all_of(weights_, [this](const UsedSlot& use) { return is_current(use); });
  }

  /// Runs on the observed inputs, and then the `literals` that were lifted. Nothing but a host call touches the module.
  Outcome run(Span<const Tensor> literals = {}) {
    for (UsedSlot& use : live_) {
      if (is_current(use)) continue;
      const Tensor value = read_slot(slot(use.member), use.kind);
      raise_if_failed(instance_.set(*use.handle, value.view()));
      use.contents = contents_of(use);
    }
    // Until they are committed, the instance's values are not the module's.
    for (UsedSlot& use : live_)
      if (is_written_[use.member]) use.contents = {};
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
    if (ranges::any_of(live_, [this](const UsedSlot& use) { return is_written_[use.member]; })) restart();
    return is_guard ? Outcome::guard_failed : Outcome::failed;
  }

  /// Gives the module what the last run wrote.
  void commit() {
    for (UsedSlot& use : live_) {
      if (!is_written_[use.member] || is_with_host(use)) continue;
      write_slot(*writable(use.member), use.kind, make_tensor(instance_.get(*use.handle)));
      use.contents = contents_of(use);
    }
  }

  /// Writes what the last run logged and has not written yet.
  void write_lines() {
    if (const Ref<PendingLines> lines = std::move(lines_)) lines->write();
  }

  Tensor output(int index) const { return make_tensor(instance_.output(static_cast<std::size_t>(index))); }
  int output_count() const { return static_cast<int>(instance_.output_count()); }

 private:
  /// What a slot holds. Elements never change and this keeps them alive, so their address tells them from any others.
  struct Contents {
    Ref<Shared> cell;
    std::optional<i64> word;
  };

  /// A slot that the graph reads or writes.
  struct UsedSlot {
    int member;
    MemberKind kind;
    std::optional<Slot> handle;
    Contents contents{};  ///< What the program or the instance has.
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
        return owner_.answer(receiver, member_, call);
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

  /// Each call fills the states from the module, so no start value is ever seen, and none is a reason to refuse.
  static Program program_of(ScriptModule module, TypeStore& store, std::optional<Program>& lender) {
    keep_state(module);
    const Program program = lower(module, {.store = &store});
    if (!lender || !runtime::share_packed_weights(program, *lender)) lender = program;
    return program;
  }

  void forward_calls(const Tree& tree, int member) {
    const auto receiver = ranges::find_if(seen_.receivers, [&](const Receiver& each) {
      return each.object.address == tree.sites[member].address && each.class_id == type_.members[member].class_id;
    });
    if (receiver == seen_.receivers.end()) raise(type_.path(member), ": a scripted module makes a host call");
    const runtime::Linked& linked = linked_of(instance_.program());
    hosts_.resize(linked.hosts.size());
    const auto index = static_cast<std::size_t>(receiver - seen_.receivers.begin());
    for (std::size_t host = 0; host < hosts_.size(); ++host)
      if (path_of(linked.image, linked.hosts[host].member) == type_.path(member).view())
        hosts_[host] = Ref<HostObject>{new Forwarder{*this, index, member}};
  }

  const TensorMember& slot(int member) const { return *seen_.slots[places_[member]].address; }
  /// Null if the module is const. Then a call that would write it has no program.
  TensorMember* writable(int member) const { return seen_.slots[places_[member]].writable; }

  i64 word_in(const UsedSlot& use) const {
    const TensorMember& own = slot(use.member);
    return use.kind == MemberKind::attribute ? start_of(own).element(own.dtype()) : content_of(own).fill;
  }
  Contents contents_of(const UsedSlot& use) const { return {content_of(slot(use.member)).cell, word_in(use)}; }
  bool is_current(const UsedSlot& use) const {
    return use.contents.cell.get() == content_of(slot(use.member)).cell.get() && use.contents.word == word_in(use);
  }

  /// True if a host method failed that had this slot, whose latest value is therefore the module's.
  bool is_with_host(const UsedSlot& use) const {
    return open_call_ && use.member > *open_call_ && use.member < type_.members[*open_call_].end &&
           is_shared_with_host(use.kind);
  }

  /// No guard is left to fail, so the module may see what was written so far.
  bool answer(const Receiver& receiver, int member, HostCall& call) {
    List<HostSlot> slots;
    for (int index = member; index < type_.members[member].end; ++index)
      if (const MemberKind kind = type_.members[index].kind; has_slot(kind))
        slots.push_back({writable(index), kind, is_written_[index]});
    const auto method = [&](const Leaves& arguments) {
      open_call_ = member;
      return receiver.call(receiver.object, call.method, arguments);
    };
    if (!give_results(call, run_host_call(slots, call.attributes, call.inputs, method))) return false;
    open_call_.reset();
    return true;
  }

  void restart() {
    instance_.reset();
    for (UsedSlot& use : live_) use.contents = {};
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
  const Observation<>& seen_;
  Instance instance_;
  List<UsedSlot> weights_;    ///< The program has them, and may have folded them.
  List<UsedSlot> live_;       ///< The instance has them.
  Pool<std::size_t> places_;  ///< Of each member among the observed slots.
  Pool<bool> is_written_{type_.members.size()};
  std::vector<View> views_;
  List<Ref<HostObject>> hosts_;
  bool has_called_out_ = false;   ///< In this run.
  std::optional<int> open_call_;  ///< The module whose host method was called and has not given its results.
  std::exception_ptr thrown_;
  Ref<PendingLines> lines_;
};

}  // namespace wick::detail::jit
