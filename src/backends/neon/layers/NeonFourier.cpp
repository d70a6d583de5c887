#include "neon/FourierKernels.hpp"
#include "neon/Machine.hpp"
#include "neon/NeonWorkloads.hpp"

#include <tenon/Array.hpp>
#include <tenon/backend/Fourier.hpp>

#include <algorithm>
#include <cstring>

// A block of lines is transposed, so that each lane has a line and even the first pass fills its vectors.
namespace tenon::neon {
namespace {

/// A pass costs as much as its radix. Past this one, the layer's lowering is faster.
constexpr size_t kLargestRadix = 61;

/// Nothing if the length has a larger factor. With the even ones last, no twiddle rounds the bin at half the length, so
/// it is real for a real signal.
std::optional<Dims> RadicesOf(size_t length) {
    Dims radices;
    const auto take = [&](size_t radix) {
        for (; length % radix == 0; length /= radix) {
            radices.push_back(radix);
        }
    };
    take(4);
    for (size_t radix = 2; radix <= kLargestRadix; ++radix) {
        take(radix);
    }
    std::ranges::reverse(radices);
    return length == 1 ? std::optional(radices) : std::nullopt;
}

class FourierPlan {
public:
    FourierPlan(const Kernels& kernels, const Layer& layer)
        : shape(layer),
          blockLines(std::clamp<size_t>(machine::L2Bytes() / (4 * shape.length * sizeof(float)), 1,
                                        std::min(shape.lines, kernels.floats.lanes))),
          kernels_(kernels),
          roots_(2 * shape.length) {
        const std::optional<Dims> radices = RadicesOf(shape.length);
        if (!radices) {
            throw armnn::UnimplementedException("the length has a large prime factor");
        }
        radices_ = *radices;
        for (size_t power = 0; power < shape.length; ++power) {
            const auto [real, imaginary] = shape.Root(power);
            roots_[2 * power] = static_cast<float>(real);
            roots_[2 * power + 1] = static_cast<float>(imaginary);
        }
    }

    /// Of two buffers, which each have a plane of real parts and one of imaginary parts.
    size_t ScratchBytes() const { return 4 * PlaneFloats() * sizeof(float); }

    double NanosecondsEachBlock() const { return static_cast<double>(shape.length * (radices_.size() + 2)); }

    void Run(const TensorPack& pack, size_t block, float* scratch) const {
        const size_t first = block * blockLines;
        const size_t lines = std::min(blockLines, shape.lines - first);
        float* now = scratch;
        float* spare = scratch + 2 * PlaneFloats();
        Transpose(pack.Input<float>(0) + first * shape.length * shape.parts, lines, shape.length * shape.parts,
                  shape.parts == 1 ? now : spare);
        if (shape.parts == 1) {
            std::fill_n(now + PlaneFloats(), shape.length * lines, 0);
        }
        for (size_t part = 0; shape.parts == 2 && part < 2; ++part) {
            CopyRows(spare + part * lines, 2, now + part * PlaneFloats(), 1, shape.length, lines);
        }

        size_t done = 1; // the product of the radices so far
        for (const size_t radix : radices_) {
            kernels_.fourierPass({.source = now,
                                  .target = spare,
                                  .imaginary = PlaneFloats(),
                                  .radix = radix,
                                  .rest = shape.length / done / radix,
                                  .width = done * lines,
                                  .roots = roots_.data(),
                                  .rootStep = done,
                                  .scale = done == 1 ? static_cast<float>(shape.scale) : 1});
            done *= radix;
            std::swap(now, spare);
        }

        for (size_t part = 0; part < 2; ++part) {
            CopyRows(now + part * PlaneFloats(), 1, spare + part * lines, 2, shape.bins, lines);
        }
        Transpose(spare, 2 * shape.bins, lines, pack.Output<float>(0) + first * shape.bins * 2);
    }

    Dft shape;
    size_t blockLines;

private:
    /// One more cache line keeps the planes from competing for the same sets.
    size_t PlaneFloats() const { return RoundUp(shape.length * blockLines, 16) + 16; }

    void Transpose(const float* source, size_t rows, size_t columns, float* target) const {
        kernels_.transpose({.source = reinterpret_cast<const std::byte*>(source),
                            .sourceStride = static_cast<ptrdiff_t>(columns * sizeof(float)),
                            .target = reinterpret_cast<std::byte*>(target),
                            .targetStride = rows * sizeof(float),
                            .rows = rows,
                            .columns = columns,
                            .elementBytes = sizeof(float)});
    }

    /// The steps count rows.
    void CopyRows(const float* source, size_t sourceStep, float* target, size_t targetStep, size_t rows,
                  size_t width) const {
        kernels_.copyRows({.source = reinterpret_cast<const std::byte*>(source),
                           .sourceStride = static_cast<ptrdiff_t>(sourceStep * width * sizeof(float)),
                           .picks = nullptr,
                           .target = reinterpret_cast<std::byte*>(target),
                           .targetStride = targetStep * width * sizeof(float),
                           .rows = rows,
                           .rowBytes = width * sizeof(float)});
    }

    const Kernels& kernels_;
    Dims radices_;
    AlignedVector<float> roots_;
};

} // namespace

Objection CheckDft(const Layer& layer) {
    return RadicesOf(Dft(layer).length) ? std::nullopt : Objection("takes no length with a large prime factor whole");
}

Workload MakeDft(const Engine& engine, const Layer& layer) {
    const auto plan = std::make_shared<const FourierPlan>(*engine.kernels, layer);
    const size_t blocks = DivideUp(plan->shape.lines, plan->blockLines);
    const size_t threads =
        std::min(blocks, engine.scheduler->Engage(plan->NanosecondsEachBlock() * static_cast<double>(blocks)));
    const auto run = [=](const TensorPack& pack) {
        engine.scheduler->Run(threads, blocks, [&](size_t block, size_t thread) {
            plan->Run(pack, block, static_cast<float*>(pack.scratch) + thread * plan->ScratchBytes() / sizeof(float));
        });
    };
    return {WorkloadName("Neon", layer), run, threads * plan->ScratchBytes()};
}

} // namespace tenon::neon
