#pragma once

#include "plan/Plan.hpp"

namespace tenon {

/// Where each of a plan's buffers is, for one run at a time.
struct Storage {
    const Plan* plan = nullptr;
    std::vector<DeviceMemory*> deviceArenas; ///< by memory
    std::vector<void*> addresses;            ///< by buffer
    std::vector<bool> isSkipped;             ///< by action
};

/// Puts a caller's inputs and outputs into a run.
///
/// Workloads use them where they are. One is staged, which is to be replaced by a copy of our own, only if it is
/// misaligned, is an output that overlaps another buffer, or is on a device while the host needs it.
class CallerBuffers {
public:
    /// The addresses and their memories, in the order of the schedule's ports. Set them all before a run.
    std::vector<const void*> inputs;
    std::vector<void*> outputs;
    std::vector<MemoryId> inputMemories;
    std::vector<MemoryId> outputMemories;

    /// For one run. A caller whose outputs are all in memory of their own may clear it, which spares the search.
    bool outputsMayOverlap = true;

    /// For an input on the host: null, or a region of its twin's memory that has its bytes already.
    std::vector<void*> inputMirrors;

protected:
    /// Makes room for a schedule's ports, and puts them all on the host.
    void ResetPorts(const Schedule& schedule);

    void Bind(Storage& storage);

    /// Copies staged outputs to the caller.
    void Deliver(Storage& storage);

    /// Undoes Bind, also one that threw.
    void Unbind(Storage& storage) noexcept;

private:
    /// One port in the run that is in flight.
    struct Binding {
        const ScheduledPort* port = nullptr;
        bool isInput = false;
        void* address = nullptr;
        MemoryId memory = kHost;
        size_t bytes = 0;
        AlignedVector<std::byte>* staging = nullptr;
        void* mirror = nullptr;

        bool isStaged = false;
        void* adopted = nullptr;
        void* twinsOwnRegion = nullptr;
    };

    static void BindOnHost(Binding& binding, bool overlaps, Storage& storage);
    static void BindOnDevice(Binding& binding, bool overlaps, Storage& storage);
    static void Stage(Binding& binding, Storage& storage);

    std::vector<Binding> bindings_;                 // by address
    std::vector<AlignedVector<std::byte>> staging_; // by port, the inputs first
};

} // namespace tenon
