#include "graph/ConstantPool.hpp"

#include <tenon/Cancellation.hpp>
#include <tenon/backend/WeightStore.hpp>

#include <fmt/format.h>

namespace tenon {

std::shared_ptr<const void> WeightStore::GetAny(const std::vector<Operand>& constants, const std::type_info& type,
                                                std::string_view layout,
                                                const std::function<std::shared_ptr<const void>()>& make) const {
    CheckCancelled();
    if (!pool_) {
        return make();
    }
    const std::string key = pool_->KeyOf(fmt::format("{} {} {}", backend_, type.name(), layout), constants);
    const std::shared_ptr<const void> known = pool_->Find(key);
    return known ? known : pool_->Keep(key, make());
}

std::shared_ptr<const void> WeightStore::Read(const Operand& constant) const {
    return pool_ ? pool_->Memory().Read(constant) : constant.constant;
}

void WeightStore::Replace(const Operand& constant, std::function<void(void*)> unpack) const {
    if (pool_) {
        pool_->Memory().Replace(constant, std::move(unpack));
    }
}

} // namespace tenon
