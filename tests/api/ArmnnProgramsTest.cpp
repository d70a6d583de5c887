// What programs written for Arm NN 23.08 rely on, beyond building and running a network.
#include "Checks.hpp"
#include "Scoped.hpp"
#include "TfLiteWriter.hpp"

#include <armnn/BackendRegistry.hpp>
#include <armnn/Conversion.hpp>
#include <armnn/StrategyBase.hpp>
#include <armnn/Threadpool.hpp>
#include <armnn/utility/PolymorphicDowncast.hpp>
#include <armnn/utility/StringUtils.hpp>
#include <armnn/utility/Timer.hpp>
#include <armnnOnnxParser/Version.hpp>
#include <armnnTfLiteParser/ITfLiteParser.hpp>
#include <armnnTfLiteParser/Version.hpp>
#include <armnnUtils/FloatingPointComparison.hpp>
#include <armnnUtils/QuantizeHelper.hpp>
#include <armnnUtils/TensorUtils.hpp>

#include <algorithm>
#include <future>

namespace test {
namespace {

/// Negates two floats. No info is marked constant.
struct Negation {
    Negation() {
        layer = net->AddElementwiseUnaryLayer({UnaryOperation::Neg}, "negate");
        net.Output(Net::Then(layer, {net.Input(Floats({2}, {1, 2}))}));
        layer->GetOutputSlot(0).SetTensorInfo({{2}, DataType::Float32});
    }

    void Load(const OptimizerOptionsOpaque& options = {}) {
        std::string error;
        const INetworkProperties properties(true, MemorySource::Malloc, MemorySource::Malloc, true,
                                            ProfilingDetailsMethod::DetailsWithEvents);
        REQUIRE(runtime->LoadNetwork(id, Optimize(*net, {Compute::CpuAcc}, runtime->GetDeviceSpec(), options), error,
                                     properties) == Status::Success);
    }

    InputTensors In(const std::vector<float>& values) const {
        return {{0, ConstTensor(runtime->GetInputTensorInfo(id, 0), values.data())}};
    }
    OutputTensors Out(std::vector<float>& values) const {
        return {{0, Tensor(runtime->GetOutputTensorInfo(id, 0), values.data())}};
    }

    Net net;
    IConnectableLayer* layer;
    IRuntimePtr runtime = IRuntime::Create({});
    NetworkId id = 0;
    std::vector<float> x = {1, 2};
    std::vector<float> y = {0, 0};
};

struct CallingBack : IAsyncExecutionCallback {
    explicit CallingBack(std::function<void(Status)> action) : onEnd(std::move(action)) {}
    void Notify(Status status, InferenceTimingPair /*timeTaken*/) override { onEnd(status); }

