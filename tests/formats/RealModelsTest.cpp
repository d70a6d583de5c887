// TFLite models as they really come: with free dimensions, computed shapes, state, and weights in other forms.
#include "CancelAtEachCheck.hpp"
#include "Checks.hpp"
#include "Scoped.hpp"
#include "TfLiteWriter.hpp"

#include <armnnTfLiteParser/ITfLiteParser.hpp>
#include <tenon/Files.hpp>

#include <cmath>
#include <fstream>

namespace test {
namespace {

namespace code {
constexpr int kFullyConnected = 9;
constexpr int kMaxPool = 17;
constexpr int kReshape = 22;
constexpr int kGather = 36;
constexpr int kLstm = 44;
constexpr int kShape = 77;
constexpr int kWhere = 109;
constexpr int kWhile = 119;
constexpr int kDensify = 124;
} // namespace code

struct Written : TfLiteWriter {
    int FloatTensor(const std::string& name, const TensorShape& shape = {1}) {
        return Tensor(name, {shape, DataType::Float32});
    }

    std::string Save(std::vector<int> inputs, std::vector<int> outputs) {
        const std::vector<uint8_t> bytes = Finish(std::move(inputs), std::move(outputs));
        tenon::WriteFiles({{folder / "model.tflite", {reinterpret_cast<const char*>(bytes.data()), bytes.size()}}});
        return folder / "model.tflite";
    }

    TemporaryFolder folder;
};

/// One cell whose gates are all a half, so that the state moves half way to tanh(x) at each step.
struct Recurrent : Written {
    Recurrent() {
        std::vector<int> inputs(24, -1);
        inputs[0] = x;
        for (const size_t slot : {1, 2, 3, 4, 5, 6, 7, 8}) {
            inputs[slot] = Constant(Floats({1, 1}, {slot == 3 ? 1.0F : 0.0F}));
        }
        for (const size_t slot : {12, 13, 14, 15}) {
            inputs[slot] = Constant(Floats({1}, {0}));
        }
        for (const size_t slot : {18, 19}) {
            inputs[slot] = FloatTensor("state", {1, 1});
            Graph().tensors.back()->is_variable = true;
        }
        tflite::SequenceLstmOptionsT options;
        options.activation = tflite::Activation::Tanh;
        Operator(code::kLstm, inputs, {y}).options.Set(options);
    }

    static doctest::Approx After(int runs) { return {std::tanh(std::tanh(2.0) * (1 - std::pow(0.5, runs))) / 2}; }

