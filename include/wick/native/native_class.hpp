// WICK_CLASS: a C++ class whose methods a graph can call, and the description of it that needs no C++ type.
#pragma once

#include <wick/core/host.hpp>
#include <wick/module/macros.hpp>
#include <wick/native/object_state.hpp>
#include <wick/trace/calls.hpp>

/// Inside a copyable class, in its public part: exposes it as `"namespace::Name"` with the listed methods, for use in a
/// `wick::Opaque`. The methods take and give tensors and numbers in any nesting, and are not overloaded.
#define WICK_CLASS(Type, qualified_name, ...)                                                                        \
  static_assert(::wick::detail::is_qualified_name(qualified_name),                                                   \
                "the name in WICK_CLASS is two identifiers joined by '::', such as \"audio::RingBuffer\"");          \
  using wick_class = Type;                                                                                           \
  [[maybe_unused]] static constexpr const char* wick_class_name = qualified_name;                                    \
  WICK_EACH(WICK_CLASS_METHOD, __VA_ARGS__)                                                                          \
  using wick_methods = ::boost::mp11::mp_rest<::boost::mp11::mp_list<void WICK_EACH(WICK_CLASS_ITEM, __VA_ARGS__)>>; \
  template <class WickBase>                                                                                          \
  struct WickCalls : WickBase {                                                                                      \
    using WickBase::WickBase;                                                                                        \
    WICK_EACH(WICK_CLASS_CALL, __VA_ARGS__)                                                                          \
  }

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming): the arguments are names.
// clang-format off
#define WICK_CLASS_ITEM(function) , wick_method_##function
#define WICK_CLASS_METHOD(function)                                                                        \
  struct wick_method_##function {                                                                          \
    [[maybe_unused]] static constexpr ::wick::detail::Literal name{#function};                             \
    template <class WickClass>                                                                             \
    static constexpr auto pointer() -> decltype(&WickClass::function) { return &WickClass::function; }     \
  };
#define WICK_CLASS_CALL(function) WICK_CLASS_CALL_AS(function, ) WICK_CLASS_CALL_AS(function, const)
#define WICK_CLASS_CALL_AS(function, cv)                                                                   \
  template <class... WickArguments>                                                                        \
  auto function(const WickArguments&... arguments) cv {                                                    \
    return WickBase::template wick_call<wick_class, wick_method_##function>(*this, arguments...);          \
  }
// clang-format on
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

namespace wick {

/// What WICK_CLASS says of a class. `native_class<C>()` gives it.
struct NativeClass {
  struct Method {
    const char* name;
    std::string schema;  ///< `last(int input) -> Tensor`
  };

  const char* name;
  std::string_view type_name;  ///< In C++.
  std::vector<Method> methods;
};

namespace detail {

struct ClassDescription : NativeClass {
  std::uint64_t type_id;

  /// Whether they describe one C++ class. Each shared library has descriptions of its own.
  friend bool operator==(const ClassDescription& a, const ClassDescription& b) {
    return &a == &b || (a.type_id == b.type_id && (a.type_id & ambiguous_name) == 0);
  }
};

/// The method that a call of a native object names.
struct CalledMethod {
  const char* name;
  const std::string& schema;
  /// For each leaf of a result that is laid out like `result`, its type if it is a number. Nothing if there is no such
  /// result.
  std::optional<std::vector<std::optional<DType>>> (*number_types)(const Leaves& result);
};

constexpr bool is_qualified_name(std::string_view name) {
  const std::size_t scope = name.find("::");
  return scope != std::string_view::npos && is_identifier(name.substr(0, scope)) &&
         is_identifier(name.substr(scope + 2));
}

/// A class that derives from such a class is not one, until it has a WICK_CLASS of its own.
template <class C>
concept Native = std::same_as<typename C::wick_class, C> && std::copy_constructible<C>;

// The compiler prints the arguments of a constraint that fails, so this names the method.
template <Literal Method, bool Holds>
concept method_of_a_native_class_takes_and_gives_only_tensors_and_numbers = Holds;

/// A listed method as `Owner` has it, which is the class or its fake.
template <class Owner, class Method>
struct NativeMethod {
  static constexpr auto pointer = Method::template pointer<Owner>();
  using Pointer = std::remove_const_t<decltype(pointer)>;
  using Parameters = ParametersOf<Pointer>;
  using Result = Plain<ResultOf<Pointer>>;
  static_assert(method_of_a_native_class_takes_and_gives_only_tensors_and_numbers<
                Method::name, (is_nesting<mp::mp_rename<Parameters, std::tuple>>() && is_nesting<Result>())>);

