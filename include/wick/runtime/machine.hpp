// The interpreter. A machine lives at the start of an instance's block, and all that it changes is in that block.
#pragma once

#include <wick/platform/float_mode.hpp>
#include <wick/runtime/instance.hpp>
#include <wick/runtime/messages.hpp>
#include <wick/runtime/registers.hpp>
#include <wick/runtime/team.hpp>

namespace wick::detail::runtime {

WICK_HIDDEN inline constexpr char needs_reset[] = "an earlier call failed after it had written state: call reset()";

/// Copies a caller's elements. Any byte but 0 is a true bool there, and kernels rely on it being 1.
[[gnu::noinline]] inline void copy_in(void* destination, const View& source) {
  const std::size_t bytes = static_cast<std::size_t>(source.shape().numel()) * size_of(source.dtype());
  if (bytes == 0) return;
  std::memmove(destination, source.data(), bytes);
  if (source.dtype() != DType::boolean) return;
  for (unsigned char& byte : Span{static_cast<unsigned char*>(destination), bytes}) byte = byte != 0 ? 1 : 0;
}

inline bool are_zeros_and_ones(const unsigned char* bytes, std::size_t count) {
  using Words [[gnu::vector_size(16)]] = std::uint64_t;
  Words seen{};
  std::size_t at = 0;
  for (Words next[2]; at + sizeof next <= count; at += sizeof next) {
    std::memcpy(&next[0], bytes + at, sizeof(Words));
    std::memcpy(&next[1], bytes + at + sizeof(Words), sizeof(Words));
    seen |= next[0] | next[1];
  }
  for (; at < count; ++at) seen[0] |= bytes[at];
  return ((seen[0] | seen[1]) & 0xfefefefefefefefe) == 0;
}

class Machine : public Registers {
 public:
  /// The size of the block. Beyond the limit it stays just beyond it.
  WICK_SMALL static Offset bytes_for(const Linked& linked, int threads) {
    ByteRange block{0, linked.instance_bytes};
    for (int thread = 1; thread < threads; ++thread) block.take(linked.thread_scratch_bytes);
    return block.size;
  }

  /// Builds a machine in `bytes_for` aligned bytes, and touches every page of them. `linked` must outlive it, and so
  /// must the executor that more than one thread needs. It needs no destructor.
  WICK_SET_UP static Machine& create(const Linked& linked, unsigned char* block, const InstanceOptions& options,
                                     Executor* executor, decltype(Team::run) share_out) {
    const FloatMode mode;
    std::memset(block, 0, static_cast<std::size_t>(bytes_for(linked, options.threads)));
    return *::new (block) Machine{linked, block, options, executor, share_out};
  }

  const ExecutorTeam& team() const { return team_; }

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
    if ((is_spoiled_ || !take_plain_inputs(entry, inputs)) && !take_inputs(method, inputs)) [[unlikely]]
      return refuse(method);
    outputs_ = {};
    wrote_slot_ = false;
    const BoundStep* failed = execute(steps_ + entry.first_step, observe);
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
  View output(std::size_t index) const {
    return view(linked_.place_of_port(outputs_.first + static_cast<Index>(index)));
  }

  WICK_SMALL void reset() {
    for (const Index member : linked_.live_slots) {
      const Place& place = linked_.places[member];
      const Index blob = linked_.image.members[member].blob;
      const std::size_t size = static_cast<std::size_t>(capacity_of(*place.declared));
      if (blob == no_index || size == 0) std::memset(address(place), 0, size);
      else std::memcpy(address(place), linked_.image.blobs[blob].data(), size);
    }
    outputs_ = {};
    is_spoiled_ = false;
  }

  /// Takes the state of another machine of the same program.
  void copy_state(const Machine& other) {
    restore(other.start_of(Area::slots));
    inherit_condition(other);
  }
  /// Takes the bytes that the slots of a machine of the same program once had.
  void restore(const unsigned char* slots) {
    std::memcpy(start_of(Area::slots), slots, bytes(Area::slots).size());
    outputs_ = {};
    is_spoiled_ = false;
  }
  /// Takes what is no part of any slot.
  void inherit_condition(const Machine& other) {
    is_spoiled_ = other.is_spoiled_;
    budget = other.budget;
  }

 private:
  friend bool run_call_out(Machine&, const BoundStep&);

