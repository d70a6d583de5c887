#include "Checks.hpp"
#include "LargeGraphs.hpp"
#include "Scoped.hpp"

#include <numeric>

namespace test {
namespace {

using enum DataType;
using tenon::Limits;

std::string RefusalOf(const Net& net) {
    return MessageOf([&] { net.Load(); });
}

Slot Tiled(const Net& net, Slot x, unsigned int times) {
    return Net::Then(net->AddTileLayer(TileDescriptor({times})), {x});
}

TEST_SUITE_BEGIN("limits");

TEST_CASE("A network at a limit loads, and one past it is told which") {
    Net net;
    net.Output(net.Activate(ActivationFunction::ReLu, net.Input(Array({{2, 3, 100}, Float32}))));
    const std::tuple<size_t Limits::*, size_t, const char*> cases[] = {
        {&Limits::rank, 3, "past the limit of 2 dimensions (Limits::rank, TENON_MAX_RANK)"},
        {&Limits::layers, 3, "past the limit of 2 layers (Limits::layers, TENON_MAX_LAYERS)"},
        {&Limits::tensorBytes, 2400, "past the limit of 2399 bytes for a tensor (Limits::tensorBytes"}};
    for (const auto& [limit, needed, message] : cases) {
        const Lowered enough(limit, needed);
        CHECK(net.Run().at(0) == net.inputs[0]);
        const Lowered tooLow(limit, needed - 1);
        CheckHas(RefusalOf(net), {message});
    }
}

TEST_CASE("A limit out of range is refused, and changes nothing") {
    const Limits before = tenon::GetLimits();
    CheckHas(MessageOf([&] { tenon::SetLimits({3, 0, 100, 100}); }), {"Limits::layers", "from 1"});
    CheckHas(MessageOf([&] { Lowered(&Limits::rank, 7); }), {"Limits::rank", "to 6"});
    CHECK(tenon::GetLimits().rank == before.rank);
}

TEST_CASE("The layers that a composite one is taken apart into count") {
    Net net;
    net.Output(Net::Then(net->AddLogSoftmaxLayer({}), {net.Input(Array({{2, 3}, Float32}))}));
    const Lowered few(&Limits::layers, 4);
    CheckHas(RefusalOf(net), {"Limits::layers"});
    CheckHas(MessageOf([&] { net->AddStackLayer({0, UINT32_MAX, {1}}); }), {"slots of one layer", "Limits::layers"});
}

TEST_CASE("Constants that would fold to too much are refused before any is computed") {
    Net net;
    for (int count = 0; count < 1000; ++count) {
        net.Output(net.Binary(BinaryOperation::Add, net.Input(Floats({1}, {1})),
                              Tiled(net, net.Constant(Floats({1}, {2})), 1 << 26)));
    }
    const Lowered gibibyte(&Limits::memoryBytes, 1 << 30);
    CheckHas(RefusalOf(net), {"computed at load time would take 268435456000 bytes", "Limits::memoryBytes"});
}

TEST_CASE("A chain of folds needs room for two results only") {
    Net net;
    Slot x = Tiled(net, net.Constant(Floats({1}, {2})), 10'000);
    for (int count = 0; count < 20; ++count) {
        x = net.Activate(ActivationFunction::ReLu, x);
    }
    net.Output(Net::Then(net->AddMeanLayer({}), {x}));
    const Lowered two(&Limits::memoryBytes, tenon::MemoryInUse() + 100'000);
    CHECK(net.Run().at(0).ToReals() == std::vector<float>{2});
}

TEST_CASE("A run's memory counts, with that of other networks, until they are gone") {
    Net net;
    const Slot wide = Tiled(net, net.Input(Floats({1}, {3})), 250'000);
    net.Output(Net::Then(net->AddMeanLayer({}), {wide}));
    const size_t before = tenon::MemoryInUse();
    const Lowered oneFits(&Limits::memoryBytes, before + 1'500'000);
    {
        const Model first = net.Load();
        CheckHas(MessageOf<tenon::MemoryLimitException>([&] { net.Load(); }),
                 {"working memory", "Limits::memoryBytes"});
    }
    CHECK(tenon::MemoryInUse() == before);
    CHECK(net.Run().at(0).ToReals() == std::vector<float>{3});
}

TEST_CASE("Sizes whose product overflows are past the limit") {
    const TensorInfo huge({65536, 65536, 65536, 65536}, Float32);
    Net net;
    const Slot input = &net->AddInputLayer(0)->GetOutputSlot(0);
    input->SetTensorInfo(huge);
    CheckHas(RefusalOf(net.Output(input)), {"Limits::tensorBytes"});
    CheckHas(MessageOf([&] { Array{huge}; }), {"Limits::tensorBytes"});
}

TEST_CASE("Long and wide graphs give their results") {
    constexpr unsigned int kLayers = 3000;
    for (const auto& [name, make] : LargeGraphs()) {
        for (const char* backend : {"CpuRef", "CpuAcc"}) {
            float total = 0;
            for (const Array& output : make(kLayers).Run(On(backend))) {
                total = std::accumulate(output.As<float>().begin(), output.As<float>().end(), total);
            }
            CHECK(total == kLayers);
        }
    }
}

} // namespace
} // namespace test
