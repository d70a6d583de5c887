#include "Checks.hpp"
#include "Scoped.hpp"
#include "SequenceModel.hpp"

#include <tenon/Files.hpp>
#include <tenon/backend/Plugin.hpp>

#include <fstream>

namespace test {
namespace {

constexpr tenon::Tolerance kFloatSums = {.absolute = 1e-4, .relative = 1e-4};

/// From a model that has never had another shape.
std::vector<Array> FreshResult(const std::vector<Array>& inputs) {
    tenon::ModelOptions options = On("CpuRef");
    options.shapes = {{"x", tenon::DimsOf(inputs[0].Info())}};
    return LoadSequenceModel(options).Run(inputs);
}

TEST_SUITE_BEGIN("shapes");

TEST_CASE("Arrays, buffers and a session each take one shape after another") {
    for (tenon::ModelOptions options : EveryCpuPath()) {
        options.threads = 2;
        const Model model = LoadSequenceModel(options);
        tenon::Session session(model);
        for (const auto& [length, batch] : {std::pair(5U, 1U), {1, 1}, {0, 1}, {70, 3}, {2, 1}, {33, 0}, {5, 1}}) {
            INFO(Describe(options), " ", length, " ", batch);
            const std::vector<Array> inputs = Sequence(length, batch);
            const std::vector<Array> outputs = model.Run(inputs);
            CheckSame(outputs, FreshResult(inputs), kFloatSums);
            CHECK(session.Run(inputs) == outputs);

            const Model resized = model.ForInputs({tenon::DimsOf(inputs[0].Info())});
            Array own(resized.Outputs()[0].info);
            const tenon::PortBuffer source[] = {{const_cast<void*>(inputs[0].Data())}};
            const tenon::PortBuffer target[] = {{own.Data()}};
            resized.Run(source, target);
            CHECK(own == outputs[0]);
        }
    }
}

TEST_CASE("One matrix is stored once, for 200 layers and for all shapes") {
    constexpr size_t kMatrixBytes = sizeof(float) * kSequenceWidth * kSequenceWidth;
    const size_t before = tenon::MemoryInUse();
    const size_t fileBytes = SequenceModel(200).size();
    tenon::ModelOptions options = On("CpuAcc");
    options.shapes = {{"x", {1, 2, kSequenceWidth}}}; // the file's single row would get a layout of its own
    const Model model = LoadSequenceModel(options, 200);
    for (unsigned int length = 1; length < 9; ++length) {
        model.Run(Sequence(length));
    }
    // Besides the file, there are each layer's packed bias, the matrix and a small arena.
    CHECK(tenon::MemoryInUse() - before < fileBytes + 200 * sizeof(float) * kSequenceWidth + 2 * kMatrixBytes);
}

TEST_CASE("Under a memory limit any number of lengths run, also after one that is too long") {
    const Model model = LoadSequenceModel(On("CpuAcc"));
    const Lowered limit(&tenon::Limits::memoryBytes, tenon::MemoryInUse() + (1 << 20));
    for (unsigned int length = 2; length < 120; ++length) {
        CHECK(model.Run(Sequence(length))[0].Info().GetShape()[1] == length);
        if (length % 40 == 0) {
            CheckHas(MessageOf([&] { model.Run(Sequence(450)); }), {"Limits::memoryBytes"});
        }
    }
}

TEST_CASE("A backend that knows nothing of free sizes is made once, and sees only complete shapes") {
    size_t made = 0;
    std::vector<unsigned int> lengths;
    tenon::RegisterBackend("Plain", [&](tenon::BackendSettings& /*settings*/) {
        ++made;
        tenon::Backend backend;
        backend.factory.Add(LayerType::Activation, {DataType::Float32}, [&](const tenon::Layer& layer) {
            lengths.push_back(layer.Input().GetShape()[1]);
            const auto run = [count = layer.Input().GetNumElements()](const tenon::TensorPack& pack) {
                std::transform(pack.Input<float>(0), pack.Input<float>(0) + count, pack.Output<float>(0), tanhf);
            };
            return tenon::Workload{"PlainTanh", run};
        });
        return backend;
    });
    const Model model = LoadSequenceModel({.backends = {"Plain", "CpuAcc"}}, 2);
    tenon::DeregisterBackend("Plain");
    for (const unsigned int length : {4, 9, 4}) {
        CheckSame(model.Run(Sequence(length)), FreshResult(Sequence(length)), kFloatSums);
    }
    CHECK(made == 1);
    CHECK(lengths == std::vector<unsigned int>{1, 1, 4, 4, 9, 9});
}

TEST_CASE("A loaded model doesn't depend on its file, also for shapes that come later") {
    const TemporaryFolder folder;
    const std::vector<uint8_t> bytes = SequenceModel();
    for (const char* backend : {"CpuRef", "CpuAcc"}) {
        tenon::WriteFiles({{folder / "model.tflite", {reinterpret_cast<const char*>(bytes.data()), bytes.size()}}});
        tenon::ConvertModel(folder / "model.tflite", folder / "model.tenon");
        for (const std::string& path : {folder / "model.tflite", folder / "model.tenon"}) {
            const std::string content(tenon::ReadFile(path).size(), 'x');
            const Model model(path, On(backend));
            std::ofstream(path, std::ios::in) << content;
            CheckSame(model.Run(Sequence(1)), FreshResult(Sequence(1)), kFloatSums);
            std::filesystem::resize_file(path, 0);
            CheckSame(model.Run(Sequence(7, 2)), FreshResult(Sequence(7, 2)), kFloatSums);

            const std::string saved = model.ToBytes();
            CHECK(Model::FromBytes(saved.data(), saved.size(), On(backend)).Run(Sequence(1)) == model.Run(Sequence(1)));
        }
    }
}

TEST_CASE("Packed weights give back the file's bytes") {
    const std::vector<uint8_t> bytes = SequenceModel();
    for (const tenon::ModelOptions& options : EveryCpuPath()) {
        CHECK((LoadSequenceModel(options).ToBytes() == std::string(bytes.begin(), bytes.end())));
    }
}

} // namespace
} // namespace test
