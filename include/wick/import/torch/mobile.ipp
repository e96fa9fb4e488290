// The .ptl files of PyTorch's lite interpreter: a pickle of the module's attributes, and one of its methods' bytecode.
#pragma once

#include <charconv>

#include <wick/import/builder.hpp>
#include <wick/import/readers.hpp>
#include <wick/import/torch/mobile_machine.hpp>
#include <wick/io/torch.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer {
namespace mobile {

using Pickled = io::pickle::Value;
using Form = Pickled::Kind;

inline constexpr i64 first_version = 4;
inline constexpr i64 last_version = 8;
inline constexpr i64 max_operand = 1 << 20;

/// Before version 6, a file does not say how many arguments an operator takes: all that it has. These have fewer than
/// their rows.
inline constexpr std::string_view short_schemas =
    "_assert_async/1 _convolution.deprecated/12 _upsample_bicubic2d_aa.vec/4 _upsample_bilinear2d_aa.vec/4 "
    "_upsample_nearest_exact1d/3 _upsample_nearest_exact1d.vec/3 _upsample_nearest_exact2d.vec/3 "
    "_upsample_nearest_exact3d.vec/3 all/1 any/1 as_tensor/3 as_tensor.float/3 as_tensor.int/3 as_tensor.list/3 "
    "avg_pool1d/6 broadcast_to/2 convolution/9 lift_fresh_copy/1 max/1 meshgrid/1 min/1 norm.Scalar/2 squeeze/1 "
    "to.prim_Device/5 type_as/2 upsample_bicubic2d.vec/4 upsample_bilinear2d.vec/4 upsample_linear1d/4 "
    "upsample_linear1d.vec/4 upsample_nearest1d/3 upsample_nearest1d.vec/3 upsample_nearest2d.vec/3 "
    "upsample_nearest3d.vec/3 upsample_trilinear3d.vec/4 zeros/5 prim::RaiseException/1";

inline i64 argument_count(std::string_view name, const Row& row) {
  i64 count = std::ssize(pieces_of(row.parameters));
  for (const std::string_view entry : pieces_of(short_schemas))
    if (entry.substr(0, entry.find('/')) == name)
      std::from_chars(entry.data() + name.size() + 1, entry.data() + entry.size(), count);
  return count;
}

/// Operators that have changed their meaning. A file says from when they are.
inline Datum divide_before_4(const Call& a) {
  const bool is_real = category(result_type(a[0].operand(), a[1].operand())) == 2;
  const Tensor quotient = is_real ? div(a(0), a[1].operand()) : div(a(0), a[1].operand(), "trunc");
  if (!a.step.name.starts_with("aten::div_")) return quotient;
  a[0].variable()->set(to(quotient, a(0).dtype()));
  return a[0];
}

inline Datum fill_before_5(const Call& a) {
  Call real = a;
  if (!a[2] && a[1]) real.inputs[1] = a[1].scalar() * 1.0;
  return a.step.row->apply(real);
}

WICK_HIDDEN inline constexpr Row lacking_row =
    WICK_ROW("", "", (refuse("wick lacks the operator ", a.step.name), Datum{}));

class ScriptReader {
 public:
  ScriptReader(io::zip::Archive& archive, std::string_view folder, ModelBuilder& builder)
      : archive_{archive}, folder_{folder}, builder_{builder} {}

  void read() {
    if (io::torch::is_big_endian(archive_, folder_)) refuse("the file is big-endian; save it again");
    const std::string operators = open(has(".data/version") ? ".data/version" : "version")->start(8);
    std::from_chars(operators.data(), operators.data() + operators.size(), operator_version_);
    if (operator_version_ < 1 || operator_version_ > 10)
      refuse("its operators have version ", operator_version_, ", and wick knows versions 1 to 10");

    const Ref<io::Source> code = open("bytecode.pkl");
    io::pickle::Reader code_reader{*code, true};
    const Pickled& functions = code_reader.read();
    builder_.mix(code->start(code->size()));
    const i64 version = integer(part(functions, 0));
    if (version < first_version || version > last_version)
      refuse("its bytecode has version ", version, ", and wick reads versions ", first_version, " to ", last_version);
    subfolder_ = version == 4 ? "bytecode/" : "constants/";
    const Ref<io::Source> data = open("data.pkl");
    io::pickle::Reader data_reader{*data, true};
    const Pickled& self = data_reader.read();
    const std::string prefix = concat(class_of(self), '.');
    for (const Pickled* function : Span{functions.items}.subspan(1)) read_function(*function, prefix, self);

    subfolder_ = "data/";
    script_->self = value_of(self, {0, ""}, 0);
    if (builder_.model.methods.empty()) builder_.damaged("it has no method");
  }

