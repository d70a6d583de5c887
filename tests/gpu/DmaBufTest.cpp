#include "FakeDriver.hpp"

#include <sys/mman.h>
#include <unistd.h>

// Files in memory stand in for dma_bufs.
namespace test {
namespace {

class MemoryFile : Scoped {
public:
    explicit MemoryFile(const Array& values) : info_(values.Info()) {
        info_.SetConstant();
        CHECK(write(descriptor_, values.Data(), values.Bytes()) > 0);
    }
    ~MemoryFile() { close(descriptor_); }

    ConstTensor AsInput() const { return {info_, &descriptor_}; }
    Tensor AsOutput() { return {info_, &descriptor_}; }

    std::vector<float> Read() const {
        std::vector<float> values(info_.GetNumElements());
        CHECK(pread(descriptor_, values.data(), info_.GetNumBytes(), 0) > 0);
        return values;
    }

private:
    TensorInfo info_;
    int descriptor_ = memfd_create("tensor", 0);
};

/// A network that transposes [2,2] on a driver with Arm's extension.
struct Importing {
    Importing() {
        driver.texts[CL_DEVICE_EXTENSIONS] = "cl_arm_import_memory cl_arm_import_memory_dma_buf";
        net.Output(Net::Then(net->AddTransposeLayer({{1, 0}}), {net.Input(Floats({2, 2}, {1, 2, 3, 4}))}));
    }

    /// Returns the error, if any.
    std::string Load(MemorySource source) {
        const gpu::Context context = FakeDriver::NewContext();
        OptimizerOptionsOpaque options;
        options.SetShapeInferenceMethod(ShapeInferenceMethod::InferAndValidate);
        options.AddModelOption(context.Options());
        std::string error;
        runtime->LoadNetwork(id, Optimize(*net, {"GpuAcc"}, runtime->GetDeviceSpec(), options), error,
                             {source, source});
        return error;
    }

    FakeDriver driver;
    Net net;
    IRuntimePtr runtime = IRuntime::Create({});
    NetworkId id = 0;
    MemoryFile in{Floats({2, 2}, {1, 2, 3, 4})};
    MemoryFile out{Floats({2, 2}, {0, 0, 0, 0})};
    std::vector<float> transposed = {1, 3, 2, 4};
};

TEST_SUITE_BEGIN("gpu_driver");

TEST_CASE_FIXTURE(Importing, "A network that is loaded for dma_bufs uses them in place, on old drivers too") {
    for (const bool knowsConsistency : {true, false}) {
        driver.knowsConsistency = knowsConsistency;
        REQUIRE(Load(MemorySource::DmaBuf).empty());
        MemoryFile result(Floats({2, 2}, {0, 0, 0, 0}));
        driver.calls.clear();
        CHECK(runtime->EnqueueWorkload(id, {{0, in.AsInput()}}, {{0, result.AsOutput()}}) == Status::Success);
        CHECK(result.Read() == transposed);
        CHECK(driver.calls["clEnqueueNDRangeKernel"] == 1);
        CHECK(driver.calls["clEnqueueWriteBuffer"] + driver.calls["clEnqueueReadBuffer"] == 0);
        CHECK(driver.imported.empty());
    }
}

TEST_CASE_FIXTURE(Importing, "A dma_buf is imported once for many runs, beside host memory, until it is cleared") {
    REQUIRE(Load(MemorySource::Undefined).empty());
    const auto inputs = runtime->ImportInputs(id, {{0, in.AsInput()}}, MemorySource::DmaBuf);
    for (int run = 0; run < 2; ++run) {
        std::vector<float> result(4);
        runtime->EnqueueWorkload(id, {}, {{0, {runtime->GetOutputTensorInfo(id, 0), result.data()}}}, inputs);
        CHECK(result == transposed);
    }
    CHECK(driver.calls["clImportMemoryARM"] == 1);
    runtime->ClearImportedInputs(id, inputs);
    CHECK(driver.imported.empty());
}

TEST_CASE_FIXTURE(Importing, "One dma_buf may be an input and an output, and the host may need its bytes") {
    REQUIRE(Load(MemorySource::DmaBuf).empty());
    CHECK(runtime->EnqueueWorkload(id, {{0, in.AsInput()}}, {{0, in.AsOutput()}}) == Status::Success);
    CHECK(in.Read() == transposed);

    // An input that is also an output passes through the host.
    net.Output(net.Input(Floats({2, 2}, {0, 0, 0, 0})));
    REQUIRE(Load(MemorySource::DmaBuf).empty());
    MemoryFile copy(Floats({2, 2}, {0, 0, 0, 0}));
    CHECK(runtime->EnqueueWorkload(id, {{0, in.AsInput()}, {1, in.AsInput()}},
                                   {{0, out.AsOutput()}, {1, copy.AsOutput()}}) == Status::Success);
    CHECK((out.Read() == std::vector<float>{1, 2, 3, 4}));
    CHECK(copy.Read() == transposed);
}

TEST_CASE_FIXTURE(Importing, "What can't be imported is refused with the reason") {
    REQUIRE(Load(MemorySource::DmaBuf).empty());
    const auto refusal = [&](const void* descriptor) {
        return MessageOf<MemoryImportException>(
            [&] { runtime->ImportInputs(id, {{0, {runtime->GetInputTensorInfo(id, 0), descriptor}}}); });
    };
    const int closed = -1;
    CheckHas(refusal(&closed), {"-1 is not the file descriptor of a dma_buf"});
    CheckHas(refusal(MemoryFile(Floats({3}, {1, 2, 3})).AsInput().GetMemoryArea()), {"has 12 bytes", "takes 16"});

    const CapturedLog log;
    CheckHas(Load(MemorySource::Gralloc), {"Gralloc"});
    driver.texts[CL_DEVICE_EXTENSIONS] = "cl_arm_import_memory cl_arm_import_memory_host";
    CheckHas(Load(MemorySource::DmaBuf), {"cl_arm_import_memory_dma_buf"});
}

} // namespace
} // namespace test
