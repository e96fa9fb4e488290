// The command `wick`: it describes, converts, runs and profiles a model without its source.
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>

#include <wick/import.hpp>
#include <wick/platform/write_file.hpp>

#include "../support.hpp"
#include "describe.hpp"
#include "progress.hpp"

namespace {

using inspect::printable;
using inspect::Progress;

constexpr const char* usage =
    "usage: wick inspect FILE                      describe a model, a checkpoint or an .npy array\n"
    "       wick convert MODEL OUT [INPUT.npy...]  write OUT.wick, or OUT.hpp with OUT.safetensors beside it\n"
    "       wick run MODEL INPUT.npy...            print the outputs\n"
    "       wick profile MODEL INPUT.npy...        print the time of each module and instruction\n"
    "A model is a .pt2, ONNX, .ptl or .wick file. Inputs fix the shapes that convert compiles for; a .ptl needs them.\n"
    "options:\n"
    "  --method NAME       the method; without it `forward`, or the only one\n"
    "  --bounds NAME=N,... the largest that each dynamic size can be\n"
    "  --default-bound N   the same for all other sizes, also those that come from elements\n"
    "  --weights TYPE      keep the weights as f16, bf16, i8 or i4\n"
    "  --activations TYPE  with i8, multiply integers; that needs i8 or i4 weights\n"
    "  --layers PATH=TYPE,...  exceptions for the layers at or below a path; TYPE is WEIGHTS or WEIGHTS:ACTIVATIONS\n"
    "  --calibrate         convert: fit the quantisation to the inputs, which may be several calls' one after another\n"
    "  --report            convert: print the error that the types give each layer, on the first call's inputs\n"
    "  --code              inspect: print the bytecode\n"
    "  --namespace NAME    convert: that of the header; without it `generated`\n"
    "  --calls N           run, profile: call N times on one instance; without it once, or 10 times to profile\n"
    "  --budget N          run, profile: fail a call after N instructions\n"
    "  --save FOLDER       run: write the last call's outputs there, as output0.npy, output1.npy, ...\n"
    "  --trace FILE        profile: write the last call there, as a Chrome trace\n";

constexpr std::int64_t largest = 1'000'000'000'000;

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
    return word ? examples::read_number<std::int64_t>(*word, 1, largest) : fallback;
  }
};

void require(const wick::Status& status) {
  if (!status) throw std::runtime_error{status.message()};
}

std::string start_of(const std::string& path) {
  std::string start(6, '\0');
  std::ifstream{path, std::ios::binary}.read(start.data(), std::ssize(start));
  return start;
}

/// The name counts too, so that a damaged program is reported as one.
bool is_program(const std::string& path) { return start_of(path).starts_with("\x89WICK") || path.ends_with(".wick"); }

std::vector<wick::Tensor> read_arrays(std::span<const std::string> paths) {
  std::vector<wick::Tensor> arrays;
  for (const std::string& path : paths) arrays.push_back(wick::load_npy(path));
  return arrays;
}

wick::Imported import_file(const Arguments& arguments) {
  wick::ImportOptions options;
  if (arguments.option("--default-bound")) options.default_bound = arguments.count("--default-bound", 0);
  std::istringstream bounds{arguments.option("--bounds").value_or("")};
  for (std::string bound; std::getline(bounds >> std::ws, bound, ',');) {
    const std::size_t sign = bound.rfind('=');
    if (sign == 0 || sign > wick::Dimension::max_name) throw UsageError{"a bound is NAME=N, not " + bound};
    wick::Dimension& size =
        options.bounds.emplace_back(examples::read_number<std::int64_t>(bound.substr(sign + 1), 0, largest));
    bound.copy(size.name, sign);
  }
  const Progress progress{"Importing " + printable(arguments.file)};
  return wick::import_model(arguments.file, options);
}

/// Those of the examples, or without any the file's.
std::vector<wick::Spec> specs_for(const wick::Imported& net, const std::string& method,
                                  const std::vector<wick::Tensor>& examples) {
  std::vector<wick::Spec> specs;
  wick::detail::importer::add_specs(specs, examples);
  return examples.empty() ? net.input_specs(method) : specs;
}

wick::WeightType weight_type(const std::string& name) {
  using enum wick::WeightType;
  for (const wick::WeightType type : {f32, f16, bf16, i8, i4})
    if (name == wick::detail::name_of(type)) return type;
  throw UsageError{"the weights are f32, f16, bf16, i8 or i4, not " + name};
}

