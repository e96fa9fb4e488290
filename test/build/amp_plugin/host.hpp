// A small LV2 host for the amplifier, with a worker, a log and state. It counts what each thread does in the plug-in.
#pragma once

#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <functional>
#include <future>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <lv2/atom/forge.h>
#include <lv2/atom/util.h>
#include <lv2/log/log.h>
#include <lv2/patch/patch.h>
#include <lv2/state/state.h>
#include <lv2/worker/worker.h>

#include "../../../examples/amp_plugin/ports.hpp"
#include "counting.hpp"

namespace amp::test {

using Signal = std::vector<float>;

inline void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error{"this does not hold: " + what};
}

/// Holds one message between two threads, without a lock.
struct Mailbox {
  std::array<char, 8192> bytes{};
  std::atomic<std::uint32_t> size = 0;

  static LV2_Worker_Status post(void* handle, std::uint32_t count, const void* data) {
    Mailbox& box = *static_cast<Mailbox*>(handle);
    if (box.size != 0 || count > box.bytes.size()) return LV2_WORKER_ERR_NO_SPACE;
    std::memcpy(box.bytes.data(), data, count);
    box.size = count;
    return LV2_WORKER_SUCCESS;
  }
};

class Host {
 public:
  Counts audio_counts, worker_counts;
  std::string log;
  std::string announced;  ///< The last path that the plug-in has sent.
  float lite = 0;

  explicit Host(const LV2_Descriptor& descriptor, double sample_rate = 48'000) : lv2_{descriptor} {
    lv2_atom_forge_init(&forge_, &map_);
    const LV2_Feature map{LV2_URID__map, &map_}, schedule{LV2_WORKER__schedule, &schedule_}, logs{LV2_LOG__log, &log_};
    const LV2_Feature* const features[] = {&map, &schedule, &logs, nullptr};
    plugin_ = lv2_.instantiate(&lv2_, sample_rate, "", features);
    require(plugin_ != nullptr, "the plug-in starts");
    connect(Port::lite, &lite);
    connect(Port::control, control_.data());
    connect(Port::notify, notify_.data());
    write_control([] {});
    activate();
  }
  ~Host() { lv2_.cleanup(plugin_); }

  void activate() { lv2_.activate(plugin_); }

  /// Plays in place, in blocks of the lengths that `next_length` gives. The thread is new, so that it has not yet
  /// touched any thread_local.
  Signal play(Signal signal, const std::function<std::size_t()>& next_length = [] { return std::size_t{64}; }) {
    std::async(std::launch::async, [&] {
      for (std::size_t start = 0, length = 0; start < signal.size(); start += length) {
        length = std::min(next_length(), signal.size() - start);
        cycle(&signal[start], length);
      }
    }).get();
    return signal;
  }

  /// Asks for a file. It goes on playing `signal` on one thread while another does the work, and gives all that the
  /// plug-in played before the swap.
  Signal load(const std::string& path, const Signal& signal = {}, const char* type = LV2_ATOM__Path) {
    write_control([&] {
      LV2_Atom_Forge_Frame object;
      lv2_atom_forge_frame_time(&forge_, 0);
      lv2_atom_forge_object(&forge_, &object, 0, urid(LV2_PATCH__Set));
      lv2_atom_forge_key(&forge_, urid(LV2_PATCH__property));
      lv2_atom_forge_urid(&forge_, urid(model_uri));
      lv2_atom_forge_key(&forge_, urid(LV2_PATCH__value));
      lv2_atom_forge_typed_string(&forge_, urid(type), path.c_str(), static_cast<std::uint32_t>(path.size()));
      lv2_atom_forge_pop(&forge_, &object);
    });
    on_audio_thread([&] { cycle(nullptr, 0); });
    require(jobs_.size != 0, "the plug-in hands loading to the worker");
    std::future<void> worker = work();
    Signal played = play(signal);
    worker.get();
    on_audio_thread([&] {
      count_into(&audio_counts);
      if (const std::uint32_t size = replies_.size.exchange(0))
        worker_.work_response(plugin_, size, replies_.bytes.data());
      count_into(nullptr);
      cycle(nullptr, 0);
    });
    return played;
  }

