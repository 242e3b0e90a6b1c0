// Casts to a derived class. Without NDEBUG, they assert that the object is one.
#pragma once

#include <memory>

#include "armnn/utility/Assert.hpp"

namespace armnn {

template <class DerivedPointer, class Base>
DerivedPointer PolymorphicDowncast(Base* object) {
  ARMNN_ASSERT(dynamic_cast<DerivedPointer>(object) == object);
  return static_cast<DerivedPointer>(object);
}

template <class Derived, class Base>
Derived* PolymorphicPointerDowncast(Base* object) {
  return PolymorphicDowncast<Derived*>(object);
}

template <class Derived, class Base>
std::shared_ptr<Derived> PolymorphicPointerDowncast(const std::shared_ptr<Base>& object) {
  return {object, PolymorphicDowncast<Derived*>(object.get())};
}

}  // namespace armnn
