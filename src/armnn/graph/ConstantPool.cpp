#include "graph/ConstantPool.hpp"

#include "system/Locks.hpp"

namespace tenon {
namespace {

template <typename T>
void AppendBytes(std::string& key, const T& value) {
    key.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

/// 128 bits, from two hashes that start at different bytes.
std::array<size_t, 2> Hash(std::string_view bytes) {
    const std::hash<std::string_view> hash;
    return {hash(bytes), hash(bytes.substr(std::min<size_t>(bytes.size(), 1)))};
}

} // namespace

ConstantPool::Digest ConstantPool::DigestOf(const Operand& constant) {
    const size_t bytes = constant.info.GetNumBytes();
    if (bytes < ConstantMemory::kLargeBytes) {
        return Hash({static_cast<const char*>(constant.constant.get()), bytes});
    }
    const std::scoped_lock lock(ShortLockOf(this));
    Identity& identity = identities_[constant.constant.get()];
    if (identity.elements.expired()) {
        identity = {constant.constant, {++placesNamed_, 0}};
    }
    return identity.digest;
}

std::string ConstantPool::KeyOf(std::string recipe, const std::vector<Operand>& constants) {
    // Types and shapes stay as they are, so that not even a clash of hashes could give bytes of another size.
    for (const Operand& constant : constants) {
        const TensorInfo& info = constant.info;
        const std::vector<float> scales = info.GetQuantizationScales();
        AppendBytes(recipe, info.GetDataType());
        AppendBytes(recipe, info.GetNumDimensions());
        for (unsigned axis = 0; axis < info.GetNumDimensions(); ++axis) {
            AppendBytes(recipe, info.GetShape()[axis]);
        }
        AppendBytes(recipe, info.GetQuantizationOffset());
        AppendBytes(recipe, info.GetQuantizationDim().has_value() ? info.GetQuantizationDim().value() : 0);
        AppendBytes(recipe, Hash({reinterpret_cast<const char*>(scales.data()), scales.size() * sizeof(float)}));
        AppendBytes(recipe, DigestOf(constant));
    }
    return recipe;
}

std::shared_ptr<const void> ConstantPool::Find(const std::string& key) {
    const std::scoped_lock lock(ShortLockOf(this));
    const auto known = values_.find(key);
    return known == values_.end() ? nullptr : known->second.lock();
}

std::shared_ptr<const void> ConstantPool::Keep(const std::string& key, const std::shared_ptr<const void>& value) {
    const std::scoped_lock lock(ShortLockOf(this));
    ForgetExpired();
    std::weak_ptr<const void>& kept = values_[key];
    if (std::shared_ptr<const void> earlier = kept.lock()) {
        return earlier;
    }
    kept = value;
    return value;
}

std::shared_ptr<const void> ConstantPool::Computed(std::string recipe, const std::vector<Operand>& constants,
                                                   const std::function<Array()>& compute) {
    const std::string key = KeyOf(std::move(recipe), constants);
    if (std::shared_ptr<const void> known = Find(key)) {
        return known;
    }
    Array values = compute();
    const size_t bytes = values.Bytes();
    const std::shared_ptr<const void> elements = ConstantOf(std::move(values));
    memory_->Own(elements, bytes, ConstantMemory::Counted::Yes);
    {
        const std::scoped_lock lock(ShortLockOf(this));
        identities_[elements.get()] = {elements, Hash(key)};
    }
    return Keep(key, elements);
}

/// It sweeps each time that the tables have doubled, which costs a constant time for each entry.
void ConstantPool::ForgetExpired() {
    constexpr size_t kFewest = 64;
    if (values_.size() + identities_.size() < 2 * std::max(liveAtLastSweep_, kFewest)) {
        return;
    }
    std::erase_if(values_, [](const auto& entry) { return entry.second.expired(); });
    std::erase_if(identities_, [](const auto& entry) { return entry.second.elements.expired(); });
    liveAtLastSweep_ = values_.size() + identities_.size();
}

std::shared_ptr<const void> ConstantOf(Array values) {
    if (values.Bytes() == 0) {
        return CopyConstant(nullptr, 0);
    }
    const auto kept = std::make_shared<const Array>(std::move(values));
    return {kept, kept->Data()};
}

std::shared_ptr<const void> CopyConstant(const void* bytes, size_t size) {
    // At least one byte, because a null pointer would mean that the tensor is not constant.
    auto copy = std::make_shared<AlignedVector<std::byte>>(std::max<size_t>(size, 1));
    std::copy_n(static_cast<const std::byte*>(bytes), size, copy->data());
    return {copy, copy->data()};
}

} // namespace tenon
