// `bind`, through which every operator reaches its handler, and the members of Tensor that are not operators.
#pragma once

#include <algorithm>
#include <atomic>
#include <initializer_list>

#include <wick/core/pool.hpp>
#include <wick/tensor/observer.hpp>
#include <wick/tensor/tensor.hpp>

namespace wick {
namespace detail {

/// The value of an attribute.
struct Word {
  i64 bits = 0;
  const Symbol* symbol = nullptr;
  bool is_symbolic = false;

  constexpr Word() = default;
  constexpr Word(std::integral auto integer) : bits{static_cast<i64>(integer)} {}
  constexpr Word(Integer integer) : bits{integer.number} {}
  constexpr Word(double real) : bits{std::bit_cast<i64>(real)} {}
  template <class Enum>
    requires std::is_enum_v<Enum>
  constexpr Word(Enum choice) : bits{static_cast<i64>(choice)} {}
  constexpr Word(const Size& size) : bits{word_of(size)}, symbol{&symbol_of(size)}, is_symbolic{size.is_symbolic()} {}
};

/// A primitive operator with its operands. It borrows everything.
struct Call {
  Op op{};
  Location where{};
  const Tensor* const* inputs = nullptr;
  int input_count = 0;
  const Word* attributes = nullptr;
  int attribute_count = 0;  ///< At most one more than `max_attributes`, so that the shape rule can refuse it.
  const CustomOperator* custom = nullptr;  ///< If `op` is `custom_op`.
  std::string_view subject{};              ///< What a check is about, or the pattern of a logged line.

  constexpr const Operator& description() const { return describe(op, custom); }
  constexpr Origin origin() const { return {name_of(op, custom), where}; }
};

/// Runs the shape rule of a call. The cause of a refusal goes to `error`.
constexpr bool infer(const Call& call, Type* results, Text& error, SizeAlgebra* algebra = nullptr) {
  constexpr int usual = 4;
  const Type* few[usual]{};
  Pool<const Type*> many;
  if (call.input_count > usual) many.resize(call.input_count);
  const Type** types = call.input_count > usual ? many.begin() : few;
  for (int i = 0; i < call.input_count; ++i) types[i] = &content_of(*call.inputs[i]).type;
  i64 words[max_attributes + 1]{};
  for (int i = 0; i < call.attribute_count; ++i) words[i] = call.attributes[i].bits;
  return infer(call.description(), {types, call.input_count, words, call.attribute_count, results, &error, algebra});
}

/// A search for the tracer, by control flow that starts from constants. The tracer answers when it meets one of them.
struct Probe final : Shared {
  Handler* tracer = nullptr;
  bool is_running = true;
  constexpr ~Probe() override {}  // NOLINT(modernize-use-equals-default)
};

/// A call that has no symbolic operand, made in constant evaluation. There is no current tracer there to hand it to,
/// so it waits until a tracer meets one of its results.
struct Deferred final : Shared {
  Op op{};
  const CustomOperator* custom = nullptr;
  Location where;
  Pool<Tensor> inputs;
  Pool<Word> attributes;

  Text error;  ///< Reported when it is met, since only then is the module path known.
  Origin error_origin;

  Pool<Ref<Probe>> probes;  ///< Those that it depends on.
  Handler* replayed_by = nullptr;
  int first_value = -1;

