// Counts the routes that the fused kernels take, by reading the plan of each step that has run.
//
// The routes to reach are not listed here. They are the fused operators, each with the enumerators of its kernel's
// route, so a new operator or enumerator has a count of zero until a graph reaches it.
#pragma once

#include <map>
#include <thread>

#include <wick/kernels/attention.hpp>
#include <wick/kernels/chain.hpp>
#include <wick/kernels/convolution/channels_last.hpp>
#include <wick/kernels/convolution/conv1d.hpp>
#include <wick/kernels/convolution/expanded_depthwise.hpp>
#include <wick/kernels/product/matrix.hpp>
#include <wick/kernels/quantized/blocks.hpp>
#include <wick/runtime/machine.hpp>

#include "support/checks.hpp"
#include "support/instruction_sets.hpp"

namespace wick::test {

/// The compiler spells a value that has no enumerator as a cast, and then this is empty.
template <auto Enumerator>
std::string enumerator_name() {
  const std::string text = __PRETTY_FUNCTION__;
  const std::size_t start = text.find("Enumerator = ");
  const std::string value = text.substr(start, text.find_first_of(";]", start) - start);
  return value.find('(') == std::string::npos ? value.substr(value.rfind(':') + 1) : "";
}

template <class Enum>
std::vector<std::string> enumerator_names() {
  std::vector<std::string> names = []<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::vector<std::string>{enumerator_name<static_cast<Enum>(Index)>()...};
  }(std::make_index_sequence<16>{});
  std::erase(names, "");
  return names;
}

class RouteCount final : public Executor {
 public:
  using Counts = std::map<std::string, int>;

  Counts routes;     ///< Such as "conv2d_channels_last winograd".
  Counts crossings;  ///< Such as "conv2d_channels_last winograd, padding".

  RouteCount() {
#define WICK_ADD(name) routes[#name] = 0;
    WICK_FUSED_OPERATORS(WICK_ADD)
#undef WICK_ADD
    // These run while compiling.
    for (const char* name : {"reduce_weight", "quantize_weight", "quantize_filters"}) routes.erase(name);
    routes.erase("eager_lerp");  // No graph has it.
    for (const char* name : instruction_sets) {
      const InstructionSetCap cap{name};
      machines_.emplace_back(detail::value_or_raise(detail::kernels::choose_simd())->name());
    }
  }

  /// Runs an instance, whose executor this is if it has threads, in an arena full of NaN. A failure gives nothing.
  std::optional<Tensor> run(Instance& instance, const Tensor& x) {
    const detail::runtime::Linked& linked = detail::linked_of(instance.program());
    detail::runtime::Machine& machine = *detail::machine_of(instance);
    // A machine lies at the start of its block.
    const auto* steps =
        reinterpret_cast<const detail::runtime::BoundStep*>(reinterpret_cast<char*>(&machine) + linked.first_step);
    const View inputs[] = {x.view()};
    detail::fill_arena_with_nan(instance);
    const Status status = machine.invoke(linked.default_method, inputs, [&](std::uint32_t index) {
      if (index != detail::bytecode::no_index) count(steps[index]);
      was_shared_ = false;
    });
    return status ? std::optional{tensor(instance.output(0))} : std::nullopt;
  }

 private:
  using Features = std::vector<std::pair<std::string, bool>>;
  using Task = detail::Task;

  void run(int shares, Job job) noexcept override {
    was_shared_ = true;
    std::vector<std::thread> helpers;
    for (int share = 1; share < shares; ++share) helpers.emplace_back(job, share);
    job(0);
    for (std::thread& helper : helpers) helper.join();
  }

  void note(const std::string& route, const Features& features) {
    if (route != operator_) ++routes[route];
    for (const Features& group : {common_, features})
      for (const auto& [feature, is_present] : group) crossings[route + ", " + feature] += is_present ? 1 : 0;
  }

  template <class Route>
  void note_one_of(Route route, const Features& features) {
    static const std::vector<std::string> names = enumerator_names<Route>();
    for (const std::string& name : names) routes.try_emplace(operator_ + ' ' + name);
    note(operator_ + ' ' + names.at(static_cast<std::size_t>(route)), features);
  }

  void count(const detail::runtime::BoundStep& step) {
    namespace kernels = detail::kernels;
    const Task& task = step.task;
    operator_ = step.linked->name;
    if (!routes.contains(operator_) || step.run == kernels::run_nothing || step.run == kernels::run_zeros) return;
    ++routes[operator_];
    common_ = {{"dynamic sizes", step.linked->is_dynamic},
               {"fixed sizes", !step.linked->is_dynamic},
               {"threads", was_shared_}};
    for (const std::string& name : machines_) common_.emplace_back(name, name == task.simd->name());
    if (step.linked->kernel->pack)
      common_.insert(common_.end(), {{"packed", task.packed != nullptr}, {"unpacked", !task.packed}});

    if (operator_ == "conv2d_channels_last") count_convolution(task);
    else if (operator_.ends_with("expanded_depthwise"))
      note(operator_, features_of(task.get_plan<kernels::ExpandedDepthwisePlan>().depthwise));
    else if (operator_.ends_with("pool2d_channels_last"))
      note(operator_, features_of(task.get_plan<kernels::PoolPlan>().across));
    else if (operator_.ends_with("conv1d")) count_conv1d(task);
    else if (operator_ == "fused_linear") count_linear(step);
    else if (operator_ == "fused_attention") count_attention(task);
    else if (operator_ == "pointwise_chain") count_chain(task);
    else if (operator_ == "reduced_linear") count_reduced_linear(task);
    else if (operator_ == "quantized_linear") count_quantized_linear(task);
    else if (operator_ == "integer_conv2d")
      note(operator_, features_of(task.get_plan<kernels::ChannelsLastPlan>().across));
    else if (operator_ == "reduced_embedding") note(operator_, features_of(task.type(0).dtype));
    else if (operator_.ends_with("_cell") || operator_.ends_with("_sequence")) count_cell(task);
    else note(operator_, {});
  }

