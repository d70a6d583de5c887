#pragma once

#include "DescriptorFields.hpp"

#include <cstring>
#include <utility>
#include <vector>

// The descriptors of layers that cut, join, reorder or pick. Include Descriptors.hpp for all.
namespace armnn {

struct TENON_API PadDescriptor : DescriptorWithFields<PadDescriptor> {
    PadDescriptor() = default;
    PadDescriptor(std::vector<std::pair<unsigned int, unsigned int>> padList, float padValue = 0,
                  PaddingMode mode = PaddingMode::Constant)
        : m_PadList(std::move(padList)), m_PadValue(padValue), m_PaddingMode(mode) {}

    std::vector<std::pair<unsigned int, unsigned int>> m_PadList; ///< before and after, for each dimension
    float m_PadValue = 0; ///< as the output stores it, so its offset for a real 0
    PaddingMode m_PaddingMode = PaddingMode::Constant;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("PadList", self.m_PadList);
        field("PadValue", self.m_PadValue);
        field("PaddingMode", self.m_PaddingMode);
    }
};

struct TENON_API ReshapeDescriptor : DescriptorWithFields<ReshapeDescriptor> {
    ReshapeDescriptor() = default;
    ReshapeDescriptor(const TensorShape& shape) : m_TargetShape(shape) {}

    TensorShape m_TargetShape;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("TargetShape", self.m_TargetShape);
    }
};

/// The input's dimension i becomes the output's dimension m_DimMappings[i].
struct TENON_API PermuteDescriptor : DescriptorWithFields<PermuteDescriptor> {
    PermuteDescriptor() = default;
    PermuteDescriptor(PermutationVector mappings) : m_DimMappings(std::move(mappings)) {}

    PermutationVector m_DimMappings;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("DimMappings", self.m_DimMappings);
    }
};

/// The output's dimension i is the input's dimension m_DimMappings[i].
struct TENON_API TransposeDescriptor : DescriptorWithFields<TransposeDescriptor> {
    TransposeDescriptor() = default;
    TransposeDescriptor(PermutationVector mappings) : m_DimMappings(std::move(mappings)) {}

    PermutationVector m_DimMappings;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("DimMappings", self.m_DimMappings);
    }
};

/// Where each input of a Concat layer starts in the output. The inputs must fill it without overlapping.
struct TENON_API OriginsDescriptor : DescriptorWithFields<OriginsDescriptor> {
    OriginsDescriptor() = default;
    OriginsDescriptor(uint32_t numViews, uint32_t numDimensions = 4);

    Status SetViewOriginCoord(uint32_t view, uint32_t coord, uint32_t value);
    const uint32_t* GetViewOrigin(uint32_t view) const;
    uint32_t GetNumViews() const { return m_NumViews; }
    uint32_t GetNumDimensions() const { return m_NumDimensions; }
    /// View i gets the origin that view order[i] had.
    void ReorderOrigins(const unsigned int* order, unsigned int count);
    void SetConcatAxis(unsigned int axis) { m_ConcatAxis = axis; }
    unsigned int GetConcatAxis() const { return m_ConcatAxis; }

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("ConcatAxis", self.m_ConcatAxis);
        field("NumViews", self.m_NumViews);
        field("NumDimensions", self.m_NumDimensions);
        field("Origins", self.m_Origins);
    }

private:
    unsigned int m_ConcatAxis = 1;
    uint32_t m_NumViews = 0;
    uint32_t m_NumDimensions = 0;
    std::vector<uint32_t> m_Origins; // [view][dimension]
};

using ConcatDescriptor = OriginsDescriptor;

