// The failures of a call: inputs that do not fit the method, and an instruction that cannot go on. Nothing allocates.
#pragma once

#include <wick/bytecode/decode.hpp>
#include <wick/core/view.hpp>
#include <wick/runtime/linked.hpp>

namespace wick::detail::runtime {

/// Text on the stack, as long as a status can be.
class Message {
 public:
  Message() = default;
  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;

  Text& text() { return text_; }
  Status failure() const { return Status::failure(text_); }

 private:
  char letters_[Status::max_message];
  Text text_{letters_, sizeof letters_};
};

[[gnu::cold]] inline Status no_such_method(const bytecode::Image& image, std::string_view name) {
  Message message;
  Text& text = message.text() << "there is no method '" << name << "': the program has ";
  const char* separator = "";
  for (const bytecode::Function& function : entry_points(image))
    text << std::exchange(separator, ", ") << image.text(function.name);
  if (image.functions.empty()) text << "none";
  return message.failure();
}

/// What is wrong with a view that is to stand for a `declared`, or null.
inline const char* mismatch(const Type& declared, const View& view) {
  const Shape& shape = view.shape();
  if (view.dtype() != declared.dtype) return "the element type differs";
  if (shape.rank != declared.shape.rank) return "the number of dimensions differs";
  for (int dim = 0; dim < shape.rank; ++dim) {
    if (shape[dim] == declared.shape[dim]) continue;
    if (declared.label(dim) == Type::fixed) return "a size differs";
    if (shape[dim] < 0) return "a size is negative";
    if (shape[dim] > declared.shape[dim]) return "a size is above its bound";
  }
  return view.data() == nullptr && shape.numel() != 0 ? "the data is null" : nullptr;
}

/// Writes a view's type, which may be nonsense.
[[gnu::cold]] inline void write_type(Text& text, const View& view) {
  if (static_cast<int>(view.dtype()) >= dtype_count) text << "an unknown element type";
  else if (view.shape().rank < 0 || view.shape().rank > max_rank) text << view.shape().rank << " dimensions";
  else text << Type{view.dtype(), view.shape()};
}

class InputCheck {
 public:
  InputCheck(const bytecode::Image& image, const bytecode::Function& function, std::span<const View> inputs)
      : image_{image}, function_{function}, ports_{entries(image.ports, function.inputs)}, inputs_{inputs} {}

  Status run() const {
    if (inputs_.size() > ports_.size() || inputs_.size() < required()) return wrong_count();
    for (Index input = 0; input < inputs_.size(); ++input)
      if (const char* cause = mismatch(type_of(input), inputs_[input])) return wrong_input(input, cause);
    // A pass for each name, since there are few, and a table of all that there might be would take 2 KB of stack.
    for (Index name = 0; name < function_.dimensions.count; ++name) {
      Use first;
      for (Use use{0}; use.input < inputs_.size(); ++use.input) {
        const Type& declared = type_of(use.input);
        for (use.dim = 0; use.dim < declared.shape.rank; ++use.dim) {
          if (declared.label(use.dim) != Type::first_named + static_cast<int>(name)) continue;
          if (first.input == no_index) first = use;
          else if (size_at(first) != size_at(use)) return two_sizes(first, use);
        }
      }
    }
    return {};
  }

 private:
  struct Use {
    Index input = no_index;
    int dim = 0;
  };

  /// The inputs after this many have defaults.
  std::size_t required() const {
    std::size_t count = ports_.size();
    while (count > 0 && ports_[count - 1].kind == bytecode::PortKind::scalar_with_default) --count;
    return count;
  }

  const Type& type_of(Index input) const { return register_type(image_, function_, ports_[input].reg); }
  i64 size_at(Use use) const { return inputs_[use.input].shape()[use.dim]; }

  [[gnu::cold]] void write_name(Text& text, Index input) const {
    text << "input " << input;
    if (ports_[input].name.count != 0) text << " (" << image_.text(ports_[input].name) << ')';
  }

