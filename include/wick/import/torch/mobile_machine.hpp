// The stack machine of PyTorch's lite interpreter, over wick's tensors. A jump on a value that is known is taken, so a
// trace unrolls it. One on a symbolic value becomes a `cond` or a `while_loop`.
#pragma once

#include <wick/import/run.hpp>
#include <wick/import/torch/aten.hpp>
#include <wick/trace/control.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::mobile {

enum class Code : std::uint8_t {
  op,
  load,
  move,
  store,
  drop,
  clear,
  constant,
  get_attr,
  set_attr,
  jump_if_false,
  jump,
  loop,
  finish,
  make_list,
  make_dictionary,
  make_object,
  unpack,
  slice,
  is_instance,
  call,
};

/// What `x` and `n` mean depends on the code. For `op` they are the step and its number of arguments.
struct Instruction {
  Code code = Code::finish;
  i64 x = 0;
  i64 n = 0;
};

struct Function {
  std::vector<Instruction> code;
  std::vector<Step> steps;
  Data constants;
  std::vector<std::string> types;
  std::size_t registers = 0;
};

struct Script {
  ByName<Function> functions;  ///< By the name of their class, a dot, and their own.
  Datum self;                  ///< With registers in place of its members.
};

/// A value of its own for one call, since lists can change.
inline Datum instantiated(const Run& run, const Datum& value, bool is_attribute) {
  if (!value.is_list()) return run.read(value);
  Items copy{{}, value.container().kind, value.container().scope, is_attribute ? -1 : Variable::branch};
  for (const Datum& item : value.items()) copy.items.push_back(instantiated(run, item, is_attribute));
  return copy;
}

/// The tensors and numbers in values, which are all that a branch or a loop can carry, and a text for the rest.
struct Carried {
  Tensors leaves;
  std::string form;

  explicit Carried(const Data& values) { add(values, 0); }

  /// `values`, with the leaves from `next` on in place of their own.
  static Data refilled(const Data& values, const Tensor*& next) {
    Data all;
    for (const Datum& value : values) {
      if (value.is_tensor()) all.emplace_back(*next++);
      else if (value.is_number()) all.emplace_back(scalar_of(*next++, {}));
      else if (!value.is_list() || value.container().kind == Items::Kind::object) all.push_back(value);
      else all.emplace_back(Items{refilled(value.items(), next), value.container().kind});
    }
    return all;
  }

 private:
  void add(const Data& values, int depth) {
    if (depth > max_nesting) refuse("lists are nested beyond the limit of ", max_nesting);
    for (const Datum& value : values) {
      if (value.is_tensor() || value.is_number()) leaves.push_back(value.as_tensor());
      form += value.is_tensor()   ? "t"
              : value.is_number() ? "n"
              : value.is_text()   ? concat('"', value.text(), '"')
                                  : "(";
      if (value.is_list() && value.container().kind != Items::Kind::object) add(value.items(), depth + 1);
      else if (value.is_list()) form += concat(reinterpret_cast<std::uintptr_t>(&value.container()));
      form += value.is_list() ? ")" : ",";
    }
  }
};

class Machine {
 public:
  static Datum call(Run& run, const Script& script, std::string_view name, const Data& arguments, int depth = 0) {
    const auto found = script.functions.find(name);
    if (found == script.functions.end()) refuse("the file lacks the method ", name);
    Machine machine{run, script, found->second, depth};
    machine.stack_ = arguments;
    machine.execute(0, std::ssize(found->second.code));
    return machine.pop();
  }

 private:
  Machine(Run& run, const Script& script, const Function& function, int depth)
      : run_{run}, script_{script}, function_{function}, registers_(function.registers + 1), depth_{depth} {}

  const Instruction& at(i64 place) const { return function_.code[static_cast<std::size_t>(place)]; }

  /// The reader has checked that every jump is part of a branch or a loop, and that these nest.
  void execute(i64 place, i64 end) {
    const Scoped deeper{depth_, depth_ + 1};
    if (depth_ > 4 * max_nesting) refuse("calls, branches and loops are nested beyond the limit of ", 4 * max_nesting);
    while (place < end && at(place).code != Code::finish) {
      const Instruction& now = at(place);
      if (now.code == Code::jump_if_false) place = branch(place);
      else if (now.code == Code::loop) place = loop(place);
      else (perform(now), ++place);
    }
  }

  void perform(const Instruction& now) {
    const auto x = static_cast<std::size_t>(now.x);
    // Both sides of a symbolic branch run, and each may be the last to use a register.
    const bool frees = Variable::branch == branch_;
    switch (now.code) {
      case Code::op: return apply(function_.steps[x], pop(now.n));
      case Code::load: return stack_.push_back(registers_[x]);
      case Code::move: return stack_.push_back(frees ? std::exchange(registers_[x], {}) : registers_[x]);
      case Code::store:
        for (std::size_t place = x; const Datum& value : pop(now.n)) registers_[place++] = value;
        return;
      case Code::drop: return void(pop(now.n));
      case Code::clear: return frees ? void(registers_[x] = {}) : void();
      case Code::constant: return stack_.push_back(instantiated(run_, function_.constants[x], false));
      case Code::get_attr: return stack_.push_back(attribute(pop(), now.x));
      case Code::set_attr: return assign(pop(2), x);
      case Code::make_list: return make(pop(now.n), Items::Kind::list);
      case Code::make_dictionary: return make(pop(now.n), Items::Kind::dictionary);
      case Code::make_object: return make({function_.types[x]}, Items::Kind::object);
      case Code::unpack: return unpack(pop(), now.n);
      case Code::slice: return slice(pop(), now.x, now.n);
      case Code::is_instance: return stack_.emplace_back(is_instance(pop(), now.x, now.n)), void();
      case Code::call: return call_method(function_.constants[x].text(), pop(now.n));
      default: refuse("damaged bytecode: a jump belongs to no branch or loop");
    }
  }