 private:
  /// Where a tensor becomes a member. With a negative scope it is a constant.
  struct Owner {
    int scope = -1;
    std::string name{};
  };

  bool has(std::string_view name) const { return archive_.records().contains(concat(folder_, name)); }

  Ref<io::Source> open(std::string_view name) const {
    Ref<io::Source> entry = archive_.open(concat(folder_, name));
    if (name.ends_with(".pkl") && entry->size() <= io::pickle::max_bytes) entry->verify(0, 0, nullptr);
    return entry;
  }

  const Pickled& part(const Pickled& tuple, std::size_t index) const {
    if (tuple.kind != Form::sequence || index >= tuple.items.size()) builder_.damaged("a tuple is too short");
    return *tuple.items[index];
  }

  /// A table is a tuple of pairs, each of a name and a value.
  const Pickled& field(const Pickled& table, std::string_view name) const {
    for (const Pickled* pair : table.items)
      if (part(*pair, 0).is_text(name)) return part(*pair, 1);
    builder_.damaged("a table lacks ", name);
  }

  i64 integer(const Pickled& value) const {
    if (value.kind != Form::integer || value.number < -max_operand || value.number > max_operand)
      builder_.damaged("expected a small integer");
    return value.number;
  }

  std::string class_of(const Pickled& object) const {
    if (object.kind != Form::call || object.first->kind != Form::global) builder_.damaged("expected an object");
    return concat(object.first->first->text, '.', object.first->second->text);
  }

  // Values.

  Datum value_of(const Pickled& value, const Owner& owner, std::size_t depth) {
    builder_.require_shallow(depth, "attributes");
    builder_.count_step();
    const auto items_of = [&](const Pickled& list, Items::Kind kind) {
      Items items{{}, kind};
      for (const Pickled* item : list.items)
        items.items.push_back(value_of(*item, {owner.scope, concat(owner.name, '_', items.items.size())}, depth + 1));
      return items;
    };
    switch (value.kind) {
      case Form::inert: return {};
      case Form::integer: return value.is_bool ? Datum{value.number != 0} : Datum{value.number};
      case Form::real: return std::bit_cast<double>(value.number);
      case Form::text: return value.text;
      case Form::sequence: return items_of(value, Items::Kind::list);
      case Form::dictionary: return items_of(value, Items::Kind::dictionary);
      default: break;
    }
    const std::string name = class_of(value);
    if (name.starts_with("torch.jit._pickle.")) return value_of(part(*value.second, 0), owner, depth + 1);
    if (name == "torch.device") return std::string{"cpu"};
    if (name == "torch._utils._rebuild_tensor_v2") return tensor_of(value.second->items, owner);
    if (value.state && value.state->kind == Form::dictionary) return object_of(value, owner, depth);
    builder_.unsupported(concat("an attribute of the class ", name), owner.name);
    return {};
  }

  Items object_of(const Pickled& object, const Owner& owner, std::size_t depth) {
    const int scope = owner.scope < 0 || depth == 0 ? owner.scope : builder_.child_of(owner.scope, owner.name);
    Items result{{class_of(object)}, Items::Kind::object, scope};
    if (scope >= 0) builder_.model.scopes[static_cast<std::size_t>(scope)].class_name = class_of(object);
    const List<Pickled*>& state = object.state->items;
    for (std::size_t at = 0; at + 1 < state.size(); at += 2) {
      Datum value = value_of(*state[at + 1], {scope, state[at]->text}, depth + 1);
      if (value.is_number() && scope >= 0 && assigned_.contains({&object, at / 2})) {
        const Tensor start = full({}, value.scalar(), value.scalar().dtype());
        value = builder_.add_slot(scope, state[at]->text, MemberKind::attribute, start);
      } else if (value.is_number() || value.is_text()) {
        builder_.mix(value.is_text() ? value.text() : concat(number_of(value.scalar()).bits));
      }
      result.items.push_back(value);
    }
    return result;
  }