wick::ActivationType activation_type(const std::string& name) {
  if (name != "f32" && name != "i8") throw UsageError{"the activations are f32 or i8, not " + name};
  return name == "i8" ? wick::ActivationType::i8 : wick::ActivationType::f32;
}

wick::CompileOptions compile_options(const Arguments& arguments) {
  wick::CompileOptions options{.weights = weight_type(arguments.option("--weights").value_or("f32")),
                               .activations = activation_type(arguments.option("--activations").value_or("f32"))};
  std::istringstream layers{arguments.option("--layers").value_or("")};
  for (std::string layer; std::getline(layers >> std::ws, layer, ',');) {
    const std::size_t sign = layer.rfind('=');
    if (sign == 0 || sign == std::string::npos) throw UsageError{"a choice of --layers is PATH=TYPE, not " + layer};
    const std::string types = layer.substr(sign + 1);
    const std::size_t colon = types.find(':');
    wick::LayerPrecision choice{layer.substr(0, sign), weight_type(types.substr(0, colon))};
    if (colon != std::string::npos) choice.activations = activation_type(types.substr(colon + 1));
    else if (wick::detail::has_blocks(choice.weights)) choice.activations = options.activations;
    options.layers.push_back(choice);
  }
  return options;
}

/// The examples, call by call.
std::vector<std::vector<wick::Tensor>> calls_in(const std::vector<wick::Tensor>& examples, std::size_t inputs) {
  if (inputs == 0 || examples.size() % inputs != 0)
    throw UsageError{"each call to calibrate on needs " + std::to_string(inputs) + " inputs"};
  std::vector<std::vector<wick::Tensor>> calls(examples.size() / inputs);
  for (std::size_t at = 0; at < examples.size(); ++at) calls[at / inputs].push_back(examples[at]);
  return calls;
}

/// A saved program, or an exported model compiled for the examples.
wick::Program program_for(const Arguments& arguments, const std::vector<wick::Tensor>& examples = {}) {
  if (is_program(arguments.file)) {
    for (const std::string name : {"--bounds", "--default-bound", "--weights", "--activations", "--layers"})
      if (arguments.option(name)) throw UsageError{"a .wick file is compiled already, so it takes no " + name};
    const wick::Result<wick::Program> program = wick::Program::load(arguments.file);
    require(program.status());
    return *program;
  }
  wick::CompileOptions options = compile_options(arguments);
  const bool calibrates = arguments.option("--calibrate").has_value();
  const bool reports = arguments.option("--report").has_value();
  if ((calibrates || reports) && examples.empty()) throw UsageError{"--calibrate and --report need inputs"};
  const wick::Imported net = import_file(arguments);
  const std::string method = arguments.option("--method").value_or("forward");
  const auto calls = calibrates ? calls_in(examples, std::min(examples.size(), net.input_names(method).size()))
                                : std::vector<std::vector<wick::Tensor>>{examples};
  const Progress progress{"Compiling"};
  const wick::Graph graph = wick::detail::importer::trace_method(net, method, specs_for(net, method, calls[0]));
  if (calibrates) options.calibration = wick::calibrate(net, graph, calls);
  if (reports)
    for (const wick::LayerError& layer : wick::layer_errors(net, graph, calls[0], options))
      std::cout << printable((std::ostringstream{} << layer).str()) << '\n';
  return wick::compile(net, graph, options);
}

wick::Method method_of(const wick::Program& program, const std::optional<std::string>& name) {
  if (!name && program.methods().size() == 1) return program.methods()[0];
  const wick::Result<wick::Method> method = program.method(name.value_or("forward"));
  require(method.status());
  return *method;
}

/// An instance, with the method and the inputs that the arguments name.
struct Call {
  std::vector<wick::Tensor> tensors;
  wick::Program program;
  wick::Method method;
  wick::Instance instance;
  std::vector<wick::View> inputs;

  explicit Call(const Arguments& arguments)
      : tensors{read_arrays(arguments.inputs)},
        program{program_for(arguments, tensors)},
        method{method_of(program, arguments.option("--method"))},
        instance{program, {.instruction_budget = static_cast<std::uint64_t>(arguments.count("--budget", 0))}} {
    for (const wick::Tensor& tensor : tensors) inputs.push_back(tensor.view());
  }
};

