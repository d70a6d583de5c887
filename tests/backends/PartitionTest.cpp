#include "Checks.hpp"
#include "RandomGraph.hpp"
#include "Scoped.hpp"
#include "TfLiteWriter.hpp"

#include <tenon/backend/Plugin.hpp>

#include <deque>
#include <set>

namespace test {
namespace {

using tenon::Layer;
using tenon::TensorPack;

/// Memory whose regions know their device, so that a workload given another's fails.
class Island final : public tenon::Device {
public:
    std::unique_ptr<tenon::DeviceMemory> Allocate(size_t bytes) override {
        return std::make_unique<Memory>(this, bytes);
    }

    std::byte* Resolve(const void* region) const {
        const auto* handle = static_cast<const Handle*>(region);
        return handle->owner == this ? handle->bytes : throw std::logic_error("the region is another device's");
    }

private:
    struct Handle {
        const Island* owner;
        std::byte* bytes;
    };

    struct Memory final : tenon::DeviceMemory {
        Memory(const Island* island, size_t size) : owner(island), bytes(size) {}
        void* Region(size_t offset, size_t /*bytes*/) override {
            return &handles.emplace_back(Handle{owner, bytes.data() + offset});
        }
        void Upload(void* region, const void* host, size_t size) override {
            std::memcpy(owner->Resolve(region), host, size);
        }
        void Download(void* host, const void* region, size_t size) override {
            std::memcpy(host, owner->Resolve(region), size);
        }

