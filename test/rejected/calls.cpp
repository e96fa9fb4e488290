#include <wick/wick.hpp>

namespace {

using wick::Tensor;

struct Head {
  Tensor forward(const Tensor& x) const;
  Tensor confidence(const Tensor& x) const;
  WICK_INTERFACE(Head, forward, confidence);
};

struct Plain {
  WICK_MODULE(Plain);
  Tensor forward(const Tensor& x) const { return x; }
  Tensor log(const Tensor& x) const { return x; }
};

}  // namespace

#if CASE == 1
// error: module_has_this_method_of_the_interface
// error: confidence
const wick::Interface<Head> head{Plain{}};
#elif CASE == 2
// error: method_is_listed_in_WICK_MODULE_as_host_or_unused
// error: log
void use(const Plain& module) { wick::call<"log">(module, Tensor{}); }
#endif
