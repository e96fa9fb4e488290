// Reading and printing cases.
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "conformance/case.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"

namespace wick::test::conformance {
namespace {

using Kind = Value::Kind;

std::filesystem::path data_folder() { return source_folder() / "test/conformance/data"; }

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_{bytes} {
    constexpr std::string_view magic = "wick cases 1\n";
    if (!rest_.starts_with(magic)) throw std::logic_error{"this is no file of cases: run generate.py"};
    take(magic.size());
  }

  bool is_done() const { return rest_.empty(); }

  Case next_case() {
    Case result;
    for (char field = take(1)[0]; field != '.'; field = take(1)[0]) {
      const Value content = value();
      switch (field) {
        case 'N': result.name = content.text; break;
        case 'A': result.arguments.map = content; break;
        case 'C': result.construction.map = content; break;
        case 'S': result.state = content; break;
        case 'G': result.gradients = content; break;
        case 'H': result.second_derivatives = content; break;
        case 'E': result.may_give_limits = true; break;
        case 'L': result.is_in_tails = true; break;
        case 'D': result.smooth_order = content.number.as<int>(); break;
        case 'T': result.tolerance = content.number.as<double>(); break;
        case 'F': result.is_dynamic = false; break;
        case 'X': result.refusal = content.text; break;
        case 'R':
          for (const Value& item : content.items) result.results.push_back(item.tensor);
          break;
        default: throw std::logic_error{std::string{"a case has the unknown field "} + field};
      }
    }
    return result;
  }

 private:
  std::string_view take(std::size_t count) {
    if (count > rest_.size()) throw std::logic_error{"a file of cases is cut short"};
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  std::int64_t integer() {
    std::uint64_t bits = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto digit = static_cast<std::uint8_t>(take(1)[0]);
      bits |= std::uint64_t{digit & 127U} << shift;
      if (digit < 128) break;
    }
    return static_cast<std::int64_t>((bits & 1) != 0 ? ~(bits >> 1) : bits >> 1);
  }

  std::string text() { return std::string{take(static_cast<std::size_t>(integer()))}; }

  Tensor tensor() {
    detail::Type type{static_cast<DType>(integer())};
    type.shape.rank = static_cast<int>(integer());
    for (int dim = 0; dim < type.shape.rank; ++dim) type.shape[dim] = integer();
    const int shift = static_cast<std::uint8_t>(take(1)[0]);
    if (shift == 255) return wick::tensor(View{take(type.bytes()).data(), type.dtype, type.shape});
    const std::string_view small = take(static_cast<std::size_t>(type.shape.numel()));
    const detail::Ref<detail::Storage> storage = detail::allocate(type);
    detail::with_element(type.dtype, [&]<class T>(T) {
      auto* to = reinterpret_cast<T*>(storage->data());
      for (const char byte : small) *to++ = static_cast<T>(std::ldexp(static_cast<std::int8_t>(byte), -shift));
    });
    return detail::make_tensor(type, storage);
  }

  Value value() {
    Value result;
    result.kind = static_cast<Kind>(take(1)[0]);
    switch (result.kind) {
      case Kind::none: break;
      case Kind::flag: result.number = integer() != 0; break;
      case Kind::integer:
      case Kind::dtype: result.number = integer(); break;
      case Kind::real: result.number = detail::Number::read(take(8).data(), DType::f64); break;
      case Kind::text: result.text = text(); break;
      case Kind::tensor: result.tensor = tensor(); break;
      case Kind::list:
      case Kind::map:
        for (std::int64_t count = integer(); count > 0; --count) {
          const std::string key = result.kind == Kind::map ? text() : "";
          result.items.emplace_back(value()).key = key;
        }
        break;
      default: throw std::logic_error{"a case holds a value of an unknown kind"};
    }
    return result;
  }

