// The first half of verifying: every table but the code holds sound ranges, indices, types and blobs.
#pragma once

#include <wick/bytecode/decode.hpp>
#include <wick/bytecode/loading.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::bytecode {

template <class Table>
constexpr bool is_inside(Range range, const Table& table) {
  return std::uint64_t{range.first} + range.count <= table.size();
}

/// What is left of a table. Records may not take more than it holds, or a small image could list the same entries
/// over and over and cost quadratic time and memory.
struct Budget {
  std::size_t left = 0;

  bool spend(std::uint64_t count) {
    if (count > left) return false;
    left -= static_cast<std::size_t>(count);
    return true;
  }
};

class TableVerifier : Reporter {
 public:
  TableVerifier(const Image& image, Status& status) : Reporter{status}, image_{image} {}

  bool verify(Memory& memory) {
    if (!checked_bools_.assign(memory, image_.blobs.size())) return false;
    return (each("type", image_.types) && each("name", image_.names) && each("operator", image_.operators) &&
            each("constant", image_.constants) && each("member", image_.members) && each("port", image_.ports) &&
            each("frame", image_.frames) && each("origin", image_.origins) && each("class", image_.classes) &&
            each("call", image_.calls) && each("function", image_.functions) && each("metadata", image_.metadata)) ||
           fail("invalid program: % %: ", table_, index_);
  }

 private:
  /// Keeps every sum of table sizes, and every index that the linker derives, inside an `Index`.
  static constexpr std::size_t max_entries = std::size_t{1} << 28;

  template <class Record>
  static bool check_next(TableVerifier& self, const void* records) {
    return self.check(static_cast<const Record*>(records)[self.index_]);
  }
  template <class Record>
  bool each(const char* table, const Span<const Record>& records) {
    return each(table, records.data(), records.size(), check_next<Record>);
  }
  bool each(const char* table, const void* records, std::size_t count, bool (*is_sound)(TableVerifier&, const void*)) {
    table_ = table;
    for (index_ = 0; index_ < count; ++index_)
      if (!(index_ < max_entries ? is_sound(*this, records) : fail("the table is too long"))) return false;
    return true;
  }

  bool has(std::size_t size, Range range, const char* what) const {
    return std::uint64_t{range.first} + range.count <= size || fail("the range of its % is outside the table", what);
  }
  bool has(std::size_t size, Index index, const char* what) const {
    return index < size || fail("there is no % %", what, index);
  }
  bool has_text(Range range) const { return has(image_.characters.size(), range, "text"); }
  bool has_member(Index member) const { return has(image_.members.size(), member, "member"); }
  bool has_earlier_parent(Index parent) { return parent < index_ || fail("its parent does not come before it"); }

  bool has_fixed_type(Index type) {
    return has(image_.types.size(), type, "type") &&
           (!image_.types[type].is_dynamic() || fail("its type is dynamic: %", image_.types[type]));
  }

  bool holds(Index blob, const Type& type) {
    if (!has(image_.blobs.size(), blob, "blob")) return false;
    const Span<const unsigned char> bytes = image_.blobs[blob];
    const std::size_t element = size_of(type.dtype);
    if (bytes.size() != static_cast<std::uint64_t>(type.shape.numel()) * element)
      return fail("blob % has % bytes, which is wrong for %", {blob, bytes.size(), type});
    if (reinterpret_cast<std::uintptr_t>(bytes.data()) % element != 0)
      return fail("blob % is not aligned for %", blob, name_of(type.dtype));
    if (type.dtype != DType::boolean || std::exchange(checked_bools_[blob], true)) return true;
    for (const unsigned char byte : bytes)
      if (byte > 1) return fail("blob % holds a bool that is neither 0 nor 1", blob);
    return true;
  }

  bool check(const Type& type) {
    if (static_cast<int>(type.dtype) >= dtype_count) return fail("its element type is unknown");
    if (!is_valid(type.shape)) return fail("its shape is negative or too large");
    for (int dim = type.shape.rank; dim < max_rank; ++dim)
      if (type.label(dim) != Type::fixed) return fail("it labels a dimension that it does not have");
    return true;
  }

