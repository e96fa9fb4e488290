#include <wick/unrolled.hpp>

namespace {

struct Lookup {
  wick::nn::Embedding table{4, 2};
  WICK_MODULE(Lookup, table);
  constexpr wick::Tensor forward(const wick::Tensor& x) const { return table(x); }
};

struct Gain {
  wick::Parameter gain{1};
  WICK_MODULE(Gain, gain);
  constexpr wick::Tensor forward(const wick::Tensor& x) const { return x * gain; }
};

}  // namespace

#if CASE == 1
// error: Unrolled cannot run embedding in table at unrolled.cpp:8: it has no kernel of fixed sizes
wick::Unrolled<wick::static_trace<Lookup, wick::spec<std::int64_t, 3>>> model{Lookup{}};
#elif CASE == 2
// error: Unrolled cannot run placeholder input: a size is dynamic
wick::Unrolled<wick::static_trace<Gain, wick::spec<float, wick::dim("length", 8)>>> model{Gain{}};
#elif CASE == 3
// error: the graph uses no state, attribute or written buffer of this path
// error: these weights were written for another graph
constexpr unsigned char weights[12]{};
auto gain = wick::Unrolled<wick::static_trace<Gain, wick::spec<float, 1>>, weights>{}.slot<"gain">();
#endif
