// Turning specs into the symbolic arguments of the method that is traced.
#pragma once

#include <wick/module/schema.hpp>
#include <wick/tensor/functions/logic.hpp>
#include <wick/tensor/functions/statistics.hpp>
#include <wick/trace/concrete.hpp>
#include <wick/trace/tracer.hpp>

namespace wick {
namespace detail {

/// A tuple that can be a template argument, which `std::tuple` cannot.
template <class... Items>
struct Pack {};
template <class First, class... Rest>
struct Pack<First, Rest...> {
  First first;
  Pack<Rest...> rest;
};

constexpr Pack<> make_pack() { return {}; }
template <class First, class... Rest>
constexpr Pack<First, Rest...> make_pack(const First& first, const Rest&... rest) {
  return {first, make_pack(rest...)};
}

/// Item `Index` of a pack or of anything that `std::get` takes.
template <std::size_t Index, class Group>
constexpr const auto& item_of(const Group& group) {
  if constexpr (!is_instance<Group, Pack>) return std::get<Index>(group);
  else if constexpr (Index == 0) return group.first;
  else return item_of<Index - 1>(group.rest);
}

/// What describes one tensor: a spec, or an example whose type is taken.
template <class T>
concept TensorSpec = std::is_convertible_v<const T&, Spec> || TensorLike<T>;
template <class T>
concept SpecGroup = TupleLike<T> || is_array<T> || is_instance<T, Pack>;

template <class Group>
inline constexpr std::size_t group_size = std::tuple_size_v<Group>;
template <class... Items>
inline constexpr std::size_t group_size<Pack<Items...>> = sizeof...(Items);

template <class Group, std::size_t Index>
using ItemOf = std::remove_cvref_t<decltype(item_of<Index>(std::declval<const Group&>()))>;

template <class S>
struct DeducedLeaf : std::conditional<TensorSpec<S>, Tensor, S> {};
/// The parameter type that a spec stands for where the function does not say, being a template or overloaded.
template <class S>
using Deduced = Mapped<DeducedLeaf, S>;
template <class... S>
struct DeducedLeaf<Pack<S...>> : std::type_identity<std::tuple<Deduced<S>...>> {};
template <class T>
struct DeducedLeaf<Concrete<T>> : std::type_identity<T> {};

template <class T, class... Accessors>
std::tuple<std::remove_cvref_t<decltype(hana::second(std::declval<Accessors>())(std::declval<T&>()))>...> field_types(
    hana::tuple<Accessors...>);

/// Whether `S` describes an argument of type `P`.
template <class P, class S>
constexpr bool describes() {
  if constexpr (is_instance<S, Concrete>) {
    if constexpr (Optional<P>) return describes<typename P::value_type, S>();
    else
      return Arithmetic<P> || TensorLike<P> ? describes<P, Deduced<S>>() && TensorLike<P> == TensorLike<Deduced<S>>
                                            : std::is_constructible_v<P, Deduced<S>>;
  } else if constexpr (std::is_same_v<P, Tensor>) {
    return TensorSpec<S>;
  } else if constexpr (Optional<P>) {
    if constexpr (Optional<S>) return describes<typename P::value_type, typename S::value_type>();
    else return std::is_same_v<S, std::nullopt_t> || describes<typename P::value_type, S>();
  } else if constexpr (Vector<P> && Vector<S>) {
    return describes<typename P::value_type, typename S::value_type>();
  } else if constexpr (Mapping<P> && Mapping<S>) {
    return std::is_same_v<typename P::key_type, typename S::key_type> &&
           describes<typename P::mapped_type, typename S::mapped_type>();
  } else if constexpr ((Vector<P> || TupleLike<P> || is_array<P>) && SpecGroup<S>) {
    return []<std::size_t... Index>(std::index_sequence<Index...>) {
      if constexpr (Vector<P>) return (describes<typename P::value_type, ItemOf<S, Index>>() && ...);
      else if constexpr (group_size<P> != group_size<S>) return false;
      else return (describes<ItemOf<P, Index>, ItemOf<S, Index>>() && ...);
    }(std::make_index_sequence<group_size<S>>{});
  } else if constexpr (Record<P>) {
    if constexpr (SpecGroup<S>) return describes<decltype(field_types<P>(hana::accessors<P>())), S>();
    else return std::is_same_v<P, S>;
  } else if constexpr (std::is_same_v<P, Scalar>) {
    return Arithmetic<S> || TensorSpec<S>;
  } else if constexpr (std::is_same_v<P, Size>) {
    return std::is_integral_v<S> || std::is_same_v<S, Dimension>;
  } else if constexpr (Arithmetic<P>) {
    return Arithmetic<S> && (std::is_floating_point_v<P> || !std::is_floating_point_v<S>);
  } else {
    return std::is_convertible_v<Deduced<S>, P>;
  }
}

/// Whether a default is a scalar or an absent optional, which a call may give as well as leave out.
template <class P, class Default>
constexpr bool is_input_default() {
  if constexpr (!Optional<P>) return ScalarLike<P> && Arithmetic<Default> && describes<P, Default>();
  else if constexpr (Optional<Default>) return is_input_default<P, typename Default::value_type>();
  else return std::is_same_v<Default, std::nullopt_t> || is_input_default<typename P::value_type, Default>();
}

/// True only if a `T` surely holds no tensor, and leads to none. A tensor is not trivially copyable.
template <class T>
constexpr bool is_free_of_tensors() {
  return all_leaf_types<T>([]<class Part>(std::type_identity<Part>) {
    using Leaf = std::remove_cvref_t<Part>;
    if constexpr (!std::is_same_v<Leaf, Part>) return is_free_of_tensors<Leaf>();
    else if constexpr (String<Leaf> || FunctionPointer<Leaf>) return true;
    else if constexpr (std::is_pointer_v<Leaf>) return !std::is_class_v<std::remove_pointer_t<Leaf>>;
    else if constexpr (is_instance<Leaf, std::reference_wrapper>) return is_free_of_tensors<typename Leaf::type>();
    else if constexpr (Iterable<Leaf>) return is_free_of_tensors<ElementOf<Leaf>>();
    else return std::is_trivially_copyable_v<Leaf>;
  });
}

/// Adds a placeholder for each tensor and scalar of each argument, in order.
class InputBuilder {
 public:
  constexpr explicit InputBuilder(GraphTracer& tracer) : tracer_{tracer} {}

