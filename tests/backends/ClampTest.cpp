#include "Checks.hpp"
#include "Scoped.hpp"

#include <tenon/backend/Conform.hpp>
#include <tenon/backend/Plugin.hpp>

namespace test {
namespace {

tenon::Workload MakeClampedSum(const tenon::Layer& layer, const tenon::Clamp& clamp) {
    const tenon::IntegerRange bounds = clamp.Stored(layer.Output());
    const auto run = [=](const tenon::TensorPack& pack) {
        const auto load = [&](size_t slot, size_t index) {
            return tenon::ElementType(layer.Input(slot))
                .LoadReal<double>(pack.inputs[slot], tenon::Broadcast(layer, slot)(index));
        };
        for (size_t index = 0; index < layer.Output().GetNumElements(); ++index) {
            const int64_t sum = tenon::ElementType(layer.Output()).Quantize(load(0, index) + load(1, index));
            pack.Output<int8_t>(0)[index] = static_cast<int8_t>(std::clamp(sum, bounds.lowest, bounds.highest));
        }
    };
    return {"ClampedSum", run};
}

/// A backend with one row, and x + x for it.
struct Clamping {
    static tenon::Backend Make() {
        tenon::Backend backend;
        backend.factory.AddWithClamp(LayerType::Addition, {DataType::QAsymmS8}, MakeClampedSum);
        return backend;
    }

    Slot Sum(int32_t offset) {
        Slot x = net.Input(Stored({{3}, DataType::QAsymmS8, 0.25F, offset}, {-128, 4, 100}));
        return net.Binary(BinaryOperation::Add, x, x);
    }

    /// The workload of each layer. The results must be CpuRef's.
    std::vector<std::string> Workloads(bool fusion = true) const {
        tenon::ModelOptions options = On("Clamping");
        options.backends.emplace_back("CpuAcc");
        options.fusion = fusion;
        const Model model = net.Load(options);
        CheckSame(model.Run(net.inputs), net.Run(On("CpuRef")));
        std::vector<std::string> names;
        for (const tenon::LayerReport& layer : model.Report().layers) {
            names.push_back(layer.workload);
        }
        return names;
    }

    Registered registered{"Clamping", Make()};
    Net net;
};

TEST_SUITE_BEGIN("backends");

TEST_CASE_FIXTURE(Clamping, "A row from AddWithClamp takes the clamp after its layer, also with fusion off") {
    net.Output(net.Activate({ActivationFunction::BoundedReLu, 6, -1}, Sum(0)));
    CHECK(Workloads() == std::vector<std::string>{"ClampedSum", "ClampedSum"});
    CHECK(Workloads(false) == Workloads());
    CHECK(net.Run(On("Clamping")).at(0).ToReals() == std::vector<float>{-1, 2, 6});
}

TEST_CASE_FIXTURE(Clamping, "A clamp goes to the next backend if the value before it is needed too") {
    Slot sum = Sum(0);
    net.Output(net.Activate(ActivationFunction::ReLu, sum)).Output(sum);
    CHECK(Workloads() == std::vector<std::string>{"ClampedSum", "NeonReLuQAsymmS8"});
}

TEST_CASE_FIXTURE(Clamping, "A clamp that can change no stored value is dropped") {
    net.Output(
        net.Activate({ActivationFunction::BoundedReLu, 63.75F}, net.Activate(ActivationFunction::ReLu, Sum(-128))));
    CHECK(Workloads() == std::vector<std::string>{"ClampedSum"});
}

TEST_CASE_FIXTURE(Clamping, "A clamp that can change one stored value stays") {
    net.Output(net.Activate(ActivationFunction::ReLu, Sum(-127)));
    CHECK(Workloads().size() == 2);
}

TEST_CASE_FIXTURE(Clamping, "The conformance kit passes a row that clamps, and catches one that doesn't") {
    CHECK(tenon::Conform("Clamping").Passed());
    tenon::Backend careless;
    careless.factory.AddWithClamp(
        LayerType::Addition, {DataType::QAsymmS8},
        [](const tenon::Layer& layer, const tenon::Clamp& /*clamp*/) { return MakeClampedSum(layer, {}); });
    const Registered other("Careless", careless);
    tenon::ConformOptions options;
    options.patience = std::chrono::hours(1);
    CheckHas(tenon::Conform("Careless", options).groups.back().failure, {"ReLu"});
}

} // namespace
} // namespace test
