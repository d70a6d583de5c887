#include "Checks.hpp"
#include "Scoped.hpp"

#include <armnn/BackendHelper.hpp>
#include <tenon/Files.hpp>
#include <tenon/backend/Conform.hpp>

#include <algorithm>

namespace test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMinimal = TENON_BUILD_DIR "/samples/backend-minimal";
constexpr const char* kAccelerator = TENON_BUILD_DIR "/samples/backend-accelerator";

tenon::ModelOptions WithPlugins(std::vector<std::string> backends, std::vector<std::string> paths) {
    tenon::ModelOptions options;
    options.backends = std::move(backends);
    options.backendPaths = std::move(paths);
    return options;
}

bool IsListed(const std::string& id, const std::vector<std::string>& paths = {}) {
    return std::ranges::count(tenon::ListBackends(WithPlugins({}, paths)), id, &tenon::BackendStatus::id) > 0;
}

Net Sum() {
    Net net;
    const Slot input = net.Input(Floats({2}, {1, 2}));
    net.Output(net.Binary(BinaryOperation::Add, input, input));
    return net;
}

TEST_SUITE_BEGIN("backends");

TEST_CASE("A plugin is found by path, by the runtime's option and by the environment") {
    CHECK_FALSE(IsListed("Minimal"));
    CheckSame(Sum().Run(WithPlugins({"Minimal"}, {kMinimal})), {Floats({2}, {2, 4})});

    IRuntime::CreationOptions options;
    options.m_DynamicBackendsPath = kMinimal;
    CHECK(IRuntime::Create(options)->GetDeviceSpec().GetSupportedBackends().contains("Minimal"));
    const TensorInfo info({2}, DataType::Float32);
    CHECK(GetILayerSupportByBackendId("Minimal").IsAdditionSupported(info, info, info));
    CHECK_FALSE(GetILayerSupportByBackendId("Minimal").IsDivisionSupported(info, info, info));

    const Variable path("TENON_BACKEND_PATH", std::string(kAccelerator) + ":" + kMinimal);
    CHECK(IsListed("Minimal"));
    CHECK(IsListed("Accelerator"));
}

TEST_CASE("The current folder is not searched, even for an empty entry") {
    const fs::path original = fs::current_path();
    fs::current_path(kMinimal);
    const Variable path("TENON_BACKEND_PATH", ":");
    CHECK_FALSE(IsListed("Minimal", {""}));
    fs::current_path(original);
}

TEST_CASE("A bad plugin is named with its fault, and a good one beside it works") {
    const TemporaryFolder folder;
    const tenon::AlignedVector<char> good = tenon::ReadFile(std::string(kMinimal) + "/minimal.so");
    tenon::WriteFiles({{folder / "Text.so", "hello"},
                       {folder / "Cut.so", {good.data(), good.size() / 2}},
                       {folder / "Twin.so", {good.data(), good.size()}}});

    const CapturedLog log;
    const tenon::ModelOptions options =
        WithPlugins({"Throwing", "Minimal"},
                    {kMinimal, folder.Path(), TENON_BUILD_DIR "/tests/backends/plugins", folder / "absent"});
    CheckSame(Sum().Run(options), {Floats({2}, {2, 4})});
    CheckHas(log.Text(),
             {"Text.so is not loaded: it is not a shared library", "Cut.so is not loaded: it is not a shared library",
              "Twin.so is not loaded: the backend id 'Minimal' is taken",
              "ArmNn.so is not loaded: it is a plugin for Arm NN",
              "Unrelated.so is not loaded: it doesn't export TenonPluginInfoV1",
              "MissingSymbol.so is not loaded: it doesn't export TenonPluginCreateV1",
              "NewEntryPoints.so is not loaded: it is a plugin for another version",
              "NewerSdk.so is not loaded: it was built for version",
              "OlderSdk.so is not loaded: it was built for version", "OtherAbi.so is not loaded: its C++ ABI",
              "Duplicate.so is not loaded: the backend id 'CpuRef' is taken", "Throwing.so) is unavailable: no driver",
              "absent can't be read"});
}

TEST_CASE("The samples conform") {
    tenon::ConformOptions options;
    options.model.backendPaths = {kMinimal, kAccelerator};
    CHECK(tenon::Conform("Minimal", options).Passed());
    options.exact = true;
    CHECK(tenon::Conform("Accelerator", options).Passed());
}

TEST_CASE("The accelerator runs a model's convolutions as one step, and follows its option") {
    tenon::ModelOptions options = WithPlugins({"Accelerator", "CpuAcc"}, {kAccelerator});
    const Model model(TENON_DIGITS_MODEL, options);
    CHECK(model.Report().steps.at(1).workload == "AcceleratorCommandList");
    CHECK(model.Report().steps.at(1).layers.size() == 2);
    const std::vector<Array> inputs = {Random(model.Inputs()[0].info, 1)};
    CheckSame(model.Run(inputs), Model(TENON_DIGITS_MODEL, On("CpuAcc")).Run(inputs));

    options.backendOptions = {{"Accelerator", {{"WidestFilter", 2}}}};
    const Model narrow(TENON_DIGITS_MODEL, options);
    CHECK(narrow.Report().layers.at(0).refusals.at(0).reason == "takes filters up to 2 wide");

    Net alone;
    alone.Output(alone.Activate(ActivationFunction::ReLu, alone.Input(Random({{1, 2, 2, 2}, DataType::QAsymmS8}, 1))));
    CHECK(alone.Load(options).Report().layers.at(0).refusals.at(0).reason ==
          "takes an activation only beside a convolution");
}

} // namespace
} // namespace test
