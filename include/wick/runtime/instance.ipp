// The calls of an instance: they check their handles and values, and leave the rest to the machine.
#pragma once

#include <cstring>

#include <wick/runtime/instance.hpp>
#include <wick/runtime/machine.hpp>
#include <wick/runtime/thread_pool.hpp>

namespace wick {

namespace detail::runtime {

template <class T>
bool holds_exactly(const Number& number) {
  return number.is_integer && static_cast<i64>(static_cast<T>(number.integer)) == number.integer;
}

}  // namespace detail::runtime

WICK_DECL std::size_t Instance::required_bytes(const Program& program, int threads) {
  const int counted = std::min(threads, Options::max_threads);
  return static_cast<std::size_t>(detail::runtime::Machine::bytes_for(*program.linked_, counted)) + detail::alignment -
         1;
}

WICK_SET_UP inline Result<Instance> Instance::set_up(const Program& program, const Options& options,
                                                     StartPool start_pool) {
  const detail::runtime::Linked& linked = *program.linked_;
  const auto bytes = static_cast<std::size_t>(detail::runtime::Machine::bytes_for(linked, options.threads));
  if (bytes > detail::runtime::max_instance_bytes)
    return Status::failure("out of memory while giving each thread its own");
  const std::size_t required = required_bytes(program, options.threads);
  detail::Ref<detail::Storage> memory;
  void* block = options.memory.data();
  if (block == nullptr) {
    if (!WICK_HAS_HEAP)
      return Status::failure("there is no heap: an instance needs ", required, " bytes of Options::memory");
    memory = detail::Storage::allocate(bytes);
    if (!memory) return Status::failure("out of memory: an instance needs ", bytes, " bytes");
    block = memory->data();
  } else if (std::size_t room = options.memory.size();
             room < required || !std::align(detail::alignment, bytes, block, room)) {
    return Status::failure("out of memory: an instance needs ", required, " bytes, and was given ",
                           options.memory.size());
  }
  std::unique_ptr<Executor> pool = start_pool ? start_pool(options.threads - 1) : nullptr;
  if (start_pool && !pool) return Status::failure("the system refused to start ", options.threads - 1, " threads");
  Executor* executor = pool ? pool.get() : options.executor;
  Instance instance{
      program, std::move(memory), std::move(pool),
      detail::runtime::Machine::create(linked, static_cast<unsigned char*>(block), options.threads, executor)};
  if (options.instruction_budget != 0) instance.machine()->budget = options.instruction_budget;
  if (options.flush_denormals) instance.machine()->flush_everywhere();
  if (const Status cloned = instance.clone_hosts(nullptr); !cloned) return cloned;
  return instance;
}

// The pool is named here, where the compiler sees the options, so that a binary which asks for none has no pool.
WICK_DECL Result<Instance> Instance::create(const Program& program, const Options& options) {
  if (options.threads < 1 || options.threads > Options::max_threads)
    return Status::failure("threads is ", options.threads, ", and must be from 1 to ", Options::max_threads);
  if (options.threads == 1 || options.executor) return set_up(program, options, nullptr);
#if WICK_HAS_THREADS
  return set_up(program, options, detail::runtime::ThreadPool::start);
#else
  return Status::failure("this build starts no threads: pass an executor");
#endif
}

WICK_DECL Status Instance::clone_hosts(const Instance* original) noexcept {
  const auto& bindings = program_.linked_->hosts;
  if (!WICK_HAS_HEAP || bindings.empty()) return {};
  detail::bytecode::Memory heap;
  bool has_all = hosts_.assign(heap, bindings.size());
  for (std::size_t index = 0; has_all && index < bindings.size(); ++index) {
    hosts_[index] = (original ? original->hosts_[index] : bindings[index].object)->clone();
    has_all = static_cast<bool>(hosts_[index]);
  }
  if (!has_all) hosts_.truncate(0);
  machine()->set_hosts(has_all ? hosts_.begin() : nullptr);
  return has_all ? Status{} : Status::failure("a C++ object that the program calls could not be copied");
}

WICK_DECL Result<Instance> Instance::try_clone() const {
  if (const Status usable = check(program_.linked_, "instance"); !usable) return usable;
  Result<Instance> copy = create(program_, detail::options_like(*this));
  if (!copy) return copy;
  copy->machine()->copy_state(*machine());
  if (const Status cloned = copy->clone_hosts(hosts_.empty() ? nullptr : this); !cloned) return cloned;
  return copy;
}

WICK_DECL Status Instance::check(const detail::runtime::Handle& owner, const char* what) const noexcept {
  if (!machine_) return Status::failure("the instance was moved from");
  if (owner != program_.linked_) return Status::failure("the ", what, " belongs to another program");
  return {};
}

WICK_DECL Status Instance::invoke(std::span<const View> inputs) noexcept {
  const detail::runtime::Linked& linked = *program_.linked_;
  if (!machine_) return check(program_.linked_, "method");
  if (linked.default_method == detail::bytecode::no_index)
    return detail::runtime::no_such_method(linked.image, "forward");
  return machine()->invoke(linked.default_method, inputs);
}

WICK_DECL Status Instance::invoke(const Method& method, std::span<const View> inputs) noexcept {
  if (const Status usable = check(method.linked_, "method"); !usable) return usable;
  return machine()->invoke(method.index_, inputs);
}

WICK_DECL std::size_t Instance::output_count() const noexcept { return machine_ ? machine()->output_count() : 0; }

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
    message.text() << detail::bytecode::ShortPath{slot.linked_->image, slot.member_}.view() << ": set: " << cause
                   << ": expected " << *place.declared << ", but got ";
    detail::runtime::write_type(message.text(), value);
    return message.failure();
  }
  detail::runtime::copy_in(machine()->address(place), value);
  return {};
}

