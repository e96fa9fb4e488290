// Writing a program's header. Nothing of the file becomes code: its bytes are numbers, and operators are wick's own.
#pragma once

#include <wick/core/type_name.hpp>
#include <wick/runtime/instance.hpp>

namespace wick {

WICK_LAZY_DECL Result<std::string> to_header(std::span<const unsigned char> file, std::string_view name,
                                             const Program::LoadOptions& options) {
  if (!detail::is_identifier(name))
    return Status::failure("to_header: the name '", name, "' is not a C++ identifier, as a namespace's must be");
  const Catalogue& whole = detail::kernels::whole_catalogue();
  const Result<Program> program =
      Program::from_bytes(file.data(), file.size(), options, {whole.operators, {whole.instruction_sets[0]}});
  if (!program) return program.status();

  return detail::without_exceptions([&]() -> Result<std::string> {
    detail::Text text;
    text << "// A saved wick program. wick::to_header wrote this file.\n#pragma once\n\n#include <cstddef>\n\n"
         << "#include <wick/kernels/only.hpp>\n\nnamespace " << name << " {\n\n"
         << "inline constexpr wick::Selection operators{";
    const Selection selection = operators_of(*program);
    const char* separator = "";
    for (const char* operator_name : detail::operator_names)
      if (selection.contains(operator_name)) text << std::exchange(separator, ", ") << '"' << operator_name << '"';
    text << "};\n\n// Enough for the portable instruction set, with weights " << (options.pack_weights ? "" : "un")
         << "packed.\ninline constexpr std::size_t program_bytes = " << program->required_bytes()
         << ";\ninline constexpr std::size_t instance_bytes = " << Instance::required_bytes(*program)
         << ";\n\nalignas(64) inline constexpr unsigned char file[] = {";
    constexpr std::size_t bytes_a_line = 24;
    for (std::size_t at = 0; at < file.size(); ++at)
      text << (at % bytes_a_line == 0 ? "\n    " : "") << unsigned{file[at]} << ',';
    text << "\n};\n\n}  // namespace " << name << '\n';
    return std::string{text.view()};
  });
}

}  // namespace wick