  // Constant evaluation allows 512 nested calls, so a long chain is taken apart in a loop.
  constexpr ~Deferred() override {
    while (!inputs.empty()) {
      Ref<Shared> cell;
      if (const Content& last = content_of(inputs.back()); last.kind == Content::Kind::deferred) cell = last.cell;
      inputs.back() = Tensor{};
      inputs.pop();
      if (!cell || !cell->is_unique()) continue;
      Pool<Tensor>& theirs = static_cast<Deferred&>(*cell).inputs;
      for (; !theirs.empty(); theirs.pop()) {
        inputs.push(theirs.back());
        theirs.back() = Tensor{};
      }
    }
  }
};

constexpr Deferred& deferred_of(const Content& content) { return static_cast<Deferred&>(*content.cell); }

constexpr void defer(const Call& call, Tensor* results) {
  if (Text error; call.op == Op::full) {
    Content filled{.kind = Content::Kind::filled, .fill = call.attributes[1].bits};
    if (infer(call, &filled.type, error)) {
      results[0] = Tensor{filled};
      return;
    }
  }
  auto* deferred = new Deferred;
  const Ref<Shared> cell{deferred};
  deferred->op = call.op;
  deferred->custom = call.custom;
  deferred->where = call.where;
  for (int i = 0; i < call.input_count; ++i) {
    deferred->inputs.push(*call.inputs[i]);
    if (content_of(*call.inputs[i]).kind != Content::Kind::deferred) continue;
    for (const Ref<Probe>& probe : deferred_of(content_of(*call.inputs[i])).probes)
      if (std::ranges::find(deferred->probes, probe.get(), &Ref<Probe>::get) == deferred->probes.end())
        deferred->probes.push(probe);
  }
  for (int i = 0; i < call.attribute_count; ++i) deferred->attributes.push(call.attributes[i].bits);
  Type types[max_outputs]{};
  const bool accepted = infer(call, types, deferred->error);
  deferred->error_origin = call.origin();
  for (int i = 0; i < call.description().outputs; ++i)
    results[i] = Tensor{{accepted ? types[i] : Type{}, cell, i, Content::Kind::deferred}};
}

/// True for a tensor that has elements and is nobody's member. A trace leaves work on such tensors alone.
constexpr bool is_plain(const Tensor& tensor) {
  return content_of(tensor).kind == Content::Kind::real && content_of(tensor).role == Content::Role::value;
}

/// The tracer that work on `tensor` goes to, if one can be found.
constexpr Handler* tracer_of(const Tensor& tensor) {
  if (!std::is_constant_evaluated()) return context.tracer;
  return content_of(tensor).is_traced() ? &handler_of(content_of(tensor).link()) : nullptr;
}

constexpr void dispatch(const Call& call, Tensor* results) {
  if (!std::is_constant_evaluated()) {
    bool is_recorded = context.tracer && call.input_count == 0;
    for (int i = 0; context.tracer && i < call.input_count; ++i) is_recorded |= !is_plain(*call.inputs[i]);
    for (int i = 0; context.tracer && i < call.attribute_count; ++i) is_recorded |= call.attributes[i].is_symbolic;
    is_recorded ? context.tracer->apply(call, results) : run_eagerly(call, results);
    if (context.observer) context.observer->applied(call, results);
    return;
  }
  for (int i = 0; i < call.input_count; ++i)
    if (const Content& content = content_of(*call.inputs[i]); content.kind >= Content::Kind::symbolic)
      return content.link().handler->apply(call, results);
  for (int i = 0; i < call.attribute_count; ++i)
    if (call.attributes[i].is_symbolic) return call.attributes[i].symbol->link->handler->apply(call, results);
  defer(call, results);
}

/// A braced list of operands, of which the optional ones that are not given are left out.
struct Inputs {
  const Tensor* list[6]{};
  int count = 0;

  template <class... Tensors>
  constexpr Inputs(const Tensors&... tensors) {
    (push(tensors), ...);
  }

