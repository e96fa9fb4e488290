// The numbers and tensors in `ignore`d members. A graph holds them as constants, so it must know when they change.
#pragma once

#include <wick/core/concrete_type.hpp>
#include <wick/module/kinds.hpp>

namespace wick::detail {

/// Adds the records of one ignored member to a type. It follows no pointer.
class IgnoredRecorder {
  using Form = IgnoredRecord::Form;

 public:
  /// For each member of `module` that is ignored. `owner` is the module's place in `type`.
  template <class M>
  static constexpr void add_all(ConcreteType& type, int owner, const M& module) {
    for_each_ignored(module, [&](const char* name, const auto& member) {
      IgnoredRecorder recorder{type.ignored, {.owner = owner, .name = name}};
      recorder({}, member);
      type.ignored.push(recorder.numbers_);
    });
  }

  template <class T>
  constexpr void operator()(const PathStep&, const T& value) {
    if constexpr (std::is_same_v<T, Tensor>) {
      add_tensor(value);
    } else if constexpr (Arithmetic<T> || std::is_enum_v<T>) {
      mix(numbers_, as_number(value).bits);
    } else if constexpr (std::is_same_v<T, Scalar> || std::is_same_v<T, Size>) {
      mix(numbers_, value.is_symbolic() ? -1 - symbol_of(value).value : number_of(Scalar{value}).bits);
    } else if constexpr (Module<T> && !Erased<T>) {
      for_each_child(value, *this);
      for_each_ignored(value, [this](const char*, const auto& member) { (*this)({}, member); });
    } else if constexpr (Optional<T>) {
      mix(numbers_, value.has_value());
      if (value) (*this)({}, *value);
    } else if constexpr (TupleLike<T>) {
      std::apply([this](const auto&... parts) { ((*this)({}, parts), ...); }, value);
    } else if constexpr (is_list<T>()) {
      for (const ElementOf<const T>& item : value) (*this)({}, item);
    } else if constexpr (std::is_class_v<T> && std::is_trivially_copyable_v<T> && !std::is_empty_v<T>) {
      if (!std::is_constant_evaluated())
        add(Form::bytes, hash_text({reinterpret_cast<const char*>(&value), sizeof value}));
    }
  }

 private:
  constexpr IgnoredRecorder(Pool<IgnoredRecord>& records, const IgnoredRecord& blank)
      : records_{records}, numbers_{blank} {}

  template <class M, class Function>
  static constexpr void for_each_ignored(const M& module, Function function) {
    mp::mp_for_each<Items<M, ItemKind::ignored>>([&]<class Item>(Item) {
#if !defined(__clang__) && __GNUC__ < 13
      // This compiler can neither read nor write a mutable member in constant evaluation.
      if (std::is_constant_evaluated() && std::is_same_v<typename Item::extra, Mutable>) return;
#endif
      if constexpr (std::is_member_object_pointer_v<decltype(Item::pointer)>)
        function(Item::name.letters, module.*Item::pointer);
    });
  }

  /// A path or a JSON value is a range of its own type, so walking it may never end.
  template <class T>
  static constexpr bool is_list() {
    if constexpr (Container<T> && Iterable<const T>)
      return std::forward_iterator<IteratorOf<const T>> && !std::is_same_v<ElementOf<const T>, T>;
    else return false;
  }

  static constexpr void mix(IgnoredRecord& record, i64 word) {
    record.hash = (std::rotl(record.hash, 29) + static_cast<std::uint64_t>(word) + 1) * 0x9e3779b97f4a7c15;
  }

  constexpr IgnoredRecord& add(Form form, std::uint64_t hash) {
    return records_[records_.push({numbers_.owner, numbers_.name, form, hash})];
  }

  constexpr void add_tensor(const Tensor& tensor) {
    const Content* content = &content_of(tensor);
    if (!std::is_constant_evaluated() && content->kind == Content::Kind::filled) content = &with_elements(*content);
    IgnoredRecord& record = add(content->kind == Content::Kind::real ? Form::elements : Form::tensor, 0);
    record.cell = content->cell;
    for (const i64 word : {static_cast<i64>(tensor.dtype()), i64{content->id}, content->fill}) mix(record, word);
    for (const i64 size : content->type.shape) mix(record, size);
  }

  Pool<IgnoredRecord>& records_;
  IgnoredRecord numbers_;
};

/// The path of the first ignored member that differs between two equal types, or an empty text.
constexpr Text first_ignored_difference(const ConcreteType& a, const ConcreteType& b, bool of_one_object) {
  using Form = IgnoredRecord::Form;
  const auto agree = [of_one_object](const IgnoredRecord& x, const IgnoredRecord& y) {
    if (x.form != y.form) return false;
    if (x.form == Form::bytes && !of_one_object) return true;
    if (x.hash != y.hash) return false;
    if (x.cell.get() == y.cell.get()) return true;
    if (x.form != Form::elements) return false;
    const auto& first = static_cast<const Storage&>(*x.cell);
    return std::equal(first.data(), first.data() + first.size(), static_cast<const Storage&>(*y.cell).data());
  };
  // Each member's records end with one of numbers, so lists of different lengths differ before either ends.
  for (int index = 0; index < a.ignored.size() && index < b.ignored.size(); ++index) {
    const IgnoredRecord& record = a.ignored[index];
    if (!agree(record, b.ignored[index])) return a.path(record.owner) << (record.owner > 0 ? "." : "") << record.name;
  }
  return {};
}

}  // namespace wick::detail
