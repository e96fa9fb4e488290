// The operators on Python's own values: numbers, lists, dictionaries and texts.
#pragma once

#include <algorithm>

#include <wick/import/torch/arguments.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::aten {

/// Python's `==`, and for tensors its `is`. The answer is symbolic if a number in it is.
inline Datum equal(const Datum& a, const Datum& b, int depth = 0) {
  if (a.is_number() && b.is_number()) return calculate(Math::eq, a, b);
  if (a.is_text() && b.is_text()) return a.text() == b.text();
  if (a.is_variable() && b.is_variable()) return a.variable() == b.variable();
  if (!a.is_list() || !b.is_list()) return !a && !b;
  if (depth > max_nesting) refuse("lists are nested beyond the limit of ", max_nesting);
  Datum all = a.items().size() == b.items().size();
  for (std::size_t index = 0; index < std::min(a.items().size(), b.items().size()); ++index)
    all = both(all, equal(a.items()[index], b.items()[index], depth + 1));
  return all;
}

inline Datum* entry_of(const Datum& dictionary, const Datum& key) {
  Data& items = dictionary.items();
  for (std::size_t index = 0; index + 1 < items.size(); index += 2)
    if (equal(items[index], key).flag()) return &items[index + 1];
  return nullptr;
}

inline Data every_other(const Datum& dictionary, std::size_t first) {
  Data picked;
  for (std::size_t index = first; index < dictionary.items().size(); index += 2)
    picked.push_back(dictionary.items()[index]);
  return picked;
}

inline Datum holds_item(const Datum& list, const Datum& item) {
  Datum found = false;
  for (const Datum& each : list.items()) found = either(found, equal(each, item));
  return found;
}

/// A list that is about to change.
inline Data& changed(const Datum& list) {
  if (list.container().branch != Variable::branch)
    refuse("a list changes that is an attribute, or that was made outside a branch or loop that depends on the inputs");
  if (list.items().size() >= max_items) refuse("a list is beyond the limit of ", max_items, " items");
  return list.items();
}

inline Datum extended(const Datum& list, const Data& more) {
  for (const Datum& item : more) changed(list).push_back(storable(item, &list.container()));
  return list;
}

inline Datum with_entry(const Datum& dictionary, const Datum& key, const Datum& value) {
  changed(dictionary);
  if (Datum* const known = entry_of(dictionary, key)) *known = storable(value, &dictionary.container());
  else extended(dictionary, {key, value});
  return dictionary;
}

inline Datum looked_up(const Datum& dictionary, const Datum& key) {
  if (const Datum* const value = entry_of(dictionary, key)) return *value;
  refuse("a dictionary lacks a key");
}

inline Datum popped(const Datum& list, i64 index) {
  Data& items = changed(list);
  const auto place = items.begin() + (&item_at(items, index) - items.data());
  Datum item = *place;
  items.erase(place);
  return item;
}

inline Data list_slice(const Call& a) {
  const Data& items = a[0].items();
  const auto count = std::ssize(items);
  const i64 step = Integer{a[3].integer(1)};
  if (step == 0) refuse("a slice's step cannot be zero");
  const auto position = [&](const Datum& given, i64 otherwise) {
    const i64 at = given ? given.integer() : otherwise;
    return !given ? at : std::clamp<i64>(at < 0 ? at + count : at, step < 0 ? -1 : 0, step < 0 ? count - 1 : count);
  };
  Data picked;
  const i64 end = position(a[2], step < 0 ? -1 : count);
  for (i64 at = position(a[1], step < 0 ? count - 1 : 0); step < 0 ? at > end : at < end; at += step)
    picked.push_back(items[static_cast<std::size_t>(at)]);
  return picked;
}

inline Data repeated(const Data& items, i64 times) {
  const Datum list = Data{};
  for (i64 round = 0; !items.empty() && round < times; ++round) extended(list, items);
  return list.items();
}

inline Datum range_length(const Datum& low, const Datum& high, i64 step) {
  if (step == 0) refuse("a range's step cannot be zero");
  const Datum span = step > 0 ? calculate(Math::sub, high, low) : calculate(Math::sub, low, high);
  const i64 pace = std::abs(i64{Integer{step}});
  return calculate(Math::max, calculate(Math::floor_divide, calculate(Math::add, span, pace - 1), pace), 0);
}

inline Datum folded(Math operation, const Data& numbers) {
  if (numbers.empty()) refuse("the list is empty");
  Datum result = numbers[0];
  for (const Datum& number : Span{numbers}.subspan(1)) result = calculate(operation, result, number);
  return result;
}

inline Datum asserted(const Datum& condition, std::string_view message) {
  require(condition, message);
  return {};
}

inline Datum within(const Call& a) {
  if (a[1]) require(calculate(Math::ge, a[0], a[1]), "a size is below its range");
  if (a[2]) require(calculate(Math::le, a[0], a[2]), "a size is above its range");
  return {};
}

