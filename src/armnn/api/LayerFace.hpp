#pragma once

#include "graph/Graph.hpp"

#include <armnn/IConnectableLayer.hpp>

#include <optional>
#include <vector>

// Arm NN's layers and slots, as a face over one layer of a Graph. The graph holds all that Optimize needs; the faces
// hold only the pointers that the API hands out.
namespace tenon {

class LayerFace;
class OutputFace;

class InputFace final : public armnn::IInputSlot {
public:
    InputFace(LayerFace& owner, unsigned int slot) : owner_(owner), slot_(slot) {}

    const armnn::IOutputSlot* GetConnection() const override;
    armnn::IOutputSlot* GetConnection() override;
    const armnn::IConnectableLayer& GetOwningIConnectableLayer() const override;
    armnn::IConnectableLayer& GetOwningIConnectableLayer() override;
    unsigned int GetSlotIndex() const override { return slot_; }

    void SetTensorInfo(const TensorInfo& info) override { override_ = info; }
    bool IsTensorInfoOverridden() const override { return override_.has_value(); }
    const TensorInfo& GetTensorInfo() const override;
    bool IsTensorInfoSet() const override;

private:
    friend OutputFace;

    LayerFace& owner_;
    unsigned int slot_;
    OutputFace* source_ = nullptr;
    std::optional<TensorInfo> override_;
};

class OutputFace final : public armnn::IOutputSlot {
public:
    OutputFace(LayerFace& owner, unsigned int slot) : owner_(owner), slot_(slot) {}

    int Connect(armnn::IInputSlot& destination) override;
    void Disconnect(armnn::IInputSlot& destination) override;
    unsigned int GetNumConnections() const override { return static_cast<unsigned int>(readers_.size()); }
    const armnn::IInputSlot* GetConnection(unsigned int index) const override { return Reader(index); }
    armnn::IInputSlot* GetConnection(unsigned int index) override { return Reader(index); }

    void SetTensorInfo(const TensorInfo& info) override;
    const TensorInfo& GetTensorInfo() const override { return Tensor().info; }
    bool IsTensorInfoSet() const override { return IsSet(Tensor().info); }

    unsigned int CalculateIndexOnOwner() const override { return slot_; }
    armnn::LayerGuid GetOwningLayerGuid() const override;
    const armnn::IConnectableLayer& GetOwningIConnectableLayer() const override;
    armnn::IConnectableLayer& GetOwningIConnectableLayer() override;

private:
    Operand& Tensor() const;
    InputFace* Reader(unsigned int index) const;

    LayerFace& owner_;
    unsigned int slot_;
    std::vector<InputFace*> readers_;
};

class LayerFace final : public armnn::IConnectableLayer {
public:
    /// `layer` must stay where it is. Faces with the same `network` may be connected.
    LayerFace(Layer& layer, const void* network);
    LayerFace(const LayerFace&) = delete;
    LayerFace& operator=(const LayerFace&) = delete;
    ~LayerFace() = default;

    const char* GetName() const override { return layer_.name.c_str(); }
    armnn::LayerGuid GetGuid() const override { return guid_; }
    LayerType GetType() const override { return layer_.type; }
    const armnn::BaseDescriptor& GetParameters() const override { return *layer_.descriptor; }

    unsigned int GetNumInputSlots() const override { return static_cast<unsigned int>(inputs_.size()); }
    unsigned int GetNumOutputSlots() const override { return static_cast<unsigned int>(outputs_.size()); }
    const armnn::IInputSlot& GetInputSlot(unsigned int index) const override;
    armnn::IInputSlot& GetInputSlot(unsigned int index) override;
    const armnn::IOutputSlot& GetOutputSlot(unsigned int index) const override;
    armnn::IOutputSlot& GetOutputSlot(unsigned int index) override;

    std::vector<armnn::TensorShape>
    InferOutputShapes(const std::vector<armnn::TensorShape>& inputShapes) const override;
    void BackendSelectionHint(armnn::Optional<armnn::BackendId> backend) override;
    void ExecuteStrategy(armnn::IStrategy& strategy) const override;
    ImmutableConstantTensors GetConstantTensorsByRef() const override;

private:
    friend InputFace;
    friend OutputFace;

    /// Throws std::out_of_range, as Arm NN does.
    size_t CheckSlot(const char* kind, unsigned int index, size_t count) const;

    Layer& layer_;
    const void* network_;
    armnn::LayerGuid guid_;
    std::vector<InputFace> inputs_;
    std::vector<OutputFace> outputs_;
    std::vector<std::shared_ptr<armnn::ConstTensorHandle>> constants_;
};

/// Whether an input is a constant that the layer holds itself, and that has no slot.
inline bool IsAttached(const Operand& input) { return input.id == kNoTensor && input.constant; }

/// A number that no other layer or optimized network of this process has.
armnn::LayerGuid NewGuid();

} // namespace tenon
