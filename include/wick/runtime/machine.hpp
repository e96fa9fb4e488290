// The interpreter. A machine lives at the start of an instance's block, and all that it changes is in that block.
#pragma once

#include <cstring>
#include <utility>

#include <wick/platform/float_mode.hpp>
#include <wick/runtime/messages.hpp>
#include <wick/runtime/registers.hpp>
#include <wick/runtime/team.hpp>

namespace wick::detail::runtime {

/// Copies a caller's elements. Any byte but 0 is a true bool there, and kernels rely on it being 1.
[[gnu::noinline]] inline void copy_in(void* destination, const View& source) {
  const std::size_t bytes = static_cast<std::size_t>(source.shape().numel()) * size_of(source.dtype());
  if (bytes == 0) return;
  std::memmove(destination, source.data(), bytes);
  if (source.dtype() != DType::boolean) return;
  for (unsigned char& byte : Span{static_cast<unsigned char*>(destination), bytes}) byte = byte != 0 ? 1 : 0;
}

class Machine : public Registers {
 public:
  /// The size of the block. Beyond the limit it stays just beyond it.
  static Offset bytes_for(const Linked& linked, int threads) {
    ByteRange block{0, linked.instance_bytes};
    for (int thread = 1; thread < threads; ++thread) block.take(linked.thread_scratch_bytes);
    return block.size;
  }

  /// Builds a machine in `bytes_for` aligned bytes, and touches every page of them. `linked` must outlive it, and so
  /// must the executor that more than one thread needs. It needs no destructor.
  WICK_SET_UP static Machine& create(const Linked& linked, unsigned char* block, int threads, Executor* executor) {
    const FloatMode mode;
    std::memset(block, 0, static_cast<std::size_t>(bytes_for(linked, threads)));
    return *::new (block) Machine{linked, block, threads, executor};
  }

  const ExecutorTeam& team() const { return team_; }

  void flush_everywhere() {
    flushes_everywhere_ = true;
    for (Step& step : Span{steps_, linked_.steps.size()}) step.denormals = Denormals::flushed;
  }
  bool flushes_everywhere() const { return flushes_everywhere_; }

  struct Unobserved {
    void operator()(Index /*step*/) const {}
  };

  /// The most steps that a call may take.
  std::uint64_t budget = ~std::uint64_t{0};
  /// If set, logged lines are not written: the caller must take them after each call, and decide.
  bool withholds_lines = false;
  Ref<PendingLines> take_lines() { return std::move(lines_); }
  /// The operator whose step ended the last call that failed while running, or null. Taking it clears it.
  const Operator* take_failed_operator() { return std::exchange(failed_operator_, nullptr); }
  /// Whether a call failed after it had written a slot.
  bool is_spoiled() const { return is_spoiled_; }

  /// `observe` is given none just before the first step, and then the number of each step that is done.
  template <class Observer = Unobserved>
  Status invoke(Index method, std::span<const View> inputs, Observer observe = {}) {
    const LinkedMethod& entry = linked_.methods[method];
    if (is_spoiled_ || !take_plain_inputs(entry, inputs)) [[unlikely]] {
      if (const Status taken = take_inputs(method, inputs); !taken) return taken;
    }
    outputs_ = {};
    wrote_slot_ = false;
    const Step* failed = execute(steps_ + entry.first_step, observe);
    if (!failed) outputs_ = entry.outputs;
    if (failed || lines_) [[unlikely]]
      return conclude(failed);
    return {};
  }

  /// The instance's own clone of each host object. Without them it refuses calls, as when it is spoiled.
  void set_hosts(const Ref<HostObject>* hosts) {
    hosts_ = hosts;
    is_spoiled_ |= !hosts;
  }

  std::size_t output_count() const { return outputs_.count; }
  View output(std::size_t index) const { return view(port(outputs_.first + static_cast<Index>(index))); }

  WICK_SMALL void reset() {
    for (const Index member : linked_.live_slots) {
      const Place& place = linked_.places[member];
      const Index blob = linked_.image.members[member].blob;
      const std::size_t size = place.declared->bytes();
      if (blob == no_index || size == 0) std::memset(address(place), 0, size);
      else std::memcpy(address(place), linked_.image.blobs[blob].data(), size);
    }
    outputs_ = {};
    is_spoiled_ = false;
  }

  /// Takes the state of another machine of the same program.
  void copy_state(const Machine& other) {
    std::memcpy(start_of(Area::slots), other.start_of(Area::slots), bytes(Area::slots).size());
    inherit_condition(other);
  }
  /// Takes what is no part of any slot.
  void inherit_condition(const Machine& other) {
    is_spoiled_ = other.is_spoiled_;
    budget = other.budget;
  }

 private:
  friend bool call_out(Machine&, const Step&);

