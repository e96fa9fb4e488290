// Counts the arithmetic and the memory that ResNet-18 needs for one square picture.
#include <map>

#include "../resnet18/model.hpp"
#include "../support.hpp"

namespace {

using wick::Node;
using wick::Value;

constexpr const char* usage =
    "flop_counter SIDE\n"
    "  SIDE  the picture's width and height, such as 224\n";

/// For graphs without control flow, in which each node runs once.
class Counter : public wick::Interpreter {
 public:
  using Interpreter::Interpreter;

  std::map<std::string, std::int64_t> flops;  ///< Of each child of the root.
  std::int64_t weight_bytes = 0;
  std::int64_t peak_bytes = 0;  ///< Of the results that are alive together, if each lives until its last user.

 private:
  struct Alive {
    std::int64_t bytes;
    std::size_t users;
  };

  static std::int64_t bytes_of(const wick::Tensor& floats) { return 4 * floats.numel().value(); }

  Tensors get_attr(Node node, const Tensors& operands) override {
    Tensors results = Interpreter::get_attr(node, operands);
    weight_bytes += bytes_of(results[0]);
    return results;
  }

  Tensors call_function(Node node, const Tensors& operands) override {
    Tensors results = Interpreter::call_function(node, operands);
    if (const std::int64_t multiply_adds = wick::cost_of(graph(), node).multiply_adds; multiply_adds > 0) {
      const std::string path = graph().module_path(node);
      flops[path.substr(0, path.find('.'))] += 2 * multiply_adds;
    }
    for (std::size_t index = 0; const Value result : graph().results(node))
      alive_[result] = {bytes_of(results[index++]), graph().users(result).size()};
    std::int64_t bytes = 0;
    for (auto& [value, entry] : alive_) {
      bytes += entry.bytes;
      if (std::ranges::count(graph().operands(node), value) > 0) --entry.users;
    }
    peak_bytes = std::max(peak_bytes, bytes);
    std::erase_if(alive_, [](const auto& entry) { return entry.second.users == 0; });
    return results;
  }

  std::map<Value, Alive> alive_;
};

void count(const std::vector<std::string>& arguments) {
  const int side = examples::read_number(arguments[0], 1, 1024);
  const wick::Tensor image = wick::zeros({1, 3, side, side});
  resnet::ResNet18 net;
  wick::initialize(net, /*seed=*/0);
  Counter counter{net, wick::trace(net, image)};
  counter.run(image);

  std::int64_t total = 0;
  for (const auto& [name, flops] : counter.flops) {
    std::cout << name << ": " << flops << " FLOPs\n";
    total += flops;
  }
  std::cout << "total: " << total << " FLOPs\nweights: " << counter.weight_bytes
            << " bytes\npeak: " << counter.peak_bytes << " bytes\n";
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 1, 1, usage, count); }
