// Runs a case in every way that must give PyTorch's answer.
#include <cstdlib>
#include <map>

#include <wick/kernels/simd/routines.hpp>
#include <wick/runtime/linked.hpp>

#include "conformance/gradients.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/instruction_sets.hpp"

namespace wick::test::conformance {
namespace {

struct Weights {
  std::vector<Parameter> list;
  WICK_MODULE(Weights, list);
};

/// An operator as a module, whose weights stand for its last tensors.
class Function final : public Subject {
 public:
  Function(const Entry& entry, std::span<const Tensor> frozen) : function_{entry.function} {
    for (const Tensor& tensor : frozen) weights_.list.emplace_back(Spec{tensor.dtype(), tensor.shape()}) = tensor;
  }
  std::unique_ptr<Subject> clone() const override { return std::make_unique<Function>(*this); }
  detail::Tree tree() override { return detail::tree_of(weights_); }
  Results call(const Arguments& given) override {
    Arguments arguments = given;
    const std::vector<Tensor*> tensors = tensors_in(arguments);
    std::size_t next = tensors.size() - weights_.list.size();
    for (const Parameter& weight : weights_.list) *tensors[next++] = weight;
    return function_(arguments);
  }

 private:
  Results (*function_)(const Arguments&);
  Weights weights_;
};

void load_state(Subject& layer, const Value& state) {
  std::map<std::string, Tensor> unused;
  for (const Value& item : state.items) unused[item.key] = item.tensor;
  for (const detail::NamedSlot& slot : detail::slots_of(layer.tree())) {
    if (slot.kind != MemberKind::parameter && slot.kind != MemberKind::buffer) continue;
    const auto found = unused.extract(slot.path);
    if (!found) throw Mismatch{"PyTorch's state dict has no " + slot.path};
    if (detail::content_of(found.mapped()).type != detail::content_of(*slot.member).type)
      throw Mismatch{slot.path + " is " + text_of(slot.member->shape()) + ", not " + text_of(found.mapped().shape())};
    *slot.member = found.mapped();
  }
  if (!unused.empty()) throw Mismatch{"the layer has no " + unused.begin()->first};
}

class Trial {
 public:
  Trial(const Entry& entry, const Case& subject)
      : entry_{entry}, case_{subject}, tensors_{tensors_of(subject.arguments)} {
    // Only f32 has a routine for each instruction set.
    const auto is_f32 = [](const Tensor& tensor) { return tensor.dtype() == DType::f32; };
    if (subject.refusal || (std::ranges::none_of(tensors_, is_f32) && std::ranges::none_of(subject.results, is_f32)))
      sets_ = sets_.last(1);
  }

  /// Throws the first `Mismatch`.
  void run() {
    std::unique_ptr<Subject> subject = std::make_unique<Function>(entry_, std::span<const Tensor>{});
    if (entry_.make != nullptr) {
      if (!succeeds("construction", [&] { subject.reset(entry_.make(case_.construction)); })) return;
      if (case_.state.kind == Value::Kind::none)
        throw Mismatch{"built, though PyTorch says: " + case_.refusal.value_or("")};
      load_state(*subject, case_.state);
    }
    for (const char* set : sets_) {
      const InstructionSetCap cap{set};
      expect(std::string{"eager, "} + set, [&] { return subject->clone()->call(case_.arguments); });
    }
    const std::vector<DynamicSizes> accepted = run_bytecode("bytecode", *subject, tensors_);
    if (entry_.make == nullptr && tensors_.size() > 1) {
      Function frozen{entry_, std::span{tensors_}.subspan(1)};
      run_bytecode("bytecode, frozen weights", frozen, {tensors_[0]});
    }
    if (case_.refusal) check_refusal_under_grad(*subject, case_, accepted);
    else check_gradients(*subject, case_, accepted);
  }

  /// Whether there was a size to make dynamic, and whether a program with such a size gave PyTorch's results.
  bool has_sizes = false;
  bool ran_dynamically = false;

 private:
  /// False if `action` is refused as it should be.
  template <class Action>
  bool succeeds(const std::string& way, Action action) const {
    try {
      action();
      return true;
    } catch (const Error& error) {
      if (!case_.refusal) throw Mismatch{way + ": refused: " + error.what()};
      return false;
    }
  }

  template <class Action>
  void expect(const std::string& way, Action action) const {
    Results results;
    if (!succeeds(way, [&] { results = action(); })) return;
    if (case_.refusal) throw Mismatch{way + ": answered, though PyTorch says: " + *case_.refusal};
    if (results.size() != std::ssize(case_.results))
      throw Mismatch{way + ": " + text_of(results.size()) + " results for PyTorch's " + text_of(case_.results.size())};
    for (int index = 0; index < results.size(); ++index) {
      const Tensor& expected = case_.results[static_cast<std::size_t>(index)];
      const std::string fault = difference(results[index].view(), expected.view(), case_.tolerance);
      if (!fault.empty()) throw Mismatch{way + ": result " + text_of(index) + ' ' + fault};
    }
  }

