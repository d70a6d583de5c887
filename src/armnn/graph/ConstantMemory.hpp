#pragma once

#include "system/FileMapping.hpp"

#include <tenon/backend/Layer.hpp>

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <ranges>

namespace tenon {

/// Keeps a model's weights from taking memory twice. A model with free sizes holds on to its graph, and so to the
/// constants that a backend has packed. If the backend can unpack one, its pages go back to the system while its
/// address stays reserved: it is *evicted*. Whoever needs the elements calls Read, which unpacks them there again.
///
/// Nothing is evicted until Enable is called, nor outside the blocks given to Own.
class ConstantMemory : public std::enable_shared_from_this<ConstantMemory> {
public:
    /// Smaller constants have too few whole pages to be worth evicting.
    static constexpr size_t kLargeBytes = 16 << 10;

    /// Whether a block came from AllocateCounted.
    enum class Counted { No, Yes };

    ConstantMemory() = default;
    ConstantMemory(const ConstantMemory&) = delete;
    ConstantMemory& operator=(const ConstantMemory&) = delete;
    ~ConstantMemory();

    /// Promises that everyone who reads weights from now on calls Read first.
    void Enable() { isEnabled_ = true; }

    /// Names writable memory that nothing outside this model reads.
    void Own(const std::shared_ptr<const void>& block, size_t bytes, Counted counted);
    void OwnFile(const std::shared_ptr<FileMapping>& file);

    /// The elements, which stay readable for as long as the result lives.
    std::shared_ptr<const void> Read(const Operand& constant);

    /// Keeps all constants readable for as long as the result lives.
    std::shared_ptr<const void> ReadAll();

    /// As WeightStore::Replace.
    void Replace(const Operand& constant, std::function<void(void*)> unpack);

    /// Detaches each mapping that was given to OwnFile, without what is evicted.
    void DetachFiles();

    /// Promises that no constant which is evicted now will be read again, and lets go of those.
    void ForgetReplaced();

private:
    struct Block {
        std::weak_ptr<const void> owner;
        size_t bytes;
        Counted counted;
    };

    struct Replaced {
        std::shared_ptr<const void> elements;
        ByteRange range;
        Counted counted;
        std::function<void(void*)> unpack;
        size_t readers = 0;
        bool isEvicted = false;
    };

    using ReplacedByStart = std::map<uintptr_t, Replaced>;
    class Reading;

    std::ranges::subrange<ReplacedByStart::iterator> Overlapping(ByteRange range);
    const Block* BlockAround(ByteRange range) const;
    ReplacedByStart TakeUnused();
    static void Evict(Replaced& constant);
    static void CountAgain(Replaced& constant);

    bool isEnabled_ = false;
    std::map<uintptr_t, Block> blocks_; // by start
    ReplacedByStart replaced_;          // no two overlap
    std::list<ByteRange> beingRead_;
    std::vector<std::weak_ptr<FileMapping>> files_;
    size_t liveAtLastSweep_ = 0;
};

} // namespace tenon