  Datum tensor_of(const List<Pickled*>& arguments, const Owner& owner) {
    io::StoredTensor stored{archive_.source()};
    io::torch::ArchiveStorages storages{archive_, folder_, subfolder_};
    io::torch::rebuild_tensor(*archive_.source(), owner.name, arguments, storages, stored);
    if (!stored.obstacle.empty())
      return builder_.unsupported(concat("a tensor that ", stored.obstacle), owner.name), Datum{};
    // A recurrent layer also holds its weights in a list.
    Datum& known =
        tensors_[concat(stored.source->name(), ' ', stored.offset, stored.type, stored.strides, stored.is_negated)];
    if (known) return known;
    const Tensor tensor = builder_.read_tensor(stored, owner.name);
    if (owner.scope < 0) return builder_.mix(tensor), known = Datum::constant(tensor);
    const bool is_learned = arguments.size() > 4 && arguments[4]->number != 0;
    return known = builder_.add_slot(owner.scope, owner.name, is_learned ? MemberKind::parameter : MemberKind::buffer,
                                     tensor);
  }

  // Code.

  void read_function(const Pickled& pickled, const std::string& prefix, const Pickled& self) {
    const std::string& name = part(pickled, 0).text;
    const Pickled& table = part(pickled, 1);
    if (script_->functions.contains(name)) builder_.damaged("it has two functions named ", name);
    Function& function = script_->functions[name];
    function.registers = static_cast<std::size_t>(std::max<i64>(integer(field(table, "register_size")), 0));
    for (const Pickled* constant : field(table, "constants").items)
      function.constants.push_back(value_of(*constant, {}, 1));
    for (const Pickled* type : field(table, "types").items) function.types.push_back(type->text);
    branches_end_ = 0;
    for (const Pickled* instruction : field(table, "instructions").items) {
      builder_.count_step();
      const Instruction next = decode(*instruction, field(table, "operators"), function, name);
      if (next.code == Code::jump_if_false || next.code == Code::jump)
        branches_end_ = std::max(branches_end_, std::ssize(function.code) + next.x);
      function.code.push_back(next);
    }
    check_jumps(function, 0, std::ssize(function.code), 0);
    if (!name.starts_with(prefix) || name.find('.', prefix.size()) != std::string::npos) return;
    note_assignments(function, self);
    if (pickled.items.size() < 3)
      refuse("the method ", name, " has no schema; save the model with PyTorch 1.8 or later");
    add_method(name, name.substr(prefix.size()), field(part(pickled, 2), "arguments"));
  }

  Instruction decode(const Pickled& pickled, const Pickled& operators, Function& function, const std::string& where) {
    const std::string& name = part(pickled, 0).text;
    const i64 x = integer(part(pickled, 1));
    const i64 n = integer(part(pickled, 2));
    const auto within = [&](Code code, std::size_t size, i64 count) {
      if (x < 0 || count < 0 || std::cmp_greater(x + count, size)) builder_.damaged(name, " reaches outside its table");
      return Instruction{code, x, count};
    };
    const auto counted = [&](Code code, i64 count) {
      if (count < 0) builder_.damaged(name, " has a negative count");
      return Instruction{code, x, count};
    };
    if (name == "OP" || name == "OPN") {
      const Pickled& entry = part(operators, static_cast<std::size_t>(x));
      const std::string& overload = part(entry, 1).text;
      const i64 count = name == "OPN" ? n : entry.items.size() > 2 ? integer(part(entry, 2)) : -1;
      return operation(concat(part(entry, 0).text, overload.empty() ? "" : ".", overload), count, function, where);
    }
    static const ByName<std::pair<const char*, i64>> promoted{{"TUPLE_INDEX", {"prim::TupleIndex", 2}},
                                                              {"RAISE_EXCEPTION", {"prim::RaiseException", 2}},
                                                              {"UNCHECKED_CAST", {"prim::unchecked_cast", 1}},
                                                              {"__IS__", {"aten::__is__", 2}},
                                                              {"__ISNOT__", {"aten::__isnot__", 2}},
                                                              {"UN_INITIALIZED", {"prim::Uninitialized", 0}},
                                                              {"DEVICE", {"prim::device", 1}},
                                                              {"DTYPE", {"prim::dtype", 1}},
                                                              {"DIM", {"aten::dim", 1}},
                                                              {"__NOT__", {"aten::__not__", 1}},
                                                              {"NUM_TO_TENSOR", {"prim::NumToTensor.Scalar", 1}},
                                                              {"IS_CUDA", {"prim::is_cuda", 1}},
                                                              {"WARN", {"aten::warn", 2}}};
    if (const auto found = promoted.find(name); found != promoted.end())
      return operation(found->second.first, found->second.second, function, where);
    if (name == "FORMAT") return operation("aten::format", counted(Code::op, x).n, function, where);
    const std::size_t registers = function.registers + 1;
    if (name == "LOAD" || name == "MOVE") return within(name == "LOAD" ? Code::load : Code::move, registers, 1);
    if (name == "STORE" || name == "STOREN") return within(Code::store, registers, name == "STORE" ? 1 : n);
    if (name == "DROPR") return within(Code::clear, registers, 1);
    if (name == "DROP") return {Code::drop, 0, 1};
    if (name == "LOADC") return within(Code::constant, function.constants.size(), 1);
    if (name == "GET_ATTR" || name == "SET_ATTR")
      return within(name[0] == 'G' ? Code::get_attr : Code::set_attr, max_items, 1);
    if (name == "JF" || name == "JMP") return {name == "JF" ? Code::jump_if_false : Code::jump, x};
    if (name == "LOOP") return {Code::loop, x, counted(Code::loop, n - 2).n + 2};
    if (name == "RET") return {};
    if (name == "LIST_CONSTRUCT" || name == "NAMED_TUPLE_CONSTRUCT") return counted(Code::make_list, n);
    if (name == "TUPLE_CONSTRUCT") return counted(Code::make_list, x);
    if (name == "DICT_CONSTRUCT") return counted(Code::make_dictionary, n);
    if (name == "CREATE_OBJECT") return within(Code::make_object, function.types.size(), 1);
    if (name == "LIST_UNPACK") return counted(Code::unpack, x);
    if (name == "TUPLE_SLICE") return within(Code::slice, max_items, n);
    if (name == "ISINSTANCE") return within(Code::is_instance, function.types.size(), n);
    if (name == "INTERFACE_CALL")
      return {Code::call, within(Code::call, function.constants.size(), 1).x, counted(Code::call, n).n};
    builder_.unsupported(concat("the instruction ", name), where);
    return {Code::drop};
  }

