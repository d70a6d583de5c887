#pragma once

#include "graph/Graph.hpp"

#include <optional>

// A *merged* decoder is two models in the branches of one If, and an input says which to run: the one for the first
// tokens, or the one that has a past.
namespace tenon {

/// A Boolean input of one element, by its place among the ports, with a value.
struct Flag {
    size_t input = 0;
    bool value = true;
};

struct FlaggedBranch {
    Graph graph; ///< with the program's ports and the names of its sizes, in a table of its own
    Flag flag;
};

/// What a program does while its flag has this value, as a plain graph. Nothing unless that flag is all that it decides
/// by. The program must have passed CheckProgram.
std::optional<FlaggedBranch> FindFlaggedBranch(const Graph& graph, bool value);

} // namespace tenon
