// Python's pickle format, protocols 2 to 5. A pickle is a program for a stack machine that imports and calls what it
// likes. This machine imports and calls nothing: it writes each call down as a value, for its user to read or ignore.
#pragma once

#include <wick/io/source.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io::pickle {

inline constexpr std::size_t max_bytes = 1 << 30;
inline constexpr std::size_t max_instructions = 1 << 23;
inline constexpr std::size_t max_values = 1 << 21;
/// Longer strings are stepped over.
inline constexpr std::size_t max_text = 1024;

[[noreturn]] inline void too_large(const Source& source, std::size_t limit, const char* unit) {
  source.fail("the pickle is beyond the limit of ", limit, " ", unit, "; save the state_dict alone");
}

/// Values refer to each other freely, in cycles too.
struct Value {
  enum class Kind : std::uint8_t {
    inert,       ///< None, bytes, a set, most reals: nothing that a checkpoint's structure is made of.
    integer,     ///< A bool too.
    real,        ///< `number` holds its bits.
    text,        ///< In UTF-8.
    sequence,    ///< A tuple or a list.
    dictionary,  ///< `items` holds keys and values in turn.
    global,      ///< The class or function whose name is `second`, in the module whose name is `first`.
    call,        ///< What `first` would return for the arguments `second`. `items` is as for a dictionary.
    persistent,  ///< Something outside the pickle, which `first` identifies.
  };

  Kind kind = Kind::inert;
  const Value* first = nullptr;
  const Value* second = nullptr;
  const Value* state = nullptr;  ///< The attributes of a call's result, if it has any.
  i64 number = 0;
  bool is_bool = false;
  std::string text{};
  List<Value*> items{};

  bool is_text(std::string_view wanted) const { return kind == Kind::text && std::string_view{text} == wanted; }
  bool is_global(std::string_view module, std::string_view name) const {
    return kind == Kind::global && first->is_text(module) && second->is_text(name);
  }
  /// A dictionary's value for `key`, or null.
  const Value* find(std::string_view key) const {
    for (std::size_t i = 0; kind != Kind::sequence && i + 1 < items.size(); i += 2)
      if (items[i]->is_text(key)) return items[i + 1];
    return nullptr;
  }
};