  /// False if the dynamic sizes are refused while compiling, which an operator that needs a size as a number may do.
  bool run_programs(const std::string& way, Subject& subject, const std::vector<Tensor>& inputs,
                    const DynamicSizes& dynamic) const {
    std::optional<ScriptModule> scripted;
    for (const bool optimize : {false, true}) {
      const std::string passes = way + (optimize ? ", passes on" : ", passes off");
      std::optional<Program> program;
      const auto build = [&] {
        if (!scripted) scripted = script_of(subject, case_.arguments, inputs, dynamic);
        program = lower(*scripted, {.optimize = optimize});
      };
      if (!dynamic.empty() && !optimize ? error_of(build) != "no error" : !succeeds(passes, build)) return false;
      // The passes do not depend on the instruction set, so with them off one is enough.
      for (const char* set : optimize ? sets_ : sets_.last(1)) {
        const InstructionSetCap cap{set};
        expect(passes + ", " + set, [&] {
          // The other sets have only the routines that a selective build would.
          auto simd = detail::kernels::start_table(*detail::kernels::choose_instruction_set());
          const Selection used = operators_of(*program);
          for (const detail::BuiltIn* op : detail::built_in::addresses)
            if (used.contains(op->name)) op->kernel->add_routines(simd);
          const Catalogue catalogue{.operators = detail::kernels::whole_catalogue().operators, .chosen = &simd};
          Instance instance{set == sets_.back() ? *program
                                                : detail::value_or_raise(
                                                      detail::link(detail::image_of(*program), {}, {}, {}, catalogue))};
          detail::fill_arena_with_nan(instance);
          return results_of(instance.run<std::vector<Tensor>>(inputs));
        });
      }
      if (!optimize || dynamic.empty()) continue;
      expect(passes + ", lowest bounds", [&] {
        std::vector<Dimension> bounds;
        std::ranges::transform(dynamic, std::back_inserter(bounds), dimension_for);
        Instance instance{detail::value_or_raise(program->with_bounds(bounds))};
        detail::fill_arena_with_nan(instance);
        return results_of(instance.run<std::vector<Tensor>>(inputs));
      });
    }
    return true;
  }

  /// Gives the choices of dynamic sizes that compiled, starting with that of none.
  std::vector<DynamicSizes> run_bytecode(const std::string& way, Subject& subject, const std::vector<Tensor>& inputs) {
    run_programs(way, subject, inputs, {});
    std::vector<DynamicSizes> accepted(1);
    // A size of 1 stays fixed, since only that broadcasts.
    DynamicSizes sizes;
    for (const Tensor& input : inputs)
      for (const std::int64_t size : input.shape())
        if (size != 1) sizes.insert(size);
    if (sizes.empty() || !case_.is_dynamic) return accepted;
    if (run_programs(way + ", every size dynamic", subject, inputs, sizes)) accepted.push_back(sizes);
    else if (sizes.size() > 1)
      for (const std::int64_t size : sizes)
        if (run_programs(way + ", size " + text_of(size) + " dynamic", subject, inputs, {size}))
          accepted.push_back({size});
    has_sizes = !case_.refusal;
    ran_dynamically |= accepted.size() > 1 && !case_.refusal;
    return accepted;
  }

  const Entry& entry_;
  const Case& case_;
  std::vector<Tensor> tensors_;
  std::span<const char* const> sets_ = instruction_sets;
};

std::string first_fault(Trial& trial) {
  try {
    trial.run();
  } catch (const Mismatch& mismatch) {
    return mismatch.message;
  } catch (const std::exception& error) {
    return error.what();
  }
  return {};
}

/// WICK_CASES may list the names to check, as in `relu,Linear`.
bool is_chosen(const std::string& name) {
  const char* chosen = std::getenv("WICK_CASES");
  return chosen == nullptr || mentions(',' + std::string{chosen} + ',', ',' + name + ',');
}

void check_cases(const Entry& entry, const std::vector<const Case*>& cases) {
  constexpr int most_shown = 3;
  const std::string name = entry.name;
  int failures = 0;
  bool has_sizes = false;
  bool ran_dynamically = false;
  for (const Case* subject : cases) {
    Trial trial{entry, *subject};
    const std::string fault = first_fault(trial);
    if (!fault.empty() && ++failures <= most_shown) FAIL_CHECK(fault, "\n  in ", describe(*subject));
    has_sizes |= trial.has_sizes;
    ran_dynamically |= trial.ran_dynamically;
  }
  CHECK_MESSAGE(!cases.empty(), name, " has no case");
  CHECK_MESSAGE(failures == 0, name, " has ", cases.size(), " cases");
  CHECK_MESSAGE(has_sizes == ran_dynamically, name, " compiles with a dynamic size in none of its cases");
}

}  // namespace

std::string fault_of(const Entry& entry, const Case& subject) {
  const InstructionSetCap uncapped{instruction_sets.back()};
  Trial trial{entry, subject};
  return first_fault(trial);
}

void check_family(const std::string& family, Table entries) {
  const InstructionSetCap uncapped{instruction_sets.back()};
  const std::vector<Case> cases = read_family(family);
  std::map<std::string, std::vector<const Case*>> by_name;
  for (const Case& subject : cases) by_name[subject.name].push_back(&subject);
  for (const Entry& entry : entries) {
    if (is_chosen(entry.name)) check_cases(entry, by_name[entry.name]);
    by_name.erase(entry.name);
  }
  for (const auto& named : by_name) FAIL_CHECK(named.first, " has cases but no entry in the table");
}

}  // namespace wick::test::conformance
