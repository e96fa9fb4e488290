// Finding the kernel of an operator, and the instruction set to run it with.
#pragma once

#include <wick/core/status.hpp>
#include <wick/kernels/catalogue.hpp>
#if WICK_HEADER_ONLY
#include <wick/kernels/only.hpp>
#endif

namespace wick::detail::kernels {

/// Every operator, in the order of `Op`, and every instruction set.
WICK_DECL const Catalogue& whole_catalogue();

/// The operators of the tensor functions, and at least `More`. Header-only, a file is spared the time to compile the
/// other fused kernels.
template <Selection More = Selection{}>
const Catalogue& catalogue_with() {
#if WICK_HEADER_ONLY
  return only < unfused_operators() | More > ;
#else
  return whole_catalogue();
#endif
}

/// The kernel of `op`, or null if the catalogue lacks it. A view's `prepare` is null.
WICK_DECL const Kernel* find_kernel(Op op, const Catalogue& catalogue = whole_catalogue());

/// The best instruction set of the catalogue that the CPU has and the WICK_ISA environment variable allows: `portable`,
/// `sse2`, `avx2`, `avx512` or `neon`. One of another architecture caps nothing, and any other value is a failure. The
/// variable is read on every call, and nothing is allocated.
WICK_DECL Result<const Simd*> choose_simd(const Catalogue& catalogue = whole_catalogue());

/// The routines that give the same bits on every CPU.
WICK_DECL const Simd& portable_simd(const Catalogue& catalogue = whole_catalogue());

/// The name of an instruction set, as WICK_ISA spells it.
WICK_DECL const char* name_of(const Simd& simd);

}  // namespace wick::detail::kernels

#if WICK_HEADER_ONLY
#include <wick/kernels/table.ipp>
#endif
