// A file may hold any call that a shape rule accepts, not only those that the passes make. So each call of the fused
// operators and of the gradients' primitives is altered step by step, and run in memory of just the size it asked for.
#include <map>
#include <random>
#include <set>

#include <wick/runtime/linked.hpp>

#include "passes/fusion/harness.hpp"

namespace {

using namespace wick;
using namespace wick::test;
using detail::i64;
using detail::Type;

struct Vision {
  nn::Conv2d stem{3, 16, 3, {.padding = 1}};
  nn::Conv2d same{16, 16, 3, {.padding = 1}};
  nn::Conv2d widen{16, 32, 1};
  nn::Conv2d depthwise{32, 32, 3, {.padding = 1, .groups = 32}};
  nn::Conv2d again{32, 32, 3, {.padding = 1, .groups = 32}};
  WICK_MODULE(Vision, stem, same, widen, depthwise, again);

  Tensor forward(const Tensor& image) const {
    const Tensor x = relu(stem(image));
    return avg_pool2d(again(max_pool2d(depthwise(relu(widen(same(x) + x))), 2)), 2);
  }
};

struct Sequences {
  nn::CausalConv1d causal{4, 8, 3, {.dilation = 2}};
  nn::Conv1d mix{4, 8, 1};
  nn::Conv1d plain{8, 8, 3, {.padding = 1}};
  nn::LSTMCell lstm{6, 5};
  nn::GRUCell gru{6, 5};
  nn::LSTM lstm_layer{6, 5};
  nn::GRU gru_layer{6, 5};
  nn::Linear heads{6, 12};
  nn::Embedding table{7, 6};
  WICK_MODULE(Sequences, causal, mix, plain, lstm, gru, lstm_layer, gru_layer, heads, table);

  std::vector<Tensor> forward(const Tensor& signal, const Tensor& ids, const Tensor& wide) {
    const Tensor side = mix(signal);
    const Tensor x = table(ids);
    const Tensor row = x.slice(0, 0, 1);
    const Tensor state = x.slice(1, 0, 5);
    const Tensor first = state.slice(0, 0, 1);
    const Tensor split = gelu(heads(x)).view({1, 3, 4, 3}).transpose(1, 2);
    return {plain(tanh(causal(signal) + side)),
            std::get<0>(lstm(row, {first, first})),
            gru(row, first),
            std::get<0>(lstm(x, {state, state})),
            gru(x, state),
            std::get<0>(lstm_layer(x, {first, first})),
            std::get<0>(gru_layer(x, first)),

            scaled_dot_product_attention(split, split, split).transpose(1, 2),
            tanh(wide * wide + wide.slice(0, 0, 1))};
  }
};

struct KernelCall {
  const detail::Operator* description = nullptr;
  const detail::Kernel* kernel = nullptr;
  std::vector<Type> operands;
  std::vector<i64> attributes;
  std::uint32_t frozen = 0;

