#pragma once

#include "plan/Plan.hpp"

#include <tenon/Array.hpp>

#include <memory>
#include <optional>
#include <vector>

namespace tenon {

/// Where each of a plan's buffers is, for one run at a time.
struct Storage {
    std::vector<std::unique_ptr<DeviceMemory>> deviceArenas; ///< by memory
    std::vector<void*> addresses;                            ///< by buffer
    std::vector<bool> isSkipped;                             ///< by action
};

/// Puts a caller's inputs and outputs into a run.
///
/// Workloads use them where they are. One is staged, which is to be replaced by a copy of our own, only if it is
/// misaligned, is an output that overlaps another buffer, or is on a device while the host needs it.
class CallerBuffers {
public:
    /// The addresses and their memories, in the order of the plan's ports. Set them all before a run.
    std::vector<const void*> inputs;
    std::vector<void*> outputs;
    std::vector<MemoryId> inputMemories;
    std::vector<MemoryId> outputMemories;

protected:
    explicit CallerBuffers(const Plan& plan);

    void Bind(Storage& storage);

    /// Copies staged outputs to the caller.
    void Deliver(Storage& storage);

    /// Undoes Bind, also one that threw.
    void Unbind(Storage& storage) noexcept;

private:
    /// A port's buffer on a device, which an action copies to or from the host's.
    struct Twin {
        BufferId buffer;
        size_t action;
        bool isOnlyUse; ///< nothing else reads the host's
    };

    struct Binding {
        BufferId buffer = 0;
        bool isInput = false;
        size_t alignment = 1;
        std::optional<Twin> twin = std::nullopt;
        AlignedVector<std::byte> staging = {};

        // For the run in flight.
        void* address = nullptr;
        MemoryId memory = kHost;
        bool isStaged = false;
        void* adopted = nullptr;
        void* twinsOwnRegion = nullptr;
    };

    void FindTwins();
    void BindOnHost(Binding& binding, bool overlaps, Storage& storage);
    void BindOnDevice(Binding& binding, bool overlaps, Storage& storage);
    void Stage(Binding& binding, Storage& storage) const;

    const Plan& plan_;
    std::vector<Binding> bindings_;
};

} // namespace tenon
