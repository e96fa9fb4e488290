// The gradients of convolutions, pools and norms, in what test/conformance cannot compare with PyTorch.
#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

using ImageFunction = Tensor (*)(const Tensor& x, const Tensor& weight);

/// The first and second derivatives of the sines of a function, as one vector.
struct ImageSlopes {
  ImageFunction function;
  WICK_MODULE(ImageSlopes, function);

  Tensor forward(const Tensor& x, const Tensor& weight) const {
    const auto first = [&](const Tensor& a, const Tensor& b) {
      const auto [of_a, of_b] =
          grad<0, 1>([&](const Tensor& c, const Tensor& d) { return sum(sin(function(c, d))); })(a, b);
      return cat({flatten(of_a), flatten(of_b)});
    };
    const auto [of_x, of_weight] =
        grad<0, 1>([&](const Tensor& a, const Tensor& b) { return sum(sin(first(a, b))); })(x, weight);
    return cat({first(x, weight), flatten(of_x), flatten(of_weight)});
  }
};

#define OF_IMAGES(...) [](const Tensor& x, [[maybe_unused]] const Tensor& w) { return __VA_ARGS__; }

TEST_CASE("D11: one program gives the spatial gradients of images of any size, and allocates nothing") {
  const ImageFunction functions[] = {
      OF_IMAGES(conv2d(x, w, {}, 1, 1)),
      OF_IMAGES(conv2d(x, w, {}, {2, 3}, {2, 1}, {2, 1})),
      OF_IMAGES(conv_transpose2d(x, w, {}, {1, 2}, 1, {2, 1}, 2, {3, 1})),
      OF_IMAGES(max_pool2d(x, 3, 2, 1, 1, true)),
      OF_IMAGES(avg_pool2d(x, 3, 2, 1, true, false)),
      OF_IMAGES(adaptive_max_pool2d(x, {3, std::nullopt})),
      OF_IMAGES(adaptive_avg_pool2d(x, 3)),
      OF_IMAGES(interpolate(x, {.scale_factor = 1.7, .mode = "bilinear"})),
      OF_IMAGES(batch_norm(x, sum(w, {1, 2, 3}), {}, {}, {}, true)),
      OF_IMAGES(group_norm(x, 2, sum(w, {1, 2, 3}))),
      OF_IMAGES(scaled_dot_product_attention(x, x, x, {}, 0, true)),
  };
  const Tensor weight = random_tensor({2, 2, 3, 3}, 2) / 4;
  for (const ImageFunction& function : functions) {
    CAPTURE(&function - functions);
    const ImageSlopes slopes{function};
    Instance program{compile(slopes, spec<float, dim("batch", 5), 2, dim("height", 9), dim("width", 20)>, weight)};
    for (const Shape& shape : {Shape{5, 2, 4, 20}, {1, 2, 9, 3}, {0, 2, 3, 3}, {4, 2, 5, 6}}) {
      CAPTURE(shape);
      const Tensor x = random_tensor(shape);
      detail::fill_arena_with_nan(program);
      const Tensor exact = slopes(x.to(DType::f64), weight.to(DType::f64));
      CHECK(allclose(program.run(x, weight).to(DType::f64), exact, 1e-3, 1e-3));
      CHECK(count_allocations([&] { return program.invoke({x.view(), weight.view()}); }) == 0);
    }
  }
}

TEST_CASE("D11: a pool's window that steps over the whole input passes no gradient") {
  const auto pooled = [](const Tensor& x) { return sum(max_pool1d(x, 2, 1, 1, 3)); };
  CHECK(grad(pooled)(tensor({1.0F, 2.0F}).reshape({1, 2})) == Elements{{0, 0}, {1, 2}});
}

/// The gradients of a stream that is cut into blocks, and those of a plain convolution of the whole.
struct StreamSlopes {
  nn::CausalConv1d stream{4, 6, 3, {.dilation = 5, .groups = 2, .batch = 2}};
  WICK_MODULE(StreamSlopes, stream);

  std::pair<Tensor, Tensor> forward(const Tensor& signal) {
    const auto in_blocks = [&](const Tensor& x) {
      std::vector<Tensor> blocks;
      // The ring of 16 wraps, gets an empty block, and gets one that is longer than itself.
      for (const Tensor& block : x.split({7, 12, 0, 21, 3}, 2)) blocks.push_back(stream(block));
      return cat(blocks, 2);
    };
    const auto at_once = [&](const Tensor& x) {
      return conv1d(pad(x, {10, 0}), stream.weight, stream.bias, 1, 0, 5, 2);
    };
    const auto slopes = [&](const std::function<Tensor(const Tensor&)>& convolve) {
      const auto loss = [&](const Tensor& x) {
        stream.history = zeros({2, 4, 16});
        return sum(sin(convolve(x)));
      };
      const Gradients second = grad(stream, [&] { return sum(square(grad(loss)(signal))); });
      const Gradients first = grad(stream, [&] { return loss(signal); });
      return cat({flatten(grad(loss)(signal)), flatten(first["weight"]), first["bias"], flatten(second["weight"])});
    };
    return {slopes(in_blocks), slopes(at_once)};
  }
};

TEST_CASE("D11: a causal convolution has the gradients of a plain one, through its history") {
  StreamSlopes module;
  initialize(module);
  const Tensor signal = random_tensor({2, 4, 43});
  const auto check = [&](auto& runner) {
    const auto [streamed, whole] = runner.template run<std::pair<Tensor, Tensor>>(signal);
    CHECK(allclose(streamed, whole, 1e-4, 1e-4));
  };
  in_every_way(module, check, signal);
}

}  // namespace
