// The expressions in which a .pt2 file states sizes and conditions: SymPy's `Mul(Integer(2), Symbol('s0'))`, and
// Python's `L['x'].size()[0] // 2 != 1`. One grammar covers both.
#pragma once

#include <charconv>

#include <wick/import/model.hpp>
#include <wick/toolkit/decimal.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer {

struct Formula {
  std::string head;  ///< A function, an operator, or without operands a variable: `s0`, `L['x'].size()[0]`.
  std::vector<Formula> operands{};
  Datum number{};

  using Variables = std::function<Datum(const std::string&)>;

  Datum evaluate(const Variables& variables) const {
    if (number) return number;
    if (operands.empty()) return variables(head);
    static const ByName<Math> operations{{"+", Math::add},
                                         {"Add", Math::add},
                                         {"-", Math::sub},
                                         {"*", Math::mul},
                                         {"Mul", Math::mul},
                                         {"//", Math::floor_divide},
                                         {"FloorDiv", Math::floor_divide},
                                         {"CleanDiv", Math::floor_divide},
                                         {"%", Math::remainder},
                                         {"Mod", Math::remainder},
                                         {"PythonMod", Math::remainder},
                                         {"min", Math::min},
                                         {"Min", Math::min},
                                         {"torch.sym_min", Math::min},
                                         {"max", Math::max},
                                         {"Max", Math::max},
                                         {"torch.sym_max", Math::max},
                                         {"/", Math::div},
                                         {"Rational", Math::div},
                                         {"**", Math::pow},
                                         {"Pow", Math::pow},
                                         {"==", Math::eq},
                                         {"!=", Math::ne},
                                         {"<", Math::lt},
                                         {"<=", Math::le},
                                         {">", Math::gt},
                                         {">=", Math::ge}};
    Datum result = operands[0].evaluate(variables);
    if (head == "Integer" || head == "Symbol") return result;
    if (head == "not") return negation_of(result);
    if (head == "abs") return calculate(Math::max, result, calculate(Math::mul, result, -1));
    if (head == "int" || head == "math.trunc") return truncated(result);
    if (head == "float" || head == "torch.sym_float") return result.scalar() * 1.0;
    if (head == "math.floor") return truncated(floor(result.scalar()));
    if (head == "math.ceil") return truncated(ceil(result.scalar()));
    if (head == "math.sqrt" || head == "torch._sym_sqrt") return sqrt(result.scalar());
    const auto operation = operations.find(head);
    if (operation == operations.end() && head != "and" && head != "or")
      refuse("wick does not know the function ", head);
    for (const Formula& operand : Span{operands}.subspan(1)) {
      const Datum next = operand.evaluate(variables);
      if (operation != operations.end()) result = calculate(operation->second, result, next);
      else result = head == "and" ? both(result, next) : either(result, next);
    }
    return result;
  }

  /// The name of a lone symbol, or null for any other formula.
  const std::string* symbol() const { return head == "Symbol" && !operands.empty() ? &operands[0].head : nullptr; }

  void list_variables(std::vector<std::string>& names) const {
    if (!number && operands.empty() && ranges::count(names, head) == 0) names.push_back(head);
    for (const Formula& operand : operands) operand.list_variables(names);
  }
};

class FormulaParser {
 public:
  static constexpr std::size_t max_length = 1 << 12;

  static Formula parse(std::string_view text) {
    if (text.size() > max_length) refuse("an expression is beyond the limit of ", max_length, " characters");
    FormulaParser parser{text};
    Formula formula = parser.binary(0);
    if (!parser.skip_spaces().empty()) parser.fail();
    return formula;
  }

 private:
  explicit FormulaParser(std::string_view text) : whole_{text}, rest_{text} {}

  /// From the loosest to the tightest. Within a level, the longer spelling comes first.
  static constexpr const char* levels[] = {"or", "and", "== != <= >= < >", "+ -", "// / * %", "**"};

  Formula binary(std::size_t level) {
    if (level == 2 && take("not ")) return {"not", {nested(level)}};
    if (level == std::size(levels) - 1 && take("-")) return {"*", {{.head = "", .number = -1}, nested(level)}};
    if (level == std::size(levels)) return primary();
    Formula left = binary(level + 1);
    std::optional<Formula> compared;
    for (int count = 0;; ++count) {
      const std::vector<std::string_view> symbols = pieces_of(levels[level]);
      const auto symbol = ranges::find_if(symbols, [&](std::string_view each) { return take(each); });
      if (symbol == symbols.end()) return left;
      if (count == max_nesting) fail();
      Formula right = *symbol == "**" ? nested(level) : binary(level + 1);
      // Python's `a <= b <= c` is `a <= b and b <= c`.
      if (compared) left = {"and", {std::move(left), {std::string{*symbol}, {*compared, right}}}};
      else left = {std::string{*symbol}, {std::move(left), right}};
      if (level == 2) compared = std::move(right);
      if (level == 2 && count > 0 && depth_ > 2) fail();
    }
  }

  Formula nested(std::size_t level) {
    const Scoped deeper{depth_, depth_ + 1};
    if (depth_ > max_nesting) fail();
    return binary(level);
  }

  Formula primary() {
    if (take("(")) {
      Formula inner = nested(0);
      if (!take(")")) fail();
      return inner;
    }
    if (take("'")) return {std::string{until('\'')}};
    if (!rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9') return {.head = "", .number = number()};
    Formula named{name()};
    if (named.head == "True" || named.head == "False") return {.head = "", .number = named.head == "True"};
    if (!take("(")) return named;
    do {
      Formula operand = nested(0);
      // A keyword says what SymPy assumes, which makes no difference to the value.
      if (take("=")) nested(0);
      else named.operands.push_back(std::move(operand));
    } while (take(","));
    if (!take(")") || named.operands.empty()) fail();
    return named;
  }

  Datum number() {
    std::size_t length = rest_.find_first_not_of("0123456789.e");
    if (length < rest_.size() && rest_[length - 1] == 'e') length = rest_.find_first_not_of("0123456789", length + 1);
    const std::string digits{rest_.substr(0, length)};
    rest_.remove_prefix(digits.size());
    i64 integer = 0;
    const auto whole = std::from_chars(digits.data(), std::to_address(digits.end()), integer);
    if (whole.ec == std::errc{} && *whole.ptr == '\0') return Datum{integer};
    const std::optional<double> real = read_decimal<double>(digits);
    if (!real) fail();
    return Datum{*real};
  }

  /// With its subscripts, and its calls that have no arguments.
  std::string name() {
    const char* const start = rest_.data();
    while (!rest_.empty()) {
      if (std::isalnum(static_cast<unsigned char>(rest_[0])) != 0 || rest_[0] == '_' || rest_[0] == '.')
        rest_.remove_prefix(1);
      else if (rest_.starts_with("()")) rest_.remove_prefix(2);
      else if (rest_[0] == '[') until(']');
      else break;
    }
    if (start == rest_.data()) fail();
    return {start, rest_.data()};
  }

  std::string_view until(char last) {
    const std::string_view text = rest_.substr(0, rest_.find(last));
    if (text.size() == rest_.size()) fail();
    rest_.remove_prefix(text.size() + 1);
    return text;
  }

  std::string_view skip_spaces() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    return rest_;
  }

  bool take(std::string_view symbol) {
    if (!skip_spaces().starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  [[noreturn]] void fail() const { refuse("cannot read the expression ", whole_); }

  std::string_view whole_;
  std::string_view rest_;
  int depth_ = 0;
};

}  // namespace wick::detail::importer
WICK_END_COMPACT
