#pragma once

#include "Assert.hpp"

#include <armnn/Exceptions.hpp>

#include <memory>
#include <type_traits>

// Static casts that a debug build checks.
namespace armnn {

template <typename DerivedPointer, typename Base>
DerivedPointer PolymorphicDowncast(Base* pointer) {
    assert(dynamic_cast<DerivedPointer>(pointer) == pointer);
    return static_cast<DerivedPointer>(pointer);
}

template <typename Derived, typename Base>
Derived* PolymorphicPointerDowncast(Base* pointer) {
    return PolymorphicDowncast<Derived*>(pointer);
}

template <typename Derived, typename Base>
std::shared_ptr<Derived> PolymorphicPointerDowncast(const std::shared_ptr<Base>& pointer) {
    return {pointer, PolymorphicDowncast<Derived*>(pointer.get())};
}

} // namespace armnn
