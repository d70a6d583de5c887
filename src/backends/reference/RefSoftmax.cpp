#include "reference/RefWorkloads.hpp"

#include <tenon/Elements.hpp>
#include <tenon/backend/Pooling.hpp>

namespace tenon::reference {

Workload MakeSoftmax(const Layer& layer) {
    const Dims dims = DimsOf(layer.Input());
    const size_t length = dims[AxisOf(layer)];
    const size_t stride = StridesOf(dims)[AxisOf(layer)];
    const size_t lines = ElementCount(dims) / length;
    const double beta = layer.Parameters<armnn::SoftmaxDescriptor>().m_Beta;
    const auto run = [=, input = ElementType(layer.Input()),
                      output = ElementType(layer.Output())](const TensorPack& pack) {
        for (size_t line = 0; line < lines; ++line) {
            const auto indexOf = [&](size_t step) { return (line / stride * length + step) * stride + line % stride; };
            const auto logit = [&](size_t step) {
                return beta * input.LoadReal<double>(pack.inputs[0], indexOf(step));
            };

            // Taking the largest from each changes nothing, but keeps exp from overflowing.
            double largest = logit(0);
            for (size_t step = 1; step < length; ++step) {
                largest = std::max(largest, logit(step));
            }
            double sum = 0;
            for (size_t step = 0; step < length; ++step) {
                sum += std::exp(logit(step) - largest);
            }
            for (size_t step = 0; step < length; ++step) {
                output.StoreReal(pack.outputs[0], indexOf(step), std::exp(logit(step) - largest) / sum);
            }
        }
    };
    return {WorkloadName("Ref", layer), run};
}

} // namespace tenon::reference
