#pragma once

#include <armnn/TypesUtils.hpp>

// Programs visit a TContainer with this library's functions, so they need it as they do with Arm NN. Debian has it in
// libmapbox-variant-dev.
#include <mapbox/variant.hpp>

#include <cstdint>
#include <vector>

namespace armnnUtils {

/// A tensor's elements, in one of the types that programs read from files.
using TContainer =
    mapbox::util::variant<std::vector<float>, std::vector<int>, std::vector<uint8_t>, std::vector<int8_t>>;

} // namespace armnnUtils
