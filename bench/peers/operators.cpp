// wick's side of operators.py, which has the same names. It reads one command a line and answers each with one line.
//
//   case NAME value|gradient FOLDER   takes the inputs in FOLDER, and writes what both ways of running give there
//   eager CALLS, compiled CALLS       the seconds that a call takes, on average
#include <filesystem>
#include <map>
#include <optional>

#include <wick/wick.hpp>

#include "worker.hpp"

namespace {

using namespace wick;
using Tensors = std::vector<Tensor>;
using Function = Tensor (*)(const Tensors&);

// NOLINTBEGIN(bugprone-macro-parentheses)
// clang-format off
#define CALL(name, ...) {name, [](const Tensors& x) -> Tensor { return __VA_ARGS__; }},
#define UNARY(name) CALL(#name, name(x[0]))
#define BINARY(name) CALL(#name, name(x[0], x[1]))
#define ALONG(name) CALL(#name ".first", name(x[0], 0)) CALL(#name ".last", name(x[0], -1))
#define REDUCTION(name) ALONG(name) CALL(#name ".all", name(x[0]))
// NOLINTEND(bugprone-macro-parentheses)

const std::map<std::string, Function> functions{
    UNARY(neg) UNARY(abs) UNARY(relu) UNARY(sign) UNARY(floor) UNARY(ceil) UNARY(round) UNARY(trunc)
    UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(sqrt) UNARY(rsqrt)
    UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(sinh) UNARY(cosh) UNARY(tanh)
    UNARY(sigmoid) UNARY(erf) UNARY(gelu) UNARY(silu) UNARY(mish) UNARY(hardsigmoid) UNARY(hardswish) UNARY(hardtanh)
    UNARY(leaky_relu) UNARY(elu) UNARY(softplus) UNARY(nan_to_num) UNARY(isnan) UNARY(tril) UNARY(triu)
    BINARY(add) BINARY(sub) BINARY(mul) BINARY(div) BINARY(floor_divide) BINARY(remainder) BINARY(fmod) BINARY(pow)
    BINARY(maximum) BINARY(minimum) BINARY(eq) BINARY(ne) BINARY(lt) BINARY(le) BINARY(atan2) BINARY(prelu)
    BINARY(bitwise_and) BINARY(bitwise_or) BINARY(bitwise_xor) BINARY(matmul) BINARY(cross_entropy)
    REDUCTION(sum) REDUCTION(mean) REDUCTION(amax) REDUCTION(amin) REDUCTION(argmax) REDUCTION(argmin)
    REDUCTION(prod) REDUCTION(any) REDUCTION(all)
    ALONG(logsumexp) ALONG(cumsum) ALONG(cumprod) ALONG(softmax) ALONG(log_softmax)
    CALL("var.first", x[0].var({0}, 1))
    CALL("var.last", x[0].var({1}, 1))
    CALL("sort", x[0].sort().values)
    CALL("topk", x[0].topk(5).values)
    CALL("gelu_tanh", gelu(x[0], "tanh"))
    CALL("square", pow(x[0], 2))
    CALL("clamp", clamp(x[0], 0, 1))
    CALL("lerp", lerp(x[0], x[1], 0.3))
    CALL("where", where(x[0], x[1], x[2]))
    CALL("to_f32", x[0].to(DType::f32))
    CALL("to_f64", x[0].to(DType::f64))
    CALL("to_i64", x[0].to(DType::i64))
    CALL("to_i32", x[0].to(DType::i32))
    CALL("to_bool", x[0].to(DType::boolean))
    CALL("transpose", x[0].t())
    CALL("expand", x[0].expand({x[0].size(1), x[0].size(1)}))
    CALL("slice", x[0].slice(1, 0, std::nullopt, 2))
    CALL("flip", x[0].flip({1}))
    CALL("cat", cat(x, 1))
    CALL("pad", pad(x[0], {1, 2, 1, 2}))
    CALL("index_select", x[0].index_select(1, x[1]))
    CALL("index_copy", x[0].index_copy(0, x[1], x[2]))
    CALL("gather", x[0].gather(1, x[1]))
    CALL("scatter", x[0].scatter(1, x[1], x[2]))
    CALL("scatter_add", x[0].scatter_add(1, x[1], x[2]))
    CALL("embedding", embedding(x[1], x[0]))
    CALL("linear", linear(x[0], x[1], x[2]))
    CALL("attention", scaled_dot_product_attention(x[0], x[1], x[2]))
    CALL("layer_norm", layer_norm(x[0], {x[0].size(1)}, x[1], x[2]))
    CALL("rms_norm", rms_norm(x[0], {x[0].size(1)}, x[1]))
    CALL("group_norm", group_norm(x[0], 2, x[1], x[2]))
    CALL("instance_norm", instance_norm(x[0]))
    CALL("batch_norm", batch_norm(x[0], {}, {}, x[1].detach(), x[2].detach()))
    CALL("batch_norm_training", batch_norm(x[0], x[1], x[2], {}, {}, true))
    CALL("conv1d", conv1d(x[0], x[1], {}, 1, 1))
    CALL("conv2d", conv2d(x[0], x[1], {}, 1, 1))
    CALL("conv2d_depthwise", conv2d(x[0], x[1], {}, 1, 1, 1, x[1].shape()[0]))
    CALL("conv_transpose1d", conv_transpose1d(x[0], x[1], {}, 2, 1))
    CALL("conv_transpose2d", conv_transpose2d(x[0], x[1], {}, 2, 1))
    CALL("conv_transpose2d_depthwise", conv_transpose2d(x[0], x[1], {}, 2, 1, 0, x[1].shape()[0]))
    CALL("max_pool1d", max_pool1d(x[0], 4))
    CALL("max_pool2d", max_pool2d(x[0], 3, 2, 1))
    CALL("avg_pool1d", avg_pool1d(x[0], 4))
    CALL("avg_pool2d", avg_pool2d(x[0], 2))
    CALL("adaptive_max_pool2d", adaptive_max_pool2d(x[0], 3))
    CALL("adaptive_avg_pool2d", adaptive_avg_pool2d(x[0], 3))
    CALL("nearest", interpolate(x[0], {.scale_factor = 2}))
    CALL("bilinear", interpolate(x[0], {.scale_factor = 2, .mode = "bilinear"}))
};
// clang-format on

/// For a gradient the last input weighs the result, and those of a floating type before it are the variables.
Tensors evaluate(Function function, bool is_gradient, const Tensors& inputs) {
  if (!is_gradient) return {function(inputs)};
  const auto is_variable = [](const Tensor& x) { return issubdtype(x.dtype(), np::floating); };
  Tensors operands{inputs.begin(), inputs.end() - 1};
  Tensors variables;
  std::ranges::copy_if(operands, std::back_inserter(variables), is_variable);
  return grad([&](const Tensors& given) {
    for (auto next = given.begin(); Tensor & operand : operands)
      if (is_variable(operand)) operand = *next++;
    return sum(function(operands) * inputs.back());
  })(variables);
}

class Case {
 public:
  Case(const std::string& name, bool is_gradient, const std::filesystem::path& folder)
      : function_{functions.at(name)}, is_gradient_{is_gradient} {
    std::vector<Spec> specs;
    for (std::filesystem::path path; exists(path = folder / ("input" + std::to_string(inputs_.size()) + ".npy"));) {
      const Tensor& input = inputs_.emplace_back(load_npy(path));
      views_.push_back(input.view());
      specs.emplace_back(input.dtype(), input.shape());
    }
    instance_.emplace(compile([this](const Tensors& x) { return evaluate(function_, is_gradient_, x); }, specs));
    save_npy(folder / "eager.npy", eager().at(0));
    save_npy(folder / "compiled.npy", instance_->run<Tensors>(inputs_).at(0));
  }

  Tensors eager() const { return evaluate(function_, is_gradient_, inputs_); }

  double seconds(bool is_eager, int calls) {
    return bench::seconds_of([&] {
             for (int done = 0; done < calls; ++done) {
               if (is_eager) static_cast<void>(is_gradient_ ? eager()[0] : function_(inputs_));
               else if (const Status status = instance_->invoke(views_); !status) throw Error{status.message()};
             }
           }) /
           calls;
  }

 private:
  Function function_;
  bool is_gradient_;
  Tensors inputs_;
  std::vector<View> views_;
  std::optional<Instance> instance_;
};

void work(const bench::Arguments& /*arguments*/) {
  std::optional<Case> current;
  std::cout << "ready" << std::endl;
  for (std::string command, word; std::cin >> command >> word; std::cout << std::endl) {
    if (command == "case") {
      std::string kind;
      std::string folder;
      std::getline(std::cin >> kind >> std::ws, folder);
      current.emplace(word, kind == "gradient", folder);
    } else {
      std::cout << current.value().seconds(command == "eager", std::stoi(word));
    }
  }
}

}  // namespace

int main(int argc, char** argv) { return bench::run(argc, argv, 0, work); }
