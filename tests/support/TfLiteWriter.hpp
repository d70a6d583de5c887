#pragma once

#include "Net.hpp"
#include "TfLiteSchema_generated.h"

#include <functional>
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

    /// What `build` adds goes into a new subgraph, whose index it returns.
    int AddSubgraph(const std::function<void()>& build);
    tflite::SubgraphT& Graph() { return *model.subgraphs[subgraph_]; }

    tflite::ModelT model;

private:
    size_t subgraph_ = 0;
};

INetworkPtr Parse(const std::vector<uint8_t>& bytes);

} // namespace test