    int x = FloatTensor("x", {1, 1, 1});
    int y = FloatTensor("y");
    std::vector<Array> two = {Floats({1, 1, 1}, {2})};
};

TEST_SUITE_BEGIN("formats");

TEST_CASE_FIXTURE(Recurrent, "A session keeps an LSTM's state and can reset it, also after converting") {
    tenon::ConvertModel(Save({x}, {y}), folder / "model.tenon");
    for (const char* name : {"model.tflite", "model.tenon"}) {
        const Model loaded(folder / name);
        CHECK(loaded.Inputs().size() == 1);
        CHECK(loaded.Report().state.size() == 2);
        tenon::Session session(loaded);
        for (const int runs : {1, 2, 3}) {
            CHECK(session.Run(two).at(0).ToReals()[0] == After(runs));
            CHECK(loaded.Run(two).at(0).ToReals()[0] == After(1));
        }
        session.Reset();
        CHECK(session.Run(two).at(0).ToReals()[0] == After(1));
    }
}

TEST_CASE_FIXTURE(Recurrent, "A run that is cancelled at any point leaves a session's state as it was") {
    tenon::Session session{Model(Save({x}, {y}), On("CpuRef"))};
    session.Run(two);
    std::vector<Array> outputs;
    CHECK(CancelAtEachCheck([&] { session.Run(two, outputs); }) > 0);
    CHECK(outputs.at(0).ToReals()[0] == After(2));
}

TEST_CASE_FIXTURE(Recurrent, "EnqueueWorkload keeps one state for a network") {
    const IRuntimePtr runtime = IRuntime::Create({});
    NetworkId id = 0;
    runtime->LoadNetwork(id, Optimize(*Parse(Finish({x}, {y})), {Compute::CpuAcc}, runtime->GetDeviceSpec()));
    const auto run = [&] {
        float result = 0;
        runtime->EnqueueWorkload(id, {{x * 256, ConstTensor({{1}, DataType::Float32, 0, 0, true}, two[0].Data())}},
                                 {{y * 256, armnn::Tensor({{1}, DataType::Float32}, &result)}});
        return result;
    };
    CHECK(run() == After(1));
    CHECK(run() == After(2));
    tenon::ResetState(*runtime, id);
    CHECK(run() == After(1));
}

TEST_CASE_FIXTURE(Written, "Free dimensions follow the caller, and so does arithmetic on shapes") {
    const int x = FloatTensor("x:0", {1, 1});
    Graph().tensors.back()->shape_signature = {-1, -1};
    const int shape = Tensor("shape", {{2}, DataType::Signed32});
    const int swapped = Tensor("swapped", {{2}, DataType::Signed32});
    const int y = FloatTensor("y");
    Operator(code::kShape, {x}, {shape});
    Operator(code::kGather, {shape, Integers({1, 0})}, {swapped});
    Operator(code::kReshape, {x, swapped}, {y});
    auto& name = *model.signatures.emplace_back(std::make_unique<tflite::SignatureT>())
                      ->inputs.emplace_back(std::make_unique<tflite::SignatureNameT>());
    name.name = "rows";
    name.tensor = static_cast<uint32_t>(x);

    const Model loaded(Save({x}, {y}));
    CHECK(tenon::ToString(loaded.Inputs()[0]) == "Float32[?,?]");
    for (unsigned int size = 1; size < 12; ++size) {
        const Array input = Random({{size, 3}, DataType::Float32}, size);
        CheckSame(loaded.Run({input}), {Floats({3, size}, input.ToReals())});
        CHECK(loaded.Run({input})[0].Info().GetShape() == TensorShape{3, size});
    }
    CHECK(loaded.WithShapes({{"rows", {4, 5}}}).Outputs()[0].info.GetShape() == TensorShape{5, 4});
    CheckHas(MessageOf([&] { loaded.WithShapes({{"x:0", {4}}}); }), {"Float32[?,?]", "[4]"});
    CheckHas(MessageOf([&] { loaded.WithShapes({{"z", {4}}}); }), {"'z'", "'x:0'"});
}

TEST_CASE_FIXTURE(Written, "A model whose stored sizes make no sense loads, and runs at the caller's") {
    const int x = FloatTensor("x", {1, 1, 1, 1});
    Graph().tensors.back()->shape_signature = {1, -1, -1, 1};
    const int y = FloatTensor("y");
    tflite::Pool2DOptionsT options;
    options.padding = tflite::Padding::Valid;
    options.stride_h = options.stride_w = options.filter_h = options.filter_w = 2;
    Operator(code::kMaxPool, {x}, {y}).options.Set(options);
    CheckSame(Model(Save({x}, {y})).Run({Floats({1, 2, 2, 1}, {1, 7, 3, 2})}), {Floats({1, 1, 1, 1}, {7})});
}

TEST_CASE_FIXTURE(Written, "Sparse weights in blocks are made dense, and damaged ones refused") {
    const int sparse = Constant(Floats({4}, {1, 2, 3, 4}));
    tflite::TensorT& tensor = *Graph().tensors.back();
    tensor.shape = {2, 4};
    tensor.sparsity = std::make_unique<tflite::SparsityT>();
    tensor.sparsity->traversal_order = {0, 1, 2};
    tensor.sparsity->block_map = {1};
    for (int level = 0; level < 3; ++level) {
        tensor.sparsity->levels.emplace_back(std::make_unique<tflite::LevelT>())->dense_size = 2;
    }
    tflite::LevelT& columns = *tensor.sparsity->levels[1];
    columns.is_sparse = true;
    columns.segments.Set(tflite::IntIndicesT{{}, {0, 1, 2}});
    columns.indices.Set(tflite::ByteIndicesT{{}, {1, 0}});
    const int y = FloatTensor("y");
    Operator(code::kDensify, {sparse}, {y});
    CheckSame(Model(*Parse(Finish({}, {y}))).Run({}), {Floats({2, 4}, {0, 0, 1, 2, 3, 4, 0, 0})});

    columns.indices.Set(tflite::ByteIndicesT{{}, {2, 0}});
    CheckHas(MessageOf<ParseException>([&] { Parse(Finish({}, {y})); }), {"sparse"});
}

TEST_CASE_FIXTURE(Written, "Dynamic-range weights stay bytes") {
    const int x = FloatTensor("x", {1, 2});
    const int y = FloatTensor("y");
    Operator(code::kFullyConnected, {x, Constant(Stored({{2, 2}, DataType::QAsymmS8, 0.5F, 0}, {1, -2, 3, 4})), -1},
             {y});
    const std::string path = Save({x}, {y});
    for (const tenon::ModelOptions& options : EveryCpuPath()) {
        const Model loaded(path, options);
        CHECK(loaded.Report().layers.at(0).inputs.at(1).info.GetNumBytes() == 4);
        CheckSame(loaded.Run({Floats({1, 2}, {1, 10})}), {Floats({1, 2}, {-9.5F, 21.5F})});
    }
}

} // namespace
} // namespace test