  template <class P, class S>
  constexpr P argument(const S& spec, std::string_view name = {}) {
    write_argument_name(name_.clear(), name, count_++);
    tracer_.ir().method.optional_lengths = 0;
    return make<P>(spec);
  }

  /// Argument `Index` of `Method`, from its spec or else from its default. A scalar is an input even without a spec.
  template <class Method, std::size_t Index, class... Specs, class P = mp::mp_at_c<MethodParameters<Method>, Index>>
  constexpr P argument_of([[maybe_unused]] const Pack<Specs...>& specs) {
    [[maybe_unused]] constexpr std::string_view name = argument_name<Method, Index>();
    [[maybe_unused]] const auto fallback = default_argument<Method, Index>();
    if constexpr (!has_default<Method, Index>) return argument<P>(item_of<Index>(specs), name);
    else if constexpr (Index < sizeof...(Specs)) return with_default<P>(item_of<Index>(specs), name, fallback);
    else if constexpr (Arithmetic<P>) return with_default<P>(static_cast<P>(fallback), name, fallback);
    else if constexpr (is_input_default<P, decltype(default_argument<Method, Index>())>())
      return with_default<P>(fallback, name, fallback);
    else return P(fallback);
  }

 private:
  template <class P, class S, class Default>
  constexpr P with_default(const S& spec, std::string_view name, const Default& fallback) {
    Ir& ir = tracer_.ir();
    const int optional_lengths = ir.method.optional_lengths;
    const int first_length = ir.input_layout.size();
    P value = argument<P>(spec, name);
    const int added = ir.input_layout.size() - first_length;
    if (note_default(value, fallback) || added == 0) ir.method.optional_lengths = optional_lengths + added;
    return value;
  }

  /// Gives the last input its default. False if no call can leave `value` out, since it is nested differently.
  template <class P, class Default>
  constexpr bool note_default(const P& value, const Default& fallback) {
    if constexpr (Optional<Default>) {
      return fallback ? note_default(value, *fallback) : note_default(value, std::nullopt);
    } else if constexpr (Optional<P>) {
      if constexpr (std::is_same_v<Default, std::nullopt_t>) return !value;
      else return value && note_default(*value, fallback);
    } else if constexpr (ScalarLike<P> && Arithmetic<Default>) {
      const Number number{static_cast<std::conditional_t<Arithmetic<P>, P, Default>>(fallback)};
      Ir& ir = tracer_.ir();
      const DType dtype = ir.type(ir.result(last_)).dtype;
      if (category(number.dtype) > category(dtype) || ir.type(ir.result(last_)).shape.rank != 0) return false;
      ir.inputs.back() = {.is_scalar = true, .has_default = true, .fallback = number.element(dtype)};
      return true;
    } else {
      return false;
    }
  }

