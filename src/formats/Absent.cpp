// What stands in for the readers that a build leaves out. Their files are still recognized, and refused by name.
#include "formats/armnn/ReadArmnn.hpp"
#include "formats/armnn/Table.hpp"
#include "formats/onnx/OutlineOnnx.hpp"
#include "formats/onnx/ReadOnnx.hpp"
#include "formats/tflite/OutlineTfLite.hpp"
#include "formats/tflite/ReadTfLite.hpp"

namespace tenon {
namespace {

[[noreturn, maybe_unused]] void Refuse(const ModelBytes& bytes, const char* format, const char* option) {
    bytes.Fail("this Tenon is built without {}; the CMake option TENON_WITH_{} adds it", format, option);
}

} // namespace

#if !TENON_WITH_TFLITE
bool IsTfLite(const ModelBytes& bytes) { return bytes.Has(4, "TFL3"); }

ModelSource OpenTfLite(const ModelBytes& bytes, bool /*standInForUnsupported*/, const std::string& /*signature*/) {
    Refuse(bytes, "TFLite", "TFLITE");
}

ModelOutline OutlineTfLite(const ModelBytes& bytes, const std::string& /*signature*/) {
    Refuse(bytes, "TFLite", "TFLITE");
}

std::vector<std::string> TfLiteOperators() { return {}; }
#endif

#if !TENON_WITH_ONNX
ModelSource OpenOnnx(const ModelBytes& bytes, bool /*isText*/) { Refuse(bytes, "ONNX", "ONNX"); }
ModelOutline OutlineOnnx(const ModelBytes& bytes) { Refuse(bytes, "ONNX", "ONNX"); }
std::vector<std::string> OnnxOperators() { return {}; }
#endif

#if !TENON_WITH_ARMNN
bool MayBeArmnnFile(const ModelBytes& bytes) { return armnnfile::Table::HasRoot(bytes, 4); }
Graph ReadArmnn(const ModelBytes& bytes) { Refuse(bytes, "Arm NN's format", "ARMNN"); }
#endif

} // namespace tenon
