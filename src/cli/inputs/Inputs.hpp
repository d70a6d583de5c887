#pragma once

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
    std::vector<float> mean;
    std::vector<float> scale;
    std::string values; ///< "stored", "real" or empty
};

enum class Missing { IsAnError, IsRandom };

/// The shapes that arrays and images give to inputs with free dimensions.
InputShapes ShapesOfFiles(const std::vector<Port>& ports, const InputOptions& options);

/// An array for each port. Files without a name go to the ports that are left, in order.
std::vector<Array> ReadInputs(const std::vector<Port>& ports, const InputOptions& options, Missing missing);

} // namespace tenon::cli
