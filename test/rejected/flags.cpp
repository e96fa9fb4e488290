#include <wick/wick.hpp>

wick::Tensor use(const wick::Tensor& x);
wick::Tensor use(const wick::Tensor& x) {
#if CASE == 1
  // error: Several dimensions go in braces
  // lines: 30
  return x.mean(2, 3);
#elif CASE == 2
  // error: This argument is true or false
  // lines: 30
  return avg_pool2d(x, 2, 2, 0, 1);
#elif CASE == 3
  // error: Arguments before a flag cannot be left out
  // lines: 30
  return x.argsort(true);
#endif
  return x.mean({2, 3}, true);
}