 private:
  constexpr void push(const Tensor& tensor) { list[count++] = &tensor; }
  constexpr void push(const Input& input) { list[count++] = &input.tensor; }
  constexpr void push(const OptionalInput& input) {
    if (input) list[count++] = input.tensor;
  }
};

/// Applies a primitive that has `Count` results.
template <std::size_t Count>
constexpr std::array<Tensor, Count> bind_many(Op op, Location where, const Inputs& inputs,
                                              std::initializer_list<Word> attributes = {}) {
  std::array<Tensor, Count> results{};
  dispatch({op, where, inputs.list, inputs.count, attributes.begin(), static_cast<int>(attributes.size())},
           results.data());
  return results;
}

/// Applies a primitive that has one result.
constexpr Tensor bind(Op op, Location where, const Inputs& inputs, std::initializer_list<Word> attributes = {}) {
  Tensor result;
  dispatch({op, where, inputs.list, inputs.count, attributes.begin(), static_cast<int>(attributes.size())}, &result);
  return result;
}

/// The same for a primitive whose attributes end in a list.
constexpr Tensor bind(Op op, Location where, const Inputs& inputs, std::initializer_list<Word> attributes,
                      const Sizes& list) {
  Word words[max_attributes + 1]{};
  int count = 0;
  for (const Word& word : attributes) words[count++] = word;
  for (const Size& size : list)
    if (count <= max_attributes) words[count++] = size;
  Tensor result;
  dispatch({op, where, inputs.list, inputs.count, words, count}, &result);
  return result;
}

/// Reports that an operator cannot take `subject`. It returns only in constant evaluation, where the caller goes on
/// and must make its result from `subject`, which carries the error.
template <class... Parts>
constexpr void reject(const Tensor& subject, const Origin& origin, const Parts&... parts) {
  const Content& content = content_of(subject);
  Handler* tracer = tracer_of(subject);
  Text cause;
  Rule{.error = &cause, .algebra = tracer ? &tracer->algebra() : nullptr}.fail(parts...);
  if (tracer) return tracer->fail(origin, cause.view());
  if (std::is_constant_evaluated() && content.kind == Content::Kind::filled)  // It needs a cell to carry the error.
    const_cast<Content&>(content) = {content.type, Ref<Shared>{new Deferred}, 0, Content::Kind::deferred};
  if (content.kind != Content::Kind::deferred) raise_at(origin, cause.view());
  if (Deferred& deferred = deferred_of(content); deferred.error.empty()) {
    deferred.error = cause;
    deferred.error_origin = origin;
  }
}

/// While it lives, errors and nodes are attributed to the composite operator `name` and to the line that called it.
class Composite {
 public:
  constexpr Composite(const char* name, const Input& x) {
    if (!std::is_constant_evaluated()) claim(context.composite, {name, x.where});
    else if (Handler* tracer = tracer_of(x.tensor)) claim(tracer->composite, {name, x.where});
  }
  Composite(const Composite&) = delete;
  Composite& operator=(const Composite&) = delete;
  constexpr ~Composite() {
    if (is_outermost_) *current_ = {};
  }

 private:
  constexpr void claim(Origin& current, const Origin& origin) {
    is_outermost_ = !current.is_set();
    if (is_outermost_) *(current_ = &current) = origin;
  }

