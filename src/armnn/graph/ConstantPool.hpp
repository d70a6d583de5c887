#pragma once

#include "graph/ConstantMemory.hpp"

#include <tenon/Array.hpp>
#include <tenon/backend/Layer.hpp>

#include <memory>
#include <string>
#include <unordered_map>

namespace tenon {

/// Gives one model's constants keys, and finds by key what has been made of them: folded constants, packed weights and
/// copies on a device. It owns none of those, so each lasts as long as a graph or a workload uses it.
///
/// A small constant's key is its elements. A large one's is its place in the file or, if it was computed, the
/// operator with its inputs' keys. So it has the same key each time that a layer is lowered.
class ConstantPool {
public:
    /// The key of whatever `recipe` makes of these constants.
    std::string KeyOf(std::string recipe, const std::vector<Operand>& constants);

    /// Null if there is none now.
    std::shared_ptr<const void> Find(const std::string& key);

    /// Returns what the key stands for from now on, which is another thread's value if that came first.
    std::shared_ptr<const void> Keep(const std::string& key, const std::shared_ptr<const void>& value);

    /// The elements of the constant that `recipe` makes of these. If there are none now, it calls `compute`.
    std::shared_ptr<const void> Computed(std::string recipe, const std::vector<Operand>& constants,
                                         const std::function<Array()>& compute);

    ConstantMemory& Memory() { return *memory_; }

private:
    using Digest = std::array<size_t, 2>;

    struct Identity {
        std::weak_ptr<const void> elements; ///< once it has expired, the address may be another constant's
        Digest digest{};
    };

    Digest DigestOf(const Operand& constant);
    void ForgetExpired();

    std::shared_ptr<ConstantMemory> memory_ = std::make_shared<ConstantMemory>();
    std::unordered_map<std::string, std::weak_ptr<const void>> values_;
    std::unordered_map<const void*, Identity> identities_; // of large constants
    size_t placesNamed_ = 0;
    size_t liveAtLastSweep_ = 0;
};

/// A constant that owns an array's elements.
std::shared_ptr<const void> ConstantOf(Array values);

/// A constant that owns a copy of the bytes.
std::shared_ptr<const void> CopyConstant(const void* bytes, size_t size);

} // namespace tenon
