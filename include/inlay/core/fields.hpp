// A layer lists its fields once; saving, loading, printing and comparing all go through that list.
#pragma once

#include <cstdint>
#include <type_traits>

#include "inlay/core/dtype.hpp"
#include "inlay/core/ints.hpp"

namespace inlay {
namespace detail {

struct Field {
  enum class Kind : std::uint8_t { Bool, Enum, Integer, Real, List };

  int id;
  const char* name;
  Kind kind;
  /// A bool, a one-byte enum, an int64, a float or a Dims, by kind.
  void* member;
  /// For an enum, its enum_names().
  const char* choices;

  template <class T>
  [[nodiscard]] T& as() const {
    return *static_cast<T*>(member);
  }
};

}  // namespace detail

/// What a layer's `void fields(Fields& field)` calls once per member: `field(1, "axis", axis)`.
/// Ids are stored in files, so they are permanent, and so is a member's default: a file that lacks the id means it.
class Fields {
 public:
  template <class Visitor>
    requires std::is_invocable_v<Visitor&, const detail::Field&>
  explicit Fields(Visitor& visitor)
      : visitor_(&visitor),
        visit_([](void* erased, const detail::Field& field) { (*static_cast<Visitor*>(erased))(field); }) {}

  void operator()(int id, const char* name, bool& member) { visit(id, name, Kind::Bool, &member); }
  void operator()(int id, const char* name, std::int64_t& member) { visit(id, name, Kind::Integer, &member); }
  void operator()(int id, const char* name, float& member) { visit(id, name, Kind::Real, &member); }
  void operator()(int id, const char* name, Dims& member) { visit(id, name, Kind::List, &member); }

  template <NamedEnum T>
  void operator()(int id, const char* name, T& member) {
    visit(id, name, Kind::Enum, &member, enum_names(T{}));
  }

 private:
  using Kind = detail::Field::Kind;

  [[gnu::noinline]] void visit(int id, const char* name, Kind kind, void* member, const char* choices = nullptr) {
    visit_(visitor_, {id, name, kind, member, choices});
  }

  void* visitor_;
  void (*visit_)(void*, const detail::Field&);
};

}  // namespace inlay
