#include <wick/wick.hpp>

namespace {

struct Counter {
  WICK_CLASS(Counter, "test::Counter", add);
  int total = 0;
  int add(int amount) { return total += amount; }
};

}  // namespace

#if CASE == 1
// error: two identifiers joined by
struct Nameless {
  WICK_CLASS(Nameless, "Nameless");
};
#elif CASE == 2
// error: a fake needs
struct Unbuildable {};
void use(wick::FakeRegistry& fakes) { fakes.add<Counter, Unbuildable>(); }
#elif CASE == 3
// error: method_that_is_not_const_is_called_on_an_object_that_is_not_const
void use(const wick::Opaque<Counter>& counter) { counter.add(1); }
#elif CASE == 4
// error: native_method_gets_one_fitting_argument_for_each_parameter
void use(wick::Opaque<Counter>& counter) { counter.add(1, 2); }
#endif
