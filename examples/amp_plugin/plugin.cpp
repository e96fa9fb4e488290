// An LV2 plug-in that plays .nam files. The host's worker thread loads and frees them, and the audio thread only plays.
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <string_view>

#include <lv2/atom/forge.h>
#include <lv2/atom/util.h>
#include <lv2/core/lv2.h>
#include <lv2/core/lv2_util.h>
#include <lv2/log/logger.h>
#include <lv2/patch/patch.h>
#include <lv2/state/state.h>
#include <lv2/worker/worker.h>

#include "amplifier.hpp"
#include "ports.hpp"

namespace amp {
namespace {

using Features = const LV2_Feature* const*;

/// Null if the host lacks the feature.
template <class T>
T* feature(Features features, const char* uri) {
  return static_cast<T*>(lv2_features_data(features, uri));
}

/// Takes a path that the host has allocated.
std::string take_path(char* path, Features features) {
  const auto release = [host = feature<LV2_State_Free_Path>(features, LV2_STATE__freePath)](char* text) {
    if (host) host->free_path(host->handle, text);
    else std::free(text);
  };
  const std::unique_ptr<char, decltype(release)> owner{path, release};
  return path ? path : "";
}

/// The text of an atom's body, which a faulty host may have left unterminated.
std::string text_of(const void* body, std::size_t size) {
  const std::string_view text{static_cast<const char*>(body), size};
  return std::string{text.substr(0, text.find('\0'))};
}

class Plugin {
 public:
  Plugin(double sample_rate, Features features)
      : sample_rate_{sample_rate},
        map_{feature<LV2_URID_Map>(features, LV2_URID__map)},
        worker_{feature<LV2_Worker_Schedule>(features, LV2_WORKER__schedule)} {
    lv2_log_logger_init(&logger_, map_, map_ ? feature<LV2_Log_Log>(features, LV2_LOG__log) : nullptr);
    if (map_) lv2_atom_forge_init(&forge_, map_);
    // The only way in for a host without atoms or state, such as lv2apply.
    if (const char* const path = std::getenv("WICK_AMP_MODEL"); path && *path) load_now(path);
  }

  // The audio thread calls these. They never allocate, lock or log.

  void connect(Port port, void* data) noexcept {
    switch (port) {
      case Port::in: in_ = static_cast<const float*>(data); break;
      case Port::out: out_ = static_cast<float*>(data); break;
      case Port::lite: lite_ = static_cast<const float*>(data); break;
      case Port::control: control_ = static_cast<const LV2_Atom_Sequence*>(data); break;
      case Port::notify: notify_ = static_cast<LV2_Atom_Sequence*>(data); break;
    }
  }

  void run(std::uint32_t samples) noexcept {
    if (map_ && control_) {
      LV2_ATOM_SEQUENCE_FOREACH(control_, event) { receive(event->body); }
    }
    if (map_ && notify_) notify();
    if (Amplifier* const amplifier = rack_.playing()) amplifier->play({in_, samples}, out_, *lite_ > 0);
    else if (in_ != out_) std::copy_n(in_, samples, out_);
  }

  LV2_Worker_Status swap(const void* message) noexcept {
    Rack::Ticket ticket;
    std::memcpy(&ticket, message, sizeof ticket);
    rack_.select(ticket);
    owes_path_ = true;
    // If the queue is full, the next job frees the old amplifier.
    const char collect = 0;
    return worker_->schedule_work(worker_->handle, sizeof collect, &collect);
  }

  // Other threads call these.

  void activate() noexcept {
    if (Amplifier* const amplifier = rack_.playing()) amplifier->rewind();
  }

  /// Every job frees old amplifiers. One that holds an atom also loads the file that it names.
  LV2_Worker_Status work(LV2_Worker_Respond_Function respond, LV2_Worker_Respond_Handle handle, std::uint32_t size,
                         const void* message) {
    rack_.collect();
    LV2_Atom atom;
    if (size < sizeof atom) return LV2_WORKER_SUCCESS;
    std::memcpy(&atom, message, sizeof atom);
    if (atom.type != forge_.Path) {
      lv2_log_error(&logger_, "wick amp: the model must be set to an atom:Path\n");
      return LV2_WORKER_ERR_UNKNOWN;
    }
    const auto ticket = load(text_of(static_cast<const char*>(message) + sizeof atom, size - sizeof atom));
    return ticket ? respond(handle, sizeof *ticket, &*ticket) : LV2_WORKER_ERR_UNKNOWN;
  }

