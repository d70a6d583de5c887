#include "FakeDriver.hpp"
#include "RandomGraph.hpp"

#include <tenon/Files.hpp>

namespace test {
namespace {

using Calls = std::map<std::string, int>;

tenon::ModelOptions In(const gpu::Context& context) {
    tenon::ModelOptions options = On("GpuAcc");
    options.backendOptions = {context.Options()};
    return options;
}

Calls CallsOfARun(FakeDriver& driver, const Net& net) {
    const Model model = net.Load(In(FakeDriver::NewContext()));
    model.Run(net.inputs);
    driver.calls.clear();
    CheckSame(model.Run(net.inputs), net.Run(On("CpuRef")));
    driver.calls.erase("clSetKernelArg");
    return driver.calls;
}

TEST_SUITE_BEGIN("gpu_driver");

TEST_CASE("On a discrete device, a run has an upload an input, a download an output, and one wait") {
    FakeDriver driver;
    driver.limits[CL_DEVICE_HOST_UNIFIED_MEMORY] = CL_FALSE;
    Net net;
    const Slot a = net.Input(Random({{2, 70}, DataType::Float32}, 1));
    const Slot b = net.Input(Random({{70}, DataType::Float32}, 2));
    net.Output(net.Binary(BinaryOperation::Sub, a, b)).Output(net.Activate(ActivationFunction::ReLu, b));
    CHECK((CallsOfARun(driver, net) == Calls{{"clEnqueueWriteBuffer", 2},
                                             {"clEnqueueNDRangeKernel", 2},
                                             {"clEnqueueReadBuffer", 2},
                                             {"clFinish", 1}}));
}

TEST_CASE("On a device that shares the host's memory, nothing is copied") {
    FakeDriver driver;
    driver.limits[CL_DEVICE_HOST_UNIFIED_MEMORY] = CL_TRUE;
    CHECK((CallsOfARun(driver, TwoResults()) ==
           Calls{{"clCreateBuffer", 4}, {"clEnqueueMapBuffer", 2}, {"clEnqueueNDRangeKernel", 2}, {"clFinish", 2}}));
}

TEST_CASE("Arm's extension imports only whole cache lines, and no command reads them") {
    FakeDriver driver;
    driver.limits = {{CL_DEVICE_HOST_UNIFIED_MEMORY, CL_TRUE}, {CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, 64}};
    driver.texts[CL_DEVICE_EXTENSIONS] = "cl_arm_import_memory cl_arm_import_memory_host";
    CHECK_FALSE(CallsOfARun(driver, TwoResults()).contains("clImportMemoryARM"));

    Net net;
    net.Output(net.Activate(ActivationFunction::ReLu, net.Input(Random({{32}, DataType::Float32}, 1))));
    CHECK(CallsOfARun(driver, net).at("clImportMemoryARM") == 2);

    // An observer gets a copy of what is in the imported output.
    std::vector<Array> outputs;
    std::vector<Array> observed;
    const tenon::Observer observer{nullptr, [&](tenon::TensorId /*id*/, const void* data) {
                                       observed = {Array::FromBytes(net.inputs[0].Info(), data, net.inputs[0].Bytes())};
                                   }};
    net.Load(In(FakeDriver::NewContext())).Run(net.inputs, outputs, &observer);
    CheckSame(observed, net.Run(On("CpuRef")));
}

TEST_CASE("A kernel that takes more local memory than there is gets a smaller work-group") {
    FakeDriver driver;
    driver.limits = {{CL_DEVICE_LOCAL_MEM_SIZE, 32 << 10}};
    driver.localBytesOfAnItem = 1 << 10;
    const Model model = TwoResults().Load(In(FakeDriver::NewContext()));
    driver.limits[CL_DEVICE_MAX_WORK_GROUP_SIZE] = 32; // which each launch is held to
    CheckSame(model.Run(TwoResults().inputs), TwoResults().Run(On("CpuRef")));
}

TEST_CASE("Products use the device's own instructions, and no others") {
    const Variable noCache("TENON_CACHE_DIR", "");
    FakeDriver driver;
    driver.limits[CL_DEVICE_SINGLE_FP_CONFIG] = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    driver.texts[CL_DEVICE_EXTENSIONS] = "";
    const auto isRight = [&](DataType type) {
        const Net net = SmallConvolution(type);
        return !tenon::Difference(net.Run(In(FakeDriver::NewContext()))[0], net.Run(On("CpuRef"))[0],
                                  tenon::ToleranceOf("Convolution2d", type));
    };
    driver.builtIns = "#undef fma\n#define fma(a, b, c) (c)\n";
    CHECK(isRight(DataType::Float32));

    // Quantizing needs either fma() or a division that is rounded correctly.
    driver.limits[CL_DEVICE_SINGLE_FP_CONFIG] |= CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    Net quantizer;
    const Slot floats = quantizer.Input(Random({{70}, DataType::Float32}, 1));
    quantizer.Output(Net::Then(quantizer->AddQuantizeLayer(), {floats}, {{70}, DataType::QAsymmS8, 0.043F, 3}));
    driver.builtIns = "#undef fma\n#define fma(a, b, c) 0\n";
    CHECK(quantizer.Run(In(FakeDriver::NewContext())) == quantizer.Run(On("CpuRef")));

    // Each extension's function as its specification defines it, and then a wrong one to show that it is called.
    const std::pair<std::string, std::string> extensions[] = {
        {"cl_arm_integer_dot_product_int8", "arm_dot(a, b) DOT(a, b)"},
        {"cl_arm_integer_dot_product_accumulate_int8", "arm_dot_acc(a, b, sum) sum + DOT(a, b)"},
        {"cl_khr_integer_dot_product", "dot_4x8packed_ss_int(a, b) DOT(as_char4(a), as_char4(b))"}};
    for (const auto& [extension, function] : extensions) {
        CAPTURE(extension);
        driver.texts[CL_DEVICE_EXTENSIONS] = extension;
        std::ostringstream declarations;
        declarations << "#define " << function << "\n#define DOT(a, b) ";
        driver.builtIns = declarations.str() + "(a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w)\n";
        CHECK(isRight(DataType::QAsymmS8));
        driver.builtIns = declarations.str() + "0\n";
        CHECK_FALSE(isRight(DataType::QAsymmS8));
    }
}

TEST_CASE("With cl_khr_fp16, half multiplies in Float16 and carries long sums in fp32") {
    const Variable noCache("TENON_CACHE_DIR", "");
    FakeDriver driver;
    driver.texts[CL_DEVICE_EXTENSIONS] = "cl_khr_fp16";
    driver.limits[CL_DEVICE_LOCAL_MEM_TYPE] = CL_GLOBAL; // as on Mali, so one work-item has all terms of a sum

    // Clang has the arithmetic even where the driver has none of the extension's declarations. With `restrict`,
    // NVIDIA's compiler picks a load for read-only memory that it doesn't have for vectors of Float16.
    driver.builtIns = R"(
        #ifndef cl_khr_fp16
        #define restrict
        #pragma OPENCL EXTENSION cl_khr_fp16 : begin
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef half half4 __attribute__((ext_vector_type(4)));
        #undef convert_half4
        #undef convert_float4
        #define convert_half4(x) __builtin_convertvector(x, half4)
        #define convert_float4(x) __builtin_convertvector(x, float4)
        #endif
    )";
    const gpu::Context context = FakeDriver::NewContext();
    tenon::ModelOptions options = In(context);
    options.precision = tenon::Precision::Half;
    const Net convolution = SmallConvolution(DataType::Float32);
    CheckSame(convolution.Run(options), convolution.Run(On("CpuRef")),
              tenon::ToleranceOf("Convolution2d", DataType::Float32, options.precision));

