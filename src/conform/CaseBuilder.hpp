#pragma once

#include "conform/Case.hpp"
#include "conform/Dice.hpp"

#include <optional>
#include <vector>

namespace tenon::conform {

/// Makes random tensors, and collects the layers that are made of them.
class CaseBuilder {
public:
    /// `types` are those that a layer may convert to or mix in. `size` bounds the dimensions, from 1 for tiny tensors.
    CaseBuilder(Dice& random, std::vector<DataType> types, size_t size, bool hasExtremes)
        : dice(random), types_(std::move(types)), size_(size), hasExtremes_(hasExtremes) {}

    /// Small sizes, and those about the width of a vector, are the likeliest.
    size_t Size(size_t limit);
    Dims Shape(size_t rank);

    /// With a random scale and offset if it is quantized.
    TensorInfo Info(const Dims& dims, DataType type);
    DataType OtherType() { return dice.Pick(types_); }

    /// A type like `input`'s for values about `gain` times as large. Now and then it is far too fine or too coarse.
    TensorInfo Result(const TensorInfo& input, double gain = 1);

    Operand NewInput(const TensorInfo& info) { return NewInput(dice.Fill(info, hasExtremes_)); }
    Operand NewInput(Array values);
    Operand NewConstant(const Array& array);

    /// An input, a constant, or a tensor that is there already and has this type and shape.
    Operand NewOrOld(const TensorInfo& info);

    /// Validates a layer. Nothing if it is not valid.
    std::optional<Layer> Propose(LayerType type, std::shared_ptr<const armnn::BaseDescriptor> descriptor,
                                 std::vector<Operand> inputs, TensorInfo output);

    void Accept(Layer layer) { layers_.push_back(std::move(layer)); }
    const std::vector<Layer>& Layers() const { return layers_; }

    /// The results that nothing reads are outputs, and so are some of the others.
    Case Finish();

    Dice& dice;

private:
    std::vector<DataType> types_;
    size_t size_;
    bool hasExtremes_;
    TensorId nextId_ = 0;
    Tensors inputs_;
    std::vector<Layer> layers_;
};

/// How random layers of one type are made.
struct Recipe {
    LayerType type;
    std::optional<Layer> (*propose)(CaseBuilder&, LayerType, const Operand& input);
    std::optional<size_t> rank = {}; ///< of its first input, if that must have one
};

/// Those of the layers that are lowered unless a backend takes them whole.
std::span<const Recipe> CompositeRecipes();

/// Those of NarrowProducts.hpp.
std::span<const Recipe> NarrowRecipes();

/// Those of Transformer.hpp.
std::span<const Recipe> TransformerRecipes();

/// Those that pick by value or at random, and those that run along a sequence.
std::span<const Recipe> SelectionRecipes();
std::span<const Recipe> SequenceRecipes();

/// Whether it is one of the composites, and does more than move data.
bool IsArithmeticComposite(LayerType type);

/// Weights of these dims for `input`, and perhaps a bias. `axis` counts the output channels.
struct ProductOperands {
    ProductOperands(CaseBuilder& b, LayerType type, const Operand& input, const Dims& dims, unsigned int axis);

    std::vector<Operand> inputs;
    TensorInfo output;
};

/// Whether ProposeLayer knows the layer type.
bool CanPropose(LayerType type);

/// A first input that suits a layer type.
Operand FirstInput(CaseBuilder& builder, LayerType type, DataType dataType);

/// A random layer that reads `input`, or nothing if the attempt is not a valid one.
std::optional<Layer> ProposeLayer(CaseBuilder& builder, LayerType type, const Operand& input);

} // namespace tenon::conform
