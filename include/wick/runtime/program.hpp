// Programs, and handles to their methods and slots.
#pragma once

#include <initializer_list>
#include <iosfwd>
#include <string>
#include <vector>

#include <wick/core/error.hpp>
#include <wick/kernels/table.hpp>
#include <wick/platform/path.hpp>
#include <wick/runtime/file_options.hpp>
#include <wick/runtime/linked.hpp>

namespace wick {

struct CodeTable;
class Instance;
class Method;
class Program;

namespace detail {

/// Verifies an image, chooses its kernels, packs its weights and plans its memory. The program keeps `owner`, which
/// keeps the image's tables alive. It is null if they outlive the program anyway. `hosts` are by rising member.
/// The program's own tables come from `memory`.
[[gnu::cold]] WICK_DECL Result<Program> link(const bytecode::Image& image, Ref<Shared> owner,
                                             Span<const NamedOperator> custom_operators = {},
                                             Span<const HostBinding> hosts = {},
                                             const Catalogue& catalogue = kernels::whole_catalogue(),
                                             bytecode::Memory memory = {}, bool pack_weights = true,
                                             runtime::CallOut call_out = runtime::call_out);

inline const runtime::Linked& linked_of(const Program& program);
inline const runtime::Linked& linked_of(const Method& method);
inline const bytecode::Function& function_of(const Method& method);
/// `program.methods()[index]`, without the list.
inline Method method_at(const Program& program, std::size_t index);

namespace runtime {

/// A reference that moving copies, so that no program and no handle is ever empty.
class Handle {
 public:
  explicit Handle(Ref<Linked> linked) : linked_{std::move(linked)} {}
  Handle(const Handle&) noexcept = default;
  Handle& operator=(const Handle&) noexcept = default;

  const Linked& operator*() const { return *linked_; }
  const Linked* operator->() const { return linked_.get(); }
  bool operator==(const Handle& other) const { return linked_.get() == other.linked_.get(); }

 private:
  Ref<Linked> linked_;
};

}  // namespace runtime
}  // namespace detail

/// An entry point of a program, which it keeps alive. Only `code` allocates.
class Method {
 public:
  /// A `name` and a `spec`, in which a dynamic dimension has its name and its upper bound.
  using Port = detail::runtime::Port;

  std::string_view name() const { return linked_->image.text(linked_->image.functions[index_].name); }
  /// `encode(Tensor x, int k=3) -> Tensor`
  std::string_view schema() const { return linked_->image.text(linked_->image.functions[index_].schema); }
  /// One for each tensor and scalar, named by its path in the arguments or the result: `x`, `batch.ids`, `output.0`.
  std::span<const Port> inputs() const { return ports(linked_->methods[index_].inputs); }
  std::span<const Port> outputs() const { return ports(linked_->methods[index_].outputs); }
  /// Its instructions and their tables. It is defined by <wick/runtime/code_table.hpp>.
  WICK_DECL CodeTable code() const;

 private:
  friend Instance;
  friend Program;
  friend const detail::runtime::Linked& detail::linked_of(const Method&);
  friend const detail::bytecode::Function& detail::function_of(const Method&);
  friend Method detail::method_at(const Program&, std::size_t);

  Method(const detail::runtime::Handle& linked, detail::bytecode::Index index) : linked_{linked}, index_{index} {}

  std::span<const Port> ports(detail::bytecode::Range range) const {
    return {linked_->ports.begin() + range.first, range.count};
  }

  detail::runtime::Handle linked_;
  detail::bytecode::Index index_;
};

/// A state, an attribute or a written buffer: a tensor of which each instance has its own. It keeps its program alive.
class Slot {
 public:
  /// Allocates.
  WICK_DECL std::string path() const;
  MemberKind kind() const { return linked_->image.members[member_].kind; }
  DType dtype() const { return linked_->places[member_].declared->dtype; }
  const Shape& shape() const { return linked_->places[member_].declared->shape; }

 private:
  friend Instance;
  friend Program;

  Slot(const detail::runtime::Handle& linked, detail::bytecode::Index member) : linked_{linked}, member_{member} {}

  detail::runtime::Handle linked_;
  detail::bytecode::Index member_;
};

/// Bytecode with its weights, ready to run. It never changes, copies share it, and any thread may use it.
class Program {
 public:
  /// A reflected struct. The names are valid while the program lives.
  struct Class {
    std::string_view name;
    std::vector<std::string_view> fields;
  };

  /// A member of the module that the program was compiled from. The root's path is empty.
  struct Member {
    std::string path;
    MemberKind kind = MemberKind::module;
    std::string_view class_name;  ///< Of a module or an interface. It is valid while the program lives.
    std::optional<Spec> spec{};   ///< Of a member that holds a tensor.
  };

  using SaveOptions = detail::runtime::SaveOptions;
  using LoadOptions = detail::runtime::LoadOptions;

