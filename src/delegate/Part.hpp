#pragma once

#include "delegate/HostGraph.hpp"

#include <tenon/Model.hpp>

namespace tenon::delegate {

/// Some of the host's nodes, written as a TFLite file for Tenon's reader. The weights stay in the host's memory.
struct Part {
    /// For inputs of these shapes. If the file marks sizes as free and these don't suit, the model has guesses instead.
    Model Load(const std::vector<Shape>& shapes, const ModelOptions& options) const;

    // The host's tensors for the model's ports. A variable, such as an LSTM's state, is in both lists, so the host
    // holds all state. There are no outputs if nobody needs the results.
    std::vector<int> inputs;
    std::vector<int> outputs;

    std::vector<Shape> inputShapes; ///< when it was written

    /// A custom operator that only a plugin knows, if it has one. Its outputs can't follow other input shapes.
    std::string pluginOperator;

    tflite::ModelT file;
    std::vector<std::string_view> buffers;
};

/// The part also gets the nodes that compute its weights, wherever those are, so that the weights are constants in it.
Part WritePart(const HostGraph& graph, const Places& places);

} // namespace tenon::delegate
