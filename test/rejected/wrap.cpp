#include <wick/wick.hpp>

namespace {

constexpr auto kernel = [](wick::View, wick::Output) {};
constexpr auto rule = [](wick::ShapeRule&, wick::RuleType x) { return x; };
[[maybe_unused]] constexpr auto fine = wick::wrap<"fine_2">(kernel, rule);

}  // namespace

#if CASE == 1
// error: letters, digits and underscores
constexpr auto refused = wick::wrap<"two words">(kernel, rule);
#elif CASE == 2
// error: taken by a built-in operator
constexpr auto refused = wick::wrap<"add">(kernel, rule);
#elif CASE == 3
// error: lambdas that capture nothing
constexpr auto refused =
    wick::wrap<"gain">(kernel, [size = 2](wick::ShapeRule&, wick::RuleType x) { return x.with_size(0, size); });
#elif CASE == 4
// error: one RuleType for each Output
wick::Tensor use(const wick::Tensor& x) {
  return wick::wrap<"two">([](wick::View, wick::Output, wick::Output) {}, rule)(x)[0];
}
#elif CASE == 5
// error: versions count from 1
constexpr auto refused = wick::wrap<"early", 0>(kernel, rule);
#endif