/// The descriptor that joins tensors of the given shapes, in order, along one axis.
template <typename ShapeIterator>
OriginsDescriptor CreateDescriptorForConcatenation(ShapeIterator first, ShapeIterator last, unsigned int axis) {
    const std::vector<TensorShape> shapes(first, last);
    if (shapes.empty() || axis >= shapes[0].GetNumDimensions()) {
        throw InvalidArgumentException("a concatenation needs an input that has the axis " + std::to_string(axis));
    }
    OriginsDescriptor descriptor(static_cast<uint32_t>(shapes.size()), shapes[0].GetNumDimensions());
    descriptor.SetConcatAxis(axis);
    uint32_t origin = 0;
    for (uint32_t view = 0; view < shapes.size(); ++view) {
        descriptor.SetViewOriginCoord(view, axis, origin);
        origin += shapes[view][axis];
    }
    return descriptor;
}

/// The origin and the size of each output of a Splitter layer.
struct TENON_API ViewsDescriptor : DescriptorWithFields<ViewsDescriptor> {
    ViewsDescriptor() = default;
    ViewsDescriptor(uint32_t numViews, uint32_t numDimensions = 4)
        : m_Origins(numViews, numDimensions), m_Sizes(numViews, numDimensions) {}

    Status SetViewOriginCoord(uint32_t view, uint32_t coord, uint32_t value) {
        return m_Origins.SetViewOriginCoord(view, coord, value);
    }
    Status SetViewSize(uint32_t view, uint32_t coord, uint32_t value) {
        return m_Sizes.SetViewOriginCoord(view, coord, value);
    }
    const uint32_t* GetViewOrigin(uint32_t view) const { return m_Origins.GetViewOrigin(view); }
    const uint32_t* GetViewSizes(uint32_t view) const { return m_Sizes.GetViewOrigin(view); }
    const OriginsDescriptor& GetOrigins() const { return m_Origins; }
    uint32_t GetNumViews() const { return m_Origins.GetNumViews(); }
    uint32_t GetNumDimensions() const { return m_Origins.GetNumDimensions(); }

    // The views say it all, so the axis is only kept.
    void SetAxis(int32_t axis) {
        m_Axis = axis;
        m_HasAxis = true;
    }
    int32_t GetAxis() const { return m_Axis; }
    bool HasAxis() const { return m_HasAxis; }

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        OriginsDescriptor::Fields(self.m_Origins, field);

        // The sizes have the same counts as the origins, so setting one of those sets both.
        OriginsDescriptor::Fields(self.m_Sizes, [&](const char* name, auto& value) {
            const bool isSizes = std::strcmp(name, "Origins") == 0;
            if (isSizes || !std::is_const<Self>::value) {
                field(isSizes ? "Sizes" : name, value);
            }
        });
        field("Axis", self.m_Axis);
        field("HasAxis", self.m_HasAxis);
    }

private:
    OriginsDescriptor m_Origins;
    OriginsDescriptor m_Sizes;
    int32_t m_Axis = 0;
    bool m_HasAxis = false;
};

using SplitterDescriptor = ViewsDescriptor;

struct TENON_API SliceDescriptor : DescriptorWithFields<SliceDescriptor> {
    SliceDescriptor() = default;
    SliceDescriptor(std::vector<unsigned int> begin, std::vector<unsigned int> size)
        : m_Begin(std::move(begin)), m_Size(std::move(size)) {}

    std::vector<unsigned int> m_Begin;
    std::vector<unsigned int> m_Size;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Begin", self.m_Begin);
        field("Size", self.m_Size);
    }
};

/// As Python's slices. Bit i of a mask is about entry i of the lists.
struct TENON_API StridedSliceDescriptor : DescriptorWithFields<StridedSliceDescriptor> {
    StridedSliceDescriptor() = default;
    StridedSliceDescriptor(std::vector<int> begin, std::vector<int> end, std::vector<int> stride)
        : m_Begin(std::move(begin)), m_End(std::move(end)), m_Stride(std::move(stride)) {}

    std::vector<int> m_Begin;
    std::vector<int> m_End;
    std::vector<int> m_Stride;
    int32_t m_BeginMask = 0; ///< the begin is left out
    int32_t m_EndMask = 0;
    int32_t m_ShrinkAxisMask = 0; ///< the begin is an index, and the axis goes
    int32_t m_EllipsisMask = 0;
    int32_t m_NewAxisMask = 0;
    DataLayout m_DataLayout = DataLayout::NCHW; ///< not needed

