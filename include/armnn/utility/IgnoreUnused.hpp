#pragma once

namespace armnn {

template <typename... Values>
void IgnoreUnused(Values&&... /*values*/) {}

} // namespace armnn
