#pragma once

#include "Destination.hpp"

#include <string_view>

namespace tenon::cli {

/// Fails with the format's name if a file starts as one does that users may well give, but that the command can't read.
void RefuseOtherFormats(std::string_view bytes, const Destination& destination);

} // namespace tenon::cli
