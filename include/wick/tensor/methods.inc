// The methods of Tensor that are the free function of the same name: WICK_METHOD(result, name, (parameters),
// arguments). tensor_class.hpp includes this twice.

#define WICK_UNARY(name) WICK_METHOD(Tensor, name, ())
#define WICK_BINARY(name) WICK_METHOD(Tensor, name, (const Operand& other), other)
#define WICK_WITH_TENSOR(name) WICK_METHOD(Tensor, name, (const Tensor& other), other)
#define WICK_REDUCTION(name) WICK_METHOD(Tensor, name, (const Dims& dims = {}, Flag keepdim = false), dims, keepdim)

// clang-format off

// pointwise.hpp
WICK_UNARY(neg) WICK_UNARY(abs) WICK_UNARY(relu) WICK_UNARY(square)
WICK_COMMON_REAL_FUNCTIONS(WICK_UNARY)
WICK_REAL_FUNCTIONS(WICK_UNARY)
WICK_BINARY(add) WICK_BINARY(sub) WICK_BINARY(mul) WICK_BINARY(div) WICK_BINARY(floor_divide) WICK_BINARY(remainder)
WICK_BINARY(pow) WICK_BINARY(maximum) WICK_BINARY(minimum)
WICK_BINARY(eq) WICK_BINARY(ne) WICK_BINARY(lt) WICK_BINARY(le) WICK_BINARY(gt) WICK_BINARY(ge)
WICK_METHOD(Tensor, to, (DType dtype), dtype)
WICK_METHOD(Tensor, masked_fill, (const Tensor& mask, const Operand& value), mask, value)

// math.hpp
WICK_ROUNDING_FUNCTIONS(WICK_UNARY)
WICK_UNARY(frac) WICK_UNARY(sign) WICK_UNARY(reciprocal)
WICK_BINARY(fmod) WICK_BINARY(atan2)
WICK_METHOD(Tensor, add, (const Operand& other, const Scalar& alpha), other, alpha)
WICK_METHOD(Tensor, sub, (const Operand& other, const Scalar& alpha), other, alpha)
WICK_METHOD(Tensor, round, (Integer decimals), decimals)
WICK_METHOD(Tensor, div, (const Operand& other, std::optional<std::string_view> rounding_mode), other, rounding_mode)
WICK_METHOD(Tensor, lerp, (const Tensor& end, const Operand& weight), end, weight)

// logic.hpp
WICK_UNARY(bitwise_not) WICK_UNARY(logical_not) WICK_UNARY(isnan) WICK_UNARY(isinf) WICK_UNARY(isfinite)
WICK_BINARY(bitwise_and) WICK_BINARY(bitwise_or) WICK_BINARY(bitwise_xor)
WICK_WITH_TENSOR(logical_and) WICK_WITH_TENSOR(logical_or) WICK_WITH_TENSOR(logical_xor)
WICK_METHOD(Tensor, nan_to_num,
            (std::optional<double> nan = {}, std::optional<double> posinf = {}, std::optional<double> neginf = {}),
            nan, posinf, neginf)

// clamp.hpp and activation.hpp
WICK_METHOD(Tensor, clamp, (const std::optional<Operand>& min, const std::optional<Operand>& max = {}), min, max)
WICK_BINARY(clamp_min) WICK_BINARY(clamp_max)
WICK_WITH_TENSOR(prelu)

// reduction.hpp
WICK_REDUCTION(sum) WICK_REDUCTION(mean) WICK_REDUCTION(amax) WICK_REDUCTION(amin)
WICK_METHOD(Tensor, argmax, (std::optional<Integer> dim = {}, Flag keepdim = false), dim, keepdim)
WICK_METHOD(Tensor, argmin, (std::optional<Integer> dim = {}, Flag keepdim = false), dim, keepdim)

// statistics.hpp
WICK_REDUCTION(prod) WICK_REDUCTION(any) WICK_REDUCTION(all)
WICK_METHOD(Tensor, logsumexp, (const Dims& dims, Flag keepdim = false), dims, keepdim)
WICK_METHOD(Tensor, var, (const Dims& dims = {}, double correction = 1, Flag keepdim = false), dims, correction, keepdim)
WICK_METHOD(Tensor, std, (const Dims& dims = {}, double correction = 1, Flag keepdim = false), dims, correction, keepdim)
WICK_METHOD(Tensor, var, (std::same_as<bool> auto unbiased), unbiased)
WICK_METHOD(Tensor, std, (std::same_as<bool> auto unbiased), unbiased)
WICK_METHOD(Tensor, norm, (const double& p = 2, const Dims& dims = {}, Flag keepdim = false), p, dims, keepdim)
WICK_METHOD(Tensor, cumsum, (Integer dim), dim)
WICK_METHOD(Tensor, cumprod, (Integer dim), dim)

// ordering.hpp, where `auto` is the values with their indices
WICK_UNARY(max) WICK_UNARY(min)
WICK_WITH_TENSOR(max) WICK_WITH_TENSOR(min)
WICK_METHOD(auto, max, (Integer dim, Flag keepdim = false), dim, keepdim)
WICK_METHOD(auto, min, (Integer dim, Flag keepdim = false), dim, keepdim)
WICK_METHOD(auto, topk, (const Size& k, Integer dim = -1, Flag largest = true, Flag sorted = true),
            k, dim, largest, sorted)
