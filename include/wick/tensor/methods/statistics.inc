// Inside Tensor: the declarations of its operators that reduce, order and normalise.

// reduction.hpp
constexpr Tensor sum(const Dims& dims = {}, detail::Flag keepdim = false, Where where = detail::here()) const;
constexpr Tensor mean(const Dims& dims = {}, detail::Flag keepdim = false, Where where = detail::here()) const;
constexpr Tensor amax(const Dims& dims = {}, detail::Flag keepdim = false, Where where = detail::here()) const;
constexpr Tensor amin(const Dims& dims = {}, detail::Flag keepdim = false, Where where = detail::here()) const;
constexpr Tensor argmax(std::optional<Integer> dim = {}, detail::Flag keepdim = false,
                        Where where = detail::here()) const;
constexpr Tensor argmin(std::optional<Integer> dim = {}, detail::Flag keepdim = false,
                        Where where = detail::here()) const;

// statistics.hpp
constexpr Tensor prod(const Dims& dims = {}, detail::Flag keepdim = false, Where where = detail::here()) const;
constexpr Tensor any(const Dims& dims = {}, detail::Flag keepdim = false, Where where = detail::here()) const;
constexpr Tensor all(const Dims& dims = {}, detail::Flag keepdim = false, Where where = detail::here()) const;
constexpr Tensor logsumexp(const Dims& dims, detail::Flag keepdim = false, Where where = detail::here()) const;
constexpr Tensor var(const Dims& dims = {}, double correction = 1, detail::Flag keepdim = false,
                     Where where = detail::here()) const;
constexpr Tensor std(const Dims& dims = {}, double correction = 1, detail::Flag keepdim = false,
                     Where where = detail::here()) const;
template <std::same_as<bool> Bool>
constexpr Tensor var(Bool unbiased, Where where = detail::here()) const;
template <std::same_as<bool> Bool>
constexpr Tensor std(Bool unbiased, Where where = detail::here()) const;
constexpr Tensor norm(const double& p = 2, const Dims& dims = {}, detail::Flag keepdim = false,
                      Where where = detail::here()) const;
constexpr Tensor cumsum(Integer dim, Where where = detail::here()) const;
constexpr Tensor cumprod(Integer dim, Where where = detail::here()) const;

// ordering.hpp
constexpr Tensor max(Where where = detail::here()) const;
constexpr Tensor min(Where where = detail::here()) const;
constexpr Tensor max(const Tensor& other, Where where = detail::here()) const;
constexpr Tensor min(const Tensor& other, Where where = detail::here()) const;
constexpr detail::Picked max(Integer dim, detail::Flag keepdim = false, Where where = detail::here()) const;
constexpr detail::Picked min(Integer dim, detail::Flag keepdim = false, Where where = detail::here()) const;
constexpr detail::Picked topk(const Size& k, Integer dim = -1, detail::Flag largest = true, detail::Flag sorted = true,
                              Where where = detail::here()) const;
constexpr detail::Picked sort(Integer dim = -1, detail::Flag descending = false, Where where = detail::here()) const;
constexpr Tensor argsort(Integer dim = -1, detail::Flag descending = false, Where where = detail::here()) const;

// normalization.hpp
constexpr Tensor softmax(Integer dim, Where where = detail::here()) const;
constexpr Tensor log_softmax(Integer dim, Where where = detail::here()) const;
