#pragma once

#include <tenon/Report.hpp>

#include <onnx/onnx_pb.h>

// What is done to a parsed model's nested graphs and functions before any node is read.
namespace tenon::onnx {

/// Replaces each call of one of the model's own functions by that function's nodes. Throws armnn::Exception if calls or
/// subgraphs are nested too deep, as in a recursion, or if there would be too many nodes.
void InlineFunctions(::onnx::ModelProto& model);

/// As ModelSource::inputBranches.
std::vector<uint32_t> BranchesOfInputs(const ::onnx::GraphProto& graph, const std::vector<Port>& inputs);

} // namespace tenon::onnx