  bool check(Range name) { return has_text(name); }
  bool check(const OperatorEntry& entry) { return has_text(entry.name) && has_text(entry.overload); }

  bool check(const Metadata& entry) {
    if (!has_text(entry.key) || !has_text(entry.value)) return false;
    if (!keys_.spend(entry.key.count)) return fail("it shares its key with another entry");
    return index_ == 0 || image_.text(image_.metadata[index_ - 1].key) < image_.text(entry.key) ||
           fail("its key does not come after the one before");
  }

  bool check(const Port& port) {
    return has_text(port.name) && (port.kind <= PortKind::scalar_with_default || fail("its kind is unknown"));
  }

  bool check(const Class& record) {
    return has_text(record.name) && has(image_.names.size(), record.fields, "fields") &&
           (fields_.spend(record.fields.count) || fail("it shares its fields with another class"));
  }

  bool check(const MethodCall& call) {
    return has_member(call.member) && has_text(call.name) &&
           has(image_.attributes.size(), call.attributes, "attributes");
  }

  bool check(const Constant& constant) {
    return has_fixed_type(constant.type) && holds(constant.blob, image_.types[constant.type]);
  }

  bool check(const Member& member) {
    if (!has_text(member.name) || !has_text(member.class_name)) return false;
    if (static_cast<int>(member.kind) >= member_kind_count) return fail("its kind is unknown");
    if ((index_ != 0 || member.parent != no_index) && !has_earlier_parent(member.parent)) return false;
    // Each step up leaves a subtree for good, so these walks add up to linear time.
    for (Index above = index_ - 1; index_ > 0 && above != member.parent; above = image_.members[above].parent)
      if (above == 0) return fail("the tree is not in pre-order");
    if (member.is_live && !has_slot(member.kind)) return fail("a % cannot be live", name_of(member.kind));
    if (member.type == no_index && member.blob == no_index && !member.is_live) return true;
    return has_fixed_type(member.type) && (member.blob == no_index || holds(member.blob, image_.types[member.type]));
  }

  bool check(const Frame& frame) {
    return (frame.parent == no_index || has_earlier_parent(frame.parent)) && has_member(frame.member) &&
           has_text(frame.method);
  }

  bool check(const Origin& origin) {
    return (origin.frame == no_index || has(image_.frames.size(), origin.frame, "frame")) &&
           has_text(origin.operation) && has_text(origin.file);
  }

  bool check(const Function& function) {
    if (image_.instructions.size() > max_entries || image_.indices.size() > max_entries)
      return fail("the code is too long");
    if (function.member != 0 && !has_member(function.member)) return false;
    if (function.member == 0 && index_ > 0 && image_.functions[index_ - 1].member != 0)
      return fail("an entry point comes after a function that is none");
    return has_text(function.name) && has(image_.instructions.size(), function.code, "code") &&
           has(image_.operators.size(), function.operators, "operators") &&
           has(image_.constants.size(), function.constants, "constants") &&
           has(image_.indices.size(), function.registers, "registers") &&
           has(image_.ports.size(), function.inputs, "inputs") &&
           has(image_.ports.size(), function.outputs, "outputs") &&
           has(image_.names.size(), function.dimensions, "dimensions") &&
           has(image_.indices.size(), function.input_layout, "input layout") &&
           has(image_.indices.size(), function.output_layout, "output layout") && has_text(function.schema) &&
           has_dimensions(function) &&
           (function.optional_lengths <= function.input_layout.count ||
            fail("it has more optional lengths than lengths"));
  }

  bool has_dimensions(const Function& function) {
    if (function.dimensions.count > Type::max_named) return fail("it names over % dimensions", Index{Type::max_named});
    for (const Range name : entries(image_.names, function.dimensions))
      if (name.count == 0 || name.count > Dimension::max_name || image_.text(name)[0] == 0)
        return fail("a dimension's name needs 1 to % characters", Dimension::max_name);
    return true;
  }

  const Image& image_;
  Array<bool> checked_bools_;  ///< For each blob.
  Budget fields_{image_.names.size()};
  Budget keys_{image_.characters.size()};
  const char* table_ = "";
  Index index_ = 0;
};

}  // namespace wick::detail::bytecode
WICK_END_COMPACT
