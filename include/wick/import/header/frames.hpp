// The statements of each call of a module, which move up to its caller as `to_cpp` decides what the module is.
#pragma once

#include <algorithm>

#include <wick/import/header/function.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::header {

/// For each member, whether the graph writes it or anything below it.
inline std::vector<bool> written_members(const Ir& ir) {
  std::vector<bool> is_written(static_cast<std::size_t>(ir.module.members.size()));
  walk(ir, Region::root, [&](Node node) {
    if (ir.nodes[node].kind != NodeKind::set_attr) return;
    for (int member = ir.nodes[node].target; member >= 0; member = ir.module.members[member].parent)
      is_written[static_cast<std::size_t>(member)] = true;
  });
  return is_written;
}

/// It borrows the graph.
class Frames {
 public:
  Frames(const Ir& ir, const std::vector<bool>& is_written)
      : ir_{ir}, frames_(static_cast<std::size_t>(ir.frames.size())) {
    survey(is_written);
  }

  bool is_empty(int frame) { return frame_at(frame).statements.empty(); }

  /// In the order of the graph.
  std::vector<Statement> statements_of(int frame) {
    Frame& own = frame_at(frame);
    std::sort(own.statements.begin(), own.statements.end(),
              [](const auto& a, const auto& b) { return a.first < b.first; });
    std::vector<Statement> all;
    for (const auto& [order, statement] : own.statements) all.push_back(statement), own.last = order;
    return all;
  }

  /// The values that are needed after the frame. `statements` are what `statements_of` gave.
  std::vector<Value> results_of_frame(int frame, const std::vector<Statement>& statements) {
    std::vector<Value> results;
    for (const Statement& statement : statements)
      for (const Value output : statement.outputs)
        if (const auto use = last_use_.find(output); use != last_use_.end() && use->second > frame_at(frame).last)
          results.push_back(output);
    return results;
  }

  /// The frame's caller gets one call, or without that all its statements.
  void hand_up(int frame, const std::optional<Statement>& call) {
    Frame& own = frame_at(frame);
    auto& statements = frame_at(ir_.frames[frame].parent).statements;
    if (call) statements.emplace_back(own.last, *call);
    else statements.insert(statements.end(), own.statements.begin(), own.statements.end());
    own.statements.clear();
  }

  /// An exporter computes a mask once, in the first layer that needs it. That layer is like the others once the mask
  /// is its caller's work.
  void hoist_shared(int frame) {
    const std::vector<Statement> statements = statements_of(frame);
    Frame& own = frame_at(frame);
    std::set<Value> made;
    std::set<Value> used;
    for (const Statement& each : statements) used.insert(each.inputs.begin(), each.inputs.end());
    std::erase_if(own.statements, [&](const std::pair<i64, Statement>& entry) {
      const Statement& now = entry.second;
      const auto is_own = [&](Value input) { return made.contains(input) || ir_.producer(input).has_member(); };
      const bool is_shared = now.member < 0 && now.outputs.size() == 1 && !has_effects(ir_, now.node) &&
                             !ir_.nodes[now.node].has_member() && used.contains(now.outputs[0]) &&
                             last_use_[now.outputs[0]] > own.last && ranges::none_of(now.inputs, is_own);
      if (is_shared) frame_at(ir_.frames[frame].parent).statements.push_back(entry);
      else made.insert(now.outputs.begin(), now.outputs.end());
      return is_shared;
    });
  }

 private:
  /// The statements of a frame, and where they lie among the nodes.
  struct Frame {
    std::vector<std::pair<i64, Statement>> statements;
    i64 last = -1;
  };

  Frame& frame_at(int frame) { return frames_[static_cast<std::size_t>(frame)]; }

  /// Notes the last node that needs a value, looking through those that are spelled out at each use.
  void need(Value value, i64 order) {
    i64& last = last_use_.try_emplace(value, order).first->second;
    last = std::max(last, order);
    if (is_size(ir_, value))
      for (const Value operand : operands_of(ir_, ir_.values[value].node)) need(operand, order);
  }

  /// A module that is called from elsewhere than above it cannot be named there, so its work is its caller's.
  int nested_frame(int frame) const {
    if (frame == 0) return 0;
    const int caller = ir_.frames[frame].parent;
    const int outer = nested_frame(caller);
    const int member = ir_.frames[frame].member;
    return outer == caller && member != ir_.frames[caller].member && is_below(ir_, member, ir_.frames[caller].member)
               ? frame
               : outer;
  }

  /// Gives each frame the nodes that the results or an effect need.
  void survey(const std::vector<bool>& is_written) {
    for (const Value output : outputs_of(ir_, Region::root)) need(output, std::numeric_limits<i64>::max());
    for (Node node = ir_.nodes[ir_.regions[Region::root].last].previous; node != Node::none;
         node = ir_.nodes[node].previous) {
      const NodeRecord& now = ir_.nodes[node];
      Statement statement{node, -1, operands_of(ir_, node), results_of(ir_, node)};
      const bool is_needed = ranges::any_of(statement.outputs, [&](Value value) { return last_use_.contains(value); });
      if (now.kind == NodeKind::placeholder || now.is_implied || (!is_needed && !has_effects(ir_, node))) continue;
      if (statement.outputs.size() == 1 && is_free(ir_, statement.outputs[0], is_written)) continue;
      for (const Value captured : captures_of(ir_, node)) statement.inputs.push_back(captured);
      for (const Value input : statement.inputs) need(input, now.order);
      frame_at(nested_frame(now.frame)).statements.emplace_back(now.order, std::move(statement));
    }
  }

  const Ir& ir_;
  std::vector<Frame> frames_;
  std::map<Value, i64> last_use_;
};

}  // namespace wick::detail::importer::header
WICK_END_COMPACT
