// WICK_CLASS: a C++ class whose methods a graph can call, and the description of it that needs no C++ type.
#pragma once

#include <wick/core/host.hpp>
#include <wick/module/macros.hpp>
#include <wick/native/object_state.hpp>
#include <wick/trace/calls.hpp>

/// Inside a copyable class, in its public part: exposes it as `"namespace::Name"` with the listed methods, for use in a
/// `wick::Opaque`. The methods take and give tensors and numbers in any nesting, and are not overloaded.
#define WICK_CLASS(Type, qualified_name, ...)                                                               \
  static_assert(::wick::detail::is_qualified_name(qualified_name),                                          \
                "the name in WICK_CLASS is two identifiers joined by '::', such as \"audio::RingBuffer\""); \
  [[maybe_unused]] static constexpr const char* wick_class_name = qualified_name;                           \
  WICK_METHODS(Type, __VA_ARGS__)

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
  /// The types to record for what the fake returned.
  Types (*result_types)(const Leaves& faked, std::string_view schema);
};

constexpr bool is_qualified_name(std::string_view name) {
  const std::size_t scope = name.find("::");
  return scope != std::string_view::npos && is_identifier(name.substr(0, scope)) &&
         is_identifier(name.substr(scope + 2));
}

/// A class that derives from such a class is not one, until it has a WICK_CLASS of its own.
template <class C>
concept Native =
    std::same_as<typename C::wick_owner, C> && std::copy_constructible<C> && requires { C::wick_class_name; };

// The compiler prints the arguments of a constraint that fails, so this names the method.
template <Literal Method, bool Holds>
concept method_of_a_native_class_takes_and_gives_only_tensors_and_numbers = Holds;

/// A listed method as `Owner` has it, which is the class or its fake.
template <class Owner, class Method, auto Pointer = Method::template pointer<Owner>()>
struct NativeMethod : MethodEntry<Method::name, Pointer> {
  using Entry = MethodEntry<Method::name, Pointer>;
  static_assert(method_of_a_native_class_takes_and_gives_only_tensors_and_numbers<Method::name, Entry::is_callable>);

  /// It runs no hooks, even if the class is also a module.
  static std::optional<Leaves> call(Owner& owner, const Leaves& given) {
    return call_on_leaves(typename Entry::Parameters{}, given,
                          [&](const auto&... arguments) { return call_member<Pointer>(owner, arguments...); });
  }
};

template <class Owner, class... Methods>
constexpr mp::mp_list<NativeMethod<Owner, Methods>...> native_methods(mp::mp_list<Methods...>) {
  return {};
}

/// A tensor has the type that the fake gave it, and a number has the type in the real method's `Result`.
template <class Result>
Types faked_result_types(const Leaves& faked, std::string_view schema) {
  const Leaves blank{Pool<Tensor>{faked.tensors.size(), make_filled({DType::boolean}, Number{false})}, faked.layout};
  LeafReader reader{blank};
  const auto nesting = reader.read<std::conditional_t<std::is_void_v<Result>, std::tuple<>, Result>>();
  if (!reader.fits()) raise("its result does not fit ", schema);
  Types types;
  for_each_leaf(nesting, [&]<class Leaf>(const Leaf&) {
    if constexpr (!TensorLike<Leaf>) types.push(number_type<Leaf>());
    else if (const Tensor& tensor = faked.tensors[types.size()]; tensor.defined()) types.push(bounded_type(tensor));
    else raise(undefined_cause);
  });
  return types;
}

template <Native C>
const ClassDescription& class_description() {
  static const ClassDescription description = []<class... Methods>(mp::mp_list<Methods...>) {
    return ClassDescription{
        {C::wick_class_name,
         unqualified_name<C>(),
         {{NativeMethod<C, Methods>::name,
           std::string{schema_of<Unlisted<decltype(Methods::template pointer<C>()), Methods::name>>().view()}}...}},
        type_id<C>};
  }(typename C::wick_methods{});
  return description;
}

/// An object of a native class, as a module and an instance hold it.
class NativeObject : public HostObject {
 public:
  virtual const ClassDescription& description() const = 0;
  virtual Ref<NativeObject> copy() const = 0;
  /// Nothing if no method has that name and takes those arguments.
  virtual std::optional<Leaves> invoke(std::string_view method, const Leaves& arguments) = 0;

  /// Makes a call that a graph recorded, and refuses results that the graph was not traced for.
  WICK_DECL Pool<Tensor> answer(std::string_view method, Span<const i64> attributes, const Pool<Tensor>& operands,
                                const Types& declared);

  WICK_DECL Ref<HostObject> clone() const noexcept override;
  WICK_DECL bool call(HostCall& call) noexcept override;
};

template <Native C>
class NativeHolder final : public NativeObject {
 public:
  C object;

  explicit NativeHolder(C original) : object(std::move(original)) {}

  const ClassDescription& description() const override { return class_description<C>(); }
  Ref<NativeObject> copy() const override { return Ref<NativeObject>{new NativeHolder{object}}; }
  std::optional<Leaves> invoke(std::string_view method, const Leaves& arguments) override {
    return call_by_name(object, native_methods<C>(typename C::wick_methods{}), method, arguments);
  }
  Result<SavedObject> save() const noexcept override {
    return naming_class(without_exceptions([&]() -> Result<SavedObject> {
      StateWriter<> writer;
      writer.write(object);
      return SavedObject{C::wick_class_name, std::move(writer.bytes)};
    }));
  }

  static Result<Ref<HostObject>> load(const ObjectLoader& self, std::string_view bytes) noexcept {
    return naming_class(without_exceptions([&]() -> Result<Ref<HostObject>> {
      const Ref<NativeHolder> holder{new NativeHolder{static_cast<const NativeHolder&>(*self.context).object}};
      StateReader<>{{reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()}}.read_all(holder->object);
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
