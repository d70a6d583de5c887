#include "Simulator.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <stdexcept>

namespace accelerator {
namespace {

/// What a region's handle points at. Whoever took the handle for the data would get this instead.
struct RegionEntry {
    int8_t* start;
    size_t size;
};

int8_t* Resolve(const void* region, size_t offset, size_t bytes) {
    const auto& entry = *static_cast<const RegionEntry*>(region);
    if (offset + bytes > entry.size) {
        throw std::out_of_range("bus fault: an access is outside its region");
    }
    return entry.start + offset;
}

class Memory final : public tenon::DeviceMemory {
public:
    explicit Memory(size_t bytes) : cells_(bytes) {}

    void* Region(size_t offset, size_t bytes) override {
        return &regions_.emplace_back(RegionEntry{cells_.data() + offset, bytes});
    }
    void Upload(void* region, const void* host, size_t bytes) override {
        std::memcpy(Resolve(region, 0, bytes), host, bytes);
    }
    void Download(void* host, const void* region, size_t bytes) override {
        std::memcpy(host, Resolve(region, 0, bytes), bytes);
    }

private:
    std::vector<int8_t> cells_;
    std::deque<RegionEntry> regions_;
};

int64_t SumOfProducts(const Convolve& command, const int8_t* image, const int8_t* weights, size_t pixel,
                      size_t channel) {
    const size_t depth = command.isDepthwise ? 1 : command.inputChannels;
    const size_t first = command.isDepthwise ? channel : 0;
    int64_t sum = 0;
    for (size_t tap = 0; tap < command.y.taps * command.x.taps; ++tap) {
        // In the padding before the image, a position wraps around to a huge one.
        const size_t y = pixel / command.x.output * command.y.stride + tap / command.x.taps - command.y.padding;
        const size_t x = pixel % command.x.output * command.x.stride + tap % command.x.taps - command.x.padding;
        for (size_t input = 0; y < command.y.input && x < command.x.input && input < depth; ++input) {
            sum += int64_t{image[(y * command.x.input + x) * command.inputChannels + first + input] -
                           command.inputOffset} *
                   weights[tap * depth + input];
        }
    }
    return sum;
}

class Core {
public:
    explicit Core(const std::vector<const void*>& banks) : banks_(banks) {}

    void operator()(const Convolve& command) const {
        const size_t imageSize = command.y.input * command.x.input * command.inputChannels;
        const size_t pixels = command.y.output * command.x.output;
        const size_t record = 8 + command.y.taps * command.x.taps * (command.isDepthwise ? 1 : command.inputChannels);
        const int8_t* input = At(command.input, command.images * imageSize);
        const int8_t* parameters = At(command.parameters, command.outputChannels * record);
        int8_t* output = At(command.output, command.images * pixels * command.outputChannels);

        for (size_t channel = 0; channel < command.outputChannels; ++channel, parameters += record) {
            int32_t bias = 0;
            float multiplier = 0;
            std::memcpy(&bias, parameters, 4);
            std::memcpy(&multiplier, parameters + 4, 4);
            for (size_t pixel = 0; pixel < command.images * pixels; ++pixel) {
                const int64_t sum = bias + SumOfProducts(command, input + pixel / pixels * imageSize, parameters + 8,
                                                         pixel % pixels, channel);
                const double value =
                    std::nearbyint(static_cast<float>(sum) * multiplier) + static_cast<double>(command.outputOffset);
                output[pixel * command.outputChannels + channel] =
                    static_cast<int8_t>(std::clamp<double>(value, command.limits.lowest, command.limits.highest));
            }
        }
    }

    void operator()(const Clamp& command) const {
        const int8_t* input = At(command.input, command.count);
        std::transform(input, input + command.count, At(command.output, command.count), [&](int8_t value) {
            return std::clamp<int32_t>(value, command.limits.lowest, command.limits.highest);
        });
    }

private:
    int8_t* At(const Address& address, size_t bytes) const {
        return Resolve(banks_.at(address.bank), address.offset, bytes);
    }

    const std::vector<const void*>& banks_;
};

} // namespace

std::unique_ptr<tenon::DeviceMemory> Simulator::Allocate(size_t bytes) { return std::make_unique<Memory>(bytes); }

void Simulator::Execute(const Command& command, const std::vector<const void*>& banks) {
    std::visit(Core(banks), command);
}

} // namespace accelerator