  Origin* current_ = nullptr;
  bool is_outermost_ = false;
};

/// The shape of `x`, which may hold symbolic sizes, for `reject` and for telling plain sizes apart.
constexpr const Shape& raw_shape(const Tensor& x) { return content_of(x).type.shape; }

/// Brings a dimension that may count from the end into [0, rank). As in PyTorch, a scalar has a dimension 0.
constexpr int wrap_dim(const Input& x, i64 dim, const char* operation, int extra_rank = 0) {
  const int rank = x->dim() + extra_rank > 0 ? x->dim() + extra_rank : 1;
  if (dim >= -rank && dim < rank) return static_cast<int>(dim < 0 ? dim + rank : dim);
  reject(*x, {operation, x.where}, "dimension ", dim, " is out of range for ", raw_shape(*x));
  return 0;
}

/// Room for the elements of a tensor.
constexpr Ref<Storage> allocate(const Type& type) {
  if (!is_valid(type.shape)) raise("the shape is negative or too large: ", type.shape);
  Ref<Storage> storage = Storage::allocate(type.bytes());
  if (!storage) raise("out of memory for a tensor of ", type);
  return storage;
}

constexpr Tensor make_tensor(const Type& type, const Ref<Storage>& storage) {
  return Tensor{{type, Ref<Shared>::share(storage.get()), 0, Content::Kind::real}};
}

/// A real tensor with a copy of the viewed elements.
inline Tensor make_tensor(const View& view) {
  const Type type{view.dtype(), view.shape()};
  const Ref<Storage> storage = allocate(type);
  if (storage->size() != 0) std::memcpy(storage->data(), view.data(), storage->size());
  return make_tensor(type, storage);
}

/// A real tensor whose elements are all `value`, made without a kernel and unseen by any tracer.
inline Tensor make_filled(const Type& type, const Number& value) {
  if (is_storage_only(type.dtype)) raise(type.dtype, " is for storage only");
  const Ref<Storage> storage = allocate(type);
  with_element(type.dtype, [&]<class T>(T) {
    std::uninitialized_fill_n(reinterpret_cast<T*>(storage->data()), type.shape.numel(), value.as<T>());
  });
  return make_tensor(type, storage);
}

WICK_HIDDEN inline constexpr std::string_view undefined_cause = "the tensor is undefined: it was default-constructed";
WICK_HIDDEN inline constexpr std::string_view unloaded_cause =
    "this parameter or buffer is not loaded: call wick::load_weights or wick::initialize first";
WICK_HIDDEN inline constexpr std::string_view symbolic_cause =
    "C++ reads a symbolic tensor; branch with wick::cond, and loop with wick::while_loop or wick::scan";
WICK_HIDDEN inline constexpr std::string_view stray_cause =
    "a Parameter, Buffer, State or Attribute is not in the module tree being traced: list it, and the module that "
    "holds "
    "it, in WICK_MODULE, and do not reach it through a pointer or a stored lambda";

/// The elements of a `filled` tensor that outlived constant evaluation, as one in a global does. That object may lie
/// in read-only memory, so they are kept here, once for each type and value and for as long as the program runs.
WICK_HIDDEN inline const Content& with_elements(const Content& filled) {
  struct Known {
    i64 fill;
    Tensor tensor;
    const Known* next;
  };
  static constinit std::atomic<const Known*> first = nullptr;
  for (const Known* known = first; known; known = known->next)
    if (known->fill == filled.fill && content_of(known->tensor).type == filled.type) return content_of(known->tensor);
  const Number value = is_floating(filled.type.dtype) ? Number{std::bit_cast<double>(filled.fill)} : filled.fill;
  // Two threads may both get here, which only leaves a spare copy.
  auto* fresh = new Known{filled.fill, make_filled(filled.type, value), first};
  while (!first.compare_exchange_weak(fresh->next, fresh)) {
  }
  return content_of(fresh->tensor);
}

/// Checks that `tensor` has elements that may be read here, and gives the content that holds them.
inline const Content& real_content(const Tensor& tensor, const Origin& origin) {
  const Content& content = content_of(tensor);
  if (content.is_traced()) {
    handler_of(content.link(), origin);
    raise_at(origin, symbolic_cause);
  }
  if (context.tracer && content.role != Content::Role::value) raise_at(origin, stray_cause);
  if (content.kind == Content::Kind::undefined) raise_at(origin, undefined_cause);
  if (content.kind == Content::Kind::filled) return with_elements(content);
  if (content.kind == Content::Kind::unloaded)
    throw Failure{{.path = {},
                   .origin = attributed(origin),
                   .cause = std::string{unloaded_cause},
                   .is_unloaded = true,
                   .subject = &tensor}};
  return content;
}

inline View view_of(const Tensor& tensor, Location where) {
  return {real_content(tensor, {"", where}).storage().data(), tensor.dtype(), raw_shape(tensor)};
}

/// The graph value that computes a size or a symbolic scalar.
constexpr Tensor tensor_of(const Symbol& symbol, DType dtype) {
  return Tensor{{{dtype}, Ref<Shared>::share(symbol.link.get()), symbol.value, Content::Kind::symbolic}};
}

constexpr Symbol symbol_of(const Tensor& traced) {
  return {Ref<Link>::share(&content_of(traced).link()), content_of(traced).id};
}

/// The operator that computes each `SizeOperation`.
WICK_HIDDEN inline constexpr Op size_operators[] = {Op::add,          Op::sub,     Op::mul,
                                                    Op::floor_divide, Op::minimum, Op::maximum};

constexpr Size combine(SizeOperation operation, const Size& a, const Size& b) {
  const Symbol& symbol = a.is_symbolic() ? symbol_of(a) : symbol_of(b);
  if (operation == SizeOperation::floor_divide && word_of(b) == 0) {
    reject(symbol, {}, "a size is divided by zero");
    return 1;
  }
  if (!symbol.link) return combine_plain(operation, word_of(a), word_of(b));
  if (b.is_symbolic()) handler_of(*symbol_of(b).link);
  const i64 name = handler_of(*symbol.link).algebra().combine(operation, word_of(a), word_of(b));
  if (name >= lowest_plain_size) return name;
  if (name == word_of(a) || name == word_of(b)) return name == word_of(a) ? a : b;
  const auto value = [](const Size& size) {
    if (size.is_symbolic()) return tensor_of(symbol_of(size), DType::i64);
    return bind(Op::full, {}, {}, {DType::i64, size});
  };
  return {name, symbol_of(bind(size_operators[static_cast<int>(operation)], {}, {value(a), value(b)}))};
}

}  // namespace detail

constexpr Size Tensor::size(Integer dim, Where where) const {
  const detail::i64 index = dim.number < 0 ? dim.number + content_.type.shape.rank : dim.number;
  if (index < 0 || index >= content_.type.shape.rank) {
    detail::reject(*this, {"size", where}, "dimension ", dim.number, " is out of range for ", content_.type.shape);
    return 1;
  }
  const detail::i64 word = content_.type.shape.sizes[index];
  if (word >= detail::lowest_plain_size) return word;
  return {word, detail::symbol_of(detail::bind(detail::Op::size, where, {*this}, {index}))};
}

constexpr detail::Sizes Tensor::sizes() const {
  Sizes result;
  for (int index = 0; index < dim(); ++index) result.push(size(index));
  return result;
}

constexpr Size Tensor::numel() const {
  Size count = 1;
  for (int index = 0; index < dim(); ++index) count *= size(index);
  return count;
}

constexpr Shape Tensor::shape(Where where) const {
  Shape result = content_.type.shape;
  for (int index = 0; index < result.rank; ++index)
    if (result[index] < 0) result[index] = size(index).value(where);
  return result;
}

inline View Tensor::view() const { return detail::view_of(*this, {}); }

template <Element T>
std::span<const T> Tensor::span(Where where) const {
  const View elements = detail::view_of(*this, where);
  if (dtype() != dtype_of<T>)
    detail::reject(*this, {"span", where}, "the elements are ", dtype(), ", not ", dtype_of<T>);
  return elements.span<T>();
}

template <detail::Arithmetic T>
constexpr T Tensor::item(Where where) const {
  if (std::is_constant_evaluated()) {
    if (!content_.is_traced()) detail::view_of(*this, where);
    detail::reject(*this, {"", where}, detail::symbolic_cause);
    return T{};
  }
  if (content_.is_traced())
    if (detail::ValueReader* reader = detail::handler_of(content_.link(), {"", where}).reader)
      return reader->read(*this, detail::Number{T{}}.dtype, where).template as<T>();
  const View elements = detail::view_of(*this, where);
  if (elements.shape().numel() != 1 || detail::is_storage_only(dtype()))
    detail::reject(*this, {"item", where}, "needs one element of a type that C++ has, not ", content_.type);
  return detail::Number::read(elements.data(), dtype()).as<T>();
}

constexpr Tensor::operator bool() const {
  if (content_.kind != Kind::symbolic) return item<bool>({});
  return item<bool>(detail::handler_of(content_.link()).line_of(content_.id, {}));
}

constexpr void Tensor::assign_member(const Tensor& value, Where where) {
  const detail::Origin origin{"assign", where};
  if (content_.kind == Kind::slot) return detail::handler_of(content_.link(), origin).write(*this, value, where);
  if (content_.kind == Kind::symbolic)
    return detail::reject(*this, origin, "this is a copy of a member, so the module would not change: ",
                          "take it, or its layer, by reference, as in `for (auto& layer : layers)`");
  if (detail::tracer_of(value)) return detail::reject(value, origin, detail::stray_cause);
  if (!std::is_constant_evaluated()) detail::real_content(value, origin);
  if (value.content_.type != content_.type)
    detail::reject(value, origin, "a member keeps its type: ", value.content_.type, " against ", content_.type);
  if (!std::is_constant_evaluated() && detail::context.is_dry) return;
  content_ = value.content_;
  content_.role = Role::member;
}

}  // namespace wick
