// `members_of<M>` and `signature_of<F>`: what C++ types say of a module's members, methods, properties and hooks, and
// of what a function takes and gives.
#pragma once

#include <array>
#include <iosfwd>

#include <wick/module/schema.hpp>

namespace wick {
namespace detail {

struct MemberInfo {
  std::string_view name;  ///< As in checkpoints.
  MemberKind kind;        ///< An optional has the kind of its value.
  std::string_view type;  ///< As the compiler spells it.
};

struct MethodInfo {
  std::string_view name;    ///< Overloads are numbered: `f__0`, `f__1`.
  std::string_view schema;  ///< `encode(Tensor x, int k=3) -> Tensor`
};

struct PropertyInfo {
  std::string_view name;
  std::string_view type;  ///< As in a schema.
  bool has_setter;
};

/// clang 16 never destroys a temporary in a template argument.
constexpr std::size_t length_of(Text (*write)()) { return write().size(); }

/// The text that `Write` gives, kept beyond constant evaluation.
template <Text (*Write)()>
inline constexpr Literal<length_of(Write) + 1> kept_text{Write().view()};

template <class T, class Class>
std::type_identity<T> field_type(T Class::*);
template <class Field>
using FieldType = typename decltype(field_type(Field::pointer))::type;

/// Stands in for a `forward` that is a template or has overloads, and that is not listed.
using GenericForward = Unlisted<std::nullptr_t>;

/// A method's name in a program. The overloads of `f` are `f__0`, `f__1`, ... in the order of their declarations.
template <class M, class Method>
constexpr Text entry_name() {
  Text text;
  text << Method::name.view();
  if constexpr (Method::kind == ItemKind::overload)
    text << "__" << mp::mp_find<MethodsNamed<M, Method::name>, Method>::value;
  return text;
}

template <class M, class Method>
constexpr Text entry_schema() {
  if constexpr (std::is_same_v<Method, GenericForward>) return Text{}.write("forward(...) -> ...");
  else return schema_of<Method>(entry_name<M, Method>().view());
}

struct WithForward {
  int forward;
};
template <class M>
struct ForwardProbe : M, WithForward {};

/// A template or a set of overloads has no address, but it does make the name ambiguous in a derived class.
template <class M>
constexpr bool has_forward() {
  if constexpr (HasPlainForward<M>) return true;
  else if constexpr (std::is_final_v<M>) return requires(M& module, Tensor x) { module.forward(x); };
  else return !requires { &ForwardProbe<M>::forward; };
}

/// False also if what is listed is the `forward` of a base class, which `M` hides with its own.
template <class M, class... Listed>
constexpr bool lists_forward(mp::mp_list<Listed...>) {
  if constexpr (HasPlainForward<M>)
    return (std::is_same_v<decltype(Listed::pointer), decltype(&M::forward) const> || ...);
  else return sizeof...(Listed) > 0;
}

/// The entry points of `M`: `forward` if there is one, then each `method` and `overload` in order.
template <class M>
constexpr auto list_entries() {
  using Forwards = MethodsNamed<M, "forward">;
  using Others = mp::mp_remove_if_q<Items<M, ItemKind::method, ItemKind::overload>, IsNamed<"forward">>;
  if constexpr (lists_forward<M>(Forwards{})) return mp::mp_append<Forwards, Others>{};
  else if constexpr (HasPlainForward<M>) return mp::mp_push_front<Others, Unlisted<decltype(&M::forward)>>{};
  else return mp::mp_append<ListIf<has_forward<M>(), GenericForward>, Others>{};
}

template <class T>
constexpr Text schema_type() {
  Text text;
  return write_type<T>(text);
}

template <class... Fields>
constexpr std::array<MemberInfo, sizeof...(Fields)> describe_members(mp::mp_list<Fields...>) {
  return {MemberInfo{Fields::name.view(), kind_of<FieldType<Fields>>(), type_name<FieldType<Fields>>.view()}...};
}
template <class M, class... Entries>
constexpr std::array<MethodInfo, sizeof...(Entries)> describe_methods(mp::mp_list<Entries...>) {
  return {MethodInfo{kept_text<&entry_name<M, Entries>>.view(), kept_text<&entry_schema<M, Entries>>.view()}...};
}
template <class... Properties>
constexpr std::array<PropertyInfo, sizeof...(Properties)> describe_properties(mp::mp_list<Properties...>) {
  return {PropertyInfo{Properties::name.view(), kept_text<&schema_type<ResultOf<decltype(Properties::pointer)>>>.view(),
                       !std::is_void_v<typename Properties::extra>}...};
}
template <class... Named>
constexpr std::array<std::string_view, sizeof...(Named)> item_names(mp::mp_list<Named...>) {
  return {Named::name.view()...};
}

template <std::size_t Position>
constexpr Text position_text() {
  return Text{}.write(Position);
}

/// The layers of a `Sequential`, as fields that are named by position. Only their pointers' types count.
template <class... Layers, std::size_t... Position>
mp::mp_list<Item<ItemKind::field, kept_text<&position_text<Position>>, static_cast<Layers None::*>(nullptr)>...>
    layer_fields(mp::mp_list<Layers...>, std::index_sequence<Position...>);

template <class M>
constexpr auto list_fields() {
  if constexpr (Sequence<M>) {
    using Layers = mp::mp_rename<ChildrenOf<M>, mp::mp_list>;
    using Fields = decltype(detail::layer_fields(Layers{}, std::make_index_sequence<mp::mp_size<Layers>::value>{}));
    return mp::mp_append<Fields, Items<M, ItemKind::field>>{};
  } else {
    return Items<M, ItemKind::field>{};
  }
}

/// The type of `members_of<M>`. It is a range of the members.
template <class M>
class Members {
  using Fields = decltype(list_fields<M>());

