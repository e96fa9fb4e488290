// Opaque: a native C++ object as a member of a module. Its calls are recorded, and never traced through.
#pragma once

#include <wick/native/fakes.hpp>

namespace wick {
namespace detail {

template <Literal Method, bool Holds>
concept method_that_is_not_const_is_called_on_an_object_that_is_not_const = Holds;
template <Literal Method, bool Holds>
concept native_method_gets_one_fitting_argument_for_each_parameter = Holds;

/// What a caller may pass for a parameter: a number may be one that is known only when the program runs.
template <class Parameter>
using Passed = std::conditional_t<Arithmetic<Parameter>, Scalar, Parameter>;

/// Gives each native object in the tree its fake, if there is one.
WICK_LAZY_DECL void choose_fakes(const Tree& tree, const FakeRegistry& fakes);

/// The part of `Opaque` that does not depend on the class.
class AnyOpaque : public ErasedMember {
 public:
  static constexpr MemberKind wick_kind = MemberKind::opaque;

  explicit AnyOpaque(const Ref<NativeObject>& object) : start_{object}, object_{object->copy()} {}
  AnyOpaque(const AnyOpaque& other)
      : ErasedMember{other}, start_{other.start_}, object_{other.object_->copy()}, fake_{other.fake_} {}
  WICK_DECL AnyOpaque& operator=(const AnyOpaque& other);
  virtual ~AnyOpaque() = default;

  // The library's own access, as free functions so that the names of a class's methods cannot hide them.

  friend NativeObject& object_of(const AnyOpaque& member) { return *member.object_; }
  friend void replace_object(AnyOpaque& member, const Ref<NativeObject>& object) { member.object_ = object; }
  /// A dry run only asks for types, and must leave the object as it is.
  friend Ref<NativeObject> object_to_call(const AnyOpaque& member) {
    return context.is_dry ? member.reachable().copy() : Ref<NativeObject>::share(&member.reachable());
  }
  WICK_LAZY_DECL friend void choose_fakes(const Tree& tree, const FakeRegistry& fakes);

 protected:
  template <class C, class Method, class Self, class... Arguments>
  static auto wick_call(Self& self, const Arguments&... arguments) {
    using Declared = NativeMethod<C, Method>;
    using Tuple = mp::mp_rename<mp::mp_transform<Passed, typename Declared::Parameters>, std::tuple>;
    constexpr bool fits = sizeof...(Arguments) == std::tuple_size_v<Tuple> &&  //
                          std::is_constructible_v<Tuple, const Arguments&...>;
    constexpr bool may_call = !std::is_const_v<Self> || Declared::is_const;
    static_assert(native_method_gets_one_fitting_argument_for_each_parameter<Method::name, fits>);
    static_assert(method_that_is_not_const_is_called_on_an_object_that_is_not_const<Method::name, may_call>);
    Leaves results;
    if constexpr (fits) {
      const AnyOpaque& member = self;
      const auto& [name, schema] = class_description<C>().methods[mp::mp_find<typename C::wick_methods, Method>{}];
      const CalledMethod method{name, schema, &faked_result_types<typename Declared::Result>};
      const Tuple passed(arguments...);
      const Leaves leaves = Leaves{}.add(passed);
      results = context.tracer ? member.record(method, leaves, constants_among(passed)) : member.run(method, leaves);
    }
    return LeafReader{results}.read<Symbolic<typename Declared::Result>>();
  }

  WICK_DECL NativeObject& wick_object() const;

 private:
  WICK_DECL void add_to(TreeBuilder& builder, const PathStep& step) const override;
  void reset_contents() override { object_ = start_->copy(); }
  AnyOpaque* opaque() override { return this; }

  /// A real tensor for each leaf that is a plain number, which a fake may read, and an undefined one for the others.
  template <class T>
  static Pool<Tensor> constants_among(const T& arguments) {
    Pool<Tensor> constants;
    for_each_leaf(arguments, [&]<class Leaf>(const Leaf& leaf) {
      constants.push({});
      if constexpr (!TensorLike<Leaf>) {
        if (const Scalar& scalar = leaf; !scalar.is_symbolic())
          constants.back() = make_filled({scalar.dtype()}, number_of(scalar));
      }
    });
    return constants;
  }

  NativeObject& reachable() const {
    require_reachable(*this, "use a native object");
    return *object_;
  }

  WICK_LAZY_DECL Leaves run(const CalledMethod& method, const Leaves& arguments) const;
  WICK_LAZY_DECL Leaves record(const CalledMethod& method, const Leaves& arguments,
                               const Pool<Tensor>& constants) const;

  Ref<NativeObject> start_;  ///< Never changed, so copies share it.
  Ref<NativeObject> object_;
  Ref<RegisteredFake> fake_;
  mutable Ref<Shared> run_;  ///< A `FakeRun`, and only in a tracer's copy.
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
  detail::choose_fakes(detail::tree_of(copy, detail::Reach::behind_interfaces), fakes);
  return copy;
}

}  // namespace wick
