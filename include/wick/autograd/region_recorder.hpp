// Turning a `cond`, `while_loop` or `scan` that is being traced into one entry of a tape.
//
// Its blocks must be free of effects. So a slot that it writes counts as one more result, and in a loop as one more
// carried value, and what cannot be computed again leaves the node as a result that the user never sees.
#pragma once

#include <wick/autograd/control.hpp>

namespace wick::detail {

WICK_LAZY class RegionRecorder final : public RegionWatcher {
 public:
  explicit RegionRecorder(const NodeRecord& node) : node_{node}, tracer_{*current_tracer()}, before_{read_slots()} {}

  static Ref<RegionWatcher> start(const NodeRecord& node) { return Ref<RegionWatcher>{new RegionRecorder{node}}; }

  void take(const Pool<Tensor>& operands) override { append(inputs_, operands); }

  void enter(const Pool<Tensor>& placeholders) override {
    append(blocks_.emplace_back().parameters, placeholders);
    first_values_.push_back(read_slots());
    tape_.emplace(Tape<>::Kind::region, start);
  }

  void leave(const Pool<Tensor>& results) override {
    append(blocks_.back().outputs, results);
    blocks_.back().entries = tape_->take_entries();
    tape_.reset();
    last_values_.push_back(read_slots());
  }

  void extend(ControlNode& node, Types& results, const Pool<int>& written_members, int carried) override {
    is_written_.resize(before_.size());
    for (const int member : written_members) is_written_[static_cast<std::size_t>(member)] = 1;
    result_count_ = results.size();
    carried_ = node_.kind == NodeKind::scan ? carried : result_count_;
    scanned_ = node_.kind == NodeKind::scan ? inputs_.size() - static_cast<std::size_t>(carried_) : 0;
    all_carried_ = static_cast<std::size_t>(carried_ + ranges::count(is_written_, 1));
    make_slots_explicit();
    make_captures_explicit();
    is_needed_ = Tape<>::current()->may_need_any(inputs_);
    if (is_needed_ && node_.kind == NodeKind::cond) save_from_branches(results);
    if (is_needed_ && node_.kind == NodeKind::scan) save_from_steps(node, results);
  }

  void finish(Pool<Tensor>& results) override {
    const std::size_t history = is_needed_ && node_.kind == NodeKind::scan ? all_carried_ : 0;
    Tensor* const first_kept = results.begin() + result_count_ + history;
    TapeEntry entry{{}, inputs_, {results.begin(), first_kept}, {first_kept, results.end()}};
    results.resize(result_count_);
    insert_written(entry.results, read_slots());
    const Location where = blamed_line(node_.origin.where);
    // An unneeded entry never has an active input, but a block around it must know that it cannot be repeated.
    if (!is_needed_) entry.derivative = make_derivative<NoDerivative<>>(node_.origin.operation, where);
    else if (node_.kind == NodeKind::cond) entry.derivative = make_derivative<CondDerivative<>>(std::move(blocks_));
    else if (node_.kind == NodeKind::loop)
      entry.derivative = make_derivative<LoopDerivative<>>(std::move(blocks_), where);
    else entry.derivative = make_derivative<ScanDerivative<>>(std::move(blocks_[0]), all_carried_, scanned_);
    Tape<>::current()->record(std::move(entry));
  }

 private:
  static Value value_of(const Tensor& symbolic) { return static_cast<Value>(content_of(symbolic).id); }

  void append(Tensors& list, const Pool<Tensor>& tensors) {
    for (const Tensor& tensor : tensors) list.push_back(tracer_.lift(tensor));
  }

  /// What each slot holds here, by member. Which are written is known only later, and the trace drops unused reads.
  Tensors read_slots() {
    const Pool<MemberRecord>& members = tracer_.ir().module.members;
    Tensors values(static_cast<std::size_t>(members.size()));
    for (int member = 0; member < members.size(); ++member)
      if (has_slot(members[member].kind))
        values[static_cast<std::size_t>(member)] =
            tracer_.tensor_for(tracer_.recorder.read(member), members[member].type);
    return values;
  }

  /// Puts the values of the written slots after the carried values of `list`.
  void insert_written(Tensors& list, const Tensors& slots) const {
    auto place = list.begin() + carried_;
    for (std::size_t member = 0; member < slots.size(); ++member)
      if (is_written_[member] != 0) place = list.insert(place, slots[member]) + 1;
  }

  void make_slots_explicit() {
    if (node_.kind == NodeKind::loop) blocks_[0].outputs = blocks_[0].parameters;  // A condition has no gradient.
    if (node_.kind != NodeKind::cond) insert_written(inputs_, before_);
    for (std::size_t index = 0; index < blocks_.size(); ++index) {
      Block<>& block = blocks_[index];
      insert_written(block.outputs, last_values_[index]);
      if (node_.kind == NodeKind::cond) {
        block.parameters = inputs_;
        continue;
      }
      insert_written(block.parameters, first_values_[index]);
      // The recorder is about to move the reads of the other slots in front of the loop.
      TensorMap<Tensor> moved;
      for (std::size_t member = 0; member < before_.size(); ++member)
        if (before_[member].defined() && is_written_[member] == 0)
          moved.emplace(first_values_[index][member], before_[member]);
      for_each_use(block, [&](Tensor& use) {
        if (const auto found = moved.find(use); found != moved.end()) use = found->second;
      });
    }
  }

  template <class Function>
  static void for_each_use(Block<>& block, const Function& function) {
    for (TapeEntry& entry : block.entries)
      for (Tensors* uses : {&entry.inputs, &entry.kept})
        for (Tensor& use : *uses) function(use);
    for (Tensor& use : block.outputs) function(use);
  }

  /// What a block uses and does not make is captured if it comes from outside, and saved otherwise.
  void make_captures_explicit() {
    Tensors captures;
    TensorSet<> captured;
    for (Block<>& block : blocks_) {
      TensorSet<> known;
      for (const Tensor& parameter : block.parameters) known.insert(parameter);
      for (const TapeEntry& entry : block.entries)
        for (const Tensor& result : entry.results)
          if (known.insert(result) && !entry.derivative->is_repeatable()) block.saved.push_back(result);
      for_each_use(block, [&](const Tensor& use) {
        if (!content_of(use).is_traced() || !known.insert(use)) return;
        if (!tracer_.recorder.is_visible(value_of(use))) block.saved.push_back(use);
        else if (captured.insert(use)) captures.push_back(use);
      });
    }
    inputs_.insert(inputs_.end(), captures.begin(), captures.end());
    for (Block<>& block : blocks_) block.parameters.insert(block.parameters.end(), captures.begin(), captures.end());
  }

  /// Gives a region that is closed one more result.
  void add_output(int region, const Tensor& symbolic) {
    Ir& ir = tracer_.ir();
    ir.append_operand(ir.regions[offset(node_.first_region, region)].last, value_of(symbolic));
  }

  /// In place of what one branch saves, the other gives zeros that nothing reads.
  void save_from_branches(Types& results) {
    for (int branch = 0; const Block<>& block : blocks_) {
      for (const Tensor& value : block.saved) {
        Type type = content_of(value).type;
        Sizes sizes;
        for (int dim = 0; dim < type.shape.rank; ++dim) {
          // A size that is known outside keeps its name, so that a scan around this node can stack the value.
          const std::optional<Size> outside = tracer_.rebuild(type.shape[dim]);
          sizes.push(outside.value_or(0));
          if (!outside) type.shape[dim] = tracer_.sizes.unknown({0, tracer_.sizes.bounds(type.shape[dim]).high});
        }
        add_output(branch, value);
        add_output(1 - branch, tracer_.lift(zeros(sizes, type.dtype)));
        results.push(type);
      }
      ++branch;
    }
  }

  void save_from_steps(ControlNode& node, Types& results) {
    Block<>& body = blocks_[0];
    const auto stack_up = [&](const Tensor& value) {
      const Type& type = content_of(value).type;
      if (type.shape.rank == max_rank) node.fail("its gradient would need more than ", max_rank, " dimensions");
      node.add_sizes_of(type);
      add_output(0, value);
      results.push(with_first_dim(type, raw_shape(inputs_[all_carried_])[0]));
    };
    for (const Tensor& value : Span{body.parameters}.first(all_carried_)) {
      stack_up(value);
      body.outputs.push_back(value);
    }
    for (const Tensor& value : body.saved) stack_up(value);
  }

  NodeRecord node_;
  GraphTracer& tracer_;
  Tensors before_;  ///< The slots in front of the node.
  Tensors inputs_;
  List<Block<>> blocks_;
  List<Tensors> first_values_;  ///< The slots at the start of each region.
  List<Tensors> last_values_;
  std::optional<Tape<>> tape_;
  Flags is_written_;             ///< By member.
  int result_count_ = 0;         ///< Of the results that the user sees.
  int carried_ = 0;              ///< Without the slots. All results of a `cond` count.
  std::size_t all_carried_ = 0;  ///< With the slots.
  std::size_t scanned_ = 0;
  bool is_needed_ = false;
};

}  // namespace wick::detail
