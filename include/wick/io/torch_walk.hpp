// Finding the tensors in what torch.save pickled. The classes that are named here are all that wick looks into.
#pragma once

#include <wick/io/torch_optimizer.hpp>
#include <wick/io/torch_tensor.hpp>

namespace wick::detail::io::torch {

inline constexpr std::size_t max_depth = 64;
/// A value counts each time that it is reached, so containers that hold each other many times over end here.
inline constexpr std::size_t max_visits = 1 << 22;
inline constexpr std::size_t max_tensors = 1 << 17;

/// Names each tensor by the keys, indices and attributes that lead to it, joined with dots.
class Walk {
 public:
  Walk(const Ref<Source>& source, Storages& storages) : contents_{source}, storages_{storages} {}

  Contents run(const Value& root) && {
    visit(root);
    const Source& source = *contents_.source;
    if (contents_.tensors.contains("") && contents_.tensors.size() == 1)
      source.fail("the file holds one tensor with no name; save a dictionary of tensors, such as a state_dict");
    if (contents_.tensors.empty() && !contents_.models.empty()) refuse_model(contents_, contents_.models.begin()->name);
    if (contents_.tensors.empty() && root.kind == Kind::call && !is_dictionary(root)) {
      source.fail("the file holds an object of class ", class_of(root), ", in which wick finds no tensors; save a ",
                  "state_dict, before any torch.jit.freeze");
    }
    return std::move(contents_);
  }

 private:
  using Kind = Value::Kind;

  static bool is_ordered_dictionary(const Value& call) { return call.first->is_global("collections", "OrderedDict"); }
  /// Only an object of a subclass of `dict` is given items once it is made.
  static bool is_dictionary(const Value& call) { return is_ordered_dictionary(call) || !call.items.empty(); }

  static std::string class_of(const Value& call) {
    const Value& callee = *call.first;
    return callee.kind == Kind::global ? joined(callee.first->text, '.', callee.second->text) : "?";
  }

  void count_visit(std::size_t count = 1) {
    visits_ += count;
    if (visits_ > max_visits) too_large(max_visits, "values, with each repeat counted");
  }

  [[noreturn]] void too_large(std::size_t limit, std::string_view unit) const {
    contents_.source->fail("the pickle is beyond the limit of ", limit, " ", unit, "; save the state_dict alone");
  }

  void visit(const Value& value) {
    // A container that holds itself has nothing new in it the second time.
    if (ranges::count(open_, &value) > 0) return;
    if (open_.size() == max_depth) too_large(max_depth, "levels of nesting");
    open_.push_back(&value);
    const std::size_t before = found_;
    if (value.kind == Kind::sequence) {
      for (std::size_t i = 0; i < value.items.size(); ++i)
        visit_child({.kind = Kind::integer, .number = static_cast<i64>(i)}, *value.items[i]);
    } else if (value.kind == Kind::dictionary) {
      visit_items(value);
    } else if (value.kind == Kind::call && is_ordered_dictionary(value)) {
      visit_ordered_dictionary(value);
    } else if (value.kind == Kind::call && is_dictionary(value)) {
      visit_items(value);
    } else if (value.kind == Kind::call) {
      visit_call(value, *value.first, *value.second);
    }
    const bool is_container = value.kind != Kind::call || is_dictionary(value);
    if (is_container && found_ > before && !name_.empty() && contents_.keys.size() < max_tensors) contents_.keys[name_];
    open_.pop_back();
  }

  void visit_child(const Value& key, const Value& child) {
    count_visit();
    if (child.kind != Kind::sequence && child.kind != Kind::dictionary && child.kind != Kind::call) return;
    const std::size_t length = name_.size();
    if (length != 0) name_ += '.';
    if (key.kind == Kind::text) name_ += key.text;
    else name_ += key.kind == Kind::integer ? joined(key.number) : "?";
    visit(child);
    name_.resize(length);
  }