  /// In the order of WICK_MODULE, those of base classes first. The layers of a `Sequential` are `0`, `1`, ...
  static constexpr auto members = describe_members(Fields{});

 public:
  /// The members' C++ types, as an MP11 list.
  using types = mp::mp_transform<FieldType, Fields>;
  template <Literal Name>
  using type_of = FieldType<mp::mp_front<mp::mp_filter_q<IsNamed<Name>, Fields>>>;

  /// The entry points: `forward` if there is one, then each `method` and `overload` in order.
  static constexpr auto methods = describe_methods<M>(list_entries<M>());
  static constexpr auto properties = describe_properties(Items<M, ItemKind::property>{});
  /// In the order in which they run.
  static constexpr auto pre_hooks = item_names(Items<M, ItemKind::pre_hook>{});
  static constexpr auto hooks = item_names(Items<M, ItemKind::hook>{});

  static constexpr std::size_t size() { return members.size(); }
  static constexpr auto begin() { return members.begin(); }
  static constexpr auto end() { return members.end(); }
  constexpr const MemberInfo& operator[](std::size_t index) const { return members.at(index); }
  constexpr const MemberInfo& operator[](std::string_view name) const {
    if (!contains(name)) raise(unqualified_name<M>(), " has no member '", name, "'");
    return *ranges::find(members, name, &MemberInfo::name);
  }
  static constexpr bool contains(std::string_view name) { return ranges::count(members, name, &MemberInfo::name) != 0; }

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Members&) {
    return stream << text().view();
  }

 private:
  /// Everything, one item a line.
  static constexpr Text text() {
    Text text;
    text << unqualified_name<M>() << '\n';
    for (const MemberInfo& member : members)
      text.write("  ", name_of(member.kind), ' ', member.name, ": ", member.type, '\n');
    for (const MethodInfo& method : methods) text.write("  method ", method.schema, '\n');
    for (const PropertyInfo& property : properties)
      text.write("  property ", property.name, ": ", property.type, property.has_setter ? "\n" : " (read-only)\n");
    for (const std::string_view name : pre_hooks) text.write("  pre_hook ", name, '\n');
    for (const std::string_view name : hooks) text.write("  hook ", name, '\n');
    return text;
  }
};

struct ParameterInfo {
  std::string_view name;  ///< Empty unless WICK_MODULE declares it.
  std::string_view type;  ///< As in a schema.
  bool has_default;       ///< In WICK_MODULE.
};

template <Literal Method, bool Holds>
concept signature_of_needs_one_function_that_is_no_template_and_has_no_overloads = Holds;

template <class F, Literal Name>
constexpr auto find_callable() {
  if constexpr (Module<F>) {
    using Found = mp::mp_remove<mp::mp_filter_q<IsNamed<Name>, decltype(list_entries<F>())>, GenericForward>;
    if constexpr (mp::mp_size<Found>::value == 1) return mp::mp_front<Found>{};
    else static_assert(signature_of_needs_one_function_that_is_no_template_and_has_no_overloads<Name, !Module<F>>);
  } else if constexpr (requires { &F::operator(); }) {
    return Unlisted<decltype(&F::operator()), Name>{};
  } else if constexpr (requires { typename SignatureOf<F>; }) {
    return Unlisted<F, Name>{};
  } else {
    static_assert(signature_of_needs_one_function_that_is_no_template_and_has_no_overloads<Name, Module<F>>);
  }
}

template <class Method, std::size_t... Index>
constexpr std::array<ParameterInfo, sizeof...(Index)> describe_parameters(std::index_sequence<Index...>) {
  return {ParameterInfo{argument_name<Method, Index>(),
                        kept_text<&schema_type<mp::mp_at_c<MethodParameters<Method>, Index>>>.view(),
                        has_default<Method, Index>}...};
}

template <class Method>
constexpr Text own_schema() {
  return schema_of<Method>();
}

/// The type of `signature_of`.
template <class Method>
struct CallableInfo {
  /// The parameters' C++ types without references, as an MP11 list.
  using types = MethodParameters<Method>;
  using result_type = ResultOf<decltype(Method::pointer)>;

  static constexpr auto parameters = describe_parameters<Method>(ParameterIndices<Method>{});
  /// How many arguments a call must give.
  static constexpr std::size_t required = required_arguments<Method>;
  static constexpr std::string_view result = kept_text<&schema_type<result_type>>.view();
  static constexpr std::string_view schema = kept_text<&own_schema<Method>>.view();

  /// True if a parameter is declared with that name.
  static constexpr bool contains(std::string_view name) {
    return !name.empty() && ranges::count(parameters, name, &ParameterInfo::name) != 0;
  }
};

}  // namespace detail

/// What the type `M` says of itself, with no object at hand. `concrete_type` adds what only an object knows.
///
///     static_assert(members_of<Net>["fc1"].kind == MemberKind::module);
///     static_assert(members_of<Net>.methods[0].schema == "forward(Tensor input) -> Tensor");
///     using First = decltype(members_of<Net>)::type_of<"fc1">;
///     for (auto [name, kind, type] : members_of<Net>) std::cout << name << ": " << type << '\n';
template <class M>
inline constexpr detail::Members<std::remove_cvref_t<M>> members_of{};

/// The signature of the method `Name` of a module, or of a function, a member function or a lambda of type `F`.
///
///     if constexpr (signature_of<Block>.parameters.size() == 2) x = block(x, mask);
///     static_assert(signature_of<Net, "encode">.contains("k"));
template <class F, detail::Literal Name = "forward">
inline constexpr detail::CallableInfo<decltype(detail::find_callable<std::decay_t<F>, Name>())> signature_of{};

}  // namespace wick
