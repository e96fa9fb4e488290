// B6: the refusals that C++ types settle before there is a program to save.
#include <wick/wick.hpp>

namespace {

using wick::Tensor;

struct Tally {
  WICK_CLASS(Tally, "test::Tally", add);
  int total = 0;
  int add(int amount) { return total += amount; }
};

struct Net {
  wick::nn::ReLU child;
  wick::Opaque<Tally> tally;
  WICK_MODULE(Net, child, tally);
#if CASE == 1
  // error: a result cannot hold a module
  std::pair<Tensor, wick::nn::ReLU> forward(const Tensor& x) const { return {x, child}; }
#elif CASE == 2
  // error: a result cannot hold a native object
  std::pair<Tensor, wick::Opaque<Tally>> forward(const Tensor& x) const { return {x, tally}; }
#elif CASE == 3
  // error: a method cannot be variadic
  Tensor forward(const Tensor& x, ...) const { return x; }
#else
  Tensor forward(const Tensor& x) const { return x; }
#endif
};

}  // namespace

void save() { wick::compile(Net{}, wick::spec<float, 2>).save("net.wick"); }
