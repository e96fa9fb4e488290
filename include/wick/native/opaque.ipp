// Calling a native object, tracing its fake in its place, and the registry of fakes.
#pragma once

#include <wick/native/opaque.hpp>

namespace wick {
namespace detail {

/// The name of the method that a fake's own tracer is tracing. No C++ method has it.
inline constexpr char fake_trace_name[] = "<fake>";

/// A fake for the length of one trace. It runs under a tracer of its own, whose graph is thrown away. So it can compute
/// on shapes and keep tensors between calls, and only the types of its results reach the real graph.
WICK_LAZY class FakeRun final : public Shared {
 public:
  /// It changes the thread's context, which the caller restores.
  FakeRun(const GraphTracer& outer, const RegisteredFake& fake, const NativeObject& real)
      : outer_{outer.link}, fake_{fake.make(real, tracer_)} {}

  bool belongs_to(const GraphTracer& outer) const { return outer_.get() == outer.link.get(); }

  /// Returns the layout of the results, and sets their `types`. A dynamic size has only its bound, since it may differ
  /// from that of any argument on a later run.
  Pool<int> call(GraphTracer& outer, const CalledMethod& method, const Leaves& arguments, const Pool<Tensor>& constants,
                 Types& types) {
    follow_branches(outer);
    Leaves given{constants, arguments.layout};
    for (int index = 0; index < constants.size(); ++index)
      if (!constants[index].defined())
        given.tensors[index] = tracer_.input_like(bounded_type(arguments.tensors[index]));

    const TracerSwitch traced{&tracer_};
    const std::optional<Leaves> faked = fake_->call(method.name, given);
    if (!faked) raise("its parameters do not fit ", method.schema);
    types = method.result_types(*faked, method.schema);
    return faked->layout;
  }

 private:
  /// Both branches of a `cond` are traced, but only one will run, so the second starts from the fake that the first
  /// did.
  void follow_branches(GraphTracer& outer) {
    const Pool<Region> open = outer.recorder.open_branches();
    before_.resize(outer.ir().regions.size());
    for (const Region branch : open) {
      if (before_[branch]) continue;
      const Region other = offset(branch, -1);
      if (before_[other] && ranges::count(open, other) == 0 && outer.ir().regions[other].owner == Node::none)
        fake_ = before_[other];
      before_[branch] = fake_->clone();
    }
  }

  Ref<Link> outer_;
  GraphTracer tracer_{tree_of(nullptr), fake_trace_name};
  Ref<AnyModule> fake_;
  Pool<Ref<AnyModule>, Region> before_;
};

WICK_DECL Pool<Tensor> NativeObject::answer(std::string_view method, Span<const i64> attributes,
                                            const Pool<Tensor>& operands, const Types& declared) {
  if (attributes.empty() || attributes[0] < 0 || attributes[0] >= std::ssize(attributes))
    raise("the call is malformed");
  const auto split = static_cast<std::size_t>(attributes[0]);
  std::optional<Leaves> given = invoke(method, {operands, pool_of<int>(attributes.subspan(1, split))});
  if (!given) raise(description().name, " has no such method that takes these arguments");
  if (!ranges::equal(given->layout, attributes.subspan(1 + split)) || given->tensors.size() != declared.size())
    raise("the result differs from the fake's in the length of a vector or the presence of an optional");
  for (int index = 0; Tensor & result : given->tensors) {
    const Type& type = declared[index++];
    result = as_declared(result, type);
    if (!result.defined()) raise(undefined_cause);
    if (!type.admits(content_of(result).type))
      raise("the object gives ", content_of(result).type, " where its fake gave ", type,
            "; if a size can change, have the fake give wick::unknown_size(bound)");
  }
  return std::move(given->tensors);
}

WICK_DECL Ref<HostObject> NativeObject::clone() const noexcept {
  try {
    return Ref<HostObject>::share(copy().get());
  } catch (...) {
    return {};
  }
}

WICK_DECL bool NativeObject::call(HostCall& call) noexcept {
  return report_exceptions(*call.error, [&] {
    Pool<Tensor> operands;
    for (const View& input : call.inputs) operands.push(make_tensor(input));
    Types declared;
    for (std::size_t index = 0; index < call.result_count; ++index) declared.push(call.declared(index));
    for (std::size_t index = 0; const Tensor& result : answer(call.method, call.attributes, operands, declared))
      if (!call.give(index++, result.view())) return false;
    return true;
  });
}

WICK_DECL AnyOpaque& AnyOpaque::operator=(const AnyOpaque& other) {
  if (!may_assign("a native object") || this == &other) return *this;
  object_ = other.reachable().copy();
  start_ = other.start_;
  fake_ = other.fake_;
  return *this;
}

WICK_DECL NativeObject& AnyOpaque::wick_object() const {
  if (context.tracer)
    raise_at({},
             "a native object cannot be reached while it is being traced: list the method in WICK_CLASS, and "
             "call it with '.' on the wick::Opaque");
  return reachable();
}

WICK_DECL void AnyOpaque::add_to(TreeBuilder& builder, const PathStep& step) const {
  builder.open(step, wick_kind, object_->description().name, object_->description().type_id, *this);
  builder.close();
}

WICK_LAZY_DECL Leaves AnyOpaque::run(const CalledMethod& method, const Leaves& arguments) const {
  std::optional<Leaves> results;
  try {
    results = object_to_call(*this)->invoke(method.name, arguments);
    if (!results) raise("the arguments do not fit ", method.schema);
  } catch (const std::exception& error) {
    throw Failure{{.path = {},
                   .origin = {method.name},
                   .cause = error.what(),
                   .subject = static_cast<const ErasedMember*>(this),
                   .class_id = object_->description().type_id}};
  }
  if (context.observer) context.observer->left("the call of ", method.name, arguments.tensors, results->tensors, {});
  return std::move(*results);
}

/// The call's attributes are the length of its arguments' layout, that layout, and then its results'.
WICK_LAZY_DECL Leaves AnyOpaque::record(const CalledMethod& method, const Leaves& arguments,
                                        const Pool<Tensor>& constants) const {
  GraphTracer& tracer = *current_tracer();
  const ClassDescription& real = object_->description();
  const Origin origin{method.name};
  const MemberCall call{tracer, *this, real.type_id, method.name, origin};
  const Pool<Value> operands = tracer.values_of(arguments.tensors, origin);
  if (!fake_)
    reject(Symbol{}, origin, real.name, " has no fake to trace in its place: call fakes.add<", real.type_name,
           ", Fake>() on a wick::FakeRegistry, and pass that after the specs");
  if (ranges::count(fake_->methods, method.name) == 0)
    reject(Symbol{}, origin, fake_->type_name, ", the fake of ", real.name, ", has no method ", method.schema);
  Types types;
  Pool<int> layout;
  try {
    if (!run_ || !static_cast<FakeRun<>&>(*run_).belongs_to(tracer)) {
      const TracerSwitch restore{nullptr};
      run_ = Ref<Shared>{new FakeRun<>{tracer, *fake_, *object_}};
    }
    layout = static_cast<FakeRun<>&>(*run_).call(tracer, method, arguments, constants, types);
  } catch (const std::exception& error) {
    reject(Symbol{}, origin, fake_->type_name, ", the fake of ", real.name, ": ", error.what());
  }
  Pool<i64> attributes{1, arguments.layout.size()};
  for (const int length : arguments.layout) attributes.push(length);
  for (const int length : layout) attributes.push(length);
  return {record_call(tracer, call.member, method.name, operands, attributes, types, origin), layout};
}

WICK_LAZY_DECL void choose_fakes(const Tree& tree, const FakeRegistry& fakes) {
  for_each_opaque(tree, [&](int, AnyOpaque& member) {
    const ClassDescription& real = member.object_->description();
    RegisteredFake* fake = entry_of(fakes, real.name);
    if (!fake) return;
    if (*fake->real != real)
      raise(real.name, " names two classes: its fake is for ", fake->real->type_name, ", not for ", real.type_name);
    member.fake_ = Ref<RegisteredFake>::share(fake);
  });
}

}  // namespace detail

WICK_LAZY_DECL void FakeRegistry::remove(std::string_view name) {
  if (const FakeClass* found = find(name)) fakes_.erase_if([found](const auto& fake) { return fake.get() == found; });
  else warnings_.warn("no fake is registered for ", name, ", so none is removed");
}

WICK_LAZY_DECL void FakeRegistry::insert(const detail::Ref<detail::RegisteredFake>& fake) {
  const char* name = fake->real->name;
  if (const FakeClass* old = find(name))
    warnings_.warn(name, " already has the fake ", old->type_name, ", which ", fake->type_name, " replaces");
  for (const NativeClass::Method& method : fake->real->methods)
    if (detail::ranges::count(fake->methods, method.name) == 0)
      warnings_.warn(fake->type_name, ", the fake of ", name, ", has no single public method ", method.name,
                     ", so a call of that cannot be traced");
  if (contains(name)) remove(name);
  fakes_.push_back(fake);
}

WICK_DECL Size unknown_size(std::int64_t bound) {
  detail::GraphTracer* tracer = detail::current_tracer();
  if (!tracer || std::string_view{tracer->ir().frames[0].method} != detail::fake_trace_name)
    detail::raise_at({"unknown_size"}, "it can be called only in a method of a fake");
  return to_size(tracer->input_like({DType::i64}), bound);
}

}  // namespace wick
