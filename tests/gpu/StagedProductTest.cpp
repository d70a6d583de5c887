#include "Buffers.hpp"
#include "Scoped.hpp"

#include <tenon/Elements.hpp>
#include <tenon/Files.hpp>

// The kernels that stage tiles or sums in local memory. They are no defaults on a processor, so a tuning file asks for
// them. On a GPU with matrix instructions, these tests run those.
namespace test {
namespace {

using tenon::Precision;

struct StagedSize {
    int warpRows, warpColumns, down, across, slices, turns, stages;
};

/// `key` is that of the network's one product at the precision Exact. `macros` is the work size as JSON's members, and
/// `definition` a line that it puts into the program.
void CheckWorkSize(const Net& net, const std::string& key, const std::string& macros, const std::string& definition,
                   Precision precision) {
    CAPTURE(key);
    const TemporaryFolder folder;
    std::ostringstream json;
    json << R"({"format_version": 1, "devices": {")" << gpu::Context::Default().DeviceName() << R"(": {")" << key
         << std::array{"", ", fast", ", half"}[static_cast<size_t>(precision)] << R"(": {)" << macros << "}}}}";
    tenon::WriteFiles({{folder / "tuning", json.view()}});
    tenon::ModelOptions options = OnGpu(
        {{"TuningFile", folder / "tuning"}, {"SaveCachedNetwork", true}, {"CachedNetworkFilePath", folder / "net"}});
    options.precision = precision;
    const std::vector<Array> expected = net.Run(On("CpuRef"));
    CheckSame(net.Run(options), expected,
              tenon::ToleranceOf("Convolution2d", expected[0].Info().GetDataType(), precision));
    const tenon::AlignedVector<char> program = tenon::ReadFile(folder / "net");
    CheckHas({program.begin(), program.end()}, {definition});
}

void CheckStaged(const Net& net, const std::string& key, const StagedSize& size, Precision precision) {
    std::ostringstream macros;
    macros << R"("WARP_ROWS": )" << size.warpRows << R"(, "WARP_COLUMNS": )" << size.warpColumns << R"(, "DOWN": )"
           << size.down << R"(, "ACROSS": )" << size.across << R"(, "SLICES": )" << size.slices << R"(, "TURNS": )"
           << size.turns << R"(, "STAGES": )" << size.stages << R"(, "GROUP_SIZE": )"
           << 32 * size.down * size.across * size.slices;
    CheckWorkSize(net, key, macros.str(), "#define WARP_ROWS " + std::to_string(size.warpRows) + "\n", precision);
}

/// A padded 3x3 convolution with 50 pixels and 38 channels, so that tiles stick out both ways.
void CheckStagedConvolution(DataType type, unsigned int inputs, const StagedSize& size,
                            Precision precision = Precision::Exact) {
    Convolution2dDescriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    descriptor.m_PadTop = descriptor.m_PadLeft = descriptor.m_PadBottom = 1;
    descriptor.m_StrideX = 2;
    Net net;
    const std::vector<Slot> operands = {
        net.Input(Random({{2, 5, 10, inputs}, type, 0.1F, 9}, 1)),
        net.Constant(Random({{38, 3, 3, inputs}, type, 0.01F, type == DataType::QAsymmU8 ? 100 : 0}, 2))};
    net.Output(Net::Then(net->AddConvolution2dLayer(descriptor), operands, {{1}, type, 4, 7}));
    std::ostringstream key;
    key << "Convolution2d " << NameOf(type) << "[2,5,10," << inputs << "] by [38,3,3," << inputs << "] to [2,5,5,38]";
    CheckStaged(net, key.str(), size, precision);
}

constexpr StagedSize kFourTiles{
    .warpRows = 2, .warpColumns = 2, .down = 2, .across = 2, .slices = 1, .turns = 1, .stages = 2};
constexpr StagedSize kOneSlicedTile{
    .warpRows = 1, .warpColumns = 4, .down = 1, .across = 1, .slices = 2, .turns = 2, .stages = 2};