  [[gnu::cold]] Machine(const Linked& linked, unsigned char* block, const InstanceOptions& options, Executor* executor,
                        decltype(Team::run) share_out)
      : Registers{linked, block},
        team_{{options.threads, share_out},
              executor,
              options.threads > 1 ? block + align_up(static_cast<std::size_t>(linked.instance_bytes)) : nullptr,
              static_cast<std::size_t>(linked.thread_scratch_bytes)},
        steps_{at<BoundStep>(linked.first_step)},
        flushes_everywhere_{options.flush_denormals} {
    if (options.instruction_budget != 0) budget = options.instruction_budget;
    for (std::size_t index = 0; index < linked.steps.size(); ++index) {
      bind(steps_[index], linked.steps[index], cause_.text(), team_);
      if (flushes_everywhere_) steps_[index].denormals = Denormals::flushed;
    }
    reset();
  }

  /// The usual call: every input is given, and has the fixed type that is declared. Otherwise it returns false.
  bool take_plain_inputs(const LinkedMethod& entry, std::span<const View> inputs) {
    if (!entry.has_plain_inputs || inputs.size() != entry.inputs.count) return false;
    const PortMemory* memory = linked_.port_memory.begin() + entry.inputs.first;
    // No call's outputs lie among the inputs, so one that is refused halfway has changed nothing that shows.
    for (const View& given : inputs) {
      const auto& [place, type, position, bytes, is_borrowed] = *memory++;
      if (given.dtype() != type->dtype || given.shape() != type->shape || !given.data()) return false;
      if (bytes == sizeof(float)) std::memmove(block_ + position, given.data(), sizeof(float));
      else std::memmove(block_ + position, given.data(), bytes);
    }
    return true;
  }

  [[gnu::noinline]] bool take_inputs(Index method, std::span<const View> inputs) {
    if (is_spoiled_ || !InputCheck{linked_, method, inputs, cause_.text()}.run()) return false;
    const LinkedMethod& entry = linked_.methods[method];
    for (Index input = 0; input < entry.inputs.count; ++input) {
      const Place& place = linked_.place_of_port(entry.inputs.first + input);
      const View& value =
          input < inputs.size() ? inputs[input] : *linked_.ports[entry.inputs.first + input].default_value;
      const bool borrows = !WICK_MICROCONTROLLER && linked_.port_memory[entry.inputs.first + input].is_borrowed;
      if (!borrows || !borrow(entry, place, value)) copy_in(address(place), value);
      if (place.declared->is_dynamic()) set_shape(place, value.shape());
    }
    return true;
  }

  /// Points the steps that read an input at the caller's elements. If those will not do, it points them back at the
  /// instance's copy, and returns false.
  WICK_SMALL bool borrow(const LinkedMethod& entry, const Place& input, const View& value) {
    const auto* elements = static_cast<const unsigned char*>(value.data());
    const auto start = reinterpret_cast<std::uintptr_t>(elements);
    const bool suits = elements && start % size_of(value.dtype()) == 0 &&
                       start - reinterpret_cast<std::uintptr_t>(block_) >= linked_.instance_bytes &&
                       (value.dtype() != DType::boolean ||
                        are_zeros_and_ones(elements, static_cast<std::size_t>(value.shape().numel())));
    // No step writes there.
    auto* const base = suits ? const_cast<unsigned char*>(elements) : static_cast<unsigned char*>(address(input));
    for (Index step = entry.first_step; step < input.readers_end; ++step) {
      const LinkedStep& linked = linked_.steps[step];
      for (Index index = 0; index < linked.operand_count; ++index)
        if (const Place& place = linked_.place_of(linked, index); place.owner == input.owner)
          const_cast<void**>(steps_[step].task.data)[index] = base + (place.offset - input.offset);
    }
    return suits;
  }

  /// Ends a call whose inputs were not taken.
  WICK_COLD Status refuse(Index method) {
    if (is_spoiled_) cause_.text() << needs_reset;
    Status status;
    Reporter{status}.fail("%: %", linked_.image.text(linked_.image.functions[method].name), cause_.text());
    cause_.text().clear();
    return status;
  }

  /// Ends a call that has failed or logged. One that failed still shows what it had logged, as eager code would have.
  WICK_COLD Status conclude(const BoundStep* failed) {
    const Status delivered = WICK_HAS_HEAP && lines_ ? deliver_lines() : Status{};
    if (!failed) return delivered;
    is_spoiled_ = wrote_slot_;
    return failure_of(*failed);
  }

  WICK_COLD const BoundStep* run_out_of_budget(const BoundStep* step) {
    cause_.text() << "the call has used up its budget of " << budget << " instructions";
    return step;
  }

