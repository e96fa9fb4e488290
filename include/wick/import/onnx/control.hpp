// ONNX's If, Loop and Scan.
#pragma once

#include <wick/import/onnx/sizes.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::onnx {

/// A trace unrolls a loop that is no longer than this.
inline constexpr i64 max_unrolled = 16;

inline Tensors tensors_in(const Data& values, std::size_t first = 0, std::size_t last = max_items) {
  if (first > values.size()) refuse("a graph has too few inputs or outputs");
  Tensors all;
  for (std::size_t index = first; index < std::min(last, values.size()); ++index) all.push_back(values[index].tensor());
  return all;
}

inline Data branched(const Call& a) {
  const auto branch = [&](bool holds) {
    return a.run.execute(a.attribute(holds ? "then_branch" : "else_branch").block());
  };
  if (is_known(a[0])) return branch(a[0].flag());
  const auto then = [&] { return tensors_in(branch(true)); };
  return Datum{cond(a(0), then, [&] { return tensors_in(branch(false)); })}.items();
}

/// The inputs are a limit, a condition and the carried values. The body takes the counter in place of the limit, and
/// gives the condition, the carried values, and what is to be stacked.
class Loop {
 public:
  explicit Loop(const Call& call)
      : a_{call}, body_{call.attribute("body").block()}, carried_{std::max<std::size_t>(call.inputs.size(), 2) - 2} {
    if (body_.outputs.size() <= carried_) refuse("the body of a loop has too few outputs");
    state_ = {call[1] ? call[1] : Datum{make_filled({DType::boolean}, true)}};
    for (std::size_t index = 0; index < carried_; ++index) state_.push_back(call[2 + index]);
  }

  Data run() {
    const bool has_sequences = ranges::any_of(state_, [](const Datum& value) { return value.is_list(); });
    std::vector<Tensors> rows(body_.outputs.size() - 1 - carried_);
    const bool is_short = !a_[0] || (is_known(a_[0]) && (has_sequences || a_[0].integer() <= max_unrolled));
    i64 count = 0;
    for (; !context.tracer || (is_short && is_known(state_[0]) && (a_[0] || count < max_unrolled)); ++count) {
      if ((a_[0] && count >= a_[0].integer()) || !state_[0].flag()) return finish(rows, {});
      const Data results = step(make_filled({DType::i64}, count), state_);
      state_.assign(results.begin(), results.begin() + std::ssize(state_));
      for (std::size_t index = 0; index < rows.size(); ++index)
        rows[index].push_back(results[state_.size() + index].tensor());
    }
    if (rows.empty()) return finish(rows, traced_while(count));
    return finish(rows, traced_scan(count));
  }

 private:
  Data step(const Tensor& counter, const Data& state) const {
    Data inputs{counter};
    inputs.insert(inputs.end(), state.begin(), state.end());
    Data results = a_.run.execute(body_, inputs);
    // Without a condition as its input, a loop ignores that of its body.
    if (!a_[1]) results[0] = state[0];
    return results;
  }

  /// The state as a traced loop carries it, with a counter at the end.
  Tensors start(i64 count) const {
    Tensors carried = tensors_in(state_);
    carried[0] = reshape(carried[0], {});
    carried.push_back(full({}, count));
    return carried;
  }

  Tensors advanced(const Tensors& carried) const {
    Tensors results = tensors_in(step(carried.back(), Data(carried.begin(), carried.end() - 1)));
    results[0] = reshape(results[0], {});
    results.insert(results.begin() + std::ssize(state_), carried.back() + 1);
    return results;
  }

  Tensors traced_while(i64 count) {
    const auto test = [&](const Tensors& carried) {
      return a_[0] ? carried[0] & (carried.back() < reshape(a_(0), {})) : carried[0];
    };
    const Tensors last = while_loop(test, [&](const Tensors& carried) { return advanced(carried); }, start(count));
    state_.assign(last.begin(), last.end() - 1);
    return {};
  }

