// `Intercepted`: a model whose layers of one type pass their calls to adapters, without a change to its struct.
#pragma once

#include <wick/core/scoped.hpp>
#include <wick/nn/containers.hpp>

namespace wick {
namespace detail {

/// A module of adapters, each under the path of its layer.
template <class Adapter>
class Adapters : nn::ModuleDict<Adapter> {
  using Entries = nn::ModuleDict<Adapter>;

 public:
  WICK_MODULE(Adapters, ignore(Adapters));

  using Entries::begin;
  using Entries::contains;
  using Entries::end;
  using Entries::size;
  using Entries::operator[];

  constexpr void wick_add(std::string_view path, const Adapter& adapter) { this->append(path, adapter); }
  constexpr Entries& wick_children() { return *this; }
  constexpr const Entries& wick_children() const { return *this; }
};

/// The type that the adapter's `forward` takes first, or void if that is no module.
template <class Adapter>
constexpr auto find_adapted_type() {
  if constexpr (Module<Adapter> && HasPlainForward<Adapter>) {
    using First = mp::mp_front<mp::mp_push_back<ParametersOf<decltype(&Adapter::forward)>, void>>;
    return std::type_identity<std::conditional_t<Module<First>, First, void>>{};
  } else {
    return std::type_identity<void>{};
  }
}

/// Calls `function(path, layer)` on each module below `model` whose type is exactly `Layer`.
template <class Layer, class Model, class Function>
constexpr void for_each_layer(Model& model, const Function& function) {
  wick::for_each_module(model, [&]<class M>([[maybe_unused]] std::string_view path, [[maybe_unused]] M& module) {
    if constexpr (std::is_same_v<const M, const Layer>) {
      if (!path.empty()) function(path, module);
    }
  });
}

template <class Layer, class Adapter>
struct AdaptedLayer {
  Layer* layer = nullptr;
  Adapter* adapter = nullptr;  ///< Null if the layer has none.
  std::string_view path{};
  bool is_running = false;  ///< The adapter has the call, so its own call of the layer goes through.
};

/// Pairs the layers with the adapters, which are in the order of the tree.
template <class Layer, class Model, class Adapter>
constexpr auto adapted_layers(Model& model, ConstLike<Model, Adapters<Adapter>>& adapters) {
  Pool<AdaptedLayer<ConstLike<Model, Layer>, ConstLike<Model, Adapter>>> layers;
  auto next = adapters.begin();
  for_each_layer<Layer>(model, [&](std::string_view path, auto& layer) {
    layers.push({.layer = &layer});
    if (next == adapters.end() || next->first != path) return;
    layers.back().adapter = &next->second;
    layers.back().path = next->first;
    ++next;
  });
  if (next != adapters.end())
    raise("Intercepted: the layer '", std::string_view{next->first}, "' has an adapter, but has left its place");
  return layers;
}

template <class Layer, class... Parameters>
using LayerResult = decltype(hooked_forward(std::declval<Layer&>(), std::declval<const Parameters&>()...));

/// Passes the calls that have one signature to the adapter of `target`.
template <class Layer, class Adapter, class... Parameters>
struct AdapterRedirect : RedirectOf<LayerResult<Layer, Parameters...>, Parameters...> {
  using Result = LayerResult<Layer, Parameters...>;
  static constexpr std::uint64_t id = type_id<RedirectOf<Result, Parameters...>>;

  AdaptedLayer<Layer, Adapter>* target = nullptr;

