// What the stages of loading share. Each returns false to fail, since passing a `Status` on costs code and stack.
#pragma once

#include <wick/bytecode/array.hpp>
#include <wick/bytecode/image.hpp>
#include <wick/core/status.hpp>

namespace wick::detail::bytecode {

/// Text on the stack, as long as a status can be.
class Message {
 public:
  Message() = default;
  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;

  Text& text() { return text_; }
  WICK_COLD Status failure() const { return Status::failure(text_); }

 private:
  char letters_[Status::max_message];
  Text text_{letters_, sizeof letters_};
};

WICK_BEGIN_COMPACT

/// Writes the message of a failure. Its parts travel in registers, so a call is half the size of `Status::failure`.
class Reporter {
 public:
  struct Part {
    union {
      std::uint64_t number;
      const void* address;
    };
    void (*write)(Text&, const Part&);

    Part(std::uint64_t value) : number{value}, write{write_number} {}
    Part(const char* letters) : address{letters}, write{write_letters} {}
    template <class T>
      requires std::is_class_v<T>
    Part(const T& object) : address{&object}, write{write_object<T>} {}
  };

  explicit Reporter(Status& status) : status_{status} {}

  bool has_message() const { return !status_; }

  /// Puts `text` before the message so far, with the next part in place of each `%`, and returns false.
  WICK_COLD bool fail(const char* text, std::initializer_list<Part> parts) const {
    Message message;
    for (const Part* part = parts.begin(); *text != 0; ++text) {
      if (*text != '%') message.text() << *text;
      else part->write(message.text(), *part), ++part;
    }
    message.text() << status_.message();
    status_ = message.failure();
    return false;
  }
  WICK_COLD bool fail(const char* text) const { return fail(text, std::initializer_list<Part>{}); }
  WICK_COLD bool fail(const char* text, Part part) const { return fail(text, std::initializer_list<Part>{part}); }
  WICK_COLD bool fail(const char* text, Part first, Part second) const { return fail(text, {first, second}); }

 private:
  static void write_number(Text& text, const Part& part) { text << part.number; }
  static void write_letters(Text& text, const Part& part) { text << static_cast<const char*>(part.address); }
  template <class T>
  static void write_object(Text& text, const Part& part) {
    text << *static_cast<const T*>(part.address);
  }

  Status& status_;
};

class Loading : public Memory {
 public:
  using Memory::Memory;

  const char* activity = "reading a program";
  Status status;

  /// The failure of a stage. One that left no message has run out of memory.
  WICK_COLD const Status& failure() {
    const Reporter report{status};
    if (report.has_message()) return status;
    if (required() > limit_) report.fail(": limits.program_bytes is %", limit_);
    else if (!WICK_HAS_HEAP || lent_.data()) report.fail(": LoadOptions::memory has only % bytes", lent_.size());
    report.fail("out of memory while %", activity);
    return status;
  }
};

WICK_END_COMPACT
}  // namespace wick::detail::bytecode
