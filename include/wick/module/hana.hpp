// Every module is a Boost.Hana Struct of its reflected members.
#pragma once

#include <boost/hana/adapt_struct.hpp>
#include <boost/hana/define_struct.hpp>

#include <wick/module/nesting.hpp>

namespace wick::detail {

template <class Field>
struct FieldAccessor {
  template <class M>
  constexpr auto&& operator()(M&& module) const {
    return static_cast<M&&>(module).*Field::pointer;
  }
};

template <class Field, std::size_t... Letters>
constexpr auto accessor_of(std::index_sequence<Letters...>) {
  return hana::make_pair(hana::string_c<Field::name.letters[Letters]...>, FieldAccessor<Field>{});
}

template <class... Fields>
constexpr auto accessors_of(mp::mp_list<Fields...>) {
  return hana::make_tuple(accessor_of<Fields>(std::make_index_sequence<Fields::name.view().size()>{})...);
}

}  // namespace wick::detail

template <wick::Module M>
struct boost::hana::accessors_impl<M> {
  static constexpr auto apply() {
    return wick::detail::accessors_of(wick::detail::Items<M, wick::detail::ItemKind::field>{});
  }
};
