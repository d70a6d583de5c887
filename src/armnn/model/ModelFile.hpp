#pragma once

#include "formats/import/ModelBytes.hpp"
#include "formats/import/ModelSource.hpp"

#include <tenon/Model.hpp>

namespace tenon {

/// A Folder that uses CpuRef.
bool FoldWithReference(Layer& layer);

/// The resolved graph of an Arm NN or a Tenon file, or nothing if the bytes are neither. Throws ParseException.
std::optional<Graph> ReadSavedNetwork(const ModelBytes& bytes);

/// Throws InvalidArgumentException for null.
ModelBytes OpenPath(const char* path);

/// Throws ParseException, also if Tenon is built without ONNX.
ModelSource OpenOnnxIfBuilt(const ModelBytes& bytes, bool isText = false);

/// Opens a model in any format, which is told from its content. Throws FileNotFoundException or ParseException.
ModelSource OpenModelFile(const std::string& path);

/// A source's inputs with the shapes that are asked for. Throws InvalidArgumentException if a name or a shape doesn't
/// fit.
std::vector<Port> WithShapes(const ModelSource& source, std::vector<Port> inputs, const InputShapes& shapes);

/// Throws InvalidArgumentException, naming the option, if the source needs a shape that `shapes` lacks.
void RequireShapes(const ModelSource& source, const InputShapes& shapes, const char* option = nullptr);

/// The port of a name. Throws ParseException, with the names that there are. `role` is "input" or "output".
const Port& FindPort(const std::vector<Port>& ports, const std::string& name, const char* role);
armnn::BindingPointInfo FindBinding(const std::vector<Port>& ports, const std::string& name, const char* role);

} // namespace tenon
