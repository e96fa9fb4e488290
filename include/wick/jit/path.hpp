// One entry of a `jit`'s cache: its guards, and the words in which a miss is explained.
#pragma once

#include <wick/jit/attempt.hpp>
#include <wick/jit/executable.hpp>

namespace wick::detail::jit {

/// The smallest size that a dynamic dimension stands for. Sizes of 0 and 1 broadcast and squeeze in their own ways.
inline constexpr i64 least_dynamic_size = 2;

/// The guards on the module and the arguments.
struct Signature {
  std::vector<i64> key;
  std::vector<Type> inputs;
  ConcreteType module;
  std::vector<std::string> arguments;  ///< Only to explain, as is `module`: the key holds both.

  bool admits(const Observation& seen) const {
    if (key != seen.key) return false;
    for (std::size_t index = 0; index < inputs.size(); ++index)
      if (!admits(inputs[index], content_of(seen.inputs[index]).type)) return false;
    return true;
  }

  std::vector<std::string> descriptions() const {
    std::vector<std::string> lines = arguments;
    for (std::size_t index = 0; index < inputs.size(); ++index)
      lines.emplace_back(Text{}.write("input ", index, " is ", inputs[index]).view());
    for (int member = 1; member < module.members.size(); ++member)
      if (module.members[member].kind != MemberKind::module)
        lines.emplace_back(Text{}.write(module.path(member), " is ", module.describe(member)).view());
    return lines;
  }

  /// The first guard that a call breaks, whose own signature is `call`. Empty if it breaks none.
  Text miss(const Signature& call) const {
    if (const int member = module.first_difference(call.module); member >= 0)
      return Text{}.write(module.path(member), " changed from ", module.describe(member), " to ",
                          call.module.describe(member));
    const auto [before, now] = std::ranges::mismatch(arguments, call.arguments);
    if (before != arguments.end() && now != call.arguments.end()) return Text{}.write(*now, ", but before, ", *before);
    for (std::size_t index = 0; index < std::min(inputs.size(), call.inputs.size()); ++index)
      if (!admits(inputs[index], call.inputs[index]))
        return Text{}.write("input ", index, " changed from ", inputs[index], " to ", call.inputs[index]);
    return Text{}.write(key == call.key ? "" : "the types of the arguments changed, or which weights are loaded");
  }

 private:
  static bool admits(const Type& declared, const Type& given) {
    for (int dim = 0; declared.is_dynamic() && dim < given.shape.rank; ++dim)
      if (declared.label(dim) != Type::fixed && given.shape[dim] < least_dynamic_size) return false;
    return declared.admits(given);
  }
};

struct Path {
  int number = 0;
  Signature signature;
  Explanation::Path report;
  Findings findings;
  Ir unfinished;            ///< Of a path that runs eagerly, for the guards that come before its break.
  bool is_retired = false;  ///< The cache is full and its guards fail, so trying it costs more than it gains.

  TypeStore store{};
  std::unique_ptr<Executable> executable{};

  /// The first guard on something outside that does not hold, or null.
  const Guard* broken_guard() const {
    const auto broken = std::ranges::find_if(findings.guards, [](const Guard& guard) { return !guard.holds(); });
    return broken == findings.guards.end() ? nullptr : &*broken;
  }

  /// Whether a call that the other guards admit would come to this path's break.
  bool leads_to_break(const Invocation& invocation, const Observation& seen) const {
    if (findings.last_read == Node::none) return true;
    try {
      return Shadow{unfinished, invocation.tree(), seen.inputs}.run_through(findings.last_read);
    } catch (const Error&) {
      return false;
    }
  }
};

}  // namespace wick::detail::jit
