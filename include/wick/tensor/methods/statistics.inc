// Inside Tensor: the declarations of its operators that reduce, order and normalise.

// reduction.hpp
constexpr Tensor sum(const Dims& dims = {}, bool keepdim = false, Where where = detail::here()) const;
constexpr Tensor mean(const Dims& dims = {}, bool keepdim = false, Where where = detail::here()) const;
constexpr Tensor amax(const Dims& dims = {}, bool keepdim = false, Where where = detail::here()) const;
constexpr Tensor amin(const Dims& dims = {}, bool keepdim = false, Where where = detail::here()) const;
constexpr Tensor argmax(std::optional<Integer> dim = {}, bool keepdim = false, Where where = detail::here()) const;
constexpr Tensor argmin(std::optional<Integer> dim = {}, bool keepdim = false, Where where = detail::here()) const;

// normalization.hpp
constexpr Tensor softmax(Integer dim, Where where = detail::here()) const;
constexpr Tensor log_softmax(Integer dim, Where where = detail::here()) const;
