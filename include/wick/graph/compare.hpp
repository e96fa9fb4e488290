// Equality of graphs: the same nodes in the same order, whatever their handles and wherever they were written.
#pragma once

#include <wick/graph/ir.hpp>

namespace wick::detail {

/// True for a node that gives the same elements on every run: a constant, or a `full` of a fixed shape.
constexpr bool is_literal(const NodeRecord& record) {
  return record.kind == NodeKind::constant ||
         (record.kind == NodeKind::call_function && record.op == Op::full && record.dynamic == 0);
}

constexpr bool have_same_bytes(const Storage& a, const Storage& b) {
  return &a == &b || std::equal(a.data(), a.data() + a.size(), b.data(), b.data() + b.size());
}

class Comparison {
 public:
  /// A node of `a`, and the one in its place in `b`.
  struct Pair {
    Node first = Node::none;
    Node second = Node::none;
  };

  /// With `changed`, two literals need only have the same type, and those that differ otherwise are listed there.
  constexpr Comparison(const Ir& a, const Ir& b, Pool<Pair>* changed = nullptr)
      : a_{a}, b_{b}, changed_{changed}, has_one_module_{a.module == b.module}, twins_{a.values.size(), Value::none} {}

  constexpr bool equal() {
    const auto same_dimension = [this](const DimensionRecord& x, const DimensionRecord& y) {
      return x.bound == y.bound && a_.text(x.name) == b_.text(y.name);
    };
    return a_.inputs == b_.inputs && a_.input_layout == b_.input_layout && a_.output_layout == b_.output_layout &&
           ranges::equal(a_.dimensions, b_.dimensions, same_dimension) && same_region(Region::root, Region::root);
  }

  /// After `equal` was false: the innermost node of `a` that differs, or none if only the signatures do.
  constexpr Node difference() const { return difference_; }

 private:
  constexpr bool same_region(Region a, Region b) {
    Node x = a_.regions[a].first;
    Node y = b_.regions[b].first;
    for (; x != Node::none && y != Node::none; x = a_.nodes[x].next, y = b_.nodes[y].next) {
      if (same_node(x, y) || is_changed_literal(x, y)) continue;
      if (difference_ == Node::none) difference_ = x;
      return false;
    }
    return x == y;
  }

  constexpr bool is_changed_literal(Node a, Node b) {
    if (!changed_ || !is_literal(a_.nodes[a]) || !is_literal(b_.nodes[b])) return false;
    if (a_.type(a_.result(a)) != b_.type(b_.result(b))) return false;
    twins_[a_.result(a)] = b_.result(b);
    changed_->push({a, b});
    return true;
  }

  constexpr bool same_node(Node a, Node b) {
    const NodeRecord& x = a_.nodes[a];
    const NodeRecord& y = b_.nodes[b];
    if (x.kind != y.kind || !x.op.is(y.op) || x.dynamic != y.dynamic || x.operands.count != y.operands.count ||
        x.result_count != y.result_count || x.region_count != y.region_count || !same_target(x, y) ||
        !ranges::equal(a_.attributes_of(a), b_.attributes_of(b)))
      return false;
    for (int index = 0; index < x.operands.count; ++index)
      if (twins_[a_.operand(a, index)] != b_.operand(b, index)) return false;
    for (int index = 0; index < x.region_count; ++index)
      if (!same_region(a_.region(a, index), b_.region(b, index))) return false;
    for (int index = 0; index < x.result_count; ++index) {
      if (a_.type(a_.result(a, index)) != b_.type(b_.result(b, index))) return false;
      twins_[a_.result(a, index)] = b_.result(b, index);
    }
    return true;
  }

  constexpr bool same_target(const NodeRecord& x, const NodeRecord& y) const {
    if (x.kind == NodeKind::constant) return have_same_bytes(*a_.constants[x.target], *b_.constants[y.target]);
    // The text of a check or a logged line is part of what a program does.
    const bool has_text = x.kind == NodeKind::call_function && (x.op == Op::check || x.op == custom_op);
    if ((x.kind == NodeKind::call_module || has_text) && a_.text(x.name) != b_.text(y.name)) return false;
    if (x.kind == NodeKind::scan || x.target < 0 || y.target < 0) return x.target == y.target;
    if (a_.text(x.name) != b_.text(y.name)) return false;
    return has_one_module_ ? x.target == y.target : a_.module.path(x.target).view() == b_.module.path(y.target).view();
  }

  const Ir& a_;
  const Ir& b_;
  Pool<Pair>* changed_;
  bool has_one_module_;
  Pool<Value, Value> twins_;
  Node difference_ = Node::none;
};

}  // namespace wick::detail