  void visit_items(const Value& map) {
    for (std::size_t i = 0; i + 1 < map.items.size(); i += 2) visit_child(*map.items[i], *map.items[i + 1]);
    const Value* state = map.find("state");
    const Value* groups = map.find("param_groups");
    if (state && groups) visit_optimizer(*state, *groups);
  }

  void visit_optimizer(const Value& state, const Value& groups) {
    if (name_.size() > pickle::max_text || state.kind == Kind::sequence || groups.kind != Kind::sequence) return;
    // These are searched even where the walk skips them, as containers that hold themselves.
    for (const Value* entry : {&state, &groups})
      for (const Value* item : entry->items) count_visit(1 + item->items.size());
    add_optimizer(contents_, joined(name_, name_.empty() ? "" : "."), state, groups);
    if (contents_.numbers.size() > max_tensors) too_large(max_tensors, "numbers in optimisers");
  }

  void visit_ordered_dictionary(const Value& call) {
    // Python 2 passes the items to the constructor, as a list of pairs.
    if (!call.second->items.empty()) {
      for (const Value* pair : call.second->items[0]->items) {
        if (pair->items.size() != 2) contents_.source->fail("damaged pickle: an OrderedDict's item is not a pair");
        visit_child(*pair->items[0], *pair->items[1]);
      }
    }
    visit_items(call);
  }

  void visit_call(const Value& call, const Value& callee, const Value& tuple) {
    if (callee.kind != Kind::global) return;
    const std::string_view module = callee.first->text;
    const std::string_view function = callee.second->text;
    const List<const Value*>& arguments = tuple.items;

    if (module == "__torch__" || module.starts_with("__torch__.")) {
      // A TorchScript object. Its state is its attributes by name, or whatever its `__getstate__` gave.
      if (call.state && call.state->kind == Kind::dictionary) visit_items(*call.state);
      else if (call.state) visit(*call.state);
    } else if (wraps_first_argument(module, function)) {
      if (!arguments.empty()) visit(*arguments[0]);
    } else if (module == "torch._utils" && (function == "_rebuild_tensor" || function == "_rebuild_tensor_v2")) {
      add(rebuild_tensor(contents_.source, name_, arguments, storages_));
    } else if (module == "torch._utils" && function == "_rebuild_tensor_v3" && arguments.size() > 6 &&
               arguments[6]->kind == Kind::global) {
      // PyTorch uses this version only for the element types that came after its storage classes.
      add_unreadable(lacking_type(arguments[6]->second->text));
    } else if (module == "torch._utils" && function == "_rebuild_qtensor") {
      add_unreadable("is quantised; save it after dequantize(), or the model from before it was quantised");
    } else if (module == "torch._utils" && function.starts_with("_rebuild_")) {
      add_unreadable(joined("is not a dense tensor with data: ", function, " makes it"));
    } else if (module == "torch._tensor" && function == "_rebuild_from_type_v2" && arguments.size() >= 3 &&
               &tuple == call.second) {
      // A tensor with Python attributes: (function, class, the function's arguments, attributes).
      if (arguments[1]->is_global("torch", "Tensor")) visit_call(call, *arguments[0], *arguments[2]);
      else add_unreadable("is of a subclass of Tensor; save it as a plain one");
    } else if (is_model(call) && contents_.models.size() < max_tensors && name_.size() <= pickle::max_text) {
      contents_.models.insert(name_, class_of(call));
    }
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

  void add_unreadable(std::string_view obstacle) { add(unreadable_tensor(contents_.source, obstacle)); }

  [[gnu::noinline]] void add(StoredTensor&& stored) {
    stored.position = found_;
    if (++found_ > max_tensors) too_large(max_tensors, "tensors");
    if (name_.size() > pickle::max_text) too_large(pickle::max_text, "bytes in a tensor's name");
    if (!contents_.tensors.insert(name_, std::move(stored)))
      contents_.tensors[name_].obstacle = "is the name of more than one tensor";
  }

  Contents contents_;
  Storages& storages_;
  std::string name_;
  List<const Value*> open_;  ///< The way from the root to the value being visited.
  std::size_t visits_ = 0;
  std::size_t found_ = 0;
};

}  // namespace wick::detail::io::torch
