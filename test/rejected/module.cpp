#include <memory>

#include <wick/wick.hpp>

namespace {

using wick::Tensor;
constexpr auto row = wick::spec<float, 1, 4>;

struct Layer {
  wick::Parameter weight{4};
  WICK_MODULE(Layer, weight);
  Tensor forward(const Tensor& x) const { return x * weight; }
};

struct Unlisted {
  wick::Parameter weight{4};
  Tensor forward(const Tensor& x) const { return x * weight; }
};

}  // namespace

#if CASE == 1
// error: member 'mask' is not a module
// error: change its type, or list it as ignore(mask)
// lines: 100
struct Net {
  Tensor mask;
  WICK_MODULE(Net, mask);
  Tensor forward(const Tensor& x) const { return x * mask; }
};
#elif CASE == 2
// error: Unlisted
// error: this struct is not a module: add WICK_MODULE(Type, members...) inside it
// lines: 100
using Net = Unlisted;
#elif CASE == 3
// error: member 'child' is not a module (did you forget its WICK_MODULE?)
// lines: 100
struct Net {
  Unlisted child;
  WICK_MODULE(Net, child);
  Tensor forward(const Tensor& x) const { return child.forward(x); }
};
#elif CASE == 4
// error: a class derived from a module needs its own WICK_MODULE(Derived, base(Base), members...)
// lines: 100
struct Net : Layer {
  wick::Parameter bias{4};
};
#elif CASE == 5
// error: WICK_MODULE lists 'lyaer', but there is no one member of that name: check the spelling
// lines: 100
struct Net {
  Layer layer;
  WICK_MODULE(Net, lyaer);
  Tensor forward(const Tensor& x) const { return layer(x); }
};
#elif CASE == 6
// error: member 'layer' is a pointer: a module holds its children by value
// lines: 100
struct Net {
  std::shared_ptr<Layer> layer;
  WICK_MODULE(Net, layer);
  Tensor forward(const Tensor& x) const { return (*layer)(x); }
};
#elif CASE == 7
// error: pass the module itself, not a pointer to it: write *pointer
// lines: 100
using Net = Layer*;
#elif CASE == 8
// error: a spec is missing or does not fit: give one for each argument
// lines: 30
struct Net {
  WICK_MODULE(Net);
  Tensor forward(const Tensor& x, const Tensor& y) const { return x + y; }
};
#elif CASE == 9
// error: pre_hook 'clip' does not fit forward: it must take forward's arguments
// lines: 100
struct Net : Layer {
  WICK_MODULE(Net, base(Layer), pre_hook(clip));
  Tensor clip(const Tensor& x, const Tensor& limit) const { return minimum(x, limit); }
};
#elif CASE == 10
// error: hook 'label' does not fit forward: it must take the result
// lines: 100
struct Net : Layer {
  WICK_MODULE(Net, base(Layer), hook(label));
  Tensor label(const std::string&) const { return wick::ones({1}); }
};
#elif CASE == 11
// error: hook 'clip' has the name of another hook or a method: rename it
// lines: 100
struct Net : Layer {
  WICK_MODULE(Net, base(Layer), method(clip), hook(clip));
  Tensor clip(const Tensor& x) const { return relu(x); }
};
#elif CASE == 12
// error: hook 'clip' has the name of another hook or a method: rename it
// lines: 100
struct Clipped : Layer {
  WICK_MODULE(Clipped, base(Layer), hook(clip));
  Tensor clip(const Tensor& x) const { return relu(x); }
};
struct Net : Clipped {
  WICK_MODULE(Net, base(Clipped), hook(clip));
  Tensor clip(const Tensor& x) const { return tanh(x); }
};
#elif CASE == 13
// error: "weight"
// error: two_members_have_this_name_so_list_one_as_named_with_another
// lines: 100
struct Net : Layer {
  wick::Parameter weight{8};
  WICK_MODULE(Net, base(Layer), weight);
};
#else
using Net = Layer;
#endif

wick::Program build(const Net& net) { return wick::compile(net, row); }
