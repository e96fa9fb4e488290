// Where size_t has 32 bits, a kernel's needs stop at a size that no load grants, and do not wrap.
// examples/bare_metal/run compiles this for the Cortex-M.
#include <wick/kernels/simd/routines.hpp>
#include <wick/runtime/linked.hpp>

#if __SIZEOF_SIZE_T__ == 4
static_assert(wick::detail::kernels::bytes_of<float>(std::int64_t{1} << 30) == 1U << 31);
static_assert(wick::detail::Needs{.scratch = 1U << 31, .thread_scratch = 1U << 31}.all_scratch() == 1U << 31);
static_assert(wick::detail::runtime::max_instance_bytes < 1U << 31);
#endif
