// Eight threads at once on the library. The preset `threads` builds this with ThreadSanitizer.
#include "Checks.hpp"
#include "Examples.hpp"
#include "LoopModel.hpp"
#include "RandomGraph.hpp"
#include "Scoped.hpp"
#include "SequenceModel.hpp"

#include <atomic>
#include <barrier>
#include <future>
#include <thread>

namespace test {
namespace {

constexpr size_t kThreads = 8;

void OnEachThread(const std::function<void(size_t)>& work) {
    std::barrier start(kThreads);
    std::vector<std::future<void>> threads;
    threads.reserve(kThreads);
    for (size_t index = 0; index < kThreads; ++index) {
        threads.push_back(std::async(std::launch::async, [&, index] {
            start.arrive_and_wait();
            work(index);
        }));
    }
    for (std::future<void>& thread : threads) {
        thread.get();
    }
}

std::vector<std::vector<std::string>> BackendLists() {
    std::vector<std::vector<std::string>> lists = {{"CpuRef"}, {"CpuAcc", "CpuRef"}};
    if (std::ranges::count(tenon::ListBackends(), "GpuAcc", &tenon::BackendStatus::id) > 0) {
        lists.push_back({"GpuAcc", "CpuRef"}); // beside CpuAcc, a device of the CPU kind would not be used
    }
    return lists;
}

/// A network for Arm NN's API, with what one thread alone gets from it.
class Subject {
public:
    Subject(IRuntime& runtime, Net net, const std::vector<std::string>& backends)
        : runtime_(runtime), net_(std::move(net)), backends_(backends.begin(), backends.end()) {
        tenon::ModelOptions options;
        options.backends = backends;
        options.threads = 1;
        expected_ = net_.Run(options);
    }

    NetworkId Load() const {
        OptimizerOptionsOpaque options;
        options.SetShapeInferenceMethod(ShapeInferenceMethod::InferAndValidate);
        options.AddModelOption({"CpuAcc", {{"NumberOfThreads", 3U}}});
        NetworkId id = -1;
        CHECK(runtime_.LoadNetwork(id, Optimize(*net_, backends_, runtime_.GetDeviceSpec(), options)) ==
              Status::Success);
        return id;
    }

