// From a graph to steps: its ports, members and control flow. The standard passes and the fusions that need no weights
// have run before.
#pragma once

#include <wick/unrolled/calls.hpp>

namespace wick::detail::unrolled {

class WICK_HIDDEN Lowering : public Calls {
 public:
  constexpr explicit Lowering(const Ir& ir) : Calls{ir} {
    const std::vector<Node> nodes = nodes_of(ir);
    for (const Node node : nodes) {
      for (const Value result : results_of(ir, node))
        if (ir.type(result).is_dynamic()) refuse(node, "a size is dynamic");
    }
    int ports = 0;
    for (const Value input : inputs_of(ir, Region::root)) places_[input] = add({Home::port, ir.type(input), ports++});
    Pool<Strided> results = lower_region(Region::root);
    for (const Node node : nodes)
      if (needs_16_bits(node)) refuse(node, "a 16-bit type must be converted, and depend on no input or state");
    if (!error.empty()) return;
    // The caller may pass one array as an input and as a result, so no result is written until all are known.
    for (Strided& result : results)
      if (home(result) == Home::port) result = copy_of(result);
    for (const Strided& result : results) {
      const Strided port = add({Home::port, result.type(), ports++});
      if (results.size() > 1 || !redirect(port, result)) copy(port, result);
    }
    finish(rings);
  }

 private:
  constexpr bool needs_16_bits(Node node) const {
    const NodeRecord& record = ir_.nodes[node];
    if (record.result_count > 0 && is_fixed_[record.first_result]) return false;
    for (int index = 0; index < record.operands.count; ++index)
      if (is_storage_only(ir_.type(ir_.operand(node, index)).dtype)) return true;
    return record.result_count > 0 && is_storage_only(ir_.type(record.first_result).dtype);
  }

  constexpr Pool<Strided> lower_region(Region region) {
    const Node output = ir_.regions[region].last;
    for (Node node = ir_.regions[region].first; node != output && error.empty(); node = ir_.nodes[node].next)
      lower(node);
    Pool<Strided> results;
    for (int index = 0; index < ir_.nodes[output].operands.count; ++index) results.push(operand(output, index));
    return results;
  }

  constexpr void lower(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    switch (record.kind) {
      case NodeKind::placeholder: return;
      case NodeKind::constant: return fold(node);
      case NodeKind::get_attr: return lower_read(node);
      case NodeKind::set_attr: return assign(member(record.target, operand(node, 0).type()), operand(node, 0));
      case NodeKind::call_function: return lower_call(node);
      case NodeKind::cond: return lower_cond(node);
      case NodeKind::scan: return lower_scan(node);
      default: return refuse(node, "it needs an Instance");
    }
  }

  constexpr Strided member(int index, const Type& type) {
    if (!members_[index]) members_[index] = add({Home::slot, type, index});
    return members_[index];
  }

  constexpr void lower_read(Node node) {
    const int index = ir_.nodes[node].target;
    const Value result = ir_.result(node);
    if (is_written_[index] || starts_afresh(ir_.module.members[index].kind)) {
      const Strided slot = member(index, ir_.type(result));
      places_[result] = sharing_.is_copied(node) ? copy_of(slot) : slot;
      return;
    }
    if (!members_[index]) members_[index] = add({.home = Home::weights, .type = ir_.type(result), .value = result});
    places_[result] = members_[index];
    is_fixed_[result] = true;
  }

  constexpr void assign(const Strided& to, const Strided& from) {
    copy(to, from.buffer == to.buffer && from != to ? copy_of(from) : from);
  }

  constexpr void lower_cond(Node node) {
    for (const Value result : results_of(ir_, node)) places_[result] = temporary(ir_.type(result));
    const int step = open(FixedKernel{.kind = FixedKind::cond}, operand(node, 0));
    for (const int branch : {0, 1}) {
      enter(step, branch);
      const Pool<Strided> results = lower_region(ir_.region(node, branch));
      for (int index = 0; index < results.size() && error.empty(); ++index)
        copy(places_[ir_.result(node, index)], results[index]);
    }
    close(step);
  }

  constexpr void lower_scan(Node node) {
    const int carried = ir_.nodes[node].target;
    const Region body = ir_.region(node, 0);
    const std::vector<Value> inputs = inputs_of(ir_, body);
    const auto result = [&](int index) -> Strided& { return places_[ir_.result(node, index)]; };
    for (int index = 0; index < ir_.nodes[node].result_count; ++index) {
      result(index) = index < carried ? copy_of(operand(node, index)) : temporary(ir_.type(ir_.result(node, index)));
      // The stack must be alive before the loop starts.
      if (index >= carried) emit(FixedKernel{}, {result(index)}, 0);
    }
    const bool has_scan = first_scan(ir_, body) != Node::none;
    const int step = open(FixedKernel{.kind = FixedKind::scan, .count = operand(node, carried).shape[0]});
    enter(step, 0);
    for (int index = 0; const Value input : inputs) {
      Strided& place = places_[input] = index < carried ? result(index) : operand(node, index).in_turn();
      // An inner scan has turns of its own, and a slice that every turn shares must not be updated in place.
      if (index >= carried && (has_scan || place.turn == 0)) place = copy_of(place);
      ++index;
    }
    Pool<Strided> next = lower_region(body);
    if (!error.empty()) return;
    // The next turn waits for the carried values, so a stack is written after them where it can be.
    const auto stack = [&](bool reads_carried) {
      for (int index = carried; index < next.size(); ++index) {
        bool found = false;
        for (int other = 0; other < carried; ++other) found |= next[index].buffer == result(other).buffer;
        if (found == reads_carried) copy(result(index).in_turn(), next[index]);
      }
    };
    stack(true);
    // The carried values change as one, so a value that lies in another is set aside first.
    for (int index = 0; index < carried; ++index)
      for (int other = 0; other < carried; ++other)
        if (other != index && next[index].buffer == result(other).buffer) next[index] = copy_of(next[index]);
    for (int index = 0; index < carried; ++index) assign(result(index), next[index]);
    stack(false);
    close(step);
  }

  Pool<Strided> members_{ir_.module.members.size()};
  Pool<bool> is_written_ = written_members(ir_);
};

}  // namespace wick::detail::unrolled
