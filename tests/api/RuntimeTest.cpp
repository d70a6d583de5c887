#include "Checks.hpp"

#include <armnn/BackendHelper.hpp>

#include <array>
#include <atomic>
#include <thread>

namespace test {
namespace {

using Values = std::array<float, 4>;

/// a - b, loaded through Arm NN's API.
struct Loaded {
    Loaded() {
        IConnectableLayer* subtract = net->AddSubtractionLayer("a \"minus\" b");
        net.Output(Net::Then(subtract, {net.Input(Array(info)), net.Input(Array(info))}));
        subtract->GetOutputSlot(0).SetTensorInfo(info);
        REQUIRE(runtime->LoadNetwork(id, Optimized()) == Status::Success);
    }

    IOptimizedNetworkPtr Optimized(const std::vector<BackendId>& backends = {Compute::CpuAcc},
                                   const OptimizerOptionsOpaque& options = {}) {
        return Optimize(*net, backends, runtime->GetDeviceSpec(), options,
                        Optional<std::vector<std::string>&>(messages));
    }

    InputTensors Inputs() const { return {{0, ConstTensor(info, a)}, {1, ConstTensor(info, b)}}; }
    OutputTensors Outputs(void* memory) const { return {{0, Tensor(info, memory)}}; }

    TensorInfo info{{2, 2}, DataType::Float32, 0, 0, true};
    Values a = {1, 2, 3, 4};
    Values b = {10, 20, 30, 40};
    Values expected = {-9, -18, -27, -36};
    Values result{};
    Net net;
    IRuntimePtr runtime = IRuntime::Create({});
    std::vector<std::string> messages;
    NetworkId id = -1;
};

TEST_SUITE_BEGIN("api");

TEST_CASE_FIXTURE(Loaded, "A network runs until it is unloaded") {
    CHECK(runtime->GetOutputTensorInfo(id, 0).GetShape() == info.GetShape());
    CHECK(runtime->EnqueueWorkload(id, Inputs(), Outputs(result.data())) == Status::Success);
    CHECK(result == expected);
    CHECK(runtime->UnloadNetwork(id) == Status::Success);

    const CapturedLog log;
    CHECK(runtime->EnqueueWorkload(id, Inputs(), Outputs(result.data())) == Status::Failure);
    CheckHas(log.Text(), {"no network with the id"});
}

TEST_CASE_FIXTURE(Loaded, "Imported buffers are read anew in each run") {
    const auto inputs = runtime->ImportInputs(id, Inputs(), MemorySource::Malloc);
    const auto outputs = runtime->ImportOutputs(id, Outputs(result.data()), MemorySource::Malloc);
    a[0] = 110;
    CHECK(runtime->EnqueueWorkload(id, {}, {}, inputs, outputs) == Status::Success);
    CHECK(result == Values{100, -18, -27, -36});

    runtime->ClearImportedInputs(id, inputs);
    CheckHas(MessageOf([&] { runtime->EnqueueWorkload(id, {}, {}, inputs, outputs); }), {"no imported input"});
    CheckHas(MessageOf<MemoryImportException>([&] { runtime->ImportInputs(id, Inputs(), MemorySource::DmaBuf); }),
             {"DmaBuf"});
}

TEST_CASE_FIXTURE(Loaded, "An output may be misaligned, or be an input") {
    std::array<char, sizeof(Values) + 1> bytes{};
    runtime->EnqueueWorkload(id, Inputs(), Outputs(&bytes[1]));
    std::memcpy(result.data(), &bytes[1], sizeof(Values));
    CHECK(result == expected);
    runtime->EnqueueWorkload(id, Inputs(), Outputs(b.data()));
    CHECK(b == expected);
}

TEST_CASE_FIXTURE(Loaded, "A wrong tensor is named, and nothing is written") {
    const auto messageFor = [&](const InputTensors& inputs) {
        return MessageOf<InvalidArgumentException>(
            [&] { runtime->EnqueueWorkload(id, inputs, Outputs(result.data())); });
    };
    const auto first = Inputs()[0];
    CheckHas(messageFor({first}), {"input 1", "is not given"});
    CheckHas(messageFor({first, first}), {"input 0 is given twice"});
    CheckHas(messageFor({first, {7, first.second}}), {"binding id 7", "0, 1"});
    CheckHas(messageFor({first, {1, ConstTensor({{3}, DataType::Float32, 0, 0, true}, b.data())}}),
             {"must be Float32[2,2]", "Float32[3] was given"});
    CheckHas(messageFor({first, {1, ConstTensor({{2, 2}, DataType::Signed32, 0, 0, true}, b.data())}}),
             {"Signed32[2,2] was given"});
    CheckHas(messageFor({first, {1, ConstTensor(info, nullptr)}}), {"null"});
    CHECK(result == Values{});
}

TEST_CASE_FIXTURE(Loaded, "Many threads run one network") {
    std::atomic<int> wrong = 0;
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int thread = 0; thread < 4; ++thread) {
        threads.emplace_back([&, thread] {
            for (int run = 0; run < 500; ++run) {
                const Values mine = {static_cast<float>(thread * 1000 + run)};
                Values output{};
                runtime->EnqueueWorkload(id, {{0, ConstTensor(info, mine)}, Inputs()[1]}, Outputs(output.data()));
                wrong += output[0] == mine[0] - b[0] ? 0 : 1;
            }
        });
    }
    threads.clear();
    CHECK(wrong == 0);
}

TEST_CASE_FIXTURE(Loaded, "The profiler counts the runs while it is on") {
    const std::shared_ptr<IProfiler> profiler = runtime->GetProfiler(id);
    for (const bool isOn : {false, true, true, false}) {
        profiler->EnableProfiling(isOn);
        runtime->EnqueueWorkload(id, Inputs(), Outputs(result.data()));
    }
    std::ostringstream json;
    profiler->PrintSummary(json);
    CheckHas(json.str(), {R"("workload": "NeonSubtractionFloat32")", R"("runs": 2)", R"(a \"minus\" b)"});
}

TEST_CASE_FIXTURE(Loaded, "SerializeToDot shows the backend and the workload") {
    std::ostringstream dot;
    CHECK(Optimized({Compute::CpuRef})->SerializeToDot(dot) == Status::Success);
    CheckHas(dot.str(), {"digraph", "CpuRef: RefSubtractionFloat32", R"(a \"minus\" b)", "input1 -> layer0"});
}

TEST_CASE_FIXTURE(Loaded, "Optimize skips a backend that it doesn't know, and fails if that leaves none") {
    const CapturedLog log;
    CHECK(Optimized({"Npu", Compute::CpuRef}) != nullptr);
    CheckHas(messages.at(0), {"'Npu' is unknown", "CpuRef, CpuAcc"});
    CheckHas(MessageOf<InvalidArgumentException>([&] { Optimized({"Npu"}); }), {"'Npu' is unknown"});
    CheckHas(MessageOf<InvalidArgumentException>([&] { Optimized({}); }), {"empty"});
}

TEST_CASE_FIXTURE(Loaded, "A wrong option is refused, and an unknown one is warned of") {
    const auto with = [&](const BackendOptions::BackendOption& option) {
        OptimizerOptionsOpaque options;
        options.AddModelOption({"CpuAcc", {option}});
        Optimized({Compute::CpuAcc}, options);
    };
    const CapturedLog log;
    CheckHas(MessageOf([&] { with({"NumberOfThreads", 65}); }), {"CpuAcc", "65", "1 to 64"});
    CheckHas(MessageOf([&] { with({"NumberOfThreads", "two"}); }), {"NumberOfThreads", "must be an integer"});
    CheckHas(MessageOf([&] { with({"MaxInstructionSet", "mmx"}); }), {"'mmx'", InstructionSets()[0]});
    with({"NumberOfThread", 2});
    CheckHas(log.Text(), {"has no option 'NumberOfThread'"});
}

TEST_CASE("BackendHelper answers as Optimize would") {
    const TensorInfo image({1, 4, 4, 2}, DataType::Float32);
    Pooling2dDescriptor l2;
    l2.m_PoolType = PoolingAlgorithm::L2;
    l2.m_DataLayout = DataLayout::NHWC;
    std::string reason;
    CHECK(GetILayerSupportByBackendId(Compute::CpuRef)
              .IsPooling2dSupported(image, {{1, 1, 1, 2}, DataType::Float32}, l2));
    CHECK_FALSE(GetILayerSupportByBackendId(Compute::CpuAcc)
                    .IsAdditionSupported(image, {{3}, DataType::Float32}, image, reason));
    CheckHas(reason, {"don't broadcast"});
    CHECK_FALSE(GetILayerSupportByBackendId(Compute::CpuAcc)
                    .IsAdditionSupported({{2}, DataType::Boolean}, {{2}, DataType::Boolean}, {{2}, DataType::Boolean}));
    CHECK_FALSE(GetILayerSupportByBackendId("Npu").IsBackendRegistered());
}

} // namespace
} // namespace test
