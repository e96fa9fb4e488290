#include <list>

#include <wick/wick.hpp>

namespace nn = wick::nn;
using wick::Tensor;
constexpr auto row = wick::spec<float, 1, 4>;

struct Scaled {
  wick::Parameter scale{4};
};

#if CASE == 1
// "V1: a parameter that is left out"
// error: WICK_MODULE leaves out a data member or a base with members
// error: or else as ignore(name)
struct Net {
  nn::Linear fc{4, 4};
  wick::Parameter scale{4};
  WICK_MODULE(Net, fc);
  Tensor forward(const Tensor& x) const { return fc(x) * scale; }
};
#elif CASE == 2
// "V1: a private flag that lies in padding"
// error: list_every_data_member_and_base_in_WICK_MODULE_or_else_ignore_it
class Net {
 public:
  WICK_MODULE(Net, gain_, negates_);
  Tensor forward(const Tensor& x) const { return x * (negates_ && training_ ? -gain_ : gain_); }

 private:
  double gain_ = 1;
  bool negates_ = false;
  bool training_ = false;
};
#elif CASE == 3
// "V1: a base with members"
// error: WICK_MODULE leaves out a data member or a base with members
struct Net : nn::Linear {
  Net() : Linear{4, 4} {}
  WICK_MODULE(Net);
};
#elif CASE == 4
// "V1: a member of a derived class"
// error: WICK_MODULE leaves out a data member or a base with members
struct Net : nn::Linear, Scaled {
  wick::Parameter shift{4};
  Net() : Linear{4, 4} {}
  WICK_MODULE(Net, base(nn::Linear), shift);
};
#elif CASE == 5
// "V1: a flag in the padding of a derived aggregate"
// error: WICK_MODULE leaves out a data member or a base with members
struct Net : nn::Linear {
  int count = 0;
  bool training = false;
  WICK_MODULE(Net, base(nn::Linear), count);
};
#elif CASE == 6
// "V1: the only member, of one byte"
// error: WICK_MODULE leaves out a data member or a base with members
struct Net {
  bool training = false;
  WICK_MODULE(Net);
  Tensor forward(const Tensor& x) const { return x; }
};
#elif CASE == 7
// "V1: a member of an adapted struct"
// error: WICK_MODULE leaves out a data member or a base with members
struct Net {
  nn::Linear first{4, 4}, second{4, 4};
  Tensor forward(const Tensor& x) const { return second(first(x)); }
};
WICK_ADAPT(Net, first);
#elif CASE == 8
// "V46: a State assigned in a const forward"
// error: is assigned through const: remove the const from the method
// lines: 20
struct Net {
  wick::State total{1, 4};
  WICK_MODULE(Net, total);
  Tensor forward(const Tensor& x) const {
    total = total + x;
    return total;
  }
};
#elif CASE == 9
// "V46: a Buffer added to in a const forward"
// error: is assigned through const: remove the const from the method
// lines: 20
struct Net {
  wick::Buffer total{1, 4};
  WICK_MODULE(Net, total);
  Tensor forward(const Tensor& x) const {
    total += x;
    return total;
  }
};
#elif CASE == 10
// "V46: a module inside a function"
// error: A module cannot be local to a function.
using Net = nn::ReLU;
void declare() {
  struct Local {
    WICK_MODULE(Local);
  };
}
#elif CASE == 11
// "V48: a hook whose result the next would narrow"
// error: hook 'count' does not fit forward
struct Net {
  WICK_MODULE(Net, hook(halve), hook(count));
  double halve(const Tensor&) const { return 1.5; }
  int count(int whole) const { return whole; }
  Tensor forward(const Tensor& x) const { return x; }
};
#elif CASE == 12
// "V48: a pre-hook whose result forward would narrow"
// error: pre_hook 'halve' does not fit forward
struct Halved {
  WICK_MODULE(Halved, pre_hook(halve));
  std::tuple<Tensor, double> halve(const Tensor& x, int k) const { return {x, k / 2.0}; }
  Tensor forward(const Tensor& x, int k) const { return x * k; }
};
using Net = nn::ReLU;
Tensor halved() { return Halved{}(wick::ones({1}), 3); }
#elif CASE == 13
// "V49: an argument that would be frozen"
// error: this argument may hold tensors, which would be frozen into the graph
using Net = nn::ReLU;
wick::Graph frozen(const std::list<Tensor>& batch) {
  return wick::trace([](const std::list<Tensor>& given) { return given.front(); }, batch);
}
#elif CASE == 14
// "V49: a plain struct of tensors that would be frozen"
// error: this argument may hold tensors, which would be frozen into the graph
using Net = nn::ReLU;
struct Batch {
  Tensor ids;
};
wick::Graph frozen(const Batch& batch) {
  return wick::trace([](const Batch& given) { return given.ids; }, batch);
}
#elif CASE == 15
// "V28: no spec at all"
// error: a spec is missing or does not fit: give one for each argument
// lines: 30
using Net = nn::ReLU;
wick::Program without_spec() { return wick::compile(nn::Linear{4, 4}); }
#elif CASE == 16
// "V28: no spec under static_trace"
// error: a spec is missing or does not fit: give one for each argument
// lines: 30
using Net = nn::ReLU;
constexpr auto graph = wick::static_trace<Net>;
#elif CASE == 17
// "V5: the view of a temporary"
// error: give the tensor a name first
using Net = nn::ReLU;
wick::View dangling() { return wick::ones({2}).view(); }
#elif CASE == 18
// "V5: a std::span of a temporary"
// error: give the tensor a name first
using Net = nn::ReLU;
std::span<const float> dangling() { return wick::ones({2}).span<float>(); }
#else
using Net = nn::ReLU;
#endif

wick::Program build(const Net& net) { return wick::compile(net, row); }
