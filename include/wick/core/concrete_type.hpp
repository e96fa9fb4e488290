// A module's concrete type: its tree of members with their classes, constants and shapes, but no weights.
#pragma once

#include <bit>
#include <iosfwd>

#include <wick/core/member_kind.hpp>
#include <wick/core/pool.hpp>
#include <wick/core/shared.hpp>
#include <wick/core/text.hpp>
#include <wick/core/type_name.hpp>

namespace wick {
namespace detail {

/// A function pointer. Constant evaluation cannot turn one into bits, so it is compared in its own type.
struct FunctionConstant : Shared {
  /// `other` holds the same type of pointer.
  constexpr virtual bool equals(const FunctionConstant& other) const = 0;
  constexpr ~FunctionConstant() override {}  // NOLINT(modernize-use-equals-default)
};

/// What a slot holds in a new module. It is no part of the type, and only `to_cpp` reads it.
struct StartRecord {
  enum class Form : std::uint8_t { none, number, tensor };

  Form form = Form::none;
  DType dtype = DType::i64;  ///< Of a number: `bits` are those of a double if it is floating.
  i64 bits = 0;
};

/// The numbers, or one tensor, in a member that WICK_MODULE ignores. They are no part of the type, but a graph is
/// right only for as long as they stay as they were when it was traced.
struct IgnoredRecord {
  enum class Form : std::uint8_t {
    numbers,
    bytes,     ///< Of a plain struct. Its padding can be compared only with that of the same object.
    tensor,    ///< One without elements, known by its cell.
    elements,  ///< The cell is a `Storage`.
  };

  int owner = 0;  ///< The module that has the member.
  const char* name = "";
  Form form = Form::numbers;
  std::uint64_t hash = 0;
  Ref<Shared> cell{};
};

struct MemberRecord {
  enum class Form : std::uint8_t { number, text, function };

  // One step of the path: a literal name, a position in a list, or a key in a dictionary.
  const char* name = "";
  int position = -1;
  Extent key{};

  int parent = -1;
  int end = 0;  ///< One past the last member below this one.
  MemberKind kind = MemberKind::module;
  const char* class_name = "";
  std::uint64_t class_id = 0;
  Type type{};  ///< Of a slot. For a number, the dtype says how to read `bits`.

  Form form = Form::number;
  i64 bits = 0;  ///< A number, a function's index, or 1 for a frozen parameter.
  Extent text{};
  StartRecord start{};

  constexpr bool is_frozen() const { return kind == MemberKind::parameter && bits != 0; }
};

/// The inside of a `ConcreteType`.
class MemberTree {
 public:
  /// The tree in pre-order. The root is first, and a member's index is its name in graphs and programs.
  Pool<MemberRecord> members;
  Pool<char> characters;
  Pool<Ref<FunctionConstant>> functions;
  Pool<IgnoredRecord> ignored;

  /// The last step of a member's path.
  constexpr Text name(int member) const {
    const MemberRecord& record = members[member];
    Text text;
    return record.position >= 0 ? text << record.position : text << record.name << stored_text(characters, record.key);
  }

  /// A member's path as PyTorch spells it, from the module `top`: `blocks.3.fc1.weight`.
  constexpr Text path(int member, int top = 0) const {
    Pool<int> steps;
    for (; member > top; member = members[member].parent) steps.push(member);
    Text text;
    while (!steps.empty()) {
      text << name(steps.pop());
      if (!steps.empty()) text << '.';
    }
    return text;
  }

  /// What a member is: `wick::nn::Linear`, `Parameter f32[10, 64]`, `2.0`.
  constexpr Text describe(int member) const {
    using Form = MemberRecord::Form;
    const MemberRecord& record = members[member];
    Text text;
    if (record.kind == MemberKind::module) return text << record.class_name;
    if (record.kind == MemberKind::interface) return text << "Interface " << record.class_name;
    if (record.kind == MemberKind::opaque) return text << "Opaque " << record.class_name;
    if (record.is_frozen()) text << "frozen ";
    if (has_slot(record.kind)) return text << name_of(record.kind) << ' ' << record.type;
    if (record.kind == MemberKind::list || record.kind == MemberKind::dict)
      return text << name_of(record.kind) << " of " << child_count(member);
    if (record.kind != MemberKind::constant) return text << name_of(record.kind);
    if (record.form == Form::text) return text << '"' << stored_text(characters, record.text) << '"';
    if (record.form == Form::function) return text << "a function";
    if (record.type.dtype == DType::f64) return text << std::bit_cast<double>(record.bits);
    return record.type.dtype == DType::boolean ? text << (record.bits != 0) : text << record.bits;
  }

  constexpr int child_count(int member) const {
    int count = 0;
    for (int child = member + 1; child < members[member].end; child = members[child].end) ++count;
    return count;
  }

  /// The first member at which the two trees differ, or -1. It is a member of both.
  constexpr int first_difference(const MemberTree& other) const {
    int resized = -1;
    for (int member = 0; member < members.size() && member < other.members.size(); ++member) {
      // A tree that grew differs in every ancestor, and the innermost one is to blame.
      if (resized >= 0 && (member >= members[resized].end || member >= other.members[resized].end)) break;
      if (!same_member(member, other)) return member;
      if (members[member].end == other.members[member].end) continue;
      if (child_count(member) != other.child_count(member)) return member;
      resized = member;
    }
    return resized;
  }

  /// The tree, one member a line.
  constexpr Text text() const {
    Text text;
    for (int member = 0; member < members.size(); ++member) {
      for (int above = members[member].parent; above >= 0; above = members[above].parent) text << "  ";
      text << name(member) << (member > 0 ? ": " : "") << describe(member) << '\n';
    }
    return text;
  }

 private:
  // Literal names and positions follow from the classes above, so they need no comparing.
  constexpr bool same_member(int member, const MemberTree& other) const {
    using Form = MemberRecord::Form;
    const MemberRecord& a = members[member];
    const MemberRecord& b = other.members[member];
    if (a.kind != b.kind || a.class_id != b.class_id || a.form != b.form || a.type.dtype != b.type.dtype) return false;
    if (a.kind == MemberKind::module && (a.class_id & ambiguous_name) && a.class_name != b.class_name) return false;
    if (a.key.count + b.key.count > 0 && stored_text(characters, a.key) != stored_text(other.characters, b.key))
      return false;
    if (a.form == Form::text) return stored_text(characters, a.text) == stored_text(other.characters, b.text);
    if (a.form == Form::function)
      return functions[static_cast<int>(a.bits)]->equals(*other.functions[static_cast<int>(b.bits)]);
    return a.bits == b.bits && a.type.shape == b.type.shape;
  }
};

}  // namespace detail

/// Two modules with equal concrete types trace to the same graph, unless `forward` reads something unreflected.
struct ConcreteType : detail::MemberTree {
  friend constexpr bool operator==(const ConcreteType& a, const ConcreteType& b) {
    return a.members.size() == b.members.size() && a.first_difference(b) < 0;
  }

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                                      const ConcreteType& type) {
    return stream << type.text().view();
  }
};

}  // namespace wick