  [[gnu::cold]] Machine(const Linked& linked, unsigned char* block, int threads, Executor* executor)
      : Registers{linked, block},
        team_{executor, threads,
              threads > 1 ? block + align_up(static_cast<std::size_t>(linked.instance_bytes)) : nullptr,
              static_cast<std::size_t>(linked.thread_scratch_bytes)},
        steps_{make<Step>(linked.first_step, linked.steps.size())} {
    for (std::size_t index = 0; index < linked.steps.size(); ++index)
      bind(steps_[index], linked.steps[index], cause_.text(), team_);
    reset();
  }

  const bytecode::Function& function(Index method) const { return linked_.image.functions[method]; }

  /// The usual call: every input is given, and has the fixed type that is declared. Otherwise it returns false.
  bool take_plain_inputs(const LinkedMethod& entry, std::span<const View> inputs) {
    if (!entry.has_plain_inputs || inputs.size() != entry.inputs.count) return false;
    const PortMemory* memory = linked_.port_memory.begin() + entry.inputs.first;
    // No call's outputs lie among the inputs, so one that is refused halfway has changed nothing that shows.
    for (const View& given : inputs) {
      const auto& [type, position, bytes] = *memory++;
      if (given.dtype() != type->dtype || given.shape() != type->shape || !given.data()) return false;
      if (bytes == sizeof(float)) std::memmove(block_ + position, given.data(), sizeof(float));
      else std::memmove(block_ + position, given.data(), bytes);
    }
    return true;
  }

  [[gnu::noinline]] Status take_inputs(Index method, std::span<const View> inputs) {
    Status status = is_spoiled_ ? spoiled(method) : InputCheck{linked_.image, function(method), inputs}.run();
    if (!status) return status;
    const LinkedMethod& entry = linked_.methods[method];
    for (Index input = 0; input < inputs.size(); ++input) {
      const Place& place = port(entry.inputs.first + input);
      copy_in(address(place), inputs[input]);
      if (place.declared->is_dynamic()) set_shape(place, inputs[input].shape());
    }
    for (auto input = static_cast<Index>(inputs.size()); input < entry.inputs.count; ++input)
      copy_in(address(port(entry.inputs.first + input)), *linked_.ports[entry.inputs.first + input].default_value);
    return status;
  }

  /// Ends a call that has failed or logged. One that failed still shows what it had logged, as eager code would have.
  [[gnu::cold]] Status conclude(const Step* failed) {
    if (failed) is_spoiled_ = wrote_slot_;
    const Status status = failed ? failure_of(*failed) : Status{};
    const Status delivered = WICK_HAS_HEAP && lines_ ? deliver_lines() : Status{};
    return status ? delivered : status;
  }

  /// Runs from `step` to the end of its function. Returns the step that failed, or null.
  template <class Observer>
  const Step* execute(Step* step, Observer& observe) {
    const FloatMode mode{step->denormals == Denormals::flushed};
    Denormals other = step->denormals == Denormals::flushed ? Denormals::kept : Denormals::flushed;
    const auto switch_mode = [&] {
      mode.flush(other == Denormals::flushed);
      other = other == Denormals::flushed ? Denormals::kept : Denormals::flushed;
    };
    observe(no_index);
    for (std::uint64_t left = budget;;) {
      const Step* const first = step;
      for (; step->kind == StepKind::kernel; ++step) {
        if (step->denormals == other) [[unlikely]]
          switch_mode();
        // Beforehand, since a kernel that fails may have done part of its work.
        if (step->writes_slot) wrote_slot_ = true;
        if (!step->run(step->task)) [[unlikely]]
          return step;
        observe(static_cast<Index>(step - steps_));
      }
      // A run of kernels is charged when it ends, which keeps the loop above bare.
      const auto taken = static_cast<std::uint64_t>(step - first) + 1;
      if (taken > left) [[unlikely]] {
        cause_.text() << "the call has used up its budget of " << budget << " instructions";
        return step;
      }
      left -= taken;
      if (step->kind == StepKind::finish && !step->caller) return nullptr;
      if (step->denormals == other) switch_mode();
      Step* next = step + 1;
      switch (step->kind) {
        case StepKind::guarded:
          if (!run_guarded(*step)) return step;
          break;
        case StepKind::copy:
          if (!copy(*step)) return step;
          break;
        case StepKind::call:
          next = steps_ + linked_.methods[step->linked->target].first_step;
          steps_[linked_.methods[step->linked->target].last_step].caller = step;
          break;
        case StepKind::host:
        case StepKind::log:
          if (!linked_.call_out(*this, *step)) return step;
          break;
        case StepKind::jump: next = steps_ + step->linked->target; break;
        case StepKind::jump_unless:
          if (*step->task.input<unsigned char>(0) == 0) next = steps_ + step->linked->target;
          break;
        default: next = step->caller + 1;
      }
      observe(static_cast<Index>(step - steps_));
      step = next;
    }
  }

