#pragma once

#include "Image.hpp"
#include "PixelValues.hpp"
#include "Text.hpp"
#include "Wav.hpp"

#include <tenon/Model.hpp>

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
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
    std::string values;    ///< "stored", "real" or empty
    size_t sampleRate = 0; ///< that the model takes; 0 if it is not given
};

enum class Missing { IsAnError, IsRandom };

/// The path in a PATH or a NAME=PATH, or nothing if there is no such file or folder.
std::string PathIn(const std::string& argument);

/// An image that went into a model.
struct Photo {
    std::shared_ptr<const Picture> stored;
    size_t input = 0;
    size_t width = 0; ///< once it is upright
    size_t height = 0;
};

/// The files for a model's inputs, each read and decoded once. Those without a name go to the inputs that are left, in
/// order.
class InputFiles {
public:
    InputFiles(std::vector<Port> ports, InputOptions options);

    /// The shapes that the files give to inputs with free dimensions.
    InputShapes Shapes() const;

    /// An array for each input of a model that has those shapes.
    std::vector<Array> Arrays(const Model& model, Missing missing) const;

    /// The first that is an image.
    std::optional<Photo> FirstPhoto() const;

private:
    struct RawBytes {
        AlignedVector<char> bytes;
    };
    struct NpyBytes {
        std::string_view View() const { return {bytes.data(), bytes.size()}; }
        AlignedVector<char> bytes;
    };
    using SharedPicture = std::shared_ptr<const Picture>;
    using Content = std::variant<RawBytes, NpyBytes, SharedPicture, Sound, NumbersInText>;
    struct File {
        std::string path;
        Content content;
    };

    static Content Read(const Destination& destination);
    std::optional<Dims> ShapeFor(const File& file, const Port& port) const;
    Array ArrayFor(const File& file, const Model& model, size_t input) const;
    size_t WantedRate(const Model& model) const;

    std::vector<Port> ports_;
    InputOptions options_;
    std::vector<std::optional<File>> files_; // one for each port
};

} // namespace tenon::cli
