// Takes the spikes out of a signal with an operator of our own, which runs from bytecode like any other.
#include "../support.hpp"
#include "median_filter.hpp"

namespace {

constexpr const char* usage =
    "custom_operator WIDTH <SIGNAL\n"
    "  WIDTH   an odd number of samples, from 1 to 63\n"
    "  SIGNAL  up to 4096 numbers, which are clipped to [-100, 100]\n";

struct Despike {
  int width = 5;
  WICK_MODULE(Despike, width);

  constexpr wick::Tensor forward(const wick::Tensor& x) const { return median_filter(clamp(x, -100, 100), width); }
};

void filter(const std::vector<std::string>& arguments) {
  const Despike despike{examples::read_number(arguments[0], 1, widest_window)};
  wick::Instance instance{wick::compile(despike, wick::spec<float, wick::dim("samples", 4096)>)};

  std::vector<float> signal;
  for (std::string word; std::cin >> word;) signal.push_back(examples::read_number(word, -1e30F, 1e30F));
  examples::save_if_asked(instance.program(), {wick::tensor(wick::View{signal.data(), {std::ssize(signal)}})});
  // This call does not allocate.
  const wick::Status status = instance.invoke({wick::View{signal.data(), {std::ssize(signal)}}});
  if (!status) throw std::runtime_error{status.message()};
  for (const float sample : instance.output(0).span<float>()) std::cout << sample << '\n';
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 1, 1, usage, filter); }
