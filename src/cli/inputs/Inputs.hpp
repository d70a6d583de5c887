#pragma once

#include "PixelValues.hpp"

#include <tenon/Model.hpp>

#include <stdexcept>
#include <string>
#include <vector>

namespace tenon::cli {

/// The command line is at fault, and not a file.
class WrongCall : public std::runtime_error {
public:
    using runtime_error::runtime_error;
};

struct InputOptions {
    std::vector<std::string> files; ///< each FILE or NAME=FILE
    PixelOptions pixels;
    std::string values; ///< "stored", "real" or empty
};

enum class Missing { IsAnError, IsRandom };

/// The path in a PATH or a NAME=PATH, or nothing if there is no such file or folder.
std::string PathIn(const std::string& argument);

/// The shapes that arrays and images give to inputs with free dimensions.
InputShapes ShapesOfFiles(const std::vector<Port>& ports, const InputOptions& options);

/// An array for each of the model's inputs. Files without a name go to the inputs that are left, in order.
std::vector<Array> ReadInputs(const Model& model, const InputOptions& options, Missing missing);

} // namespace tenon::cli