  [[gnu::cold]] Status wrong_count() const {
    Message message;
    Text& text = message.text() << image_.text(function_.name) << ": expected ";
    if (required() < ports_.size()) text << required() << " to ";
    text << ports_.size() << (ports_.size() == 1 ? " input" : " inputs") << ", but got " << inputs_.size();
    for (Index input = 0; input < ports_.size(); ++input) {
      write_name(text << (input == 0 ? ": " : ", "), input);
      write_type(text << " is ", image_, function_, type_of(input));
    }
    return message.failure();
  }

  [[gnu::cold]] Status wrong_input(Index input, const char* cause) const {
    Message message;
    Text& text = message.text() << image_.text(function_.name) << ": ";
    write_name(text, input);
    write_type(text << ": " << cause << ": expected ", image_, function_, type_of(input));
    write_type(text << ", but got ", inputs_[input]);
    return message.failure();
  }

  [[gnu::cold]] Status two_sizes(Use first, Use second) const {
    Message message;
    Text& text = message.text() << image_.text(function_.name) << ": ";
    write_name(text, second.input);
    text << ": expected " << dimension_name(image_, function_, type_of(first.input), first.dim) << " to be "
         << size_at(first) << " as in ";
    write_name(text, first.input);
    write_type(text << ", but got " << size_at(second) << " in ", inputs_[second.input]);
    return message.failure();
  }

  const bytecode::Image& image_;
  const bytecode::Function& function_;
  Span<const bytecode::Port> ports_;
  std::span<const View> inputs_;
};

/// `blocks.1.fc2: linear: cause (net.cpp:18)`. The path gets the room that the other parts leave.
[[gnu::cold]] inline void write_failure(Text& text, const bytecode::Image& image, Index debug, std::string_view name,
                                        std::string_view cause) {
  const bytecode::Origin origin = debug == no_index ? bytecode::Origin{} : image.origins[debug];
  const std::string_view operation = origin.operation.count == 0 ? name : image.text(origin.operation);

  // A location wants zero-terminated text, and shows only what follows the last folder.
  char file[128]{};
  const std::string_view whole = image.text(origin.file);
  const std::size_t kept = std::min(whole.size(), sizeof file - 1);
  std::copy_n(whole.end() - kept, kept, file);
  const Location where{file, static_cast<int>(origin.line)};

  write_error(text, {}, operation, cause, where);
  constexpr std::size_t separator = 2;
  if (origin.frame != no_index && text.size() + separator < Status::max_message) {
    char letters[Status::max_message];
    const Span<char> room{letters, Status::max_message - separator - text.size()};
    const std::string_view path = write_path(image, image.frames[origin.frame].member, room);
    write_error(text.clear(), path, operation, cause, where);
  }
}

/// Adds a line for each call of a module, innermost first: `in fc2: wick::nn::Linear::forward`.
class Traceback {
 public:
  Traceback(Text& text, const bytecode::Image& image) : text_{text}, image_{image} {}

  /// Adds the calls around an origin, as far as whole lines fit.
  [[gnu::cold]] void add(Index debug) {
    Index next = debug == no_index ? no_index : image_.origins[debug].frame;
    for (; next != no_index && has_room_; next = image_.frames[next].parent) {
      const bytecode::Frame& frame = image_.frames[next];
      const std::string_view method = image_.text(frame.method);
      // An interface is entered by its caller and again by its function.
      if (frame.member == member_ && method == method_) continue;
      member_ = frame.member;
      method_ = method;
      const std::string_view class_name = image_.text(image_.members[member_].class_name);
      if (class_name.empty()) continue;
      const std::size_t length = path_length(image_, member_) + class_name.size() + method.size();
      has_room_ = text_.size() + length + punctuation <= Status::max_message;
      if (!has_room_) return;
      text_ << "\n  in " << bytecode::ShortPath{image_, member_}.view() << (member_ == 0 ? "" : ": ") << class_name
            << "::" << method;
    }
  }

 private:
  static constexpr std::size_t punctuation = 10;

  Text& text_;
  const bytecode::Image& image_;
  Index member_ = no_index;
  std::string_view method_;
  bool has_room_ = true;
};

}  // namespace wick::detail::runtime
