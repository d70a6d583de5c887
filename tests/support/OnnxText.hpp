#pragma once

#include <armnnOnnxParser/IOnnxParser.hpp>

#include <string>

namespace test {

/// In protobuf's text form, from x, which is Float32[?,2,1,2], to y.
inline std::string OnnxText(const std::string& body, int opset = 13) {
    return "ir_version: 8 opset_import { version: " + std::to_string(opset) + " } graph { " + body + R"(
        input { name: "x" type { tensor_type { elem_type: 1 shape {
            dim { dim_param: "batch" } dim { dim_value: 2 } dim { dim_value: 1 } dim { dim_value: 2 } } } } }
        output { name: "y" } })";
}

inline armnnOnnxParser::IOnnxParser::InputShapes OneImage() { return {{"x", armnn::TensorShape({1, 2, 1, 2})}}; }

} // namespace test
