// Finding the tensors in what torch.save pickled. The classes that are named here are all that wick looks into.
#pragma once

#include <wick/io/torch_tensor.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io::torch {

inline constexpr std::size_t max_depth = 64;
/// A value counts each time that it is reached, so containers that hold each other many times over end here.
inline constexpr std::size_t max_visits = 1 << 22;
inline constexpr std::size_t max_tensors = 1 << 17;

inline bool is_number(const Value* value) {
  return value && (value->kind == Value::Kind::integer || value->kind == Value::Kind::real);
}

inline Number number_in(const Value& value) {
  return value.kind == Value::Kind::real ? Number{std::bit_cast<double>(value.number)} : Number{value.number};
}

inline bool is_nonzero(const Value* value) { return is_number(value) && number_in(*value).as<bool>(); }

/// Notes the optimiser whose names begin with `start`, given the two entries of its state_dict:
/// {"state": {0: {"step": ..., ...}, ...}, "param_groups": [{"lr": ..., ...}]}. Its tensors are found like any others.
/// Its numbers get the names that wick's optimisers have for them.
inline void add_optimizer(Contents& contents, std::string_view start, const Value& state, const Value& groups) {
  const auto add = [&](std::string_view name, const Value* value) {
    if (is_number(value)) contents.numbers[concat(start, name)] = {number_in(*value)};
  };
  const auto refuse = [&](std::string_view why) { contents.numbers[concat(start, "lr")].obstacle = why; };
  if (groups.items.size() != 1)
    return refuse(concat("is of an optimiser with ", groups.items.size(),
                         " parameter groups, and wick's have one; name the optimiser in .skip to start it afresh"));
  const Value& group = *groups.items[0];
  if (is_nonzero(group.find("maximize"))) return refuse("is of an optimiser that maximises, and wick's minimise");
  if (const Value* parameters = group.find("params")) contents.optimizers[start] = parameters->items.size();

  if (!is_number(group.find("lr"))) refuse("is not a Python float; name it in .skip, and set it after loading");
  for (const char* name : {"lr", "weight_decay", "eps", "momentum", "dampening", "nesterov", "alpha", "centered"})
    add(name, group.find(name));
  if (is_nonzero(group.find("weight_decay"))) add("decoupled_weight_decay", group.find("decoupled_weight_decay"));
  if (const Value* betas = group.find("betas"); betas && betas->items.size() == 2) {
    add("betas.0", betas->items[0]);
    add("betas.1", betas->items[1]);
  }
  // Before PyTorch 1.12, the count of steps was no tensor.
  for (std::size_t i = 0; i + 1 < state.items.size(); i += 2)
    add(concat("state.", state.items[i]->number, ".step"), state.items[i + 1]->find("step"));
}

/// Names each tensor by the keys, indices and attributes that lead to it, joined with dots.
class Walk {
 public:
  Walk(Contents& contents, Storages& storages) : contents_{contents}, storages_{storages} {}

  void run(const Value& root) {
    visit(root);
    const Source& source = *contents_.source;
    if (contents_.tensors.contains("") && contents_.tensors.size() == 1)
      source.fail("the file holds one tensor with no name; save a dictionary of tensors, such as a state_dict");
    if (contents_.tensors.empty() && !contents_.models.empty()) refuse_model(contents_, contents_.models.begin()->name);
    if (contents_.tensors.empty() && root.kind == Kind::call && !is_dictionary(root)) {
      source.fail("the file holds an object of class ", class_of(root), ", in which wick finds no tensors; save a ",
                  "state_dict, before any torch.jit.freeze");
    }
  }

 private:
  using Kind = Value::Kind;

  static bool is_ordered_dictionary(const Value& call) { return call.first->is_global("collections", "OrderedDict"); }
  /// Only an object of a subclass of `dict` is given items once it is made.
  static bool is_dictionary(const Value& call) { return is_ordered_dictionary(call) || !call.items.empty(); }

  static std::string class_of(const Value& call) {
    const Value& callee = *call.first;
    return callee.kind == Kind::global ? concat(callee.first->text, '.', callee.second->text) : "?";
  }

  void count_visit(std::size_t count = 1) {
    visits_ += count;
    if (visits_ > max_visits) too_large(max_visits, "values, with each repeat counted");
  }

  [[noreturn]] void too_large(std::size_t limit, const char* unit) const {
    pickle::too_large(*contents_.source, limit, unit);
  }

  void visit(const Value& value) {
    // A container that holds itself has nothing new in it the second time.
    if (ranges::count(Span<const Value*>{open_, depth_}, &value) > 0) return;
    if (depth_ == max_depth) too_large(max_depth, "levels of nesting");
    open_[depth_++] = &value;
    const std::size_t before = found_;
    if (value.kind == Kind::sequence) {
      for (i64 index = 0; const Value* item : value.items) visit_child(nullptr, *item, index++);
    } else if (value.kind == Kind::call && !is_dictionary(value)) {
      visit_call(value, *value.first, *value.second);
    } else if (value.kind == Kind::call || value.kind == Kind::dictionary) {
      if (value.kind == Kind::call && is_ordered_dictionary(value)) visit_pairs(*value.second);
      visit_items(value);
    }
    const bool is_container = value.kind != Kind::call || is_dictionary(value);
    if (is_container && found_ > before && !name_.empty() && contents_.keys.size() < max_tensors) contents_.keys[name_];
    --depth_;
  }

