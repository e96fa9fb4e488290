// The values that an imported model computes with, whose types are known only when it runs.
#pragma once

#include <variant>

#include <wick/import/variable.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer {

struct Block;
class Datum;
using Data = std::vector<Datum>;
using Tensors = std::vector<Tensor>;
using Integers = std::vector<i64>;

/// In a model's code, the place of a value that is computed.
enum class Register : int {};

/// A list, which like Python's is shared by its copies.
struct Items {
  enum class Kind : std::uint8_t { list, dictionary, object };

  Data items;  ///< A dictionary has keys and values in turn, and an object its attributes.
  Kind kind = Kind::list;
  int scope = -1;  ///< Of an object that is a module.
  int branch = Variable::branch;
};

/// A tensor of sizes, of which some are symbolic. ONNX computes shapes with these.
struct SizeTensor {
  Tensor words;               ///< A real tensor, with the `word_of` each size. Any operator can move those around.
  std::vector<Size> symbols;  ///< Those that are symbolic.
  DType dtype = DType::i64;
  Tensor computed{};  ///< The last result of `Datum::tensor`.

  Size size_of(i64 word) const {
    const auto found = ranges::find_if(symbols, [word](const Size& size) { return word_of(size) == word; });
    return found == symbols.end() ? Size{word} : *found;
  }
};

/// One of PyTorch's complex tensors. It is no tensor to an operator that does not ask for it.
struct ComplexTensor {
  Tensor pairs;  ///< [..., 2]
};

/// An integer that is known only when the program runs, as a size. The present run gives it a bound.
WICK_DECL Size bounded_size(const Scalar& integer);

class Datum {
 public:
  Datum() = default;
  Datum(Register place) : value_{place} {}
  Datum(const Tensor& tensor) : value_{std::make_shared<Variable>(tensor)} {}
  Datum(std::shared_ptr<Variable> variable) : value_{std::move(variable)} {}
  Datum(SizeTensor sizes) : value_{std::make_shared<SizeTensor>(std::move(sizes))} {}
  Datum(ComplexTensor numbers) : value_{std::make_shared<const ComplexTensor>(std::move(numbers))} {}
  Datum(const Scalar& scalar) : value_{scalar} {}
  Datum(Arithmetic auto number) : value_{Scalar{number}} {}
  Datum(const Size& size) : value_{size.is_symbolic() ? Value{size} : Value{Scalar{size}}} {}
  Datum(std::string text) : value_{std::move(text)} {}
  Datum(Items items) : value_{std::make_shared<Items>(std::move(items))} {}
  Datum(Data list) : Datum{Items{std::move(list)}} {}
  Datum(const Tensors& list) : Datum(Data(list.begin(), list.end())) {}
  Datum(const Sizes& list) : Datum(Data(list.begin(), list.end())) {}
  Datum(const Picked& picked) : Datum(Data{picked.values, picked.indices}) {}
  Datum(std::shared_ptr<const Block> block) : value_{std::move(block)} {}

  /// A tensor that no call may write.
  static Datum constant(const Tensor& tensor) {
    Datum result{tensor};
    result.variable()->is_constant = true;
    return result;
  }

  /// False for Python's `None`, and for an argument that is left out.
  explicit operator bool() const { return !holds<std::monostate>(); }
  bool is_register() const { return holds<Register>(); }
  bool is_variable() const { return holds<std::shared_ptr<Variable>>(); }
  bool is_size_tensor() const { return holds<std::shared_ptr<SizeTensor>>(); }
  bool is_tensor() const { return is_variable() || is_size_tensor(); }
  bool is_complex() const { return holds<std::shared_ptr<const ComplexTensor>>(); }
  bool is_size() const { return holds<Size>(); }
  bool is_number() const { return holds<Scalar>() || is_size(); }
  bool is_text() const { return holds<std::string>(); }
  bool is_list() const { return holds<std::shared_ptr<Items>>(); }
  bool is_block() const { return holds<std::shared_ptr<const Block>>(); }

  // Each of these is an error for another kind of value. Those with an `otherwise` give that for `None`.

  std::size_t place() const { return static_cast<std::size_t>(get<Register>("a register")); }
  const std::shared_ptr<Variable>& variable() const { return get<std::shared_ptr<Variable>>("a tensor"); }
  SizeTensor& size_tensor() const { return *get<std::shared_ptr<SizeTensor>>("a tensor"); }
  const Tensor& pairs() const { return get<std::shared_ptr<const ComplexTensor>>("a complex tensor")->pairs; }
  const Block& block() const { return *get<std::shared_ptr<const Block>>("a graph"); }
  Items& container() const { return *get<std::shared_ptr<Items>>("a list"); }
  Data& items() const { return container().items; }

  const std::string& text() const { return get<std::string>("a text"); }
  std::string_view text(std::string_view otherwise) const { return *this ? text() : otherwise; }