    // In Float16, 2050 + 0.5 is 2050. So each run of 32 terms loses its small ones, and the total is past Float16's
    // range.
    std::vector<float> terms(4096, 0.5F);
    for (size_t first = 0; first < terms.size(); first += 32) {
        terms[first] = 2048;
    }
    Net sum;
    const Slot weights = sum.Constant(Floats({4096, 1}, std::vector<float>(4096, 1.0F + 0x1p-10F)));
    sum.Output(Net::Then(sum->AddFullyConnectedLayer({}), {sum.Input(Floats({1, 4096}, terms)), weights}));
    CHECK(sum.Run(options)[0].ToReals()[0] == 128 * 2050);
}

TEST_CASE("A device of the CPU kind is used only if it is named or the list has no CpuAcc") {
    const Variable unnamed("TENON_GPU_DEVICE", "");
    const tenon::ModelOptions named = OnGpu({}, {"GpuAcc", "CpuAcc"});
    const auto backendFor = [](std::vector<std::string> list) {
        tenon::ModelOptions options;
        options.backends = std::move(list);
        return TwoResults().Load(options).Report().layers.at(0).backend;
    };
    const CapturedLog log;
    FakeDriver driver;
    driver.limits[CL_DEVICE_TYPE] = CL_DEVICE_TYPE_CPU;
    CHECK(backendFor({"GpuAcc", "CpuAcc"}) == "CpuAcc");
    CHECK_FALSE(driver.calls.contains("clBuildProgram"));
    CheckHas(log.Text(), {"GpuAcc is unavailable", "is the processor", "TENON_GPU_DEVICE"});
    CHECK(backendFor({"GpuAcc", "CpuRef"}) == "GpuAcc");
    CHECK(BackendsOf(TwoResults().Load(named)) == std::set<std::string>{"GpuAcc"});
    {
        const Variable variable("TENON_GPU_DEVICE", gpu::Context::Default().DeviceName());
        CHECK(backendFor({"GpuAcc", "CpuAcc"}) == "GpuAcc");
    }
    driver.limits[CL_DEVICE_TYPE] = CL_DEVICE_TYPE_GPU;
    CHECK(backendFor({"GpuAcc", "CpuAcc"}) == "GpuAcc");
}

TEST_CASE("A device that lacks what the kernels rely on is unavailable, with the reason") {
    const tenon::ModelOptions options = OnGpu();
    const auto status = [&] { return tenon::ListBackends(options).at(2); };
    FakeDriver driver;
    driver.texts = {{CL_DEVICE_PROFILE, "EMBEDDED_PROFILE"}, {CL_DEVICE_EXTENSIONS, "cles_khr_int64"}};
    CHECK(status().available);
    driver.texts[CL_DEVICE_EXTENSIONS] = "";
    driver.limits[CL_DEVICE_SINGLE_FP_CONFIG] = CL_FP_ROUND_TO_ZERO;
    CHECK_FALSE(status().available);
    CheckHas(status().description, {"lacks 64-bit integers, rounding to nearest, infinities and NaN"});
    CheckHas(MessageOf<BackendUnavailableException>(FakeDriver::NewContext), {"lacks 64-bit integers"});
}

TEST_CASE("A GPU builds many kernels as several programs, and a cached network has them all") {
    const gpu::Context context = [] {
        FakeDriver driver; // which is not for several threads
        driver.limits[CL_DEVICE_TYPE] = CL_DEVICE_TYPE_GPU;
        return FakeDriver::NewContext();
    }();
    Net net;
    for (unsigned int length = 1; length <= 17; ++length) {
        net.Output(net.Activate(ActivationFunction::Abs, net.Input(Random({{length}, DataType::Float32}, length))));
    }
    const TemporaryFolder folder;
    tenon::ModelOptions options = On("GpuAcc");
    options.backendOptions = {context.Options(),
                              {"GpuAcc", {{"SaveCachedNetwork", true}, {"CachedNetworkFilePath", folder / "net"}}}};
    CheckSame(net.Run(options), net.Run(On("CpuRef")));
    const tenon::AlignedVector<char> bytes = tenon::ReadFile(folder / "net");
    const std::string_view saved(bytes.data(), bytes.size());
    CHECK(saved.find("Tenon program for") < saved.rfind("Tenon program for"));
}

TEST_CASE("A small device's limits are kept") {
    FakeDriver driver;
    driver.limits = {{CL_DEVICE_MAX_WORK_GROUP_SIZE, 16},
                     {CL_DEVICE_MAX_MEM_ALLOC_SIZE, 2000},
                     {CL_DEVICE_MAX_PARAMETER_SIZE, 256},
                     {CL_DEVICE_HOST_UNIFIED_MEMORY, CL_FALSE}};
    const gpu::Context context = FakeDriver::NewContext();
    const Net net = RandomGraph({3, DataType::QAsymmS8, {1, 15, 16, 5}});
    CHECK(net.Load(In(context)).Report().memory.at(1).arenaBytes > 2000);
    CheckSame(net.Run(In(context)), net.Run(On("CpuRef")));
    CheckHas(MessageOf([&] { SmallConvolution(DataType::Float32).Load(In(context)); }),
             {"takes tensors of up to 2000 bytes"});
}

TEST_CASE("A new batch size builds nothing and uploads no weights, and the driver's objects don't pile up") {
    FakeDriver driver;
    driver.limits[CL_DEVICE_HOST_UNIFIED_MEMORY] = CL_FALSE;
    const gpu::Context discrete = FakeDriver::NewContext();
    const Model model(TENON_DIGITS_MODEL, In(discrete));
    const Model reference(TENON_DIGITS_MODEL, On("CpuAcc"));
    const auto run = [&](unsigned int batch) {
        TensorInfo info = model.Inputs()[0].info;
        info.SetShape({batch, 8, 8, 1});
        const std::vector<Array> images = {Random(info, batch)};
        CheckSame(model.Run(images), reference.Run(images), {.steps = 1});
    };

    // The largest comes first, so that the arena doesn't grow.
    run(200);
    driver.calls.clear();
    int mostReferences = 0;
    for (unsigned int batch = 199; batch > 1; --batch) {
        run(batch);
        mostReferences = std::max(mostReferences, driver.references);
    }
    CHECK(driver.calls["clBuildProgram"] == 0);
    CHECK(driver.calls["clCreateKernel"] == 0);

    // One write is each run's input, and a few more are into new arenas.
    CHECK(driver.calls["clEnqueueWriteBuffer"] < 198 + 20);
    CHECK(mostReferences < 300);
}

TEST_CASE("Uploads that share a place on the device don't share their staging") {
    FakeDriver driver;
    driver.limits[CL_DEVICE_HOST_UNIFIED_MEMORY] = CL_FALSE;
    Net net;
    std::vector<Slot> means;
    for (uint32_t seed = 0; seed < 6; ++seed) {
        const Slot x = net.Input(Random({{64, 1024}, DataType::Float32}, seed));
        means.push_back(Net::Then(net->AddMeanLayer({{0}, false}), {x}));
    }
    std::ranges::for_each(means, [&](Slot mean) { net.Output(mean); });
    CheckSame(net.Run(In(FakeDriver::NewContext())), net.Run(On("CpuRef")),
              tenon::ToleranceOf("Mean", DataType::Float32));
}

TEST_CASE("A failure at load time is named, and the next backend takes over") {
    const std::pair<const char*, cl_int> faults[] = {{"clBuildProgram", CL_BUILD_PROGRAM_FAILURE},
                                                     {"clCreateBuffer", CL_MEM_OBJECT_ALLOCATION_FAILURE}};
    const Net net = TwoResults();
    const CapturedLog log;
    for (const auto& [function, error] : faults) {
        FakeDriver driver;
        driver.errors[function] = error;
        const Model model = net.Load(OnGpu({}, {"GpuAcc", "CpuAcc"}));
        CHECK(model.Report().layers.at(0).backend == "CpuAcc");
        CheckHas(model.Report().layers.at(0).refusals.at(0).reason, {function});
        CheckSame(model.Run(net.inputs), net.Run(On("CpuRef")));
    }
    CheckHas(log.Text(), {"(Subtraction): backend GpuAcc failed while compiling", "CL_BUILD_PROGRAM_FAILURE",
                          "CL_MEM_OBJECT_ALLOCATION_FAILURE"});
}

TEST_CASE("A failed launch or a lost device fails the run, and the next run works") {
    const Net net = TwoResults();
    const Model model = net.Load(OnGpu());
    FakeDriver driver;
    driver.errors = {{"clEnqueueNDRangeKernel", CL_OUT_OF_RESOURCES}};
    CheckHas(MessageOf<RuntimeException>([&] { model.Run(net.inputs); }),
             {"(Subtraction)", "clEnqueueNDRangeKernel failed with CL_OUT_OF_RESOURCES"});
    driver.errors = {{"clFinish", CL_INVALID_COMMAND_QUEUE}};
    CheckHas(MessageOf<RuntimeException>([&] { model.Run(net.inputs); }),
             {"(Multiplication)", "GpuAcc", "CL_INVALID_COMMAND_QUEUE"});
    driver.errors.clear();
    CheckSame(model.Run(net.inputs), net.Run(On("CpuRef")));
}

TEST_CASE("Whichever call fails, the result is right or there is an error, and nothing is left behind") {
    const TemporaryFolder folder;
    const Variable cache("TENON_CACHE_DIR", folder.Path());
    const CapturedLog log;
    Net net;
    const Slot x = net.Input(Stored({{3}, DataType::Signed32}, {10, 20, 30}));
    net.Output(net.Binary(BinaryOperation::Div, x, net.Constant(Stored({{3}, DataType::Signed32}, {2, 4, 5}))));
    const std::vector<Array> expected = {Stored({{3}, DataType::Signed32}, {5, 5, 6})};

    // The default device, and one with memory of its own.
    FakeDriver driver;
    CHECK(net.Run(OnGpu()) == expected);
    driver.limits[CL_DEVICE_HOST_UNIFIED_MEMORY] = CL_FALSE;
    const gpu::Context discrete = FakeDriver::NewContext();
    for (const tenon::ModelOptions& options : {OnGpu(), In(discrete)}) {
        int errors = 0;
        for (int call = 0; call == 0 || driver.callsBeforeFailure < 0; ++call) {
            CAPTURE(call);
            const int references = driver.references;
            driver.callsBeforeFailure = call;
            std::optional<Model> model;
            errors += MessageOf([&] { CHECK(model.emplace(net.Load(options)).Run(net.inputs) == expected); }) ==
                              "nothing was thrown"
                          ? 0
                          : 1;
            if (model && driver.callsBeforeFailure < 0) {
                CHECK(model->Run(net.inputs) == expected);
            }
            model.reset();
            CHECK(driver.references == references);
        }
        CHECK(errors > 15);
        driver.callsBeforeFailure.reset();
        CHECK(net.Run(options) == expected);
    }
}

} // namespace
} // namespace test
