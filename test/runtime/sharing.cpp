// Memory that is not held twice: large inputs, results that replace an operand, the weights of a loaded program, and
// those of the paths of a jit.
#include <thread>

#include <wick/eager/recycler.hpp>
#include <wick/runtime/machine.hpp>
#include <wick/runtime/packed_weights.hpp>

#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr std::int64_t length = 1 << 14;

bool is_same(const View& actual, const Tensor& expected) {
  return actual.dtype() == expected.dtype() && actual.shape() == expected.shape() && all(tensor(actual) == expected);
}

TEST_CASE("a large input is read where it lies, unless it is the instance's own memory or is not aligned") {
  const auto function = [](const Tensor& x) {
    return std::pair{cat({x.narrow(0, 5, length - 5) * 2, x.narrow(0, 0, 5)}), x};
  };
  Instance instance{compile(function, spec<float, length>)};
  const auto own_copy = [&] {
    return detail::machine_of(instance)->bytes(detail::runtime::Area::inputs)[4 * length - 1];
  };
  Tensor x = arange(length, DType::f32);
  REQUIRE(instance.invoke({x.view()}));
  CHECK(own_copy() == 0);
  CHECK(is_same(instance.output(0), function(x).first));
  CHECK(is_same(instance.output(1), x));
  CHECK(instance.output(1).data() != x.view().data());

  x = function(x).first;
  REQUIRE(instance.invoke({instance.output(0)}));
  CHECK(own_copy() != 0);
  CHECK(is_same(instance.output(0), function(x).first));

  x = x + 1;
  std::vector<char> shifted(4 * length + 1);
  std::memcpy(&shifted[1], x.view().data(), 4 * length);
  for (const View& view : {x.view(), View{&shifted[1], DType::f32, x.shape()}}) {
    REQUIRE(instance.invoke({view}));
    CHECK(is_same(instance.output(0), function(x).first));
  }
}

TEST_CASE("a large input is never written, and any byte but zero in it is true") {
  const auto function = [](const Tensor& x, const Tensor& mask) {
    return select_scatter(x, sum(mask).to(DType::f32), 0, 1) + (mask ^ true);
  };
  Instance instance{compile(function, spec<float, dim("n", length)>, spec<bool, dim("n", length)>)};
  for (const std::int64_t size : {length, length / 2 + 3}) {
    for (const int truth : {1, 6}) {
      const Tensor x = arange(size, DType::f32);
      std::vector<unsigned char> bytes(static_cast<std::size_t>(size));
      bytes.back() = static_cast<unsigned char>(truth);
      REQUIRE(instance.invoke({x.view(), View{bytes.data(), DType::boolean, x.shape()}}));
      CHECK(is_same(instance.output(0), function(x, x == size - 1)));
      CHECK(is_same(x.view(), arange(size, DType::f32)));
    }
  }
}

TEST_CASE("a compound assignment reuses elements that nothing else has, and no others") {
  Tensor x = arange(4, DType::f32) + 1;
  const void* const elements = x.view().data();
  x *= x;
  CHECK(x.view().data() == elements);
  for (const Tensor& other : {x, x.reshape({2, 2})}) {
    x += 1;
    CHECK(other.flatten() == Elements{{1, 4, 9, 16}});
  }
  x -= ones({2, 1});
  CHECK(x.flatten() == Elements{{2, 5, 10, 17, 2, 5, 10, 17}});
  const auto cube = [](const Tensor& y) {
    Tensor power = y * y;
    power *= y;
    return sum(power);
  };
  CHECK(grad(cube)(floats({2, 3})) == Elements{{12, 27}});
}

