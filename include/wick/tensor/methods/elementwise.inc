// Inside Tensor: the declarations of its operators that work element by element.

// pointwise.hpp
constexpr Tensor to(DType dtype, Where where = detail::here()) const;
#define WICK_UNARY_METHOD(name) constexpr Tensor name(Where where = detail::here()) const;
#define WICK_BINARY_METHOD(name) constexpr Tensor name(const Operand& other, Where where = detail::here()) const;
#define WICK_EACH_UNARY(X) X(neg) X(abs) X(relu) X(exp) X(log) X(sqrt) X(rsqrt) X(tanh) X(sigmoid) X(erf) X(square)
#define WICK_EACH_BINARY(X) \
  X(add)                    \
  X(sub) X(mul) X(div) X(floor_divide) X(remainder) X(pow) X(maximum) X(minimum) X(eq) X(ne) X(lt) X(le) X(gt) X(ge)
WICK_EACH_UNARY(WICK_UNARY_METHOD)
WICK_EACH_BINARY(WICK_BINARY_METHOD)
constexpr Tensor where(const Tensor& condition, const Operand& other, Where where = detail::here()) const;
constexpr Tensor masked_fill(const Tensor& mask, const Operand& value, Where where = detail::here()) const;

// functions.hpp
// clang-format off
#define WICK_EACH_FUNCTION(X) WICK_REAL_FUNCTIONS(X) X(frac) X(sign) X(reciprocal)
// clang-format on
WICK_EACH_FUNCTION(WICK_UNARY_METHOD)
WICK_BINARY_METHOD(fmod)
WICK_BINARY_METHOD(atan2)
constexpr Tensor add(const Operand& other, const Scalar& alpha, Where where = detail::here()) const;
constexpr Tensor sub(const Operand& other, const Scalar& alpha, Where where = detail::here()) const;
constexpr Tensor round(Integer decimals, Where where = detail::here()) const;
constexpr Tensor div(const Operand& other, std::optional<std::string_view> rounding_mode,
                     Where where = detail::here()) const;
constexpr Tensor lerp(const Tensor& end, const Operand& weight, Where where = detail::here()) const;

// logic.hpp
#define WICK_EACH_LOGICAL(X) X(bitwise_not) X(logical_not) X(isnan) X(isinf) X(isfinite)
WICK_EACH_LOGICAL(WICK_UNARY_METHOD)
WICK_BINARY_METHOD(bitwise_and)
WICK_BINARY_METHOD(bitwise_or)
WICK_BINARY_METHOD(bitwise_xor)
constexpr Tensor logical_and(const Tensor& other, Where where = detail::here()) const;
constexpr Tensor logical_or(const Tensor& other, Where where = detail::here()) const;
constexpr Tensor logical_xor(const Tensor& other, Where where = detail::here()) const;
constexpr Tensor nan_to_num(std::optional<double> nan = {}, std::optional<double> posinf = {},
                            std::optional<double> neginf = {}, Where where = detail::here()) const;

// clamp.hpp
constexpr Tensor clamp(const std::optional<Operand>& min, const std::optional<Operand>& max = {},
                       Where where = detail::here()) const;
WICK_BINARY_METHOD(clamp_min)
WICK_BINARY_METHOD(clamp_max)

// activation.hpp
constexpr Tensor prelu(const Tensor& weight, Where where = detail::here()) const;

#undef WICK_UNARY_METHOD
#undef WICK_BINARY_METHOD
