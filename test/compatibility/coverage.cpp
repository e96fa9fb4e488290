// The saved files hold everything that a file can. What they hold is read from them, and what a file can hold from the
// library's tables, so whatever is added there fails here until a new file has it.
#include <set>
#include <sstream>

#include <doctest/doctest.h>

#include <wick/bytecode/decode.hpp>
#include <wick/bytecode/format.hpp>
#include <wick/runtime/linked.hpp>

#include "folder.hpp"
#include "support/files.hpp"

namespace wick::test::compatibility {
namespace {

namespace bytecode = wick::detail::bytecode;
using detail::i64;

/// Facts in words, such as "pad: mode 3".
using Facts = std::set<std::string>;

std::string fact(const auto&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// What no valid program has.
Facts impossible() {
  return {// An average takes no dilation, and neither does the depthwise half of a block.
          "avg_pool1d: sets dilation", "avg_pool2d: sets dilation_h", "avg_pool2d: sets dilation_w",
          "avg_pool2d_channels_last: sets dilation_h", "avg_pool2d_channels_last: sets dilation_w",
          "avg_pool2d_gradient: sets dilation_h", "avg_pool2d_gradient: sets dilation_w",
          "expanded_depthwise: sets dilation_h", "expanded_depthwise: sets dilation_w",
          // A block has 16 groups or more, an interpolation needs a scale or a size, and a reduced weight is not f32.
          "expanded_depthwise: omits activation", "expanded_depthwise: omits low", "expanded_depthwise: omits high",
          "expanded_depthwise: omits groups", "interpolate1d: omits mode", "interpolate1d: omits recompute_scale",
          "interpolate1d: omits scale", "interpolate1d_gradient: omits mode",
          "interpolate1d_gradient: omits recompute_scale", "interpolate1d_gradient: omits scale",
          "interpolate2d: omits mode", "interpolate2d: omits recompute_scale", "interpolate2d: omits scale_h",
          "interpolate2d: omits height", "interpolate2d: omits scale_w", "interpolate2d_gradient: omits mode",
          "interpolate2d_gradient: omits recompute_scale", "interpolate2d_gradient: omits scale_h",
          "interpolate2d_gradient: omits height", "interpolate2d_gradient: omits scale_w", "reduce_weight: omits dtype",
          // Integer layers are limited in the same ways, and take no groups.
          "integer_expanded_depthwise: sets dilation_h", "integer_expanded_depthwise: sets dilation_w",
          "integer_expanded_depthwise: omits activation", "integer_expanded_depthwise: omits low",
          "integer_expanded_depthwise: omits high", "integer_expanded_depthwise: omits groups",
          "integer_conv2d: sets groups",
          // A scale comes with its zero point.
          "quantize: 2 operands",
          // The input's weight comes with its bias.
          "gru_cell: 5 operands", "lstm_cell: 6 operands", "gru_sequence: 5 operands", "lstm_sequence: 6 operands"};
}

class Survey {
 public:
  Facts found;
  Facts wanted;

  Survey() {
    want_codes();
    for (int index = 0; index < detail::operator_count; ++index) want_operator(static_cast<detail::Op>(index));
    for (const std::filesystem::path& path : files_ending(".wick")) {
      find_sections(read_file(path));
      find_codes(detail::image_of(load_saved(path)));
    }
  }

 private:
  void want_codes() {
#define WICK_WANT(name) wanted.insert("opcode " #name);
    WICK_OPCODES(WICK_WANT)
#undef WICK_WANT
    for (const bytecode::SectionLayout& section : bytecode::section_layouts)
      wanted.insert(fact("section ", section.tag));
    for (int code = 0; code < detail::dtype_count; ++code) wanted.insert(fact("dtype ", code));
    for (int code = 0; code <= static_cast<int>(MemberKind::opaque); ++code) wanted.insert(fact("member kind ", code));
    for (int code = 0; code <= static_cast<int>(bytecode::PortKind::scalar_with_default); ++code)
      wanted.insert(fact("port kind ", code));
    for (int label = 0; label <= detail::Type::first_named + 1; ++label) wanted.insert(fact("label ", label));
    wanted.insert({fact("format version ", bytecode::format_version), "a custom operator", "a dynamic attribute",
                   "a dynamic list item", "an optional length", "a method of an interface", "a call with parts"});
  }

  void want_operator(detail::Op op) {
    const std::string name = name_of(op);
    const detail::Operator& description = describe(op);
    wanted.insert(fact(name, ": version ", description.version));
    for (const detail::AttributeSchema& attribute : description.attributes)
      wanted.insert({fact(name, ": sets ", attribute.name), fact(name, ": omits ", attribute.name)});
    const bool takes_a_list = description.max_inputs > 8;
    for (int count = description.min_inputs; !takes_a_list && count <= description.max_inputs; ++count)
      wanted.insert(fact(name, ": ", count, " operands"));
  }

  void find_sections(const std::string& bytes) {
    bytecode::FileHeader header{};
    std::memcpy(&header, bytes.data(), sizeof header);
    found.insert(fact("format version ", header.format_version));
    for (std::size_t index = 0; index < header.section_count; ++index)
      found.insert("section " + bytes.substr(sizeof header + index * sizeof(bytecode::SectionHeader), 4));
  }

  void find_codes(const bytecode::Image& image) {
    for (const detail::Type& type : image.types) {
      found.insert(fact("dtype ", static_cast<int>(type.dtype)));
      for (int dim = 0; dim < type.shape.rank; ++dim) found.insert(fact("label ", type.label(dim)));
    }
    for (const bytecode::Member& member : image.members)
      found.insert(fact("member kind ", static_cast<int>(member.kind)));
    for (const bytecode::Port& port : image.ports) found.insert(fact("port kind ", static_cast<int>(port.kind)));
    for (const bytecode::MethodCall& call : image.calls)
      if (call.origin_count != 0) found.insert("a call with parts");
    for (const bytecode::Function& function : image.functions) {
      if (function.optional_lengths != 0) found.insert("an optional length");
      if (function.member != 0) found.insert("a method of an interface");
      for (const bytecode::Instruction& instruction : entries(image.instructions, function.code)) {
        found.insert(fact("opcode ", mnemonic(instruction.opcode)));
        if (is_call(instruction.opcode)) find_call(image, function, instruction);
      }
    }
  }

  void find_call(const bytecode::Image& image, const bytecode::Function& function,
                 const bytecode::Instruction& instruction) {
    const bytecode::OperatorEntry& entry = image.operators[function.operators.first + instruction.a];
    const std::string name{image.text(entry.name)};
    const std::optional<detail::Op> op = detail::find_operator(name);
    if (!op) {
      found.insert("a custom operator");
      return;
    }
    const detail::Operator& description = describe(*op);
    const bytecode::OperatorCall call{image, function, instruction, description};
    found.insert({fact(name, ": version ", entry.version), fact(name, ": ", call.operands.size(), " operands")});
    if (!call.dynamic.all_before(description.attributes.size())) found.insert("a dynamic list item");
    else if (!call.dynamic.empty()) found.insert("a dynamic attribute");

    std::vector<const detail::Type*> operands;
    for (const bytecode::Index reg : call.operands) operands.push_back(&register_type(image, function, reg));
    // A choice is a number that stands for something. The shape rule tells which there are.
    const auto find_choices = [&](std::string_view what, std::size_t at, i64 unit) {
      const std::string prefix = fact(name, ": ", what, ' ');
      found.insert(prefix + std::to_string(call.attributes[at] / unit));
      if (!probed_.insert(prefix).second) return;
      std::vector<i64> words{call.attributes, call.attributes + call.attribute_count};
      for (i64 choice = 0; choice < 100; ++choice) {
        words[at] = choice * unit;
        if (accepts(description, operands, words)) wanted.insert(prefix + std::to_string(choice));
      }
      CHECK_MESSAGE(wanted.contains(prefix + std::to_string(call.attributes[at] / unit)), prefix);
    };
    for (std::size_t at = 0; at < description.attributes.size(); ++at) {
      const detail::AttributeSchema& attribute = description.attributes[at];
      const std::string_view what = attribute.name;
      if (at >= entry.given) found.insert(fact(name, ": omits ", what));
      if (call.attributes[at] != attribute.fallback) found.insert(fact(name, ": sets ", what));
      if (attribute.kind == detail::AttributeKind::dtype || what == "mode" || what.ends_with("activation"))
        find_choices(what, at, 1);
    }
    if (name == "pointwise_chain") find_choices("link", 0, detail::ops::Link{.function = 1}.word());
  }

  static bool accepts(const detail::Operator& description, const std::vector<const detail::Type*>& operands,
                      const std::vector<i64>& words) {
    detail::Type results[detail::max_outputs];
    detail::Text error;
    return infer(description, {operands.data(), static_cast<int>(operands.size()), words.data(),
                               static_cast<int>(words.size()), results, &error});
  }

  Facts probed_;
};

TEST_CASE("compatibility: the files hold every section, code, opcode, operator, attribute, default and choice") {
  Survey survey;
  for (const std::string& exempt : impossible()) {
    INFO(exempt);
    CHECK(survey.wanted.erase(exempt) == 1);
    CHECK(!survey.found.contains(exempt));
  }
  for (const std::string& wanted : survey.wanted)
    CHECK_MESSAGE(survey.found.contains(wanted), "add a file, as test/compatibility/README.md says, with ", wanted);
}

}  // namespace
}  // namespace wick::test::compatibility
