// Timing each step of a call, and the tables and the trace that are made of the times.
#pragma once

#include <wick/core/columns.hpp>
#include <wick/core/json_string.hpp>
#include <wick/runtime/machine.hpp>
#include <wick/runtime/profiler.hpp>

namespace wick {
namespace detail::runtime {

/// Microseconds with three decimals, whatever the locale.
WICK_LAZY std::string microseconds(i64 nanoseconds) {
  return std::to_string(nanoseconds / 1000) + '.' + std::to_string(1000 + nanoseconds % 1000).substr(1);
}

}  // namespace detail::runtime

WICK_LAZY_DECL Profiler::Profiler(Instance& instance)
    : instance_{instance}, program_{instance.program()}, tallies_(detail::linked_of(program_).steps.size()) {}

WICK_LAZY_DECL Status Profiler::invoke(std::span<const View> inputs) {
  const std::uint32_t method = detail::linked_of(program_).default_method;
  return method == detail::bytecode::no_index ? instance_.invoke(inputs) : run(method, inputs);
}

WICK_LAZY_DECL Status Profiler::invoke(const Method& method, std::span<const View> inputs) {
  using detail::runtime::Access;
  if (&Access::linked_of(method) == &Access::linked_of(program_)) return run(Access::index_of(method), inputs);
  return Status::failure("the method belongs to another program");
}

WICK_LAZY_DECL Status Profiler::run(std::uint32_t method, std::span<const View> inputs) {
  detail::runtime::Machine* machine = detail::machine_of(instance_);
  if (!machine || &detail::linked_of(instance_.program()) != &detail::linked_of(program_))
    return Status::failure("the instance was moved from, or has another program now");
  constexpr std::size_t max_events = 1000000;
  events_.clear();
  events_.reserve(tallies_.size());
  std::int64_t start = 0;
  std::int64_t last = 0;
  return machine->invoke(method, inputs, [&](std::uint32_t step) {
    const std::int64_t now = std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count();
    if (step == detail::bytecode::no_index) {
      start = now;
      ++calls_;
    } else {
      tallies_[step] += {1, Duration{1e-9 * static_cast<double>(now - last)}};
      if (events_.size() < max_events) events_.push_back({step, now - start});
    }
    last = now;
  });
}

WICK_LAZY_DECL std::vector<Profiler::InstructionTime> Profiler::instructions() const {
  const detail::runtime::Linked& linked = detail::linked_of(program_);
  std::vector<InstructionTime> all;
  for (std::size_t index = 0; const detail::bytecode::Function& function : linked.image.functions) {
    const detail::runtime::LinkedMethod& method = linked.methods[index++];
    const std::string name = (function.member == 0 ? "" : path_of(linked.image, function.member) + '.') +
                             std::string{linked.image.text(function.name)};
    for (std::size_t step = method.first_step; step <= method.last_step; ++step) {
      const detail::runtime::LinkedStep& record = linked.steps[step];
      const std::size_t position = record.instruction - function.code.first;
      if (tallies_[step].runs == 0) continue;
      // A call and a finish are several steps.
      if (all.empty() || all.back().position != position || all.back().method != name)
        all.push_back({name, position, std::string{record.name},
                       path_of(linked.image, member_of(linked.image, linked.image.instructions[record.instruction])),
                       tallies_[step].runs});
      all.back().time += tallies_[step].time;
    }
  }
  detail::ranges::sort(
      all, [](const InstructionTime& a, const InstructionTime& b) { return a.time.count() > b.time.count(); });
  return all;
}

WICK_LAZY_DECL std::vector<Profiler::ModuleTime> Profiler::modules() const {
  const detail::runtime::Linked& linked = detail::linked_of(program_);
  const detail::bytecode::Image& image = linked.image;
  detail::List<Tally> own(image.members.size() + 1);
  for (std::size_t step = 0; step < tallies_.size(); ++step)
    own[member_of(image, image.instructions[linked.steps[step].instruction])] += tallies_[step];
  detail::List<Tally> total = own;
  for (std::size_t member = image.members.size(); member-- > 1;) total[image.members[member].parent] += total[member];
  std::vector<ModuleTime> ran;
  for (std::uint32_t member = 0; member < image.members.size(); ++member)
    if (total[member].runs > 0)
      ran.push_back({path_of(image, member), std::string{image.text(image.members[member].class_name)},
                     own[member].time, total[member].time});
  return ran;
}

WICK_LAZY_DECL std::string Profiler::table(std::size_t rows) const {
  const std::vector<ModuleTime> by_module = modules();
  const std::vector<InstructionTime> by_instruction = instructions();
  Duration whole{};
  for (const InstructionTime& instruction : by_instruction) whole += instruction.time;
  const auto mean = [&](Duration time) {
    return detail::runtime::microseconds(__builtin_llround(1e9 * time.count() / static_cast<double>(calls_)));
  };
  const auto share = [&](Duration time) {
    const auto permille = static_cast<int>(whole.count() > 0 ? 1000 * time.count() / whole.count() : 0);
    return std::to_string(permille / 10) + '.' + std::to_string(permille % 10) + '%';
  };
  detail::TextRows first{{"total us", "share", "own us", "module", "class"}};
  for (const ModuleTime& module : by_module)
    first.push_back({mean(module.total), share(module.total), mean(module.own),
                     module.path.empty() ? "(root)" : module.path, module.class_name});
  detail::TextRows second{{"us", "share", "runs", "operation", "instruction", "module"}};
  for (const InstructionTime& instruction : detail::Span{by_instruction}.first(std::min(rows, by_instruction.size())))
    second.push_back({mean(instruction.time), share(instruction.time), std::to_string(instruction.runs),
                      instruction.operation, instruction.method + ':' + std::to_string(instruction.position),
                      instruction.module});
  return "Mean times over " + std::to_string(calls_) + (calls_ == 1 ? " call\n\n" : " calls\n\n") +
         detail::columns(first, 3) + '\n' + detail::columns(second, 3);
}

WICK_LAZY_DECL std::string Profiler::chrome_trace() const {
  const detail::runtime::Linked& linked = detail::linked_of(program_);
  detail::Text json;
  json << R"({"displayTimeUnit":"ns","traceEvents":[)";
  const char* separator = "\n";
  std::int64_t now = 0;
  const auto add = [&](char phase, std::string_view name, const char* category) {
    write_json_string(json << std::exchange(separator, ",\n") << R"({"ph":")" << phase << R"(","name":)", name);
    json << R"(,"cat":")" << category << R"(","ts":)" << detail::runtime::microseconds(now) << R"(,"pid":0,"tid":0})";
  };
  detail::List<std::uint32_t> open;
  // Ends and begins modules until those that are open are `member` and its ancestors, but for the root.
  const auto move_to = [&](std::uint32_t member) {
    detail::List<std::uint32_t> wanted;
    for (; member != 0; member = linked.image.members[member].parent) wanted.push_back(member);
    const auto ancestor = [&](std::size_t depth) { return wanted[wanted.size() - 1 - depth]; };
    for (; open.size() > wanted.size() || (!open.empty() && open.back() != ancestor(open.size() - 1)); open.pop_back())
      add('E', path_of(linked.image, open.back()), "module");
    while (open.size() < wanted.size())
      add('B', path_of(linked.image, open.push_back(ancestor(open.size()))), "module");
  };
  for (const Event& event : events_) {
    const detail::runtime::LinkedStep& step = linked.steps[event.step];
    move_to(member_of(linked.image, linked.image.instructions[step.instruction]));
    add('B', step.name, "instruction");
    now = event.end;
    add('E', step.name, "instruction");
  }
  move_to(0);
  return std::string{(json << "\n]}\n").view()};
}

}  // namespace wick