  class StepCall final : public HostCall {
   public:
    StepCall(Machine& machine, const LinkedStep& step) : machine_{machine}, step_{step} {}

    const Type& declared(std::size_t result) const override { return *place(result).declared; }
    [[gnu::cold]] bool give(std::size_t result, const View& value) override {
      if (!machine_.set_type(place(result), {value.dtype(), value.shape()}, *error)) return false;
      copy_in(machine_.address(place(result)), value);
      return true;
    }

   private:
    const Place& place(std::size_t result) const {
      return machine_.place_of(step_, step_.operand_count + static_cast<Index>(result));
    }

    Machine& machine_;
    const LinkedStep& step_;
  };

  std::span<const View> operand_views(const Step& step) const {
    const std::span views{static_cast<View*>(step.task.plan), step.linked->operand_count};
    for (Index index = 0; View & operand : views) operand = view(place_of(*step.linked, index++));
    return views;
  }

  [[gnu::cold]] bool hold_line(const Step& step) {
    const bytecode::Image& image = linked_.image;
    const Sink& sink = *step.linked->description->sink;
    const Range pattern = image.origins[image.instructions[step.linked->instruction].debug].operation;
    return sink.hold(lines_, sink, image.text(pattern), operand_views(step)) || step.task.fail("out of memory");
  }

  [[gnu::cold]] WICK_CALLS_VIRTUAL Status deliver_lines() {
    return withholds_lines ? Status{} : take_lines()->deliver();
  }

  WICK_COLD WICK_CALLS_VIRTUAL bool call_host(const Step& step) {
    // The host may print too, and must not overtake.
    if (lines_) [[unlikely]] {
      if (const Status delivered = deliver_lines(); !delivered) return step.task.fail(delivered.message());
    }
    const LinkedStep& linked = *step.linked;
    const bytecode::MethodCall& record = linked_.image.calls[linked_.image.instructions[linked.instruction].a];
    StepCall call{*this, linked};
    call.method = linked_.image.text(record.name);
    call.attributes = entries(linked_.image.attributes, record.attributes);
    call.inputs = operand_views(step);
    call.result_count = linked.result_count;
    call.error = &cause_.text();
    if (!hosts_[linked.target]->call(call)) {
      failed_part_ = call.origin <= record.origin_count ? call.origin : 0;
      return false;
    }
    wrote_slot_ = true;  // The object may have changed, and that is state too.
    return true;
  }

  bool run_guarded(Step& step) {
    if (!is_still_prepared(step) && !prepare(step)) return false;
    wrote_slot_ |= step.writes_slot;
    return !step.run || step.run(step.task);
  }

  bool copy(const Step& step) {
    const Task& task = step.task;
    if (step.linked->is_dynamic && !set_type(place_of(*step.linked, 1), task.type(0), *task.error)) return false;
    if (task.data[1] == task.data[0]) return true;
    if (step.linked->writes_slot) wrote_slot_ = true;
    std::memcpy(task.data[1], task.data[0], task.type(0).bytes());
    return true;
  }

  /// The error, and below it each call of a module that was under way, through the functions that were called too.
  [[gnu::cold]] Status failure_of(const Step& failed) {
    failed_operator_ = failed.linked->description;
    const bytecode::Image& image = linked_.image;
    Index debug = image.instructions[failed.linked->instruction].debug;
    if (debug != no_index) debug += failed_part_;
    Message message;
    write_failure(message.text(), image, debug, failed.linked->name, cause_.text().view());
    Traceback traceback{message.text(), image};
    for (const Step* step = &failed; step != nullptr;) {
      traceback.add(debug);
      while (step->kind != StepKind::finish) ++step;
      if ((step = step->caller) != nullptr) debug = image.instructions[step->linked->instruction].debug;
    }
    cause_.text().clear();
    failed_part_ = 0;
    return message.failure();
  }

  [[gnu::cold]] Status spoiled(Index method) const {
    return Status::failure(linked_.image.text(function(method).name),
                           ": an earlier call failed after it had written state: call reset()");
  }

  ExecutorTeam team_;
  Step* steps_;
  const Ref<HostObject>* hosts_ = nullptr;
  Ref<PendingLines> lines_;  ///< Null between calls.
  Range outputs_;            ///< Of the last call, in `Linked::port_places`.
  bool wrote_slot_ = false;  ///< In this call.
  bool is_spoiled_ = false;
  bool flushes_everywhere_ = false;
  Index failed_part_ = 0;  ///< Of a host call. It is 0 between calls.
  Message cause_;          ///< Empty between calls.
  const Operator* failed_operator_ = nullptr;
};

}  // namespace wick::detail::runtime
