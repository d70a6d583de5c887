#pragma once

#include <armnn/Descriptors.hpp>
#include <tenon/Dims.hpp>
#include <tenon/Precision.hpp>
#include <tenon/Report.hpp>

#include <memory>
#include <string>
#include <vector>

namespace tenon {

struct FreeShape;

/// A tensor as one layer reads or writes it.
struct Operand {
    TensorId id = 0;
    TensorInfo info;

    /// Its elements, if they are known at load time: in host memory, aligned to their type. Keep a copy of this pointer
    /// to keep them.
    std::shared_ptr<const void> constant = nullptr;

    /// Whether a Float32 tensor may be stored as Float16 while it stays within a subgraph.
    bool mayBeHalf = false;

    /// Whether a dimension may have another size in another plan of the same model. A layout of weights, or the text of
    /// a program, that doesn't depend on such sizes serves all plans.
    bool IsFree(size_t axis) const { return (freeAxes >> axis & 1U) != 0; }
    bool HasFreeSize() const { return freeAxes != 0; }

    uint32_t freeAxes = 0;                               ///< a bit for each axis, from the lowest up
    std::shared_ptr<const FreeShape> formulas = nullptr; ///< the core's; always null for a backend
};

/// A node of the graph.
///
/// A layer that reaches a backend is valid, has complete infos, has outputs that are not all empty, and is NHWC
/// if it is a 2-D convolution or pooling. An
/// ElementwiseBinary that has a layer type of its own (Addition, Maximum and so on) has that type.
struct Layer {
    LayerType type{};
    std::shared_ptr<const armnn::BaseDescriptor> descriptor = nullptr;
    std::vector<Operand> inputs = {};
    std::vector<Operand> outputs = {};
    std::string name = {};
    size_t index = 0;                  ///< the operator's place in its file, or the layer's in its INetwork
    std::string preferredBackend = {}; ///< from BackendSelectionHint

    /// What its arithmetic may give up, as far as BackendSettings::precision allows that too. With Half, a product may
    /// round both of its factors to Float16. Sums stay fp32.
    Precision precision = Precision::Exact;

    /// Whether large weights, its own or those of later layers, magnify a product's rounding errors. Its factors must
    /// then keep 11 bits, as TF32 and Float16 do, and may not be bfloat16.
    bool errorsGrow = false;

    /// The descriptor. Throws std::bad_cast if it is of another type.
    template <typename Descriptor>
    const Descriptor& Parameters() const {
        return dynamic_cast<const Descriptor&>(*descriptor);
    }

    const TensorInfo& Input(size_t slot = 0) const { return inputs.at(slot).info; }
    const TensorInfo& Output(size_t slot = 0) const { return outputs.at(slot).info; }
};

/// How messages name a layer: "layer 12 'block_2/add' (Addition)".
TENON_API std::string Label(const Layer& layer);

/// What a layer does: its operation if it has one ("Greater", "ReLu"), a custom operator's name, or else its type.
TENON_API std::string OperationName(const Layer& layer);

/// The types that a factory row must list to be offered a layer: those of its inputs and outputs, but for weights,
/// biases, indices, a comparison's result and Select's condition. The first is the layer's main type.
TENON_API std::vector<DataType> DataTypesOf(const Layer& layer);

/// Checks a layer's descriptor, shapes and types against its operator's definition, and fills in what its outputs'
/// infos leave unset. Throws LayerValidationException with the reason.
TENON_API void ValidateLayer(Layer& layer);

} // namespace tenon
