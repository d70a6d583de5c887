#pragma once

#include "formats/import/ModelBytes.hpp"
#include "graph/Graph.hpp"

#include <string>

// The .tenon format, which TenonSchema.fbs defines.
namespace tenon {

/// Files of this version and of every earlier one are read.
constexpr unsigned int kTenonFormatVersion = 1;

/// The data section, and each constant in it, starts at a multiple of this.
constexpr size_t kTenonDataAlignment = 64;

constexpr size_t AlignData(size_t offset) {
    return (offset + kTenonDataAlignment - 1) / kTenonDataAlignment * kTenonDataAlignment;
}

bool IsTenonFile(const ModelBytes& bytes);

/// The graph, still to be resolved. Throws ParseException.
Graph ReadTenon(const ModelBytes& bytes);

/// The bytes of a file for a resolved graph that still has its Constant layers.
std::string WriteTenon(const Graph& graph);

} // namespace tenon