  Data pop(i64 count) {
    if (count > std::ssize(stack_)) refuse("damaged bytecode: an instruction lacks its operands");
    Data top(std::make_move_iterator(stack_.end() - static_cast<std::ptrdiff_t>(count)),
             std::make_move_iterator(stack_.end()));
    stack_.resize(stack_.size() - top.size());
    return top;
  }
  Datum pop() { return pop(1)[0]; }
  void push(const Data& values) { stack_.insert(stack_.end(), values.begin(), values.end()); }

  void make(Data items, Items::Kind kind) {
    std::size_t budget = max_items;
    for (const Datum& item : items) require_storable(item, nullptr, budget);
    stack_.emplace_back(Items{std::move(items), kind});
  }

  void apply(const Step& step, Data arguments) {
    // The bytecode has no calls of modules left, so an operator belongs to the module whose member it takes.
    int scope = 0;
    for (const Datum& argument : arguments)
      if (const auto owner = argument.is_variable() ? owners_.find(argument.variable().get()) : owners_.end();
          owner != owners_.end())
        scope = owner->second;
    const std::optional<ModuleScope> inside = run_.call_of(scope);
    run_.in_node(step, [&] {
      const Datum result = step.apply({run_, step, std::move(arguments)});
      if (result.is_list() && aten::gives_tuple(step)) push(result.items());
      else if (step.row->kind != Row::Kind::effect) stack_.push_back(result);
    });
  }

  void unpack(const Datum& list, i64 count) {
    if (count >= 0 && count != std::ssize(list.items()))
      refuse("expected a list of ", count, ", and got ", list.items().size());
    push(list.items());
  }

  void slice(const Datum& tuple, i64 first, i64 count) {
    if (first + count > std::ssize(tuple.items())) refuse("damaged bytecode: a slice lies outside its tuple");
    const auto start = tuple.items().begin() + static_cast<std::ptrdiff_t>(first);
    make({start, start + static_cast<std::ptrdiff_t>(count)}, Items::Kind::list);
  }

  bool is_instance(const Datum& value, i64 first, i64 count) const {
    for (const std::string& type :
         Span{function_.types}.subspan(static_cast<std::size_t>(first), static_cast<std::size_t>(count))) {
      const DType dtype = value.is_number() ? value.scalar().dtype() : DType::u8;
      if (value.is_list() && value.container().kind == Items::Kind::object && value.items()[0].text() == type)
        return true;
      if (value.is_list() && value.container().kind != Items::Kind::object && type.find('[') != std::string::npos)
        refuse("wick does not keep the types of lists, so it cannot tell whether one is a ", type);
      if (type == (value.is_tensor()         ? "Tensor"
                   : value.is_text()         ? "str"
                   : !value                  ? "NoneType"
                   : dtype == DType::i64     ? "int"
                   : dtype == DType::f64     ? "float"
                   : dtype == DType::boolean ? "bool"
                                             : ""))
        return true;
    }
    return false;
  }

  // An object's first item is the name of its class.

  static Data& slots_of(const Datum& object) {
    if (object.container().kind != Items::Kind::object) refuse("damaged bytecode: expected an object");
    return object.items();
  }

  Datum attribute(const Datum& object, i64 slot) {
    const Datum& value = item_at(slots_of(object), slot + 1);
    if (!value.is_variable()) return value;
    if (value.variable()->is_attribute()) return value.scalar();
    if (value.variable()->is_member() && context.tracer) owners_[value.variable().get()] = object.container().scope;
    return value;
  }

  static void assign(const Data& operands, std::size_t slot) {
    Data& slots = slots_of(operands[0]);
    const Datum& value = operands[1];
    if (operands[0].container().branch == Variable::branch && slot < max_items) {
      slots.resize(std::max(slots.size(), slot + 2));
      slots[slot + 1] = storable(value, &operands[0].container());
      return;
    }
    store(item_at(slots, static_cast<i64>(slot) + 1), value);
  }

