// Upgraders: they rewrite the calls of an operator whose meaning has changed, so that old files mean what they meant.
#pragma once

#include <wick/bytecode/format.hpp>
#include <wick/bytecode/load_settings.hpp>
#include <wick/bytecode/verify_tables.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::bytecode {

/// No built-in operator has changed its meaning.
WICK_HIDDEN inline constexpr Span<const Upgrader> built_in_upgraders{};

/// Works on tables that are not verified yet, and passes over what the verifier will refuse.
class Upgrade {
 public:
  /// The image is a `FileReader`'s. False if there is no memory.
  [[nodiscard]] static bool apply(Image& image, Span<const Upgrader> upgraders, Loading& loading) {
    loading.activity = "upgrading a program";
    return Upgrade{image, upgraders}.run(loading);
  }

 private:
  Upgrade(Image& image, Span<const Upgrader> upgraders) : image_{image}, upgraders_{upgraders} {}

  bool run(Memory& memory) {
    const Span<OperatorEntry> operators = writable(image_.operators);
    const Span<Instruction> code = writable(image_.instructions);
    if (ranges::none_of(operators, [&](const OperatorEntry& entry) { return find(entry); })) return true;
    if (!attributes_.reserve(memory, image_.attributes.size() + code.size() * max_attributes)) return false;
    for (const i64 word : image_.attributes) attributes_.push(word);
    Budget instructions{code.size()};
    for (const Function& function : image_.functions) {
      if (!is_inside(function.code, code) || !is_inside(function.operators, operators) ||
          !instructions.spend(function.code.count))
        continue;
      for (Instruction& instruction : code.subspan(function.code.first, function.code.count))
        if (is_call(instruction.opcode) && instruction.a < function.operators.count)
          rewrite(instruction, operators[function.operators.first + instruction.a]);
    }
    for (OperatorEntry& entry : operators)
      while (const Upgrader* upgrader = find(entry)) advance(entry, *upgrader);
    image_.attributes = attributes_;
    return true;
  }

  const Upgrader* find(const OperatorEntry& entry) const {
    if (!is_inside(entry.name, image_.characters)) return nullptr;
    for (const Span<const Upgrader>& table : {upgraders_, built_in_upgraders})
      for (const Upgrader& upgrader : table)
        if (upgrader.from == entry.version && upgrader.to > upgrader.from && upgrader.name == image_.text(entry.name))
          return &upgrader;
    return nullptr;
  }

  static void advance(OperatorEntry& entry, const Upgrader& upgrader) {
    entry.version = upgrader.to;
    entry.given = upgrader.given;
  }

  void rewrite(Instruction& instruction, OperatorEntry entry) {
    if (!find(entry)) return;
    CallAttributes call{.count = instruction.attribute_count, .given = entry.given, .dynamic = instruction.dynamic};
    // A call that cannot be upgraded must not pass for one of the new version.
    instruction.attribute_count = max_attributes + 1;
    if (call.count > max_attributes || call.given > call.count ||
        !is_inside({instruction.c, call.count}, image_.attributes))
      return;
    for (Index index = 0; index < call.count; ++index) call.words[index] = image_.attributes[instruction.c + index];
    while (const Upgrader* upgrader = find(entry)) {
      if (upgrader->rewrite) upgrader->rewrite(call);
      advance(entry, *upgrader);
      call.given = entry.given;
      if (call.count > max_attributes || call.given > call.count) return;
    }
    instruction.c = static_cast<Index>(attributes_.size());
    instruction.attribute_count = static_cast<std::uint8_t>(call.count);
    instruction.dynamic = call.dynamic;
    for (Index index = 0; index < call.count; ++index) attributes_.push(call.words[index]);
  }

  Image& image_;
  Span<const Upgrader> upgraders_;
  Lasting<i64> attributes_{};
};

}  // namespace wick::detail::bytecode
WICK_END_COMPACT
