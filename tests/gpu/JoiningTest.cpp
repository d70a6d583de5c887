#include "Buffers.hpp"

// What GpuAcc joins into one kernel beyond the fusion pass: norms and their like, dense layers, and transposes.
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

TEST_CASE("A result is stored through the reshapes and transposes that follow it") {
    for (const auto& [depth, type] : {std::pair(8U, DataType::Float32), std::pair(3U, DataType::Float16)}) {
        Lines net;
        const auto reshape = [&](Slot x, const TensorShape& shape) {
            return Net::Then(net->AddReshapeLayer(ReshapeDescriptor(shape)), {x});
        };
        const auto heads = [&](const PermutationVector& axes) {
            const Slot weights = net.Constant(Random({{5, 2 * depth}, type}, 9));
            const Slot rows = Net::Then(net->AddFullyConnectedLayer({}), {net.Values({6, 5}, type), weights});
            return Net::Then(net->AddTransposeLayer({axes}), {reshape(rows, {6, 2, depth})});
        };
        net.Output(heads({1, 0, 2}));
        net.Output(Net::Then(net->AddPermuteLayer({{2, 0, 1}}), {reshape(heads({1, 2, 0}), {depth, 4, 3})}));
        const Slot shares = Net::Then(net->AddSoftmaxLayer({}), {net.Values({2, 3, depth}, type)});
        net.Output(Net::Then(net->AddTransposeLayer({{0, 2, 1}}), {shares}));
        CHECK(net.CheckAndCount(type) == 3);
    }
}

TEST_CASE("A result that a softmax reads as well as a transpose is stored as it is") {
    Lines net;
    const Slot x = net.Values({1, 4, 4});
    const Slot product = Net::Then(net->AddBatchMatMulLayer({}), {x, x});
    net.Output(Net::Then(net->AddSoftmaxLayer({}), {product}));
    net.Output(Net::Then(net->AddTransposeLayer({{0, 2, 1}}), {product}));
    CHECK(net.CheckAndCount() == 3);
}

TEST_CASE("Dense layers of one input are one kernel, each with its own bias and expression") {
    Lines net;
    const Slot x = net.Values({5, 12});
    FullyConnectedDescriptor biased;
    biased.m_BiasEnabled = true;
    const auto constant = [&](const TensorShape& shape) {
        return net.Constant(Random({shape, DataType::Float32}, shape[0]));
    };
    net.Output(Net::Then(net->AddFullyConnectedLayer(biased), {x, constant({12, 16}), constant({16})}));
    net.Output(
        net.Activate(ActivationFunction::Abs, Net::Then(net->AddFullyConnectedLayer({}), {x, constant({12, 8})})));
    net.Output(
        net.Activate(ActivationFunction::ReLu, Net::Then(net->AddFullyConnectedLayer({}), {x, constant({12, 24})})));
    CHECK(net.CheckAndCount() == 1);
}

TEST_CASE("Attention is within the limits of each precision, and one kernel") {
    for (const tenon::Precision precision : {tenon::Precision::Fast, tenon::Precision::Half}) {
        const bool hasHeads = precision == tenon::Precision::Half;
        const unsigned int channels = hasHeads ? 32 : 64;
        Lines net;
        const auto squashed = [&](const TensorShape& shape) {
            return net.Activate(ActivationFunction::Sigmoid, net.Values(shape));
        };
        const Slot queries = hasHeads ? squashed({2, 3, 19, 48}) : squashed({3, 19, 16});
        const Slot keys = hasHeads ? Net::Then(net->AddTransposeLayer({{0, 2, 3, 1}}), {squashed({2, 70, 3, 48})})
                                   : squashed({3, 16, 70});
        const Slot values = hasHeads ? net.Activate(ActivationFunction::ReLu, net.Values({2, 3, 70, channels}))
                                     : net.Values({3, 70, channels});

        // A whole step of the kernel's is masked out.
        Array mask = Random({{19, 70}, DataType::Float32}, 7);
        std::fill_n(mask.As<float>().begin(), 40, -INFINITY);
        const Slot scores =
            net.Binary(BinaryOperation::Add, net.Input(mask), Net::Then(net->AddBatchMatMulLayer({}), {queries, keys}));
        net.Output(Net::Then(net->AddBatchMatMulLayer({}), {Net::Then(net->AddSoftmaxLayer({}), {scores}), values}));

        tenon::ModelOptions options = OnGpu();
        options.precision = precision;
        const Model model = net.Load(options);
        CheckSame(model.Run(net.inputs), net.Run(On("CpuRef")),
                  tenon::ToleranceOf("BatchMatMul", DataType::Float32, precision));
        CHECK(std::ranges::count(model.Report().steps, "ClAttentionFloat32", &tenon::StepReport::workload) == 1);
    }
}

} // namespace
} // namespace test
