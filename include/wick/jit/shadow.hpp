// The real values beside a trace's symbolic ones. They are computed only once C++ asks for one.
#pragma once

#include <wick/eager/eager.hpp>
#include <wick/tensor/log.hpp>
#include <wick/trace/replay.hpp>

namespace wick::detail::jit {

/// Runs an unfinished graph eagerly, as far as it is asked to. It reads the user's module, and changes nothing.
WICK_LAZY class Shadow final : private Replay<> {
 public:
  /// All three must outlive this object.
  Shadow(const Ir& ir, const Tree& module, Span<const Tensor> inputs) : Replay{ir, module}, inputs_{inputs} {}

  /// Runs the root region up to and including `last`. False if a call of C++ is in the way, which must not run twice.
  bool run_through(Node last) {
    const TracerSwitch eagerly{nullptr};
    while (done_ != last) {
      const Node node = done_ == Node::none ? ir().regions[Region::root].first : ir().nodes[done_].next;
      if (node == Node::none || ir().nodes[node].region != Region::root) raise("the graph was rearranged after a read");
      if (calls_out(node)) return false;
      run_next(node, ir().nodes[node].kind == NodeKind::placeholder ? &inputs_[next_input_++] : nullptr);
      done_ = node;
    }
    return true;
  }

  using Replay::value;
  // Of a finished graph that has run to its end.
  int output_count() const { return ir().nodes[done_].operands.count; }
  const Tensor& output(int index) const { return value(ir().operand(done_, index)); }

  /// Gives the module what the nodes so far have written.
  void commit() const {
    for (int member = 0; member < written_.size(); ++member)
      if (written_[member].defined())
        write_slot(*tree().sites[member].slot, ir().module.members[member].kind, written_[member]);
  }
  /// Writes what they have logged.
  void write_lines() const {
    for (const auto& [node, values] : lines_)
      log_line(*ir().nodes[node].op, ir().text(ir().nodes[node].name), values, {});
  }

 private:
  struct Line {
    Node node;
    Pool<Tensor> values{};
  };

  /// True if the node, or one in its regions, calls C++.
  bool calls_out(Node node) const {
    bool is_found = ir().nodes[node].kind == NodeKind::call_method;
    for (int index = 0; index < ir().nodes[node].region_count; ++index)
      walk(ir(), ir().region(node, index),
           [&](Node inner) { is_found |= ir().nodes[inner].kind == NodeKind::call_method; });
    return is_found;
  }

  Tensors run_node(Node node, const Tensors& operands) override {
    const NodeRecord& record = ir().nodes[node];
    if (ir().logs(node)) {
      if (!context.is_dry) lines_.push_back({node}).values.append(operands.data(), record.operands.count);
      return {};
    }
    if (record.kind == NodeKind::set_attr) {
      if (content_of(operands[0]).type != ir().module.members[record.target].type) raise("a member keeps its type");
      if (!context.is_dry) written_[record.target] = operands[0];
      return {};
    }
    if (record.kind == NodeKind::get_attr && written_[record.target].defined()) return {written_[record.target]};
    return Replay::run_node(node, operands);
  }

  Span<const Tensor> inputs_;
  std::size_t next_input_ = 0;
  Node done_ = Node::none;
  Pool<Tensor> written_{tree().sites.size()};  ///< By member.
  List<Line> lines_;
};

}  // namespace wick::detail::jit