  static std::optional<Leaves> call([[maybe_unused]] Owner& owner, const Leaves& given) {
    return call_on_leaves(Parameters{}, given, [&](const auto&... arguments) {
      if constexpr (FunctionPointer<Pointer>) return pointer(arguments...);
      else return std::mem_fn(pointer)(owner, arguments...);
    });
  }
};

/// Calls the method of that name. Nothing if `Owner` lacks it, or it does not take those arguments.
template <class Owner, class... Methods>
std::optional<Leaves> call_by_name(Owner& owner, mp::mp_list<Methods...>, std::string_view name, const Leaves& given) {
  std::optional<Leaves> results;
  [[maybe_unused]] const auto attempt = [&]<class Method>(Method) {
    if (name == Method::name.view()) results = NativeMethod<Owner, Method>::call(owner, given);
  };
  (attempt(Methods{}), ...);
  return results;
}

template <class Result>
std::optional<std::vector<std::optional<DType>>> number_types_of(const Leaves& like) {
  const Leaves blank{Pool<Tensor>{like.tensors.size(), make_filled({DType::boolean}, Number{false})}, like.layout};
  LeafReader reader{blank};
  std::vector<std::optional<DType>> types;
  if constexpr (!std::is_void_v<Result>) {
    const auto add = [&]<class Leaf>(const Leaf& leaf) {
      if constexpr (Arithmetic<Leaf>) types.emplace_back(Number{leaf}.dtype);
      else if constexpr (TensorLike<Leaf>) types.emplace_back();
      else types.emplace_back(DType::f64);
    };
    for_each_leaf(reader.read<Result>(), add, [](int) {});
  }
  if (!reader.fits()) return std::nullopt;
  return types;
}

template <Native C>
const ClassDescription& class_description() {
  static const ClassDescription description = []<class... Methods>(mp::mp_list<Methods...>) {
    return ClassDescription{
        {C::wick_class_name,
         unqualified_name<C>(),
         {{Methods::name.letters,
           std::string{schema_of<typename NativeMethod<C, Methods>::Pointer>(Methods::name.view()).view()}}...}},
        type_id<C>};
  }(typename C::wick_methods{});
  return description;
}

/// The attributes of a native call: how long its arguments' layout is, that layout, and then its results'.
inline Pool<i64> native_attributes(const Leaves& arguments, const Pool<int>& result_layout) {
  Pool<i64> attributes{1, arguments.layout.size()};
  for (const int length : arguments.layout) attributes.push(length);
  for (const int length : result_layout) attributes.push(length);
  return attributes;
}

/// An object of a native class, as a module and an instance hold it.
class NativeObject : public HostObject {
 public:
  virtual const ClassDescription& description() const = 0;
  virtual Ref<NativeObject> copy() const = 0;
  /// Nothing if no method has that name and takes those arguments.
  virtual std::optional<Leaves> invoke(std::string_view method, const Leaves& arguments) = 0;

