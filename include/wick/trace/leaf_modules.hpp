// Tracing that keeps some calls as one node: leaf modules, and the construction of structs that ask for it.
#pragma once

#include <functional>

#include <wick/trace/group.hpp>
#include <wick/trace/trace.hpp>

namespace wick {

/// What a `Tracer`'s predicate is told of a module.
class ModuleInfo {
 public:
  explicit ModuleInfo(const detail::MemberRecord& record) : record_{record} {}

  std::string_view class_name() const { return record_.class_name; }
  /// True if its class is exactly `M`.
  template <Module M>
  bool is() const {
    return record_.class_id == detail::type_id<M>;
  }
  /// True for the classes of `wick::nn` but `Sequential`, and not for a class that derives from one.
  bool is_layer() const {
    return class_name().starts_with("wick::nn::") && !class_name().starts_with("wick::nn::Sequential<");
  }

 private:
  const detail::MemberRecord& record_;
};

namespace detail {

using LeafPredicate = std::function<bool(const ModuleInfo&, std::string_view)>;

WICK_LAZY class LeafModules final : public Group<> {
 public:
  explicit LeafModules(const LeafPredicate& predicate) : predicate_{predicate} {}

  bool is_leaf(Handler& handler) override {
    auto& tracer = static_cast<GraphTracer&>(handler);
    const Ir& ir = tracer.ir();
    // A module that is not in the tree has its caller's member, and no path by which to call it.
    const FrameRecord& frame = ir.frames[tracer.frame()];
    if (is_open() || frame.member == ir.frames[frame.parent].member) return false;
    const ModuleInfo module{ir.module.members[frame.member]};
    return predicate_ ? predicate_(module, ir.module.path(frame.member).view()) : module.is_layer();
  }

 private:
  const LeafPredicate& predicate_;
};

}  // namespace detail

/// Traces as `wick::trace` does, but a call of a *leaf* module is one `call_module` node. Lowering inlines it.
struct Tracer {
  /// Given a module and its path. Without one, the leaves are the modules for which `is_layer()` holds.
  detail::LeafPredicate is_leaf{};

  template <class M, class... Specs>
  Graph trace(const M& module, const Specs&... specs) const {
    const auto request = detail::request_for(specs...);
    detail::LeafModules<> groups{is_leaf};
    return detail::trace_copy<decltype(detail::choose_method<std::decay_t<M>>(request))>(module, request.specs,
                                                                                         &groups);
  }
};

/// `S{arguments...}`. If `S` is a reflected struct with `static constexpr bool wick_traced_construction = true`, and an
/// argument is symbolic, a trace records that as one node, whose results are the fields.
template <class S, class... Arguments>
constexpr S construct(const Arguments&... arguments) {
  const auto build = [](const auto&... given) { return S{given...}; };
  if constexpr (requires { requires S::wick_traced_construction; }) {
    static_assert(detail::Record<S>, "a struct whose construction is traced needs BOOST_HANA_DEFINE_STRUCT");
    return detail::call_as_group(detail::unqualified_name<S>(), build, arguments...);
  } else {
    return build(arguments...);
  }
}

}  // namespace wick