WICK_DECL Status Instance::fill(const Slot& slot, const detail::runtime::Number& value) noexcept {
  if (const Status usable = check(slot.linked_, "slot"); !usable) return usable;
  const auto refuse = [&](const auto&... cause) {
    const detail::bytecode::ShortPath path{slot.linked_->image, slot.member_};
    return Status::failure(path.view(), ": set: ", slot.dtype(), cause...);
  };
  if (detail::is_storage_only(slot.dtype())) return refuse(" is for storage only: pass a View");
  return detail::with_element(slot.dtype(), [&]<class T>(T element) {
    if constexpr (std::is_floating_point_v<T>)
      element = detail::in_float_mode([&] { return static_cast<T>(value.real); });
    else if (detail::runtime::holds_exactly<T>(value)) element = static_cast<T>(value.integer);
    else return value.is_integer ? refuse(" cannot hold ", value.integer) : refuse(" cannot hold ", value.real);
    std::fill_n(static_cast<T*>(machine()->address(slot.linked_->places[slot.member_])), slot.shape().numel(), element);
    return Status{};
  });
}

WICK_DECL void Instance::reset() noexcept {
  if (!machine_) return;
  machine()->reset();
  static_cast<void>(clone_hosts(nullptr));  // After a failure, the next call is refused.
}

WICK_DECL Instance::Options detail::options_like(const Instance& instance) {
  if (!instance.machine_) return {};
  const runtime::ExecutorTeam& team = instance.machine()->team();
  return {.threads = team.size,
          .executor = instance.pool_ ? nullptr : team.executor(),
          .flush_denormals = instance.machine()->flushes_everywhere()};
}

WICK_DECL Status detail::take_state(Instance& to, const Instance& from, std::uint32_t swapped) {
  if (!from.machine_) return Status::failure("the instance was moved from");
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
  for (std::size_t index = 0; index < from.hosts_.size(); ++index)
    if (const bytecode::Index place = find_host(after, twin(before.hosts[index].member)); place != bytecode::no_index)
      to.hosts_[place] = from.hosts_[index];
  to.machine()->inherit_condition(*from.machine());
  return {};
}

WICK_DECL void detail::fill_arena_with_nan(Instance& instance) {
  if (!machine_of(instance)) return;
  for (const runtime::Area area : {runtime::Area::inputs, runtime::Area::temporaries}) {
    const detail::Span<unsigned char> bytes = machine_of(instance)->bytes(area);
    std::memset(bytes.data(), 0xff, bytes.size());
  }
}

}  // namespace wick