  /// A negative `count` of arguments stands for all.
  Instruction operation(const std::string& name, i64 count, Function& function, const std::string& where) {
    if (name == "prim::TupleUnpack") return {Code::unpack, 0, -1};
    const std::string_view key = std::string_view{name}.substr(name.starts_with("aten::") ? 6 : 0);
    builder_.count_step(key);
    Step step = aten::step_for(key);
    if (!step.row) {
      // A scripted function keeps the branches for all the arguments that it was never given.
      const bool is_certain = std::ssize(function.code) >= branches_end_;
      builder_.unsupported(concat("the operator ", name), concat("instruction ", function.code.size(), " of ", where),
                           is_certain);
      step = {&lacking_row, lacking_row.apply};
    }
    if (operator_version_ < 4 && is_among(key, "div.Tensor div.Scalar div_.Tensor div_.Scalar"))
      step.apply = divide_before_4;
    if (operator_version_ < 5 && key == "full") step.apply = fill_before_5;
    if (count < 0) count = key == "gelu" && operator_version_ < 10 ? 1 : argument_count(key, *step.row);
    // Whether a dropout trains is known only when it runs.
    step.inputs.assign(static_cast<std::size_t>(std::min<i64>(count, 16)), Register{});
    builder_.model.is_random |= aten::draws(step);
    step.name = name;
    function.steps.push_back(std::move(step));
    return {Code::op, std::ssize(function.steps) - 1, count};
  }

  /// A branch is `JF, ..., JMP, ...`, and a loop is `LOOP, ..., JMP`.
  void check_jumps(const Function& function, i64 place, i64 end, std::size_t depth) const {
    builder_.require_shallow(depth, "branches and loops");
    const auto at = [&](i64 index) { return function.code[static_cast<std::size_t>(index)]; };
    while (place < end) {
      const Instruction now = at(place++);
      if (now.code != Code::jump && now.code != Code::jump_if_false && now.code != Code::loop) continue;
      const i64 last = place + now.x - 2;
      const bool is_loop = now.code == Code::loop;
      if (now.code == Code::jump || last < place || last >= end || at(last).code != Code::jump ||
          (is_loop ? last + at(last).x != place - 1 : at(last).x < 1 || last + at(last).x > end))
        builder_.damaged("a jump belongs to no branch or loop");
      check_jumps(function, place, last, depth + 1);
      place = is_loop ? last + 1 : last + at(last).x;
      check_jumps(function, last + 1, place, depth + 1);
    }
  }

