// Draws docs/graph.svg:
//
//   g++ -std=c++20 -Iinclude docs/graph.cpp -o build/graph && build/graph | dot -Tsvg >docs/graph.svg
#include <iostream>

#include <wick/wick.hpp>

namespace nn = wick::nn;
using wick::Tensor;

struct Block {
  nn::Linear fc{16, 16};
  WICK_MODULE(Block, fc);

  Tensor forward(const Tensor& x) const { return x + relu(fc(x)); }
};

struct Net {
  Block block;
  nn::Linear head{16, 16};
  WICK_MODULE(Net, block, head);

  Tensor forward(const Tensor& x) const {
    const Tensor y = block(x);
    return wick::cond(y.sum() > 0.0, [&] { return head(y); }, [&] { return -y; });
  }
};

int main() { std::cout << wick::to_dot(wick::trace(Net{}, wick::spec<float, wick::dim("batch", 8), 16>)); }
