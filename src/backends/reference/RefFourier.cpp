#include "reference/RefWorkloads.hpp"

#include <tenon/Cancellation.hpp>
#include <tenon/Elements.hpp>
#include <tenon/backend/Fourier.hpp>

#include <algorithm>
#include <complex>
#include <span>

namespace tenon::reference {
namespace {

using Complex = std::complex<double>;

/// Writes the transform of every `stride`-th input to `bins`. It joins the transforms of as many interleaved parts as
/// the length's smallest factor. `spare` has room for the whole line.
void TransformEvery(const Complex* inputs, size_t stride, std::span<const Complex> roots, std::span<Complex> bins,
                    Complex* spare) {
    const size_t length = bins.size();
    if (length == 1) {
        bins[0] = inputs[0];
        return;
    }
    size_t parts = 2;
    while (length % parts != 0) {
        ++parts;
    }
    const size_t each = length / parts;
    for (size_t part = 0; part < parts; ++part) {
        TransformEvery(inputs + part * stride, stride * parts, roots, bins.subspan(part * each, each), spare);
    }
    for (size_t bin = 0; bin < length; ++bin) {
        CheckCancelled();
        spare[bin] = 0;
        for (size_t part = 0; part < parts; ++part) {
            spare[bin] += bins[part * each + bin % each] * roots[part * bin % length * stride];
        }
    }
    std::copy_n(spare, length, bins.begin());
}

} // namespace

Workload MakeDft(const Layer& layer) {
    const Dft shape(layer);
    const auto run = [shape, type = ElementType(layer.Input())](const TensorPack& pack) {
        const size_t length = shape.length;
        const std::span roots(static_cast<Complex*>(pack.scratch), length);
        const std::span inputs(roots.data() + length, length);
        const std::span bins(inputs.data() + length, length);
        for (size_t power = 0; power < length; ++power) {
            const auto [real, imaginary] = shape.Root(power);
            roots[power] = {real, imaginary};
        }
        for (size_t line = 0; line < shape.lines; ++line) {
            for (size_t index = 0; index < length; ++index) {
                const size_t place = (line * length + index) * shape.parts;
                inputs[index] = {type.LoadReal<double>(pack.inputs[0], place),
                                 shape.parts == 2 ? type.LoadReal<double>(pack.inputs[0], place + 1) : 0};
            }
            TransformEvery(inputs.data(), 1, roots, bins, bins.data() + length);
            for (size_t bin = 0; bin < shape.bins; ++bin) {
                type.StoreReal(pack.outputs[0], (line * shape.bins + bin) * 2, bins[bin].real() * shape.scale);
                type.StoreReal(pack.outputs[0], (line * shape.bins + bin) * 2 + 1, bins[bin].imag() * shape.scale);
            }
        }
    };
    return {WorkloadName("Ref", layer), run, 4 * shape.length * sizeof(Complex)};
}

} // namespace tenon::reference
