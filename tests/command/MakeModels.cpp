// Writes the small models that the command's tests run, to the folder that is its argument.

#include "AnswerModels.hpp"
#include "Examples.hpp"
#include "TfLiteMetadata.hpp"

#include <tenon/Files.hpp>

namespace {

using namespace test;

void Save(const std::string& path, const std::vector<uint8_t>& bytes) {
    tenon::WriteFiles({{path, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}}});
}

/// Its output is its input, which shows how a file was read.
std::vector<uint8_t> Echo(const TensorInfo& info, const std::vector<int>& signature = {}) {
    TfLiteWriter writer;
    const int tensor = writer.Tensor("x", info);
    writer.Graph().tensors[0]->shape_signature = signature;
    return writer.Finish({tensor}, {tensor});
}

/// The same, with metadata.
std::vector<uint8_t> Described(const TensorInfo& info, const std::vector<float>& mean,
                               const std::vector<float>& deviation,
                               tflite::meta::FileKind labelKind = tflite::meta::FileKind::AxisLabels) {
    TfLiteWriter writer;
    const int tensor = writer.Tensor("x", info);
    writer.model.description = "a test";
    AddMetadataEntry(writer, "min_runtime_version", {'1', '.', '5', 0, 0});
    AddMetadataEntry(writer, "CONVERSION_METADATA", {'\f', 0, 0, 0, 8});
    DescribeClassifier(writer, mean, deviation, labelKind);
    return writer.Finish({tensor}, {tensor});
}

/// a - b, and then a convolution by a, which CpuAcc refuses for its vast stride.
std::vector<uint8_t> Difference() {
    constexpr int kSub = 41;
    constexpr int kDepthwise = 4;
    const TensorInfo info({1, 1, 2, 1}, DataType::Float32);
    TfLiteWriter writer;
    const std::vector<int> inputs = {writer.Tensor("a", info), writer.Tensor("b=c", info)};
    const std::vector<int> outputs = {writer.Tensor("minus \"\x1b[2J\xff", info), writer.Tensor("size", info)};
    writer.Operator(kSub, inputs, {outputs[0]});
    tflite::DepthwiseConv2DOptionsT options;
    options.stride_h = 1;
    options.stride_w = 1 << 28;
    options.padding = tflite::Padding::Valid;
    writer.Operator(kDepthwise, {outputs[0], inputs[0]}, {outputs[1]}).options.Set(options);
    return writer.Finish(inputs, outputs);
}

/// x + x
std::vector<uint8_t> Twice(const TensorInfo& info, const std::string& outputName = "y") {
    constexpr int kAdd = 0;

    TfLiteWriter writer;
    const int x = writer.Tensor("x", info);
    const int y = writer.Tensor(outputName, info);
    writer.Operator(kAdd, {x, x}, {y});
    return writer.Finish({x}, {y});
}

/// Its tensors and its layer have a name that means something to each format that Tenon writes.
std::vector<uint8_t> BadNames() {
    constexpr int kAdd = 0;
    const std::string name = "=1+1,\"];MARK</b>&lt;{}%s*/\\\n#error\r\x1b[2J\xc2\x9b\xff\xed\xa0\x80/../../été";
    TfLiteWriter writer;
    const int x = writer.Tensor(name + " in", {{2}, DataType::Float32});
    const int y = writer.Tensor(name, {{2}, DataType::Float32});
    writer.Operator(kAdd, {x, x}, {y});
    return writer.Finish({x}, {y});
}

/// A matrix of any size times itself, which can take as long as a test needs.
std::vector<uint8_t> Square() {
    constexpr int kBatchMatMul = 126;
    TfLiteWriter writer;
    const int x = writer.Tensor("x", {{2, 2}, DataType::Float32});
    const int y = writer.Tensor("y", {{2, 2}, DataType::Float32});
    writer.Graph().tensors[0]->shape_signature = {-1, -1};
    writer.Operator(kBatchMatMul, {x, x}, {y});
    return writer.Finish({x}, {y});
}