  /// Marks the last input.
  template <class T>
  constexpr T scalar(T value) {
    tracer_.ir().inputs.back().is_scalar = true;
    return value;
  }

  template <class P, class S>
  constexpr P make(const S& spec) {
    if constexpr (is_instance<S, Concrete> && !Optional<P>) {
      if constexpr (Arithmetic<P>) return fixed(static_cast<P>(spec.value));
      else return P(fixed(spec.value));
    } else if constexpr (std::is_same_v<P, Tensor>) {
      if constexpr (TensorLike<S>) return placeholder({spec.dtype(), raw_shape(spec)});
      else if constexpr (requires { S::key; }) return placeholder(spec, S::key);
      else return placeholder(spec);
    } else if constexpr (Optional<P>) {
      if constexpr (std::is_same_v<S, std::nullopt_t>) return note_length(0), P{};
      else if constexpr (Optional<S>) {
        if (spec) return make<P>(*spec);
        return make<P>(std::nullopt);
      } else return note_length(1), P{make<typename P::value_type>(spec)};
    } else if constexpr (Vector<P> && Vector<S>) {
      note_length(spec.size());
      P list;
      for (const auto& item : spec) list.push_back(part<typename P::value_type>(list.size(), item));
      return list;
    } else if constexpr (Mapping<P> && Mapping<S>) {
      P map;
      const auto add = [&](std::string_view key, const auto& entry) {
        map[entry.first] = part<typename P::mapped_type>(key, entry.second);
      };
      for_each_entry(spec, [this](int length) { tracer_.ir().input_layout.push(length); }, add);
      return map;
    } else if constexpr (Vector<P> || TupleLike<P> || is_array<P>) {
      if constexpr (Vector<P>) note_length(group_size<S>);
      return make_group<P>(spec, std::make_index_sequence<group_size<S>>{});
    } else if constexpr (Record<P>) {
      return make_record<P>(spec, std::make_index_sequence<field_count<P>>{});
    } else if constexpr (std::is_same_v<P, Scalar>) {
      if constexpr (Arithmetic<S>) return scalar(scalar_of(placeholder({Number{spec}.dtype}), {}));
      else return scalar(scalar_of(make<Tensor>(spec), {}));
    } else if constexpr (std::is_same_v<S, Dimension>) {
      return scalar(to_size(placeholder({DType::i64}), spec.size));
    } else if constexpr (Arithmetic<P>) {
      return fixed(static_cast<P>(spec));
    } else if constexpr (std::is_same_v<P, Size>) {
      return fixed(static_cast<i64>(spec));
    } else if constexpr (!std::is_same_v<Deduced<S>, S> || (is_nesting<S>() && !is_free_of_tensors<S>())) {
      return make<Deduced<S>>(spec);
    } else {
      static_assert(
          is_free_of_tensors<S>(),
          "this argument may hold tensors, which would be frozen into the graph: use std::tuple, pair, array, "
          "vector, optional, map or BOOST_HANA_DEFINE_STRUCT to make them inputs, or pass it as "
          "wick::concrete(value) to freeze it");
      return spec;
    }
  }

  template <class P, class S, std::size_t... Index>
  constexpr P make_group(const S& spec, std::index_sequence<Index...>) {
    if constexpr (Vector<P>) return P{part<typename P::value_type>(Index, item_of<Index>(spec))...};
    else return P{part<ItemOf<P, Index>>(Index, item_of<Index>(spec))...};
  }

  template <class P, class S, std::size_t... Index>
  constexpr P make_record(const S& spec, std::index_sequence<Index...>) {
    P record{};
    const auto set = [&]<std::size_t Field>(std::index_sequence<Field>) {
      const auto accessor = hana::at_c<Field>(hana::accessors<P>());
      auto& field = hana::second(accessor)(record);
      using F = std::remove_cvref_t<decltype(field)>;
      if constexpr (SpecGroup<S>) field = part<F>(hana::first(accessor).c_str(), item_of<Field>(spec));
      else field = part<F>(hana::first(accessor).c_str(), hana::second(accessor)(spec));
    };
    (set(std::index_sequence<Index>{}), ...);
    return record;
  }

  template <class P, class Suffix, class S>
  constexpr P part(const Suffix& suffix, const S& spec) {
    const Text whole = name_;
    name_ << '.' << suffix;
    P value = make<P>(spec);
    name_ = whole;
    return value;
  }

  constexpr void note_length(std::size_t length) { tracer_.ir().input_layout.push(static_cast<int>(length)); }

