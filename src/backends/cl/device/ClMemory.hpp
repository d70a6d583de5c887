#pragma once

#include "cl/device/Transfers.hpp"

#include <tenon/backend/Device.hpp>

#include <memory>

namespace tenon::opencl {

/// GpuAcc's memory on one device. Each allocation has a stream of its own, so runs in flight don't wait for each other.
std::shared_ptr<Device> MakeDevice(std::shared_ptr<const Gpu> gpu);

/// Checks a buffer that a caller has made. Throws InvalidArgumentException.
cl::Buffer CallersBuffer(const Gpu& gpu, cl_mem handle, size_t bytes);

/// An allocation's way to the device.
struct Channel {
    explicit Channel(const Gpu& gpu) : stream(gpu, gpu.QueueForRuns()), transfers(gpu, stream) {}

    Stream stream;
    Transfers transfers;
};

// What a workload needs of a region in its TensorPack.
Place PlaceOf(const void* region);
Channel& ChannelOf(const void* region);

} // namespace tenon::opencl