  /// Starts the job that waits, if there is one.
  std::future<void> work() {
    return std::async(std::launch::async, [this] {
      count_into(&worker_counts);
      if (const std::uint32_t size = jobs_.size.exchange(0))
        worker_.work(plugin_, Mailbox::post, &replies_, size, jobs_.bytes.data());
      count_into(nullptr);
    });
  }

  /// The plug-in's one property. URIs are mapped alike in every host.
  struct Saved {
    std::uint32_t key = 0, type = 0;
    std::string value;
  };
  Saved save() {
    const auto store = [](void* to, std::uint32_t key, const void* value, std::size_t size, std::uint32_t type, auto) {
      *static_cast<Saved*>(to) = {key, type, {static_cast<const char*>(value), size}};
      return LV2_STATE_SUCCESS;
    };
    Saved saved;
    require(state_.save(plugin_, store, &saved, 0, no_features) == LV2_STATE_SUCCESS, "the state is saved");
    return saved;
  }
  bool restore(Saved saved) {
    const auto get = [](void* from, std::uint32_t key, std::size_t* size, std::uint32_t* type, auto) -> const void* {
      const Saved& found = *static_cast<Saved*>(from);
      *size = found.value.size();
      *type = found.type;
      return key == found.key ? found.value.data() : nullptr;
    };
    return state_.restore(plugin_, get, &saved, 0, no_features) == LV2_STATE_SUCCESS;
  }

 private:
  static constexpr const LV2_Feature* no_features[] = {nullptr};

  static LV2_URID urid(const char* uri) {
    static std::map<std::string, LV2_URID> known;
    return known.emplace(uri, static_cast<LV2_URID>(known.size() + 1)).first->second;
  }
  static int append(void* host, LV2_URID, const char* format, va_list arguments) {
    char line[2048];
    const int length = std::vsnprintf(line, sizeof line, format, arguments);
    static_cast<Host*>(host)->log += line;
    return length;
  }
  static void on_audio_thread(const std::function<void()>& call) { std::async(std::launch::async, call).get(); }

  void connect(Port port, void* data) { lv2_.connect_port(plugin_, static_cast<std::uint32_t>(port), data); }

  void write_control(const std::function<void()>& events) {
    LV2_Atom_Forge_Frame sequence;
    lv2_atom_forge_set_buffer(&forge_, control_.data(), control_.size());
    lv2_atom_forge_sequence_head(&forge_, &sequence, 0);
    events();
    lv2_atom_forge_pop(&forge_, &sequence);
  }

  void cycle(float* samples, std::size_t length) {
    auto* const notify = reinterpret_cast<LV2_Atom_Sequence*>(notify_.data());
    notify->atom = {static_cast<std::uint32_t>(notify_.size() - sizeof(LV2_Atom)), forge_.Chunk};
    count_into(&audio_counts);
    connect(Port::in, samples);
    connect(Port::out, samples);
    lv2_.run(plugin_, static_cast<std::uint32_t>(length));
    count_into(nullptr);
    write_control([] {});
    LV2_ATOM_SEQUENCE_FOREACH(notify, event) {
      const LV2_Atom* value = nullptr;
      lv2_atom_object_get(reinterpret_cast<const LV2_Atom_Object*>(&event->body), urid(LV2_PATCH__value), &value, 0);
      if (value) announced = reinterpret_cast<const char*>(value + 1);
    }
  }

  const LV2_Descriptor& lv2_;
  const LV2_Worker_Interface& worker_ =
      *static_cast<const LV2_Worker_Interface*>(lv2_.extension_data(LV2_WORKER__interface));
  const LV2_State_Interface& state_ =
      *static_cast<const LV2_State_Interface*>(lv2_.extension_data(LV2_STATE__interface));
  Mailbox jobs_, replies_;
  LV2_URID_Map map_{nullptr, [](void*, const char* uri) { return urid(uri); }};
  LV2_Worker_Schedule schedule_{&jobs_, Mailbox::post};
  LV2_Log_Log log_{this, nullptr, append};
  LV2_Atom_Forge forge_{};
  alignas(8) std::array<std::uint8_t, 8192> control_{}, notify_{};
  LV2_Handle plugin_ = nullptr;
};

}  // namespace amp::test
