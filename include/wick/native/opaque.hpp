// Opaque: a native C++ object as a member of a module. Its calls are recorded, and never traced through.
#pragma once

#include <wick/native/fake_run.hpp>

namespace wick {
namespace detail {

template <Literal Method, bool Holds>
concept method_that_is_not_const_is_called_on_an_object_that_is_not_const = Holds;
template <Literal Method, bool Holds>
concept native_method_gets_one_fitting_argument_for_each_parameter = Holds;

/// What a caller may pass for a parameter: a number may be one that is known only when the program runs.
template <class Parameter>
using Passed = std::conditional_t<Arithmetic<Parameter>, Scalar, Parameter>;

/// The part of `Opaque` that does not depend on the class.
class AnyOpaque : public ErasedMember {
 public:
  static constexpr MemberKind wick_kind = MemberKind::opaque;

  explicit AnyOpaque(const Ref<NativeObject>& object) : start_{object}, object_{object->copy()} {}
  AnyOpaque(const AnyOpaque& other)
      : ErasedMember{other},
        start_{other.start_},
        object_{other.object_->copy()},
        fake_{other.fake_},
        is_withheld_{other.is_withheld_} {}
  AnyOpaque& operator=(const AnyOpaque& other) {
    if (context.tracer) raise_at({"assign"}, "a native object cannot be assigned while it is being traced");
    if (this == &other || context.is_dry) return *this;
    take(other.reachable());
    start_ = other.start_;
    fake_ = other.fake_;
    return *this;
  }
  virtual ~AnyOpaque() = default;

  // The library's own access, as free functions so that the names of a class's methods cannot hide them.

  friend NativeObject& object_of(const AnyOpaque& member) { return *member.object_; }
  friend void replace_object(AnyOpaque& member, const Ref<NativeObject>& object) { member.object_ = object; }
  /// Makes every use an error, in a copy of a module whose object is not the one that the program calls.
  friend void withhold(AnyOpaque& member) { member.is_withheld_ = true; }
  friend void choose_fake(AnyOpaque& member, const FakeRegistry& fakes) {
    const ClassDescription& description = member.object_->description();
    const auto* fake = static_cast<const RegisteredFake*>(fakes.find(description.name));
    if (!fake) return;
    if (*fake->real != description)
      raise(description.name, " names two classes: its fake is for ", fake->real->type_name, ", not for ",
            description.type_name);
    member.fake_ = std::make_shared<const RegisteredFake>(*fake);
  }

 protected:
  template <class C, class Method, class Self, class... Arguments>
  static auto wick_call(Self& self, const Arguments&... arguments) {
    using Declared = NativeMethod<C, Method>;
    using Tuple = mp::mp_rename<mp::mp_transform<Passed, typename Declared::Parameters>, std::tuple>;
    using Result = Symbolic<typename Declared::Result>;
    constexpr bool fits = sizeof...(Arguments) == std::tuple_size_v<Tuple> &&  //
                          std::is_constructible_v<Tuple, const Arguments&...>;
    constexpr bool may_call = !std::is_const_v<Self> || is_const_method<typename Declared::Pointer>;
    static_assert(native_method_gets_one_fitting_argument_for_each_parameter<Method::name, fits>);
    static_assert(method_that_is_not_const_is_called_on_an_object_that_is_not_const<Method::name, may_call>);
    Leaves results;
    if constexpr (fits) {
      const AnyOpaque& member = self;
      const auto& [name, schema] = class_description<C>().methods[mp::mp_find<typename C::wick_methods, Method>{}];
      const CalledMethod method{name, schema, &number_types_of<typename Declared::Result>};
      const Tuple passed(arguments...);
      const Leaves leaves = Leaves{}.add(passed);
      if (context.tracer) results = member.record(method, leaves, constants_among(passed));
      else results = member.run(method, leaves);
      if (context.observer && !context.tracer)
        context.observer->left("the call of ", method.name, leaves.tensors, results.tensors, {});
    }
    if constexpr (!std::is_void_v<Result>) return LeafReader{results}.read<Result>();
  }

  NativeObject& wick_object() const {
    if (context.tracer)
      raise_at({},
               "a native object cannot be reached while it is being traced: list the method in WICK_CLASS, and "
               "call it with '.' on the wick::Opaque");
    return reachable();
  }

 private:
  void add_to(TreeBuilder& builder, const Step& step) const override {
    const ClassDescription& description = object_->description();
    builder.add_closed(step, wick_kind, description.name, description.type_id, *this);
  }
  void set_training(bool /*mode*/) override {}
  void initialize_weights(Random& /*random*/) override {}
  void reset_contents() override { take(*start_); }
  AnyOpaque* opaque() override { return this; }

  template <class T>
  static Pool<Tensor> constants_among(const T& arguments) {
    Pool<Tensor> constants;
    const auto add = [&]<class Leaf>(const Leaf& leaf) {
      constants.push({});
      if constexpr (!TensorLike<Leaf>) {
        if (const Scalar& scalar = leaf; !scalar.is_symbolic())
          constants.back() = make_filled({scalar.dtype()}, number_of(scalar));
      }
    };
    for_each_leaf(arguments, add, [](int) {});
    return constants;
  }