  [[gnu::noinline]] const Tensor& tensor() const {
    if (!is_size_tensor()) return variable()->get();
    SizeTensor& sizes = size_tensor();
    Tensors elements;
    for (const i64 word : sizes.words.span<i64>()) elements.push_back(full({}, sizes.size_of(word)));
    return sizes.computed =
               to(sizes.words.dim() == 0 ? elements[0] : view_as(stack(elements), sizes.words), sizes.dtype);
  }
  /// The same, but a number becomes a tensor without dimensions.
  Tensor as_tensor() const { return is_number() ? tensor_of(scalar(), scalar().dtype(), {}) : tensor(); }
  DType dtype() const { return is_size_tensor() ? size_tensor().dtype : tensor().dtype(); }
  Sizes shape() const { return is_size_tensor() ? size_tensor().words.sizes() : tensor().sizes(); }
  OptionalInput maybe_tensor() const { return *this ? OptionalInput{tensor()} : OptionalInput{}; }
  Tensors tensors() const {
    Tensors all;
    for (const Datum& item : items()) all.push_back(item.tensor());
    return all;
  }

  /// A tensor of one element counts as a number.
  [[gnu::noinline]] Scalar scalar() const {
    if (is_size()) return std::get<Size>(value_);
    if (is_size_tensor()) return size();
    return is_variable() ? scalar_of(tensor(), {}) : get<Scalar>("a number");
  }
  Scalar scalar(const Scalar& otherwise) const { return *this ? scalar() : otherwise; }

  Operand operand() const { return is_tensor() ? Operand{tensor()} : Operand{scalar()}; }
  std::optional<Operand> maybe_operand() const { return *this ? std::optional{operand()} : std::nullopt; }

  [[gnu::noinline]] Size size() const {
    if (is_size()) return std::get<Size>(value_);
    if (is_size_tensor()) return size_tensor().size_of(size_tensor().words.item<i64>());
    const Scalar number = scalar();
    if (number.dtype() == DType::f64) refuse("expected an integer, and got a real");
    return number.is_symbolic() ? bounded_size(number) : Size{number.value<i64>()};
  }
  Size size(const Size& otherwise) const { return *this ? size() : otherwise; }
  std::optional<Size> maybe_size() const { return *this ? std::optional{size()} : std::nullopt; }

  /// From a list, the elements of a tensor, or a lone number. `None` gives none.
  [[gnu::noinline]] std::vector<Size> size_list() const {
    std::vector<Size> all;
    if (is_list()) {
      for (const Datum& item : items()) all.push_back(item.size());
    } else if (is_size_tensor()) {
      for (const i64 word : size_tensor().words.span<i64>()) all.push_back(size_tensor().size_of(word));
    } else if (is_variable()) {
      const Tensor& list = tensor();
      if (!is_integer(list.dtype())) refuse("expected integers, and got ", list.dtype());
      const Tensor flat = to(reshape(list, {-1}), DType::i64);
      for (i64 at = 0; at < flat.size(0).value(); ++at)
        all.push_back(is_plain(flat) ? Size{flat.span<i64>()[static_cast<std::size_t>(at)]} : Datum{flat[at]}.size());
    } else if (*this) {
      all.push_back(size());
    }
    return all;
  }
  Sizes sizes() const { return size_list(); }
  Dims dims() const { return Dims(size_list()); }

  [[gnu::noinline]] i64 integer() const { return is_size() ? size().value() : known().value<i64>(); }
  i64 integer(i64 otherwise) const { return *this ? integer() : otherwise; }
  std::optional<Integer> maybe_integer() const { return *this ? std::optional<Integer>{integer()} : std::nullopt; }
  Integers integers() const {
    Integers all;
    for (const Size& item : size_list()) all.push_back(item.value());
    return all;
  }

  [[gnu::noinline]] double real() const { return known().value(); }
  double real(double otherwise) const { return *this ? real() : otherwise; }
  std::optional<double> maybe_real() const { return *this ? std::optional{real()} : std::nullopt; }
  bool flag(bool otherwise = false) const { return *this ? real() != 0 : otherwise; }

 private:
  using Value = std::variant<std::monostate, Register, std::shared_ptr<Variable>, std::shared_ptr<SizeTensor>, Scalar,
                             Size, std::string, std::shared_ptr<Items>, std::shared_ptr<const Block>,
                             std::shared_ptr<const ComplexTensor>>;

  template <class T>
  bool holds() const {
    return std::holds_alternative<T>(value_);
  }

  template <class T>
  const T& get(const char* wanted) const {
    if (!holds<T>()) mismatch(wanted);
    return *std::get_if<T>(&value_);
  }

  [[noreturn]] WICK_COLD void mismatch(const char* wanted) const {
    constexpr const char* names[] = {
        "nothing",  "a register",
        "a tensor", "a tensor",
        "a number", "a number",
        "a text",   "a list",
        "a graph",  "a complex tensor, which wick cannot use here: apply torch.view_as_real first"};
    refuse("expected ", wanted, ", and got ", names[value_.index()]);
  }

  Scalar known() const {
    Scalar number = scalar();
    if (number.is_symbolic() && !context.tracer->reader)
      refuse("a setting of this operator is computed when the model runs, and a compiled program needs a constant");
    return number;
  }

  Value value_;
};

/// Item `index` of a list, where a negative one counts from the end.
inline Datum& item_at(Data& items, i64 index) {
  const auto count = std::ssize(items);
  if (index < -count || index >= count) refuse("index ", index, " is out of range for a list of ", count);
  return items[static_cast<std::size_t>(index < 0 ? index + count : index)];
}

}  // namespace wick::detail::importer
WICK_END_COMPACT
