// The calls that one path admits, going by what was observed of them.
#pragma once

#include <algorithm>
#include <bit>

#include <wick/jit/observation.hpp>

namespace wick::detail::jit {

/// The smallest size that a dynamic dimension stands for. Sizes of 0 and 1 broadcast and squeeze in their own ways.
inline constexpr i64 least_dynamic_size = 2;

/// The guards on the module and the arguments, and the words in which a miss is explained.
WICK_LAZY struct InputSignature {
  std::vector<i64> key;
  List<Type> inputs;
  ConcreteType module;
  std::vector<std::string> arguments;  ///< Only to explain, as is `module`: the key holds both.

  bool admits(const Observation<>& seen) const {
    if (key != seen.key) return false;
    for (std::size_t index = 0; index < inputs.size(); ++index)
      if (!admits(inputs[index], content_of(seen.inputs[index]).type)) return false;
    return true;
  }

  bool is_fixed() const {
    return ranges::none_of(inputs, [](const Type& type) { return type.is_dynamic(); });
  }

  /// Each size of the call `exact` that differs from an `earlier` path's becomes dynamic here, with room to grow.
  void generalise(const InputSignature& exact, const InputSignature& earlier) {
    for (std::size_t index = 0; earlier.key == key && index < inputs.size(); ++index) {
      const Type& before = earlier.inputs[index];
      for (int dim = 0; dim < before.shape.rank; ++dim) {
        const i64 size = exact.inputs[index].shape[dim];
        const bool was_dynamic = before.label(dim) != Type::fixed;
        if (size < least_dynamic_size || (!was_dynamic && before.shape[dim] == size)) continue;
        const auto roomy = std::max<i64>(16, static_cast<i64>(std::bit_ceil(2 * static_cast<std::uint64_t>(size))));
        i64& bound = inputs[index].shape[dim];
        bound = std::max(bound, was_dynamic && size <= before.shape[dim] ? before.shape[dim] : roomy);
        inputs[index].set_label(dim, Type::unnamed);
      }
    }
  }

  /// A line for each guard, and then `further` ones.
  std::vector<std::string> descriptions(Span<const std::string> further = {}) const {
    std::vector<std::string> lines = arguments;
    for (std::size_t index = 0; index < inputs.size(); ++index)
      lines.emplace_back(Text{}.write("input ", index, " is ", inputs[index]).view());
    for (int member = 1; member < module.members.size(); ++member)
      if (module.members[member].kind != MemberKind::module)
        lines.emplace_back(Text{}.write(module.path(member), " is ", module.describe(member)).view());
    lines.insert(lines.end(), further.begin(), further.end());
    return lines;
  }

  /// The first guard that a call breaks, whose own signature is `call`. Empty if it breaks none.
  Text miss(const InputSignature& call) const {
    if (const int member = module.first_difference(call.module); member >= 0) {
      const Text before = module.describe(member);
      const Text now = call.module.describe(member);
      if (before.view() == now.view()) return Text{}.write(module.path(member), " has other code");
      return Text{}.write(module.path(member), " changed from ", before, " to ", now);
    }
    const auto [before, now] =
        std::mismatch(arguments.begin(), arguments.end(), call.arguments.begin(), call.arguments.end());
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

}  // namespace wick::detail::jit
