#include "formats/tflite/Builtins.hpp"

#include <flatbuffers/flexbuffers.h>

namespace tenon::tflite {

void ImportDetection(Importer& in) {
    const std::vector<uint8_t> bytes = in.CustomOptions();
    std::vector<uint8_t> visited;
    Require(flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited) && flexbuffers::GetRoot(bytes).IsMap(),
            "its options are damaged");
    const flexbuffers::Map options = flexbuffers::GetRoot(bytes).AsMap();
    const auto count = [&](const char* key, uint32_t otherwise) {
        return options[key].IsNull() ? otherwise : Unsigned(options[key].AsInt64(), key);
    };

    armnn::DetectionPostProcessDescriptor descriptor;
    descriptor.m_MaxDetections = count("max_detections", 0);
    descriptor.m_MaxClassesPerDetection = count("max_classes_per_detection", 1);
    descriptor.m_DetectionsPerClass = count("detections_per_class", 100);
    descriptor.m_NumClasses = count("num_classes", 0);
    descriptor.m_UseRegularNms = options["use_regular_nms"].AsBool();
    descriptor.m_NmsScoreThreshold = options["nms_score_threshold"].AsFloat();
    descriptor.m_NmsIouThreshold = options["nms_iou_threshold"].AsFloat();
    descriptor.m_ScaleY = options["y_scale"].AsFloat();
    descriptor.m_ScaleX = options["x_scale"].AsFloat();
    descriptor.m_ScaleH = options["h_scale"].AsFloat();
    descriptor.m_ScaleW = options["w_scale"].AsFloat();
    in.Yield(in.Append({LayerType::DetectionPostProcess, Share(descriptor), in.Inputs(), std::vector<Operand>(4)}));
}

} // namespace tenon::tflite
