#pragma once

#include "Commands.hpp"
#include "Detections.hpp"
#include "Json.hpp"
#include "Labels.hpp"
#include "Mask.hpp"

namespace tenon::cli {

/// What a detector or a segmenter has found in an image. At most one of the two is set.
struct Answer {
    explicit operator bool() const { return detections || mask; }

    /// "detections" or "segments".
    const char* Key() const { return detections ? "detections" : "segments"; }

    /// A list, with boxes in pixels.
    Json ToJson() const;
    void Print() const;

    std::optional<std::vector<Detection>> detections = {};
    std::optional<Mask> mask = {};
    ImageSize size = {}; ///< of the upright photo or, without one, of the model's input
    double threshold = 0;
};

/// Whether the command line itself asks for boxes or a mask.
bool AsksForAnswer(const Request& request);

/// The answer in a run's outputs, if the command line, the metadata or the model's last layers say that there is one.
/// Throws WrongCall if the command line asks for one that the outputs can't hold.
Answer FindAnswer(const Request& request, const Model& model, const std::vector<Array>& outputs,
                  const std::optional<Photo>& photo, const Labels& labels);

} // namespace tenon::cli
