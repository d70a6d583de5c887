#include "Buffers.hpp"
#include "Scoped.hpp"

#include <tenon/Files.hpp>

// Layers that differ only in their sizes share a kernel.
namespace test {
namespace {

/// Checks a network's results, and returns how many kernels its programs have.
size_t CheckAndCountKernels(const Net& net, tenon::Precision precision, int tuningLevel = 0) {
    const TemporaryFolder folder;
    tenon::ModelOptions options =
        OnGpu({{"SaveCachedNetwork", true}, {"CachedNetworkFilePath", folder / "net"}, {"TuningLevel", tuningLevel}});
    options.precision = precision;
    const std::vector<Array> expected = net.Run(On("CpuRef"));
    CheckSame(net.Run(options), expected,
              tenon::ToleranceOf("Convolution2d", expected[0].Info().GetDataType(), precision));

    const tenon::AlignedVector<char> bytes = tenon::ReadFile(folder / "net");
    const std::string_view saved(bytes.data(), bytes.size());
    constexpr std::string_view kStart = "#define LAUNCH_NAME";
    size_t count = 0;
    for (size_t at = saved.find(kStart); at != std::string_view::npos; at = saved.find(kStart, at + 1)) {
        ++count;
    }
    return count;
}

void AddConvolution(Net& net, DataType type, const TensorShape& image, unsigned int outputs, unsigned int stride) {
    Convolution2dDescriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    descriptor.m_PadTop = descriptor.m_PadRight = descriptor.m_PadBottom = 1;
    descriptor.m_PadLeft = descriptor.m_StrideX = stride;
    const std::vector<Slot> operands = {net.Input(Random({image, type, 0.1F, 9}, outputs)),
                                        net.Constant(Random({{outputs, 3, 3, image[3]}, type, 0.01F, 0}, stride))};
    net.Output(Net::Then(net->AddConvolution2dLayer(descriptor), operands, {{1}, type, 4, 7}));
}

TEST_SUITE_BEGIN("gpu_kernels");

TEST_CASE("Small convolutions of other sizes and strides share a kernel") {
    for (const DataType type : {DataType::Float32, DataType::QAsymmS8}) {
        Net net;
        AddConvolution(net, type, {1, 5, 7, 12}, 7, 1);
        AddConvolution(net, type, {2, 4, 9, 20}, 10, 2);
        AddConvolution(net, type, {1, 6, 5, 12}, 9, 2);
        CHECK(CheckAndCountKernels(net, tenon::Precision::Exact) == 1);
    }
}

TEST_CASE("Dense layers share a kernel with what follows them, unless they are tuned") {
    Net net;
    for (const auto& [inputs, outputs] : {std::pair(64U, 24U), std::pair(72U, 20U)}) {
        const Slot x = net.Input(Random({{inputs / 8, inputs}, DataType::Float32}, 1));
        const Slot weights = net.Constant(Random({{inputs, outputs}, DataType::Float32}, 2));
        const Slot byChannel = net.Input(Random({{outputs}, DataType::Float32}, 3));
        net.Output(
            net.Binary(BinaryOperation::Mul, Net::Then(net->AddFullyConnectedLayer({}), {x, weights}), byChannel));
    }
    CHECK(CheckAndCountKernels(net, tenon::Precision::Half) == 1);
    CHECK(CheckAndCountKernels(net, tenon::Precision::Half, 1) == 2);
}

} // namespace
} // namespace test