    /// Whether it ran. If so, the results must be right.
    bool Run(NetworkId id) const {
        InputTensors inputs;
        for (const Array& input : net_.inputs) {
            TensorInfo info = input.Info();
            info.SetConstant();
            inputs.emplace_back(inputs.size(), ConstTensor(info, input.Data()));
        }
        std::vector<Array> results;
        OutputTensors outputs;
        for (const Array& output : expected_) {
            outputs.emplace_back(outputs.size(), Tensor(output.Info(), results.emplace_back(output.Info()).Data()));
        }
        const bool hasRun = runtime_.EnqueueWorkload(id, inputs, outputs) == Status::Success;
        CHECK((!hasRun || results == expected_));
        return hasRun;
    }

private:
    IRuntime& runtime_;
    Net net_;
    std::vector<BackendId> backends_;
    std::vector<Array> expected_;
};

TEST_CASE("Threads run one network and several, while others load, unload and profile") {
    const TemporaryFolder folder;
    const Variable cache("TENON_CACHE_DIR", folder.Path());
    ConfigureLogging(false, false, LogSeverity::Fatal);
    for (const std::vector<std::string>& backends : BackendLists()) {
        const IRuntimePtr runtime = IRuntime::Create({});
        const TensorShape shape = backends[0] == "CpuAcc" ? TensorShape{1, 45, 47, 24} : TensorShape{1, 5, 7, 3};
        const Subject subjects[] = {{*runtime, RandomGraph({1, DataType::Float32, shape}), backends},
                                    {*runtime, RandomGraph({2, DataType::QAsymmS8, shape}), backends}};
        const NetworkId lasting[] = {subjects[0].Load(), subjects[1].Load()};
        std::atomic<NetworkId> passing = subjects[0].Load();
        OnEachThread([&](size_t thread) {
            for (size_t round = 0; round < 6; ++round) {
                const size_t which = (thread + round) % 2;
                CHECK(subjects[which].Run(lasting[which]));
                subjects[0].Run(passing); // it may be unloaded by now
                if ((thread + round) % 4 == 0) {
                    CHECK(runtime->UnloadNetwork(passing.exchange(subjects[0].Load())) == Status::Success);
                } else if (thread == 1) {
                    std::ostringstream report;
                    runtime->GetProfiler(lasting[0])->EnableProfiling(round % 2 == 0);
                    runtime->GetProfiler(lasting[0])->Print(report);
                }
            }
        });
    }
}

TEST_CASE("Threads run every kind of layer in one model") {
    for (const DataType type : {DataType::Float32, DataType::QAsymmS8}) {
        for (const Example& example : Examples()) {
            Net net;
            if (!TryToAdd(net, example, type, false)) {
                continue;
            }
            for (const tenon::ModelOptions& options : {On("CpuRef"), tenon::ModelOptions()}) {
                const Model model = net.Load(options);
                const std::vector<Array> expected = model.Run(net.inputs);
                OnEachThread([&](size_t /*thread*/) { CHECK(model.Run(net.inputs) == expected); });
            }
        }
    }
}

TEST_CASE("Threads read files, convert them to one target, and plan one model for different shapes") {
    const TemporaryFolder folder;
    const Model shared(TENON_BUILD_DIR "/tests/models/free.tflite");
    const Model digits(TENON_DIGITS_MODEL);
    const std::vector<Array> digit = {Random(digits.Inputs()[0].info, 1)};
    const std::vector<Array> scores = digits.Run(digit);
    OnEachThread([&](size_t thread) {
        for (unsigned int round = 0; round < 4; ++round) {
            const auto width = static_cast<unsigned int>(1 + thread + 3 * size_t{round});
            const std::vector<Array> image = {Random({{1, 2, width, 3}, DataType::Float32}, round)};
            CHECK(shared.Run(image) == image);
            tenon::ConvertModel(TENON_DIGITS_MODEL, folder / "digits.tenon");
            CHECK(Model(folder / "digits.tenon").Run(digit) == scores);
        }
    });
}

TEST_CASE("Threads map one file again and again, at addresses that the others have just left") {
    OnEachThread([](size_t /*thread*/) {
        for (int round = 0; round < 50; ++round) {
            CHECK(Model(TENON_DIGITS_MODEL, On("CpuRef")).Inputs().size() == 1);
        }
    });
}

TEST_CASE("Threads plan and run one model at shapes of their own, while its weights are packed and read again") {
    const TemporaryFolder folder;
    const Variable cache("TENON_CACHE_DIR", folder.Path());
    const Model reference = LoadSequenceModel(On("CpuRef"));
    for (const std::vector<std::string>& backends : BackendLists()) {
        const Model model = LoadSequenceModel({.backends = backends, .threads = 2});
        OnEachThread([&](size_t thread) {
            for (unsigned int round = 0; round < 4; ++round) {
                const std::vector<Array> inputs = Sequence(static_cast<unsigned int>(thread) + round, 1 + round % 2);
                CheckSame(model.Run(inputs), reference.Run(inputs), {.absolute = 1e-4, .relative = 1e-4});
                CHECK(!model.ToBytes().empty());
            }
        });
    }
}

TEST_CASE("Threads run one loop for counts of their own, and ask for its report") {
    const Model model = LoadLoopModel({.threads = 2});
    OnEachThread([&](size_t thread) {
        for (int round = 0; round < 4; ++round) {
            const int count = static_cast<int>(thread) * 3 + round;
            CHECK(model.Run(LoopInputs(count))[0] == Repeated(count));
            CHECK(model.Floors().size() == model.Report().steps.size());
        }
    });
}

TEST_CASE("A thread doesn't wait for one that plans another shape") {
    std::promise<void> isPlanning;
    std::promise<void> otherIsDone;
    tenon::Backend stalling;
    stalling.plansIncrementally = true;
    stalling.factory.Add(LayerType::Softmax, {DataType::Float32}, [&](const tenon::Layer& layer) {
        if (layer.Input().GetShape()[1] == 7) {
            isPlanning.set_value();
            otherIsDone.get_future().wait();
        }
        return tenon::Workload{"Idle", [](const tenon::TensorPack& /*pack*/) {}};
    });
    const Registered registered("Stalling", stalling);
    const Model model = LoadSequenceModel({.backends = {"Stalling", "CpuAcc"}});
    model.WithShapes({{"x", {1, 2, kSequenceWidth}}});

    auto stalled = std::async(std::launch::async, [&] { return model.WithShapes({{"x", {1, 7, kSequenceWidth}}}); });
    isPlanning.get_future().wait();
    CHECK(model.WithShapes({{"x", {1, 8, kSequenceWidth}}}).Outputs()[0].info.GetShape()[1] == 8);
    otherIsDone.set_value();
    CHECK(stalled.get().Outputs()[0].info.GetShape()[1] == 7);
}

TEST_CASE("Unloading waits for a run in flight") {
    std::promise<void> hasBegun;
    std::atomic<bool> hasEnded = false;
    tenon::Backend slow;
    slow.factory.Add(LayerType::Floor, {DataType::Float32}, [&](const tenon::Layer& /*layer*/) {
        return tenon::Workload{"Slow", [&](const tenon::TensorPack& pack) {
                                   hasBegun.set_value();
                                   std::this_thread::sleep_for(std::chrono::milliseconds(100));
                                   *static_cast<float*>(pack.outputs[0]) = 1;
                                   hasEnded = true;
                               }};
    });
    Net net;
    net.Output(Net::Then(net->AddFloorLayer(), {net.Input(Floats({1}, {1.5F}))}));
    const Registered registered("Slow", slow);
    const IRuntimePtr runtime = IRuntime::Create({});
    const Subject subject(*runtime, std::move(net), {"Slow"});
    hasBegun = {};
    hasEnded = false;

    const NetworkId id = subject.Load();
    std::future<void> begun = hasBegun.get_future();
    std::future<bool> run = std::async(std::launch::async, [&] { return subject.Run(id); });
    begun.wait();
    CHECK(runtime->UnloadNetwork(id) == Status::Success);
    CHECK(hasEnded);
    CHECK(run.get());
}

} // namespace
} // namespace test