  /// Reads, verifies and links a file. The program does not need the file afterwards. With a `catalogue` from `only`,
  /// the binary needs no other operators than those.
  WICK_DECL static Result<Program> load(const char* path, const LoadOptions& options = {},
                                        const Catalogue& catalogue = detail::kernels::whole_catalogue());
  template <std::convertible_to<detail::FilePath> Path>
    requires(!std::is_convertible_v<const Path&, const char*>)
  static Result<Program> load(const Path& path, const LoadOptions& options = {},
                              const Catalogue& catalogue = detail::kernels::whole_catalogue()) {
    return load(detail::FilePath{path}.text.c_str(), options, catalogue);
  }

  /// The same for a file's bytes, which are borrowed: weights are used where they are. So the bytes must outlive the
  /// program and all that is made from it, and never change. `data` must be aligned to 8 bytes; 64 is fastest.
  WICK_DECL static Result<Program> from_bytes(const void* data, std::size_t size, const LoadOptions& options = {},
                                              const Catalogue& catalogue = detail::kernels::whole_catalogue());

  /// Writes a `.wick` file. If that fails or is interrupted, the file that was there stays whole. Allocates.
  WICK_DECL Status try_save(const detail::FilePath& path, const SaveOptions& options = {}) const;
#ifdef __cpp_exceptions
  void save(const detail::FilePath& path, const SaveOptions& options = {}) const {
    detail::raise_if_failed(try_save(path, options));
  }
  /// What `save` would write, aligned for `from_bytes`.
  std::vector<unsigned char> to_bytes(const SaveOptions& options = {}) const {
    return detail::value_or_raise(try_to_bytes(options));
  }
#endif

  /// The same program for smaller inputs, whose instances need less memory: `with_bounds({dim("tokens", 64)})`. It
  /// shares the weights, but packs them anew. Allocates.
  WICK_DECL Result<Program> with_bounds(std::span<const Dimension> bounds) const;
  Result<Program> with_bounds(std::initializer_list<Dimension> bounds) const { return with_bounds(std::span{bounds}); }

  /// What was saved under that key. It is valid while the program lives.
  WICK_DECL std::optional<std::string_view> metadata(std::string_view key) const;
  /// Every key with its value, by rising key. Allocates.
  WICK_DECL std::vector<std::pair<std::string_view, std::string_view>> metadata() const;

  /// The method of that name, or a failure that lists the names.
  WICK_DECL Result<Method> method(std::string_view name) const;
  /// In the order in which they were compiled. Allocates.
  WICK_DECL std::vector<Method> methods() const;

  /// The slot at a path such as `amp.drive`, or a failure that lists the paths.
  WICK_DECL Result<Slot> slot(std::string_view path) const;
  /// In the order of the module tree. Allocates.
  WICK_DECL std::vector<Slot> slots() const;

  /// The module tree, parents first. Allocates.
  WICK_DECL std::vector<Member> members() const;

  /// The reflected structs that the methods take or give, each once. Allocates.
  WICK_DECL std::vector<Class> classes() const;

  /// True if no call of an instance allocates, locks, throws or enters the system. A call of C++ ends that promise,
  /// and so does printing.
  bool realtime() const { return linked_->hosts.empty() && !linked_->logs; }

  /// The memory that each instance has for inputs, temporaries and outputs. Its slots are not counted.
  std::size_t arena_bytes() const {
    using detail::runtime::Area;
    return static_cast<std::size_t>(linked_->area(Area::inputs).size + linked_->area(Area::temporaries).size);
  }

  /// For a loaded program: the least `LoadOptions::memory` with which the same call succeeds in this build.
  std::size_t required_bytes() const { return linked_->required_bytes; }

 private:
  friend Instance;
  friend Method;
  friend Result<Program> detail::link(const detail::bytecode::Image&, detail::Ref<detail::Shared>,
                                      detail::Span<const detail::NamedOperator>,
                                      detail::Span<const detail::HostBinding>, const Catalogue&,
                                      detail::bytecode::Memory, bool, detail::runtime::CallOut);
  friend const detail::runtime::Linked& detail::linked_of(const Program&);
  friend Method detail::method_at(const Program&, std::size_t);

  explicit Program(const detail::runtime::Handle& linked) : linked_{linked} {}

  WICK_DECL Result<std::vector<unsigned char>> try_to_bytes(const SaveOptions& options) const;

  detail::runtime::Handle linked_;
};

/// The built-in operators that the program uses, which is all that a selective build needs to load it.
WICK_DECL Selection operators_of(const Program& program);

/// The bytecode as text: each method's signature, slots, operators and instructions.
WICK_DECL std::string disassemble(const Program& program);

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Program& program) {
  return stream << disassemble(program);
}

namespace detail {

inline const runtime::Linked& linked_of(const Program& program) { return *program.linked_; }
inline const runtime::Linked& linked_of(const Method& method) { return *method.linked_; }
inline const bytecode::Image& image_of(const Program& program) { return linked_of(program).image; }
inline const bytecode::Function& function_of(const Method& method) {
  return method.linked_->image.functions[method.index_];
}
inline Method method_at(const Program& program, std::size_t index) {
  return {program.linked_, static_cast<bytecode::Index>(index)};
}

}  // namespace detail
}  // namespace wick
