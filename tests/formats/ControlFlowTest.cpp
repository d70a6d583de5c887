// A model with control flow, through each C++ interface. tests/numerics holds the operators to their home runtimes.
#include "Checks.hpp"
#include "LoopModel.hpp"
#include "TfLiteWriter.hpp"

#include <armnnDeserializer/IDeserializer.hpp>
#include <tenon/Cancellation.hpp>

namespace test {
namespace {

TEST_SUITE_BEGIN("formats");

TEST_CASE("An output that the run sizes is an Array, and a session keeps the model's variable") {
    for (const tenon::ModelOptions& options : {On("CpuRef"), On("CpuAcc")}) {
        const Model model = LoadLoopModel(options);
        CHECK(model.Outputs()[0].isSizedByRun);
        CHECK(tenon::ToString(model.Outputs()[0]) == "Float32[?]");
        CHECK(!model.Outputs()[1].isSizedByRun);

        tenon::Session session(model);
        float runs = 10;
        for (const int count : {3, 0, 300, 1}) {
            CheckSame(model.Run(LoopInputs(count)), {Repeated(count), Floats({1}, {11})});
            CheckSame(session.Run(LoopInputs(count)), {Repeated(count), Floats({1}, {++runs})});
        }
    }
}

TEST_CASE("The caller's buffers serve as inputs, but not as an output that the run sizes") {
    const Model model = LoadLoopModel();
    std::vector<Array> arrays = LoopInputs(2);
    const std::vector<tenon::PortBuffer> buffers = {{arrays[0].Data()}, {arrays[1].Data()}};
    std::vector<Array> outputs;
    model.Run(buffers, outputs);
    CHECK(outputs[0] == Repeated(2));
    CheckHas(MessageOf([&] { model.Run(buffers, buffers); }), {"only a run knows the shape of the output 'repeated'"});
}

TEST_CASE("A loop that is stopped leaves the session as it was") {
    tenon::Session session(LoadLoopModel());
    {
        int checks = 0;
        const tenon::CancelScope scope([&] { return ++checks > 500; });
        CHECK_THROWS_AS(session.Run(LoopInputs(INT32_MAX)), tenon::CancelledException);
    }
    CheckSame(session.Run(LoopInputs(1)), {Repeated(1), Floats({1}, {11})});
}

TEST_CASE("The report has a loop's body once, and an observer hears of each turn") {
    const Model model = LoadLoopModel();
    const tenon::NetworkReport& report = model.Report();
    CHECK(std::ranges::count(report.layers, "Neg", &tenon::LayerReport::operation) == 1);
    CHECK(model.Floors().size() == report.steps.size());

    std::map<std::string, int> counts;
    tenon::Observer observer;
    observer.onEvent = [&](const tenon::Event& event) {
        for (const size_t layer : report.steps.at(event.step).layers) {
            counts[report.layers[layer].operation] += event.part.empty() ? 1 : 0;
        }
    };
    std::vector<Array> outputs;
    model.Run(LoopInputs(5), outputs, &observer);
    CHECK(counts["Neg"] == 3);
    CHECK(counts["Concat"] == 5);
}

TEST_CASE("EnqueueWorkload runs a parsed or a saved loop into a tensor that is large enough") {
    const INetworkPtr parsed = Parse(LoopModelBytes());
    const INetworkPtr saved = armnnDeserializer::IDeserializer::Create()->CreateNetworkFromBinary(Saved(*parsed));
    for (const INetwork* network : {parsed.get(), saved.get()}) {
        const IRuntimePtr runtime = IRuntime::Create({});
        NetworkId id = 0;
        REQUIRE(runtime->LoadNetwork(id, Optimize(*network, {"CpuAcc"}, runtime->GetDeviceSpec())) == Status::Success);
        const Model ports(*network);
        const LayerBindingId repeatedId = ports.Outputs()[0].bindingId;

        Array room = Floats({8}, std::vector<float>(8, 7));
        Array runs = Floats({1}, {0});
        const auto run = [&](int count) {
            const std::vector<Array> arrays = LoopInputs(count);
            InputTensors inputs;
            for (const tenon::Port& port : ports.Inputs()) {
                const ConstTensor tensor(runtime->GetInputTensorInfo(id, port.bindingId), arrays[inputs.size()].Data());
                inputs.emplace_back(port.bindingId, tensor);
            }
            return runtime->EnqueueWorkload(id, inputs,
                                            {{repeatedId, Tensor(room.Info(), room.Data())},
                                             {ports.Outputs()[1].bindingId, Tensor(runs.Info(), runs.Data())}});
        };
        CHECK(run(2) == Status::Success);
        CHECK(room.ToReals() == std::vector<float>{1, 2, -1, -2, 1, 2, 0, 0});
        CHECK(runtime->GetOutputTensorInfo(id, repeatedId).GetShape() == TensorShape({6}));

        CheckHas(MessageOf([&] { run(4); }), {"'repeated') is Float32[10] in this run"});
        CHECK(runtime->GetOutputTensorInfo(id, repeatedId).GetShape() == TensorShape({10}));
        CHECK(run(3) == Status::Success);
        CHECK(runs.ToReals() == std::vector<float>{12}); // the run that failed has left the variable alone
    }
}

TEST_CASE("A parsed network with control flow takes no more layers") {
    const INetworkPtr network = Parse(LoopModelBytes());
    IConnectableLayer* input = network->AddInputLayer(-7);
    input->GetOutputSlot(0).SetTensorInfo({{1}, DataType::Float32});
    CheckHas(MessageOf([&] { const Model model(*network); }), {"runs only as it was read"});
}

TEST_SUITE_END();

} // namespace
} // namespace test
