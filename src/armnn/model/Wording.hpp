#pragma once

#include <tenon/Model.hpp>

// The parts of messages that depend on the interface which the user has come through.
namespace tenon {

/// What lists a model's layers, with their names and backends.
inline std::string WhereToSeeLayers(Wording wording, const std::string& origin) {
    if (wording == Wording::Python) {
        return "model.placement";
    }
    return origin.empty() ? "Model::Report()" : "'tenon inspect " + origin + "'";
}

inline const char* HowToGiveSizes(Wording wording) {
    switch (wording) {
    case Wording::Command:
        return "with --shape NAME=SIZE";
    case Wording::Python:
        return "with shapes={NAME: SIZE} in tenon.load, or by calling the model";
    default:
        return "in ModelOptions::shapes";
    }
}

} // namespace tenon