  static void store(Datum& place, const Datum& value) {
    if (place.is_list() && value.is_list() && place.items().size() == value.items().size() &&
        place.container().kind == Items::Kind::list) {
      // Whoever has read the old tuple keeps it.
      place = Items{place.items(), Items::Kind::list, -1, -1};
      for (std::size_t index = 0; index < value.items().size(); ++index)
        store(place.items()[index], value.items()[index]);
      return;
    }
    if (!place.is_variable() || !place.variable()->is_member())
      refuse("the model assigns an attribute that does not start as a tensor or a number, and a member keeps its type");
    const std::shared_ptr<Variable> member = place.variable();
    if (member->is_attribute()) return member->set(full({}, value.scalar(), place.tensor().dtype()));
    if (member == value.variable()) return;
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it may be a view of the member.
    const Tensor next = value.tensor();
    value.variable()->freeze();
    place = member->release_member();
    place.variable()->set(next);
  }

  void call_method(const std::string& name, const Data& arguments) {
    if (arguments.empty()) refuse("damaged bytecode: a call has no object");
    stack_.push_back(call(run_, script_, concat(slots_of(arguments[0])[0].text(), '.', name), arguments, depth_));
  }

  /// Whether the instructions raise an exception whichever way they go.
  bool always_raises(i64 place, i64 end) const {
    for (; place < end; ++place) {
      const Instruction& now = at(place);
      if (now.code == Code::op && function_.steps[static_cast<std::size_t>(now.x)].name == "prim::RaiseException")
        return true;
      if (now.code == Code::jump_if_false || now.code == Code::loop) place += now.x - 1;
      if (now.code == Code::jump_if_false) place += at(place).x - 1;
    }
    return false;
  }

  /// The message that the instructions would raise.
  std::string message_of(i64 place, i64 end) const {
    for (; place < end; ++place)
      if (at(place).code == Code::constant)
        if (const Datum& text = function_.constants[static_cast<std::size_t>(at(place).x)]; text.is_text())
          return concat("the model does not raise \"", text.text(), '"');
    return "the model does not raise an exception";
  }

  /// Runs instructions of which it is not known whether they run, and gives what they leave on the stack.
  Data traced(i64 first, i64 end, const Data& given = {}) {
    const Scoped inner{Variable::branch, ++branches_ + Variable::branch};
    Data outer = std::exchange(stack_, given);
    execute(first, end);
    return std::exchange(stack_, std::move(outer));
  }

  i64 branch(i64 place) {
    const i64 otherwise = place + at(place).x;
    const i64 end = otherwise - 1 + at(otherwise - 1).x;
    const Datum condition = pop();
    const auto go = [&](bool holds) {
      return holds ? execute(place + 1, otherwise - 1) : execute(otherwise, end), end;
    };
    if (!is_symbolic(condition)) return go(condition.flag());
    if (always_raises(place + 1, otherwise - 1))
      return require(negation_of(condition), message_of(place, end)), go(false);
    if (always_raises(otherwise, end)) return require(condition, message_of(otherwise, end)), go(true);

    Data first;
    const auto then = [&] { return Carried{first = traced(place + 1, otherwise - 1)}.leaves; };
    const Tensors results = cond(condition.scalar(), then, [&] { return matching(first, traced(otherwise, end)); });
    const Tensor* next = results.data();
    push(Carried::refilled(first, next));
    return end;
  }

  static Tensors matching(const Data& like, const Data& values) {
    Carried carried{values};
    if (carried.form != Carried{like}.form)
      refuse("a branch or loop that depends on the inputs gives lists of different lengths, or None on one side only");
    return std::move(carried.leaves);
  }

  /// The stack holds the counter, its limit, the condition, and the carried values.
  i64 loop(i64 place) {
    const i64 end = place + at(place).x;
    Data state = pop(at(place).n - 1);
    const Datum limit = pop();
    for (i64 count = pop().integer();; ++count) {
      const Datum goes_on = both(calculate(Math::lt, count, limit), state[0]);
      if (is_symbolic(goes_on)) state = traced_loop(place + 1, end - 1, count, limit, state);
      if (is_symbolic(goes_on) || !goes_on.flag()) break;
      state[0] = count;
      push(state);
      execute(place + 1, end - 1);
      state = pop(std::ssize(state));
    }
    push({state.begin() + 1, state.end()});
    return end;
  }

  Data traced_loop(i64 first, i64 end, i64 count, const Datum& limit, const Data& start) {
    const auto test = [&](const Tensors& carried) { return (carried.back() < limit.scalar()) & carried[0]; };
    const auto body = [&](const Tensors& carried) {
      const Scoped inner{Variable::branch, Variable::branch + branches_ + 1};
      const Tensor* next = carried.data();
      Data state = Carried::refilled(start, next);
      state[0] = limit.is_size() ? Datum{to_size(*next, bounds_of(limit.size()).high)} : Datum{scalar_of(*next, {})};
      Tensors results = matching(start, traced(first, end, state));
      results.push_back(*next + 1);
      return results;
    };
    Tensors carried = Carried{start}.leaves;
    carried.push_back(full({}, count));
    const Tensors last = while_loop(test, body, carried);
    const Tensor* next = last.data();
    return Carried::refilled(start, next);
  }

  Run& run_;
  const Script& script_;
  const Function& function_;
  Data registers_;
  Data stack_;
  std::map<const Variable*, int> owners_;
  int depth_;
  int branch_ = Variable::branch;
  int branches_ = 0;
};

}  // namespace wick::detail::importer::mobile
WICK_END_COMPACT
