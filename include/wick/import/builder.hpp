// What all the readers do to make a `Model`.
#pragma once

#include <set>

#include <wick/graph/names.hpp>
#include <wick/import/model.hpp>
#include <wick/io/stored.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer {

class ModelBuilder {
 public:
  Model model;

  ModelBuilder(const io::Source& source, const char* format) : source_{source} { model.format = format; }

  template <class... Parts>
  [[noreturn, gnu::always_inline]] void damaged(const Parts&... parts) const {
    source_.fail("damaged ", model.format, " file: ", parts...);
  }

  void require_shallow(std::size_t depth, const char* what) const {
    if (depth > max_nesting) source_.fail(what, " are nested beyond the limit of ", max_nesting);
  }

  /// Counts a node, an instruction or an attribute. `name` is that of an operator, if it is one.
  void count_step(std::string_view name = {}) {
    if (!name.empty()) ++model.operators[std::string{name}];
    if (++steps_ > max_steps) source_.fail("the model is beyond the limit of ", max_steps, " nodes");
  }

  /// Notes something that wick lacks, and goes on, so that one error can list it all. Unless it `is_certain`, it lies
  /// in a branch that may never run, and alone is no reason to refuse the file.
  void unsupported(const std::string& what, std::string_view node, bool is_certain = true) {
    is_refused_ |= is_certain;
    const auto [entry, is_new] = lacking_.try_emplace(what, 0, node);
    if (is_new) lacking_order_.push_back(what);
    ++entry->second.first;
  }

  void check_port(const Port& port) {
    if (port.dtype && is_storage_only(*port.dtype))
      unsupported(concat("computing in ", *port.dtype, " (export the model in f32)"), port.name);
    if (port.sizes && port.sizes->size() > max_rank)
      unsupported(concat("more than ", max_rank, " dimensions"), port.name);
  }

  /// Makes `bytes` of code a part of the model's identity.
  void mix(std::string_view bytes) { model.fingerprint = split_mix(model.fingerprint, hash_text(bytes)); }
  void mix(const Tensor& constant) { mix(io::bytes_of(constant.view())); }

  /// A file can name the same bytes many times, by views or by calls of functions, and each is read anew.
  void count_bytes(std::size_t count) {
    read_bytes_ += count;
    if (read_bytes_ / max_growth > stored_bytes_ + (1 << 20))
      source_.fail("its tensors and nodes take over ", max_growth,
                   " times the bytes that it stores, which is the limit");
  }

  Tensor read_tensor(const io::StoredTensor& stored, std::string_view name) {
    if (sources_.insert(stored.source.get()).second) stored_bytes_ += stored.source->size();
    if (stored.obstacle.empty()) count_bytes(stored.type.bytes());
    return io::read_tensor(stored, name);
  }

  Register new_register() { return Register{model.register_count++}; }

  /// The module at a dotted path, which is added if it is new.
  int scope_at(std::string_view path) {
    int scope = 0;
    for (const std::string_view name : pieces_of(path, '.')) scope = child_of(scope, name);
    return scope;
  }

  int child_of(int parent, std::string_view name) {
    const auto [entry, is_new] =
        scopes_.try_emplace({parent, std::string{name}}, static_cast<int>(model.scopes.size()));
    if (!is_new) return entry->second;
    const int depth = model.scopes[static_cast<std::size_t>(parent)].depth + 1;
    require_shallow(static_cast<std::size_t>(depth), "modules");
    model.scopes.push_back({parent, free_name(parent, name), "", depth});
    return entry->second;
  }

  /// The call of `scope` that is known by `key` within the call `parent`.
  int frame_at(int parent, int scope, std::string_view key) {
    const auto [entry, is_new] = frames_.try_emplace({parent, std::string{key}}, static_cast<int>(model.frames.size()));
    if (is_new) model.frames.push_back({parent, scope});
    return entry->second;
  }

  /// Gives the register that holds the member.
  Register add_slot(int scope, std::string_view name, MemberKind kind, const Tensor& value, bool is_frozen = false) {
    model.slots.push_back({scope, free_name(scope, name), kind, value, is_frozen, new_register()});
    return model.slots.back().place;
  }

  Register add_slot(std::string_view path, MemberKind kind, const Tensor& value, bool is_frozen = false) {
    const std::size_t dot = path.rfind('.');
    const int scope = dot == std::string_view::npos ? 0 : scope_at(path.substr(0, dot));
    return add_slot(scope, path.substr(dot + 1), kind, value, is_frozen);
  }

  /// Works out when each register of a finished block is last read, and drops the results that never are.
  static std::shared_ptr<const Block> close(Block block) {
    std::set<std::size_t> own;
    for (const Step& step : block.steps)
      for (const Datum& result : step.results) for_each_register(result, [&](std::size_t place) { own.insert(place); });
    for (const Datum& output : block.outputs) for_each_register(output, [&](std::size_t place) { own.erase(place); });
    for (std::size_t index = block.steps.size(); index-- > 0;) {
      Step* const step = &block.steps[index];
      for (Datum& result : step->results)
        if (result.is_register() && own.contains(result.place())) result = {};
      for_each_register(*step, [&](std::size_t place) {
        if (own.erase(place) != 0) step->last_uses.push_back(place);
      });
    }
    return std::make_shared<const Block>(std::move(block));
  }

  /// It is an error if anything was unsupported.
  Model finish() {
    if (!is_refused_) return std::move(model);
    Text list;
    for (const std::string& what : lacking_order_) {
      const auto& [count, first] = lacking_[what];
      list.write("\n  ", what, ": ", count, count == 1 ? " use, at " : " uses, first at ", first);
    }
    source_.fail("wick cannot import this model, which needs:", list.view());
  }

 private:
  static constexpr std::size_t max_growth = 64;

  using Visitor = std::function<void(std::size_t)>;

  static void for_each_register(const Datum& datum, const Visitor& visit) {
    if (datum.is_register()) visit(datum.place());
    if (datum.is_list())
      for (const Datum& item : datum.items()) for_each_register(item, visit);
    if (!datum.is_block()) return;
    for (const Step& step : datum.block().steps) for_each_register(step, visit);
    for (const Datum& output : datum.block().outputs) for_each_register(output, visit);
  }

  static void for_each_register(const Step& step, const Visitor& visit) {
    for (const Data* data : {&step.inputs, &step.results})
      for (const Datum& datum : *data) for_each_register(datum, visit);
    for (const auto& attribute : step.attributes) for_each_register(attribute.second, visit);
  }

  /// Two children of one module cannot share a name, and none can be empty or hold a dot.
  std::string free_name(int scope, std::string_view wanted) {
    std::string name{wanted.empty() ? "_" : wanted};
    for (char& letter : name) letter = letter == '.' || letter == 0 ? '_' : letter;
    if (name.starts_with("wick_")) name.insert(0, "_");
    return names_[scope].fresh(name);
  }

  const io::Source& source_;
  std::size_t steps_ = 0;
  bool is_refused_ = false;
  std::set<const io::Source*> sources_;
  std::size_t stored_bytes_ = source_.size();
  std::size_t read_bytes_ = 0;
  ByName<std::pair<int, std::string>> lacking_;
  std::vector<std::string> lacking_order_;
  std::map<std::pair<int, std::string>, int> scopes_;
  std::map<std::pair<int, std::string>, int> frames_;
  std::map<int, UniqueNames> names_;
};

}  // namespace wick::detail::importer
WICK_END_COMPACT
