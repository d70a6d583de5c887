#pragma once

#include "neon/Kernels.hpp"
#include "neon/elementwise/Broadcaster.hpp"

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace tenon::neon {

/// An address plus an offset, either of which may wrap around. A chain gives stages the addresses at which whole
/// tensors would start, though only some rows exist.
template <typename Byte>
Byte* Displaced(Byte* address, size_t bytes) {
    return reinterpret_cast<Byte*>(reinterpret_cast<uintptr_t>(address) + bytes); // NOLINT(performance-no-int-to-ptr)
}

/// Elementwise layers as a list of vector kernels. It runs them all over one tile, which stays in the L1 cache, and
/// then over the next: so each tensor in memory is passed over once, and what lies between the layers never gets there.
class Program {
public:
    /// Index into Listing::values.
    using ValueId = size_t;

    struct Instruction {
        MapKernel kernel;
        MapParameters parameters;
        std::array<ValueId, 3> inputs; ///< those that the kernel doesn't read repeat another
        ValueId output;
        size_t label = 0;                            ///< index into Listing::labels
        std::shared_ptr<const void> table = nullptr; ///< owns that of the parameters
    };

    struct Input {
        size_t port; ///< among Run's inputs
        ValueId value;
        Broadcaster broadcaster;
    };

    struct Listing {
        std::vector<Lane> values; ///< each is an input, or is written by one instruction
        std::vector<Input> inputs;
        std::vector<Instruction> instructions;
        std::vector<ValueId> outputs;    ///< by port; each is written by an instruction
        std::vector<std::string> labels; ///< of the layers
    };

    /// The most layers that fit.
    static constexpr size_t kMostLayers = 16;
    static constexpr size_t kMostInputs = 2 * kMostLayers + 1;

    /// With `streams`, outputs are written past the cache.
    Program(const Kernels& kernels, Listing listing, bool streams);

    /// Computes elements `begin` to `end` of the outputs. Buffers need no alignment. Returns null, or the label of a
    /// layer that divided an integer by zero.
    const std::string* Run(const void* const* inputs, void* const* outputs, size_t begin, size_t end) const;

    /// The output that is written last. It may be the same buffer as an input that has its size.
    size_t LastOutput() const;

    /// About how long each element takes.
    double Nanoseconds() const;

private:
    class Execution;

    void MarkStreams();
    void ShareTemporaries();
    void LayOutBuffers();

    const Kernels* kernels_;
    Listing listing_;
    bool streams_;
    size_t tile_ = 0;             // in elements
    std::vector<size_t> buffers_; // by value: where its tile starts, or its one block if it is used where it is
};

} // namespace tenon::neon
