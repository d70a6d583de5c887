// Names all of Arm NN's application API that EveryLayerTest's examples don't, as a program of Arm NN's would.
#include "Checks.hpp"

#include <armnn/Logging.hpp>
#include <armnn/utility/IgnoreUnused.hpp>
#include <armnn/utility/NumericCast.hpp>
#include <armnnDeserializer/IDeserializer.hpp>
#include <armnnSerializer/ISerializer.hpp>
#include <armnnTfLiteParser/ITfLiteParser.hpp>
#include <armnnUtils/DataLayoutIndexed.hpp>
#include <armnnUtils/FloatingPointConverter.hpp>
#include <armnnUtils/Permute.hpp>
#include <armnnUtils/TensorUtils.hpp>
#include <armnnUtils/Transpose.hpp>

#include <map>

namespace test {
namespace {

template <typename... Members>
constexpr size_t CountOf(Members... /*members*/) {
    return sizeof...(Members);
}

// What other tests don't call must at least be there.
static_assert(CountOf(&INetwork::CreateRaw, &INetwork::Destroy, &INetwork::PrintGraph, &INetwork::AddStandInLayer,
                      &IConnectableLayer::SetBackendId, &IOutputSlot::Disconnect, &IOutputSlot::IsTensorInfoSet,
                      &IOutputSlot::GetNumConnections, &IOutputSlot::CalculateIndexOnOwner,
                      &IOutputSlot::GetOwningLayerGuid, &IInputSlot::GetSlotIndex, &IOptimizedNetwork::PrintGraph,
                      &IOptimizedNetwork::SerializeToDot, &IOptimizedNetwork::GetGuid, &IOptimizedNetwork::GetNumInputs,
                      &IOptimizedNetwork::GetNumOutputs, &IOptimizedNetwork::GetProfiler, &IRuntime::CreateRaw,
                      &IRuntime::Destroy, &IRuntime::ImportInputs, &IRuntime::ImportOutputs,
                      &IRuntime::ClearImportedInputs, &IRuntime::ClearImportedOutputs, &IRuntime::UnloadNetwork,
                      &IRuntime::GetProfiler, &IProfiler::EnableProfiling, &IProfiler::IsProfilingEnabled,
                      &IProfiler::AnalyzeEventsAndWriteResults, &IProfiler::Print,
                      &IProfiler::EnableNetworkDetailsToStdOut, &ConfigureLogging,
                      &IRuntime::CreationOptions::m_EnableGpuProfiling,
                      &IRuntime::CreationOptions::m_DynamicBackendsPath, &IRuntime::CreationOptions::m_BackendOptions,
                      &IRuntime::CreationOptions::m_GpuAccTunedParameters, &OptimizerOptionsOpaque::SetImportEnabled,
                      &OptimizerOptionsOpaque::SetExportEnabled, &OptimizerOptionsOpaque::SetProfilingEnabled,
                      &OptimizerOptionsOpaque::SetReduceFp32ToFp16, &OptimizerOptionsOpaque::SetAllowExpandedDims,
                      &OptimizerOptionsOpaque::ToString, &armnnTfLiteParser::ITfLiteParser::CreateRaw,
                      &armnnTfLiteParser::ITfLiteParser::Destroy,
                      &armnnTfLiteParser::ITfLiteParser::GetSubgraphInputTensorNames,
                      &armnnTfLiteParser::TfLiteParserOptions::m_AllowExpandedDims,
                      &armnnTfLiteParser::TfLiteParserOptions::m_StandInLayerForUnsupported,
                      &armnnTfLiteParser::TfLiteParserOptions::m_InferAndValidate) > 0);
static_assert(static_cast<int>(LayerType::ScatterNd) == 77 && static_cast<int>(DataType::Signed64) == 9 &&
              static_cast<int>(DataLayout::NCDHW) == 4 && static_cast<int>(MemorySource::Gralloc) == 8);

/// y = 2 * (x - 1), and z = -y with its axes swapped.
struct Small {
    Small() {
        const auto held = [](const float& value) { return ConstTensor({{1}, DataType::Float32, 0, 0, true}, &value); };
        BatchNormalizationDescriptor descriptor;
        descriptor.m_Eps = 0;
        IConnectableLayer* last = net->AddTransposeLayer({{1, 0}}, "turn");
        normalize = net->AddBatchNormalizationLayer(descriptor, held(1), held(1), held(0), held(2), "normalize");
        Slot y = Net::Then(normalize, {net.Input(Floats({2, 1}, {3, 5}))});
        net.Output(Net::Then(last, {Net::Then(net->AddElementwiseUnaryLayer({UnaryOperation::Neg}, "negate"), {y})}));
        options.SetShapeInferenceMethod(ShapeInferenceMethod::InferAndValidate);
    }

