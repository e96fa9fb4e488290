// The part of an interface that does not depend on its C++ types.
#pragma once

#include <wick/script/script_module.hpp>

namespace wick::detail {

/// A module with its stand-ins in place, and the sources of that very object.
struct PreparedModule {
  Ref<AnyModule> module;
  std::vector<Source> sources;
};

class AnyInterface : public ScriptableMember {
 public:
  static constexpr MemberKind wick_kind = MemberKind::interface;
  using Prepare = PreparedModule (*)(const AnyModule&);

  AnyInterface(const char* class_name, std::uint64_t class_id, Ref<AnyModule> module, Prepare prepare)
      : class_name_{class_name}, class_id_{class_id}, module_{std::move(module)}, prepare_{prepare} {}
  AnyInterface(const AnyInterface& other)
      : ScriptableMember{other},
        class_name_{other.class_name_},
        class_id_{other.class_id_},
        module_{other.module_->clone()},
        prepare_{other.prepare_} {}
  AnyInterface& operator=(const AnyInterface& other) {
    if (context.tracer) raise_at({"assign"}, "an interface cannot be assigned while it is being traced");
    if (this != &other) module_ = other.module_->clone();
    prepare_ = other.prepare_;
    return *this;
  }

  const char* class_name() const { return class_name_; }
  /// Runs a method at once, or records a call of it.
  WICK_DECL Leaves call_erased(const char* method, const Leaves& arguments) const;
  /// What is behind the interface, with a graph for each call.
  WICK_DECL ScriptModule implementation_for(Span<const CallSignature> calls) const;

  WICK_DECL void add_to(TreeBuilder& builder, const Step& step) const override;
  void set_training(bool mode) override { module_->set_training(mode); }
  void initialize_weights(Random& random) override { module_->initialize_weights(random); }
  WICK_DECL ScriptModule scripted(Span<const CallSignature> calls) const override;

 protected:
  ~AnyInterface() = default;

 private:
  const char* class_name_;
  std::uint64_t class_id_;
  Ref<AnyModule> module_;
  Prepare prepare_;
};

WICK_DECL void swap_in(ScriptModule& module, std::string_view path, const AnyInterface& child);
WICK_DECL void swap_in(Instance& instance, std::string_view path, const AnyInterface& child,
                       const CompileOptions& options);
WICK_DECL Program swapped(const Program& program, std::string_view path, const AnyInterface& child,
                          const CompileOptions& options);

}  // namespace wick::detail