  constexpr Result call(const Parameters&... arguments) final {
    const Scoped running{target->is_running, true};
    static_assert(std::is_convertible_v<decltype(call_at({}, *target->adapter, *target->layer, arguments...)), Result>,
                  "an adapter's forward must return what its layer returns");
    return call_at({}, *target->adapter, *target->layer, arguments...);
  }
};

template <class Layer, class Adapter, class... Parameters>
constexpr auto redirect_taking(mp::mp_list<Parameters...>) {
  if constexpr (requires(Layer& layer, Adapter& adapter, const Parameters&... arguments) {
                  adapter.forward(layer, arguments...);
                  layer.forward(arguments...);
                })
    return mp::mp_list<AdapterRedirect<Layer, Adapter, Parameters...>>{};
  else return mp::mp_list<>{};
}

/// One redirect for each number of arguments that both the layer and the adapter take, since some may have defaults.
template <class Layer, class Adapter>
constexpr auto list_redirects() {
  const auto parameters = [] {
    if constexpr (HasPlainForward<Layer>) return ParametersOf<decltype(&Layer::forward)>{};
    else return mp::mp_rest<ParametersOf<decltype(&Adapter::forward)>>{};
  };
  using All = decltype(parameters());
  return []<std::size_t... Count>(std::index_sequence<Count...>) {
    return mp::mp_append<decltype(redirect_taking<Layer, Adapter>(mp::mp_take_c<All, Count>{}))...>{};
  }(std::make_index_sequence<mp::mp_size<All>::value + 1>{});
}

/// Under a trace a copy remembers its slot, and otherwise it shares the elements.
WICK_LAZY constexpr bool is_copy_of(const TensorMember& member, const TensorMember& original) {
  if (content_of(original).is_traced()) return slot_of(member) == slot_of(original);
  return content_of(original).cell && content_of(member).cell.get() == content_of(original).cell.get();
}

template <class Layer, class Adapter, class Redirects = decltype(list_redirects<Layer, Adapter>())>
class InterceptionOf;

template <class Layer, class Adapter, class... Redirects>
class InterceptionOf<Layer, Adapter, mp::mp_list<Redirects...>> final : public Interception, Redirects... {
  static_assert(sizeof...(Redirects) > 0,
                "an adapter's forward must take the layer and then the layer's arguments, and be const if the "
                "Intercepted is");
  using Adapted = AdaptedLayer<Layer, Adapter>;

 public:
  constexpr InterceptionOf(Pool<Adapted> layers, Interception* outer) : layers_{std::move(layers)}, outer_{outer} {}

  constexpr Redirect* redirect(const Callee& callee, std::uint64_t signature) override {
    // The adapters of an outer `Intercepted` go around these.
    if (Redirect* const around = outer_ ? outer_->redirect(callee, signature) : nullptr) return around;
    if (callee.class_id != type_id<std::remove_const_t<Layer>>) return nullptr;
    for (Adapted& adapted : layers_)
      if (adapted.layer == callee.address)
        return adapted.adapter && !adapted.is_running ? redirect_to(adapted, signature) : nullptr;
    if (callee.first_slot && !is_in_adapter()) refuse_copy(*callee.first_slot);
    return nullptr;
  }

  constexpr bool is_in_adapter() const override {
    for (const Adapted& adapted : layers_)
      if (adapted.is_running) return true;
    return outer_ && outer_->is_in_adapter();
  }

 private:
  constexpr Redirect* redirect_to(Adapted& adapted, [[maybe_unused]] std::uint64_t signature) {
    Redirect* found = nullptr;
    [[maybe_unused]] const auto consider = [&]<class Candidate>(Candidate& candidate) {
      if (Candidate::id != signature) return;
      candidate.target = &adapted;
      found = &candidate;
    };
    (consider(static_cast<Redirects&>(*this)), ...);
    if (!found) raise("Intercepted: '", adapted.path, "' is called with arguments that its adapter does not take");
    return found;
  }

  /// Layers are known by their addresses, so a copy would silently run without the adapter.
  constexpr void refuse_copy(const TensorMember& slot) const {
    for (const Adapted& adapted : layers_) {
      SlotFinder finder;
      for_each_child(*adapted.layer, finder);
      if (adapted.adapter && finder.is_found && is_copy_of(slot, *finder.slot))
        raise("Intercepted: the model calls a copy of '", adapted.path, "', which has no adapter: use a reference");
    }
  }

