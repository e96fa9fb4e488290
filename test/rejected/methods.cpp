#include <wick/wick.hpp>

namespace {

struct Net {
  WICK_MODULE(Net, overload(f, wick::Tensor(const wick::Tensor&), x),
              overload(f, wick::Tensor(const wick::Tensor&, int), x, k));
  wick::Tensor f(const wick::Tensor& x) const { return x; }
  wick::Tensor f(const wick::Tensor& x, int k) const { return x * k; }
};

}  // namespace

#if CASE == 1
// error: f__0(Tensor x) -> Tensor; f__1(Tensor x, int k) -> Tensor
// lines: 20
const auto graph = wick::trace(Net{}, wick::method<"f">(wick::spec<float, 2>, 0.5));
#endif
