#include <wick/wick.hpp>

namespace {

template <int Which>
struct Effectful {
  WICK_MODULE(Effectful);

  constexpr wick::Tensor forward(const wick::Tensor& x) const {
    if (Which == 0) wick::print("{}", x);
    if (Which == 1) wick::print("no tracer can be found from this");
    if (Which == 2) wick::check(wick::ones({}), "nor from this");
    wick::comptime([](wick::Comptime& trace) { trace.print_graph(); });
    return x;
  }
};

[[maybe_unused]] constexpr auto fine = wick::static_trace<Effectful<0>, wick::spec<float, 1>>;

}  // namespace

#if CASE == 1
// error: a_line_under_static_trace_must_show_a_value
constexpr auto refused = wick::static_trace<Effectful<1>, wick::spec<float, 1>>;
#elif CASE == 2
// error: a_check_under_static_trace_must_depend_on_an_input
constexpr auto refused = wick::static_trace<Effectful<2>, wick::spec<float, 1>>;
#elif CASE == 3
// error: holds no Tensor, Scalar or Size
wick::Tracked<std::vector<wick::Tensor>> refused;
#endif
