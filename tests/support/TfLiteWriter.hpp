#pragma once

#include "Net.hpp"
#include "TfLiteSchema_generated.h"

#include <string>
#include <vector>

namespace test {

namespace tflite = tenon::tflite;

/// Writes .tflite files, sound or not. Tensors are known by the index that adding them returns.
class TfLiteWriter {
public:
    TfLiteWriter();

    int Tensor(const std::string& name, const TensorInfo& info);
    int Constant(const Array& values);
    int Integers(const std::vector<int64_t>& values) {
        return Constant(Stored({{static_cast<unsigned int>(values.size())}, DataType::Signed32}, values));
    }

    /// `code` is the builtin's number.
    tflite::OperatorT& Operator(int code, std::vector<int> inputs, std::vector<int> outputs);

    std::vector<uint8_t> Finish(std::vector<int> inputs, std::vector<int> outputs);

    tflite::SubgraphT& Graph() { return *model.subgraphs[0]; }

    tflite::ModelT model;
};

INetworkPtr Parse(const std::vector<uint8_t>& bytes);

} // namespace test
