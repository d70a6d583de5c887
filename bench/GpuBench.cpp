// Tenon's side of bench/gpu.py. It prints milliseconds as JSON.
//
//     gpu_bench elementwise
//     gpu_bench mobilenet_v2|resnet50 BATCH [TUNING_LEVEL]

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120

#include "Networks.hpp"

#include <tenon/Difference.hpp>
#include <tenon/Model.hpp>
#include <tenon/gpu/Operators.hpp>
#include <tenon/gpu/SketchOperators.hpp>

#include <CL/opencl.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>

namespace {

using namespace tenon;
using Json = nlohmann::ordered_json;

template <typename Work>
double Milliseconds(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

template <typename Work>
double Median(size_t runs, Work work) {
    std::vector<double> times(runs);
    std::ranges::generate(times, [&] { return Milliseconds(work); });
    std::ranges::sort(times);
    return times[runs / 2];
}

Json TimeElementwise(const gpu::Context& context) {
    TensorInfo info({1U << 26}, DataType::Float32);
    const cl::CommandQueue queue(context.Queue(), true);
    std::vector<cl::Buffer> buffers;
    for (const float value : {1.0F, 2.0F, 3.0F, 4.0F, 0.0F}) {
        queue.enqueueFillBuffer(
            buffers.emplace_back(cl::Context(context.Handle(), true), CL_MEM_READ_WRITE, info.GetNumBytes()), value, 0,
            info.GetNumBytes());
    }
    gpu::Add add;
    add.Configure(info, info, info);

    using namespace gpu::fused;
    gpu::Sketch sketch(context);
    const gpu::Tensor in[] = {sketch.Input(info), sketch.Input(info), sketch.Input(info), sketch.Input(info)};
    gpu::Tensor value = Mul::Create(sketch, {gpu::fused::Add::Create(sketch, {in[0], in[1]}), in[2]});
    value = Div::Create(sketch, {Sub::Create(sketch, {value, in[3]}), in[1]});
    sketch.Output(Comparison::Create(sketch, {value, in[0]}, armnn::ComparisonOperation::Greater));
    const gpu::Kernel expression = sketch.Build();

    // Several in a row, so that the wait after them hardly counts.
    constexpr int kInARow = 20;
    const auto time = [&](auto enqueue) {
        return Median(15,
                      [&] {
                          for (int run = 0; run < kInARow; ++run) {
                              enqueue();
                          }
                          context.Finish();
                      }) /
               kInARow;
    };
    return {{"copy", time([&] { queue.enqueueCopyBuffer(buffers[0], buffers[4], 0, 0, info.GetNumBytes()); })},
            {"add", time([&] { add.Run(buffers[0](), buffers[1](), buffers[4]()); })},
            {"expression",
             time([&] { expression.Run({buffers[0](), buffers[1](), buffers[2](), buffers[3]()}, {buffers[4]()}); })}};
}

Json TimeNetwork(const std::string& name, unsigned int batch, int tuningLevel) {
    const armnn::INetworkPtr network = name == "resnet50" ? bench::ResNet50(batch) : bench::MobileNetV2(batch);
    ModelOptions options;
    options.backends = {"GpuAcc"};
    options.backendOptions = {{"GpuAcc", {{"TuningLevel", tuningLevel}}}};
    std::optional<Model> model;
    const double load = Milliseconds([&] { model.emplace(*network, options); });

    std::vector<Array> inputs = {Array(model->Inputs()[0].info)};
    float phase = 0;
    for (float& pixel : inputs[0].As<float>()) {
        pixel = std::sin(phase += 0.37F);
    }
    std::vector<Array> outputs = model->Run(inputs);
    if (const auto difference = Difference(outputs[0], Model(*network).Run(inputs)[0], {.ofLargest = 1e-4})) {
        throw std::runtime_error("GpuAcc disagrees with CpuAcc: " + *difference);
    }

    const double run = Median(batch == 1 ? 1000 : 60, [&] { model->Run(inputs, outputs); });
    Json steps = Json::array();
    const Observer observer{[&](const Event& event) {
                                steps.push_back({model->Report().steps[event.step].workload,
                                                 std::chrono::duration<double, std::milli>(event.duration).count()});
                            },
                            nullptr};
    model->Run(inputs, outputs, &observer);
    return {{"load", load}, {"run", run}, {"steps", steps}};
}

} // namespace

int main(int argc, char** argv) {
    try {
        const std::vector<std::string> arguments(argv + 1, argv + argc);
        const gpu::Context context = gpu::Context::Default();
        Json result = arguments.at(0) == "elementwise"
                          ? TimeElementwise(context)
                          : TimeNetwork(arguments[0], std::stoi(arguments.at(1)),
                                        arguments.size() > 2 ? std::stoi(arguments[2]) : 0);
        result["device"] = context.DeviceName();
        std::cout << result << '\n';
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
