// The cases of cases/composed.py.
#include "conformance/family.hpp"

namespace wick::test::conformance {
namespace {

std::vector<std::optional<Tensor>> three_indices(const Arguments& a) {
  return {a.optional(1), a.optional(2), a.optional(3)};
}

Tensor subscripted(const Arguments& a) { return a.kind(1) == Value::Kind::tensor ? a[0][a[1]] : a[0][a.integer(1)]; }

detail::OutputSize<3> volume_size(const Arguments& a) {
  const std::vector<std::int64_t> sizes = a.integers(1);
  return {sizes.at(0), sizes.at(1), sizes.at(2)};
}

Tensor resized_by_axis(const Arguments& a) {
  InterpolateOptions options{.size = a.integers("size"),
                             .mode = a.text("mode"),
                             .align_corners = a.maybe<bool>("align_corners"),
                             .recompute_scale_factor = a.flag("recompute_scale_factor", false)};
  if (a.has("scale_factor")) options.scale_factor = a.real("scale_factor");
  return interpolate(a[0], options);
}

}  // namespace

TEST_CASE("conformance: composed") {
  check_family(
      "composed",
      {
          OPERATOR("index", index(a[0], three_indices(a))),
          OPERATOR("index.subscript", subscripted(a)),
          OPERATOR("index_put", index_put(a[0], three_indices(a), a.operand(4), a.flag("accumulate", false))),
          OPERATOR("index_put.masked", a[0].index_put({a[1]}, a.operand(2))),
          OPERATOR("index_add", index_add(a[0], a.integer(1), a[2], a[3], a.scalar("alpha", 1))),
          OPERATOR("nonzero", nonzero(a[0], a.maybe<std::int64_t>("bound"))),

          OPERATOR("unfold", unfold(a[0], a.integer(1), a.integer(2), a.integer(3))),
          OPERATOR("im2col", im2col(a[0], a.per_axis<2>(1), a.per_axis<2>(2), a.per_axis<2>(3), a.per_axis<2>(4))),

          OPERATOR("conv3d", conv3d(a[0], a[1], a.optional(2), a.per_axis<3>(3), a.padding<3>(4), a.per_axis<3>(5),
                                    a.integer(6))),
          OPERATOR("conv_transpose3d", conv_transpose3d(a[0], a[1], a.optional(2), a.per_axis<3>(3), a.per_axis<3>(4),
                                                        a.per_axis<3>(5), a.integer(6), a.per_axis<3>(7))),
          LAYER("Conv3d",
                nn::Conv3d{a.integer(0),
                           a.integer(1),
                           a.per_axis<3>(2),
                           {.padding = a.padding<3>("padding"), .padding_mode = a.text("padding_mode", "zeros")}}),
          OPERATOR("max_pool3d",
                   max_pool3d(a[0], a.per_axis<3>(1), a.per_axis<3>(2), a.per_axis<3>(3), a.per_axis<3>(4), a.flag(5))),
          OPERATOR("avg_pool3d", avg_pool3d(a[0], a.per_axis<3>(1), a.per_axis<3>(2), a.per_axis<3>(3), a.flag(4),
                                            a.flag(5), a.maybe<std::int64_t>("divisor_override"))),
          OPERATOR("adaptive_max_pool3d", adaptive_max_pool3d(a[0], volume_size(a))),
          OPERATOR("adaptive_avg_pool3d", adaptive_avg_pool3d(a[0], volume_size(a))),

          OPERATOR("grid_sample", grid_sample(a[0], a[1], a.text(2), a.text(3), a.flag(4))),
          OPERATOR("interpolate.by_axis", resized_by_axis(a)),
      });
}

}  // namespace wick::test::conformance