  static Features features_of(const detail::kernels::Slide& slide) {
    return {{"one tap", slide.taps == 1},
            {"several taps", slide.taps > 1},
            {"stride", slide.window.stride > 1},
            {"padding", slide.padded() > slide.input},
            {"dilation", slide.window.dilation > 1 && slide.taps > 1}};
  }

  static Features features_of(const detail::kernels::ChannelsLastPlan& plan) {
    Features features = features_of(plan.across);
    features.insert(features.end(), {{"groups", plan.groups > 1},
                                     {"pointwise", plan.down.is_pointwise() && plan.across.is_pointwise()},
                                     {"activation", static_cast<bool>(plan.epilogue.activation)}});
    return features;
  }

  static Features features_of(DType stored) { return {{"f16", stored == DType::f16}, {"bf16", stored == DType::bf16}}; }

  void count_convolution(const Task& task) {
    const auto& plan = task.get_plan<detail::kernels::ChannelsLastPlan>();
    Features features = features_of(plan);
    features.emplace_back("residual", detail::kernels::has_residual(task));
    note_one_of(plan.route, features);
  }

  void count_conv1d(const Task& task) {
    const auto& plan = task.get_plan<detail::kernels::FusedConv1dPlan>();
    const detail::kernels::Signal& signal = plan.filtering.signals[0];
    const Shape& weight = task.shape(plan.at.weight());
    note_one_of(plan.route, {{"one tap", weight[2] == 1},
                             {"one channel", weight[1] == 1},
                             {"stride", signal.stride > 1},
                             {"padding", signal.start < 0},
                             {"dilation", signal.dilation > 1 && weight[2] > 1},
                             {"side input", plan.at.has_side()},
                             {"residual", plan.at.has_residual()},
                             {"several parts", plan.parts > 1}});
  }

  void count_linear(const detail::runtime::BoundStep& step) {
    namespace kernels = detail::kernels;
    const Task& task = step.task;
    const Features features{{"residual", task.input_count > 3}};
    for (const char* route : {" packed_row", " packed_row_without_zeros", " row_by_column"})
      routes.try_emplace(operator_ + route);
    if (step.run == task.simd->multiply_row_by_column) note(operator_ + " row_by_column", features);
    else if (step.run == task.simd->multiply_packed_row)
      note(operator_ + (task.get_plan<kernels::RowPlan>().skips_zeros ? " packed_row_without_zeros" : " packed_row"),
           features);
    else if (step.run == kernels::run_single_product)
      note_one_of(kernels::product_route(task, task.get_plan<kernels::MatrixPlan>().rows), features);
    else FAIL("fused_linear has taken a route that is not counted");
  }

  void count_attention(const Task& task) {
    using Scratch = detail::kernels::AttentionScratch;
    const auto& plan = task.get_plan<detail::kernels::AttentionPlan>();
    const std::int64_t first_block = std::min(plan.query.length(), Scratch::block_queries);
    note_one_of(detail::kernels::attention_route(first_block, plan.key.features()),
                {{"mask", task.input_count > 3},
                 {"causal", task.attributes[0] != 0},
                 {"f16 keys", task.type(1).dtype == DType::f16},
                 {"grouped heads", task.attributes[3] != 0},
                 {"several blocks of keys", plan.key.length() > Scratch::block_keys}});
  }

  void count_chain(const Task& task) {
    for (const auto& link : std::span{task.get_plan<detail::kernels::ChainPlan>().steps}.first(
             static_cast<std::size_t>(task.attribute_count)))
      note_one_of(link.route,
                  {{"first operand broadcast", link.broadcasts_a}, {"second operand broadcast", link.broadcasts_b}});
  }

  void count_reduced_linear(const Task& task) {
    const Shape& weight = task.shape(1);
    const Shape& x = task.shape(0);
    if (task.output_shape().numel() > 0)
      note_one_of(detail::kernels::reduced_route(x.numel(0, x.rank - 1), weight[1], weight[0]),
                  features_of(task.type(1).dtype));
  }

  void count_quantized_linear(const Task& task) {
    const bool has_bytes = task.shape(1)[2] == detail::block_bytes(8);
    if (const std::int64_t rows = task.shape(0).numel(0, task.shape(0).rank - 1); rows > 0)
      note_one_of(detail::kernels::quantized_route(task, rows),
                  {{"i8", has_bytes}, {"i4", !has_bytes}, {"residual", task.input_count > 5}});
  }

  void count_cell(const Task& task) {
    const bool is_projected = task.get_plan<detail::kernels::CellPlan>().is_projected;
    routes.try_emplace(operator_ + (is_projected ? " whole" : " projected"));
    note(operator_ + (is_projected ? " projected" : " whole"), {});
  }

  std::vector<std::string> machines_;  ///< The instruction sets that this CPU has.
  bool was_shared_ = false;            ///< Of the step that is running, as are the next two.
  std::string operator_;
  Features common_;
};

}  // namespace wick::test
