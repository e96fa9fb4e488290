// Describes, disassembles, runs and profiles a .wick file without the model's source, and lists any checkpoint.
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>

#include "../support.hpp"
#include "describe.hpp"

namespace {

using inspect::printable;

constexpr const char* usage =
    "usage: inspect show FILE                   describe a .wick program, a checkpoint or an .npy array\n"
    "       inspect code PROGRAM                disassemble\n"
    "       inspect run PROGRAM INPUT.npy...    print the outputs\n"
    "       inspect profile PROGRAM INPUT.npy...  print the time of each module and instruction\n"
    "options:\n"
    "  --method NAME  code, run, profile: the method; without it all, or `forward`, or the only one\n"
    "  --calls N      run, profile: call N times on one instance; without it run calls once, and profile 10 times\n"
    "  --budget N     run, profile: fail a call after N instructions\n"
    "  --save FOLDER  run: write the last call's outputs there, as output0.npy, output1.npy, ...\n"
    "  --trace FILE   profile: write the last call there, as a Chrome trace\n";

struct UsageError : std::runtime_error {
  using runtime_error::runtime_error;
};

struct Arguments {
  std::string file;
  std::vector<std::string> inputs;
  std::map<std::string, std::string> options;

  std::optional<std::string> option(const std::string& name) const {
    const auto found = options.find(name);
    return found == options.end() ? std::nullopt : std::optional{found->second};
  }
  std::int64_t count(const std::string& name, std::int64_t fallback) const {
    const std::optional<std::string> word = option(name);
    return word ? examples::read_number<std::int64_t>(*word, 1, 1'000'000'000'000) : fallback;
  }
};

void require(const wick::Status& status) {
  if (!status) throw std::runtime_error{status.message()};
}

wick::Program load(const std::string& path) {
  const wick::Result<wick::Program> program = wick::Program::load(path);
  require(program.status());
  return *program;
}

wick::Method method_of(const wick::Program& program, const std::optional<std::string>& name) {
  if (!name && program.methods().size() == 1) return program.methods()[0];
  const wick::Result<wick::Method> method = program.method(name.value_or("forward"));
  require(method.status());
  return *method;
}

/// An instance, with the method and the inputs that the arguments name.
struct Call {
  wick::Program program;
  wick::Method method;
  wick::Instance instance;
  std::vector<wick::Tensor> tensors;
  std::vector<wick::View> inputs;

  explicit Call(const Arguments& arguments)
      : program{load(arguments.file)},
        method{method_of(program, arguments.option("--method"))},
        instance{program, {.instruction_budget = static_cast<std::uint64_t>(arguments.count("--budget", 0))}} {
    for (const std::string& path : arguments.inputs)
      inputs.push_back(tensors.emplace_back(wick::load_npy(path)).view());
  }
};

void show(const Arguments& arguments) {
  const std::string& path = arguments.file;
  std::string start(6, '\0');
  std::ifstream{path, std::ios::binary}.read(start.data(), std::ssize(start));
  // The name counts too, so that a damaged program is reported as one.
  if (start.starts_with("\x89WICK") || path.ends_with(".wick")) {
    const wick::Program program = load(path);
    inspect::describe(program, std::filesystem::file_size(path));
  } else if (start == "\x93NUMPY") {
    const wick::Tensor array = wick::load_npy(path);
    std::cout << inspect::text_of({array.dtype(), array.shape()}) << '\n' << array << '\n';
  } else {
    inspect::describe(wick::Checkpoint::open(path));
  }
}

void code(const Arguments& arguments) {
  const wick::Program program = load(arguments.file);
  const std::optional<std::string> name = arguments.option("--method");
  std::cout << printable(name ? disassemble(method_of(program, name)) : disassemble(program), /*keep_lines=*/true);
}

void run(const Arguments& arguments) {
  const std::int64_t calls = arguments.count("--calls", 1);
  Call call{arguments};
  for (std::int64_t done = 0; done < calls; ++done) require(call.instance.invoke(call.method, call.inputs));
  const std::optional<std::string> folder = arguments.option("--save");
  if (folder) std::filesystem::create_directories(*folder);
  for (std::size_t index = 0; index < call.instance.output_count(); ++index) {
    const wick::Tensor output = wick::tensor(call.instance.output(index));
    std::cout << printable(call.method.outputs()[index].name) << ": "
              << inspect::text_of({output.dtype(), output.shape()}) << '\n'
              << output << '\n';
    if (folder) wick::save_npy(*folder + "/output" + std::to_string(index) + ".npy", output);
  }
}

void profile(const Arguments& arguments) {
  const std::int64_t calls = arguments.count("--calls", 10);
  Call call{arguments};
  // A first call fills the caches. Each call starts from the same state, so that a key-value cache cannot run full.
  require(call.instance.invoke(call.method, call.inputs));
  wick::Profiler profiler{call.instance};
  for (std::int64_t done = 0; done < calls; ++done) {
    call.instance.reset();
    require(profiler.invoke(call.method, call.inputs));
  }
  std::cout << printable(profiler.table(), /*keep_lines=*/true);
  if (const std::optional<std::string> path = arguments.option("--trace"))
    if (!(std::ofstream{*path} << profiler.chrome_trace() << std::flush))
      throw std::runtime_error{*path + " cannot be written"};
}

struct Command {
  std::string_view name;
  void (*action)(const Arguments&);
  std::vector<std::string_view> options{};
  bool takes_inputs = false;
};

Arguments parse(const Command& command, std::span<const std::string> words) {
  const std::string name{command.name};
  Arguments arguments;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!word->starts_with('-')) {
      if (arguments.file.empty()) arguments.file = *word;
      else arguments.inputs.push_back(*word);
      continue;
    }
    const std::string& option = *word;
    if (std::ranges::count(command.options, option) == 0) throw UsageError{name + " has no option " + option};
    if (++word == words.end()) throw UsageError{option + " needs a value"};
    if (!arguments.options.emplace(option, *word).second) throw UsageError{option + " is given twice"};
  }
  if (arguments.file.empty()) throw UsageError{name + " needs a file"};
  if (!command.takes_inputs && !arguments.inputs.empty()) throw UsageError{name + " takes only one file"};
  return arguments;
}

void obey(std::span<const std::string> words) {
  const Command commands[] = {{"show", show},
                              {"code", code, {"--method"}},
                              {"run", run, {"--method", "--calls", "--budget", "--save"}, true},
                              {"profile", profile, {"--method", "--calls", "--budget", "--trace"}, true}};
  if (words.empty()) throw UsageError{"a command is needed"};
  if (words[0] == "--help" || words[0] == "-h") {
    std::cout << usage;
    return;
  }
  const Command* command = std::ranges::find(commands, words[0], &Command::name);
  if (command == std::end(commands)) throw UsageError{"there is no command " + words[0]};
  command->action(parse(*command, words.subspan(1)));
  if (!std::cout.flush()) throw std::runtime_error{"the output cannot be written"};
}

}  // namespace

int main(int argc, char** argv) {
  try {
    obey(std::vector<std::string>{argv + 1, argv + argc});
    return 0;
  } catch (const UsageError& error) {
    std::cerr << "inspect: " << error.what() << '\n' << usage;
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "inspect: " << printable(error.what(), /*keep_lines=*/true) << '\n';
    return 1;
  }
}
