#pragma once

#include "Descriptors.hpp"
#include "IStrategy.hpp"
#include "Optional.hpp"
#include "Tensor.hpp"
#include "Types.hpp"
#include "backends/TensorHandle.hpp"

#include <vector>

// The network owns its layers and their slots: pointers to them last as long as it does.
namespace armnn {

class IConnectableLayer;
class IOutputSlot;

class TENON_API IInputSlot {
public:
    /// Null until the slot is connected.
    virtual const IOutputSlot* GetConnection() const = 0;
    virtual IOutputSlot* GetConnection() = 0;
    virtual const IConnectableLayer& GetOwningIConnectableLayer() const = 0;
    virtual IConnectableLayer& GetOwningIConnectableLayer() = 0;
    virtual unsigned int GetSlotIndex() const = 0;

    /// Makes this layer alone read the same bytes with another shape, scale or offset. The data type can't change.
    virtual void SetTensorInfo(const TensorInfo& info) = 0;
    virtual bool IsTensorInfoOverridden() const = 0;

    /// The slot's own info, or else that of its connection. Throws LayerValidationException if it has neither.
    virtual const TensorInfo& GetTensorInfo() const = 0;
    virtual bool IsTensorInfoSet() const = 0;

protected:
    ~IInputSlot() = default;
};

class TENON_API IOutputSlot {
public:
    /// Returns the connection's index. Throws InvalidArgumentException if the destination is connected already, or
    /// belongs to another network.
    virtual int Connect(IInputSlot& destination) = 0;
    virtual void Disconnect(IInputSlot& destination) = 0;
    virtual unsigned int GetNumConnections() const = 0;
    virtual const IInputSlot* GetConnection(unsigned int index) const = 0;
    virtual IInputSlot* GetConnection(unsigned int index) = 0;

    virtual void SetTensorInfo(const TensorInfo& info) = 0;
    virtual const TensorInfo& GetTensorInfo() const = 0;
    virtual bool IsTensorInfoSet() const = 0;

    virtual unsigned int CalculateIndexOnOwner() const = 0;
    virtual LayerGuid GetOwningLayerGuid() const = 0;
    virtual const IConnectableLayer& GetOwningIConnectableLayer() const = 0;
    virtual IConnectableLayer& GetOwningIConnectableLayer() = 0;

protected:
    ~IOutputSlot() = default;
};

class TENON_API IConnectableLayer {
public:
    virtual const char* GetName() const = 0;
    virtual LayerGuid GetGuid() const = 0;
    virtual LayerType GetType() const = 0;
    virtual const BaseDescriptor& GetParameters() const = 0;

    virtual unsigned int GetNumInputSlots() const = 0;
    virtual unsigned int GetNumOutputSlots() const = 0;

    // These four throw std::out_of_range if there is no such slot.
    virtual const IInputSlot& GetInputSlot(unsigned int index) const = 0;
    virtual IInputSlot& GetInputSlot(unsigned int index) = 0;
    virtual const IOutputSlot& GetOutputSlot(unsigned int index) const = 0;
    virtual IOutputSlot& GetOutputSlot(unsigned int index) = 0;

    /// The shapes that this layer would produce from inputs of the given shapes.
    virtual std::vector<TensorShape> InferOutputShapes(const std::vector<TensorShape>& inputShapes) const = 0;

    virtual void ExecuteStrategy(IStrategy& strategy) const = 0;

    /// A Constant layer's tensor, or those that were given to the layer's Add function. They can't be replaced.
    using ImmutableConstantTensors = std::vector<std::reference_wrapper<const std::shared_ptr<ConstTensorHandle>>>;
    virtual ImmutableConstantTensors GetConstantTensorsByRef() const = 0;
    using ConstantTensors = ImmutableConstantTensors;

    /// Offers the layer to this backend before the others. It must be in the preference list; if it isn't or it
    /// refuses the layer, Optimize warns and the list decides.
    virtual void BackendSelectionHint(Optional<BackendId> backend) = 0;
    void SetBackendId(const BackendId& backend) { BackendSelectionHint(backend); }

protected:
    ~IConnectableLayer() = default;
};

} // namespace armnn
