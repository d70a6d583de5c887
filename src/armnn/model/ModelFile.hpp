#pragma once

#include "formats/import/ModelBytes.hpp"
#include "model/InputSizes.hpp"

#include <tenon/Model.hpp>
#include <tenon/ModelOutline.hpp>

namespace tenon {

/// Throws InvalidArgumentException for null.
ModelBytes OpenPath(const char* path);

/// An Arm NN or a Tenon file, or nothing if the bytes are neither. Throws ParseException.
std::optional<ModelSource> OpenSavedNetwork(const ModelBytes& bytes, const std::string& signature = {});

/// Opens a model in any format, which is told from its content. `signature` is as in ModelOptions. Throws
/// ParseException, or InvalidArgumentException if it has no such signature.
ModelSource OpenModel(const ModelBytes& bytes, const std::string& signature = {});

/// As ReadOutline.
ModelOutline OutlineOf(const ModelBytes& bytes, const std::string& signature);

/// The graph for Arm NN's parsers, which has no free size and needs no file. `how` says where shapes are given. Throws
/// ParseException.
Graph ReadWithFixedSizes(const ModelSource& source, const InputShapes& shapes = {}, std::string_view how = "");

armnn::BindingPointInfo FindBinding(const std::vector<Port>& ports, const std::string& name, const char* role);

} // namespace tenon
