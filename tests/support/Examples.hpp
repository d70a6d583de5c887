#pragma once

#include "Net.hpp"

#include <deque>

namespace test {

/// Adds small layers of one type and layout to a network, each with inputs and outputs of its own.
class Kit {
public:
    Kit(Net& itsNet, DataType itsType, bool channelsFirst, std::string itsName)
        : net(itsNet), type(itsType), isChannelsFirst(channelsFirst), name_(std::move(itsName)) {}

    const char* Name() const { return name_.c_str(); }
    DataLayout Layout() const { return isChannelsFirst ? DataLayout::NCHW : DataLayout::NHWC; }
    DataLayout VolumeLayout() const { return isChannelsFirst ? DataLayout::NCDHW : DataLayout::NDHWC; }
    /// From one with the channels last.
    TensorShape InLayout(tenon::Dims dims) const;
    TensorInfo Info(const TensorShape& shape) const;

    Slot In(const TensorShape& shape);
    Slot Image(const tenon::Dims& dims) { return In(InLayout(dims)); }
    Slot Integers(const TensorShape& shape, const std::vector<int64_t>& values) {
        return net.Input(Stored({shape, DataType::Signed32}, values));
    }

    /// Element i of n is ((7 i + n) % 11 - 5) / 8, plus `shift`.
    const ConstTensor& Held(const TensorShape& shape, float shift = 0);
    Slot Weights(const TensorShape& shape);

    /// Each of the layer's outputs becomes one of the network's.
    void Add(IConnectableLayer* layer, const std::vector<Slot>& inputs, const TensorInfo& output = {});

    Net& net;
    DataType type;
    bool isChannelsFirst;

private:
    std::string name_;
    std::deque<Array> arrays_;
    std::deque<ConstTensor> tensors_;
};

struct Example {
    /// The layer's type, and after a space any form of it.
    std::string name;
    std::function<void(Kit&)> add;
};

/// Every layer that INetwork can add and run.
const std::vector<Example>& Examples();

/// Adds an example, and returns false instead if the layer has no such type.
bool TryToAdd(Net& net, const Example& example, DataType type, bool channelsFirst);

} // namespace test
