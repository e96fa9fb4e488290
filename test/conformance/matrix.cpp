// The cases of cases/matrix.py.
#include "conformance/family.hpp"

namespace wick::test::conformance {

TEST_CASE("conformance: matrix") {
  const Table table = {
      OPERATOR("matmul", matmul(a[0], a[1])),
      OPERATOR("linear", linear(a[0], a[1], a.optional(2))),
      LAYER("Linear", nn::Linear{a.integer(0), a.integer(1), {.bias = a.flag("bias", true)}}),
  };
  check_family("matrix", table);
}

}  // namespace wick::test::conformance
