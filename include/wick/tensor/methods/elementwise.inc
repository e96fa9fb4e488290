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
#undef WICK_UNARY_METHOD
#undef WICK_BINARY_METHOD
constexpr Tensor where(const Tensor& condition, const Operand& other, Where where = detail::here()) const;
constexpr Tensor masked_fill(const Tensor& mask, const Operand& value, Where where = detail::here()) const;