  Pool<Adapted> layers_;
  Interception* outer_;
};

/// Where calls look for an interception. Constant evaluation has no thread-local state, so there the tracer holds it.
template <class M, class... Arguments>
constexpr Interception*& current_interception(const M& module, const Arguments&... arguments) {
  if (!std::is_constant_evaluated()) return context.interception;
  SlotFinder finder;
  for_each_child(module, finder);
  Handler* tracer = finder.is_found ? tracer_of(*finder.slot) : nullptr;
  static_cast<void>((tracer || ... || (tracer = tracer_in(arguments))));
  if (!tracer) raise("Intercepted: static_trace needs a tensor among the members or the arguments");
  return tracer->interception;
}

}  // namespace detail

/// A copy of `Model` in which chosen layers pass their calls to an `Adapter` each.
///
/// An adapter is a module with `forward(const Layer& layer, arguments...)`, whose first parameter says which type of
/// layer it is for. It gives the result in the layer's place, and may call the layer itself.
template <class Model, class Adapter>
class Intercepted {
  using Layer = typename decltype(detail::find_adapted_type<Adapter>())::type;
  static_assert(detail::require_module<Model>());
  static_assert(!std::is_void_v<Layer>,
                "an adapter is a module with one forward, which is no template and takes the layer first: "
                "Tensor forward(const nn::Linear& layer, const Tensor& x) const");

 public:
  Model model;
  detail::Adapters<Adapter> adapters;  ///< A module of its own, to initialise, train and save.
  WICK_MODULE(Intercepted, model, adapters);
  using wick_forwards_to = Model;

  /// `make(path, layer)` gives the adapter for a layer, or an empty optional. It is an error if no layer gets one.
  template <class Make>
  constexpr Intercepted(const Model& original, Make make) : model(original) {
    detail::for_each_layer<Layer>(std::as_const(model), [&](std::string_view path, const auto& layer) {
      const std::optional<Adapter> adapter = make(path, layer);
      if (adapter) adapters.wick_add(path, *adapter);
    });
    if (adapters.size() == 0)
      detail::raise("Intercepted: no ", detail::unqualified_name<Layer>(), " of the model was given an adapter");
  }

  template <class... Arguments>
    requires requires(Model& inner, Arguments&... arguments) { inner.forward(arguments...); }
  constexpr auto forward(Arguments&&... arguments) {
    return run(*this, [&] { return detail::call_at({}, model, arguments...); }, arguments...);
  }
  template <class... Arguments>
    requires requires(Model& inner, Arguments&... arguments) { inner.forward(arguments...); }
  constexpr auto forward(Arguments&&... arguments) const {
    return run(*this, [&] { return detail::call_at({}, model, arguments...); }, arguments...);
  }

  /// What `function(model)` gives with the adapters in place. That reaches the model's other methods.
  template <class Function>
  constexpr auto apply(Function function) {
    detail::MutableCall call{*this};  // NOLINT(misc-const-correctness): the context changes it.
    return run(*this, [&] { return function(model); });
  }
  template <class Function>
  constexpr auto apply(Function function) const {
    return run(*this, [&] { return function(model); });
  }

  /// Calls `function(path, layer, adapter)` for each layer that has an adapter.
  template <class Function>
  constexpr void for_each_adapter(Function function) {
    visit_adapters(*this, function);
  }
  template <class Function>
  constexpr void for_each_adapter(Function function) const {
    visit_adapters(*this, function);
  }

 private:
  template <class Self>
  static constexpr auto layers_of(Self& self) {
    return detail::adapted_layers<Layer, detail::ConstLike<Self, Model>, Adapter>(self.model, self.adapters);
  }

  template <class Self, class Function>
  static constexpr void visit_adapters(Self& self, Function& function) {
    for (const auto& adapted : layers_of(self))
      if (adapted.adapter) function(adapted.path, *adapted.layer, *adapted.adapter);
  }

  template <class Self, class Body, class... Arguments>
  static constexpr auto run(Self& self, const Body& body, const Arguments&... arguments) {
    detail::Interception*& current = detail::current_interception(self, arguments...);
    detail::InterceptionOf<detail::ConstLike<Self, Layer>, detail::ConstLike<Self, Adapter>> own{layers_of(self),
                                                                                                 current};
    const detail::Scoped<detail::Interception*> installed{current, &own};
    return body();
  }
};

}  // namespace wick
