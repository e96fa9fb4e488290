// Whatever keeps a module from being traced by the compiler makes `Traceable` false, and is no compile error.
#include <wick/wick.hpp>

namespace {
namespace traceable {

using namespace wick;

constexpr auto four = spec<float, 1, 4>;

struct Fits {
  nn::Linear fc{4, 2};
  WICK_MODULE(Fits, fc, method(scaled));
  constexpr Tensor forward(const Tensor& x) const { return fc(x); }
  constexpr Tensor scaled(const Tensor& x, const Scalar& by) const { return fc(x) * by; }
};
static_assert(Traceable<Fits, four> && Traceable<Fits, spec<float, dim("rows", 8), 4>>);
static_assert(!Traceable<Fits, spec<float, 1, 5>> && !Traceable<Fits, spec<std::int64_t, 1, 4>>);
static_assert(!Traceable<Fits> && !Traceable<Fits, four, four> && !Traceable<Fits, 3>);
static_assert(Traceable<Fits, method<"scaled">(four, 2)>);
static_assert(!Traceable<Fits, method<"scaled">(four)> && !Traceable<Fits, method<"missing">(four)>);

struct AtRunTime {
  WICK_MODULE(AtRunTime);
  Tensor forward(const Tensor& x) const { return x; }
};
struct ReadsElements {
  WICK_MODULE(ReadsElements);
  constexpr Tensor forward(const Tensor& x) const { return x * x.sum().item<float>(); }
};
struct WithoutForward {
  WICK_MODULE(WithoutForward);
};
struct WithoutMacro {
  constexpr Tensor forward(const Tensor& x) const { return x; }
};
static_assert(!Traceable<AtRunTime, four> && !Traceable<ReadsElements, four>);
static_assert(!Traceable<WithoutForward, four> && !Traceable<WithoutMacro, four>);
static_assert(!Traceable<nn::Linear, four>, "it has no default constructor");
static_assert(!Traceable<int, four> && !Traceable<void, four> && !Traceable<Fits*, four> && !Traceable<Fits&, four>);

using Sum = decltype([](const Tensor& a, const Tensor& b) { return a + b; });
static_assert(Traceable<Sum, four, four> && !Traceable<Sum, four> && !Traceable<Sum, four, spec<float, 3>>);

template <Traceable<four> M>
constexpr bool is_accepted(int /*preferred*/) {
  return true;
}
template <class M>
constexpr bool is_accepted(long /*fallback*/) {
  return false;
}
static_assert(is_accepted<Fits>(0) && !is_accepted<AtRunTime>(0));

}  // namespace traceable
}  // namespace
