// Programs, and handles to their methods and slots.
#pragma once

#include <initializer_list>
#include <iosfwd>
#include <string>
#include <vector>

#include <wick/bytecode/load_settings.hpp>
#include <wick/core/host.hpp>
#include <wick/core/member_kind.hpp>
#include <wick/core/spec.hpp>
#include <wick/core/status.hpp>
#include <wick/kernels/table.hpp>
#include <wick/platform/path.hpp>

// Without exceptions `raise` traps, so the runtime must not even see it.
#ifdef __cpp_exceptions
#include <wick/core/error.hpp>
#endif

namespace wick {

struct CodeTable;
class Instance;

namespace detail::runtime {

struct Access;
struct Linked;

/// A reference that moving copies, so that no program and no handle is ever empty. linked.hpp defines what it refers
/// to, and the accessors.
class Handle {
 public:
  explicit Handle(Ref<Shared> linked) : linked_{static_cast<Ref<Shared>&&>(linked)} {}
  Handle(const Handle&) noexcept = default;
  Handle& operator=(const Handle&) noexcept = default;

  inline const Linked& operator*() const;
  inline const Linked* operator->() const;

 private:
  Ref<Shared> linked_;
};

/// An input or an output of a method. A dynamic dimension that the method did not name is called `?`.
struct MethodPort {
  std::string_view name;
  Spec spec;
  bool is_scalar = false;               ///< An input that the method takes as a number, a `Scalar` or a `Size`.
  std::optional<View> default_value{};  ///< What a call that leaves the input out passes.
};

struct SaveOptions {
  /// Keys and values, both any bytes. They are added to what a loaded program has, and the last value of a key counts.
  std::vector<std::pair<std::string, std::string>> metadata{};
  /// Without debug data, an error gives no module path and no source line, and modules have no class names.
  bool debug = true;
  /// Without them, saving refuses a program that calls an `Interface` or a `ProgramModule`.
  bool interface_calls = true;
  /// Saving refuses a program beyond `file_bytes`, `records` or `instance_bytes`, as loading would.
  bytecode::Limits limits{};
};

/// Without a heap, a list in the options views an array of the caller's.
template <class T>
using OptionList = std::conditional_t<WICK_HAS_HEAP, std::vector<T>, std::span<const T>>;

struct ProgramLoadOptions {
  OptionList<NamedOperator> operators{};  ///< The wrapped functions that the program may call.
  OptionList<ObjectLoader> objects{};     ///< The native classes and back ends that it may hold.
  bytecode::Limits limits{};
  OptionList<bytecode::Upgrader> upgraders{};  ///< For older versions of `operators`.
  /// Holds the program and all that loading it needs: `Program::required_bytes`, at any alignment. It must outlive the
  /// program and all that is made from it. Without it, the heap.
  std::span<std::byte> memory{};
  /// Without packing, kernels read the weights in the file's bytes. That is slower, and spares a copy of borrowed
  /// bytes.
  bool pack_weights = true;
};

}  // namespace detail::runtime

/// An entry point of a program, which it keeps alive. Only `code` allocates.
class Method {
 public:
  /// A `name` and a `spec`, in which a dynamic dimension has its name and its upper bound.
  using Port = detail::runtime::MethodPort;

  WICK_DECL std::string_view name() const;
  /// `encode(Tensor x, int k=3) -> Tensor`
  WICK_DECL std::string_view schema() const;
  /// One for each tensor and scalar, named by its path in the arguments or the result: `x`, `batch.ids`, `output.0`.
  WICK_DECL std::span<const Port> inputs() const;
  WICK_DECL std::span<const Port> outputs() const;
  /// Its instructions and their tables. It is defined by <wick/runtime/code_table.hpp>.
  WICK_LAZY_DECL CodeTable code() const;

 private:
  friend detail::runtime::Access;
  friend Instance;

  Method(const detail::runtime::Handle& linked, std::uint32_t index) : linked_{linked}, index_{index} {}

  detail::runtime::Handle linked_;
  std::uint32_t index_;
};

/// A state, an attribute or a written buffer: a tensor of which each instance has its own. It keeps its program alive.
class Slot {
 public:
  /// Allocates.
  WICK_DECL std::string path() const;
  WICK_DECL MemberKind kind() const;
  WICK_DECL DType dtype() const;
  WICK_DECL const Shape& shape() const;