void show(const Arguments& arguments) {
  const std::string& path = arguments.file;
  if (arguments.option("--code")) {
    const wick::Program program = program_for(arguments);
    const std::optional<std::string> name = arguments.option("--method");
    std::cout << printable(name ? disassemble(method_of(program, name)) : disassemble(program), /*keep_lines=*/true);
  } else if (is_program(path)) {
    const wick::Program program = program_for(arguments);
    inspect::describe(program, std::filesystem::file_size(path));
  } else if (start_of(path) == "\x93NUMPY") {
    const wick::Tensor array = wick::load_npy(path);
    std::cout << inspect::text_of({array.dtype(), array.shape()}) << '\n' << array << '\n';
  } else if (!std::filesystem::is_directory(path) && wick::detail::importer::holds_model(path)) {
    inspect::describe(import_file(arguments));
  } else {
    inspect::describe(wick::Checkpoint::open(path));
  }
}

void convert(const Arguments& arguments) {
  if (arguments.inputs.empty()) throw UsageError{"convert needs the file to write"};
  if (is_program(arguments.file)) throw UsageError{"convert takes a .pt2, ONNX or .ptl file"};
  std::filesystem::path target = arguments.inputs[0];
  const std::vector<wick::Tensor> examples = read_arrays(std::span{arguments.inputs}.subspan(1));
  if (target.extension() == ".wick") {
    if (arguments.option("--namespace")) throw UsageError{"only a header takes --namespace"};
    const wick::Program program = program_for(arguments, examples);
    const Progress progress{"Saving"};
    program.save(target);
  } else if (target.extension() == ".hpp" || target.extension() == ".h") {
    for (const std::string name : {"--method", "--weights", "--activations", "--layers", "--calibrate", "--report"})
      if (arguments.option(name)) throw UsageError{"a header takes no " + name};
    const wick::Imported net = import_file(arguments);
    const Progress progress{"Writing C++"};
    const std::string header =
        to_cpp(net, specs_for(net, "forward", examples), arguments.option("--namespace").value_or("generated"));
    const std::filesystem::path weights = std::filesystem::path{target}.replace_extension(".safetensors");
    wick::save_weights(net, weights);
    require(wick::detail::try_write_file(target, {header}));
    std::cout << "Wrote " << printable(weights.string()) << '\n';
  } else {
    throw UsageError{"convert writes a .wick or an .hpp file, not " + target.string()};
  }
  std::cout << "Wrote " << printable(target.string()) << '\n';
}

void run(const Arguments& arguments) {
  const std::int64_t calls = arguments.count("--calls", 1);
  Call call{arguments};
  {
    const Progress progress{"Running"};
    for (std::int64_t done = 0; done < calls; ++done) require(call.instance.invoke(call.method, call.inputs));
  }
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
  {
    const Progress progress{"Profiling"};
    for (std::int64_t done = 0; done < calls; ++done) {
      call.instance.reset();
      require(profiler.invoke(call.method, call.inputs));
    }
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
    constexpr std::string_view common[] = {"--method",  "--bounds",      "--default-bound",
                                           "--weights", "--activations", "--layers"};
    constexpr std::string_view flags[] = {"--code", "--calibrate", "--report"};
    if (std::ranges::count(command.options, option) + std::ranges::count(common, option) == 0)
      throw UsageError{name + " has no option " + option};
    if (std::ranges::count(flags, option) == 0 && ++word == words.end()) throw UsageError{option + " needs a value"};
    if (!arguments.options.emplace(option, *word).second) throw UsageError{option + " is given twice"};
  }
  if (arguments.file.empty()) throw UsageError{name + " needs a file"};
  if (!command.takes_inputs && !arguments.inputs.empty()) throw UsageError{name + " takes only one file"};
  return arguments;
}

void obey(std::span<const std::string> words) {
  const Command commands[] = {{"inspect", show, {"--code"}},
                              {"convert", convert, {"--namespace", "--calibrate", "--report"}, true},
                              {"run", run, {"--calls", "--budget", "--save"}, true},
                              {"profile", profile, {"--calls", "--budget", "--trace"}, true}};
  if (words.empty()) throw UsageError{"a command is needed"};
  if (std::ranges::count(words, "--help") + std::ranges::count(words, "-h") > 0) {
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
    std::cerr << "wick: " << printable(error.what()) << '\n' << usage;
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "wick: " << printable(error.what(), /*keep_lines=*/true) << '\n';
    if (std::string_view{error.what()}.find("default_bound") != std::string_view::npos)
      std::cerr << "Here, that is --bounds NAME=N or --default-bound N.\n";
    return 1;
  }
}
