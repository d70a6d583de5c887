#pragma once

#include <tenon/backend/Device.hpp>

#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

// The hardware, as its driver would present it: memory that the host can't address, and two commands.
namespace accelerator {

/// A place in one of the regions that a command list is run with.
struct Address {
    size_t bank = 0;
    size_t offset = 0;
};

struct Limits {
    int32_t lowest = INT8_MIN;
    int32_t highest = INT8_MAX;
};

struct Axis {
    size_t input;
    size_t output;
    size_t taps;
    size_t stride;
    size_t padding;
};

/// An int8 convolution over NHWC images. For each output channel, `parameters` has an int32 bias, a float multiplier,
/// and int8 weights as [y][x][input].
struct Convolve {
    Address input;
    Address parameters;
    Address output;
    size_t images;
    Axis y;
    Axis x;
    size_t inputChannels;
    size_t outputChannels;
    bool isDepthwise;
    int32_t inputOffset;
    int32_t outputOffset;
    Limits limits;
};

struct Clamp {
    Address input;
    Address output;
    size_t count;
    Limits limits;
};

using Command = std::variant<Convolve, Clamp>;

class Simulator final : public tenon::Device {
public:
    std::unique_ptr<tenon::DeviceMemory> Allocate(size_t bytes) override;
    size_t Alignment() const override { return 16; }

    /// `banks` are regions of this device's memory. An access outside one throws, as a bus fault would be reported.
    static void Execute(const Command& command, const std::vector<const void*>& banks);
};

} // namespace accelerator
