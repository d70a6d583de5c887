#pragma once

#include "formats/import/ModelBytes.hpp"

namespace tenon {

/// Real files have no identifier, so this is true of any FlatBuffer that starts as they do.
bool MayBeArmnnFile(const ModelBytes& bytes);

/// What Arm NN's serializer wrote, in any layout. The graph is still to be resolved, with dimensions of size 1 allowed
/// to differ. Throws ParseException.
Graph ReadArmnn(const ModelBytes& bytes);

} // namespace tenon
