// The cases of cases/statistics.py.
#include "conformance/family.hpp"

namespace wick::test::conformance {
namespace {

using Both = std::pair<Tensor, Tensor>;

}  // namespace

TEST_CASE("conformance: statistics") {
  check_family("statistics",
               {
                   OPERATOR("prod", a[0].prod(a.integers("dim"), a.flag("keepdim", false))),
                   OPERATOR("any", a[0].any(a.integers("dim"), a.flag("keepdim", false))),
                   OPERATOR("all", a[0].all(a.integers("dim"), a.flag("keepdim", false))),
                   OPERATOR("logsumexp", a[0].logsumexp(a.integers("dim"), a.flag("keepdim", false))),
                   OPERATOR("var", a[0].var(a.integers("dim"), a.real("correction", 1), a.flag("keepdim", false))),
                   OPERATOR("var.unbiased", a[0].var(a.flag(1))),
                   OPERATOR("std", a[0].std(a.integers("dim"), a.real("correction", 1), a.flag("keepdim", false))),
                   OPERATOR("std.unbiased", a[0].std(a.flag(1))),
                   OPERATOR("max", a[0].max()),
                   OPERATOR("max.other", a[0].max(a[1])),
                   OPERATOR("max.dim", Both(a[0].max(a.integer("dim"), a.flag("keepdim", false)))),
                   OPERATOR("min", a[0].min()),
                   OPERATOR("min.other", a[0].min(a[1])),
                   OPERATOR("min.dim", Both(a[0].min(a.integer("dim"), a.flag("keepdim", false)))),
                   OPERATOR("norm", a[0].norm(a.real("p", 2), a.integers("dim"), a.flag("keepdim", false))),
                   OPERATOR("normalize", normalize(a[0], a.real("p", 2),
                                                   a.has("dim") ? a.integers("dim") : std::vector<std::int64_t>{1},
                                                   a.real("eps", 1e-12))),
                   OPERATOR("cumsum", a[0].cumsum(a.integer("dim"))),
                   OPERATOR("cumprod", a[0].cumprod(a.integer("dim"))),
                   OPERATOR("sort", Both(a[0].sort(a.integer("dim", -1), a.flag("descending", false)))),
                   OPERATOR("argsort", a[0].argsort(a.integer("dim", -1), a.flag("descending", false))),
                   OPERATOR("topk", Both(a[0].topk(a.integer(1), a.integer("dim", -1), a.flag("largest", true)))),
               });
}

}  // namespace wick::test::conformance
