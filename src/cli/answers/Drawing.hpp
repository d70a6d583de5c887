#pragma once

#include "Answer.hpp"

namespace tenon::cli {

/// Whether a file's name is one that Draw can keep to: of a PNG, a JPEG or a BMP, or without an extension.
bool CanDrawAs(const std::string& path);

/// Writes the upright photo with the answer's boxes or mask on it, in the format that the name says, or else as PNG.
void Draw(const Answer& answer, const Photo& photo, const std::string& path);

} // namespace tenon::cli