  /// Makes a call that a graph recorded, and refuses results that the graph was not traced for.
  std::vector<Tensor> answer(std::string_view method, Span<const i64> attributes, std::span<const Tensor> operands,
                             Span<const Type> declared) {
    if (attributes.empty() || attributes[0] < 0 || attributes[0] >= std::ssize(attributes))
      raise("the call is malformed");
    const auto split = static_cast<std::size_t>(attributes[0]);
    Leaves arguments;
    for (const Tensor& operand : operands) arguments.tensors.push(operand);
    for (const i64 length : attributes.subspan(1, split)) arguments.layout.push(static_cast<int>(length));
    const std::optional<Leaves> given = invoke(method, arguments);
    if (!given) raise(description().name, " has no such method that takes these arguments");
    if (!ranges::equal(given->layout, attributes.subspan(1 + split)) || given->tensors.size() != std::ssize(declared))
      raise("the result differs from the fake's in the length of a vector or the presence of an optional");
    std::vector<Tensor> results;
    for (const Type& type : declared) {
      const Tensor& result = results.emplace_back(as_declared(given->tensors[static_cast<int>(results.size())], type));
      if (!result.defined()) raise(undefined_cause);
      if (!type.admits(content_of(result).type))
        raise("the object gives ", content_of(result).type, " where its fake gave ", type,
              "; if a size can change, have the fake give wick::unknown_size(bound)");
    }
    return results;
  }

  Ref<HostObject> clone() const noexcept final {
    try {
      return Ref<HostObject>::share(copy().get());
    } catch (...) {
      return {};
    }
  }

  bool call(HostCall& call) noexcept final {
    return report_exceptions(*call.error, [&] {
      std::vector<Tensor> operands;
      for (const View& input : call.inputs) operands.push_back(make_tensor(input));
      std::vector<Type> declared;
      while (declared.size() < call.result_count) declared.push_back(call.declared(declared.size()));
      for (std::size_t index = 0; const Tensor& result : answer(call.method, call.attributes, operands, declared))
        if (!call.give(index++, result.view())) return false;
      return true;
    });
  }
};

template <Native C>
class NativeHolder final : public NativeObject {
 public:
  C object;

  explicit NativeHolder(C original) : object(std::move(original)) {}

  const ClassDescription& description() const override { return class_description<C>(); }
  Ref<NativeObject> copy() const override { return Ref<NativeObject>{new NativeHolder{object}}; }
  std::optional<Leaves> invoke(std::string_view method, const Leaves& arguments) override {
    return call_by_name(object, typename C::wick_methods{}, method, arguments);
  }
  Result<SavedObject> save() const noexcept override {
    return naming_class(without_exceptions([&]() -> Result<SavedObject> {
      StateWriter writer;
      writer.write(object);
      return SavedObject{C::wick_class_name, {writer.bytes.begin(), writer.bytes.end()}};
    }));
  }

  static Result<Ref<HostObject>> load(const ObjectLoader& self, std::string_view bytes) noexcept {
    return naming_class(without_exceptions([&]() -> Result<Ref<HostObject>> {
      const Ref<NativeHolder> holder{new NativeHolder{static_cast<const NativeHolder&>(*self.context).object}};
      StateReader{{reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()}}.read_all(holder->object);
      return Ref<HostObject>::share(holder.get());
    }));
  }

 private:
  template <class T>
  static Result<T> naming_class(Result<T> result) noexcept {
    if (result) return result;
    return Status::failure(C::wick_class_name, ": ", result.status().message());
  }
};

}  // namespace detail

template <detail::Native C>
const NativeClass& native_class() {
  return detail::class_description<C>();
}

/// The entry of `Program::LoadOptions::objects` for a native class. Each saved state is put into a copy of `blank`,
/// which can bring what no file holds, such as a pointer to a device.
template <detail::Native C>
detail::ObjectLoader class_loader(C blank = C()) {
  using Holder = detail::NativeHolder<C>;
  return {C::wick_class_name, &Holder::load, true, detail::Ref<detail::Shared>{new Holder{std::move(blank)}}};
}

}  // namespace wick