    NetworkId Load(IRuntime& runtime) const {
        NetworkId id = 0;
        REQUIRE(runtime.LoadNetwork(id, Optimize(*net, {Compute::CpuAcc}, runtime.GetDeviceSpec(), options)) ==
                Status::Success);
        return id;
    }

    std::vector<float> Run(IRuntime& runtime, NetworkId id) const {
        std::vector<float> z(2);
        runtime.EnqueueWorkload(id, {{0, ConstTensor(runtime.GetInputTensorInfo(id, 0), net.inputs[0].Data())}},
                                {{0, Tensor(runtime.GetOutputTensorInfo(id, 0), z.data())}});
        return z;
    }

    Net net;
    IConnectableLayer* normalize;
    OptimizerOptionsOpaque options;
};

struct Lister : IStrategy {
    void ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor& descriptor,
                         const std::vector<ConstTensor>& constants, const char* name, LayerBindingId /*id*/) override {
        CHECK(&descriptor == &layer->GetParameters());
        seen.push_back(GetLayerTypeAsCString(layer->GetType()) + std::string(name) +
                       std::to_string(layer->GetNumInputSlots()) + std::to_string(constants.size()));
    }
    void FinishStrategy() override { seen.emplace_back("end"); }

    std::vector<std::string> seen;
};

struct CountingAllocator : ICustomAllocator {
    void* allocate(size_t size, size_t /*alignment*/) override {
        return isFull ? nullptr : &blocks.emplace_back(size + 1)[1];
    }
    void free(void* /*memory*/) override { ++freed; }
    MemorySource GetMemorySourceType() override { return source; }