    std::function<void(Status)> onEnd;
};

TEST_SUITE_BEGIN("api");

TEST_CASE_FIXTURE(Negation, "A runtime's input info is ready for a ConstTensor, and a handle executes its network") {
    Load();
    const std::unique_ptr<IWorkingMemHandle> handle = runtime->CreateWorkingMemHandle(id);
    CHECK(runtime->Execute(*handle, In(x), Out(y)) == Status::Success);
    CHECK(y == std::vector<float>{-1, -2});
    CHECK(handle->IsAllocated());
    CheckHas(MessageOf([&] { runtime->CreateWorkingMemHandle(id + 1); }), {"no network"});
}

TEST_CASE("A ConstTensor needs a constant info, but not beside a const void*") {
    const TensorInfo info({1}, DataType::Float32);
    const float value = 1;
    CheckHas(MessageOf([&] { IgnoreUnused(ConstTensor(info, &value)); }), {"SetConstant"});
    CHECK(ConstTensor(info, static_cast<const void*>(&value)).GetInfo().IsConstant());
}

TEST_CASE_FIXTURE(Negation, "A tensor may be passed beside its import, which is used") {
    Load();
    const auto inputs = runtime->ImportInputs(id, In(x), MemorySource::Malloc);
    const auto outputs = runtime->ImportOutputs(id, Out(y), MemorySource::Malloc);
    CHECK(runtime->EnqueueWorkload(id, In({5, 6}), Out(y), inputs, outputs) == Status::Success);
    CHECK(y == std::vector<float>{-1, -2});
}

TEST_CASE_FIXTURE(Negation, "A thread pool runs by priority, lets a low one have its turn, and reports failures") {
    Load();
    std::string order;
    std::promise<void> started;
    std::promise<void> allScheduled;
    Threadpool pool(1, runtime.get(), {runtime->CreateWorkingMemHandle(id)});
    pool.Schedule(id, In(x), Out(y), QosExecPriority::Low, std::make_shared<CallingBack>([&](Status /*status*/) {
                      started.set_value();
                      allScheduled.get_future().wait();
                  }));
    started.get_future().wait();
    const auto schedule = [&](QosExecPriority priority, char name, const InputTensors& inputs) {
        pool.Schedule(id, inputs, Out(y), priority, std::make_shared<CallingBack>([&order, name](Status status) {
                          order += status == Status::Success ? name : '!';
                      }));
    };
    const CapturedLog log;
    schedule(QosExecPriority::Low, 'l', {});
    schedule(QosExecPriority::Medium, 'm', In(x));
    for (int count = 0; count < 4; ++count) {
        schedule(QosExecPriority::High, 'h', In(x));
    }
    allScheduled.set_value();
    CheckHas(MessageOf([&] { pool.Schedule(id + 1, {}, {}, QosExecPriority::Low, nullptr); }), {"no handles"});
    CheckHas(MessageOf([&] { pool.LoadMemHandles({}); }), {"a handle for each thread"});
    pool.TerminateThreadPool();
    CHECK(order == "hhhmh!");
    CHECK(y == std::vector<float>{-1, -2});
    CheckHas(log.Text(), {"is not given"});
}

TEST_CASE_FIXTURE(Negation, "The profiler prints Arm NN's JSON, with a time for each of the last runs") {
    Load();
    for (int run = 0; run < 1003; ++run) {
        runtime->EnqueueWorkload(id, In(x), Out(y));
    }
    std::ostringstream stream;
    runtime->GetProfiler(id)->Print(stream);
    const std::string json = stream.str();
    CheckHas(json, {R"("ArmNN": {)", R"("Graph": [)", R"("Shape": "[2]")", R"("Operation": "Neg")",
                    "optimize_measurements_#1", "loaded_network_measurements_#2", "inference_measurements_#3",
                    R"("Execute_#4")", R"("negate_NeonNegFloat32Workload_Execute_#5")", R"("unit": "us")"});
    const size_t start = json.find('[', json.find("Wall clock time_#5"));
    CHECK(std::ranges::count(json.substr(start, json.find(']', start) - start), ',') == 999);
}

TEST_CASE_FIXTURE(Negation, "Arm NN's own options get no warning, and those about shapes take effect") {
    layer->GetOutputSlot(0).SetTensorInfo({{1, 2}, DataType::Float32});
    CheckHas(MessageOf<LayerValidationException>([&] { Load(); }), {"declared as [1,2]"});
    OptimizerOptionsOpaque options;
    options.AddModelOption({"AllowExpandedDims", {{"AllowExpandedDims", true}}});
    options.AddModelOption({"ShapeInferenceMethod", {{"InferAndValidate", false}}});
    options.AddModelOption({"CpuAcc", {{"MemoryOptimizerStrategy", "ConstantMemoryStrategy"}}});
    const CapturedLog log;
    Load(options);
    CHECK(log.Text() == "");
}

TEST_CASE_FIXTURE(Negation, "Faults in a graph throw the types that Arm NN's do") {
    CheckHas(MessageOf<std::out_of_range>([&] { layer->GetInputSlot(1); }), {"no input slot 1"});
    CheckHas(MessageOf<InvalidArgumentException>([&] { layer->GetOutputSlot(0).GetConnection(1); }),
             {"no connection 1"});
    IOutputSlot& empty = net->AddConstantLayer({}, "empty")->GetOutputSlot(0);
    empty.SetTensorInfo({{2}, DataType::Float32, 0, 0, true});
    net.Output(&empty);
    CheckHas(MessageOf<LayerValidationException>([&] { Load(); }), {"'empty'"});
}

TEST_CASE("An input slot has its connection's info, until it gets a shape or a scale of its own") {
    Net net;
    const TensorInfo info({4}, DataType::QAsymmU8, 1, 0);
    IConnectableLayer* layer = net->AddDequantizeLayer();
    IInputSlot& slot = layer->GetInputSlot(0);
    CHECK_FALSE(slot.IsTensorInfoSet());
    Slot input = net.Input(Stored(info, {1, 2, 3, 4}));
    net.Output(Net::Then(layer, {input})).Output(Net::Then(net->AddDequantizeLayer(), {input}));
    CHECK(slot.GetTensorInfo() == info);
    CHECK_FALSE(slot.IsTensorInfoOverridden());

    slot.SetTensorInfo({{2, 2}, DataType::QAsymmU8, 0.5F, 1});
    CHECK(slot.IsTensorInfoOverridden());
    CheckSame(net.Run(), {Floats({2, 2}, {0, 0.5F, 1, 1.5F}), Floats({4}, {1, 2, 3, 4})});
    slot.SetTensorInfo({{4}, DataType::QAsymmS8, 1, 0});
    CheckHas(MessageOf<LayerValidationException>([&] { net.Load(); }), {"is set to QAsymmS8", "QAsymmU8"});
}

TEST_CASE("A scale that was left out is 1, but a bias's stays 0") {
    CHECK(TensorInfo({1}, DataType::Float32).GetQuantizationScale() == 1);
    CHECK(TensorInfo({1}, DataType::Float32, 0, 0, true).GetQuantizationScales() == std::vector{1.0F});
    CHECK(TensorInfo({1}, DataType::QAsymmU8) == TensorInfo({1}, DataType::QAsymmU8, 1));
    CHECK(TensorInfo({1}, DataType::Signed32).GetQuantizationScale() == 0);
}

TEST_CASE("A TFLite model's binding ids are its tensors' indices times 256") {
    constexpr int kFloor = 8;
    TfLiteWriter writer;
    writer.Tensor("unused", {{2}, DataType::Float32});
    const int y = writer.Tensor("y", {{2}, DataType::Float32});
    const int x = writer.Tensor("x", {{2}, DataType::Float32});
    writer.Operator(kFloor, {x}, {y});
    const auto parser = armnnTfLiteParser::ITfLiteParser::Create();
    const INetworkPtr network = parser->CreateNetworkFromBinary(writer.Finish({x}, {y, y}));
    CHECK(parser->GetNetworkInputBindingInfo(0, "x").first == 512);
    CHECK(parser->GetNetworkOutputBindingInfo(0, "y").first == 256);
    CHECK(Model(*network).Report().outputs.at(1).bindingId == 257);
    CHECK(std::string(TFLITE_PARSER_VERSION) == STRINGIFY_VALUE(ONNX_PARSER_MAJOR_VERSION) ".6.0");
}

TEST_CASE("The registry and the capabilities tell of built-in and registered backends") {
    const BackendRegistry& registry = BackendRegistryInstance();
    // NOLINTBEGIN(readability-static-accessed-through-instance): as Arm NN's programs call them
    CHECK_FALSE(registry.IsBackendRegistered("Idle"));
    CHECK_FALSE(HasCapability("AsyncExecution", BackendId("Idle")));
    const size_t before = registry.Size();
    const Registered idle("Idle", {});
    CHECK(registry.GetBackendIds().size() == before + 1);
    CheckHas(registry.GetBackendIdsAsString(), {"CpuAcc, CpuRef", "Idle"});
    // NOLINTEND(readability-static-accessed-through-instance)
    CHECK(HasMatchingCapability({"NonConstWeights", true}, BackendId("CpuAcc")));
    CHECK(HasCapability("HasFp16", BackendId("Idle")));
    CHECK_FALSE(GetCapability("HasFp16", BackendId("Idle")).value().GetValue().AsBool());
    CHECK_FALSE(HasMatchingCapability({"AsyncExecution", 1}, BackendId("CpuRef")));
}

TEST_CASE("A program's own sink gets the messages of its level, while the filter lets them through") {
    struct Keeper : LogSink {
        void Consume(const std::string& message) override { messages.push_back(message); }
        std::vector<std::string> messages;
    };
    const auto keeper = std::make_shared<Keeper>();
    const CapturedLog log;
    SetAllLoggingSinks(false, false, false);
    SimpleLogger<LogSeverity::Info>::Get().AddSink(keeper);
    ARMNN_LOG(info) << "filtered";
    SetLogFilter(StringToLogLevel("INFO"));
    ARMNN_LOG(info) << "kept " << Compute::GpuAcc;
    ARMNN_LOG(error) << "of another level";
    ConfigureLogging(false, true, LogSeverity::Warning);
    CHECK(keeper->messages == std::vector<std::string>{"Info: kept GpuAcc"});
    CHECK(log.Text() == "");
    CHECK(keeper.use_count() == 1);
}

TEST_CASE_FIXTURE(Negation, "StrategyBase throws for each layer, or passes over it") {
    struct Throwing : StrategyBase<ThrowingStrategy> {
    } throwing;
    struct Silent : StrategyBase<NoThrowStrategy> {
    } silent;
    CHECK(MessageOf<UnimplementedException>([&] { net->ExecuteStrategy(throwing); }) == "Input");
    CHECK_NOTHROW(net->ExecuteStrategy(silent));
    CHECK(PolymorphicDowncast<const ElementwiseUnaryDescriptor*>(&layer->GetParameters())->m_Operation ==
          UnaryOperation::Neg);
}

TEST_CASE("Arm NN's string utilities") {
    using namespace stringUtils;
    using Texts = std::vector<std::string>;
    CHECK(StringTokenizer("a,,b\nc,", ",") == Texts{"a", "b", "c"});
    CHECK(StringTokenizer("a,,b\nc,", ",", false) == Texts{"a", "", "b", "c"});
    CHECK(StringTrimCopy(" \ta b\r\n") == "a b");
    CHECK(StringConcat({"a", "b"}, "-") == "a-b-");
    std::string text = "aXa";
    StringReplaceAll(text, "a", "aa");
    CHECK(text == "aaXaa");
    CHECK((StringToBool("True") && !StringToBool("0") && !StringToBool("maybe", false)));
    CheckHas(MessageOf([] { StringToBool("maybe"); }), {"'maybe'"});
}

TEST_CASE("Arm NN's utilities for tensors and descriptors") {
    CHECK(armnnUtils::ReduceDims(TensorShape{1, 1, 2, 1}, 3) == TensorShape{1, 2, 1});
    CHECK(armnnUtils::ExpandDimsToRank({2, 3}, 4) == TensorShape{1, 1, 2, 3});
    CHECK(armnnUtils::SqueezeDims({1, 2, 1, 3}) == std::vector{2U, 3U});
    CHECK(armnnUtils::QuantizedVector<uint8_t>({1, 2}, 0.5F, 3) == std::vector<uint8_t>{5, 7});
    CHECK(armnnUtils::within_percentage_tolerance(100, 100.5F));
    const TensorInfo perAxis({2, 2}, DataType::QSymmS8, std::vector{1.0F, 0.5F}, 0);
    CHECK(armnnUtils::ToFloatArray(std::vector<uint8_t>{1, 2, 3, 0xFC}, perAxis)[3] == -2);
    CHECK(GetTimeDuration(GetTimeNow() - std::chrono::seconds(1)).count() >= 1000);

    CHECK(BatchMatMulDescriptor::GetPermuteVec(DataLayout::NHWC, {1, 2, 3, 4}) == PermutationVector{0, 2, 1, 3});
    CHECK(BatchMatMulDescriptor::GetAxesNotMul(DataLayout::NCHW, {1, 2, 3}) == std::vector{0U});
    const StridedSliceDescriptor slice({-2}, {-9}, {-1});
    CHECK(slice.GetStartForAxis({5}, 0) == 3);
    CHECK(slice.GetStopForAxis({5}, 0, 3) == -1);
    OriginsDescriptor origins(2, 1);
    origins.SetViewOriginCoord(1, 0, 7);
    const unsigned int order[] = {1, 0};
    origins.ReorderOrigins(order, 2);
    CHECK(*origins.GetViewOrigin(0) == 7);
}

} // namespace
} // namespace test
