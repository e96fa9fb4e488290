// Runs a case in every way that must give PyTorch's answer.
#include <cmath>
#include <map>
#include <set>

#include <wick/kernels/routines_for.hpp>

#include "conformance/family.hpp"
#include "support/checks.hpp"
#include "support/instruction_sets.hpp"

namespace wick::test::conformance {
namespace {

/// What wick did wrong, and in which way of running.
struct Mismatch {
  std::string message;
};

void collect_tensors(Value& value, std::vector<Tensor*>& tensors) {
  if (value.kind == Value::Kind::tensor) tensors.push_back(&value.tensor);
  for (Value& item : value.items) collect_tensors(item, tensors);
}

std::vector<Tensor*> tensors_in(Arguments& arguments) {
  std::vector<Tensor*> tensors;
  collect_tensors(arguments.map, tensors);
  return tensors;
}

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

template <class T>
bool is_close(T actual, T expected, double factor) {
  if (actual == expected) return true;
  if constexpr (std::is_floating_point_v<T>) {
    if (!std::isfinite(actual) || !std::isfinite(expected)) return std::isnan(actual) && std::isnan(expected);
    const double tolerance = factor * (std::is_same_v<T, float> ? 1e-5 : 1e-12);
    return std::abs(double{actual} - double{expected}) <= tolerance * (1 + std::abs(double{expected}));
  }
  return false;
}

/// Empty if there is no difference. It computes with no operator, since those are what is being tested.
std::string difference(const View& actual, const View& expected, double factor) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape())
    return "is " + text_of(actual.dtype()) + text_of(actual.shape()) + " where PyTorch has " +
           text_of(expected.dtype()) + text_of(expected.shape());
  const std::size_t bytes = detail::Type{expected.dtype(), expected.shape()}.bytes();
  if (bytes == 0 || std::memcmp(actual.data(), expected.data(), bytes) == 0) return {};
  if (detail::is_storage_only(expected.dtype()))  // Widening is exact, and tells a NaN whatever its bits.
    return difference(tensor(actual).to(DType::f32).view(), tensor(expected).to(DType::f32).view(), 0);
  if (expected.dtype() == DType::boolean)
    return "is " + text_of(tensor(actual)) + " where PyTorch has " + text_of(tensor(expected));
  return detail::with_element(expected.dtype(), [&]<class T>(T) -> std::string {
    const std::span<const T> left = actual.span<T>();
    const std::span<const T> right = expected.span<T>();
    for (std::size_t index = 0; index < left.size(); ++index)
      if (!is_close(left[index], right[index], factor))
        return "has " + text_of(Scalar{left[index]}) + " at " + text_of(index) + " where PyTorch has " +
               text_of(Scalar{right[index]});
    return {};
  });
}

class Trial {
 public:
  Trial(const Entry& entry, const Case& subject) : entry_{entry}, case_{subject} {
    Arguments arguments = subject.arguments;
    for (const Tensor* tensor : tensors_in(arguments)) tensors_.push_back(*tensor);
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
    run_bytecode("bytecode", *subject, tensors_);
    if (entry_.make != nullptr || tensors_.size() < 2) return;
    Function frozen{entry_, std::span{tensors_}.subspan(1)};
    run_bytecode("bytecode, frozen weights", frozen, {tensors_[0]});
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

  /// `wick::script`, for a module whose type is erased. Dimensions whose size is among `dynamic` get a name and a
  /// larger bound.
  ScriptModule script(Subject& subject, const std::vector<Tensor>& inputs,
                      const std::set<std::int64_t>& dynamic) const {
    std::vector<Spec> specs;
    for (const Tensor& input : inputs) {
      for (Dimension& dimension : specs.emplace_back(Spec{input.dtype(), input.shape()}).dimensions.list) {
        if (!dynamic.contains(dimension.size)) continue;
        ("n" + std::to_string(dimension.size)).copy(dimension.name, Dimension::max_name);
        dimension.size = 2 * dimension.size + 3;
      }
    }
    const std::unique_ptr<Subject> copy = subject.clone();
    auto forward = [&](const std::vector<Tensor>& placeholders) {
      Arguments arguments = case_.arguments;
      const std::vector<Tensor*> tensors = tensors_in(arguments);
      for (std::size_t index = 0; index < placeholders.size(); ++index) *tensors[index] = placeholders[index];
      const Results results = copy->call(arguments);
      return std::vector<Tensor>(results.begin(), results.end());
    };
    const Graph graph = [&] {
      const detail::Ref<detail::Link> link{new detail::Link};
      detail::Tracer tracer{copy->tree(), "forward", *link};
      detail::finish(tracer, detail::call_request(tracer, forward, method<"forward">(specs)));
      return Graph{std::move(tracer.ir())};
    }();
    return detail::make_script_module(subject.tree(), {}, {graph});
  }

  /// False if the dynamic sizes are refused while compiling, which an operator that needs a size as a number may do.
  bool run_programs(const std::string& way, Subject& subject, const std::vector<Tensor>& inputs,
                    const std::set<std::int64_t>& dynamic) const {
    std::optional<ScriptModule> scripted;
    for (const bool optimize : {false, true}) {
      const std::string passes = way + (optimize ? ", passes on" : ", passes off");
      std::optional<Program> program;
      const auto build = [&] {
        if (!scripted) scripted = script(subject, inputs, dynamic);
        program = lower(*scripted, {.optimize = optimize});
      };
      if (!dynamic.empty() && !optimize ? error_of(build) != "no error" : !succeeds(passes, build)) return false;
      // The passes do not depend on the instruction set, so with them off one is enough.
      for (const char* set : optimize ? sets_ : sets_.last(1)) {
        const InstructionSetCap cap{set};
        expect(passes + ", " + set, [&] {
          // The other sets have only the routines that a selective build would.
          const auto simd = routines_for(operators_of(*program), **detail::kernels::choose_simd());
          const Catalogue catalogue{detail::kernels::whole_catalogue().operators, {&simd}};
          Instance instance{set == sets_.back() ? *program
                                                : detail::value_or_raise(
                                                      detail::link(detail::image_of(*program), {}, {}, {}, catalogue))};
          detail::fill_arena_with_nan(instance);
          return results_of(instance.run<std::vector<Tensor>>(inputs));
        });
      }
    }
    return true;
  }

  void run_bytecode(const std::string& way, Subject& subject, const std::vector<Tensor>& inputs) {
    run_programs(way, subject, inputs, {});
    // A size of 1 stays fixed, since only that broadcasts.
    std::set<std::int64_t> sizes;
    for (const Tensor& input : inputs)
      for (const std::int64_t size : input.shape())
        if (size != 1) sizes.insert(size);
    if (sizes.empty() || !case_.is_dynamic) return;
    bool ran = run_programs(way + ", every size dynamic", subject, inputs, sizes);
    if (!ran && sizes.size() > 1)
      for (const std::int64_t size : sizes)
        ran |= run_programs(way + ", size " + text_of(size) + " dynamic", subject, inputs, {size});
    has_sizes = !case_.refusal;
    ran_dynamically |= ran && !case_.refusal;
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
    check_cases(entry, by_name[entry.name]);
    by_name.erase(entry.name);
  }
  for (const auto& named : by_name) FAIL_CHECK(named.first, " has cases but no entry in the table");
}

}  // namespace wick::test::conformance
