#include "system/Heap.hpp"
#include "system/LimitChecks.hpp"

#include <tenon/Array.hpp>
#include <tenon/Report.hpp>
#include <tenon/Resources.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <memory>

namespace tenon {
namespace {

/// A limit on bytes that stands for three quarters of UsableMemory.
constexpr size_t kMachinesShare = 0;

/// Less than the process needs to start. Asking the machine takes longer than loading a model that fits in this.
constexpr size_t kOnEveryMachine = 8 << 20;

class Limit {
public:
    Limit(const char* field, const char* variable, size_t usual, size_t highest = SIZE_MAX)
        : value_(usual), field_(field), variable_(variable), highest_(highest) {
        const char* set = std::getenv(variable);
        const std::string_view text = set == nullptr ? "" : set;
        if (text.empty()) {
            return;
        }
        size_t wanted = 0;
        const auto [end, error] = std::from_chars(text.begin(), text.end(), wanted);
        if (error != std::errc() || end != text.end()) {
            throw armnn::InvalidArgumentException(
                fmt::format("{} is '{}', but must be a whole number, without a unit", variable, Printable(text)));
        }
        Set(Checked(wanted));
    }

    size_t Get() const {
        if (const size_t value = value_; value != kMachinesShare) {
            return value;
        }
        static const size_t share = UsableMemory() / 4 * 3;
        return share;
    }

    void Set(size_t checked) { value_ = checked; }

    bool Allows(size_t amount) const {
        return (value_ == kMachinesShare && amount <= kOnEveryMachine) || amount <= Get();
    }

    size_t Checked(size_t wanted) const {
        if (wanted == 0 || wanted > highest_) {
            throw armnn::InvalidArgumentException(
                fmt::format("Limits::{} ({}) is {}, but must be from 1 to {}", field_, variable_, wanted, highest_));
        }
        return wanted;
    }

    std::string Describe(std::string_view unit) const {
        return fmt::format("past the limit of {} {} (Limits::{}, {})", Get(), unit, field_, variable_);
    }

private:
    std::atomic<size_t> value_;
    const char* field_;
    const char* variable_;
    size_t highest_;
};

struct ProcessLimits {
    Limit rank{"rank", "TENON_MAX_RANK", armnn::MaxNumOfTensorDimensions, armnn::MaxNumOfTensorDimensions};
    Limit layers{"layers", "TENON_MAX_LAYERS", 2'000'000};
    Limit tensorBytes{"tensorBytes", "TENON_MAX_TENSOR_BYTES", kMaxTensorBytes, kMaxTensorBytes};
    Limit memoryBytes{"memoryBytes", "TENON_MAX_MEMORY_BYTES", kMachinesShare};
};

ProcessLimits& TheLimits() {
    static ProcessLimits limits;
    return limits;
}

std::atomic<size_t> bytesInUse = 0;

void CheckRoom(size_t bytes, size_t used, std::string_view what) {
    const Limit& limit = TheLimits().memoryBytes;
    if (bytes > SIZE_MAX - used || !limit.Allows(used + bytes)) {
        throw MemoryLimitException(fmt::format("{} would take {} bytes beside the {} in use, which is {}", what, bytes,
                                               used, limit.Describe("bytes of memory")));
    }
}

} // namespace

Limits GetLimits() {
    const ProcessLimits& limits = TheLimits();
    return {limits.rank.Get(), limits.layers.Get(), limits.tensorBytes.Get(), limits.memoryBytes.Get()};
}

void SetLimits(const Limits& limits) {
    ProcessLimits& ours = TheLimits();
    const Limits checked = {ours.rank.Checked(limits.rank), ours.layers.Checked(limits.layers),
                            ours.tensorBytes.Checked(limits.tensorBytes), ours.memoryBytes.Checked(limits.memoryBytes)};
    ours.rank.Set(checked.rank);
    ours.layers.Set(checked.layers);
    ours.tensorBytes.Set(checked.tensorBytes);
    ours.memoryBytes.Set(checked.memoryBytes);
}

size_t MemoryInUse() { return bytesInUse; }

void* AllocateCounted(size_t bytes) {
    size_t used = bytesInUse;
    do {
        CheckRoom(bytes, used, "a buffer");
    } while (!bytesInUse.compare_exchange_weak(used, used + bytes));
    try {
        return NewBlock(bytes);
    } catch (const std::bad_alloc&) {
        bytesInUse -= bytes;
        throw;
    }
}

void FreeCounted(void* memory, size_t bytes) noexcept {
    DeleteBlock(memory, bytes);
    bytesInUse -= bytes;
}

void AdjustMemoryInUse(ptrdiff_t bytes) { bytesInUse += static_cast<size_t>(bytes); }

void CheckRoomFor(size_t bytes, std::string_view what) { CheckRoom(bytes, bytesInUse, what); }

const char* FaultOrRethrow(const armnn::Exception& error) {
    if (const auto* shortage = dynamic_cast<const MemoryLimitException*>(&error)) {
        throw MemoryLimitException(shortage->what());
    }
    return error.what();
}

void CheckTensorLimits(const Dims& dims, DataType type, std::string_view what) {
    const auto check = [&](size_t amount, const Limit& limit, const char* unit) {
        if (!limit.Allows(amount)) {
            throw armnn::InvalidArgumentException(
                fmt::format("{} is {}{}, which is {}", what, NameOf(type), ToString(dims), limit.Describe(unit)));
        }
    };

    // The limits hold for an empty tensor's other dimensions too, since a layer may drop the one that is 0.
    Dims factors = dims;
    std::erase(factors, 0);
    factors.push_back(GetDataTypeSize(type));
    const size_t bytes = ElementCount(factors);
    check(dims.size(), TheLimits().rank, "dimensions");
    check(bytes, TheLimits().tensorBytes, "bytes for a tensor");
    check(bytes, TheLimits().memoryBytes, "bytes of memory");
}

void CheckLayerLimit(size_t count, std::string_view what) {
    if (!TheLimits().layers.Allows(count)) {
        throw armnn::InvalidArgumentException(
            fmt::format("{} {} are {}", count, what, TheLimits().layers.Describe("layers")));
    }
}

} // namespace tenon
