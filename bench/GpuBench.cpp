// Tenon's side of bench/gpu.py. It prints milliseconds as JSON.
//
//     gpu_bench elementwise
//     gpu_bench FOLDER exact|fast|half [TUNING_LEVEL]
//     gpu_bench generate DECODER exact|fast|half
//
// The folder has model.onnx and the bytes of each input as input_N.bin. The first output's are left in output.bin.
// The tuner's trials go to standard error, for bench/fit_gpu_costs.py.

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120

#include <armnn/Utils.hpp>
#include <tenon/Files.hpp>
#include <tenon/Model.hpp>
#include <tenon/gpu/Operators.hpp>
#include <tenon/gpu/SketchOperators.hpp>

#include <CL/opencl.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <numeric>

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

ModelOptions OnGpu(const std::string& precision) {
    ModelOptions options;
    options.backends = {"GpuAcc"};
    options.precision = std::map<std::string, Precision>{
        {"exact", Precision::Exact},
        {"fast", Precision::Fast},
        {"half",
         Precision::Half}}.at(precision);
    return options;
}

/// Continues a prompt greedily in a new Session.
void Generate(const Model& model, unsigned int promptTokens, unsigned int newTokens) {
    Session session(model);
    std::vector<Array> outputs;
    int64_t token = 1;
    for (unsigned int seen = 0, count = promptTokens; seen + 1 < promptTokens + newTokens; seen += count, count = 1) {
        std::vector<Array> inputs;
        for (const Port& port : session.Inputs()) {
            const bool isMask = port.name == "attention_mask";
            Array& input = inputs.emplace_back(TensorInfo({1, isMask ? seen + count : count}, DataType::Signed64));
            std::ranges::fill(input.As<int64_t>(), isMask ? 1 : token);
            if (port.name == "position_ids") {
                std::iota(input.As<int64_t>().begin(), input.As<int64_t>().end(), seen);
            }
        }
        session.Run(inputs, outputs);
        const auto logits = outputs[0].As<float>();
        const float* last = logits.end() - static_cast<ptrdiff_t>(logits.size() / count);
        token = std::max_element<const float*>(last, logits.end()) - last;
    }
}

/// The first generation builds kernels. The timed one has a longer prompt, so that its lengths need new plans.
Json TimeDecoder(const std::string& file, const std::string& precision) {
    constexpr unsigned int kPromptTokens = 32;
    constexpr unsigned int kNewTokens = 128;
    const Model model(file, OnGpu(precision));
    Generate(model, 4, 4);
    return {{"token", Milliseconds([&] { Generate(model, kPromptTokens, kNewTokens); }) / kNewTokens}};
}

Json TimeNetwork(const std::string& folder, const std::string& precision, int tuningLevel) {
    ModelOptions options = OnGpu(precision);
    options.backendOptions = {{"GpuAcc", {{"TuningLevel", tuningLevel}}}};
    if (tuningLevel > 0) {
        armnn::ConfigureLogging(false, true, armnn::LogSeverity::Debug);
    }
    std::optional<Model> model;
    const double load = Milliseconds([&] { model.emplace(folder + "/model.onnx", options); });

    std::vector<Array> inputs;
    for (const Port& port : model->Inputs()) {
        const AlignedVector<char> bytes = ReadFile(folder + "/input_" + std::to_string(inputs.size()) + ".bin");
        inputs.push_back(Array::FromBytes(port.info, bytes.data(), bytes.size()));
    }
    std::vector<Array> outputs = model->Run(inputs);
    WriteFiles({{folder + "/output.bin", {static_cast<const char*>(outputs[0].Data()), outputs[0].Bytes()}}});

    constexpr double kMillisecondsToTime = 300;
    const auto once = [&] { model->Run(inputs, outputs); };
    const double run = Median(static_cast<size_t>(kMillisecondsToTime / Median(5, once)) + 9, once);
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
        Json result;
        if (arguments.at(0) == "elementwise") {
            result = TimeElementwise(context);
        } else if (arguments[0] == "generate") {
            result = TimeDecoder(arguments.at(1), arguments.at(2));
        } else {
            result = TimeNetwork(arguments[0], arguments.at(1), arguments.size() > 2 ? std::stoi(arguments[2]) : 0);
        }
        result["device"] = context.DeviceName();
        std::cout << result << '\n';
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
