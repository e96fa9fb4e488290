// The cases of cases/spectral.py.
#include "conformance/family.hpp"

namespace wick::test::conformance {

#define WINDOW(name) OPERATOR(#name, name(a.integer(0), a.flag("periodic", true), a.dtype("dtype", DType::f32)))

TEST_CASE("conformance: spectral") {
  using detail::Integer;
  check_family(
      "spectral",
      {
          OPERATOR("rfft", rfft(a[0], a.maybe<Size>("n"), a.integer("dim", -1), a.text("norm", "backward"))),
          OPERATOR("irfft", irfft(a[0], a.maybe<Size>("n"), a.integer("dim", -1), a.text("norm", "backward"))),
          OPERATOR("stft", stft(a[0], a.integer(1), a.maybe<Integer>("hop_length"), a.maybe<Integer>("win_length"),
                                a.optional("window"), a.flag("center", true), a.text("pad_mode", "reflect"),
                                a.flag("normalized", false), a.flag("onesided", true))),
          OPERATOR("istft", istft(a[0], a.integer(1), a.maybe<Integer>("hop_length"), a.maybe<Integer>("win_length"),
                                  a.optional("window"), a.flag("center", true), a.flag("normalized", false),
                                  a.maybe<bool>("onesided"), a.maybe<Size>("length"))),
          OPERATOR("hamming_window", hamming_window(a.integer(0), a.flag("periodic", true), a.real("alpha", 0.54),
                                                    a.real("beta", 0.46), a.dtype("dtype", DType::f32))),
          WINDOW(hann_window),
          WINDOW(blackman_window),
          WINDOW(bartlett_window),
      });
}

#undef WINDOW

}  // namespace wick::test::conformance