    /// The first index along an axis and the one past the last, within the shape. For slices with no ellipsis or new
    /// axis.
    int GetStartForAxis(const TensorShape& inputShape, unsigned int axis) const;
    int GetStopForAxis(const TensorShape& inputShape, unsigned int axis, int start) const;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Begin", self.m_Begin);
        field("End", self.m_End);
        field("Stride", self.m_Stride);
        field("BeginMask", self.m_BeginMask);
        field("EndMask", self.m_EndMask);
        field("ShrinkAxisMask", self.m_ShrinkAxisMask);
        field("EllipsisMask", self.m_EllipsisMask);
        field("NewAxisMask", self.m_NewAxisMask);
        field("DataLayout", self.m_DataLayout);
    }
};

struct TENON_API StackDescriptor : DescriptorWithFields<StackDescriptor> {
    StackDescriptor() = default;
    StackDescriptor(uint32_t axis, uint32_t numInputs, const TensorShape& inputShape)
        : m_Axis(axis), m_NumInputs(numInputs), m_InputShape(inputShape) {}

    uint32_t m_Axis = 0;
    uint32_t m_NumInputs = 0;
    TensorShape m_InputShape; ///< not needed

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Axis", self.m_Axis);
        field("NumInputs", self.m_NumInputs);
        field("InputShape", self.m_InputShape);
    }
};

struct TENON_API TileDescriptor : DescriptorWithFields<TileDescriptor> {
    TileDescriptor() = default;
    explicit TileDescriptor(std::vector<unsigned int> multiples) : m_Multiples(std::move(multiples)) {}

    std::vector<unsigned int> m_Multiples;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Multiples", self.m_Multiples);
    }
};

struct TENON_API BroadcastToDescriptor : DescriptorWithFields<BroadcastToDescriptor> {
    BroadcastToDescriptor() = default;
    explicit BroadcastToDescriptor(const TensorShape& shape) : m_BroadcastToShape(shape) {}

    TensorShape m_BroadcastToShape;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("BroadcastToShape", self.m_BroadcastToShape);
    }
};

struct TENON_API ChannelShuffleDescriptor : DescriptorWithFields<ChannelShuffleDescriptor> {
    ChannelShuffleDescriptor() = default;
    ChannelShuffleDescriptor(uint32_t numGroups, uint32_t axis) : m_NumGroups(numGroups), m_Axis(axis) {}

    uint32_t m_NumGroups = 0;
    uint32_t m_Axis = 0;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("NumGroups", self.m_NumGroups);
        field("Axis", self.m_Axis);
    }
};

struct TENON_API SpaceToDepthDescriptor : DescriptorWithFields<SpaceToDepthDescriptor> {
    SpaceToDepthDescriptor() = default;
    SpaceToDepthDescriptor(unsigned int blockSize, DataLayout layout) : m_BlockSize(blockSize), m_DataLayout(layout) {}

    uint32_t m_BlockSize = 1;
    DataLayout m_DataLayout = DataLayout::NHWC;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("BlockSize", self.m_BlockSize);
        field("DataLayout", self.m_DataLayout);
    }
};

using DepthToSpaceDescriptor = SpaceToDepthDescriptor;

/// For one or two spatial dimensions.
struct TENON_API SpaceToBatchNdDescriptor : DescriptorWithFields<SpaceToBatchNdDescriptor> {
    SpaceToBatchNdDescriptor() = default;
    SpaceToBatchNdDescriptor(std::vector<unsigned int> blockShape,
                             std::vector<std::pair<unsigned int, unsigned int>> padList)
        : m_BlockShape(std::move(blockShape)), m_PadList(std::move(padList)) {}

