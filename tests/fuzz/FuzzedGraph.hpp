#pragma once

#include <armnn/ArmNN.hpp>

#include <span>

namespace test {

/// A few layers of any type, with the descriptors, tensors and connections that the bytes spell. It is seldom valid,
/// and the functions that it calls may throw armnn::Exception.
armnn::INetworkPtr FuzzedGraph(std::span<const uint8_t> bytes);

} // namespace test
