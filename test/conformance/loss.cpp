// The cases of cases/loss.py.
#include "conformance/family.hpp"

namespace wick::test::conformance {
namespace {

std::string_view reduction_in(const Arguments& a) { return a.text("reduction", "mean"); }
std::int64_t ignored_in(const Arguments& a) { return a.integer("ignore_index", -100); }

Tensor cross_entropy_of(const Arguments& a) {
  return cross_entropy(a[0], a[1], a.optional("weight"), reduction_in(a), ignored_in(a), a.real("label_smoothing", 0));
}

}  // namespace

TEST_CASE("conformance: loss") {
  const Table table = {
      OPERATOR("mse_loss", mse_loss(a[0], a[1], reduction_in(a))),
      OPERATOR("l1_loss", l1_loss(a[0], a[1], reduction_in(a))),
      OPERATOR("huber_loss", huber_loss(a[0], a[1], reduction_in(a), a.real("delta", 1))),
      OPERATOR("smooth_l1_loss", smooth_l1_loss(a[0], a[1], reduction_in(a), a.real("beta", 1))),
      OPERATOR("kl_div", kl_div(a[0], a[1], reduction_in(a), a.flag("log_target", false))),
      OPERATOR("binary_cross_entropy", binary_cross_entropy(a[0], a[1], a.optional("weight"), reduction_in(a))),
      OPERATOR("binary_cross_entropy.for_input", binary_cross_entropy(a[0], detach(a[1]), {}, "none")),
      OPERATOR("nll_loss", nll_loss(a[0], a[1], a.optional("weight"), reduction_in(a), ignored_in(a))),
      OPERATOR("cross_entropy", cross_entropy_of(a)),
      OPERATOR("cross_entropy.soft", cross_entropy_of(a)),
      OPERATOR("binary_cross_entropy_with_logits",
               binary_cross_entropy_with_logits(a[0], a[1], a.optional("weight"), a.optional("pos_weight"),
                                                reduction_in(a))),
      LAYER_CALLED("MSELoss", layer(a[0], a[1]), nn::MSELoss{{reduction_in(a)}}),
      LAYER_CALLED("L1Loss", layer(a[0], a[1]), nn::L1Loss{{reduction_in(a)}}),
      LAYER_CALLED("HuberLoss", layer(a[0], a[1]), nn::HuberLoss{{reduction_in(a), a.real("delta", 1)}}),
      LAYER_CALLED("SmoothL1Loss", layer(a[0], a[1]), nn::SmoothL1Loss{{reduction_in(a), a.real("beta", 1)}}),
      LAYER_CALLED("KLDivLoss", layer(a[0], a[1]), nn::KLDivLoss{{reduction_in(a), a.flag("log_target", false)}}),
      LAYER_CALLED("BCELoss", layer(a[0], a[1]), nn::BCELoss{{a.optional("weight"), reduction_in(a)}}),
      LAYER_CALLED("NLLLoss", layer(a[0], a[1]), nn::NLLLoss{{a.optional("weight"), ignored_in(a), reduction_in(a)}}),
      LAYER_CALLED(
          "CrossEntropyLoss", layer(a[0], a[1]),
          nn::CrossEntropyLoss{{a.optional("weight"), ignored_in(a), reduction_in(a), a.real("label_smoothing", 0)}}),
      LAYER_CALLED("BCEWithLogitsLoss", layer(a[0], a[1]),
                   nn::BCEWithLogitsLoss{{a.optional("weight"), reduction_in(a), a.optional("pos_weight")}}),
  };
  check_family("loss", table);
}

}  // namespace wick::test::conformance