 private:
  friend Instance;
  friend class Program;

  Slot(const detail::runtime::Handle& linked, std::uint32_t member) : linked_{linked}, member_{member} {}

  detail::runtime::Handle linked_;
  std::uint32_t member_;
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
  using LoadOptions = detail::runtime::ProgramLoadOptions;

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
  WICK_LAZY Status try_save(const detail::FilePath& path, const SaveOptions& options = {}) const {
    return write(options, &path, nullptr);
  }
#ifdef __cpp_exceptions
  WICK_LAZY void save(const detail::FilePath& path, const SaveOptions& options = {}) const {
    detail::raise_if_failed(try_save(path, options));
  }
  /// What `save` would write, aligned for `from_bytes`.
  WICK_LAZY std::vector<unsigned char> to_bytes(const SaveOptions& options = {}) const {
    std::vector<unsigned char> bytes;
    detail::raise_if_failed(write(options, nullptr, &bytes));
    return bytes;
  }
#endif

  /// The same program for smaller inputs, whose instances need less memory: `with_bounds({dim("tokens", 64)})`. It
  /// shares the weights, but packs them anew. Allocates.
  WICK_LAZY_DECL Result<Program> with_bounds(std::span<const Dimension> bounds) const;
  WICK_LAZY_DECL Result<Program> with_bounds(std::initializer_list<Dimension> bounds) const;

  /// What was saved under that key. It is valid while the program lives.
  WICK_LAZY_DECL std::optional<std::string_view> metadata(std::string_view key) const;
  /// Every key with its value, by rising key. Allocates.
  WICK_LAZY_DECL std::vector<std::pair<std::string_view, std::string_view>> metadata() const;

  /// The method of that name, or a failure that lists the names.
  WICK_LAZY_DECL Result<Method> method(std::string_view name) const;
  /// In the order in which they were compiled. Allocates.
  WICK_DECL std::vector<Method> methods() const;

  /// The slot at a path such as `amp.drive`, or a failure that lists the paths.
  WICK_LAZY_DECL Result<Slot> slot(std::string_view path) const;
  /// In the order of the module tree. Allocates.
  WICK_DECL std::vector<Slot> slots() const;

  /// The module tree, parents first. Allocates.
  WICK_LAZY_DECL std::vector<Member> members() const;

  /// The reflected structs that the methods take or give, each once. Allocates.
  WICK_LAZY_DECL std::vector<Class> classes() const;

  /// True if no call of an instance allocates, locks, throws or enters the system. A call of C++ ends that promise,
  /// and so does printing.
  WICK_DECL bool realtime() const;

  /// The memory that each instance has for inputs, temporaries and outputs. Its slots are not counted.
  WICK_DECL std::size_t arena_bytes() const;

  /// For a loaded program: the least `LoadOptions::memory` with which the same call succeeds in this build.
  WICK_DECL std::size_t required_bytes() const;

 private:
  friend detail::runtime::Access;
  friend Instance;

  explicit Program(const detail::runtime::Handle& linked) : linked_{linked} {}

  WICK_LAZY_DECL Status write(const SaveOptions& options, const detail::FilePath* path,
                              std::vector<unsigned char>* bytes) const;

  detail::runtime::Handle linked_;
};

/// The built-in operators that the program uses, which is all that a selective build needs to load it.
WICK_LAZY_DECL Selection operators_of(const Program& program);

/// The bytecode as text: each method's signature, slots, operators and instructions.
WICK_LAZY_DECL std::string disassemble(const Program& program);

/// The text of a header that defines these constants in the namespace `name`, which must be an identifier:
///
///   file            the bytes of a saved program, aligned for `Program::from_bytes`
///   operators       its `Selection`, for `only`
///   program_bytes   enough `LoadOptions::memory`, and
///   instance_bytes  enough `Instance::Options::memory`, for one thread and the portable instruction set
///
/// It loads the file with `options` to learn these, and fails if that does. The sizes hold for a load with the same
/// options, by this version of wick, on a CPU whose pointers are no wider than this one's. Allocates.
WICK_LAZY_DECL Result<std::string> to_header(std::span<const unsigned char> file, std::string_view name,
                                             const Program::LoadOptions& options = {});

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Program& program) {
  return stream << disassemble(program);
}

}  // namespace wick
