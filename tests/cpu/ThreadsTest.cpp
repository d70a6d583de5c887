#include "Checks.hpp"
#include "RandomGraph.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

namespace test {
namespace {

using enum DataType;

void CheckAnyThreadCount(const Net& net) {
    const std::vector<Array> expected = net.Run(OnCpuAcc(""));
    for (const unsigned int threads : {2, 3, 7}) {
        CAPTURE(threads);
        CheckSame(net.Run(OnCpuAcc("", threads)), expected);
    }
}

/// The state of each thread but the first, as the letters of /proc.
std::string OtherThreads() {
    std::string states;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::string line;
        std::getline(std::ifstream(task.path() / "stat"), line);
        if (task.path().filename() != std::to_string(getpid()) && !line.empty()) {
            states += line.at(line.rfind(')') + 2);
        }
    }
    return states;
}

TEST_SUITE_BEGIN("threads");

TEST_CASE("Graphs give the same bytes on any number of threads") {
    const TensorShape shapes[] = {{1, 45, 47, 24}, {3, 2, 3, 200}, {1, 1, 20001, 3}};
    for (uint32_t seed = 0; seed < 6; ++seed) {
        CheckAnyThreadCount(RandomGraph({seed, seed % 2 == 0 ? Float32 : QAsymmU8, shapes[seed % 3]}));
    }
}

TEST_CASE("Dense layers, reductions and copies give the same bytes on any number of threads") {
    for (const DataType type : {Float32, QAsymmS8}) {
        Net net;
        const Slot image = net.Input(Random({{1, 60, 60, 200}, type, 0.1F, 3}, 1));
        const Slot mean = Net::Then(net->AddMeanLayer({{1, 2}, false}), {image});
        const Slot dense =
            Net::Then(net->AddFullyConnectedLayer({}), {mean, net.Constant(Random({{200, 9001}, type, 0.01F, 0}, 2))});
        net.Output(net.Binary(BinaryOperation::Mul, dense, dense));
        Pooling2dDescriptor pooling;
        pooling.m_PoolWidth = pooling.m_PoolHeight = pooling.m_StrideX = pooling.m_StrideY = 3;
        pooling.m_DataLayout = DataLayout::NHWC;
        net.Output(Net::Then(net->AddPooling2dLayer(pooling), {image}));
        net.Output(Net::Then(net->AddSoftmaxLayer({}), {image}));
        net.Output(Net::Then(net->AddTransposeLayer({{0, 3, 1, 2}}), {image}));
        net.Output(Net::Then(net->AddPadLayer({{{0, 0}, {1, 2}, {2, 1}, {0, 0}}}), {image}));
        CheckAnyThreadCount(net);
    }
}

TEST_CASE("Each thread fills the padding round its own rows") {
    using Padding = std::vector<std::pair<unsigned int, unsigned int>>;
    for (const unsigned int channels : {1, 30}) {
        for (const Padding& padding : {Padding{{0, 0}, {1, 2}, {2, 1}, {0, 0}}, Padding{{1, 1}, {0, 0}, {0, 0}, {0, 0}},
                                       Padding{{0, 1}, {3, 0}, {0, 0}, {1, 2}}}) {
            const PadDescriptor descriptor(padding, 7);
            Net net;
            net.Output(Net::Then(net->AddPadLayer(descriptor),
                                 {net.Input(Random({{2, 120, 1800 / channels, channels}, Float32}, 1))}));
            CheckSame(net.Run(OnCpuAcc("")), net.Run(On("CpuRef")));
            CheckAnyThreadCount(net);
        }
    }
}

TEST_CASE("Small layers start no thread, and large ones threads that sleep when idle") {
    const auto load = [](unsigned int count) {
        Net net;
        net.Output(net.Activate(ActivationFunction::ReLu, net.Input(Array({{count}, Float32}))));
        const Model model = net.Load(OnCpuAcc("", 5));
        model.Run(net.inputs);
        return model;
    };
    const size_t before = OtherThreads().size();
    const Model small = load(1000);
    CHECK(OtherThreads().size() == before);
    const Model large = load(2'000'000);
    CHECK(OtherThreads().size() >= before + 4);

    for (int wait = 0; wait < 1000 && OtherThreads().find('R') != std::string::npos; ++wait) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    CHECK(OtherThreads().find('R') == std::string::npos);
}

} // namespace
} // namespace test
