// The one tracer. It runs in the compiler for `static_trace` and at start-up for `trace`.
#pragma once

#include <wick/core/hash_index.hpp>
#include <wick/core/scoped.hpp>
#include <wick/module/visit.hpp>
#include <wick/ops/polynomials.hpp>
#include <wick/trace/recorder.hpp>

namespace wick::detail {

/// Finding things by address in constant time keeps tracing linear. Constant evaluation can only compare addresses, so
/// there the tracer scans.
inline std::uint64_t address_hash(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

/// False if the types differ whatever the symbolic sizes turn out to be.
constexpr bool may_equal(const Type& a, const Type& b, SizeAlgebra* algebra) {
  bool fits = a.dtype == b.dtype && a.shape.rank == b.shape.rank;
  for (int dim = 0; fits && dim < a.shape.rank; ++dim)
    fits = !Rule{.algebra = algebra}.differ(a.shape[dim], b.shape[dim]);
  return fits;
}

/// While it lives it is this thread's tracer, and the slots of `tree`, which is a copy's, are symbolic.
class GraphTracer final : public Handler {
 public:
  Recorder recorder;
  Polynomials sizes;
  Pool<i64> named_sizes;  ///< One for each of the graph's named dimensions.

  /// `own_link` is for a caller that manages the lifetime of the link.
  constexpr GraphTracer(Tree tree, const char* method, Link* own_link = nullptr) : sites_{std::move(tree.sites)} {
    if (own_link) own_link->retain();
    link = Ref<Link>{own_link ? own_link : new Link};
    link->handler = this;
    recorder.start(std::move(tree.type));
    ir().frames.push({.method = method});
    for (int member = 0; member < sites_.size(); ++member) {
      const MemberKind kind = ir().module.members[member].kind;
      if (has_slot(kind)) adopt(*sites_[member].slot, link, member);
      else if (!std::is_constant_evaluated() && sites_[member].address != nullptr)
        modules_.insert(address_hash(sites_[member].address), member);
    }
    if (!std::is_constant_evaluated()) outer_ = std::exchange(context, {.tracer = this, .composite = {}});
  }
  GraphTracer(const GraphTracer&) = delete;
  GraphTracer& operator=(const GraphTracer&) = delete;
  constexpr ~GraphTracer() {
    link->handler = nullptr;
    if (!std::is_constant_evaluated() && context.tracer == this) context = outer_;
  }

  constexpr Ir& ir() { return recorder.ir; }
  constexpr int frame() const { return frame_; }
  /// The first error. At run time there is one only if it left the graph broken.
  constexpr const Text& error() const { return error_; }
  constexpr bool has_failed() const { return !error_.empty(); }

  /// The tensor that stands for `value`. `type` is the value's, with symbolic sizes.
  constexpr Tensor tensor_for(Value value, const Type& type) {
    return Tensor{{type, Ref<Shared>::share(link.get()), static_cast<int>(value), Content::Kind::symbolic}};
  }
  constexpr Tensor poison() { return tensor_for(Value::none, {}); }

  constexpr Tensor add_result(Node node, const Type& type) {
    if (sizes.empty()) return tensor_for(ir().add_result(node, type), type);
    const Value value = ir().add_result(node, sizes.bounded(type));
    for (int dim = 0; dim < type.shape.rank; ++dim)
      if (type.shape.sizes[dim] < lowest_plain_size) note_source(type.shape.sizes[dim], {value, dim});
    return tensor_for(value, type);
  }

  /// A new input of the current region.
  constexpr Tensor placeholder(const Type& type) {
    return add_result(recorder.append({.kind = NodeKind::placeholder}), type);
  }

  /// Adds a named dimension of the inputs, and gives its symbolic size.
  constexpr i64 declare_dimension(std::string_view name, i64 bound) {
    const int index = ir().dimensions.push({store_text(ir().characters, name), bound});
    named_sizes.push(sizes.declare(name, bound, Type::first_named + index));
    return named_sizes.back();
  }
  WICK_LAZY constexpr void declare_dimensions_of(const Ir& other) {
    for (const DimensionRecord& named : other.dimensions) declare_dimension(other.text(named.name), named.bound);
  }

  /// A new input with the type of another graph's value. Of a dimension that is not declared here, only the bound is
  /// known.
  WICK_LAZY constexpr Tensor input_like(const Type& type, std::string_view name = {}, std::string_view key = {}) {
    const NodeRecord record{.kind = NodeKind::placeholder,
                            .name = store_text(ir().characters, name),
                            .key = store_text(ir().characters, key)};
    return add_result(recorder.append(record), with_unknown_sizes(type, named_sizes));
  }

  /// `type` with a new symbolic size for each dimension that is labelled as dynamic, unless it is one of the `named`.
  constexpr Type with_unknown_sizes(const Type& type, const Pool<i64>& named = {}) {
    Type result{type.dtype, type.shape};
    for (int dim = 0; dim < type.shape.rank; ++dim) {
      const int number = type.label(dim) - Type::first_named;
      if (number >= 0 && number < named.size()) result.shape[dim] = named[number];
      else if (type.label(dim) != Type::fixed) result.shape[dim] = sizes.unknown({0, type.shape[dim]});
    }
    return result;
  }

  /// The value that `tensor` has here, which is none after an error.
  constexpr Value value_of(const Tensor& tensor, const Origin& origin) {
    const Content& content = content_of(tensor);
    if (!error_.empty()) return Value::none;
    if (content.kind == Content::Kind::symbolic) return visible(content.link(), content.id, origin);
    if (content.kind == Content::Kind::slot) {
      handler_of(content.link(), origin);
      return recorder.read(content.id);
    }
    if (content.role != Content::Role::value) fail(origin, stray_cause);
    else if (content.kind == Content::Kind::real) return constant(content);
    else if (content.kind == Content::Kind::filled) return filled(content.type, content.fill);
    else if (content.kind == Content::Kind::deferred) return replay(content);
    else fail(origin, content.kind == Content::Kind::undefined ? undefined_cause : stray_cause);
    return Value::none;
  }

  constexpr Pool<Value> values_of(const Pool<Tensor>& tensors, const Origin& origin) {
    Pool<Value> values;
    for (const Tensor& tensor : tensors) values.push(value_of(tensor, origin));
    return values;
  }

  constexpr Tensor lift(const Tensor& tensor) override {
    const Value value = value_of(tensor, {});
    return value == Value::none ? poison() : tensor_for(value, content_of(tensor).type);
  }

  constexpr void apply(const PrimitiveCall& call, Tensor* results) override {
    const Origin origin = call.origin();
    const int outputs = call.description().outputs;
    // Replaying an operand comes back here, so the operands are a stack.
    const int first = operands_.size();
    for (int i = 0; i < call.input_count; ++i) operands_.push(value_of(*call.inputs[i], origin));
    NodeRecord record{.kind = NodeKind::call_function, .op = call.op, .frame = frame_, .origin = attributed(origin)};
    for (int i = 0; i < call.attribute_count; ++i) {
      if (!call.attributes[i].is_symbolic) continue;
      record.dynamic |= static_cast<std::uint16_t>(1U << i);
      operands_.push(visible(*call.attributes[i].symbol->link, call.attributes[i].symbol->value, origin));
    }
    Type types[max_outputs]{};
    if (error_.empty() && !infer(call, types, cause_.clear(), sizes.empty() ? nullptr : &sizes))
      fail(origin, cause_.view());
    if (!error_.empty()) {
      for (int i = 0; i < outputs; ++i) results[i] = poison();
      return;
    }
    if (call.op == Op::full && record.dynamic == 0) {
      results[0] = tensor_for(filled(types[0], call.attributes[1].bits), types[0]);
      return;
    }
    if (outputs == 0) record.name = store_text(ir().characters, call.subject);
    bool is_closed = outputs > 0;
    for (int i = first; is_closed && i < operands_.size(); ++i) is_closed = recorder.is_closed(operands_[i]);
    const Node node = recorder.append(record, is_closed);
    for (int i = first; i < operands_.size(); ++i) recorder.ir.add_operand(node, operands_[i]);
    for (int i = 0; i < call.attribute_count; ++i)
      recorder.ir.add_attribute(
          node, call.attributes[i].is_symbolic ? sizes.bounds(call.attributes[i].bits).high : call.attributes[i].bits);
    for (int i = 0; i < outputs; ++i) results[i] = add_result(node, types[i]);
    if (outputs == 0) recorder.order_as_effect(node);
    operands_.resize(first);
  }

  constexpr void write(const Tensor& slot, const Tensor& tensor, Location where) override {
    const Origin origin{"assign", where};
    const int member = content_of(slot).id;
    const Value value = value_of(tensor, origin);
    if (value == Value::none) return;
    const Type& declared = content_of(slot).type;
    const Type& given = content_of(tensor).type;
    if (!may_equal(declared, given, &sizes))
      return reject(slot, origin, "a member keeps its type: ", given, " against ", declared, " of ",
                    ir().module.path(member));
    recorder.write({.kind = NodeKind::set_attr, .target = member, .frame = frame_, .origin = origin}, value,
                   declared == given);
    if (!std::is_constant_evaluated() && context.observer && declared != given) context.observer->passed(tensor, slot);
  }

  constexpr void check(const Tensor& value, Primitive op, std::optional<i64> attribute, std::string_view subject,
                       Location where) override {
    const Tensor* const inputs[] = {&value};
    const Word word{attribute.value_or(0)};
    apply({op, where, inputs, 1, &word, attribute ? 1 : 0, subject}, nullptr);
  }

  constexpr Size bounded_size(const Tensor& value, i64 bound) override {
    const i64 name = sizes.unknown({0, bound});
    note_source(name, {static_cast<Value>(content_of(value).id), -1});
    return {name, symbol_of(value)};
  }

  /// The size with the given name, computed here from where its atoms first appeared. There is none if one of those
  /// places is out of scope.
  constexpr std::optional<Size> rebuild(i64 name) {
    if (name >= lowest_plain_size) return name;
    bool is_visible = true;
    Size size = sizes.evaluate<Size>(name, &combine, [&](int atom, i64 atom_name) -> Size {
      const SizeSource source = atom < sources_.size() ? sources_[atom] : SizeSource{};
      is_visible &= source.value != Value::none && recorder.is_visible(source.value);
      if (!is_visible) return 1;
      if (source.dim < 0) return {atom_name, {link, static_cast<int>(source.value)}};
      Type type = ir().type(source.value);
      type.labels = 0;
      return {atom_name, symbol_of(bind(Op::size, {}, {tensor_for(source.value, type)}, {source.dim}))};
    });
    if (!is_visible) return std::nullopt;
    return size;
  }

  constexpr SizeAlgebra& algebra() override { return sizes; }

  constexpr Symbol compute_size(SizeOperation operation, const Size& a, const Size& b) override {
    constexpr Primitive primitives[] = {size_operators[0], size_operators[1], size_operators[2],
                                        size_operators[3], size_operators[4], size_operators[5]};
    static_assert(std::size(primitives) == std::size(size_operators));
    const auto value = [](const Size& size) {
      if (size.is_symbolic()) return tensor_of(symbol_of(size), DType::i64);
      return bind(Op::full, {}, {}, {DType::i64, size});
    };
    return symbol_of(bind(primitives[static_cast<int>(operation)], {}, {value(a), value(b)}));
  }

  constexpr Location line_of(int value, Location where) override {
    while (where.line == 0 && value >= 0) {
      const Node node = ir().values[static_cast<Value>(value)].node;
      if (ir().nodes[node].origin.where.is_users()) where = ir().nodes[node].origin.where;
      // Go on with the first operand that is no constant, since constants have no line.
      value = -1;
      for (int index = ir().nodes[node].operands.count; index-- > 0;)
        if (!recorder.is_closed(ir().operand(node, index))) value = static_cast<int>(ir().operand(node, index));
    }
    return where;
  }

  /// The member of the traced tree that is this very object, or -1.
  constexpr int member_at(const void* address, std::uint64_t class_id) {
    const Pool<MemberRecord>& members = recorder.ir.module.members;
    if (!std::is_constant_evaluated())
      return modules_.find(address_hash(address), [&](int member) { return members[member].class_id == class_id; });
    // Calls mostly go to a child of the caller, and in the order of declaration.
    const int caller = ir().frames[frame_].member;
    const int end = members[caller].end;
    const int start = last_found_ > caller && last_found_ < end ? last_found_ : caller;
    for (const Extent run : {Extent{start, end - start}, Extent{caller, start - caller}, Extent{0, members.size()}})
      for (int member = run.first; member < run.first + run.count; ++member)
        if (members[member].class_id == class_id && sites_[member].address == address) return last_found_ = member;
    return -1;
  }

  /// The same for the receiver of a call that is not traced through, which must be in the tree.
  constexpr int receiver_at(const void* address, std::uint64_t class_id, const Origin& origin) {
    const int member = member_at(address, class_id);
    if (member < 0)
      fail(origin,
           "it is called on a module that is not in the tree being traced: list that in WICK_MODULE, and take it by "
           "reference");
    return member;
  }

  /// The first slot or erased member of `tree`, which has the traced type, that is not the one traced there, or -1.
  constexpr int first_replaced(const Tree& tree) const {
    for (int member = 0; member < sites_.size(); ++member) {
      const ErasedMember* const erased = tree.sites[member].erased;
      if (erased != sites_[member].erased || (erased && was_made_in(*erased, *this))) return member;
      if (!has_slot(tree.type.members[member].kind)) continue;
      const Content& content = content_of(*tree.sites[member].slot);
      if (content.kind != Content::Kind::slot || content.id != member) return member;
    }
    return -1;
  }

  constexpr void enter(const void* module, std::uint64_t class_id, int slot, const char* method,
                       Location where) override {
    int member = member_at(module, class_id);
    // A copy of a module is not where the tracer put it, but its slots remember where they came from.
    for (int above = slot < sites_.size() ? slot : -1; member < 0 && above >= 0;
         above = ir().module.members[above].parent)
      if (ir().module.members[above].class_id == class_id) member = above;
    frame_ = ir().frames.push({frame_, member < 0 ? ir().frames[frame_].member : member, method, where});
  }
  constexpr void leave() override { frame_ = ir().frames[frame_].parent; }

  constexpr void fail(const Origin& origin, std::string_view cause) override {
    Text message = error_;
    if (message.empty()) {
      const Origin blamed = attributed(origin);
      write_error(message, ir().module.path(ir().frames[frame_].member).view(), blamed.operation, cause,
                  ir().users_line(blamed.where, frame_));
    }
    if (reader) reader->note_error(message.view());
    if (!std::is_constant_evaluated()) raise(message);
    error_ = message;
  }

  /// Makes every later step fail with `message`, because an exception has left a region open.
  void abandon(std::string_view message) {
    if (error_.empty()) error_ << message;
  }

  constexpr Origin attributed(const Origin& origin) const {
    if (!std::is_constant_evaluated()) return detail::attributed(origin);
    return composite.is_set() ? composite : origin;
  }

 private:
  /// An entry of a hash table that takes fewer steps of constant evaluation than a `HashIndex`.
  struct KnownFill {
    i64 word = 0;
    Value value = Value::none;
    int next = 0;
  };

  /// A dimension of a value, or with a dimension of -1 the value itself.
  struct SizeSource {
    Value value = Value::none;
    int dim = -1;
  };

  constexpr void note_source(i64 size, SizeSource source) {
    const int atom = sizes.atom_of(size);
    if (atom >= sources_.size()) sources_.resize(atom + 1);
    if (atom >= 0 && sources_[atom].value == Value::none) sources_[atom] = source;
  }

  constexpr Value visible(const Link& owner, int id, const Origin& origin) {
    if (&owner != link.get()) handler_of(owner, origin);
    if (!error_.empty()) return Value::none;
    if (recorder.is_visible(static_cast<Value>(id))) return static_cast<Value>(id);
    fail(origin, "a value escapes the branch or loop that made it; return it from there instead");
    return Value::none;
  }

  constexpr Value constant(const Content& content) {
    Storage* const storage = &content.storage();
    const auto matches = [&](int index) {
      const Value value = constants_[index];
      return ir().constants[ir().producer(value).target].get() == storage && ir().type(value) == content.type;
    };
    int known = std::is_constant_evaluated() ? constants_.size() - 1 : storages_.find(address_hash(storage), matches);
    while (known >= 0 && !matches(known)) --known;
    if (known >= 0) return constants_[known];
    const int index = ir().constants.push(Ref<Storage>::share(storage));
    known = constants_.push(
        ir().add_result(recorder.append({.kind = NodeKind::constant, .target = index}, true), content.type));
    if (!std::is_constant_evaluated()) storages_.insert(address_hash(storage), known);
    return constants_[known];
  }

  /// A deferred `full` has no identity, so equal ones are one node, at run time too.
  constexpr Value filled(const Type& type, i64 word) {
    const auto hash = static_cast<std::uint64_t>(word) + static_cast<std::uint64_t>(type.shape.numel()) * 8191;
    int& bucket = fill_buckets_[hash % std::size(fill_buckets_)];
    for (int index = bucket; index > 0; index = fills_[index - 1].next)
      if (const KnownFill& known = fills_[index - 1]; known.word == word && ir().type(known.value) == type)
        return known.value;
    const Node node = recorder.append({.kind = NodeKind::call_function, .op = Op::full}, true);
    ir().add_attribute(node, static_cast<i64>(type.dtype));
    ir().add_attribute(node, word);
    for (const i64 size : type.shape) ir().add_attribute(node, size);
    bucket = fills_.push({word, ir().add_result(node, type), bucket}) + 1;
    return fills_.back().value;
  }

  /// Records a deferred expression, operands first and each call once.
  constexpr Value replay(const Content& root) {
    Pool<Deferred*> waiting;
    if (deferred_of(root).replayed_by != this) waiting.push(&deferred_of(root));
    while (!waiting.empty() && error_.empty()) {
      Deferred& next = *waiting.back();
      const int before = waiting.size();
      Pool<const Tensor*> inputs;
      for (const Tensor& input : next.inputs) {
        const Content& content = content_of(input);
        if (content.kind == Content::Kind::deferred && deferred_of(content).replayed_by != this)
          waiting.push(&deferred_of(content));
        inputs.push(&input);
      }
      if (waiting.size() > before) continue;
      waiting.pop();
      if (next.replayed_by == this) continue;
      Tensor results[max_outputs]{};
      if (!next.error.empty()) fail(next.error_origin, next.error.view());
      else
        apply({next.op, next.where, inputs.begin(), inputs.size(), next.attributes.begin(), next.attributes.size()},
              results);
      for (const Ref<Probe>& probe : next.probes) probe->tracer = this;
      next.replayed_by = this;
      next.first_value = content_of(results[0]).id;
    }
    return error_.empty() ? static_cast<Value>(deferred_of(root).first_value + root.id) : Value::none;
  }

  Pool<Tree::Site> sites_;
  HashIndex modules_;
  int last_found_ = 0;
  Pool<Value> constants_;
  HashIndex storages_;  ///< Of `constants_`.
  Pool<KnownFill> fills_;
  int fill_buckets_[1021]{};  ///< Like `KnownFill::next`, one more than an index.
  Pool<SizeSource> sources_;  ///< Where each atom of `sizes` first appeared.
  Pool<Value> operands_;
  int frame_ = 0;
  Text cause_;
  Text error_;
  Context outer_;
};

/// This thread's tracer, or null.
inline GraphTracer* current_tracer() { return static_cast<GraphTracer*>(context.tracer); }

/// While it lives, tensor code on this thread goes to `tracer`, or without one runs eagerly.
struct TracerSwitch : Scoped<Context> {
  explicit TracerSwitch(Handler* tracer) : Scoped{context, {.tracer = tracer, .composite = {}}} {}
};

/// A tensor's type as a graph would hold it.
inline Type bounded_type(const Tensor& tensor) {
  const Type& type = content_of(tensor).type;
  return content_of(tensor).is_traced()
             ? static_cast<GraphTracer&>(handler_of(content_of(tensor).link())).sizes.bounded(type)
             : type;
}

}  // namespace wick::detail
