#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120

#include "Checks.hpp"

#include <tenon/gpu/Context.hpp>

#include <CL/opencl.hpp>

#include <set>

namespace test {

namespace gpu = tenon::gpu;

inline std::set<std::string> BackendsOf(const Model& model) {
    std::set<std::string> backends;
    for (const tenon::LayerReport& layer : model.Report().layers) {
        backends.insert(layer.backend);
    }
    return backends;
}

/// A caller's own buffer, of exactly an array's size.
class OnDevice {
public:
    explicit OnDevice(Array values, const gpu::Context& context = gpu::Context::Default())
        : queue_(context.Queue(), true),
          values_(std::move(values)),
          buffer_(cl::Context(context.Handle(), true), CL_MEM_COPY_HOST_PTR, values_.Bytes(), values_.Data()) {}

    operator cl_mem() const { return buffer_(); }
    tenon::PortBuffer Port() const { return {buffer_(), "GpuAcc"}; }

    Array Read() {
        queue_.enqueueReadBuffer(buffer_, CL_TRUE, 0, values_.Bytes(), values_.Data());
        return values_;
    }

private:
    cl::CommandQueue queue_;
    Array values_;
    cl::Buffer buffer_;
};

/// It names the default device, so that even one of the CPU kind is used beside CpuAcc.
inline tenon::ModelOptions OnGpu(std::initializer_list<BackendOptions::BackendOption> options = {},
                                 std::vector<std::string> backends = {"GpuAcc"}) {
    tenon::ModelOptions all;
    all.backends = std::move(backends);
    all.backendOptions = {{"GpuAcc", {{"Device", gpu::Context::Default().DeviceName()}}}, {"GpuAcc", options}};
    return all;
}

/// relu(a - b) and a * b, of Float32[70].
inline Net TwoResults() {
    Net net;
    const Slot a = net.Input(Random({{70}, DataType::Float32}, 1));
    const Slot b = net.Input(Random({{70}, DataType::Float32}, 2));
    net.Output(net.Activate(ActivationFunction::ReLu, net.Binary(BinaryOperation::Sub, a, b)));
    net.Output(net.Binary(BinaryOperation::Mul, a, b));
    return net;
}

/// A padded 3x3 convolution of 32 channels into 10, and a ReLu.
inline Net SmallConvolution(DataType type) {
    Convolution2dDescriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    descriptor.m_PadTop = descriptor.m_PadLeft = descriptor.m_PadRight = 1;
    Net net;
    const std::vector<Slot> inputs = {net.Input(Random({{1, 4, 5, 32}, type, 0.1F, 9}, 1)),
                                      net.Constant(Random({{10, 3, 3, 32}, type, 0.01F, 100}, 2))};
    net.Output(net.Activate(ActivationFunction::ReLu,
                            Net::Then(net->AddConvolution2dLayer(descriptor), inputs, {{1}, type, 9, 7})));
    return net;
}

} // namespace test