/// x + x, and the square of that.
std::vector<uint8_t> TwoResults() {
    constexpr int kAdd = 0;
    constexpr int kMul = 18;
    const TensorInfo info({2}, DataType::Float32);
    TfLiteWriter writer;
    const int x = writer.Tensor("x", info);
    const int twice = writer.Tensor("twice", info);
    const int square = writer.Tensor("square", info);
    writer.Operator(kAdd, {x, x}, {twice});
    writer.Operator(kMul, {twice, twice}, {square});
    return writer.Finish({x}, {square, twice});
}

/// Tenon has neither its operator nor its input's type.
std::vector<uint8_t> Lacking() {
    constexpr int kLshProjection = 15;
    TfLiteWriter writer;
    writer.model.description = "a test";
    const int words = writer.Tensor("words", {{1, 3}, DataType::Float32});
    const int codes = writer.Tensor("codes", {{1, 2}, DataType::Float32});
    writer.Graph().tensors[0]->type = tflite::TensorType::String;
    writer.Graph().tensors[0]->shape_signature = {-1, 3};
    writer.Operator(kLshProjection, {words}, {codes});
    return writer.Finish({words}, {codes});
}

} // namespace

int main(int /*argc*/, char** argv) {
    const std::string folder = argv[1];
    Save(folder + "/floats.tflite", Echo({{1, 2, 3}, DataType::Float32}));
    Save(folder + "/integers.tflite", Echo({{1, 2, 3}, DataType::Signed32}));
    Save(folder + "/quantized.tflite", Echo({{1, 2, 3}, DataType::QAsymmS8, 0.5F, 10}));
    Save(folder + "/image.tflite", Echo({{1, 4, 6, 3}, DataType::Float32}));
    Save(folder + "/planes.tflite", Echo({{1, 3, 4, 6}, DataType::QAsymmS8, 0.1F, 0}));
    const armnn::TensorShape pixel = {1, 1, 1, 3};
    Save(folder + "/described.tflite", Described({pixel, DataType::Float32}, {10, 20, 30}, {2}));
    Save(folder + "/described_int8.tflite", Described({pixel, DataType::QAsymmS8, 1.0F, 5}, {10, 20, 30}, {4}));
    Save(folder + "/described_uint8.tflite", Described({pixel, DataType::QAsymmU8, 1.0F / 128, 128}, {0}, {1}));
    Save(folder + "/described_values.tflite",
         Described({pixel, DataType::Float32}, {0}, {1}, tflite::meta::FileKind::ValueLabels));
    Save(folder + "/table.tflite", Echo({{2, 3, 2}, DataType::Float32}));
    Save(folder + "/vector.tflite", Echo({{1, 4}, DataType::Float32}));
    Save(folder + "/gray.tflite", Echo({{1, 4, 6, 1}, DataType::Signed32}));
    Save(folder + "/rgba.tflite", Echo({{1, 4, 6, 4}, DataType::UInt8}));
    Save(folder + "/difference.tflite", Difference());
    Save(folder + "/names.tflite", BadNames());
    Save(folder + "/twice.tflite", Twice({{1, 2, 3}, DataType::Float32}));
    std::string longName;
    for (int part = 0; part < 60; ++part) {
        longName += "layer/猫";
    }
    Save(folder + "/long_names.tflite", Twice({{1, 2, 3}, DataType::Float32}, longName + "/end"));
    Save(folder + "/large.tflite", Twice({{1 << 21}, DataType::Float32})); // enough for several threads
    Save(folder + "/lacking.tflite", Lacking());
    Save(folder + "/two_results.tflite", TwoResults());
    Save(folder + "/square.tflite", Square());
    Save(folder + "/free.tflite", Echo({{1, 1, 1, 3}, DataType::Float32}, {-1, -1, -1, 3}));
    for (const auto& [name, bytes] : AnswerModels()) {
        Save(folder + "/" + name, bytes);
    }
    for (const Example& example : Examples()) {
        for (const bool channelsFirst : {false, true}) {
            Net net;
            if (TryToAdd(net, example, DataType::Float32, channelsFirst)) {
                Save(folder + "/" + example.name + (channelsFirst ? ".first.tenon" : ".last.tenon"), Saved(*net));
            }
        }
    }
}