    std::vector<unsigned int> m_BlockShape = {1, 1};
    std::vector<std::pair<unsigned int, unsigned int>> m_PadList = {{0, 0}, {0, 0}};
    DataLayout m_DataLayout = DataLayout::NCHW;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("BlockShape", self.m_BlockShape);
        field("PadList", self.m_PadList);
        field("DataLayout", self.m_DataLayout);
    }
};

struct TENON_API BatchToSpaceNdDescriptor : DescriptorWithFields<BatchToSpaceNdDescriptor> {
    BatchToSpaceNdDescriptor() = default;
    BatchToSpaceNdDescriptor(std::vector<unsigned int> blockShape,
                             std::vector<std::pair<unsigned int, unsigned int>> crops)
        : m_BlockShape(std::move(blockShape)), m_Crops(std::move(crops)) {}

    std::vector<unsigned int> m_BlockShape = {1, 1};
    std::vector<std::pair<unsigned int, unsigned int>> m_Crops = {{0, 0}, {0, 0}};
    DataLayout m_DataLayout = DataLayout::NCHW;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("BlockShape", self.m_BlockShape);
        field("Crops", self.m_Crops);
        field("DataLayout", self.m_DataLayout);
    }
};

/// Input 1 has the indices. One that is out of range fails the run.
struct TENON_API GatherDescriptor : DescriptorWithFields<GatherDescriptor> {
    GatherDescriptor() = default;
    GatherDescriptor(int32_t axis) : m_Axis(axis) {}

    int32_t m_Axis = 0;
    uint32_t m_BatchDims = 0;      ///< leading dimensions that both inputs have in common
    bool m_NegativeFromEnd = true; ///< else a negative index is out of range

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Axis", self.m_Axis);
        field("BatchDims", self.m_BatchDims);
        field("NegativeFromEnd", self.m_NegativeFromEnd);
    }
};

/// The inputs are the tensor, the indices and the updates, which are applied in order.
struct TENON_API ScatterNdDescriptor : DescriptorWithFields<ScatterNdDescriptor> {
    ScatterNdDescriptor() = default;
    ScatterNdDescriptor(ScatterNdFunction function, bool inputEnabled)
        : m_Function(function), m_InputEnabled(inputEnabled) {}
    ScatterNdDescriptor(ScatterNdFunction function, bool inputEnabled, int32_t axis)
        : m_Function(function), m_InputEnabled(inputEnabled), m_Axis(axis), m_AxisEnabled(true) {}

    ScatterNdFunction m_Function = ScatterNdFunction::Update;
    bool m_InputEnabled = true; ///< else input 0 is the shape of a tensor of zeros
    int32_t m_Axis = 0;
    bool m_AxisEnabled = false; ///< refused

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Function", self.m_Function);
        field("InputEnabled", self.m_InputEnabled);
        field("Axis", self.m_Axis);
        field("AxisEnabled", self.m_AxisEnabled);
    }
};

/// Input 0 is the shape.
struct TENON_API FillDescriptor : DescriptorWithFields<FillDescriptor> {
    FillDescriptor() = default;
    FillDescriptor(float value) : m_Value(value) {}

    float m_Value = 0;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Value", self.m_Value);
    }
};

struct TENON_API ResizeDescriptor : DescriptorWithFields<ResizeDescriptor> {
    uint32_t m_TargetWidth = 0;
    uint32_t m_TargetHeight = 0;
    ResizeMethod m_Method = ResizeMethod::NearestNeighbor;
    DataLayout m_DataLayout = DataLayout::NCHW;
    bool m_AlignCorners = false;
    bool m_HalfPixelCenters = false;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("TargetWidth", self.m_TargetWidth);
        field("TargetHeight", self.m_TargetHeight);
        field("Method", self.m_Method);
        field("DataLayout", self.m_DataLayout);
        field("AlignCorners", self.m_AlignCorners);
        field("HalfPixelCenters", self.m_HalfPixelCenters);
    }
};

} // namespace armnn
