// The failures of a call: inputs that do not fit the method, and an instruction that cannot go on. Nothing allocates.
#pragma once

#include <wick/runtime/linked.hpp>

namespace wick::detail::runtime {

WICK_COLD inline Status no_such_method(const bytecode::Image& image, std::string_view name) {
  Message message;
  Text& text = message.text() << "there is no method '" << name << "': the program has ";
  for (const char* separator = ""; const bytecode::Function& function : entry_points(image))
    text << std::exchange(separator, ", ") << image.text(function.name);
  if (image.functions.empty()) text << "none";
  return message.failure();
}

/// What is wrong with a view that is to stand for a `declared`, or null.
inline const char* mismatch(const Type& declared, const View& view) {
  if (const char* cause = declared.mismatch(view.dtype(), view.shape())) return cause;
  return view.data() == nullptr && view.shape().numel() != 0 ? "the data is null" : nullptr;
}

/// Writes a view's type, which may be nonsense.
[[gnu::cold]] inline void write_type(Text& text, const View& view) {
  if (static_cast<int>(view.dtype()) >= dtype_count) text << "an unknown element type";
  else if (view.shape().rank < 0 || view.shape().rank > max_rank) text << view.shape().rank << " dimensions";
  else text << Type{view.dtype(), view.shape()};
}

class InputCheck {
 public:
  InputCheck(const Linked& linked, Index method, std::span<const View> inputs, Text& cause)
      : linked_{linked},
        function_{linked.image.functions[method]},
        method_{linked.methods[method]},
        given_{inputs},
        cause_{cause} {}

  /// Writes the cause if it is false.
  bool run() const {
    if (given_.size() > method_.inputs.count || given_.size() < method_.required_inputs) return wrong_count();
    for (Index input = 0; input < given_.size(); ++input)
      if (const char* cause = mismatch(type_of(input), given_[input])) return wrong_input(input, cause);
    return function_.dimensions.count == 0 || names_agree();
  }

 private:
  /// A pass for each name, since there are few, and a table of all that there might be would take 2 KB of stack.
  WICK_SMALL bool names_agree() const {
    for (Index name = 0; name < function_.dimensions.count; ++name) {
      Use first;
      for (Use use{0}; use.input < given_.size(); ++use.input) {
        const Type& declared = type_of(use.input);
        for (use.dim = 0; use.dim < declared.shape.rank; ++use.dim) {
          if (declared.label(use.dim) != Type::first_named + static_cast<int>(name)) continue;
          if (first.input == no_index) first = use;
          else if (size_at(first) != size_at(use)) return two_sizes(first, use);
        }
      }
    }
    return true;
  }

  struct Use {
    Index input = no_index;
    int dim = 0;
  };

  const Type& type_of(Index input) const { return *linked_.port_memory[method_.inputs.first + input].type; }
  i64 size_at(Use use) const { return given_[use.input].shape()[use.dim]; }

  WICK_COLD Text& write_name(Index input) const {
    const std::string_view name = linked_.ports[method_.inputs.first + input].name;
    cause_ << "input " << input;
    return name.empty() ? cause_ : cause_ << " (" << name << ')';
  }

  WICK_COLD bool wrong_count() const {
    const Index count = function_.inputs.count;
    cause_ << "expected ";
    if (method_.required_inputs < count) cause_ << method_.required_inputs << " to ";
    cause_ << count << (count == 1 ? " input" : " inputs") << ", but got " << given_.size();
    for (Index input = 0; input < count; ++input) {
      cause_ << (input == 0 ? ": " : ", ");
      write_type(write_name(input) << " is ", linked_.image, function_, type_of(input));
    }
    return false;
  }

  WICK_COLD bool wrong_input(Index input, const char* cause) const {
    write_type(write_name(input) << ": " << cause << ": expected ", linked_.image, function_, type_of(input));
    write_type(cause_ << ", but got ", given_[input]);
    return false;
  }

  WICK_COLD bool two_sizes(Use first, Use second) const {
    write_name(second.input) << ": expected "
                             << dimension_name(linked_.image, function_, type_of(first.input), first.dim) << " to be "
                             << size_at(first) << " as in ";
    write_type(write_name(first.input) << ", but got " << size_at(second) << " in ", given_[second.input]);
    return false;
  }

  const Linked& linked_;
  const bytecode::Function& function_;
  const LinkedMethod& method_;
  std::span<const View> given_;
  Text& cause_;
};

/// `blocks.1.fc2: linear: cause (net.cpp:18)`. The path gets the room that the other parts leave.
[[gnu::cold]] inline void write_failure(Text& text, const bytecode::Image& image, Index debug, std::string_view name,
                                        std::string_view cause) {
  const bytecode::Origin origin = debug == no_index ? bytecode::Origin{} : image.origins[debug];
  const std::string_view operation = origin.operation.count == 0 ? name : image.text(origin.operation);

  // A location wants zero-terminated text, and shows only what follows the last folder.
  char file[128];
  const std::string_view whole = image.text(origin.file);
  const std::size_t kept = std::min(whole.size(), sizeof file - 1);
  for (std::size_t at = 0; at < kept; ++at) file[at] = whole[whole.size() - kept + at];
  file[kept] = 0;
  const Location where{file, static_cast<int>(origin.line)};

  char letters[Status::max_message];
  for (std::string_view path;;) {
    write_error(text.clear(), path, operation, cause, where);
    const std::size_t used = text.size() + std::strlen(": ");
    if (path.data() || origin.frame == no_index || used >= sizeof letters) return;
    path = write_path(image, image.frames[origin.frame].member, {letters, sizeof letters - used});
  }
}

/// Adds a line for each call of a module around an origin, innermost first: `in fc2: wick::nn::Linear::forward`. `last`
/// is the call before. False once a line does not fit.
[[gnu::cold]] inline bool write_traceback(Text& text, const bytecode::Image& image, Index debug,
                                          const bytecode::Frame*& last) {
  constexpr std::size_t punctuation = 10;
  for (Index next = frame_of(image, debug); next != no_index; next = last->parent) {
    const bytecode::Frame* const before = std::exchange(last, &image.frames[next]);
    const std::string_view method = image.text(last->method);
    const std::string_view class_name = image.text(image.members[last->member].class_name);
    // An interface is entered by its caller and again by its function.
    if (class_name.empty() || (before && before->member == last->member && image.text(before->method) == method))
      continue;
    if (text.size() + path_length(image, last->member) + class_name.size() + method.size() + punctuation >
        Status::max_message)
      return false;
    text << "\n  in " << ShortPath{image, last->member} << (last->member == 0 ? "" : ": ") << class_name
         << "::" << method;
  }
  return true;
}

}  // namespace wick::detail::runtime
