// The derivatives of control flow. An entry's inputs match its blocks' parameters, and its results their outputs.
#pragma once

#include <wick/autograd/block.hpp>
#include <wick/trace/control.hpp>

namespace wick::detail {

/// Sets those of the first `count` flags that are set in `more`, and says whether that changed one.
WICK_LAZY bool absorb(Flags& flags, const Flags& more, std::size_t count) {
  bool changed = false;
  for (std::size_t index = 0; index < count; ++index)
    if (more[index] != 0) changed |= std::exchange(flags[index], 1) == 0;
  return changed;
}

WICK_LAZY Flags either_of(Flags a, const Flags& b) {
  absorb(a, b, a.size());
  return a;
}

/// The backward pass is a `cond` on the same condition, which is the first input. It keeps both branches' saved values.
WICK_LAZY class CondDerivative final : public Derivative<> {
 public:
  explicit CondDerivative(List<Block<>> branches) : branches_{std::move(branches)} {}

  Flags spread(const TapeEntry&, const Flags& active) const override {
    return either_of(branches_[0].spread(active), branches_[1].spread(active));
  }

  Tensors pull(const TapeEntry& entry, const Tensors& gradients, const Flags& active,
               BackwardPass& pass) const override {
    const Flags given = flags_where(gradients, is_defined);
    const Flags wanted = either_of(branches_[0].reach(active, given), branches_[1].reach(active, given));
    if (!has_any(wanted)) return Tensors(wanted.size());
    const auto pull_branch = [&](std::size_t branch) {
      const Tensors pulled = pull_through(branch, entry, wanted, {gradients, {}}, pass).gradients;
      Tensors results;
      for (std::size_t index = 0; index < wanted.size(); ++index)
        if (wanted[index] != 0) results.push_back(gradient_for(entry.inputs[index], pulled[index]));
      return results;
    };
    const Tensors results = cond(entry.inputs[0], [&] { return pull_branch(0); }, [&] { return pull_branch(1); }, {});
    return placed(results, wanted, Tensor{});
  }

  Uses uses(const TapeEntry& entry, const Uses& results, const Flags& active, const Tensors&) const override {
    Uses found[2];
    BackwardPass idle;
    const auto of_branch = [&](std::size_t branch) {
      return found[branch] = pull_through(branch, entry, active, {{}, results}, idle).uses;
    };
    Uses taken = cond(entry.inputs[0], [&] { return of_branch(0); }, [&] { return of_branch(1); }, {});
    for (std::size_t index = 0; index < taken.size(); ++index) {
      if (is_always(found[0][index]) && is_always(found[1][index])) taken[index] = true;
      if (is_never(found[0][index]) && is_never(found[1][index])) taken[index] = false;
    }
    return taken;
  }

 private:
  Adjoints pull_through(std::size_t branch, const TapeEntry& entry, const Flags& wanted, const Adjoints& given,
                        BackwardPass& pass) const {
    const auto middle = entry.kept.begin() + std::ssize(branches_[0].saved);
    const Tensors saved = branch == 0 ? Tensors{entry.kept.begin(), middle} : Tensors{middle, entry.kept.end()};
    return branches_[branch].pull(entry.inputs, saved, wanted, given, pass);
  }

  List<Block<>> branches_;
};

/// It refuses, but knows which of its results are active, so that the others are no error.
WICK_LAZY class LoopDerivative final : public NoDerivative<> {
 public:
  LoopDerivative(List<Block<>> blocks, Location where)
      : NoDerivative{"while_loop", where}, blocks_{std::move(blocks)} {}

  Flags spread(const TapeEntry& entry, const Flags& given) const override {
    Flags active = given;
    while (absorb(active, either_of(blocks_[0].spread(active), blocks_[1].spread(active)), entry.results.size())) {
    }
    active.resize(entry.results.size());
    return active;
  }

 private:
  List<Block<>> blocks_;
};

/// The backward pass is a `scan` from the last step to the first, which computes each step again from what was carried
/// into it. The inputs are what is carried, what is scanned, and the captures. The results are what is carried, the
/// stacked outputs, and the stacked values that were carried into each step. It keeps the stacked saved values.
WICK_LAZY class ScanDerivative final : public Derivative<> {
 public:
  ScanDerivative(Block<> body, std::size_t carried, std::size_t scanned)
      : body_{std::move(body)}, carried_{carried}, first_capture_{carried + scanned} {}

  Flags spread(const TapeEntry&, const Flags& given) const override {
    const Flags active = settled(given);
    Flags results = body_.spread(active);
    absorb(results, active, carried_);
    return results;
  }

  Tensors pull(const TapeEntry& entry, const Tensors& gradients, const Flags& given,
               BackwardPass& pass) const override {
    Flags has_gradient = flags_where(gradients, is_defined);
    const Flags wanted = reach(given, has_gradient);
    Tensors all(wanted.size());
    if (!has_any(wanted)) return all;

    // The backward pass carries the gradients of what was carried, and the sums so far for the captures.
    Tensors start;
    for (std::size_t index = 0; index < wanted.size(); ++index)
      if (wanted[index] != 0 && !is_scanned(index))
        start.push_back(gradient_for(entry.inputs[index], index < carried_ ? gradients[index] : Tensor{}));
    const auto step = [&](const Tensors& sums, const Tensors& slices) {
      return step_back(entry, has_gradient, wanted, sums, slices, pass);
    };
    const auto [sums, stacked] = scan(step, start, reversed_rows(entry, gradients), {});
    auto sum = sums.begin();
    auto rows = stacked.begin();
    for (std::size_t index = 0; index < wanted.size(); ++index)
      if (wanted[index] != 0) all[index] = is_scanned(index) ? flip(*rows++, 0) : *sum++;
    return all;
  }

  Uses uses(const TapeEntry& entry, const Uses& results, const Flags& given, const Tensors&) const override {
    Flags is_used = flags_where(results, [](const Scalar& use) { return !is_never(use); });
    const Flags wanted = reach(given, is_used);
    // Only a body that saves something can hold a `cond`.
    Uses found = body_.saved.empty() ? uses_from(wanted) : uses_in_any_step(entry, wanted, uses_from(is_used));
    const Scalar any = any_of(results);
    for (Scalar& use : found)
      if (!is_never(use) && any.is_symbolic()) use = use * any > 0;
    return found;
  }

 private:
  static Uses uses_from(const Flags& flags) {
    Uses uses;
    for (const char flag : flags) uses.emplace_back(flag != 0);
    return uses;
  }

  /// Which inputs the chosen results depend on. It also chooses the carried values that lie between them.
  Flags reach(const Flags& given, Flags& chosen) const {
    const Flags active = settled(given);
    Flags wanted;
    do wanted = body_.reach(active, chosen);
    while (absorb(chosen, wanted, carried_));
    absorb(wanted, chosen, carried_);
    return wanted;
  }

  Uses uses_in_any_step(const TapeEntry& entry, const Flags& wanted, const Uses& of_outputs) const {
    Uses found;
    const auto step = [&](Uses so_far, const Tensors& slices) {
      const auto [arguments, saved] = read_step(entry, slices);
      BackwardPass idle;
      found = body_.pull(arguments, saved, wanted, {{}, of_outputs}, idle).uses;
      for (std::size_t index = 0; index < found.size(); ++index) so_far[index] = either(so_far[index], found[index]);
      return std::pair{so_far, Tensors{}};
    };
    Uses all = scan(step, Uses(wanted.size(), false), reversed_rows(entry, Tensors(carried_)), {}).first;
    for (std::size_t index = 0; index < all.size(); ++index) {
      if (index < carried_) all[index] = wanted[index] != 0;
      else if (!found[index].is_symbolic()) all[index] = found[index];
    }
    return all;
  }

  bool is_scanned(std::size_t input) const { return input >= carried_ && input < first_capture_; }

  /// A carried value that is active after some step counts as active in all.
  Flags settled(Flags active) const {
    while (absorb(active, body_.spread(active), carried_)) {
    }
    return active;
  }

  /// For each step: the body's arguments but for the captures, its saved values, and its outputs' gradients.
  Tensors reversed_rows(const TapeEntry& entry, const Tensors& gradients) const {
    Tensors rows;
    const auto add = [&rows](Span<const Tensor> tensors) {
      for (const Tensor& tensor : tensors)
        if (tensor.defined()) rows.push_back(flip(tensor, 0));
    };
    add(Span{entry.results}.last(carried_));
    add(Span{entry.inputs}.subspan(carried_, first_capture_ - carried_));
    add(entry.kept);
    add(Span{gradients}.subspan(carried_));
    return rows;
  }

  /// The body's arguments and saved values, from the front of one step's slices of those rows.
  std::pair<Tensors, Tensors> read_step(const TapeEntry& entry, const Tensors& slices) const {
    Tensors arguments = entry.inputs;
    for (std::size_t index = 0; index < first_capture_; ++index) arguments[index] = slices[index];
    const Tensor* saved = slices.data() + first_capture_;
    return {arguments, Tensors(saved, saved + body_.saved.size())};
  }

  std::pair<Tensors, Tensors> step_back(const TapeEntry& entry, const Flags& has_gradient, const Flags& wanted,
                                        Tensors sums, const Tensors& slices, BackwardPass& pass) const {
    const auto [arguments, saved] = read_step(entry, slices);
    const Tensor* slice = slices.data() + first_capture_ + saved.size();
    Tensors gradients(has_gradient.size());
    for (std::size_t index = 0, next = 0; index < gradients.size(); ++index)
      if (has_gradient[index] != 0) gradients[index] = index < carried_ ? sums[next++] : *slice++;

    const Tensors pulled = body_.pull(arguments, saved, wanted, {gradients, {}}, pass).gradients;
    Tensors rows;
    for (std::size_t index = 0, next = 0; index < wanted.size(); ++index) {
      if (wanted[index] == 0) continue;
      if (is_scanned(index)) {
        rows.push_back(gradient_for(arguments[index], pulled[index]));
        continue;
      }
      Tensor& sum = sums[next++];
      if (index < carried_) sum = gradient_for(sum, pulled[index]);
      else if (pulled[index].defined()) sum = sum + gradient_for(sum, pulled[index]);
    }
    return {sums, rows};
  }

  Block<> body_;
  std::size_t carried_;
  std::size_t first_capture_;
};

}  // namespace wick::detail
