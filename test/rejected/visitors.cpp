#include <wick/wick.hpp>

namespace nn = wick::nn;
using wick::Tensor;
using Net = nn::Sequential<nn::Linear>;

#if CASE == 1
// error: for_each_tensor pairs the members of two modules, so they must have the same type
// lines: 20
void pair(Net& net, nn::Linear& layer) {
  wick::for_each_tensor(net, layer, [](std::string_view, auto&, auto&) {});
}
#elif CASE == 2
// error: member 'options' is not a module
// error: plain struct of constants
struct Options {
  int rank = 4;
  std::optional<wick::Parameter> scale;
};
struct Scaled {
  Options options;
  WICK_MODULE(Scaled, options);
};
auto type = wick::concrete_type(Scaled{});
#elif CASE == 3
// error: an adapter is a module with one forward, which is no template and takes the layer first
struct Adapter {
  WICK_MODULE(Adapter);
  Tensor forward(const Tensor& x) const { return x; }
};
void use(wick::Intercepted<Net, Adapter>& net) { net(Tensor{}); }
#elif CASE == 4
// error: an adapter's forward must take the layer and then the layer's arguments
struct Adapter {
  WICK_MODULE(Adapter);
  Tensor forward(const nn::Linear& layer, const Tensor& x, const Tensor& y) const { return layer(x) + y; }
};
void use(wick::Intercepted<Net, Adapter>& net) { net(Tensor{}); }
#elif CASE == 5
// error: an adapter's forward must return what its layer returns
struct Adapter {
  WICK_MODULE(Adapter);
  void forward(const nn::Linear& layer, const Tensor& x) const { layer(x); }
};
void use(wick::Intercepted<Net, Adapter>& net) { net(Tensor{}); }
#endif
