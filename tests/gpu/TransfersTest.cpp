#include "FakeDriver.hpp"
#include "TfLiteWriter.hpp"

#include <algorithm>

// Copies to and from a device that has memory of its own.
namespace test {
namespace {

struct Discrete {
    Discrete() {
        driver.limits[CL_DEVICE_HOST_UNIFIED_MEMORY] = CL_FALSE;
        options.backendOptions = {context.emplace(FakeDriver::NewContext()).Options()};
    }

    /// Leaves the calls of the run in `driver`.
    void CheckRun(const Model& model, const Model& reference, const std::vector<Array>& inputs) {
        driver.calls.clear();
        CheckSame(model.Run(inputs), reference.Run(inputs), tenon::ToleranceOf("Convolution2d", DataType::Float32));
    }

    void CheckRun(const Net& net) { CheckRun(net.Load(options), net.Load(On("CpuAcc")), net.inputs); }

    FakeDriver driver;
    std::optional<gpu::Context> context;
    tenon::ModelOptions options = On("GpuAcc");
};

/// 12 MiB, which make three slices.
const Array& LargeImages() {
    static const Array images = Random({{6, 8, 256, 256}, DataType::Float32}, 1);
    return images;
}

TEST_SUITE_BEGIN("gpu_driver");

TEST_CASE_FIXTURE(Discrete, "The first layers run for each slice of a large input as it arrives") {
    Convolution2dDescriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NCHW;
    descriptor.m_PadTop = descriptor.m_PadLeft = 1;
    Net net;
    const Slot x = net.Input(LargeImages());
    const Slot filtered = Net::Then(net->AddConvolution2dLayer(descriptor),
                                    {x, net.Constant(Random({{4, 8, 2, 2}, DataType::Float32}, 2))});
    const Slot shifted =
        net.Binary(BinaryOperation::Add, filtered, net.Constant(Random({{1, 4, 1, 1}, DataType::Float32}, 3)));

    // One layer mixes the slices, and one reads the input again.
    net.Output(shifted).Output(Net::Then(net->AddMeanLayer({{0}, false}), {shifted}));
    net.Output(Net::Then(net->AddMeanLayer({{0, 1}, false}), {x}));
    const Model model = net.Load(options);
    const Model reference = net.Load(On("CpuAcc"));
    CheckRun(model, reference, net.inputs);
    CHECK(driver.calls["clEnqueueCopyBuffer"] == 3);

    // A run that fails on the way leaves nothing for the next.
    driver.errors = {{"clEnqueueNDRangeKernel", CL_OUT_OF_RESOURCES}};
    CHECK_THROWS_AS(model.Run(net.inputs), RuntimeException);
    driver.errors.clear();
    CheckRun(model, reference, {Random(LargeImages().Info(), 4)});
    CHECK(driver.calls["clCreateBuffer"] == 0);

    // A profile has the same results.
    std::vector<Array> outputs;
    const tenon::Observer observer{[](const tenon::Event& /*event*/) {}, nullptr};
    model.Run(net.inputs, outputs, &observer);
    CHECK((outputs == model.Run(net.inputs)));
}

TEST_CASE_FIXTURE(Discrete, "A layer whose constant differs along the batch doesn't run in slices") {
    Net net;
    const Slot byImage = net.Constant(Random({{6, 1, 1, 1}, DataType::Float32}, 2));
    net.Output(net.Binary(BinaryOperation::Mul, net.Input(LargeImages()), byImage));
    CheckRun(net);
    CHECK(driver.calls["clEnqueueNDRangeKernel"] == 1);
}

TEST_CASE_FIXTURE(Discrete, "With a free batch, each plan has as many slices as suit it") {
    constexpr int kAbs = 101;
    constexpr unsigned int kMebibyteOfFloats = 1 << 18;
    TfLiteWriter file;
    const int x = file.Tensor("x", {{1, kMebibyteOfFloats}, DataType::Float32});
    const int y = file.Tensor("y", {{1, kMebibyteOfFloats}, DataType::Float32});
    file.Graph().tensors.at(static_cast<size_t>(x))->shape_signature = {-1, kMebibyteOfFloats};
    file.Operator(kAbs, {x}, {y});
    const std::vector<uint8_t> bytes = file.Finish({x}, {y});
    const Model model = Model::FromBytes(bytes.data(), bytes.size(), options);
    const Model reference = Model::FromBytes(bytes.data(), bytes.size(), On("CpuAcc"));
    for (const auto& [batch, slices] : {std::pair(8U, 2), std::pair(3U, 1), std::pair(11U, 1), std::pair(12U, 3)}) {
        CheckRun(model, reference, {Random({{batch, kMebibyteOfFloats}, DataType::Float32}, batch)});
        CHECK(driver.calls["clEnqueueNDRangeKernel"] == slices);
    }
}

TEST_CASE_FIXTURE(Discrete,
                  "A large upload that follows kernels travels beside them, and may take their tensors' place") {
    Net net;
    const auto meanOfInput = [&](uint32_t seed) {
        return Net::Then(net->AddMeanLayer({{0}, false}), {net.Input(Random({{256, 1024}, DataType::Float32}, seed))});
    };
    const Slot first = meanOfInput(1);
    net.Output(net.Binary(BinaryOperation::Sub, first, meanOfInput(2)));
    CheckRun(net);
    CHECK(driver.calls["clEnqueueCopyBuffer"] == 1);
}

TEST_CASE_FIXTURE(Discrete, "Small copies of one size at even distances share a command") {
    Net net;
    Slot sum = net.Input(Random({{70}, DataType::Float32}, 1));
    for (uint32_t seed = 2; seed < 6; ++seed) {
        sum = net.Binary(BinaryOperation::Add, sum, net.Input(Random({{70}, DataType::Float32}, seed)));
        net.Output(sum);
    }
    CheckRun(net);
    CHECK(driver.calls["clEnqueueWriteBufferRect"] == 1);
    CHECK(driver.calls["clEnqueueReadBufferRect"] == 1);
    CHECK(driver.calls["clEnqueueWriteBuffer"] + driver.calls["clEnqueueReadBuffer"] == 0);
}

} // namespace
} // namespace test
