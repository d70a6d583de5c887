#pragma once

#include "Commands.hpp"

// Loads a request's model for the sizes that its input files have.
namespace tenon::cli {

/// The sizes that --shape, or else the input files, give to the free dimensions of these inputs.
InputShapes ShapesOf(const Request& request, const std::vector<Port>& inputs, const InputFiles& files);

/// The same for the request's own model and files.
InputShapes ShapesOf(const Request& request);

/// Within --timeout, and with any progress shown.
Model LoadModel(const Request& request, const ModelOptions& options);

/// The same model for other sizes, in the same way.
Model Resize(const Request& request, const Model& model, const InputShapes& shapes);

struct ModelWithInputs {
    Model model;
    InputShapes shapes; ///< that it was loaded with
    std::vector<Array> inputs;
    std::optional<Photo> photo;
    double loadMilliseconds; ///< of the model alone
};

ModelWithInputs LoadWithInputs(const Request& request, Missing missing);

} // namespace tenon::cli