  /// Runs up to the limit. Once the condition has failed, the state stays, and the further outputs are cut off.
  Tensors traced_scan(i64 count) {
    const Size limit = a_[0] ? a_[0].size() : a_.run.model.default_bound.value_or(-1);
    if (word_of(limit) == -1) refuse("this loop has no limit: give import_model a default_bound");
    const Tensors first = start(count);
    const auto body = [&](const Tensors& carried, const Tensor&) {
      const Tensors results = advanced(carried);
      Tensors next;
      for (std::size_t index = 0; index < carried.size(); ++index)
        next.push_back(where(carried[0], results[index], carried[index]));
      return std::pair{next, Tensors(results.begin() + std::ssize(carried), results.end())};
    };
    auto [last, stacked] = scan(body, first, arange(count, maximum(limit, count)));
    if (!a_[0]) check(!last[0], "the loop ends within the default_bound", {});
    state_.assign(last.begin(), last.end() - 1);
    if (!a_[1]) return stacked;
    const Size done = to_size(last.back() - count, bounds_of(maximum(limit, count) - count).high);
    for (Tensor& outputs : stacked) outputs = narrow(outputs, 0, 0, done);
    return stacked;
  }

  Data finish(const std::vector<Tensors>& rows, const Tensors& traced) const {
    Data results(state_.begin() + 1, state_.end());
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (rows[index].empty() && traced.empty()) {
        results.emplace_back(narrow(unsqueeze(sample(state_.size() + index), 0), 0, 0, 0));
        continue;
      }
      Tensors parts;
      if (!rows[index].empty()) parts.push_back(stack(rows[index]));
      if (!traced.empty()) parts.push_back(traced[index]);
      results.emplace_back(parts.size() == 1 ? parts[0] : cat(parts));
    }
    return results;
  }

  /// A loop that never ran must still say what it would have stacked.
  Tensor sample(std::size_t output) const {
    const Scoped dry_run{context.is_dry, context.tracer == nullptr};
    return step(make_filled({DType::i64}, 0), state_)[output].tensor();
  }

  const Call& a_;
  const Block& body_;
  std::size_t carried_;
  Data state_;  ///< The condition, and the carried values.
};

inline Data scanned(const Call& a) {
  const i64 count = integer(a, "num_scan_inputs", 0);
  if (a.step.version < 9 || count < 1 || count > std::ssize(a.inputs))
    refuse("this Scan is from before opset 9, or has no inputs to run along");
  const std::size_t carried = a.inputs.size() - static_cast<std::size_t>(count);
  const auto number = [&](std::string_view name, std::size_t index) {
    return a.attribute(name) ? item_at(a.attribute(name).items(), static_cast<i64>(index)).integer() : 0;
  };
  Tensors xs = tensors_in(a.inputs, carried);
  for (std::size_t index = 0; index < xs.size(); ++index) {
    if (number("scan_input_axes", index) != 0) xs[index] = movedim(xs[index], number("scan_input_axes", index), 0);
    if (number("scan_input_directions", index) != 0) xs[index] = flip(xs[index], 0);
  }
  const auto body = [&](const Tensors& state, const Tensors& slices) {
    Data inputs(state.begin(), state.end());
    inputs.insert(inputs.end(), slices.begin(), slices.end());
    const Data results = a.run.execute(a.attribute("body").block(), inputs);
    return std::pair{tensors_in(results, 0, carried), tensors_in(results, carried)};
  };
  const auto [last, stacked] = scan(body, tensors_in(a.inputs, 0, carried), xs);
  Data results(last.begin(), last.end());
  for (std::size_t index = 0; index < stacked.size(); ++index) {
    const Tensor outputs = number("scan_output_directions", index) != 0 ? flip(stacked[index], 0) : stacked[index];
    results.emplace_back(movedim(outputs, 0, number("scan_output_axes", index)));
  }
  return results;
}

WICK_HIDDEN inline constexpr Row control_rows[] = {
    WICK_ROW_OF(control, "If", "then_branch else_branch", branched(a)),
    WICK_ROW_OF(control, "Loop", "body", Loop{a}.run()),
    WICK_ROW_OF(control, "Scan",
                "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions",
                scanned(a)),
};

}  // namespace wick::detail::importer::onnx
WICK_END_COMPACT
