#include "graph/ConstantMemory.hpp"

#include "system/LimitChecks.hpp"
#include "system/Locks.hpp"

#include <algorithm>

namespace tenon {

/// Keeps the constants within a range from being evicted.
class ConstantMemory::Reading {
public:
    Reading(std::shared_ptr<ConstantMemory> memory, ByteRange range, std::shared_ptr<const void> elements)
        : memory_(std::move(memory)), elements_(std::move(elements)) {
        const std::scoped_lock lock(SlowLock());
        for (auto& [start, constant] : memory_->Overlapping(range)) {
            if (constant.isEvicted) {
                constant.unpack(const_cast<void*>(constant.elements.get()));
                CountAgain(constant);
            }
        }
        place_ = memory_->beingRead_.insert(memory_->beingRead_.end(), range);
        for (auto& [start, constant] : memory_->Overlapping(range)) {
            ++constant.readers;
        }
    }

    Reading(const Reading&) = delete;
    Reading& operator=(const Reading&) = delete;

    ~Reading() {
        const std::scoped_lock lock(SlowLock());
        for (auto& [start, constant] : memory_->Overlapping(*place_)) {
            if (--constant.readers == 0) {
                Evict(constant);
            }
        }
        memory_->beingRead_.erase(place_);
    }

private:
    std::shared_ptr<ConstantMemory> memory_;
    std::shared_ptr<const void> elements_;
    std::list<ByteRange>::iterator place_;
};

ConstantMemory::~ConstantMemory() {
    for (auto& [start, constant] : replaced_) {
        CountAgain(constant);
    }
}

void ConstantMemory::Evict(Replaced& constant) {
    const ByteRange pages = WholePagesIn(constant.range);
    DiscardPages(pages);
    constant.isEvicted = true;
    if (constant.counted == Counted::Yes) {
        AdjustMemoryInUse(-static_cast<ptrdiff_t>(pages.Size()));
    }
}

/// Also before a block is freed, since that takes all its bytes off the count.
void ConstantMemory::CountAgain(Replaced& constant) {
    if (std::exchange(constant.isEvicted, false) && constant.counted == Counted::Yes) {
        AdjustMemoryInUse(static_cast<ptrdiff_t>(WholePagesIn(constant.range).Size()));
    }
}

auto ConstantMemory::Overlapping(ByteRange range) -> std::ranges::subrange<ReplacedByStart::iterator> {
    auto first = replaced_.lower_bound(range.begin);
    if (first != replaced_.begin() && std::prev(first)->second.range.Overlaps(range)) {
        --first;
    }
    return {first, replaced_.lower_bound(range.end)};
}

auto ConstantMemory::BlockAround(ByteRange range) const -> const Block* {
    const auto after = blocks_.upper_bound(range.begin);
    if (after == blocks_.begin()) {
        return nullptr;
    }
    const auto& [start, block] = *std::prev(after);
    return range.end <= start + block.bytes && !block.owner.expired() ? &block : nullptr;
}

void ConstantMemory::Own(const std::shared_ptr<const void>& block, size_t bytes, Counted counted) {
    if (bytes < kLargeBytes) {
        return;
    }
    const ByteRange range(block.get(), bytes);
    ReplacedByStart unused; // which goes after the lock does
    const std::scoped_lock lock(SlowLock());
    unused = TakeUnused();
    blocks_.erase(blocks_.lower_bound(range.begin), blocks_.lower_bound(range.end)); // those have been freed
    blocks_.emplace(range.begin, Block{block, bytes, counted});
}

/// Constants that were computed for one set of sizes are of no use once its plans have gone.
auto ConstantMemory::TakeUnused() -> ReplacedByStart {
    constexpr size_t kFewest = 8;
    ReplacedByStart unused;
    if (blocks_.size() < 2 * std::max(liveAtLastSweep_, kFewest)) {
        return unused;
    }
    for (auto next = replaced_.begin(); next != replaced_.end();) {
        const auto entry = next++;
        if (entry->second.counted == Counted::Yes && entry->second.elements.use_count() == 1) {
            CountAgain(entry->second);
            blocks_.erase(entry->first);
            unused.insert(replaced_.extract(entry));
        }
    }
    std::erase_if(blocks_, [](const auto& block) { return block.second.owner.expired(); });
    liveAtLastSweep_ = blocks_.size();
    return unused;
}

std::shared_ptr<const void> ConstantMemory::Read(const Operand& constant) {
    const ByteRange range(constant.constant.get(), constant.info.GetNumBytes());
    {
        const std::scoped_lock lock(SlowLock());
        if (!isEnabled_ || BlockAround(range) == nullptr) {
            return constant.constant;
        }
    }
    return {std::make_shared<const Reading>(shared_from_this(), range, constant.constant), constant.constant.get()};
}

std::shared_ptr<const void> ConstantMemory::ReadAll() {
    return std::make_shared<const Reading>(shared_from_this(), ByteRange(nullptr, UINTPTR_MAX), nullptr);
}

void ConstantMemory::Replace(const Operand& constant, std::function<void(void*)> unpack) {
    const ByteRange range(constant.constant.get(), constant.info.GetNumBytes());
    const std::scoped_lock lock(SlowLock());
    const Block* block = BlockAround(range);
    if (!isEnabled_ || range.Size() < kLargeBytes || block == nullptr || !Overlapping(range).empty()) {
        return;
    }

    Replaced& replaced = replaced_[range.begin];
    replaced = {constant.constant, range, block->counted, std::move(unpack)};
    replaced.readers =
        static_cast<size_t>(std::ranges::count_if(beingRead_, [&](ByteRange read) { return read.Overlaps(range); }));
    if (replaced.readers == 0) {
        Evict(replaced);
    }
}

void ConstantMemory::OwnFile(const std::shared_ptr<FileMapping>& file) {
    Own({file, file->Range().Start()}, file->Range().Size(), Counted::No);
    const std::scoped_lock lock(SlowLock());
    files_.push_back(file);
}

void ConstantMemory::DetachFiles() {
    std::vector<ByteRange> evicted;
    std::vector<std::weak_ptr<FileMapping>> files;
    {
        const std::scoped_lock lock(SlowLock());
        files.swap(files_);
        for (const auto& [start, constant] : replaced_) {
            if (constant.isEvicted) {
                evicted.push_back(WholePagesIn(constant.range));
            }
        }
    }
    for (const std::weak_ptr<FileMapping>& file : files) {
        if (const std::shared_ptr<FileMapping> mapping = file.lock()) {
            mapping->Detach(evicted);
        }
    }
}

void ConstantMemory::ForgetReplaced() {
    ReplacedByStart forgotten; // which goes after the lock does
    const std::scoped_lock lock(SlowLock());
    isEnabled_ = false;
    forgotten.swap(replaced_);
    for (auto& [start, constant] : forgotten) {
        CountAgain(constant);
    }
}

} // namespace tenon