  void take(const NativeObject& object) { object_ = object.copy(); }

  NativeObject& reachable() const {
    if (is_withheld_)
      raise("a host method cannot use a native object: call that from traced code, and pass the result");
    return *object_;
  }

  Leaves run(const CalledMethod& method, const Leaves& arguments) const {
    std::string cause = "the arguments do not fit " + method.schema;
    try {
      // A dry run only asks for types, and must leave the object as it is.
      const Ref<NativeObject> object = context.is_dry ? reachable().copy() : Ref<NativeObject>::share(&reachable());
      if (std::optional<Leaves> results = object->invoke(method.name, arguments)) return std::move(*results);
    } catch (const std::exception& error) {
      cause = error.what();
    }
    throw Failure{{.path = {},
                   .origin = {method.name},
                   .cause = cause,
                   .subject = static_cast<const ErasedMember*>(this),
                   .class_id = object_->description().type_id}};
  }

  Leaves record(const CalledMethod& method, const Leaves& arguments, const Pool<Tensor>& constants) const {
    auto& tracer = static_cast<Tracer&>(*context.tracer);
    const ClassDescription& description = object_->description();
    const ErasedMember* address = this;
    const Origin origin{method.name};
    const ModuleScope scope{&tracer, address, description.type_id, method.name, {}};
    const int member = tracer.member_at(address, description.type_id);
    if (member < 0) raise_at(origin, copied_receiver_cause);
    const Pool<Value> operands = values_of(tracer, arguments.tensors, origin);
    const FakeRun::Results results = ask_fake(tracer, method, arguments, constants);
    const Pool<i64> attributes = native_attributes(arguments, results.layout);
    return {record_call(tracer, member, method.name, operands, attributes, results.types, origin), results.layout};
  }

  FakeRun::Results ask_fake(Tracer& tracer, const CalledMethod& method, const Leaves& arguments,
                            const Pool<Tensor>& constants) const {
    const ClassDescription& real = object_->description();
    Text cause;
    if (!fake_) {
      cause.write(real.name, " has no fake to trace in its place: call fakes.add<", real.type_name,
                  ", Fake>() on a wick::FakeRegistry, and pass that after the specs");
    } else if (ranges::count(fake_->methods, method.name) == 0) {
      cause.write(fake_->type_name, ", the fake of ", real.name, ", has no method ", method.schema);
    } else {
      try {
        if (!run_ || !run_->belongs_to(tracer)) run_ = std::make_unique<FakeRun>(tracer);
        return run_->call(tracer, *fake_, *object_, method, arguments, constants);
      } catch (const std::exception& error) {
        cause.write(fake_->type_name, ", the fake of ", real.name, ": ", error.what());
      }
    }
    raise_at({method.name}, cause.view());
  }

  Ref<NativeObject> start_;  ///< Never changed, so copies share it.
  Ref<NativeObject> object_;
  std::shared_ptr<const RegisteredFake> fake_;
  mutable std::unique_ptr<FakeRun> run_;  ///< Only in a tracer's copy.
  bool is_withheld_ = false;
};

/// Calls `function(member, opaque)` for each native object in the tree.
template <class Function>
void for_each_opaque(const Tree& tree, Function function) {
  for (int member = 0; member < tree.sites.size(); ++member)
    if (tree.type.members[member].kind == MemberKind::opaque) function(member, *tree.sites[member].erased->opaque());
}

}  // namespace detail

/// Holds an object of a class that has a WICK_CLASS, and offers the listed methods: `buffer.push(x)`. A number comes
/// back as a `Scalar`.
///
/// Eagerly a call just runs. While tracing it runs the class's fake, and is recorded as an effect. A program then makes
/// it on the instance's own copy of the object. `wick::reset` puts back the object that the holder was made from.
template <detail::Native C>
class Opaque final : public C::template WickCalls<detail::AnyOpaque> {
 public:
  Opaque()
    requires std::default_initializable<C>
      : Opaque{C()} {}
  Opaque(C object) : Calls{detail::Ref<detail::NativeObject>{new Holder{std::move(object)}}} {}

  /// The object itself, until the holder is next assigned, reset or given an instance's state. It is an error while
  /// tracing, where what it says would be baked in.
  C& operator*() { return static_cast<Holder&>(this->wick_object()).object; }
  const C& operator*() const { return static_cast<const Holder&>(this->wick_object()).object; }
  C* operator->() { return std::addressof(**this); }
  const C* operator->() const { return std::addressof(**this); }

 private:
  using Calls = typename C::template WickCalls<detail::AnyOpaque>;
  using Holder = detail::NativeHolder<C>;
};

/// A copy of `module` whose native objects know their fakes, also behind interfaces. Anything that traces can take it.
template <class M>
std::decay_t<M> with_fakes(const M& module, const FakeRegistry& fakes) {
  std::decay_t<M> copy = module;
  detail::for_each_opaque(detail::tree_of(copy, detail::Reach::behind_interfaces),
                          [&](int, detail::AnyOpaque& member) { choose_fake(member, fakes); });
  return copy;
}

}  // namespace wick