TEST_SUITE_BEGIN("gpu_kernels");

TEST_CASE("A staged convolution of bytes gives CpuRef's, however its channels are aligned") {
    CheckStagedConvolution(DataType::QAsymmS8, 32, kOneSlicedTile);
    CheckStagedConvolution(DataType::QAsymmU8, 24, kFourTiles);
    CheckStagedConvolution(DataType::QAsymmU8, 9, kFourTiles);
}

TEST_CASE("A staged convolution of floats is within the limits of each precision") {
    CheckStagedConvolution(DataType::Float32, 20, kFourTiles);
    CheckStagedConvolution(DataType::Float32, 18, kOneSlicedTile, Precision::Fast);
    CheckStagedConvolution(DataType::Float32, 5, kFourTiles, Precision::Half);
    CheckStagedConvolution(DataType::Float16, 7, kFourTiles);
}

TEST_CASE("A staged product of two tensors is right, with whole tiles and with a fused expression") {
    for (const auto& [columns, precision] : {std::pair(64U, Precision::Exact), std::pair(21U, Precision::Half)}) {
        Net net;
        const Slot left = net.Input(Random({{2, 70, 37}, DataType::Float32}, 1));
        const Slot right = net.Input(Random({{2, 37, columns}, DataType::Float32}, 2));
        const Slot side = net.Input(Random({{70, columns}, DataType::Float32}, 3));
        net.Output(net.Binary(BinaryOperation::Add, Net::Then(net->AddBatchMatMulLayer({}), {left, right}), side));
        CheckStaged(net, "BatchMatMul Float32[2,70,37] to [2,70," + std::to_string(columns) + "]", kFourTiles,
                    precision);
    }
}

TEST_CASE("With half, each weight is rounded to the nearest Float16, and a tie to the even one") {
    const std::vector<float> weights = {1 + 0x1p-11F, -1 - 0x3p-11F,       2 - 0x1p-12F, 0x1p-25F, 0x1.1p-25F,
                                        -0x3p-25F,    0x1p-14F - 0x1p-26F, 0x1p-130F,    0,        255.9F,
                                        0.1F};
    const auto count = static_cast<unsigned int>(weights.size());
    Net net;
    net.Output(Net::Then(net->AddFullyConnectedLayer({}),
                         {net.Input(Floats({1, 1}, {1})), net.Constant(Floats({1, count}, weights))}));
    tenon::ModelOptions options = OnGpu();
    options.precision = Precision::Half;
    const Array results = net.Run(options)[0];
    for (size_t index = 0; index < count; ++index) {
        CHECK(results.As<float>()[index] == tenon::FloatFromHalf(tenon::HalfFromFloat(weights[index])));
    }
}

TEST_CASE("A depthwise convolution whose rows of taps are shared among warps is right") {
    DepthwiseConvolution2dDescriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    descriptor.m_PadTop = descriptor.m_PadLeft = descriptor.m_PadBottom = descriptor.m_PadRight = 3;
    for (const DataType type : {DataType::Float32, DataType::QAsymmS8}) {
        Net net;
        const std::vector<Slot> operands = {net.Input(Random({{1, 5, 5, 12}, type, 0.1F, 9}, 1)),
                                            net.Constant(Random({{1, 7, 7, 12}, type, 0.01F, 0}, 2))};
        net.Output(Net::Then(net->AddDepthwiseConvolution2dLayer(descriptor), operands, {{1}, type, 1, 7}));
        CheckWorkSize(net,
                      std::string("DepthwiseConvolution2d ") + NameOf(type) + "[1,5,5,12] by [1,7,7,12] to [1,5,5,12]",
                      R"("RUN": 2, "SHARES_ROWS": 1, "GROUP_SIZE": 224)", "#define SHARES_ROWS 1", Precision::Exact);
    }
}

} // namespace
} // namespace test
