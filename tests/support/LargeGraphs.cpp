#include "LargeGraphs.hpp"

namespace test {
namespace {

Slot One(Net& net) { return net.Input(Floats({1}, {1})); }

Net Chain(unsigned int layers) {
    Net net;
    Slot sum = One(net);
    for (unsigned int count = 1; count < layers; ++count) {
        sum = net.Binary(BinaryOperation::Add, sum, net.Constant(Floats({1}, {1})));
    }
    net.Output(sum);
    return net;
}

Net DenseChain(unsigned int layers) {
    Net net;
    Slot x = net.Input(Floats({1, 1}, {1}));
    for (unsigned int count = 0; count < layers; ++count) {
        x = Net::Then(net->AddFullyConnectedLayer({}),
                      {x, net.Constant(Floats({1, 1}, {count == 0 ? static_cast<float>(layers) : 1}))});
    }
    net.Output(x);
    return net;
}

Net FanOut(unsigned int layers) {
    Net net;
    const Slot one = One(net);
    for (unsigned int count = 0; count < layers; ++count) {
        net.Output(net.Activate(ActivationFunction::ReLu, one));
    }
    return net;
}

Net FanIn(unsigned int layers) {
    Net net;
    std::vector<Slot> parts(layers);
    std::ranges::generate(parts, [&] { return net.Activate(ActivationFunction::ReLu, One(net)); });
    const std::vector shapes(layers, TensorShape({1}));
    net.Output(
        Net::Then(net->AddConcatLayer(CreateDescriptorForConcatenation(shapes.begin(), shapes.end(), 0)), parts));
    return net;
}

Net Split(unsigned int layers) {
    Net net;
    ViewsDescriptor views(layers, 1);
    for (unsigned int view = 0; view < layers; ++view) {
        views.SetViewOriginCoord(view, 0, view);
        views.SetViewSize(view, 0, 1);
    }
    IConnectableLayer* splitter = net->AddSplitterLayer(views);
    net.Input(Floats({layers}, std::vector<float>(layers, 1)))->Connect(splitter->GetInputSlot(0));
    for (unsigned int view = 0; view < layers; ++view) {
        net.Output(&splitter->GetOutputSlot(view));
    }
    return net;
}

} // namespace

const std::map<std::string, Net (*)(unsigned int)>& LargeGraphs() {
    static const std::map<std::string, Net (*)(unsigned int)> graphs = {
        {"chain", Chain}, {"dense chain", DenseChain}, {"fan out", FanOut}, {"fan in", FanIn}, {"split", Split}};
    return graphs;
}

} // namespace test
