// F15: generated source compiles, traces to an equal graph, takes the same checkpoint and gives the same outputs.
#include <cstring>
#include <iostream>

#include <build/to_cpp_models.hpp>

// After the custom operator that it calls.
#include <to_cpp_output.hpp>

namespace {

using namespace wick;

/// Gives `copy` the weights of `original` through a checkpoint, whose loading is strict.
template <class Original, class Copy>
bool is_twin(const Original& original, const Graph& graph, Copy& copy, const Graph& again, const std::string& file) {
  save_weights(original, file);
  load_weights(copy, file);
  if (graph != again) std::cout << "the graphs differ:\n" << graph << again;
  return graph == again;
}

template <class A, class B>
bool have_same_bits(const A& a, const B& b) {
  detail::Leaves first;
  detail::Leaves second;
  const auto same = [](const Tensor& x, const Tensor& y) {
    const detail::Type& type = detail::content_of(x).type;
    return type == detail::content_of(y).type && std::memcmp(x.view().data(), y.view().data(), type.bytes()) == 0;
  };
  if (first.add(a).layout == second.add(b).layout && std::ranges::equal(first.tensors, second.tensors, same))
    return true;
  std::cout << "the outputs differ\n";
  return false;
}

bool resnet_agrees(const std::string& file) {
  resnet::ResNet18 net;
  initialize(net, 1);
  resnet_again::Module copy;
  const Tensor x = Random{2}.normal(zeros({1, 3, 32, 32}));
  return is_twin(net, models::resnet_graph(), copy, trace(copy, resnet_again::request()), file) &&
         have_same_bits(net(x), copy(x));
}

bool stream_agrees(const std::string& file) {
  models::Stream net;
  initialize(net, 1);
  stream_again::Module copy;
  bool agrees = is_twin(net, models::stream_graph(), copy, trace(copy, stream_again::request()), file);
  Random random{3};
  for (const int length : {6, 1, 4}) {
    const Tensor x = random.normal(zeros({length, 4}));
    const Tensor y = random.normal(zeros({length, 4}));
    agrees &= have_same_bits(net(x, y), copy(x, y));
  }
  return agrees;
}

bool awkward_agrees(const std::string& file) {
  const models::Awkward net;
  awkward_again::Module copy;
  const Tensor x = tensor({1.0F, -2.0F});
  return is_twin(net, models::awkward_graph(), copy, trace(copy, awkward_again::request()), file) &&
         have_same_bits(net.mix({x, x * 2}, {x, x * 3, x * 5}, std::nullopt, 3, 0.1F, 4.0),
                        copy.mix({x, x * 2}, {x, x * 3, x * 5}, std::nullopt, 3, 0.1F, 4.0));
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const std::string stem = arguments[1];
  return resnet_agrees(stem + ".resnet.safetensors") && stream_agrees(stem + ".stream.safetensors") &&
                 awkward_agrees(stem + ".awkward.safetensors")
             ? 0
             : 1;
}