  /// Runs from `step` to the end of its function. Returns the step that failed, or null.
  template <class Observer>
  const BoundStep* execute(BoundStep* step, Observer& observe) {
    const FloatMode mode{step->denormals == Denormals::flushed};
    Denormals other = step->denormals == Denormals::flushed ? Denormals::kept : Denormals::flushed;
    const auto switch_mode = [&] {
      mode.flush(other == Denormals::flushed);
      other = other == Denormals::flushed ? Denormals::kept : Denormals::flushed;
    };
    observe(no_index);
    for (std::uint64_t left = budget;;) {
      const BoundStep* const first = step;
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
      if (taken > left) [[unlikely]]
        return run_out_of_budget(step);
      left -= taken;
      if (step->kind == StepKind::finish && !step->caller) return nullptr;
      if (step->denormals == other) switch_mode();
      BoundStep* next = step + 1;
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
          if (!linked_.calls_out.run(*this, *step)) return step;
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
      return machine_.linked_.place_of(step_, step_.operand_count + static_cast<Index>(result));
    }

    Machine& machine_;
    const LinkedStep& step_;
  };

  std::span<const View> operand_views(const BoundStep& step) const {
    const std::span views{static_cast<View*>(step.task.plan), step.linked->operand_count};
    for (Index index = 0; View & operand : views) operand = view(linked_.place_of(*step.linked, index++));
    return views;
  }

  [[gnu::cold]] bool hold_line(const BoundStep& step) {
    const bytecode::Image& image = linked_.image;
    const Sink& sink = *step.linked->description->sink;
    const Range pattern = image.origins[image.instructions[step.linked->instruction].debug].operation;
    return sink.hold(lines_, sink, image.text(pattern), operand_views(step)) || step.task.fail("out of memory");
  }

  [[gnu::cold]] WICK_CALLS_VIRTUAL Status deliver_lines() {
    return withholds_lines ? Status{} : take_lines()->deliver();
  }

  WICK_COLD WICK_CALLS_VIRTUAL bool call_host(const BoundStep& step) {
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

  bool run_guarded(BoundStep& step) {
    if (!is_untouched(step) && !is_still_prepared(step) && !prepare(step)) return false;
    wrote_slot_ |= step.writes_slot;
    return !step.run || step.run(step.task);
  }

  bool copy(const BoundStep& step) {
    const Task& task = step.task;
    if (step.linked->is_dynamic && !set_type(linked_.place_of(*step.linked, 1), task.type(0), *task.error))
      return false;
    if (task.data[1] == task.data[0]) return true;
    if (step.linked->writes_slot) wrote_slot_ = true;
    std::memcpy(task.data[1], task.data[0], task.type(0).bytes());
    return true;
  }

  /// The error, and below it each call of a module that was under way, through the functions that were called too.
  [[gnu::cold]] Status failure_of(const BoundStep& failed) {
    failed_operator_ = failed.linked->description;
    const bytecode::Image& image = linked_.image;
    Index debug = image.instructions[failed.linked->instruction].debug;
    if (debug != no_index) debug += failed_part_;
    Message message;
    write_failure(message.text(), image, debug, failed.linked->name, cause_.text().view());
    const bytecode::Frame* last = nullptr;
    for (const BoundStep* step = &failed; step && write_traceback(message.text(), image, debug, last);) {
      while (step->kind != StepKind::finish) ++step;
      if ((step = step->caller) != nullptr) debug = image.instructions[step->linked->instruction].debug;
    }
    cause_.text().clear();
    failed_part_ = 0;
    return message.failure();
  }

  ExecutorTeam team_;
  BoundStep* steps_;
  const Ref<HostObject>* hosts_ = nullptr;
  Ref<PendingLines> lines_;  ///< Null between calls.
  Range outputs_;            ///< Of the last call, in `Linked::ports`.
  bool wrote_slot_ = false;  ///< In this call.
  bool is_spoiled_ = false;
  bool flushes_everywhere_;
  Index failed_part_ = 0;  ///< Of a host call. It is 0 between calls.
  const Operator* failed_operator_ = nullptr;
  Message cause_;  ///< Empty between calls.
};

inline bool run_call_out(Machine& machine, const BoundStep& step) {
  // Neither kind of step is ever linked without a heap.
  return WICK_HAS_HEAP && (step.kind == StepKind::host ? machine.call_host(step) : machine.hold_line(step));
}

/// Clones of `original`, or without one of the program's objects, which `owner` keeps alive. Null if one fails.
WICK_CALLS_VIRTUAL inline const HostClones* clone_hosts(const Linked& linked, const HostClones* original,
                                                        Ref<Shared>& owner) {
  Memory heap;
  auto* const clones = heap.make<HostClones>(owner);
  if (!clones || !clones->objects.reserve(heap, linked.hosts.size())) return nullptr;
  for (std::size_t index = 0; index < linked.hosts.size(); ++index)
    if (!clones->objects.push((original ? original->objects[index] : linked.hosts[index].object)->clone()))
      return nullptr;
  return clones;
}

}  // namespace wick::detail::runtime
