// The calls of an instance: they check their handles and values, and leave the rest to the machine.
#pragma once

#include <wick/platform/thread_pool.hpp>
#include <wick/runtime/machine.hpp>

namespace wick {

namespace detail::runtime {

WICK_HIDDEN inline constexpr char host_not_copied[] = "a C++ object that the program calls could not be copied";

struct ThreadCode {
  decltype(Team::run) share_out = nullptr;
  Executor* (*start_pool)(int workers, Ref<Shared>& owner) = nullptr;
};

/// It is inlined where the compiler sees the options, so that a binary which asks for no threads has no code for them.
[[gnu::always_inline]] inline ThreadCode thread_code(const InstanceOptions& options) {
  if (options.threads == 1) return {};
#if WICK_HAS_THREADS
  if (!options.executor) return {ExecutorTeam::share_out, ThreadPool::start};
#endif
  return {ExecutorTeam::share_out};
}

}  // namespace detail::runtime

WICK_DECL Status Instance::start(const Options& options) { return set_up(options, thread_code(options)); }
WICK_DECL Status Instance::start_alone(const Options& options) { return set_up(options, {}); }

WICK_DECL Result<Instance> Instance::create(const Program& program, const Options& options) {
  return make(program, options, thread_code(options));
}

WICK_BEGIN_COMPACT

// NOLINTNEXTLINE(performance-move-constructor-init): a moved-from instance keeps its program.
WICK_DECL Instance::Instance(Instance&& other) noexcept : program_{other.program_}, parts_{std::move(other.parts_)} {
  other.parts_.machine = nullptr;
}

WICK_DECL Instance& Instance::operator=(Instance&& other) noexcept {
  parts_ = std::exchange(other.parts_, {});
  program_ = other.program_;
  return *this;
}

WICK_DECL Instance::~Instance() = default;

WICK_DECL std::size_t Instance::required_bytes(const Program& program, int threads) {
  const auto bytes = detail::runtime::Machine::bytes_for(*program.linked_, std::min(threads, Options::max_threads));
  return static_cast<std::size_t>(bytes) + detail::alignment - 1;
}

WICK_DECL Result<Instance> Instance::make(const Program& program, const Options& options,
                                          detail::runtime::ThreadCode code) {
  Instance instance{Unstarted{}, program};
  if (const Status started = instance.set_up(options, code); !started) return started;
  return instance;
}

WICK_DECL Status Instance::set_up(const Options& options, detail::runtime::ThreadCode code) {
  if (options.threads < 1 || options.threads > Options::max_threads)
    return Status::failure("threads is ", options.threads, ", and must be from 1 to ", Options::max_threads);
  if (!WICK_HAS_THREADS && options.threads > 1 && !options.executor)
    return Status::failure("this build starts no threads: pass an executor");
  const detail::runtime::Linked& linked = *program_.linked_;
  const auto bytes = static_cast<std::size_t>(detail::runtime::Machine::bytes_for(linked, options.threads));
  if (bytes > detail::runtime::max_instance_bytes)
    return Status::failure("out of memory while giving each thread its own");
  const bool is_lent = options.memory.data() != nullptr;
  detail::bytecode::Memory memory{options.memory, ~std::uint64_t{0}};
  unsigned char* const block =
      is_lent || memory.make<detail::bytecode::MemoryOwner>(parts_.memory) ? memory.take(bytes) : nullptr;
  if (!block && is_lent)
    return Status::failure("out of memory: an instance needs ", memory.required(), " bytes, and was given ",
                           options.memory.size());
  if (!block && !WICK_HAS_HEAP)
    return Status::failure("there is no heap: an instance needs ", required_bytes(program_, options.threads),
                           " bytes of Options::memory");
  if (!block) return Status::failure("out of memory: an instance needs ", bytes, " bytes");
  Executor* const executor = code.start_pool ? code.start_pool(options.threads - 1, parts_.pool) : options.executor;
  if (code.start_pool && !executor)
    return Status::failure("the system refused to start ", options.threads - 1, " threads");
  parts_.machine = &detail::runtime::Machine::create(linked, block, options, executor, code.share_out);
  return clone_hosts(nullptr);
}

WICK_DECL Status Instance::clone_hosts(const detail::Shared* original) noexcept {
  const detail::runtime::Linked& linked = *program_.linked_;
  if (!WICK_HAS_HEAP || linked.hosts.empty()) return {};
  const auto* const from = static_cast<const detail::runtime::HostClones*>(original);
  const detail::runtime::HostClones* const clones = linked.calls_out.clone_hosts(linked, from, parts_.hosts);
  machine()->set_hosts(clones ? clones->objects.data() : nullptr);
  if (clones) return {};
  parts_.hosts = {};
  return Status::failure(detail::runtime::host_not_copied);
}

WICK_LAZY_DECL Result<Instance> Instance::try_clone() const {
  if (const Status usable = check(program_.linked_, "instance"); !usable) return usable;
  Instance copy{Unstarted{}, program_};
  if (const Status started = copy.start(detail::options_like(*this)); !started) return started;
  copy.machine()->copy_state(*machine());
  if (const Status cloned = copy.clone_hosts(parts_.hosts.get()); !cloned) return cloned;
  return copy;
}

WICK_LAZY_DECL Result<Snapshot> Instance::try_snapshot() const {
  if (const Status usable = check(program_.linked_, "instance"); !usable) return usable;
  if (machine()->is_spoiled()) return Status::failure(detail::runtime::needs_reset);
  Snapshot snapshot{program_.linked_};
  const auto slots = machine()->bytes(detail::runtime::Area::slots);
  detail::bytecode::Memory heap;
  unsigned char* const copy =
      heap.make<detail::bytecode::MemoryOwner>(snapshot.memory_) ? heap.take(slots.size() + 1) : nullptr;
  if (!copy) return Status::failure("out of memory: a snapshot needs ", slots.size(), " bytes");
  snapshot.slots_ = static_cast<unsigned char*>(std::memcpy(copy, slots.data(), slots.size()));
  const detail::runtime::Linked& linked = *program_.linked_;
  const auto* const hosts = static_cast<const detail::runtime::HostClones*>(parts_.hosts.get());
  if (hosts && !linked.calls_out.clone_hosts(linked, hosts, snapshot.hosts_))
    return Status::failure(detail::runtime::host_not_copied);
  return snapshot;
}

WICK_END_COMPACT

WICK_DECL Status Instance::check(const detail::runtime::Handle& owner, const char* what) const noexcept {
  if (!machine()) return Status::failure("the instance was moved from");
  if (&*owner != &*program_.linked_) return Status::failure("the ", what, " belongs to another program");
  return {};
}

WICK_DECL Status Instance::invoke(std::span<const View> inputs) noexcept {
  const detail::runtime::Linked& linked = *program_.linked_;
  if (!machine()) return check(program_.linked_, "method");
  if (linked.default_method == detail::bytecode::no_index)
    return detail::runtime::no_such_method(linked.image, "forward");
  return machine()->invoke(linked.default_method, inputs);
}

WICK_DECL Status Instance::invoke(const Method& method, std::span<const View> inputs) noexcept {
  if (const Status usable = check(method.linked_, "method"); !usable) return usable;
  return machine()->invoke(method.index_, inputs);
}

WICK_DECL std::size_t Instance::output_count() const noexcept { return machine() ? machine()->output_count() : 0; }

WICK_DECL View Instance::output(std::size_t index) const noexcept {
  return index < output_count() ? machine()->output(index) : View{};
}

WICK_DECL View Instance::get(const Slot& slot) const noexcept {
  return check(slot.linked_, "slot") ? machine()->view(slot.linked_->places[slot.member_]) : View{};
}

WICK_DECL detail::runtime::DiscardableStatus Instance::set(const Slot& slot, const View& value) noexcept {
  if (const Status usable = check(slot.linked_, "slot"); !usable) return usable;
  const detail::runtime::Place& place = slot.linked_->places[slot.member_];
  if (const char* cause = detail::runtime::mismatch(*place.declared, value)) {
    detail::runtime::Message message;
    message.text() << detail::bytecode::ShortPath{slot.linked_->image, slot.member_} << ": set: " << cause
                   << ": expected " << *place.declared << ", but got ";
    detail::runtime::write_type(message.text(), value);
    return message.failure();
  }
  detail::runtime::copy_in(machine()->address(place), value);
  return {};
}

WICK_LAZY_DECL Status Instance::fill(const Slot& slot, const detail::runtime::AnyNumber& value) noexcept {
  if (const Status usable = check(slot.linked_, "slot"); !usable) return usable;
  const auto refuse = [&](const auto&... cause) {
    return Status::failure(detail::bytecode::ShortPath{slot.linked_->image, slot.member_}, ": set: ", slot.dtype(),
                           cause...);
  };
  if (detail::is_storage_only(slot.dtype())) return refuse(" is for storage only: pass a View");
  return detail::with_element(slot.dtype(), [&]<class T>(T element) {
    if constexpr (std::is_floating_point_v<T>)
      element = detail::in_float_mode([&] { return static_cast<T>(value.real); });
    else if (value.is_integer && static_cast<detail::i64>(static_cast<T>(value.integer)) == value.integer)
      element = static_cast<T>(value.integer);
    else return value.is_integer ? refuse(" cannot hold ", value.integer) : refuse(" cannot hold ", value.real);
    std::fill_n(static_cast<T*>(machine()->address(slot.linked_->places[slot.member_])), slot.shape().numel(), element);
    return Status{};
  });
}

WICK_DECL void Instance::reset() noexcept {
  if (!machine()) return;
  machine()->reset();
  static_cast<void>(clone_hosts(nullptr));  // After a failure, the next call is refused.
}

WICK_LAZY_DECL detail::runtime::DiscardableStatus Instance::restore(const Snapshot& snapshot) noexcept {
  if (const Status usable = check(snapshot.linked_, "snapshot"); !usable) return usable;
  if (!snapshot.memory_) return Status::failure("the snapshot was moved from");
  machine()->restore(snapshot.slots_);
  return clone_hosts(snapshot.hosts_.get());
}

WICK_DECL Instance::Options detail::options_like(const Instance& instance) {
  if (!instance.machine()) return {};
  const runtime::ExecutorTeam& team = instance.machine()->team();
  return {.threads = team.size,
          .executor = instance.parts_.pool ? nullptr : team.executor(),
          .flush_denormals = instance.machine()->flushes_everywhere()};
}

WICK_DECL detail::Span<const detail::Ref<detail::HostObject>> detail::hosts_of(const Instance& instance) {
  if (!instance.parts_.hosts) return {};
  return static_cast<const runtime::HostClones&>(*instance.parts_.hosts).objects;
}

WICK_DECL Status detail::take_state(Instance& to, const Instance& from, std::uint32_t swapped) {
  if (!from.machine()) return Status::failure("the instance was moved from");
  const runtime::Linked& before = linked_of(from.program_);
  const runtime::Linked& after = linked_of(to.program_);
  const bytecode::Index end_before = end_of_subtree(before.image, swapped);
  const bytecode::Index end_after = end_of_subtree(after.image, swapped);
  const auto twin = [&](bytecode::Index member) {
    return member < swapped ? member : member < end_before ? bytecode::no_index : member - end_before + end_after;
  };
  for (const bytecode::Index member : before.live_slots)
    if (twin(member) != bytecode::no_index)
      runtime::copy_in(to.machine()->address(after.places[twin(member)]), from.machine()->view(before.places[member]));
  for (const HostBinding* host = before.hosts.begin(); const Ref<HostObject>& object : hosts_of(from))
    if (const bytecode::Index place = find_host(after, twin(host++->member)); place != bytecode::no_index)
      static_cast<runtime::HostClones&>(*to.parts_.hosts).objects[place] = object;
  to.machine()->inherit_condition(*from.machine());
  return {};
}

WICK_DECL void detail::fill_arena_with_nan(Instance& instance) {
  if (!machine_of(instance)) return;
  for (const runtime::Area area : {runtime::Area::inputs, runtime::Area::temporaries})
    std::memset(machine_of(instance)->bytes(area).data(), 0xff, machine_of(instance)->bytes(area).size());
}

}  // namespace wick
