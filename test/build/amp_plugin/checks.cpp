// Drives the amplifier plug-in as a host with a worker would, and holds it to Neural Amp Modeler's own results.
#include <fstream>

#include <dlfcn.h>

#include "../../../examples/amp_plugin/nam.hpp"
#include "../../../examples/support.hpp"
#include "host.hpp"
#include "plain.hpp"

namespace {

using namespace amp;
using namespace amp::test;

constexpr const char* usage =
    "amp_plugin PLUGIN FOLDER SCRATCH\n"
    "  PLUGIN   the path of amp.so\n"
    "  FOLDER   holds the .nam files, input.npy and the expected outputs\n"
    "  SCRATCH  a folder to write files in\n";

void compare(const Signal& actual, const Signal& expected, const std::string& what) {
  require(!actual.empty() && actual.size() == expected.size(), what + " has the right length");
  for (std::size_t index = 0; index < actual.size(); ++index)
    if (!(std::abs(actual[index] - expected[index]) <= 5e-5f))
      throw std::runtime_error{what + " gives " + std::to_string(actual[index]) + " for sample " +
                               std::to_string(index) + ", not " + std::to_string(expected[index])};
}

struct Checks {
  const LV2_Descriptor& plugin;
  std::string folder, scratch;
  Signal dry = signal("input");
  Host host{plugin};

  Signal signal(const std::string& name) const {
    const wick::Tensor tensor = wick::load_npy(folder + name + ".npy");
    const std::span<const float> samples = tensor.span<float>();
    return {samples.begin(), samples.end()};
  }
  std::string text(const std::string& name) const {
    std::ifstream file{folder + name + ".nam"};
    return {std::istreambuf_iterator<char>{file}, {}};
  }
  std::string write(const std::string& content) const {
    std::ofstream{scratch + "model.nam"} << content;
    return scratch + "model.nam";
  }

  void swap_to(const std::string& path) {
    const bool had_model = !host.announced.empty();
    host.announced.clear();
    host.load(path, dry);
    require(host.log.empty() && host.announced == path, path + " loads and is announced. " + host.log);
    const long frees = host.worker_counts.frees;
    host.work().get();
    require(!had_model || host.worker_counts.frees > frees, "the worker frees the old model");
  }

  void block_lengths(const std::string& file, const std::string& name) {
    const Signal expected = signal(name);
    swap_to(folder + file + ".nam");
    compare(host.play(dry), expected, name + " after a swap");
    for (const std::size_t length : {1U, 2U, 3U, 16U, 37U, 255U, 256U, 257U, 1000U, 4096U, 8192U}) {
      host.activate();
      compare(host.play(dry, [=] { return length; }), expected, name + " in blocks of " + std::to_string(length));
    }
    // From 1 to 4,096. Each octave is as likely as any other, so that short blocks are common.
    std::mt19937 random{1};
    const auto any_length = [&] {
      return static_cast<std::size_t>(std::lround(std::exp2(std::uniform_real_distribution{0.0, 12.0}(random))));
    };
    for (int round = 0; round < 3; ++round) {
      host.activate();
      compare(host.play(dry, any_length), expected, name + " in random blocks");
    }
  }

  void published_models() {
    compare(host.play(dry), dry, "no model");
    for (const char* name : {"wavenet_a1_standard", "lstm", "A2"}) block_lengths(name, name);
    host.lite = 1;
    block_lengths("A2", "A2_lite");
    host.lite = 0;
    compare(host.play(dry), signal("A2"), "a switch to full");
    host.lite = 1;
    compare(host.play(dry), signal("A2_lite"), "a switch back to lite");
    host.lite = 0;
    host.activate();
    compare(host.load(folder + "lstm.nam", dry), signal("A2"), "the old model during a load");
    host.work().get();
    host.play({std::numeric_limits<float>::quiet_NaN()});
    compare(host.play(dry), signal("lstm"), "lstm after a NaN");
    swap_to(write("\xEF\xBB\xBF" + text("lstm")));
    compare(host.play(dry), signal("lstm"), "a file with a byte order mark");
  }

