#include "Buffers.hpp"

// Norms, softmax and their like, as one kernel each.
namespace test {
namespace {

struct Lines : Net {
    Slot Values(const TensorShape& shape, DataType type = DataType::Float32) {
        return Input(Random({shape, type}, static_cast<uint32_t>(inputs.size())));
    }
    Slot Along(ReduceOperation operation, Slot x, bool keepsAxis = true) const {
        ReduceDescriptor descriptor;
        descriptor.m_ReduceOperation = operation;
        descriptor.m_vAxis = {2};
        descriptor.m_KeepDims = keepsAxis;
        return Then((*this)->AddReduceLayer(descriptor), {x});
    }

    /// Checks the results, and returns how many workloads of GpuAcc's there are.
    size_t CheckAndCount(DataType type = DataType::Float32) const {
        const Model model = Load(OnGpu());
        CheckSame(model.Run(inputs), Run(On("CpuRef")), tenon::ToleranceOf("Mean", type));
        return static_cast<size_t>(std::ranges::count_if(
            model.Report().steps, [](const tenon::StepReport& step) { return step.workload.starts_with("Cl"); }));
    }
};

TEST_SUITE_BEGIN("gpu_kernels");

TEST_CASE("A layer norm that is spelled out is one kernel, which also stores what others want of it") {
    using enum BinaryOperation;
    for (const auto& [length, type] : {std::pair(300U, DataType::Float32), std::pair(7U, DataType::Float16)}) {
        Lines net;
        const Slot x = net.Binary(Add, net.Values({2, 3, length}, type), net.Values({3, 1}, type));
        const Slot mean = net.Along(ReduceOperation::Mean, x);
        const Slot centred = net.Binary(Sub, x, mean);
        const Slot variance = net.Along(ReduceOperation::Mean, net.Binary(Mul, centred, centred));
        const Slot unit = net.Binary(Div, centred, net.Activate(ActivationFunction::Sqrt, variance));
        net.Output(net.Binary(Mul, unit, net.Values({length}, type))).Output(x).Output(mean);
        CHECK(net.CheckAndCount(type) == 1);
    }
}

TEST_CASE("A softmax is one kernel with the mask before it and the maximum after it") {
    Lines net;
    SoftmaxDescriptor softmax;
    softmax.m_Beta = -0.5F;
    const Slot masked = net.Binary(BinaryOperation::Add, net.Values({2, 5, 67}), net.Values({2, 1, 67}));
    const Slot shares = Net::Then(net->AddSoftmaxLayer(softmax), {masked});
    net.Output(shares).Output(net.Along(ReduceOperation::Max, shares, false));
    CHECK(net.CheckAndCount() == 1);
}

TEST_CASE("A sum that broadcasts across the lines, and not along them, is not joined with its reader") {
    Lines net;
    const Slot x = net.Values({1, 4, 4});
    net.Output(net.Binary(BinaryOperation::Sub, x, net.Along(ReduceOperation::Sum, x, false)));
    CHECK(net.CheckAndCount() == 2);
}

} // namespace
} // namespace test