  std::string_view rest_;
};

const Value* find(const Value& map, const Key& key) {
  for (const Value& item : map.items)
    if (item.key == key.name && item.kind != Kind::none) return &item;
  return nullptr;
}

const Value& require(const Value& map, const Key& key, std::initializer_list<Kind> kinds) {
  const Value* value = find(map, key);
  if (value == nullptr || std::ranges::find(kinds, value->kind) == kinds.end())
    throw std::logic_error{"argument " + key.name + " is missing, or is not of the kind that the lambda asks for"};
  return *value;
}

template <class T>
std::vector<T> numbers(const Value& map, const Key& key) {
  if (find(map, key) == nullptr) return {};
  const Value& value = require(map, key, {Kind::list, Kind::integer, Kind::real});
  if (value.kind != Kind::list) return {value.number.as<T>()};
  std::vector<T> result;
  for (const Value& item : value.items) result.push_back(item.number.as<T>());
  return result;
}

void print(std::ostream& stream, const Value& value, std::ostream& elements) {
  const bool is_keyword = !value.key.empty() && value.key.find_first_not_of("0123456789") != std::string::npos;
  if (is_keyword) stream << value.key << '=';
  switch (value.kind) {
    case Kind::none: stream << "None"; break;
    case Kind::text: stream << '"' << value.text << '"'; break;
    case Kind::dtype: stream << static_cast<DType>(value.number.bits); break;
    case Kind::tensor:
      stream << value.tensor.dtype() << value.tensor.shape();
      if (value.tensor.shape().numel() <= 40) elements << "\n  " << value.key << " = " << value.tensor;
      break;
    case Kind::list:
    case Kind::map:
      stream << (value.kind == Kind::map ? '(' : '[');
      for (const Value& item : value.items) print(stream << (&item == value.items.data() ? "" : ", "), item, elements);
      stream << (value.kind == Kind::map ? ')' : ']');
      break;
    default: stream << Scalar{value.number};
  }
}

}  // namespace

bool Arguments::has(const Key& key) const { return find(map, key) != nullptr; }
Kind Arguments::kind(const Key& key) const { return has(key) ? find(map, key)->kind : Kind::none; }

const Tensor& Arguments::operator[](const Key& key) const { return require(map, key, {Kind::tensor}).tensor; }

std::optional<Tensor> Arguments::optional(const Key& key) const {
  if (!has(key)) return std::nullopt;
  return (*this)[key];
}

std::vector<Tensor> Arguments::tensors(const Key& key) const {
  std::vector<Tensor> result;
  for (const Value& item : require(map, key, {Kind::list}).items) result.push_back(item.tensor);
  return result;
}

detail::Operand Arguments::operand(const Key& key) const {
  if (kind(key) == Kind::tensor) return (*this)[key];
  return scalar(key);
}

Scalar Arguments::scalar(const Key& key, const std::optional<Scalar>& fallback) const {
  if (fallback && !has(key)) return *fallback;
  return require(map, key, {Kind::flag, Kind::integer, Kind::real}).number;
}

bool Arguments::flag(const Key& key, std::optional<bool> fallback) const {
  return fallback && !has(key) ? *fallback : require(map, key, {Kind::flag}).number.as<bool>();
}

std::int64_t Arguments::integer(const Key& key, std::optional<std::int64_t> fallback) const {
  return fallback && !has(key) ? *fallback : require(map, key, {Kind::integer}).number.bits;
}

double Arguments::real(const Key& key, std::optional<double> fallback) const {
  return fallback && !has(key) ? *fallback : require(map, key, {Kind::integer, Kind::real}).number.as<double>();
}

std::string_view Arguments::text(const Key& key, const char* fallback) const {
  if (fallback != nullptr && !has(key)) return fallback;
  return require(map, key, {Kind::text}).text;
}

DType Arguments::dtype(const Key& key, std::optional<DType> fallback) const {
  return fallback && !has(key) ? *fallback : static_cast<DType>(require(map, key, {Kind::dtype}).number.bits);
}

std::vector<std::int64_t> Arguments::integers(const Key& key) const { return numbers<std::int64_t>(map, key); }
std::vector<double> Arguments::reals(const Key& key) const { return numbers<double>(map, key); }

std::vector<std::string> families() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator{data_folder()})
    names.push_back(file.path().stem().string());
  std::ranges::sort(names);
  return names;
}

std::vector<Case> read_family(const std::string& family) {
  const std::string bytes = read_file(data_folder() / (family + ".bin"));
  std::vector<Case> cases;
  for (Reader reader{bytes}; !reader.is_done();) cases.push_back(reader.next_case());
  return cases;
}

std::string describe(const Case& subject) {
  std::ostringstream call;
  std::ostringstream elements;
  call << subject.name;
  if (subject.construction.map.kind == Kind::map) print(call, subject.construction.map, elements);
  print(call, subject.arguments.map, elements);
  return call.str() + elements.str();
}

}  // namespace wick::test::conformance
