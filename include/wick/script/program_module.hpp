// ProgramModule: a finished program as the child of a new module.
#pragma once

#include <wick/script/script_module.hpp>

namespace wick {

class ProgramModule;

namespace detail {

/// Unless the module `is_mutable`, the call runs on a copy of its instance, and it is an error for that to change.
WICK_LAZY_DECL Leaves run_program(const ProgramModule& module, bool is_mutable, std::optional<std::string_view> name,
                                  const RunArguments& arguments, bool wants_results);

}  // namespace detail

/// Eagerly it runs an instance of its own. Compiling its parent links its bytecode in, with its states at their start
/// and its attributes as they are.
class ProgramModule final : public detail::ScriptableMember {
 public:
  static constexpr MemberKind wick_kind = MemberKind::interface;

  explicit ProgramModule(const Program& program) : instance_{program} {}
  ProgramModule(const ProgramModule& other) : ScriptableMember{other}, instance_{other.instance_.clone()} {}
  ProgramModule& operator=(const ProgramModule& other) {
    if (detail::may_assign("a ProgramModule") && this != &other) instance_ = other.instance_.clone();
    return *this;
  }

  const Program& program() const { return instance_.program(); }

  /// As `Instance::run`. Through const, a method that writes is an error.
  template <class R = Tensor, class... Arguments>
  R run(const Arguments&... arguments) const {
    return detail::run_on<R>(*this, arguments...);
  }
  template <class... Arguments>
  Tensor operator()(const Arguments&... arguments) const {
    return run(arguments...);
  }
  template <class R = Tensor, class... Arguments>
  R run(const Arguments&... arguments) {
    detail::MutableCall call{*this};  // NOLINT(misc-const-correctness): the context changes it.
    return detail::run_on<R>(*this, arguments...);
  }
  template <class... Arguments>
  Tensor operator()(const Arguments&... arguments) {
    return run(arguments...);
  }

 private:
  WICK_DECL void add_to(detail::TreeBuilder& builder, const detail::PathStep& step) const override;
  WICK_DECL void set_training(bool mode) override;
  void reset_contents() override { instance_.reset(); }
  WICK_DECL void seed_contents(std::uint64_t seed) override;
  WICK_DECL ScriptModule scripted(detail::Span<const detail::CallSignature> calls) const override;

  WICK_LAZY friend detail::Leaves run_method(const ProgramModule& module, std::optional<std::string_view> name,
                                             const detail::RunArguments& arguments, bool wants_results) {
    return detail::run_program(module, may_write(module), name, arguments, wants_results);
  }
  friend const Instance& instance_of(const ProgramModule& module) { return module.instance_; }
  WICK_LAZY_DECL friend detail::Leaves detail::run_program(const ProgramModule&, bool, std::optional<std::string_view>,
                                                           const detail::RunArguments&, bool);

  mutable Instance instance_;
};

}  // namespace wick
