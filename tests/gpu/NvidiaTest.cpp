#include "FakeDriver.hpp"
#include "TfLiteWriter.hpp"

// What GpuAcc does only on NVIDIA's GPUs, as far as another device can pose as one.
namespace test {
namespace {

bool IsNvidia() { return gpu::Context::Default().DeviceName().starts_with("NVIDIA"); }

/// The host takes the device for one of this compute capability. Its programs have no inline PTX, and atomic functions
/// in place of what chains need.
void PoseAsNvidia(FakeDriver& driver, cl_ulong major) {
    driver.texts = {{CL_DEVICE_EXTENSIONS, "cl_nv_device_attribute_query"}, {CL_DRIVER_VERSION, "580.0"}};
    driver.limits = {{CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, major},
                     {CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, 0},
                     {CL_DEVICE_MAX_COMPUTE_UNITS, 4}};
    driver.builtIns = R"(
        #undef COMPUTE_CAPABILITY
        #undef HAS_DP4A
        #define ReleaseAndCount(count) atomic_inc(count)
        #define LoadAndAcquire(count) atomic_add(count, 0)
    )";
}

/// A device that runs chains.
struct WithChains {
    WithChains() {
        if (!IsNvidia()) {
            PoseAsNvidia(driver, 7);
        }
        options.backendOptions = {context.emplace(FakeDriver::NewContext()).Options()};
    }

    /// Checks the results of a run, and returns how many launches it took.
    int CheckAndCount(const Model& model, const Net& net, const std::vector<Array>& inputs) {
        const std::vector<Array> expected = net.Load(On("CpuRef")).Run(inputs);
        model.Run(inputs);
        driver.calls.clear();
        CheckSame(model.Run(inputs), expected, tenon::ToleranceOf("Convolution2d", expected[0].Info().GetDataType()));
        return driver.calls["clEnqueueNDRangeKernel"];
    }

