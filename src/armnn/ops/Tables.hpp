#pragma once

#include "ops/Builder.hpp"

// A table is a layer without inputs, whose one output follows from its descriptor. If no size in that is free, it is
// folded. Otherwise each plan has its own copy, which the core fills in: no backend sees the layer.
namespace tenon {

/// A small tensor whose elements are sizes, such as a shape. Its shape and type are the declared ones.
struct SizeListDescriptor : armnn::DescriptorWithFields<SizeListDescriptor> {
    std::vector<int64_t> values; ///< a float is given by its bits

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Values", self.values);
    }
};

/// 0, 1, 2 and so on, in the declared type.
struct IotaDescriptor : armnn::DescriptorWithFields<IotaDescriptor> {
    unsigned int count = 0;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Count", self.count);
    }
};

/// One axis of a Resize layer, whose arithmetic is TFLite's and Arm NN's.
struct ResizeTableDescriptor : armnn::DescriptorWithFields<ResizeTableDescriptor> {
    unsigned int from = 0;
    unsigned int to = 0;
    armnn::ResizeMethod method{};
    bool alignsCorners = false;
    bool hasHalfPixelCentres = false;
    bool isAfter = false;      ///< the input after an output's place, and not the one before or the nearest
    bool givesWeights = false; ///< that input's share of the output as Float32, and not its index as Signed32

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("From", self.from);
        field("To", self.to);
        field("Method", self.method);
        field("AlignCorners", self.alignsCorners);
        field("HalfPixelCenters", self.hasHalfPixelCentres);
        field("IsAfter", self.isAfter);
        field("GivesWeights", self.givesWeights);
    }
};

/// One axis of ONNX's Resize, whose attributes the texts are the values of. The table is of indices if its declared
/// type is Signed32, and else of weights.
struct ResampleTableDescriptor : armnn::DescriptorWithFields<ResampleTableDescriptor> {
    unsigned int from = 0;
    unsigned int to = 0;
    float scale = 0;         ///< 0 means `to` over `from`
    bool isIdentity = false; ///< no axis changes its size, and so the scale is ignored
    std::string mode;
    std::string coordinates;
    std::string rounding;
    float cubic = 0;
    bool excludesOutside = false;
    bool antialiases = false;
    int tap = 0; ///< which input, counted from the one before an output's place

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("From", self.from);
        field("To", self.to);
        field("Scale", self.scale);
        field("IsIdentity", self.isIdentity);
        field("Mode", self.mode);
        field("Coordinates", self.coordinates);
        field("Rounding", self.rounding);
        field("Cubic", self.cubic);
        field("ExcludesOutside", self.excludesOutside);
        field("Antialiases", self.antialiases);
        field("Tap", self.tap);
    }
};

/// An output has the taps from 1 less than minus this, up to this. The descriptor's sizes must be numbers if it
/// antialiases.
int ReachOf(const ResampleTableDescriptor& descriptor);

std::vector<Operand> InferSizeList(const Layer& layer);
std::vector<Operand> InferIota(const Layer& layer);
std::vector<Operand> InferResizeTable(const Layer& layer);
std::vector<Operand> InferResampleTable(const Layer& layer);

Array GenerateSizeList(const Layer& layer);
Array GenerateIota(const Layer& layer);
Array GenerateResizeTable(const Layer& layer);
Array GenerateResampleTable(const Layer& layer);

} // namespace tenon
