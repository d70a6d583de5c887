#include "SequenceModel.hpp"

#include "TfLiteWriter.hpp"

namespace test {

std::vector<uint8_t> SequenceModel(size_t denseLayers) {
    constexpr int kFullyConnected = 9;
    constexpr int kSoftmax = 25;
    constexpr int kTanh = 28;
    constexpr int kBatchMatMul = 126;
    TfLiteWriter writer;
    const auto tensor = [&] { return writer.Tensor("", {{1}, DataType::Float32}); };
    const int x = writer.Tensor("x", {{1, 1, kSequenceWidth}, DataType::Float32});
    writer.Graph().tensors.back()->shape_signature = {1, -1, kSequenceWidth};

    Array matrix = Random({{kSequenceWidth, kSequenceWidth}, DataType::Float32}, 1);
    for (float& weight : matrix.As<float>()) {
        weight /= 32;
    }
    const int weights = writer.Constant(matrix);
    int last = x;
    for (size_t layer = 0; layer < denseLayers; ++layer) {
        tflite::FullyConnectedOptionsT dense;
        dense.keep_num_dims = true;
        const int product = tensor();
        const int bias = writer.Constant(Random({{kSequenceWidth}, DataType::Float32}, static_cast<uint32_t>(layer)));
        writer.Operator(kFullyConnected, {last, weights, bias}, {product}).options.Set(dense);
        last = tensor();
        writer.Operator(kTanh, {product}, {last});
    }

    const int scores = tensor();
    const int shares = tensor();
    const int y = tensor();
    tflite::BatchMatMulOptionsT byTranspose;
    byTranspose.adjoint_y = true;
    tflite::SoftmaxOptionsT softmax;
    softmax.beta = 0.125F;
    writer.Operator(kBatchMatMul, {last, last}, {scores}).options.Set(byTranspose);
    writer.Operator(kSoftmax, {scores}, {shares}).options.Set(softmax);
    writer.Operator(kBatchMatMul, {shares, last}, {y});
    return writer.Finish({x}, {y});
}

Model LoadSequenceModel(const tenon::ModelOptions& options, size_t denseLayers) {
    const std::vector<uint8_t> bytes = SequenceModel(denseLayers);
    return Model::FromBytes(bytes.data(), bytes.size(), options);
}

std::vector<Array> Sequence(unsigned int length, unsigned int batch) {
    return {Random({{batch, length, kSequenceWidth}, DataType::Float32}, length)};
}

} // namespace test