  LV2_State_Status save(LV2_State_Store_Function store, LV2_State_Handle handle, Features features) {
    if (!map_) return LV2_STATE_ERR_NO_FEATURE;
    std::string path = rack_.path();
    if (path.empty()) return LV2_STATE_SUCCESS;
    if (const auto* const paths = feature<LV2_State_Map_Path>(features, LV2_STATE__mapPath))
      path = take_path(paths->abstract_path(paths->handle, path.c_str()), features);
    return store(handle, model_, path.c_str(), path.size() + 1, forge_.Path, LV2_STATE_IS_POD | LV2_STATE_IS_PORTABLE);
  }

  /// The host does not call `run` meanwhile.
  LV2_State_Status restore(LV2_State_Retrieve_Function retrieve, LV2_State_Handle handle, Features features) {
    if (!map_) return LV2_STATE_ERR_NO_FEATURE;
    std::size_t size = 0;
    std::uint32_t type = 0, flags = 0;
    const void* const value = retrieve(handle, model_, &size, &type, &flags);
    if (!value) return LV2_STATE_SUCCESS;
    if (type != forge_.Path) return LV2_STATE_ERR_BAD_TYPE;
    std::string path = text_of(value, size);
    if (const auto* const paths = feature<LV2_State_Map_Path>(features, LV2_STATE__mapPath))
      path = take_path(paths->absolute_path(paths->handle, path.c_str()), features);
    return load_now(path) ? LV2_STATE_SUCCESS : LV2_STATE_ERR_UNKNOWN;
  }

 private:
  LV2_URID urid(const char* uri) const { return map_ ? map_->map(map_->handle, uri) : 0; }

  std::optional<Rack::Ticket> load(const std::string& path) {
    try {
      Amplifier amplifier{path};
      if (amplifier.sample_rate() != sample_rate_)
        lv2_log_warning(&logger_,
                        "wick amp: %s was captured at %g Hz, but the host runs at %g Hz. It plays without resampling, "
                        "so its tone is wrong: change the host's sample rate\n",
                        path.c_str(), amplifier.sample_rate(), sample_rate_);
      return rack_.add(std::move(amplifier));
    } catch (const std::exception& error) {
      lv2_log_error(&logger_, "wick amp: %s\n", error.what());
      return {};
    }
  }

  bool load_now(const std::string& path) {
    const auto ticket = load(path);
    if (!ticket) return false;
    rack_.select(*ticket);
    rack_.collect();
    owes_path_ = true;
    return true;
  }

  void receive(const LV2_Atom& message) noexcept {
    if (!lv2_atom_forge_is_object_type(&forge_, message.type)) return;
    const auto* const object = reinterpret_cast<const LV2_Atom_Object*>(&message);
    if (object->body.otype == patch_get_) owes_path_ = true;
    if (object->body.otype != patch_set_ || !worker_) return;
    const LV2_Atom *property = nullptr, *value = nullptr;
    lv2_atom_object_get(object, patch_property_, &property, patch_value_, &value, 0);
    if (value && property && property->type == forge_.URID &&
        reinterpret_cast<const LV2_Atom_URID*>(property)->body == model_)
      worker_->schedule_work(worker_->handle, lv2_atom_total_size(value), value);
  }

