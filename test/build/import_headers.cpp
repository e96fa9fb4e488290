// import_headers FOLDER...: prints a program that holds `to_cpp` of each model in the folders, and checks each struct
// against the folder's reference, eagerly and compiled. A folder of folders stands for those.
#include <iostream>

#include "../import/comparison.hpp"

int main(int argc, char** argv) try {
  namespace fs = std::filesystem;
  std::vector<fs::path> folders;
  for (const fs::path given : std::span{argv + 1, argv + argc}) {
    folders.push_back(given);
    folders.insert(folders.end(), fs::directory_iterator{given}, {});
  }
  std::ranges::sort(folders);
  std::ostringstream checks;
  std::cout << "#include \"import/generated.hpp\"\n";
  for (int count = 0; const fs::path& folder : folders) {
    if (!exists(folder / "settings")) continue;
    const comparison::Case each{folder};
    for (const fs::path& model : each.models) {
      const wick::Imported net = each.open(model);
      const std::string name = "model_" + std::to_string(count++);
      const std::string header = to_cpp(net, each.specs_for(net, model), name);
      std::cout << "// " << model << ": " << std::ranges::count(header, '\n') << " lines\n"
                << header.substr(header.find("#include"));
      checks << "  failures += comparison::check_generated<" << name << "::Module, " << each.inputs[0].size() << ">("
             << name << "::request(), " << fs::absolute(model) << ");\n";
    }
  }
  std::cout << "int main() {\n  int failures = 0;\n" << checks.str() << "  return failures;\n}\n";
  return checks.str().empty() ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