  void other_models() {
    // Loud enough to reach every piece of an activation, after silence for a warm-up.
    Signal loud(500);
    for (std::size_t time = 0; time < loud.size(); ++time) loud[time] = 6 * std::sin(static_cast<float>(time) / 7);
    Row padded(24'000);
    padded.insert(padded.end(), loud.begin(), loud.end());
    const auto check = [&](const PlainModel& model) {
      swap_to(write(model.file.dump()));
      Signal expected(loud.size());
      std::transform(model.output.end() - std::ssize(loud), model.output.end(), expected.begin(),
                     [](double sample) { return static_cast<float>(sample); });
      compare(host.play(loud), expected, model.file["config"].dump());
    };
    check(plain_lstm(padded));
    const std::pair<nlohmann::json, std::function<double(double)>> activations[] = {
        {"Tanh", [](double x) { return std::tanh(x); }},
        {"Hardtanh", [](double x) { return std::clamp(x, -1.0, 1.0); }},
        {"ReLU", [](double x) { return std::max(x, 0.0); }},
        {"LeakyReLU", [](double x) { return std::max(x, x / 100); }},
        {{{"type", "PReLU"}, {"negative_slope", 0.25}}, [](double x) { return std::max(x, x / 4); }},
        {"Sigmoid", logistic},
        {"SiLU", [](double x) { return x * logistic(x); }},
        {"Hardswish", [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }},
        {"Softsign", [](double x) { return x / (1 + std::abs(x)); }},
    };
    for (const auto& [name, function] : activations)
      for (const bool gated : {false, true}) check(plain_wavenet(padded, name, function, gated));
  }

  /// The log names the fault, and the old model plays on across the attempt without a break.
  void refused(const std::string& path, const std::string& words, const char* type = LV2_ATOM__Path) {
    host.activate();
    const auto middle = dry.begin() + std::ssize(dry) / 2;
    Signal wet = host.load(path, {dry.begin(), middle}, type);
    std::ranges::copy(host.play({middle, dry.end()}), std::back_inserter(wet));
    std::cout << host.log;
    require(std::exchange(host.log, {}).find(words) != std::string::npos, "the log says: " + words);
    compare(wet, signal("lstm"), "the old model after \"" + words + '"');
  }
  void refused_edit(const std::string& name, const std::string& place, const nlohmann::json& value,
                    const std::string& words) {
    nlohmann::json file = nlohmann::json::parse(text(name));
    file[nlohmann::json::json_pointer{place}] = value;
    refused(write(file.dump()), words);
  }

  void bad_files() {
    swap_to(folder + "lstm.nam");
    refused(scratch + "absent.nam", "absent.nam: the file cannot be read");
    refused(scratch, "cannot be read");
    refused(folder + "A2.nam", "must be set to an atom:Path", LV2_ATOM__String);
    refused(folder + "input.npy", "not valid JSON");
    refused(write(""), "not valid JSON");
    refused(write(text("A2").substr(0, 100'000)), "not valid JSON");
    refused(write("\xFF\xFE" + text("lstm")), "not valid JSON");
    refused(write(std::string(100'000, '[') + std::string(100'000, ']')), "must be an object, not array");
    std::filesystem::resize_file(write(""), 65 << 20);
    refused(scratch + "model.nam", "too large");

    refused_edit("lstm", "/architecture", "ConvNet", "architecture is \"ConvNet\", which is not supported");
    refused_edit("lstm", "/version", "0.8.0", "version is \"0.8.0\"");
    refused_edit("lstm", "/weights/-", 1, "weights has 71 numbers, but the network needs 70");
    refused_edit("lstm", "/weights", {1, 2}, "weights has 2 numbers, but the network needs more");
    refused_edit("lstm", "/weights/3", 1e300, "weights[3] must be a float");
    refused_edit("lstm", "/weights/3", nullptr, "weights[3] is missing");
    refused_edit("lstm", "/sample_rate", 1e12, "sample_rate is");
    refused_edit("lstm", "/config/input_size", 2, "input_size is 2");
    refused_edit("lstm", "/config/hidden_size", 1ULL << 63, "hidden_size must be a whole number from 1 to");
    refused_edit("lstm", "/config/num_layers", -1, "num_layers must be a whole number from 1 to");

    const std::string standard = "wavenet_a1_standard", stack = "/config/layers/0/";
    refused_edit(standard, stack + "channels", 2'000'000'000, "channels must be a whole number");
    refused_edit(standard, stack + "dilations/0", 200'000, "too long a receptive field");
    refused_edit(standard, stack + "activation", "Fasttanh", "activation is \"Fasttanh\"");
    refused_edit(standard, stack + "reverb", true, "unknown field \"reverb\"");
    refused_edit(standard, "/config/head/channels", 8, "config.head is not supported");
    refused_edit(standard, "/config/condition_dsp/version", "0.7.0", "condition_dsp is not supported");
    refused_edit(standard, "/weights", std::vector<double>(13'802, 1e30), "overflows on silence");

    const std::string lite = "/config/submodels/0/model" + stack;
    refused_edit("A2", lite + "conv_pre_film/active", true, "conv_pre_film is not supported");
    refused_edit("A2", lite + "gating_mode/2", "blended", "gating_mode[2] is \"blended\"");
    refused_edit("A2", lite + "groups_input", 3, "groups_input is 3");
    refused_edit("A2", lite + "kernel_sizes/-", 3, "kernel_sizes has 24 items, but must have 23");
  }

  void state_and_sample_rate() {
    swap_to(folder + "A2.nam");
    Host::Saved saved = host.save();
    Host other{plugin, 44'100};
    require(other.restore(saved), "the state is restored");
    require(other.log.find("captured at 48000 Hz, but the host runs at 44100 Hz") != std::string::npos,
            "the log names both sample rates");
    saved.value = scratch + "absent.nam";
    require(!other.restore(saved), "a state whose file is gone is refused");
    compare(other.play(dry), signal("A2"), "a restored state");
  }

  void real_time() const {
    const Counts &audio = host.audio_counts, &worker = host.worker_counts;
    for (const auto& [name, counts] : {std::pair{"audio", audio}, std::pair{"worker", worker}})
      std::cout << name << " thread: " << counts.allocations << " allocations, " << counts.frees << " frees, "
                << counts.locks << " locks\n";
    require(worker.allocations > 0 && worker.frees > 0 && worker.locks > 0, "the counters see inside the plug-in");
    require(audio.allocations + audio.frees + audio.locks == 0, "the audio thread neither allocates nor locks");
  }
};

void check_all(const std::vector<std::string>& arguments) {
  const std::string folder = arguments[1] + '/';
  examples::save_if_asked(nam::compile(folder + "A2.nam", 4096),
                          {wick::load_npy(folder + "input.npy").slice(0, 0, 100).reshape({1, 1, -1})});
  void* const library = dlopen(arguments[0].c_str(), RTLD_NOW);
  if (!library) throw std::runtime_error{dlerror()};
  const auto descriptor = reinterpret_cast<LV2_Descriptor_Function>(dlsym(library, "lv2_descriptor"));
  require(descriptor != nullptr, "the library is a plug-in");
  Checks checks{*descriptor(0), folder, arguments[2] + '/'};
  checks.published_models();
  checks.other_models();
  checks.bad_files();
  checks.state_and_sample_rate();
  checks.real_time();
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 3, 3, usage, check_all); }
