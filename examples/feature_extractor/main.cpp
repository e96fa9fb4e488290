// Cuts ResNet-18 at a named layer, and prints the mean of each of that layer's channels for a picture.
#include "../resnet18/image.hpp"
#include "../resnet18/model.hpp"
#include "../support.hpp"

namespace {

using wick::Tensor;

constexpr const char* usage =
    "feature_extractor FOLDER IMAGE LAYER [EXPECTED]\n"
    "  FOLDER    holds model.safetensors of timm/resnet18.a1_in1k\n"
    "  IMAGE     a JPEG or PNG\n"
    "  LAYER     the path of a layer that gives feature maps, such as layer3 or layer2.0.conv1\n"
    "  EXPECTED  an .npy file of features to compare with\n";

wick::Graph cut_at(const resnet::ResNet18& net, const Tensor& image, const std::string& layer) {
  // As a leaf, the layer is one node, whatever is inside it.
  const wick::Tracer tracer{[&](const wick::ModuleInfo&, std::string_view path) { return path == layer; }};
  wick::Graph graph = tracer.trace(net, image);
  for (const wick::Node node : graph.nodes()) {
    if (graph.kind(node) != wick::NodeKind::call_module) continue;
    const auto pool = [](const Tensor& maps) { return maps.mean({2, 3}); };
    graph.set_outputs(wick::insert_code(graph, graph.output(), pool, graph.results(node)[0]), {layer});
    wick::remove_dead_code(graph);
    return graph;
  }
  throw std::runtime_error{"the network calls no layer named " + layer};
}

void extract(const std::vector<std::string>& arguments) {
  const Tensor image = resnet::preprocess(resnet::read_image(arguments[1]));
  resnet::ResNet18 net;
  wick::load_weights(net, arguments[0] + "/model.safetensors");
  wick::Instance extractor{wick::compile(net, cut_at(net, image, arguments[2]))};
  const Tensor features = extractor.run(image);
  examples::save_if_asked(extractor.program(), {image});
  std::cout << features << '\n';
  if (arguments.size() > 3) examples::compare(features, arguments[3]);
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 3, 4, usage, extract); }