  /// Tells the host which file plays, when that has changed or it has asked.
  void notify() noexcept {
    lv2_atom_forge_set_buffer(&forge_, reinterpret_cast<std::uint8_t*>(notify_), notify_->atom.size);
    LV2_Atom_Forge_Frame sequence, object;
    if (!lv2_atom_forge_sequence_head(&forge_, &sequence, 0)) return;
    const Amplifier* const amplifier = rack_.playing();
    constexpr std::size_t envelope = 80;  // The bytes of the event, the object, two keys and padding.
    if (owes_path_ && amplifier && forge_.offset + envelope + amplifier->path().size() <= forge_.size) {
      lv2_atom_forge_frame_time(&forge_, 0);
      lv2_atom_forge_object(&forge_, &object, 0, patch_set_);
      lv2_atom_forge_key(&forge_, patch_property_);
      lv2_atom_forge_urid(&forge_, model_);
      lv2_atom_forge_key(&forge_, patch_value_);
      lv2_atom_forge_path(&forge_, amplifier->path().c_str(), static_cast<std::uint32_t>(amplifier->path().size()));
      lv2_atom_forge_pop(&forge_, &object);
      owes_path_ = false;
    }
    lv2_atom_forge_pop(&forge_, &sequence);
  }

  double sample_rate_;
  LV2_URID_Map* map_;
  const LV2_Worker_Schedule* worker_;
  LV2_Log_Logger logger_{};
  LV2_Atom_Forge forge_{};
  LV2_URID model_ = urid(model_uri);
  LV2_URID patch_get_ = urid(LV2_PATCH__Get);
  LV2_URID patch_set_ = urid(LV2_PATCH__Set);
  LV2_URID patch_property_ = urid(LV2_PATCH__property);
  LV2_URID patch_value_ = urid(LV2_PATCH__value);

  const float* in_ = nullptr;
  float* out_ = nullptr;
  const float* lite_ = nullptr;
  const LV2_Atom_Sequence* control_ = nullptr;
  LV2_Atom_Sequence* notify_ = nullptr;

  Rack rack_;
  bool owes_path_ = false;
};

Plugin& self(LV2_Handle handle) { return *static_cast<Plugin*>(handle); }

/// No exception may reach the host, which is written in C.
template <class Result>
Result or_else(Result failure, const auto& call) noexcept {
  try {
    return call();
  } catch (const std::exception&) {
    return failure;
  }
}

constexpr LV2_Worker_Interface worker_interface{
    [](LV2_Handle plugin, auto... arguments) {
      return or_else(LV2_WORKER_ERR_UNKNOWN, [&] { return self(plugin).work(arguments...); });
    },
    [](LV2_Handle plugin, std::uint32_t, const void* message) { return self(plugin).swap(message); },
    nullptr,
};

constexpr LV2_State_Interface state_interface{
    [](LV2_Handle plugin, LV2_State_Store_Function store, LV2_State_Handle state, std::uint32_t, Features features) {
      return or_else(LV2_STATE_ERR_UNKNOWN, [&] { return self(plugin).save(store, state, features); });
    },
    [](LV2_Handle plugin, LV2_State_Retrieve_Function get, LV2_State_Handle state, std::uint32_t, Features features) {
      return or_else(LV2_STATE_ERR_UNKNOWN, [&] { return self(plugin).restore(get, state, features); });
    },
};

constexpr LV2_Descriptor descriptor{
    .URI = plugin_uri,
    .instantiate =
        [](const LV2_Descriptor*, double sample_rate, const char*, Features features) {
          return or_else<LV2_Handle>(nullptr, [&] { return new Plugin{sample_rate, features}; });
        },
    .connect_port = [](LV2_Handle plugin, std::uint32_t port, void* data) { self(plugin).connect(Port{port}, data); },
    .activate = [](LV2_Handle plugin) { self(plugin).activate(); },
    .run = [](LV2_Handle plugin, std::uint32_t samples) { self(plugin).run(samples); },
    .deactivate = nullptr,
    .cleanup = [](LV2_Handle plugin) { delete &self(plugin); },
    .extension_data = [](const char* uri) -> const void* {
      if (uri == std::string_view{LV2_WORKER__interface}) return &worker_interface;
      return uri == std::string_view{LV2_STATE__interface} ? &state_interface : nullptr;
    },
};

}  // namespace
}  // namespace amp

LV2_SYMBOL_EXPORT const LV2_Descriptor* lv2_descriptor(std::uint32_t index) {
  return index == 0 ? &amp::descriptor : nullptr;
}
