// Inside Tensor: the declarations of its operators that multiply, rearrange and index.

// matrix.hpp
constexpr Tensor matmul(const Tensor& other, Where where = detail::here()) const;

// shape.hpp
constexpr Tensor reshape(const Sizes& shape, Where where = detail::here()) const;
constexpr Tensor view(const Sizes& shape, Where where = detail::here()) const;
constexpr Tensor flatten(Integer start_dim = 0, Integer end_dim = -1, Where where = detail::here()) const;
constexpr Tensor squeeze(const Dims& dims = {}, Where where = detail::here()) const;
constexpr Tensor unsqueeze(Integer dim, Where where = detail::here()) const;
constexpr Tensor permute(const Dims& dims, Where where = detail::here()) const;
constexpr Tensor transpose(Integer dim0, Integer dim1, Where where = detail::here()) const;
constexpr Tensor t(Where where = detail::here()) const;
constexpr Tensor expand(const Sizes& shape, Where where = detail::here()) const;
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
constexpr Tensor tril(const Size& diagonal = 0, Where where = detail::here()) const;
constexpr Tensor triu(const Size& diagonal = 0, Where where = detail::here()) const;