  /// A C++ number cannot be symbolic, so the graph holds for one value. It stays an input, which is checked.
  template <Arithmetic T>
  constexpr T fixed(T value) {
    const Number number{value};
    // A float is compared as one, so that a caller's 0.1 matches.
    const Tensor given = cast(placeholder({std::is_same_v<T, float> ? DType::f32 : number.dtype}), number.dtype, {});
    tracer_.check(given, Op::expect, number.bits, Text{}.write("argument ", name_).view(), {});
    return scalar(value);
  }

  template <class Enum>
    requires std::is_enum_v<Enum>
  constexpr Enum fixed(Enum value) {
    return static_cast<Enum>(fixed(static_cast<i64>(value)));
  }

  /// A text is passed as its hash, which is also the default, since a real-time call has only numbers.
  template <String T>
  constexpr T fixed(const T& text) {
    const Tensor holds = eq(scalar(placeholder({DType::i64})), text_code(text));
    tracer_.ir().inputs.back() = {.is_scalar = true, .has_default = true, .fallback = text_code(text)};
    tracer_.check(holds, Op::check, {},
                  Text{}.write("argument ", name_, " is fixed at \"", std::string_view{text}, '"').view(), {});
    return text;
  }

  template <std::same_as<Tensor> T>
  Tensor fixed(const T& value) {
    const Tensor given = placeholder({value.dtype(), value.shape()});
    Text subject;
    subject << "argument " << name_ << " is fixed at ";
    if (value.numel() == 1) subject << Number::read(value.view().data(), value.dtype());
    else subject << "the " << content_of(value).type << " that it was traced with";
    tracer_.check(all(logical_or(eq(given, value), logical_and(ne(given, given), ne(value, value)))), Op::check, {},
                  subject.view(), {});
    return value;
  }

  /// Each part of a nesting is fixed. Anything else cannot be an input, and so is frozen without one.
  template <class T>
    requires(std::is_class_v<T> && !String<T> && !std::is_same_v<T, Tensor>)
  T fixed(const T& value) {
    if constexpr (is_nesting<T>() && !ScalarLike<T>) {
      const auto fix = [this]<class Leaf>(const Leaf& leaf) {
        if constexpr (std::is_same_v<Leaf, Size>) this->fixed(leaf.value());
        else this->fixed(leaf);
      };
      for_each_leaf(value, fix, [this](int length) { tracer_.ir().input_layout.push(length); });
    } else {
      static_assert(!ScalarLike<T>, "give wick::concrete a plain number");
    }
    return value;
  }

  constexpr void fail(const auto&... parts) { tracer_.fail({}, Text{}.write(parts...).view()); }

  constexpr Tensor placeholder(const Spec& spec, std::string_view key = {}) {
    Type type{spec.dtype, spec.shape()};
    if (!is_valid(type.shape)) fail("the spec of ", name_, " is negative or too large: ", type.shape);
    for (int dim = 0; dim < type.shape.rank; ++dim)
      if (spec.dimensions.list[dim].is_dynamic()) type.shape[dim] = declare(spec.dimensions.list[dim]);
    Ir& ir = tracer_.ir();
    const NodeRecord record{.kind = NodeKind::placeholder,
                            .name = store_text(ir.characters, name_.view()),
                            .key = store_text(ir.characters, key)};
    last_ = tracer_.recorder.add_placeholder(record, last_);
    ir.inputs.push({});
    return tracer_.add_result(last_, type);
  }

  constexpr i64 declare(const Dimension& dimension) {
    Ir& ir = tracer_.ir();
    const std::string_view name = dimension.name;
    for (int index = 0; index < ir.dimensions.size(); ++index) {
      if (ir.text(ir.dimensions[index].name) != name) continue;
      if (ir.dimensions[index].bound != dimension.size)
        fail("dimension ", name, " has two bounds: ", ir.dimensions[index].bound, " and ", dimension.size);
      return tracer_.named_sizes[index];
    }
    if (ir.dimensions.size() == Type::max_named) fail("a method has at most ", Type::max_named, " named dimensions");
    return tracer_.declare_dimension(name, dimension.size);
  }

  GraphTracer& tracer_;
  Text name_;
  int count_ = 0;
  Node last_ = Node::none;
};

}  // namespace detail

/// The specs of the parts of one argument: a tuple, array, vector or reflected struct. `std::tuple` does as well,
/// except under `static_trace`.
template <class... Specs>
constexpr auto specs(const Specs&... parts) {
  return detail::make_pack(parts...);
}

}  // namespace wick