    std::vector<std::vector<char>> blocks;
    size_t freed = 0;
    bool isFull = false;
    MemorySource source = MemorySource::Malloc;
};

TEST_SUITE_BEGIN("api");

TEST_CASE_FIXTURE(Small, "A strategy visits layers in running order, with the constants that they hold") {
    const std::vector<std::string> expected = {
        "Input00", "BatchNormalizationnormalize14", "ElementwiseUnarynegate10", "Transposeturn10", "Output10", "end"};
    Lister built;
    Lister optimized;
    net->ExecuteStrategy(built);
    Optimize(*net, {Compute::CpuRef}, IRuntime::Create({})->GetDeviceSpec(), options)->ExecuteStrategy(optimized);
    CHECK(built.seen == expected);
    CHECK(optimized.seen == expected);
    CHECK(*normalize->GetConstantTensorsByRef().at(3).get()->GetConstTensor<float>() == 2);
}

TEST_CASE_FIXTURE(Small, "The debug callback gets each layer's output, also where layers are fused") {
    options.SetDebugEnabled(true);
    const IRuntimePtr runtime = IRuntime::Create({});
    const NetworkId id = Load(*runtime);
    std::map<LayerGuid, float> firsts;
    runtime->RegisterDebugCallback(id, [&](LayerGuid guid, unsigned int /*slot*/, ITensorHandle* tensor) {
        firsts[guid] = *static_cast<const float*>(tensor->Map());
    });
    CHECK(Run(*runtime, id) == std::vector<float>{-4, -8});
    CHECK(firsts.size() == 4);
    CHECK(firsts.at(normalize->GetGuid()) == 4);
}

TEST_CASE_FIXTURE(Small, "A custom allocator gives the host's memory, and gets it back") {
    const auto allocator = std::make_shared<CountingAllocator>();
    IRuntime::CreationOptions creation;
    creation.m_CustomAllocatorMap = {{"CpuAcc", allocator}};
    const IRuntimePtr runtime = IRuntime::Create(creation);
    const NetworkId id = Load(*runtime);
    CHECK(Run(*runtime, id) == std::vector<float>{-4, -8});
    runtime->UnloadNetwork(id);
    CHECK(allocator->blocks.size() == 1);
    CHECK(allocator->freed == 1);

    allocator->isFull = true;
    CheckHas(MessageOf([&] { Load(*runtime); }), {"custom allocator has no room"});
    allocator->source = MemorySource::DmaBuf;
    CheckHas(MessageOf([&] { IRuntime::Create(creation); }), {"DmaBuf"});
}

TEST_CASE_FIXTURE(Small, "What Tenon leaves out is refused by name") {
    const auto creating = [](const std::function<void(IRuntime::CreationOptions&)>& change) {
        IRuntime::CreationOptions creation;
        change(creation);
        return MessageOf([&] { IRuntime::Create(creation); });
    };
    CheckHas(creating([](auto& creation) { creation.m_ProtectedMode = true; }), {"protected mode"});
    CheckHas(creating([](auto& creation) { creation.m_ProfilingOptions.m_TimelineEnabled = true; }), {"timeline"});
    // NOLINTBEGIN(readability-static-accessed-through-instance): as Arm NN's programs call them
    CheckHas(MessageOf([&] { net->AddMergeLayer(); }), {"Merge"});
    CheckHas(MessageOf([&] { net->AddSwitchLayer(); }), {"Switch"});
    CheckHas(MessageOf([&] { net->AddFusedLayer({}); }), {"Fused"});
    CheckHas(MessageOf([&] { net->AddPrecompiledLayer({}, {}, {}); }), {"PreCompiled"});
    // NOLINTEND(readability-static-accessed-through-instance)
    CheckHas(MessageOf([&] { net->AddLstmLayer({}, {}); }), {"m_InputToForgetWeights"});
    options.SetDebugToFileEnabled(true);
    CheckHas(MessageOf([&] { Load(*IRuntime::Create({})); }), {"DebugToFile"});
}

TEST_CASE("The deserializer gives bindings by name") {
    Net net;
    IConnectableLayer* input = net->AddInputLayer(7, "in");
    input->GetOutputSlot(0).SetTensorInfo({{2}, DataType::Float32});
    Net::Then(net->AddFloorLayer(), {&input->GetOutputSlot(0)})
        ->Connect(net->AddOutputLayer(3, "out")->GetInputSlot(0));
    const auto serializer = armnnSerializer::ISerializer::Create();
    std::stringstream stream;
    CHECK_FALSE(serializer->SaveSerializedToStream(stream));
    serializer->Serialize(*net);
    CHECK(serializer->SaveSerializedToStream(stream));

    const auto reader = armnnDeserializer::IDeserializer::Create();
    reader->CreateNetworkFromBinary(stream);
    CHECK(reader->GetNetworkInputBindingInfo(0, "in").m_BindingId == 7);
    CHECK(reader->GetNetworkOutputBindingInfo(0, "out").m_TensorInfo == TensorInfo({2}, DataType::Float32));
    CheckHas(MessageOf<ParseException>([&] { reader->GetNetworkInputBindingInfo(0, "x"); }), {"'x'", "'in'"});
    CheckHas(MessageOf<ParseException>([&] { reader->CreateNetworkFromBinary(std::vector<uint8_t>(9, 'a')); }),
             {"neither"});
}

TEST_CASE("armnnUtils and TypesUtils") {
    const std::vector<int16_t> source = {0, 1, 2, 3, 4, 5};
    std::vector<int16_t> target(6);
    CHECK(armnnUtils::Permuted(TensorShape{1, 2, 3}, {1, 2, 0}) == TensorShape{3, 1, 2});
    CHECK(armnnUtils::TransposeTensorShape(TensorShape{1, 2, 3}, {1, 2, 0}) == TensorShape{2, 3, 1});
    armnnUtils::Permute({3, 1, 2}, {1, 2, 0}, source.data(), target.data(), sizeof(int16_t));
    CHECK(target == std::vector<int16_t>{0, 3, 1, 4, 2, 5});
    CHECK(armnnUtils::GetTensorShape(1, 3, 4, 5, DataLayout::NHWC) == TensorShape{1, 4, 5, 3});
    CHECK(armnnUtils::ExpandDims({2, 3}, -1) == TensorShape{2, 3, 1});
    CHECK(armnnUtils::DataLayoutIndexed(DataLayout::NCHW).GetWidthIndex() == 3);

    float value = 1.5F;
    armnnUtils::FloatingPointConverter::ConvertFloat32To16(&value, 1, target.data());
    CHECK(target[0] == 0x3E00);
    CHECK(Quantize<uint8_t>(value, 0.5F, 10) == 13);
    CHECK(ParseComputeDevice("GpuAcc") == Compute::GpuAcc);

    const CapturedLog log;
    ARMNN_LOG(warning) << "at " << numeric_cast<int>(value);
    CheckHas(log.Text(), {"warning: at 1"});
}

} // namespace
} // namespace test
