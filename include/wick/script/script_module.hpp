// ScriptModule: a module tree as data, with its weights and the graphs of its methods.
#pragma once

#include <string>
#include <vector>

#include <wick/compile/call_signature.hpp>
#include <wick/compile/compile.hpp>
#include <wick/compile/run.hpp>
#include <wick/core/box.hpp>
#include <wick/module/macros.hpp>
#include <wick/runtime/made_once.hpp>

namespace wick {

class ScriptModule;

namespace detail {

struct ScriptNode;
WICK_DECL ScriptNode& node_of(const ScriptModule& module);

struct RunTables;
/// They are made on first use, and last until the module is moved or assigned.
WICK_DECL const RunTables& run_tables_of(const ScriptModule& module);

WICK_HIDDEN inline constexpr std::string_view const_call_cause =
    "this method changes the module, so it cannot be called through const";

/// A member that scripts itself.
class ScriptableMember : public ErasedMember {
 public:
  /// `calls` are those that its parent's graphs make of it.
  virtual ScriptModule scripted(Span<const CallSignature> calls) const = 0;

  /// Whether the call that is under way began without const. One that is traced, or only asks for types, writes
  /// nothing.
  friend bool may_write(const ScriptableMember& member) {
    return context.tracer || context.is_dry || MutableCall::covers(&member);
  }

 protected:
  ~ScriptableMember() = default;
};

/// A copy of the C++ module at an address, for what only C++ can do: host methods, properties, calls of children.
struct Source {
  const void* address = nullptr;
  std::uint64_t class_id = 0;
  Ref<AnyModule> copy{};
};

/// What `ScriptModule::get` is asked for. The numbers are in the order of `category`.
enum class Asked : std::uint8_t { flag, integer, real, tensor, other };

template <class T>
constexpr Asked asked_for() {
  if constexpr (std::is_same_v<T, bool>) return Asked::flag;
  else if constexpr (std::is_integral_v<T>) return Asked::integer;
  else if constexpr (ScalarLike<T>) return Asked::real;
  else return std::is_same_v<T, Tensor> ? Asked::tensor : Asked::other;
}

WICK_LAZY_DECL Leaves run_method(const ScriptModule& module, std::optional<std::string_view> name,
                                 const RunArguments& arguments, bool wants_results);

/// It makes the checks of `check_methods`.
WICK_LAZY_DECL ScriptModule make_script_module(const Tree& tree, Span<const Source> sources, List<Graph> methods);

}  // namespace detail

/// The program of a scripted module. It shares the weights, and does not change when the module later does.
WICK_LAZY_DECL Program lower(const ScriptModule& module, const CompileOptions& options = {});

/// What `script` makes of a module, and of each of its members. It shares the module's weights and outlives it.
///
/// It is a module itself: it can be called, traced, loaded, saved, copied, and held by another. A path has dots between
/// its steps, and a wrong one is an error that lists the right ones.
class ScriptModule final : public detail::ScriptableMember {
 public:
  WICK_MODULE(ScriptModule, ignore(ScriptModule));

  WICK_DECL explicit ScriptModule(detail::ScriptNode node);
  WICK_DECL ScriptModule(const ScriptModule& other);
  WICK_DECL ScriptModule& operator=(const ScriptModule& other);
  WICK_DECL ScriptModule(ScriptModule&& other) noexcept;
  WICK_DECL ScriptModule& operator=(ScriptModule&& other) noexcept;
  WICK_DECL ~ScriptModule();

  WICK_DECL ConcreteType type() const;
  WICK_DECL MemberKind kind() const;
  /// What its parent calls it.
  WICK_DECL const std::string& name() const;

  // Its members, in order. Those of a list are named by their positions, and a negative one counts from the end.

  WICK_DECL std::size_t size() const;
  WICK_DECL std::vector<std::string> names() const;
  WICK_DECL bool contains(std::string_view path) const;
  WICK_DECL const ScriptModule& operator[](std::string_view path) const;
  WICK_DECL const ScriptModule& operator[](std::int64_t index) const;
  WICK_DECL const ScriptModule* begin() const;
  WICK_DECL const ScriptModule* end() const;

  /// A parameter, buffer or state as a `Tensor`; an attribute or a constant as a number or a `std::string`; or what a
  /// property's getter gives.
  template <class T = Tensor>
  T get(std::string_view path) const {
    if constexpr (std::is_same_v<T, std::string>) return text_at(path);
    else return detail::read_results<T>(value_at(path, detail::asked_for<T>()));
  }

  /// Sets any of those but a constant. A tensor keeps its type. The next call, and the next `lower`, see the change.
  template <class T>
  void set(std::string_view path, const T& value) {
    detail::RunArguments given;
    if constexpr (!detail::String<T>) given.add(value);
    assign(path, given);
  }

  /// Those that were compiled, in the order in which they were asked for. For a child, those that it can run.
  WICK_DECL std::vector<std::string> method_names() const;
  /// It is an error, which lists the names, if there is no such method.
  WICK_DECL const Graph& graph(std::string_view method = "forward") const;

  /// Runs a method at once, or records it if its caller is being traced. A first argument that is text names it.
  /// A method that writes is an error on a const module. A child, which is only ever given as const, may write.
  template <class R = Tensor, class... Arguments>
  R run(const Arguments&... arguments) const {
    return detail::run_on<R>(*this, arguments...);
  }
  template <class R = Tensor, class... Arguments>
  R run(const Arguments&... arguments) {
    detail::MutableCall call{*this};  // NOLINT(misc-const-correctness): the context changes it.
    return detail::run_on<R>(*this, arguments...);
  }
  template <class... Arguments>
  Tensor forward(const Arguments&... arguments) {
    return run("forward", arguments...);
  }
  template <class... Arguments>
  Tensor forward(const Arguments&... arguments) const {
    return run("forward", arguments...);
  }

 private:
  WICK_DECL void add_to(detail::TreeBuilder& builder, const detail::PathStep& step) const override;
  WICK_DECL void set_training(bool mode) override;
  WICK_DECL void initialize_weights(Random& random) override;
  WICK_DECL void reset_contents() override;
  WICK_DECL void seed_contents(std::uint64_t seed) override;
  WICK_DECL detail::AnyOpaque* opaque() override;
  WICK_DECL ScriptModule scripted(detail::Span<const detail::CallSignature> calls) const override;

  friend detail::ScriptNode& detail::node_of(const ScriptModule& module);
  friend const detail::RunTables& detail::run_tables_of(const ScriptModule& module);

  WICK_LAZY_DECL detail::Leaves value_at(std::string_view path, detail::Asked asked) const;
  WICK_LAZY_DECL std::string text_at(std::string_view path) const;
  WICK_LAZY_DECL void assign(std::string_view path, const detail::RunArguments& value);

  detail::Box<detail::ScriptNode> node_;
  /// They hold this object's address, so they never pass to another.
  std::optional<detail::runtime::MadeOnce> run_tables_{std::in_place};
};

}  // namespace wick
