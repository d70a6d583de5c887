#pragma once

#include <map>
#include <string>
#include <vector>

namespace tenon {

/// What a tensor holds. An Image's channels are gray, RGB or RGBA; a BgrImage has blue first and red third.
enum class ContentKind { Unknown, Features, Image, BgrImage, BoundingBoxes, Audio };

/// As in "bgr_image".
inline const char* NameOf(ContentKind kind) {
    constexpr const char* kNames[] = {"unknown", "features", "image", "bgr_image", "bounding_boxes", "audio"};
    return kNames[static_cast<int>(kind)];
}

/// What a model's file says of one input or output. Whatever it doesn't say is empty.
struct PortMetadata {
    std::string name; ///< for people to read; it need not be the port's
    std::string description;
    ContentKind content = ContentKind::Unknown;

    /// The tensor's real values are (x - mean) / deviation, where an image's x goes from 0 to 255. Either both are
    /// empty, or each has one number or one for each channel. All are finite, and no deviation is 0.
    std::vector<float> mean;
    std::vector<float> deviation;

    /// A name for each place along the axis of classes, as for a classifier's scores.
    std::vector<std::string> labels;
    /// A name for each value from 0 up, as for a detector's classes.
    std::vector<std::string> valueLabels;
};

/// What a model's file says besides how to compute. Model::Run applies none of it. Texts are the file's own bytes, and
/// need not be valid UTF-8.
struct ModelMetadata {
    /// "name", "description", "version", "author", "license" and "producer", where the file has them, and its own
    /// entries: ONNX's metadata_props, and those of TFLite's that are text.
    std::map<std::string, std::string> entries;

    /// One for each of the model's inputs and outputs, in their order, or none if the file describes none.
    std::vector<PortMetadata> inputs;
    std::vector<PortMetadata> outputs;
};

} // namespace tenon