/// Python's `str`, for the messages of exceptions.
inline std::string shown(const Datum& value) {
  if (value.is_text()) return value.text();
  return value.is_number() && !is_symbolic(value) ? concat(number_of(value.scalar())) : "...";
}

inline std::string formatted(const Data& arguments) {
  std::string text = arguments.empty() ? "" : arguments[0].text();
  for (std::size_t index = 1; index < arguments.size() && text.size() < max_items; ++index)
    if (const std::size_t hole = text.find("{}"); hole != std::string::npos)
      text.replace(hole, 2, shown(arguments[index]));
  return text;
}

#define WICK_FOR_NUMBERS(name) name " " name ".int " name ".float " name ".int_float " name ".float_int "
#define WICK_NUMBERS(operation, name, more) \
  WICK_ROW(WICK_FOR_NUMBERS(name) more, "a b", calculate(Math::operation, a[0], a[1]))
#define WICK_FOR_ANYTHING(name) \
  name ".bool " name ".str " name ".device " name ".int_list " name ".float_list " name ".bool_list " name ".str_list"

WICK_HIDDEN inline constexpr Row python_rows[] = {
    WICK_NUMBERS(add, "add", "_operator.add"),
    WICK_NUMBERS(sub, "sub", "_operator.sub"),
    WICK_NUMBERS(mul, "mul", "_operator.mul"),
    WICK_NUMBERS(div, "div", "_operator.truediv"),
    WICK_NUMBERS(floor_divide, "floordiv", "_operator.floordiv"),
    WICK_NUMBERS(remainder, "remainder", "_operator.mod"),
    WICK_NUMBERS(min, "prim::min", "torch.sym_min"),
    WICK_NUMBERS(max, "prim::max", "torch.sym_max"),
    WICK_NUMBERS(lt, "lt", "_operator.lt"),
    WICK_NUMBERS(le, "le", "_operator.le"),
    WICK_NUMBERS(gt, "gt", "_operator.gt"),
    WICK_NUMBERS(ge, "ge", "_operator.ge"),
    WICK_ROW(WICK_FOR_NUMBERS("eq") WICK_FOR_ANYTHING("eq") " _operator.eq __is__", "a b", equal(a[0], a[1])),
    WICK_ROW(WICK_FOR_NUMBERS("ne") WICK_FOR_ANYTHING("ne") " _operator.ne __isnot__", "a b",
             negation_of(equal(a[0], a[1]))),
    WICK_ROW("pow.int pow.float pow.int_float pow.float_int pow.Scalar_Scalar", "a b",
             pow(a[0].scalar(), a[1].scalar())),
    WICK_ROW("_operator.pow pow.int_to_int", "a b", power_of(a[0], a[1])),
    WICK_ROW("neg.int neg.float neg.Scalar _operator.neg", "a", calculate(Math::mul, a[0], -1)),
    WICK_ROW("prim::abs.int prim::abs.float", "a", calculate(Math::max, a[0], calculate(Math::mul, a[0], -1))),
    WICK_ROW("_operator.pos prim::unchecked_cast prim::unchecked_unwrap_optional _unwrap_optional", "a", a[0]),
    WICK_ROW("__and__.bool _operator.and_", "a b", both(a[0], a[1])),
    WICK_ROW("__or__.bool _operator.or_", "a b", either(a[0], a[1])),
    WICK_ROW("__not__ torch.sym_not", "a", negation_of(a[0])),
    WICK_ROW("Bool.Tensor Bool.int Bool.float is_nonzero", "a", truth_of(a[0].scalar())),
    WICK_ROW("Int.Tensor Int.float Int.bool Int.Scalar IntImplicit torch.sym_int math.trunc", "a",
             truncated(a[0].is_size() ? a[0] : a[0].scalar())),
    WICK_ROW("Float.Tensor Float.int Float.bool Float.Scalar FloatImplicit torch.sym_float", "a", a[0].scalar() * 1.0),
    WICK_ROW("floor.int floor.float math.floor", "a", is_whole(a[0]) ? a[0] : truncated(floor(a[0].scalar()))),
    WICK_ROW("ceil.int ceil.float math.ceil", "a", is_whole(a[0]) ? a[0] : truncated(ceil(a[0].scalar()))),
    WICK_ROW("sqrt.int sqrt.float torch._sym_sqrt torch.sym_sqrt", "a", sqrt(a[0].scalar())),
    WICK_ROW("log.int log.float", "a", log(a[0].scalar())),
    WICK_ROW("exp.int exp.float", "a", exp(a[0].scalar())),
    WICK_ROW("torch.sym_sum", "args", folded(Math::add, a[0].items())),
    WICK_ROW("prim::min.self_int prim::min.self_float", "self", folded(Math::min, a[0].items())),
    WICK_ROW("prim::max.self_int prim::max.self_float", "self", folded(Math::max, a[0].items())),
    WICK_ROW("__range_length", "lo hi step", range_length(a[0], a[1], a[2].integer())),
    WICK_ROW("__derive_index", "index start step", calculate(Math::add, a[1], calculate(Math::mul, a[0], a[2]))),

    WICK_ROW("item _local_scalar_dense ScalarImplicit", "self", a[0].scalar()),
    WICK_ROW("size sym_size", "self", a(0).sizes()),
    WICK_ROW("size.int sym_size.int", "self dim", a(0).size(a[1].integer())),
    WICK_ROW("numel sym_numel", "self", a(0).numel()),
    WICK_ROW("dim", "self", a(0).dim()),
    WICK_ROW("len.Tensor", "t", a(0).size(0)),
    WICK_ROW("prim::dtype", "a", scalar_types[static_cast<int>(a(0).dtype())]),
    WICK_ROW("is_floating_point", "self", category(a(0).dtype()) == 2),
    WICK_ROW("prim::device device prim::type", "a", std::string{"cpu"}),
    WICK_ROW("prim::layout", "a", 0),
    WICK_ROW("prim::is_cuda prim::is_nested", "a", false),
    WICK_ROW("is_complex", "a", a[0].is_complex()),
    // As when PyTorch calls a model plainly. Its layers then take the paths that are made of ordinary operators.
    WICK_ROW("is_autocast_enabled", "", false),
    WICK_ROW("is_grad_enabled", "", true),
    WICK_ROW("prim::requires_grad", "a", a[0].variable()->is_parameter()),
    WICK_ROW_OF(effect, "_assert_scalar", "self assert_msg", asserted(a[0], a[1].text())),
    WICK_ROW_OF(effect, "_assert_async _assert_async.msg", "self assert_msg",
                asserted(a[0], a[1].text("an assertion of the model"))),
    WICK_ROW_OF(effect, "sym_constrain_range sym_constrain_range_for_size", "size min max", within(a)),
    // These say what the exporter saw, or mean nothing outside Python.
    WICK_ROW_OF(effect, "_assert_tensor_metadata", "a size stride dtype device layout", Datum{}),
    WICK_ROW_OF(effect, "warn", "message stacklevel", Datum{}),
    WICK_ROW_OF(effect, "prim::Print", "", Datum{}),
    WICK_ROW_OF(effect, "prim::RaiseException", "msg cls",
                (refuse(a[0].text("the model raises an exception")), Datum{})),
    WICK_ROW("format", "self", formatted(a.inputs)),
    WICK_ROW("prim::Uninitialized", "", Datum{}),

    WICK_ROW("all.bool", "self", a[0].items().empty() ? true : folded(Math::min, a[0].items())),
    WICK_ROW("any.bool", "self", a[0].items().empty() ? false : folded(Math::max, a[0].items())),
    WICK_ROW("len.str", "s", a[0].text().size()),
    WICK_ROW("len.t", "a", a[0].items().size()),
    WICK_ROW("__getitem__.t prim::TupleIndex", "list idx", item_at(a[0].items(), a[1].integer())),
    WICK_ROW("_set_item.t", "l idx el",
             (item_at(changed(a[0]), a[1].integer()) = storable(a[2], &a[0].container()), a[0])),
    WICK_ROW("append.t", "self el", extended(a[0], {a[1]})),
    WICK_ROW_OF(effect, "extend.t", "self other", (extended(a[0], Data(a[1].items())), Datum{})),
    WICK_ROW("add_.t", "self b", extended(a[0], Data(a[1].items()))),
    WICK_ROW("add.t", "a b", extended(extended(Data{}, a[0].items()), a[1].items())),
    WICK_ROW("mul.left_t", "l n", repeated(a[0].items(), a[1].integer())),
    WICK_ROW("pop.t", "self idx", popped(a[0], a[1].integer(-1))),
    WICK_ROW("list.t copy.t", "l", a[0].items()),
    WICK_ROW("slice.t", "l start end step", list_slice(a)),
    WICK_ROW("__contains__.int_list __contains__.str_list __contains__.float_list", "l item", holds_item(a[0], a[1])),
    WICK_ROW("len.Dict_str len.Dict_int", "self", a[0].items().size() / 2),
    WICK_ROW("keys.str keys.int", "self", every_other(a[0], 0)),
    WICK_ROW("values.str values.int", "self", every_other(a[0], 1)),
    WICK_ROW("__getitem__.Dict_str __getitem__.Dict_int", "self key", looked_up(a[0], a[1])),
    WICK_ROW("__contains__.str __contains__.int", "dict key", entry_of(a[0], a[1]) != nullptr),
    WICK_ROW_OF(effect, "_set_item.str _set_item.int", "l idx v", (with_entry(a[0], a[1], a[2]), Datum{})),
    WICK_ROW("add.str", "a b", (a[0].text() + a[1].text()).substr(0, max_items)),
    WICK_ROW("str", "elem", shown(a[0])),
};

#undef WICK_FOR_ANYTHING
#undef WICK_NUMBERS
#undef WICK_FOR_NUMBERS

}  // namespace wick::detail::importer::aten
WICK_END_COMPACT
