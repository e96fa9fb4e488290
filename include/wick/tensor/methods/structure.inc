// Inside Tensor: the declarations of its operators that multiply, rearrange and index.

// As in PyTorch, a list that is the only argument needs no braces: `x.permute(1, 0)`.
#define WICK_SPELLED_OUT(name)                                                                                 \
  template <detail::SizeItem Second, detail::SizeItem... Others>                                               \
  constexpr Tensor name(const detail::FirstSize& first, const Second& second, const Others&... others) const { \
    return name({first.size, second, others...}, first.where);                                                 \
  }
WICK_SPELLED_OUT(reshape)
WICK_SPELLED_OUT(view)
WICK_SPELLED_OUT(expand)
WICK_SPELLED_OUT(repeat)
WICK_SPELLED_OUT(tile)
WICK_SPELLED_OUT(permute)
WICK_SPELLED_OUT(flip)
WICK_SPELLED_OUT(squeeze)
#undef WICK_SPELLED_OUT

// indexing.hpp
constexpr Tensor index_select(Integer dim, const Tensor& index, Where where = detail::here()) const;
constexpr Tensor index_copy(Integer dim, const Tensor& index, const Tensor& source, Where where = detail::here()) const;
constexpr Tensor gather(Integer dim, const Tensor& index, Where where = detail::here()) const;
constexpr Tensor scatter(Integer dim, const Tensor& index, const Operand& source, Where where = detail::here()) const;
constexpr Tensor scatter_add(Integer dim, const Tensor& index, const Tensor& source,
                             Where where = detail::here()) const;

// matrix.hpp
constexpr Tensor matmul(const Tensor& other, Where where = detail::here()) const;
constexpr Tensor mm(const Tensor& other, Where where = detail::here()) const;
constexpr Tensor bmm(const Tensor& other, Where where = detail::here()) const;
constexpr Tensor addmm(const Tensor& a, const Tensor& b, const Scalar& beta = 1, const Scalar& alpha = 1,
                       Where where = detail::here()) const;
constexpr Tensor outer(const Tensor& other, Where where = detail::here()) const;

// rearrange.hpp
constexpr Tensor expand_as(const Tensor& other, Where where = detail::here()) const;
constexpr Tensor view_as(const Tensor& other, Where where = detail::here()) const;
constexpr Tensor reshape_as(const Tensor& other, Where where = detail::here()) const;
constexpr Tensor unflatten(Integer dim, const Sizes& sizes, Where where = detail::here()) const;
constexpr Tensor movedim(const Dims& source, const Dims& destination, Where where = detail::here()) const;
constexpr Tensor repeat(const Sizes& repeats, Where where = detail::here()) const;
constexpr Tensor tile(const Sizes& dims, Where where = detail::here()) const;
constexpr Tensor repeat_interleave(const Size& repeats, std::optional<Integer> dim = {},
                                   Where where = detail::here()) const;
constexpr Tensor repeat_interleave(const Tensor& repeats, std::optional<Integer> dim = {},
                                   const std::optional<Size>& output_size = {}, Where where = detail::here()) const;
constexpr Tensor roll(const Sizes& shifts, const Dims& dims = {}, Where where = detail::here()) const;

// shape.hpp
constexpr Tensor detach(Where where = detail::here()) const;
constexpr Tensor reshape(const Sizes& shape, Where where = detail::here()) const;
constexpr Tensor view(const Sizes& shape, Where where = detail::here()) const;
constexpr Tensor flatten(Integer start_dim = 0, Integer end_dim = -1, Where where = detail::here()) const;
constexpr Tensor squeeze(const Dims& dims = std::nullopt, Where where = detail::here()) const;
constexpr Tensor unsqueeze(Integer dim, Where where = detail::here()) const;
constexpr Tensor permute(const Dims& dims, Where where = detail::here()) const;
constexpr Tensor transpose(Integer dim0, Integer dim1, Where where = detail::here()) const;
constexpr Tensor t(Where where = detail::here()) const;
constexpr Tensor expand(const Sizes& shape, Where where = detail::here()) const;
constexpr Tensor flip(const Dims& dims, Where where = detail::here()) const;
/// Tensors are immutable and row-major, so these two change nothing. They let ported code stay as it is.
constexpr Tensor clone() const { return *this; }
constexpr Tensor contiguous() const { return *this; }

// slicing.hpp
constexpr Tensor slice(Integer dim = 0, const std::optional<Size>& start = {}, const std::optional<Size>& end = {},
                       Integer step = 1, Where where = detail::here()) const;
constexpr Tensor narrow(Integer dim, const Size& start, const Size& length, Where where = detail::here()) const;
constexpr Tensor select(Integer dim, const Size& index, Where where = detail::here()) const;
constexpr std::vector<Tensor> chunk(Integer chunks, Integer dim = 0, Where where = detail::here()) const;
template <std::size_t Chunks>
constexpr std::array<Tensor, Chunks> chunk(Integer dim = 0, Where where = detail::here()) const;
constexpr Tensor slice_scatter(const Tensor& source, Integer dim = 0, const std::optional<Size>& start = {},
                               const std::optional<Size>& end = {}, Integer step = 1,
                               Where where = detail::here()) const;
constexpr Tensor select_scatter(const Tensor& source, Integer dim, const Size& index,
                                Where where = detail::here()) const;
template <class Split = std::initializer_list<Size>>
constexpr std::vector<Tensor> split(const Split& size_or_sizes, Integer dim = 0, Where where = detail::here()) const;
template <std::size_t Pieces, class Split = std::initializer_list<Size>>
constexpr std::array<Tensor, Pieces> split(const Split& size_or_sizes, Integer dim = 0,
                                           Where where = detail::here()) const;
constexpr std::vector<Tensor> unbind(Integer dim = 0, Where where = detail::here()) const;
constexpr Tensor tril(const Size& diagonal = 0, Where where = detail::here()) const;
constexpr Tensor triu(const Size& diagonal = 0, Where where = detail::here()) const;