WICK_METHOD(auto, sort, (Integer dim = -1, Flag descending = false), dim, descending)
WICK_METHOD(Tensor, argsort, (Integer dim = -1, Flag descending = false), dim, descending)

// normalization.hpp
WICK_METHOD(Tensor, softmax, (Integer dim), dim)
WICK_METHOD(Tensor, log_softmax, (Integer dim), dim)

// indexing.hpp
WICK_METHOD(Tensor, index_select, (Integer dim, const Tensor& index), dim, index)
WICK_METHOD(Tensor, index_copy, (Integer dim, const Tensor& index, const Tensor& source), dim, index, source)
WICK_METHOD(Tensor, gather, (Integer dim, const Tensor& index), dim, index)
WICK_METHOD(Tensor, scatter, (Integer dim, const Tensor& index, const Operand& source), dim, index, source)
WICK_METHOD(Tensor, scatter_add, (Integer dim, const Tensor& index, const Tensor& source), dim, index, source)

// advanced_indexing.hpp and windows.hpp
WICK_METHOD(Tensor, index, (const detail::IndexList& indices), indices)
WICK_METHOD(Tensor, index_put, (const detail::IndexList& indices, const Operand& values, Flag accumulate = false),
            indices, values, accumulate)
WICK_METHOD(Tensor, index_add, (Integer dim, const Tensor& positions, const Tensor& source, const Scalar& alpha = 1),
            dim, positions, source, alpha)
WICK_METHOD(Tensor, nonzero, (std::optional<Integer> bound = {}), bound)
WICK_METHOD(Tensor, unfold, (Integer dim, Integer size, Integer step), dim, size, step)

// matrix.hpp
WICK_WITH_TENSOR(matmul) WICK_WITH_TENSOR(mm) WICK_WITH_TENSOR(bmm) WICK_WITH_TENSOR(outer)
WICK_METHOD(Tensor, addmm, (const Tensor& a, const Tensor& b, const Scalar& beta = 1, const Scalar& alpha = 1),
            a, b, beta, alpha)

// rearrange.hpp
WICK_WITH_TENSOR(expand_as) WICK_WITH_TENSOR(view_as) WICK_WITH_TENSOR(reshape_as)
WICK_METHOD(Tensor, unflatten, (Integer dim, const Sizes& sizes), dim, sizes)
WICK_METHOD(Tensor, movedim, (const Dims& source, const Dims& destination), source, destination)
WICK_METHOD(Tensor, repeat, (const Sizes& repeats), repeats)
WICK_METHOD(Tensor, tile, (const Sizes& dims), dims)
WICK_METHOD(Tensor, repeat_interleave, (const Size& repeats, std::optional<Integer> dim = {}), repeats, dim)
WICK_METHOD(Tensor, repeat_interleave,
            (const Tensor& repeats, std::optional<Integer> dim = {}, const std::optional<Size>& output_size = {}),
            repeats, dim, output_size)
WICK_METHOD(Tensor, roll, (const Sizes& shifts, const Dims& dims = {}), shifts, dims)

// shape.hpp
WICK_UNARY(detach) WICK_UNARY(t)
WICK_METHOD(Tensor, reshape, (const Sizes& shape), shape)
WICK_METHOD(Tensor, view, (const Sizes& shape), shape)
WICK_METHOD(Tensor, flatten, (Integer start_dim = 0, Integer end_dim = -1), start_dim, end_dim)
WICK_METHOD(Tensor, squeeze, (const Dims& dims = std::nullopt), dims)
WICK_METHOD(Tensor, unsqueeze, (Integer dim), dim)
WICK_METHOD(Tensor, permute, (const Dims& dims), dims)
WICK_METHOD(Tensor, transpose, (Integer dim0, Integer dim1), dim0, dim1)
WICK_METHOD(Tensor, expand, (const Sizes& shape), shape)
WICK_METHOD(Tensor, flip, (const Dims& dims), dims)

// slicing.hpp, where `auto` is a std::vector of tensors
WICK_METHOD(Tensor, slice,
            (Integer dim = 0, const std::optional<Size>& start = {}, const std::optional<Size>& end = {},
             Integer step = 1),
            dim, start, end, step)
WICK_METHOD(Tensor, slice_scatter,
            (const Tensor& source, Integer dim = 0, const std::optional<Size>& start = {},
             const std::optional<Size>& end = {}, Integer step = 1),
            source, dim, start, end, step)
WICK_METHOD(Tensor, narrow, (Integer dim, const Size& start, const Size& length), dim, start, length)
WICK_METHOD(Tensor, select, (Integer dim, const Size& index), dim, index)
WICK_METHOD(Tensor, select_scatter, (const Tensor& source, Integer dim, const Size& index), source, dim, index)
WICK_METHOD(auto, chunk, (Integer chunks, Integer dim = 0), chunks, dim)
WICK_METHOD(auto, split, (const std::convertible_to<Size> auto& split_size, Integer dim = 0), split_size, dim)
WICK_METHOD(auto, split, (const detail::SizeList& sizes, Integer dim = 0), sizes, dim)
WICK_METHOD(auto, unbind, (Integer dim = 0), dim)
WICK_METHOD(Tensor, tril, (const Size& diagonal = 0), diagonal)
WICK_METHOD(Tensor, triu, (const Size& diagonal = 0), diagonal)

// clang-format on

#undef WICK_REDUCTION
#undef WICK_WITH_TENSOR
#undef WICK_BINARY
#undef WICK_UNARY
#undef WICK_METHOD
