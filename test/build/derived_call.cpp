// "V14: calling a derived layer that has its own forward and no WICK_MODULE", which only C++23 can see.
#include <wick/module/module.hpp>

using wick::Tensor;

struct Base {
  WICK_MODULE(Base);
  Tensor forward(const Tensor& x, int k = 1) const { return x * k; }
};

struct Derived : Base {
#ifdef OWN_FORWARD
  Tensor forward(const Tensor& x) const { return -x; }
#endif
};

Tensor call_each(const Base& base, Derived& derived, const Tensor& x) { return base(x, 2) + derived(x) + Base{}(x); }
