#pragma once

#include "neon/Kernels.hpp"

#include <tenon/backend/Convolution.hpp>
#include <tenon/backend/Movement.hpp>

#include <string>
#include <vector>

namespace tenon::neon {

/// Whether a layer's output is the bytes of its input, as they are.
bool IsView(const Layer& layer);

/// Where a product's inputs and outputs are, if its stage does the work of the layers that only move them.
///
/// Before the product, that is a transpose from channels first. After it there may be, in this order: the spreading of
/// each pixel over several rows and columns, a crop, and a transpose to channels first. The first two are what a
/// transposed convolution is lowered to. The stage works on blocks of ordinary pixels in its thread's scratch, and
/// copies from and to the tensors while those are in the cache.
class Placement {
public:
    /// Each tensor is where the product itself would have it.
    Placement(const Convolution& shape, size_t elementBytes);

    /// What one of several products makes of each pixel: some elements of the runs of some phases.
    struct Part {
        size_t firstPhase = 0;
        size_t phases = 0;
        size_t offset = 0;
        size_t length = 0;
    };

    /// For products of floats like this one, whose pixels have so many elements together. It leaves the channels last.
    static Placement OfParts(Convolution shape, size_t elements);

    /// Such a placement for one of the products.
    Placement Only(const Part& part) const;

    /// The rows that each pixel is spread over.
    size_t PhasesDown() const { return down_; }

    /// By its type alone.
    static bool MayTakeOver(const Layer& layer) {
        return layer.type == LayerType::Transpose || layer.type == LayerType::Permute ||
               layer.type == LayerType::StridedSlice;
    }

    /// Takes over a layer that writes the product's input, if it can.
    bool TryToPrepend(const Layer& layer);

    /// Takes over a layer that reads the result of the product and of the layers so far, if it can.
    bool TryToAppend(const Layer& layer);

    /// Takes over all of a step's layers that move data, but for a Pad. They are in order, around one of the type
    /// `product`. Throws UnimplementedException if it can't.
    void TakeOver(Span<const Layer> layers, LayerType product);

    bool MovesInput() const { return inputPlane_ != 0; }
    bool MovesOutput() const { return done_ != Done::Nothing || isOfParts_; }

    /// What those layers add to a workload's name.
    std::string Suffix() const;

    /// Copies neighbouring input pixels, with their channels last. Pixels count through all images.
    void Read(const Kernels& kernels, const std::byte* input, size_t firstPixel, size_t count, std::byte* target) const;

    /// Some of the channels of some neighbouring input pixels, and where they are wanted.
    struct Extract {
        size_t firstPixel;
        size_t pixels;
        size_t firstChannel;
        size_t channels;
        std::byte* target;
        size_t pixelStride; ///< in the target
    };

    /// Only if it MovesInput.
    void ReadChannels(const Kernels& kernels, const std::byte* input, const Extract& extract) const;

    /// Puts neighbouring pixels of the product's result where they belong.
    void Write(const Kernels& kernels, const std::byte* pixels, size_t firstPixel, size_t count,
               std::byte* output) const;

private:
    /// The last kind of layer after the product.
    enum class Done { Nothing, Spreading, Cropping, Transposing };

    /// One phase's runs of some neighbouring pixels.
    struct Runs {
        const std::byte* source;
        size_t x; ///< of the first pixel
        size_t count;
        size_t row; ///< that they go to, among those of all images
    };

    bool TryToCrop(const Layer& layer, const StridedCopy& copy);
    void CopyRuns(const Kernels& kernels, const Runs& runs, std::byte* output) const;
    void ToPlanes(const Kernels& kernels, const Runs& runs, std::byte* output) const;

    // Sizes count elements, unless their names say otherwise.
    size_t elementBytes_;
    size_t inputChannels_;
    size_t inputPlane_ = 0; // 0 if the channels are last

    // The product's result. Each pixel is `down_` runs, each of which goes to a row of its own.
    size_t images_;
    size_t height_;
    size_t width_; // in pixels
    size_t down_ = 1;
    size_t run_;
    bool isOfParts_ = false;
    Part part_; // that this product makes

    // What the crop keeps of each spread image.
    size_t top_ = 0;
    size_t keptRows_;
    size_t left_ = 0;
    size_t keptLength_;

    size_t outputChannels_ = 0; // if those are first
    size_t outputPlane_ = 0;
    std::vector<size_t> spreadOffsets_; // in bytes, of the pixels of a spread row that is then transposed
    Done done_ = Done::Nothing;
};

} // namespace tenon::neon
