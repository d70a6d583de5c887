// Memory that runs out at any point of a load and a run.
#include "Allocations.hpp"
#include "ArmnnFile.hpp"
#include "Checks.hpp"
#include "OnnxText.hpp"
#include "Scoped.hpp"

#include <tenon/Files.hpp>

namespace test {
namespace {

struct Loader {
    std::string file; ///< empty for a network that has none
    std::function<Model()> load;
};

/// Each way to a model. Their files are put in `folder`.
std::vector<Loader> Loaders(const TemporaryFolder& folder) {
    const std::string saved = folder / "digits.tenon";
    tenon::ConvertModel(TENON_DIGITS_MODEL, saved);

    const std::string armnn = folder / "sum.armnn";
    const std::vector<uint8_t> bytes = ArmnnFile();
    tenon::WriteFiles({{armnn, std::string(bytes.begin(), bytes.end())}});

    const auto net = std::make_shared<Net>();
    const Slot image = net->Input(Random({{1, 3, 4, 5}, DataType::Float32}, 1));
    net->Output(Net::Then((*net)->AddLogSoftmaxLayer({}), {net->Binary(BinaryOperation::Mul, image, image)}));

    std::vector<Loader> loaders = {{TENON_DIGITS_MODEL, [] { return Model(TENON_DIGITS_MODEL, OnCpuAcc("", 2)); }},
                                   {saved, [=] { return Model(saved, On("CpuRef")); }},
                                   {armnn, [=] { return Model(armnn); }},
                                   {"", [=] { return net->Load(); }}};
#ifdef TENON_WITH_ONNX
    const std::string onnx = folder / "normalized.txt";
    tenon::WriteFiles({{onnx, OnnxText(R"(
        initializer { name: "w" dims: [2, 2, 1, 1] data_type: 1 float_data: [1, 10, 0, -1] }
        initializer { name: "halves" dims: 2 data_type: 10 int32_data: [16384, 17408] }
        node { op_type: "Conv" input: ["x", "w"] output: "a" }
        node { op_type: "BatchNormalization" input: ["a", "halves", "halves", "halves", "halves"] output: "y" })")}});
    loaders.push_back({onnx, [=] {
                           const auto parser = armnnOnnxParser::IOnnxParser::Create();
                           return Model(*parser->CreateNetworkFromTextFile(onnx.c_str(), OneImage()));
                       }});
#endif
    return loaders;
}

std::vector<Array> InputsOf(const Model& model) { return {Random(model.Inputs()[0].info, 1)}; }

TEST_CASE("Whichever allocation fails, a load and a run throw or give the right result, and leave nothing behind") {
    const TemporaryFolder folder;
    for (const Loader& loader : Loaders(folder)) {
        INFO(loader.file);
        const std::vector<Array> inputs = InputsOf(loader.load());
        const std::vector<Array> expected = loader.load().Run(inputs);
        const size_t bytesBefore = tenon::MemoryInUse();
        int64_t failures = 0;
        for (bool isReached = true; isReached; ++failures) {
            const int64_t aliveBefore = Allocations::alive;
            Allocations::failing = Allocations::made + failures + 1;
            bool isRight = true;
            try {
                isRight = loader.load().Run(inputs) == expected;
            } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch)
            }
            isReached = Allocations::made >= Allocations::failing.exchange(-1);
            const int64_t leaked = Allocations::alive - aliveBefore;
            CAPTURE(failures);
            REQUIRE(isRight);
            REQUIRE(leaked == 0);
        }
        CHECK(failures > 100);
        CHECK(tenon::MemoryInUse() == bytesBefore);
    }
}

TEST_CASE("Wherever a load reaches the limit on memory, it says so and doesn't blame the model") {
    const Array others({{1 << 20}, DataType::QAsymmU8}); // so that no single tensor is past the limit
    const TemporaryFolder folder;
    for (const Loader& loader : Loaders(folder)) {
        INFO(loader.file);
        const size_t bytesBefore = tenon::MemoryInUse();
        size_t refusals = 0;
        for (size_t room = 0; true; room += 4 + room / 16, ++refusals) {
            const Lowered limit(&tenon::Limits::memoryBytes, bytesBefore + room);
            try {
                loader.load();
                break;
            } catch (const tenon::MemoryLimitException& error) {
                const std::string message = error.what();
                CheckHas(message, {"Limits::memoryBytes"});
                CHECK(message.starts_with(loader.file));
                CHECK((loader.file.empty() || message.rfind(loader.file) == 0));
            }
        }
        CHECK(refusals > 0);
        CHECK(tenon::MemoryInUse() == bytesBefore);
    }
}

} // namespace
} // namespace test