/// Reads the pickles that lie one after another in a source, which it borrows. It owns their values, and the limits
/// are for all of them together.
class Reader {
 public:
  explicit Reader(const Source& source, bool keeps_reals = false) : source_{source}, keeps_reals_{keeps_reals} {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() {
    for (const Value* block : blocks_) delete[] block;
  }

  /// The offset of the first byte that is not yet read.
  std::size_t position() const { return position_; }
  /// Those of the kind `persistent`, of every pickle so far.
  const List<Value*>& persistent() const { return persistent_; }

  /// Reads the next pickle.
  const Value& read() {
    stack_.clear();
    marks_.clear();
    memo_.clear();
    memoized_ = 0;
    for (char code = take(1)[0]; code != '.'; code = take(1)[0]) {
      if (++instructions_ > max_instructions) too_large(source_, max_instructions, "instructions");
      execute(code);
    }
    return *pop();
  }

 private:
  using Kind = Value::Kind;

  void execute(char code) {
    switch (code) {
      case 'N': push_inert(0); break;                               // NONE
      case 'G': push_real(); break;                                 // BINFLOAT
      case 'C': push_inert(integer(1)); break;                      // SHORT_BINBYTES
      case 'B': push_inert(integer(4)); break;                      // BINBYTES
      case '\x8e':                                                  // BINBYTES8
      case '\x96': push_inert(integer(8)); break;                   // BYTEARRAY8
      case '\x8f': push_inert(0); break;                            // EMPTY_SET
      case '\x82': push_inert(1); break;                            // EXT1
      case '\x83': push_inert(2); break;                            // EXT2
      case '\x84': push_inert(4); break;                            // EXT4
      case '\x88': push_bool(true); break;                          // NEWTRUE
      case '\x89': push_bool(false); break;                         // NEWFALSE
      case 'K': push_integer(static_cast<i64>(integer(1))); break;  // BININT1
      case 'M': push_integer(static_cast<i64>(integer(2))); break;  // BININT2
      case 'J': push_signed(4); break;                              // BININT
      case '\x8a': push_signed(integer(1)); break;                  // LONG1
      case '\x8b': push_signed(integer(4)); break;                  // LONG4
      case 'I': push_decimal(); break;                              // INT, from Python 2
      case 'U':                                                     // SHORT_BINSTRING, from Python 2
      case '\x8c': push_text(integer(1)); break;                    // SHORT_BINUNICODE
      case 'T':                                                     // BINSTRING, from Python 2
      case 'X': push_text(integer(4)); break;                       // BINUNICODE
      case '\x8d': push_text(integer(8)); break;                    // BINUNICODE8

      case ')':                                      // EMPTY_TUPLE
      case ']': push_sequence(0); break;             // EMPTY_LIST
      case '\x85': push_sequence(1); break;          // TUPLE1
      case '\x86': push_sequence(2); break;          // TUPLE2
      case '\x87': push_sequence(3); break;          // TUPLE3
      case 't': push_sequence(close_mark()); break;  // TUPLE
      case '}': push(Kind::dictionary); break;       // EMPTY_DICT
      case 'a': append(1); break;                    // APPEND
      case 'e':                                      // APPENDS
      case '\x90': append(close_mark()); break;      // ADDITEMS
      case 's': set_items(2); break;                 // SETITEM
      case 'u': set_items(close_mark()); break;      // SETITEMS
      case '\x93': push_pair(Kind::global); break;   // STACK_GLOBAL
      case 'R':                                      // REDUCE
      case '\x81': push_pair(Kind::call); break;     // NEWOBJ
      case 'Q': push_persistent(); break;            // BINPERSID
      case 'b': set_state(); break;                  // BUILD
      case 'c':                                      // GLOBAL
        for (int count = 0; count < 2; ++count) push(Kind::text).text = line();
        return push_pair(Kind::global);
      case '\x92':  // NEWOBJ_EX, whose last operand is the keyword arguments
        pop();
        return push_pair(Kind::call);
      case 'o':     // OBJ, from Python 2
      case '\x91':  // FROZENSET
        pop_items(close_mark(), nullptr);
        return push_inert(0);

      case '\x80':  // PROTO
        if (const std::uint64_t protocol = integer(1); protocol > 5) fail("protocol ", protocol, " is newer than 5");
        break;
      case '\x95': skip(8); break;                        // FRAME
      case '(': marks_.push_back(stack_.size()); break;   // MARK
      case '0': pop(); break;                             // POP
      case '1': pop_items(close_mark(), nullptr); break;  // POP_MARK
      case '2': stack_.push_back(top()); break;           // DUP
      case 'q': remember(integer(1)); break;              // BINPUT
      case 'r': remember(integer(4)); break;              // LONG_BINPUT
      case '\x94': remember(memoized_); break;            // MEMOIZE
      case 'h': recall(integer(1)); break;                // BINGET
      case 'j': recall(integer(4)); break;                // LONG_BINGET
      default: fail("the instruction ", static_cast<unsigned char>(code), " is not one of protocols 2 to 5");
    }
  }

  template <class... Parts>
  [[noreturn, gnu::always_inline]] void fail(const Parts&... parts) const {
    fail_with(MessageParts::List<Parts...>{parts...});
  }
  [[noreturn]] WICK_COLD void fail_with(MessageParts parts) const {
    source_.fail("damaged pickle: ", parts, " at byte ", position_);
  }

  std::size_t skip(std::uint64_t count) {
    if (count > max_bytes - position_) too_large(source_, max_bytes, "bytes");
    source_.require(position_, static_cast<std::size_t>(count), "the pickle");
    return std::exchange(position_, position_ + static_cast<std::size_t>(count));
  }

  /// Up to `max_text` bytes, which are valid until the next call.
  std::string_view take(std::uint64_t count) {
    const std::size_t start = skip(count);
    if (position_ > window_start_ + window_.size()) {
      window_ = source_.text(start, std::min(source_.size() - start, std::size_t{1} << 20), "the pickle");
      window_start_ = start;
    }
    return std::string_view{window_}.substr(start - window_start_, position_ - start);
  }

  std::uint64_t integer(std::uint64_t width) { return little_endian(take(width)); }

  std::string line() {
    std::string text;
    for (char letter = take(1)[0]; letter != '\n'; letter = take(1)[0]) {
      if (text.size() == max_text) fail("a line is longer than ", max_text, " bytes");
      text += letter;
    }
    instructions_ += text.size();
    return text;
  }

  /// Values never move, so a full block is followed by a new one.
  Value& push(Kind kind) {
    constexpr std::size_t block = 256;
    if (count_ == max_values) too_large(source_, max_values, "values");
    if (count_ % block == 0) {
      blocks_.push_back(nullptr);
      blocks_.back() = new Value[block];
    }
    Value& value = *stack_.push_back(blocks_.back() + count_++ % block);
    value.kind = kind;
    return value;
  }

  void push_persistent() {
    const Value* id = pop();
    persistent_.push_back(&push(Kind::persistent))->first = id;
  }

  void push_inert(std::uint64_t bytes) {
    skip(bytes);
    stack_.push_back(&inert_);
  }

  void push_integer(i64 number) { push(Kind::integer).number = number; }

  void push_bool(bool flag) {
    push_integer(flag ? 1 : 0);
    top()->is_bool = true;
  }

  /// In a checkpoint, only a real that closely follows a key can be an option, such as `lr` or one of `betas`. The rest
  /// stay inert, so that a long list of losses does not count against the limit.
  void push_real() {
    const Span<Value* const> recent = Span{stack_}.last(std::min(stack_.size(), std::size_t{3}));
    if (!keeps_reals_ && ranges::none_of(recent, [](const Value* value) { return value->kind == Kind::text; }))
      return push_inert(8);
    const std::uint64_t big_endian = integer(8);
    push(Kind::real).number = static_cast<i64>(__builtin_bswap64(big_endian));
  }

  void push_signed(std::uint64_t width) {
    if (width > 8) return push_inert(width);
    const std::uint64_t sign = width == 0 ? 0 : std::uint64_t{1} << (8 * width - 1);
    push_integer(static_cast<i64>((integer(width) ^ sign) - sign));
  }

  void push_decimal() {
    const std::string digits = line();
    const bool is_negative = digits.starts_with('-');
    bool is_number = digits.size() > (is_negative ? 1U : 0U);
    i64 number = 0;
    for (const char digit : std::string_view{digits}.substr(is_negative ? 1 : 0))
      is_number &= digit >= '0' && digit <= '9' && append_digit(number, is_negative ? '0' - digit : digit - '0');
    if (!is_number) fail("expected an integer");
    push_integer(number);
  }

  void push_text(std::uint64_t length) {
    if (length > max_text) return push_inert(length);
    // Long strings count for more, which keeps the limit on instructions a limit on memory.
    instructions_ += static_cast<std::size_t>(length / 16);
    push(Kind::text).text = take(length);
  }

  void push_sequence(std::size_t count) {
    List<Value*> items;
    pop_items(count, &items);
    push(Kind::sequence).items = std::move(items);
  }

  void push_pair(Kind kind) {
    const Value* second = pop();
    const Value* first = pop();
    push(kind).first = first;
    top()->second = second;
  }

  /// The value under the top `count`.
  Value& container(std::size_t count) const {
    require(count + 1);
    return *stack_[stack_.size() - count - 1];
  }

  void append(std::size_t count) {
    Value& list = container(count);
    pop_items(count, list.kind == Kind::sequence ? &list.items : nullptr);
  }

  void set_items(std::size_t count) {
    if (count % 2 != 0) fail("a key has no value");
    Value& map = container(count);
    pop_items(count, map.kind == Kind::dictionary || map.kind == Kind::call ? &map.items : nullptr);
  }

  void set_state() {
    const Value* state = pop();
    if (top()->kind == Kind::call) top()->state = state;
  }

  /// An instruction reaches only what is above the last mark.
  void require(std::size_t count) const {
    if (stack_.size() - (marks_.empty() ? 0 : marks_.back()) < count) fail("an instruction lacks its operands");
  }

  Value* top() const {
    require(1);
    return stack_.back();
  }

  const Value* pop() {
    const Value* value = top();
    stack_.pop_back();
    return value;
  }

  /// Moves the top `count` values to the end of `into`, or without that drops them.
  void pop_items(std::size_t count, List<Value*>* into) {
    require(count);
    if (into) into->append(Span{stack_}.last(count));
    stack_.truncate(stack_.size() - count);
  }

  /// Removes the last mark, and counts the values above it.
  std::size_t close_mark() {
    if (marks_.empty()) fail("an instruction lacks its mark");
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void remember(std::uint64_t index) {
    if (index >= max_values) too_large(source_, max_values, "remembered values");
    const auto place = static_cast<std::size_t>(index);
    if (place >= memo_.size()) memo_.resize(place + 1);
    if (!std::exchange(memo_[place], top())) ++memoized_;
  }

  void recall(std::uint64_t index) {
    const auto place = static_cast<std::size_t>(index);
    if (place >= memo_.size() || !memo_[place]) fail("value ", index, " was never remembered");
    stack_.push_back(memo_[place]);
  }

  const Source& source_;
  bool keeps_reals_;
  std::size_t position_ = 0;
  std::string window_;
  std::size_t window_start_ = 0;
  std::size_t instructions_ = 0;
  Value inert_;
  List<Value*> blocks_;
  std::size_t count_ = 0;
  List<Value*> persistent_;
  List<Value*> stack_;
  List<std::size_t> marks_;
  List<Value*> memo_;
  std::size_t memoized_ = 0;
};

}  // namespace wick::detail::io::pickle
WICK_END_COMPACT
