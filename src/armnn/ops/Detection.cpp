#include "ops/Inference.hpp"

#include <algorithm>

namespace tenon {

std::vector<Operand> InferDetection(const Layer& layer) {
    const auto& d = layer.Parameters<armnn::DetectionPostProcessDescriptor>();
    std::ranges::for_each(layer.inputs, RequireFloatOrQuantized, &Operand::info);
    for (const Operand& input : layer.inputs) {
        Require(input.info.GetDataType() != DataType::Float64,
                "an input is Float64, but boxes are computed in Float32");
    }
    const Sizes boxes = SizesOf(layer.inputs[0]);
    const Sizes scores = SizesOf(layer.inputs[1]);
    Require(
        boxes.size() != 3 ? Condition(false)
                          : IsEqual(boxes[0], 1) & (boxes[2] >= 4) & IsEqual(CountOf(layer.inputs[2]), boxes[1] * 4),
        "the box encodings are {} and the anchors {}, but must be [1,N,4] and [N,4]", boxes, SizesOf(layer.inputs[2]));
    Require(scores.size() != 3 || d.m_NumClasses == 0
                ? Condition(false)
                : AreEqual(scores.Part(0, 2), boxes.Part(0, 2)) & (scores[2] >= d.m_NumClasses) &
                      (scores[2] - 1 <= d.m_NumClasses),
            "the scores are {}, but must be [1,{},{}], or have one more class for the background", scores, boxes[1],
            d.m_NumClasses);
    Require(d.m_NmsIouThreshold > 0 && d.m_NmsIouThreshold <= 1,
            "the overlap threshold is {}, but must be above 0 and at most 1", d.m_NmsIouThreshold);
    Require(d.m_MaxClassesPerDetection > 0 && d.m_ScaleX != 0 && d.m_ScaleY != 0 && d.m_ScaleW != 0 && d.m_ScaleH != 0,
            "the scales and the classes for each detection must not be 0");

    const size_t rows = size_t{d.m_MaxDetections} * d.m_MaxClassesPerDetection;
    std::vector<Operand> outputs;
    for (const Dims& dims : {Dims{1, rows, 4}, Dims{1, rows}, Dims{1, rows}, Dims{1}}) {
        Require(layer.Output(outputs.size()).GetDataType() == DataType::Float32, "the outputs must be Float32");
        outputs.push_back({0, {ShapeOf(dims), DataType::Float32}});
    }
    return outputs;
}

} // namespace tenon