  /// A child without a key is named by its index.
  void visit_child(const Value* key, const Value& child, i64 index = 0) {
    count_visit();
    if (child.kind != Kind::sequence && child.kind != Kind::dictionary && child.kind != Kind::call) return;
    const std::size_t length = name_.size();
    if (length != 0) name_ += '.';
    if (!key || key->kind == Kind::integer) name_ += concat(key ? key->number : index);
    else name_ += key->kind == Kind::text ? std::string_view{key->text} : "?";
    visit(child);
    name_.resize(length);
  }

  void visit_items(const Value& map) {
    for (std::size_t i = 0; i + 1 < map.items.size(); i += 2) visit_child(map.items[i], *map.items[i + 1]);
    const Value* state = map.find("state");
    const Value* groups = map.find("param_groups");
    if (state && groups) visit_optimizer(*state, *groups);
  }

  void visit_optimizer(const Value& state, const Value& groups) {
    if (name_.size() > pickle::max_text || state.kind == Kind::sequence || groups.kind != Kind::sequence) return;
    // These are searched even where the walk skips them, as containers that hold themselves.
    for (const Value* entry : {&state, &groups})
      for (const Value* item : entry->items) count_visit(1 + item->items.size());
    add_optimizer(contents_, concat(name_, name_.empty() ? "" : "."), state, groups);
    if (contents_.numbers.size() > max_tensors) too_large(max_tensors, "numbers in optimisers");
  }

  /// Python 2 passes the items of an OrderedDict to its constructor, as a list of pairs.
  void visit_pairs(const Value& arguments) {
    if (arguments.items.empty()) return;
    for (const Value* pair : arguments.items[0]->items) {
      if (pair->items.size() != 2) contents_.source->fail("damaged pickle: an OrderedDict's item is not a pair");
      visit_child(pair->items[0], *pair->items[1]);
    }
  }

  void visit_call(const Value& call, const Value& callee, const Value& tuple) {
    if (callee.kind != Kind::global) return;
    const std::string_view module = callee.first->text;
    const std::string_view function = callee.second->text;
    const List<Value*>& arguments = tuple.items;

    if (module == "__torch__" || module.starts_with("__torch__.")) {
      // A TorchScript object. Its state is its attributes by name, or whatever its `__getstate__` gave.
      if (call.state && call.state->kind == Kind::dictionary) visit_items(*call.state);
      else if (call.state) visit(*call.state);
    } else if (wraps_first_argument(module, function)) {
      if (!arguments.empty()) visit(*arguments[0]);
    } else if (module == "torch._utils" && function.starts_with("_rebuild_")) {
      visit_tensor(function, arguments, add());
    } else if (module == "torch._tensor" && function == "_rebuild_from_type_v2" && arguments.size() >= 3 &&
               &tuple == call.second) {
      // A tensor with Python attributes: (function, class, the function's arguments, attributes).
      if (arguments[1]->is_global("torch", "Tensor")) visit_call(call, *arguments[0], *arguments[2]);
      else add().obstacle = "is of a subclass of Tensor; save it as a plain one";
    } else if (is_model(call) && contents_.models.size() < max_tensors && name_.size() <= pickle::max_text) {
      if (!contents_.models.contains(name_)) contents_.models[name_] = class_of(call);
    }
  }

  void visit_tensor(std::string_view function, const List<Value*>& arguments, StoredTensor& stored) {
    if (function == "_rebuild_tensor" || function == "_rebuild_tensor_v2")
      rebuild_tensor(*contents_.source, name_, arguments, storages_, stored);
    // PyTorch uses this version only for the element types that came after its storage classes.
    else if (function == "_rebuild_tensor_v3" && arguments.size() > 6 && arguments[6]->kind == Kind::global)
      stored.obstacle = lacking_type(arguments[6]->second->text);
    else if (function == "_rebuild_qtensor")
      stored.obstacle = "is quantised; save it after dequantize(), or the model from before it was quantised";
    else stored.obstacle = concat("is not a dense tensor with data: ", function, " makes it");
  }

  static bool wraps_first_argument(std::string_view module, std::string_view function) {
    if (module == "torch._utils") {
      return function == "_rebuild_parameter" || function == "_rebuild_parameter_with_state" ||
             function == "_rebuild_device_tensor_from_cpu_tensor";
    }
    if (module == "torch.jit._pickle") return function == "build_tensorlist" || function == "restore_type_tag";
    return module == "torch.nn.parameter" && function == "Parameter";
  }

  bool is_model(const Value& call) {
    return call.state && ranges::any_of(call.state->items, [&](const Value* item) {
             count_visit();
             return item->is_text("_parameters");
           });
  }

  StoredTensor& add() {
    if (found_ == max_tensors) too_large(max_tensors, "tensors");
    if (name_.size() > pickle::max_text) too_large(pickle::max_text, "bytes in a tensor's name");
    StoredTensor& stored = contents_.tensors[name_];
    if (stored.source) stored.obstacle = "is the name of more than one tensor";
    stored.source = contents_.source;
    stored.position = found_++;
    return stored;
  }

  Contents& contents_;
  Storages& storages_;
  std::string name_;
  const Value* open_[max_depth]{};  ///< The path from the root to the value being visited.
  std::size_t depth_ = 0;
  std::size_t visits_ = 0;
  std::size_t found_ = 0;
};

}  // namespace wick::detail::io::torch
WICK_END_COMPACT
