// What the application that wrote the files has in C++, and gives when it loads them. The files hold these names and
// fields, so they stay as they are.
#pragma once

#include <map>

#include <wick/wick.hpp>

namespace wick::test::compatibility {

struct Batch {
  BOOST_HANA_DEFINE_STRUCT(Batch, (Tensor, x), (Tensor, bonus));
};

struct Scores {
  BOOST_HANA_DEFINE_STRUCT(Scores, (Tensor, logits), (Tensor, best));
};

struct Shaper {
  Tensor forward(const Tensor& x, const std::vector<Tensor>& less) const;
  WICK_INTERFACE(Shaper, forward);
};

/// It has an argument of each kind: (the first `count` of x, times `factor`, plus `extra`, plus each of `more`; their
/// number, negated if `negate`).
inline constexpr auto blended = wrap<"blended">(
    [](View x, std::int64_t count, double factor, bool negate, std::optional<std::int64_t> extra, Views more, Output y,
       Output number) {
      for (std::size_t at = 0; at < y.span<float>().size(); ++at) {
        float sum = x.span<float>()[at] * static_cast<float>(factor) + static_cast<float>(extra.value_or(0));
        for (const View other : more) sum += other.span<float>()[at];
        y.span<float>()[at] = sum;
      }
      number.span<std::int64_t>()[0] = negate ? -count : count;
    },
    [](ShapeRule& rule, RuleType x, RuleSize count, double, bool, std::optional<RuleSize>, RuleTypes more) {
      rule.require(x.dtype() == DType::f32 && x.dim() == 1 && count <= x.size(0), "needs enough f32, not ", x);
      for (const RuleType other : more) rule.require(other == x, other, " differs from ", x);
      return std::tuple{x.with_size(0, count), RuleType{DType::i64}};
    });

/// Its state has a value of each kind that a file can hold.
struct Ledger {
  WICK_CLASS(Ledger, "compatibility::Ledger", add, contents);
  BOOST_HANA_DEFINE_STRUCT(Ledger, (bool, is_open), (int, count), (double, rate), (std::string, owner), (Tensor, total),
                           (Tensor, undefined), (std::optional<int>, limit), (std::optional<int>, absent),
                           (std::pair<int, float>, pair), (std::map<int, int>, table), (FlatState, notes));

  int add(const std::vector<Tensor>& amounts) {
    for (const Tensor& amount : amounts) total = total + amount * rate;
    return ++count;
  }

  Tensor contents() const {
    const auto number = [](auto value) { return static_cast<double>(value); };
    return cat({tensor({number(is_open), number(owner == "wick"), number(undefined.defined()),
                        number(limit.value_or(0)), number(absent.has_value()), number(pair.first), number(pair.second),
                        number(table.at(4)), number(notes.get<bool>("flag")), number(notes.get<int>("integer")),
                        notes.get<double>("real"), number(notes.get<std::string>("text") == "note")}),
                notes.get<Tensor>("tensor"), notes.get<std::vector<Tensor>>("tensors").at(1), total.to(DType::f64)},
               0);
  }

  FlatState flatten() const { return {}; }
};

/// A back end that divides by the f32 in its blob, unless the input starts with zero.
struct Divider {
  static constexpr std::string_view name = "divider";
  DebugHandle handle = 0;
  float divisor = 1;

  static Result<Divider> load(std::span<const unsigned char> blob) {
    if (blob.size() != sizeof(Divider)) return Status::failure("the blob has ", blob.size(), " bytes");
    Divider runner;
    std::memcpy(&runner, blob.data(), sizeof runner);
    return runner;
  }

  Status run(BackendCall& call) const {
    std::vector<float> result;
    for (const float x : call.inputs()[0].span<float>()) result.push_back(x / divisor);
    if (result.at(0) == 0) return call.fail(handle, "it starts with zero");
    return call.give({result.data(), call.inputs()[0].shape()});
  }
};

inline Program::LoadOptions load_options() {
  return {.operators = {blended}, .objects = {class_loader<Ledger>(), backend_loader<Divider>()}};
}

}  // namespace wick::test::compatibility