  /// Finds the attributes that a method assigns, since a number among them must be a member and not a constant. It
  /// follows the stack as far as it can. An assignment that it misses is an error when it runs.
  void note_assignments(const Function& function, const Pickled& self) {
    std::map<i64, const Pickled*> registers;
    std::vector<const Pickled*> stack{&self};
    const auto pop = [&](i64 count) {
      const Pickled* lowest = nullptr;
      for (; count > 0 && !stack.empty(); --count, stack.pop_back()) lowest = stack.back();
      return count == 0 && lowest && lowest->state ? lowest : nullptr;
    };
    for (const Instruction& now : function.code) {
      const auto slot = static_cast<std::size_t>(now.x);
      if (now.code == Code::store) {
        registers[now.x] = &now == function.code.data() ? &self : now.n == 1 ? pop(1) : nullptr;
        if (now.n != 1 || &now == function.code.data()) stack.clear();
      } else if (now.code == Code::load || now.code == Code::move) {
        stack.push_back(registers[now.x]);
      } else if (now.code == Code::get_attr) {
        const Pickled* const object = pop(1);
        stack.push_back(object && 2 * slot + 1 < object->state->items.size() ? object->state->items[2 * slot + 1]
                                                                             : nullptr);
      } else if (now.code == Code::set_attr) {
        assigned_.emplace(pop(2), slot);
      } else if (now.code == Code::op || now.code == Code::constant || now.code == Code::make_list) {
        pop(now.code == Code::constant ? 0 : now.n);
        stack.push_back(nullptr);
      }
    }
  }

  void add_method(const std::string& function, const std::string& name, const Pickled& arguments) {
    Method method{name};
    std::vector<std::string> types;
    Data defaults;
    std::string lacking;
    for (std::size_t index = 1; index < arguments.items.size(); ++index) {
      const Pickled& argument = *arguments.items[index];
      std::string type = field(argument, "type").text;
      const bool is_optional = type.starts_with("Optional[");
      if (is_optional) type = type.substr(9, type.size() - 10);
      defaults.push_back(value_of(field(argument, "default_value"), {}, 1));
      std::erase(type, ' ');
      // A tuple of tensors is as many inputs.
      const std::size_t count = type.starts_with("Tuple[") ? pieces_of(type, ',').size() : 1;
      std::string tuple = "Tuple[Tensor";
      for (std::size_t at = 1; at < count; ++at) tuple += ",Tensor";
      if (!is_among(type, "Tensor int float bool") && type != tuple + ']')
        builder_.unsupported(lacking = concat("an argument of the type ", type), function, name == "forward");
      for (std::size_t at = 0; at < count; ++at)
        method.inputs.push_back(
            {.name = concat(field(argument, "name").text, type[0] == 'T' && type[1] == 'u' ? concat('.', at) : ""),
             .is_optional = at == 0 && (is_optional || defaults.back())});
      types.push_back(type);
    }
    method.body = [script = script_, function, types, defaults, lacking](Run& run, const Data& inputs) {
      if (!lacking.empty()) refuse("wick cannot call ", function, ", which has ", lacking);
      Data values{instantiated(run, script->self, true)};
      for (auto next = inputs.begin(); const std::string& type : types) {
        const auto count = std::ssize(pieces_of(type, ','));
        if (inputs.end() - next < count) values.push_back(defaults[values.size() - 1]);
        else if (type.starts_with("Tuple")) values.emplace_back(Data(next, next + count));
        else if (type == "Tensor") values.push_back(*next);
        else if (type == "float") values.emplace_back(next->scalar() * 1.0);
        else values.push_back(type == "int" ? next->scalar() : truth_of(next->scalar()));
        next += std::min(count, inputs.end() - next);
      }
      return Data{Machine::call(run, *script, function, values)};
    };
    std::vector<Method>& methods = builder_.model.methods;
    methods.insert(name == "forward" ? methods.begin() : methods.end(), std::move(method));
  }

  io::zip::Archive& archive_;
  std::string_view folder_;
  ModelBuilder& builder_;
  std::shared_ptr<Script> script_ = std::make_shared<Script>();
  const char* subfolder_ = "";  ///< That of the storages of the pickle that is being read.
  i64 branches_end_ = 0;        ///< Up to here, the present function is inside a branch.
  int operator_version_ = 0;
  ByName<Datum> tensors_;
  std::set<std::pair<const Pickled*, std::size_t>> assigned_;
};

}  // namespace mobile

WICK_DECL Model read_mobile(io::zip::Archive& archive, std::string_view folder) {
  ModelBuilder builder{*archive.source(), ".ptl"};
  try {
    mobile::ScriptReader{archive, folder, builder}.read();
  } catch (const Failure& failure) {
    archive.source()->fail(failure.parts.cause);
  }
  return builder.finish();
}

}  // namespace wick::detail::importer
WICK_END_COMPACT