    FakeDriver driver;
    std::optional<gpu::Context> context;
    tenon::ModelOptions options = On("GpuAcc");
};

Slot Dense(Net& net, Slot x, unsigned int inputs, unsigned int outputs) {
    return Net::Then(net->AddFullyConnectedLayer({}),
                     {x, net.Constant(Random({{inputs, outputs}, DataType::Float32}, 5))});
}

TEST_SUITE_BEGIN("gpu_driver");

TEST_CASE_FIXTURE(WithChains, "A depthwise convolution shares the launch of the next one, unless it is large") {
    for (const auto& [side, launches] : {std::pair(9U, 1), std::pair(301U, 2)}) {
        DepthwiseConvolution2dDescriptor depthwise;
        Convolution2dDescriptor pointwise;
        depthwise.m_DataLayout = pointwise.m_DataLayout = DataLayout::NHWC;
        depthwise.m_PadTop = depthwise.m_PadLeft = 1;
        const auto bytes = [](const TensorShape& shape) {
            return Random({shape, DataType::QAsymmS8, 0.1F, 0}, shape[1]);
        };
        const TensorInfo result({1}, DataType::QAsymmS8, 4, 7);
        Net net;
        const Slot filtered =
            Net::Then(net->AddDepthwiseConvolution2dLayer(depthwise),
                      {net.Input(bytes({1, side, side, 12})), net.Constant(bytes({1, 2, 2, 12}))}, result);
        net.Output(Net::Then(net->AddConvolution2dLayer(pointwise), {filtered, net.Constant(bytes({5, 1, 1, 12}))},
                             {{1}, DataType::QAsymmS8, 40, -3}));
        CHECK(CheckAndCount(net.Load(options), net, net.inputs) == launches);
    }
}

TEST_CASE_FIXTURE(WithChains,
                  "A chain reads through views, keeps its guests' outputs, and names the guest that fails") {
    Net net;
    const auto rows = [&](const char* name, Slot table, const std::vector<int64_t>& indices) {
        const Slot given =
            net.Input(Stored({{static_cast<unsigned int>(indices.size())}, DataType::Signed32}, indices));
        return Net::Then(net->AddGatherLayer(GatherDescriptor(0), name), {table, given});
    };
    const Slot table = net.Constant(Random({{9, 70}, DataType::Float32}, 1));
    const Slot picked = rows("second", rows("first", table, {8, 1, 4, 4}), {3, 0, 1, 2, 0, 1});
    const Slot shares = Net::Then(net->AddSoftmaxLayer({}), {picked});
    const Slot view = Net::Then(net->AddReshapeLayer(ReshapeDescriptor({12, 35})), {shares});
    net.Output(Dense(net, view, 35, 35)).Output(shares).Output(view);
    const Model model = net.Load(options);
    CHECK(CheckAndCount(model, net, net.inputs) == 1);

    for (const auto& [port, name] : {std::pair(0U, "'first'"), std::pair(1U, "'second'")}) {
        std::vector<Array> inputs = net.inputs;
        inputs[port].As<int32_t>()[1] = 9;
        CheckHas(MessageOf<RuntimeException>([&] { model.Run(inputs); }), {name, "out of range"});
    }

    // The counters are in order after a launch that never was, too.
    driver.errors = {{"clEnqueueNDRangeKernel", CL_OUT_OF_RESOURCES}};
    CHECK_THROWS_AS(model.Run(net.inputs), RuntimeException);
    driver.errors.clear();
    CHECK(CheckAndCount(model, net, net.inputs) == 1);
}

TEST_CASE_FIXTURE(WithChains, "With a free size, each plan chains its kernels or not, and builds nothing") {
    constexpr int kAbs = 101;
    constexpr int kFullyConnected = 9;
    TfLiteWriter file;
    const int x = file.Tensor("x", {{1, 12}, DataType::Float32});
    const int sizes = file.Tensor("sizes", {{1, 12}, DataType::Float32});
    const int y = file.Tensor("y", {{1, 7}, DataType::Float32});
    file.Graph().tensors.at(static_cast<size_t>(x))->shape_signature = {-1, 12};
    file.Operator(kAbs, {x}, {sizes});
    file.Operator(kFullyConnected, {sizes, file.Constant(Random({{7, 12}, DataType::Float32}, 1)), -1}, {y});
    const std::vector<uint8_t> bytes = file.Finish({x}, {y});
    const Model model = Model::FromBytes(bytes.data(), bytes.size(), options);
    const Model reference = Model::FromBytes(bytes.data(), bytes.size(), On("CpuRef"));
    const auto launchesFor = [&](unsigned int batch) {
        const std::vector<Array> rows = {Random({{batch, 12}, DataType::Float32}, batch)};
        driver.calls.erase("clEnqueueNDRangeKernel");
        CheckSame(model.Run(rows), reference.Run(rows), tenon::ToleranceOf("Convolution2d", DataType::Float32));
        return driver.calls["clEnqueueNDRangeKernel"];
    };
    CHECK(launchesFor(3) == 1);
    driver.calls.clear();
    CHECK(launchesFor(50000) == 2);
    CHECK(launchesFor(2) == 1);
    CHECK(driver.calls["clBuildProgram"] == 0);
}

TEST_CASE("Fast division is right for the largest divisors") {
    const Variable noCache("TENON_CACHE_DIR", "");
    FakeDriver driver;
    driver.builtIns = "#undef native_divide\n#define native_divide(a, b) (fabs(b) > 0x1p126f ? 0 : (a) / (b))\n";
    Net net;
    const Slot dividends = net.Input(Floats({3}, {0x1p127F, 8, 1}));
    net.Output(net.Binary(BinaryOperation::Div, dividends, net.Input(Floats({3}, {0x1p127F, -0x1p127F, 4}))));
    tenon::ModelOptions options = OnGpu();
    options.precision = tenon::Precision::Fast;
    CHECK(net.Run(options)[0] == Floats({3}, {1, -0x1p-124F, 0.25F}));
}

TEST_CASE("Where a driver refuses warpgroups or gets them wrong, GpuAcc warns and uses its other kernels") {
    const Variable noCache("TENON_CACHE_DIR", "");
    FakeDriver driver;
    std::string reason = "CL_BUILD_PROGRAM_FAILURE";
    bool isEnabled = true;
    PoseAsNvidia(driver, 9);

    // Such a kernel builds, and writes nothing.
    const auto beIdle = [&] {
        driver.builtIns += "#define ENABLE_WARPGROUPS() return\n#define RoundFourToTf32 as_uint4\n";
        for (const char* macro :
             {"LocalAddress(a) 0", "DescribeColumns(a) 0", "START_COPY(a, b, c, d, e)", "ArriveAndExpect(a, b)",
              "StartBulkCopy(a, b, c, d)", "LoadMatrices(a) (uint4)0", "MakeSignal(a, b)", "PublishSignals()",
              "END_COPY_BATCH()", "AWAIT_COPY_BATCHES(a)", "MeetInWarp()", "AwaitEndOfRound(a, b)", "BEGIN_PRODUCTS()",
              "START_TF32(a, b, c, d)", "END_PRODUCTS()", "AWAIT_PRODUCTS()", "Arrive(a)", "HOLD_SUM(a, b)"}) {
            driver.builtIns += std::string("#define ") + macro + "\n";
        }
    };
    SUBCASE("it refuses to build them") {}
    SUBCASE("it refuses to launch them") {
        beIdle();
        driver.errors = {{"clEnqueueNDRangeKernel", CL_OUT_OF_RESOURCES}};
        reason = "CL_OUT_OF_RESOURCES";
    }
    SUBCASE("their results are wrong") {
        beIdle();
        reason = "wrong sums";
    }
    SUBCASE("the user has turned them off") { isEnabled = false; }

    Net net;
    net.Output(Dense(net, net.Input(Random({{130, 256}, DataType::Float32}, 1)), 256, 64));
    driver.limits[CL_DEVICE_TYPE] = CL_DEVICE_TYPE_CPU; // which leaves the template that needs no PTX
    const gpu::Context context = FakeDriver::NewContext();
    tenon::ModelOptions options = On("GpuAcc");
    options.backendOptions = {context.Options(), {"GpuAcc", {{"WarpgroupsEnabled", isEnabled}}}};
    options.precision = tenon::Precision::Fast;
    const CapturedLog log;
    const Model model = net.Load(options);
    if (isEnabled) {
        CheckHas(log.Text(), {"without warpgroup instructions", reason});
    } else {
        CHECK(log.Text().empty());
    }
    driver.errors.clear();
    CheckSame(model.Run(net.inputs), net.Run(On("CpuRef")), tenon::ToleranceOf("Convolution2d", DataType::Float32));
}

} // namespace
} // namespace test
