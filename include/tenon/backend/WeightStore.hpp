#pragma once

#include "Layer.hpp"

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace tenon {

class ConstantPool;

/// Keeps what a backend makes of a model's constants, once for all the layers and all the plans that ask for it. Get a
/// model's store from BackendSettings. Copies are the same store, and any number of threads may use it.
///
///     const auto packed = store.Get<Tiles>({layer.inputs[1]}, "tiles of 16", [&] { return PackTiles(layer); });
class TENON_API WeightStore {
public:
    /// A store of no model, which keeps nothing.
    WeightStore() = default;
    WeightStore(std::shared_ptr<ConstantPool> pool, std::string backend)
        : pool_(std::move(pool)), backend_(std::move(backend)) {}

    /// What `pack` returned when it was first called for these constants and this layout. It is kept for as long as a
    /// copy of the pointer is, so let the workload hold one.
    ///
    /// The constants' elements, shapes, types and scales count as part of the key. `layout` must name everything else
    /// that the result depends on. If it depends on a size that Operand::IsFree, each size gets a copy.
    template <typename Packed, typename Pack>
    std::shared_ptr<const Packed> Get(const std::vector<Operand>& constants, std::string_view layout, Pack pack) const {
        const auto make = [&]() -> std::shared_ptr<const void> { return std::make_shared<const Packed>(pack()); };
        return std::static_pointer_cast<const Packed>(GetAny(constants, typeid(Packed), layout, make));
    }

    /// Keeps a constant's elements readable for as long as the result lives. A backend that sets
    /// Backend::plansIncrementally must hold this while it reads a layer's weights; others never need it.
    [[nodiscard]] std::shared_ptr<const void> Read(const Operand& constant) const;

    /// Says that `unpack` can write a constant's elements from their packed form, which it must own. The model may
    /// then free the elements, so that its weights take memory only once. `unpack` must not call the store.
    void Replace(const Operand& constant, std::function<void(void* elements)> unpack) const;

private:
    std::shared_ptr<const void> GetAny(const std::vector<Operand>& constants, const std::type_info& type,
                                       std::string_view layout,
                                       const std::function<std::shared_ptr<const void>()>& make) const;

    std::shared_ptr<ConstantPool> pool_;
    std::string backend_;
};

} // namespace tenon