  /// The operands' types and then the results', unless the rule refuses them or they are large.
  std::optional<std::vector<Type>> types() const {
    std::vector<const Type*> inputs;
    for (const Type& operand : operands) inputs.push_back(&operand);
    Type results[detail::max_outputs];
    detail::Text error;
    const auto is_small = [](const Type& type) { return detail::is_valid(type.shape) && type.shape.numel() <= 6000; };
    if (!std::ranges::all_of(operands, is_small) ||
        !infer(*description, {inputs.data(), static_cast<int>(inputs.size()), attributes.data(),
                              static_cast<int>(attributes.size()), results, &error}))
      return std::nullopt;
    std::vector<Type> all = operands;
    all.insert(all.end(), results, results + description->outputs);
    return std::ranges::all_of(all, is_small) ? std::optional{all} : std::nullopt;
  }
};

/// Changes one size, every size of one value, an attribute, the number of operands, or which of them are frozen.
KernelCall altered(KernelCall call, std::mt19937& random) {
  const auto pick = [&](std::size_t count) { return random() % count; };
  constexpr i64 numbers[] = {0, 1, 1, 2, 2, 3, 4, 5, 7, 8, 15, 16, 17, 33, -1, i64{1} << 31, i64{1} << 47};
  const i64 number = numbers[pick(std::size(numbers))];
  Shape none;
  Shape& shape = call.operands.empty() ? none : call.operands[pick(call.operands.size())].shape;
  const std::size_t kind = pick(8);
  if (kind < 5 && shape.rank > 0) {
    i64& size = shape.sizes[pick(static_cast<std::size_t>(shape.rank))];
    const i64 old = std::exchange(size, number);
    if (kind < 2) return call;
    for (Type& operand : call.operands)
      std::replace(operand.shape.sizes, operand.shape.sizes + operand.shape.rank, old, number);
    if (kind == 4) std::ranges::replace(call.attributes, old, number);
  } else if (kind < 7 && !call.attributes.empty()) {
    call.attributes[pick(call.attributes.size())] = number;
  } else if (pick(4) == 0 && call.operands.size() > 1) {
    call.operands.pop_back();
  } else {
    call.frozen = static_cast<std::uint32_t>(random());
  }
  return call;
}

/// Every byte of memory that no operand fills is `dirt`. Gives the results' bytes, or nothing if the kernel refuses.
std::string results_of(const KernelCall& call, const std::vector<Type>& types, unsigned char dirt) {
  std::vector<detail::Ref<detail::Storage>> memory;
  const auto take = [&](std::size_t bytes) {
    memory.push_back(detail::Storage::allocate(bytes));
    std::fill_n(memory.back()->data(), bytes, dirt);
    return static_cast<void*>(memory.back()->data());
  };
  std::vector<void*> data;
  std::vector<const Type*> addresses;
  for (const Type& type : types) {
    addresses.push_back(&type);
    data.push_back(take(type.bytes()));
    if (data.size() > call.operands.size()) continue;
    std::memset(data.back(), 0, type.bytes());
    for (i64 at = 0; type.dtype == DType::f32 && at < type.shape.numel(); ++at)
      static_cast<float*>(data.back())[at] = static_cast<float>(at % 7 + 1) / 16;
  }
  detail::Text error;
  detail::Task task{.data = data.data(),
                    .types = addresses.data(),
                    .input_count = static_cast<int>(call.operands.size()),
                    .attribute_count = static_cast<int>(call.attributes.size()),
                    .attributes = call.attributes.data(),
                    .simd = *detail::kernels::choose_simd(),
                    .frozen = call.frozen & ((1U << call.operands.size()) - 1),
                    .error = &error};
  const detail::Needs needs = call.kernel->measure ? call.kernel->measure(task) : detail::Needs{};
  // A load refuses a program that needs more than its limit.
  if (std::max({needs.scratch, needs.thread_scratch, needs.packed}) > (1U << 23)) return {};
  if (needs.packed != 0) {
    void* packed = take(needs.packed);
    call.kernel->pack(task, packed);
    task.packed = packed;
  }
  task.plan = take(call.kernel->plan_bytes);
  task.scratch = take(needs.scratch);
  task.thread_scratch = take(needs.thread_scratch);
  if (!call.kernel->prepare(task)(task)) return {};
  std::string results;
  for (std::size_t index = call.operands.size(); index < types.size(); ++index)
    results.append(static_cast<const char*>(data[index]), types[index].bytes());
  return results;
}

void add_calls(const Program& program, std::multimap<std::string, KernelCall>& calls) {
  const detail::runtime::Linked& linked = detail::linked_of(program);
  for (const detail::runtime::LinkedStep& step : linked.steps) {
    if (!step.kernel) continue;
    KernelCall call{.description = step.description,
                    .kernel = step.kernel,
                    .operands = {},
                    .attributes = {},
                    .frozen = step.frozen};
    for (std::uint32_t index = 0; index < step.operand_count; ++index)
      call.operands.push_back(*linked.places[linked.step_places[step.places.first + index]].declared);
    call.attributes.assign(linked.attributes.begin() + step.attributes.first,
                           linked.attributes.begin() + step.attributes.first + step.attributes.count);
    if (calls.count(std::string{step.name}) < 3) calls.emplace(step.name, call);
  }
}

/// A call that no compiled program keeps as a step.
void add_call(detail::Op op, const std::vector<Type>& operands, const std::vector<i64>& attributes,
              std::multimap<std::string, KernelCall>& calls) {
  const KernelCall call{&describe(op),
                        detail::kernels::whole_catalogue().operators[static_cast<std::size_t>(op)].kernel, operands,
                        attributes};
  REQUIRE(call.types());
  calls.emplace(name_of(op), call);
}

void add_integer_calls(const Vision& vision, std::multimap<std::string, KernelCall>& calls) {
  using detail::Op;
  add_calls(compile(vision, spec<float, 1, 3, 8, 9>,
                    CompileOptions{.weights = WeightType::i8, .activations = ActivationType::i8}),
            calls);
  const Tensor table = random_tensor({17, 70});
  const auto layers = [&](const Tensor& ids) { return relu(linear(embedding(table, ids), table, ones({17}))); };
  for (const LayerPrecision& precision : {LayerPrecision{"", WeightType::i8},
                                          {"", WeightType::i8, ActivationType::i8},
                                          {"", WeightType::i4, ActivationType::i8}})
    add_calls(compile(layers, spec<std::int64_t, 5>, CompileOptions{.layers = {precision}}), calls);

  const auto f = [](auto... sizes) { return Type{DType::f32, {sizes...}}; };
  const Type number{DType::f32};
  const i64 six = std::bit_cast<i64>(6.0);
  add_call(Op::fake_quantize, {f(3, 7), number, number}, {}, calls);
  add_call(Op::quantize, {f(3, 7), number, number}, {0}, calls);
  add_call(Op::quantize_weight, {f(17, 33), f(33)}, {4, 0}, calls);
  add_call(Op::quantize_filters, {f(5, 7, 3, 3)}, {0, 0}, calls);
  add_call(Op::widen_weight, {{DType::u8, {1, 1, 512}}, {DType::bf16, {1, 1, 16}}, f(33)}, {5, 33, 1}, calls);
  add_call(Op::widen_weight, {{DType::f16, {5, 33}}, f(0)}, {5, 33, 1}, calls);
  add_call(Op::integer_linear, {{DType::i32, {5, 3}}, {DType::i32, {17, 3, 1, 1}}, f(17), f(17), f(1, 2), f(5, 17)},
           {0, 0, six}, calls);
  KernelCall block = calls.find("integer_expanded_depthwise")->second;
  block.attributes[1] = 0;
  block.attributes[2] = six;
  block.attributes[detail::ops::quantizes_result_attribute] = 1;
  add_call(Op::integer_expanded_depthwise, block.operands, block.attributes, calls);
  const auto cached = [](const Tensor& query, const Tensor& cache) {
    return scaled_dot_product_attention(query, cache.to(DType::f32), cache.to(DType::f32), {}, 0, false, {}, true);
  };
  add_calls(compile(cached, spec<float, 4, 1, 5>, Spec{DType::f16, {2, 7, 5}}), calls);
}

std::multimap<std::string, KernelCall> first_calls() {
  std::multimap<std::string, KernelCall> calls;
  Vision vision;
  Sequences sequences;
  initialize(vision, 0);
  initialize(sequences, 0);
  add_calls(compile(vision, spec<float, 1, 3, 8, 9>), calls);
  add_integer_calls(vision, calls);
  for (const WeightType weights : {WeightType::f32, WeightType::f16})
    add_calls(compile(sequences, spec<float, 1, 4, 19>, spec<std::int64_t, 3>, spec<float, 64, 65>,
                      CompileOptions{.weights = weights}),
              calls);
  const auto spatial = [](const Tensor& x, const Tensor& weight) {
    const Tensor y = batch_norm(conv2d(x, weight), std::nullopt, std::nullopt, std::nullopt, std::nullopt, true);
    const Tensor z = interpolate(y, {.scale_factor = 2.0, .mode = "bilinear"});
    return (max_pool2d(z, 2) * avg_pool2d(z, 2) * adaptive_avg_pool2d(z, {5, 4})).sum();
  };
  add_calls(compile(grad<0, 1>(spatial), spec<float, 2, 3, 7, 6>, spec<float, 4, 3, 3, 3>), calls);
  const auto others = [](const Tensor& x) {
    return detail::bind(detail::Op::eager_lerp, {}, {x, cumprod(x, 1)}, {0.25, false}).sum();
  };
  add_calls(compile([](const Tensor& x) { return irfft(rfft(x), 21); }, spec<float, 3, 22>), calls);
  add_calls(compile(others, spec<float, 3, 20>), calls);
  add_calls(compile(grad([](const Tensor& x) { return cumprod(x, 1).sum(); }), spec<float, 3, 20>), calls);
  return calls;
}

TEST_CASE("whatever call its rule accepts, a kernel stays in its memory and reads none that it has not written") {
  const char* asked = std::getenv("WICK_ALTERATIONS");
  const int alterations = asked ? std::stoi(asked) : 24;
  const std::multimap<std::string, KernelCall> calls = first_calls();
#define WICK_IS_COVERED(name) \
  if (#name != std::string{"reduce_weight"}) CHECK_MESSAGE(calls.contains(#name), #name);
  WICK_FUSED_OPERATORS(WICK_IS_COVERED)
#undef WICK_IS_COVERED

  std::mt19937 random{8};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int accepted = 0;
  for (const auto& entry : calls) {
    KernelCall call = entry.second;
    for (int round = 0; round < alterations; ++round) {
      const KernelCall next = altered(round % 24 == 0 ? call = entry.second : call, random);
      const std::optional<std::vector<Type>> types = next.types();
      if (!types) continue;
      call = next;
      ++accepted;
      const InstructionSetCap cap{integer_instruction_sets[random() % integer_instruction_sets.size()]};
      detail::Text shown;
      for (const Type& type : *types) shown << type << ' ';
      for (const i64 attribute : call.attributes) shown << attribute << ' ';
      INFO(entry.first, " on ", std::string{std::getenv("WICK_ISA")}, ": ", std::string{shown.view()}, "frozen ",
           call.frozen);
      const bool is_independent_of_dirt = results_of(call, *types, 0) == results_of(call, *types, 0xff);
      REQUIRE(is_independent_of_dirt);
    }
  }
  CHECK(accepted > std::ssize(calls) * alterations / 5);
}

}  // namespace
