// Timing each step of a call, and the tables and the trace that are made of the times.
#pragma once

#include <algorithm>

#include <wick/core/columns.hpp>
#include <wick/core/json_string.hpp>
#include <wick/runtime/machine.hpp>
#include <wick/runtime/profiler.hpp>

namespace wick {
namespace detail::runtime {

/// The member whose call a step is part of.
inline Index member_of(const Linked& linked, const LinkedStep& step) {
  const Index debug = linked.image.instructions[step.instruction].debug;
  const Index frame = debug == no_index ? no_index : linked.image.origins[debug].frame;
  return frame == no_index ? 0 : linked.image.frames[frame].member;
}

/// Microseconds with three decimals, whatever the locale.
inline std::string microseconds(Profiler::Duration time) {
  const auto nanoseconds = static_cast<std::uint64_t>(
      time.count() * 1e9 + 0.5);  // NOLINT(bugprone-incorrect-roundings): it is not negative.
  return std::to_string(nanoseconds / 1000) + '.' + std::to_string(1000 + nanoseconds % 1000).substr(1);
}

}  // namespace detail::runtime

WICK_DECL Profiler::Profiler(Instance& instance)
    : instance_{instance}, program_{instance.program()}, tallies_(detail::linked_of(program_).steps.size()) {}

WICK_DECL Status Profiler::invoke(std::span<const View> inputs) {
  const std::uint32_t method = detail::linked_of(program_).default_method;
  return method == detail::bytecode::no_index ? instance_.invoke(inputs) : run(method, inputs);
}

WICK_DECL Status Profiler::invoke(const Method& method, std::span<const View> inputs) {
  const detail::Span<const detail::bytecode::Function> functions = detail::image_of(program_).functions;
  for (std::uint32_t index = 0; index < functions.size(); ++index)
    if (&functions[index] == &detail::function_of(method)) return run(index, inputs);
  return Status::failure("the method belongs to another program");
}

WICK_DECL Status Profiler::run(std::uint32_t method, std::span<const View> inputs) {
  detail::runtime::Machine* machine = detail::machine_of(instance_);
  if (!machine || &detail::linked_of(instance_.program()) != &detail::linked_of(program_))
    return Status::failure("the instance was moved from, or has another program now");
  constexpr std::size_t max_events = 1000000;
  events_.clear();
  events_.reserve(tallies_.size());
  Clock::time_point start;
  Clock::time_point last;
  return machine->invoke(method, inputs, [&](std::uint32_t step) {
    const Clock::time_point now = Clock::now();
    if (step == detail::bytecode::no_index) {
      start = now;
      ++calls_;
    } else {
      ++tallies_[step].runs;
      tallies_[step].time += now - last;
      if (events_.size() < max_events) events_.push_back({step, now - start});
    }
    last = now;
  });
}

WICK_DECL std::vector<Profiler::InstructionTime> Profiler::instructions() const {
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
        all.push_back({name, position, std::string{record.name}, path_of(linked.image, member_of(linked, record)),
                       tallies_[step].runs});
      all.back().time += tallies_[step].time;
    }
  }
  detail::ranges::sort(all, [](const InstructionTime& a, const InstructionTime& b) { return a.time > b.time; });
  return all;
}

WICK_DECL std::vector<Profiler::ModuleTime> Profiler::modules() const {
  const detail::runtime::Linked& linked = detail::linked_of(program_);
  const detail::Span<const detail::bytecode::Member> members = linked.image.members;
  std::vector<ModuleTime> all(std::max<std::size_t>(members.size(), 1));
  detail::List<bool> has_run(all.size());
  for (std::size_t step = 0; step < tallies_.size(); ++step) {
    const std::uint32_t member = member_of(linked, linked.steps[step]);
    all[member].own += tallies_[step].time;
    if (tallies_[step].runs > 0) has_run[member] = true;
  }
  std::vector<ModuleTime> ran;
  for (auto member = static_cast<std::uint32_t>(members.size()); member-- > 0;) {
    if (!has_run[member]) continue;
    ModuleTime& module = all[member];
    module.total += module.own;
    ran.push_back({path_of(linked.image, member), std::string{linked.image.text(members[member].class_name)},
                   module.own, module.total});
    if (member == 0) break;
    all[members[member].parent].total += module.total;
    has_run[members[member].parent] = true;
  }
  std::reverse(ran.begin(), ran.end());
  return ran;
}

WICK_DECL std::string Profiler::table(std::size_t rows) const {
  const std::vector<ModuleTime> by_module = modules();
  const std::vector<InstructionTime> by_instruction = instructions();
  Duration whole{};
  for (const InstructionTime& instruction : by_instruction) whole += instruction.time;
  const auto mean = [&](Duration time) { return detail::runtime::microseconds(time / static_cast<double>(calls_)); };
  const auto share = [&](Duration time) {
    const auto permille = static_cast<int>(whole.count() > 0 ? 1000 * (time / whole) : 0);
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

WICK_DECL std::string Profiler::chrome_trace() const {
  const detail::runtime::Linked& linked = detail::linked_of(program_);
  std::string json = R"({"displayTimeUnit":"ns","traceEvents":[)";
  const char* separator = "\n";
  const auto add = [&](char phase, std::string_view name, const char* category, Clock::duration time) {
    json.append(std::exchange(separator, ",\n")).append(R"({"ph":")").append(1, phase).append(R"(","name":)");
    detail::Text quoted;
    json.append(write_json_string(quoted, name).view()).append(R"(,"cat":")").append(category).append(R"(","ts":)");
    json.append(detail::runtime::microseconds(time)).append(R"(,"pid":0,"tid":0})");
  };
  detail::List<std::uint32_t> open;
  Clock::duration now{};
  // Ends and begins modules until those that are open are `member` and its ancestors, but for the root.
  const auto move_to = [&](std::uint32_t member) {
    detail::List<std::uint32_t> wanted;
    for (; member != 0; member = linked.image.members[member].parent) wanted.push_back(member);
    std::reverse(wanted.begin(), wanted.end());
    const auto shared = static_cast<std::size_t>(
        std::mismatch(open.begin(), open.end(), wanted.begin(), wanted.end()).first - open.begin());
    for (; open.size() > shared; open.pop_back()) add('E', path_of(linked.image, open.back()), "module", now);
    while (open.size() < wanted.size())
      add('B', path_of(linked.image, open.emplace_back(wanted[open.size()])), "module", now);
  };
  for (const Event& event : events_) {
    const detail::runtime::LinkedStep& step = linked.steps[event.step];
    move_to(member_of(linked, step));
    add('B', step.name, "instruction", now);
    add('E', step.name, "instruction", now = event.end);
  }
  move_to(0);
  return json + "\n]}\n";
}

}  // namespace wick