TEST_CASE("the memory of large eager results is reused, within a limit and from any thread") {
  constexpr std::size_t size = detail::Recycler::most_bytes / 4;
  detail::Recycler recycler;
  std::vector<unsigned char*> blocks;
  while (blocks.size() < 5) blocks.push_back(detail::Storage::allocate_bytes(size));
  for (unsigned char* block : blocks) recycler.keep(block, size);
  for (std::size_t index = 4; index-- > 0;) CHECK(recycler.take(size) == blocks[index]);
  CHECK(recycler.take(size) == nullptr);
  recycler.keep(blocks[0], size);
  recycler.close();
  for (std::size_t index = 1; index < 4; ++index) recycler.keep(blocks[index], size);
  CHECK(recycler.take(size) == nullptr);

  const auto work = [](int number) {
    for (int round = 0; round < 10; ++round) {
      const Tensor x = full({300'000 + round % 3}, number, DType::f32);
      CHECK(amin(x + x).item<int>() + amax(x * 3).item<int>() == 5 * number);
    }
  };
  std::thread other{work, 1};
  work(2);
  other.join();
}

/// It has each kind of packed weight, and one that is also read as it is.
struct Layers {
  nn::Conv2d dense{16, 70, 3, {.padding = 1}};
  nn::BatchNorm2d norm{70};
  nn::Conv2d wide{70, 96, 1};
  nn::Conv2d depthwise{96, 96, 3, {.padding = 1, .groups = 96}};
  nn::Conv2d strided{96, 40, 3, {.stride = 2}};
  nn::Conv1d signal{40, 50, 5};
  nn::Linear hidden{250, 130};
  nn::LSTMCell cell{130, 70};
  nn::Linear tied{70, 70};
  WICK_MODULE(Layers, dense, norm, wide, depthwise, strided, signal, hidden, cell, tied);

  Tensor forward(const Tensor& x) const {
    const Tensor image = strided(relu(depthwise(relu(wide(relu(norm(dense(x))))))));
    const Tensor features = hidden(signal(image.flatten(2)).flatten(1));
    return tied(std::get<0>(cell(features))) + tied.weight.select(0, 3) * x.sum();
  }
};

struct Parent {
  ProgramModule child;
  WICK_MODULE(Parent, child);
  Tensor forward(const Tensor& x) { return child(x); }
};

TEST_CASE("a loaded program keeps its weights once, and gives them back whole") {
  Layers layers;
  initialize(layers, 1);
  eval(layers);
  layers.norm.running_var = linspace(0.5, 2, 70);
  const Program compiled = compile(layers, spec<float, 1, 16, 8, 8>);
  const std::vector<unsigned char> file = compiled.to_bytes();
  const TemporaryFolder folder;
  compiled.save(folder.path() / "layers.wick");
  const Tensor x = sin(arange(1024, DType::f32)).reshape({1, 16, 8, 8});
  const Tensor expected = Instance{compiled}.run(x);
  CHECK(allclose(expected, layers(x), 1e-4, 1e-4));

  const Program loaded = *Program::load(folder.path() / "layers.wick");
  std::size_t blank = 0;
  for (const auto& blob : detail::image_of(loaded).blobs)
    blank += static_cast<std::size_t>(std::ranges::count(blob, 0));
  CHECK(blank >= (WICK_RELEASES_PAGES ? file.size() * 3 / 4 : 0));
  Instance instance{loaded};
  std::thread saver{[&] { CHECK((loaded.to_bytes() == file)); }};
  CHECK(all(instance.run(x) == expected));
  CHECK((loaded.to_bytes() == file));
  saver.join();

  const auto fresh = [&] { return *Program::load(folder.path() / "layers.wick"); };
  CHECK(all(Instance{*fresh().with_bounds({})}.run(x) == expected));
  CHECK(all(Instance{compile(Parent{ProgramModule{fresh()}}, spec<float, 1, 16, 8, 8>)}.run(x) == expected));
  const CodeTable code = fresh().methods()[0].code();
  const CodeTable original = compiled.methods()[0].code();
  for (std::size_t index = 0; index < original.constants.size(); ++index)
    CHECK(is_same(code.constants.at(index), tensor(original.constants[index])));
}

TEST_CASE("programs of one module share their packed weights, which outlive the lender") {
  nn::Linear layer{100, 90};
  initialize(layer, 1);
  const auto packed = [](const Program& program) { return detail::linked_of(program).steps[0].packed; };
  const Program program = compile(layer, spec<float, 7, 100>);
  {
    const Program lender = compile(layer, spec<float, 3, 100>);
    CHECK(packed(program) != packed(lender));
    CHECK(detail::runtime::share_packed_weights(program, lender));
    CHECK(packed(program) == packed(lender));
  }
  const Tensor x = sin(arange(700, DType::f32)).reshape({7, 100});
  CHECK(allclose(Instance{program}.run(x), layer(x), 1e-5, 1e-5));

  layer.weight = select_scatter(layer.weight, ones({100}), 0, 89);
  CHECK(!detail::runtime::share_packed_weights(compile(layer, spec<float, 3, 100>), program));
}

}  // namespace