        const Island* owner;
        std::vector<std::byte> bytes;
        std::deque<Handle> handles;
    };
};

void Evaluate(const Island& island, const Layer& layer, const TensorPack& pack) {
    const tenon::Elementwise operation = tenon::AsElementwise(layer).value_or(tenon::Elementwise());
    std::vector<tenon::Broadcast> broadcasts;
    broadcasts.reserve(layer.inputs.size());
    for (size_t slot = 0; slot < layer.inputs.size(); ++slot) {
        broadcasts.emplace_back(layer, slot);
    }
    std::vector<const void*> inputs(layer.inputs.size());
    for (size_t index = 0; index < layer.Output().GetNumElements(); ++index) {
        for (size_t slot = 0; slot < inputs.size(); ++slot) {
            inputs[slot] = island.Resolve(pack.inputs[slot]) + broadcasts[slot](index) * operation.inputs[slot].Size();
        }
        tenon::EvaluateElementwise(operation, inputs, island.Resolve(pack.outputs[0]) + index * operation.output.Size(),
                                   1);
    }
}

/// Every elementwise layer, in memory of its own.
tenon::Backend IslandBackend() {
    const auto island = std::make_shared<Island>();
    tenon::Backend backend;
    backend.device = island;
    for (const LayerType type : tenon::kElementwiseLayers) {
        backend.factory.Add(type, {}, [=](const Layer& layer) {
            return tenon::Workload{"Island", [=](const TensorPack& pack) { Evaluate(*island, layer, pack); }};
        });
    }
    return backend;
}

tenon::ModelOptions OnList(std::vector<std::string> backends) {
    tenon::ModelOptions options;
    options.backends = std::move(backends);
    return options;
}

/// |x| + x
Net Diamond() {
    Net net;
    const Slot input = net.Input(Floats({2}, {-1, 2}));
    net.Output(Net::Then(net->AddAdditionLayer("sum"), {net.Activate(ActivationFunction::Abs, input), input}));
    return net;
}

TEST_SUITE_BEGIN("backends");

TEST_CASE("Random graphs, split at random over three memories, equal CpuRef") {
    tenon::Backend picky = IslandBackend();
    picky.compile = [](const tenon::SubgraphView& subgraph) {
        tenon::Compilation compilation;
        if (subgraph.layers.size() % 3 == 0) {
            compilation.handedBack.push_back({subgraph.layers.size() / 2, "not today"});
        }
        return compilation;
    };
    const Registered first("A", IslandBackend());
    const Registered second("B", IslandBackend());
    const Registered third("C", picky);
    const CapturedLog missedHints;
    size_t overAllThree = 0;
    for (uint32_t seed = 0; seed < 200; ++seed) {
        CAPTURE(seed);
        const bool isQuantized = seed % 2 == 0;
        const Net net = RandomGraph({seed,
                                     isQuantized ? DataType::QAsymmS8 : DataType::Float32,
                                     {1, 3, 2, 5},
                                     isQuantized,
                                     {"A", "B", "C", "CpuAcc"}});
        const Model model = net.Load(OnList({"A", "B", "C", "CpuAcc"}));
        const std::vector<Array> expected = net.Run(On("CpuRef"));
        CheckSame(model.Run(net.inputs), expected);
        CheckSame(model.Run(net.inputs), expected);
        overAllThree += model.Report().memory.size() == 4 ? 1 : 0;
    }
    CHECK(overAllThree > 100);
}

TEST_CASE("A tensor is copied to a device once, and stays there between its layers") {
    const Registered registered("A", IslandBackend());
    const Model model = Diamond().Load(On("A"));
    std::vector<std::string> steps;
    for (const tenon::StepReport& step : model.Report().steps) {
        steps.push_back(step.workload);
    }
    CHECK(steps == std::vector<std::string>{"Upload", "Island", "Island", "Download"});
}

TEST_CASE("Each refusal is recorded, and all are given if no backend is left") {
    tenon::Backend narrow;
    narrow.factory.Add(LayerType::Addition, {DataType::QAsymmS8});
    narrow.factory.Add(LayerType::Activation, {}).Where([](const Layer& /*layer*/) { return "is resting"; });
    const Registered first("Narrow", narrow);
    const Registered second("Empty", {});
    const Model model = Diamond().Load(OnList({"Narrow", "CpuAcc"}));
    CHECK(model.Report().layers.at(0).refusals.at(0).reason == "is resting");
    CHECK(model.Report().layers.at(1).backend == "CpuAcc");
    CheckHas(MessageOf<InvalidArgumentException>([] { Diamond().Load(OnList({"Narrow", "Empty"})); }),
             {"no backend takes", "'sum' (Addition)", "Narrow has no Addition for Float32; it has one for QAsymmS8",
              "Empty has no Addition", "Narrow is resting"});
}

TEST_CASE("A hint pins a layer, but never to a backend outside the list") {
    Net net;
    IConnectableLayer* floor = net->AddFloorLayer();
    floor->BackendSelectionHint(BackendId(Compute::CpuRef));
    net.Output(Net::Then(floor, {net.Input(Floats({1}, {1}))}));
    const CapturedLog log;
    CHECK(net.Load().Report().layers.at(0).backend == "CpuRef");
    CHECK(log.Text() == "");
    CHECK(net.Load(On("CpuAcc")).Report().layers.at(0).backend == "CpuAcc");
    CheckHas(log.Text(), {"despite its hint"});
}

TEST_CASE("A backend that fails at load time is named, and the next takes over") {
    tenon::Backend backend;
    std::string stage;
    SUBCASE("in a check") {
        stage = "failed while checking it: broken";
        backend.factory.Add(LayerType::Addition, {}).Where([](const Layer& /*layer*/) -> tenon::Objection {
            throw std::runtime_error("broken");
        });
    }
    SUBCASE("making a workload") {
        stage = "failed while creating its workload: it threw something";
        backend.factory.Add(LayerType::Addition, {}, [](const Layer& /*layer*/) -> tenon::Workload { throw 7; });
    }
    SUBCASE("compiling") {
        stage = "failed while compiling: broken";
        backend.factory.Add(LayerType::Addition, {});
        backend.compile = [](const tenon::SubgraphView& /*subgraph*/) -> tenon::Compilation {
            throw std::runtime_error("broken");
        };
    }
    SUBCASE("with a step that leaves an output unwritten") {
        stage = "no step writes an output";
        backend.factory.Add(LayerType::Addition, {});
        backend.compile = [](const tenon::SubgraphView& subgraph) {
            return tenon::Compilation{{{{"Idle", [](const TensorPack& /*pack*/) {}}, subgraph.inputs, {}, {0}}}, {}};
        };
    }
    const Registered registered("Shaky", backend);
    const CapturedLog log;
    CheckSame(Diamond().Run(OnList({"Shaky", "CpuAcc"})), {Floats({2}, {0, 4})});
    CheckHas(log.Text(), {"backend Shaky", stage});
}

TEST_CASE("A backend that fails a run is named, and the network runs again") {
    bool fails = true;
    tenon::Backend backend;
    backend.factory.Add(LayerType::Addition, {}, [&](const Layer& /*layer*/) {
        return tenon::Workload{"Moody", [&](const TensorPack& pack) {
                                   std::fill_n(pack.Output<float>(0), 2,
                                               std::exchange(fails, false) ? throw std::runtime_error("overheated")
                                                                           : 5.0F);
                               }};
    });
    const Net net = Diamond();
    const Model model = [&] {
        const Registered registered("Moody", backend);
        return net.Load(OnList({"Moody", "CpuAcc"}));
    }();
    CheckHas(MessageOf<RuntimeException>([&] { model.Run(net.inputs); }),
             {"'sum'", "backend Moody failed: overheated"});
    CheckSame(model.Run(net.inputs), {Floats({2}, {5, 5})});
}

TEST_CASE("An id must be plain and new") {
    CheckHas(MessageOf([] { const Registered registered("CpuAcc", {}); }), {"'CpuAcc' is taken"});
    CheckHas(MessageOf([] { const Registered registered("A,B", {}); }), {"must be made of letters"});
}

TEST_CASE("A custom operator goes, with its options, to the backend that claims it") {
    TfLiteWriter writer;
    const int input = writer.Tensor("x", {{1}, DataType::Float32});
    const int output = writer.Tensor("y", {{1}, DataType::Float32});
    writer.Operator(32, {input}, {output}).custom_options = {3, 0, 9};
    writer.model.operator_codes[0]->custom_name = "Scale";
    const INetworkPtr network = Parse(writer.Finish({input}, {output}));
    CheckHas(MessageOf([&] { const Model model(*network); }), {"CpuAcc doesn't know the operator 'Scale'"});

    tenon::Backend backend;
    backend.factory.AddCustom("Scale", {DataType::Float32}, [](const Layer& layer) {
        const float factor = layer.Parameters<StandInDescriptor>().m_Options.at(2);
        return tenon::Workload{"Scale", [=](const TensorPack& pack) {
                                   const tenon::ScopedEvent event(pack, "multiply");
                                   *pack.Output<float>(0) = *pack.Input<float>(0) * factor;
                               }};
    });
    const Registered registered("Custom", backend);
    std::vector<Array> outputs;
    std::vector<std::string> events;
    const tenon::Observer observer{[&](const tenon::Event& event) { events.emplace_back(event.part); }, nullptr};
    Model(*network, OnList({"CpuAcc", "Custom"})).Run({Floats({1}, {2})}, outputs, &observer);
    CheckSame(outputs, {Floats({1}, {18})});
    CHECK(events == std::vector<std::string>{"multiply", ""});
}

} // namespace
} // namespace test
