#pragma once

#include "neon/products/MatrixCuts.hpp"
#include "neon/products/MatrixFusion.hpp"
#include "neon/products/MatrixInputs.hpp"

namespace tenon::neon {

/// Convolution2d and FullyConnected with MatrixKernels. The output is cut into blocks of pixels, and the panels into
/// shares. A task multiplies one block by one share, and a thread stages a block's inputs when it comes to it.
class MatrixStage final : public Stage {
public:
    /// Floats become bytes with a scale for each row of a dense layer, or for each image.
    enum class Scales { None, ForRows, ForImages };

    /// Which of its tensors are in planes, as MatrixLayout describes them.
    struct InPlanes {
        bool input = false;
        bool addend = false;
        bool output = false;
    };

    /// All that is the same for any free sizes.
    struct Recipe {
        std::shared_ptr<const MatrixWeights> weights;
        MatrixFusion fusion;
        Scales scales;
        bool skipsZeros; ///< groups of inputs that are 0 in all of a block's pixels
        InPlanes inPlanes;
    };

    MatrixStage(const Product& product, const Recipe& itsRecipe);

    StageNeeds Needs() const override;
    void Run(const TensorPack& pack) const override;
    void RunBand(const TensorPack& pack, const Band& band, std::byte* scratch, FirstFailure& failure) const override;

    const Recipe recipe;

private:
    /// One task.
    struct Part {
        Block block;
        size_t firstPanel;
        size_t endPanel;
        Span<const std::byte> nextWeights = {};
        Span<const std::byte> nextInputs = {};
    };

    std::shared_ptr<Stage> Like(const Product& product) const override;
    Span<const std::byte> FirstWeights(size_t thread) const override;

    size_t Tasks() const { return blocks_.size() * cuts_.shares; }
    size_t FirstPanelOf(size_t share) const { return panels_.Count() * share / cuts_.shares; }

    /// About what a block reads, if that is contiguous and the L2 cache has room for it.
    Span<const std::byte> InputsOf(const TensorPack& pack, const Block& block) const;

    /// After the planes, a thread's scratch has each row's scale or its correction, or each step's live groups.
    template <typename T>
    T* RowTerms(std::byte* scratch) const {
        return reinterpret_cast<T*>(scratch + inputs_.ScratchBytes());
    }

    size_t ScaleStep() const { return recipe.scales == Scales::ForRows ? 1 : 0; }
    Quantization* ScalesOfImages(const TensorPack& pack) const;
    const Quantization* ScalesOf(const TensorPack& pack, const Block& block, std::byte* scratch) const;

    /// Of the output or the addend.
    MatrixLayout LayoutOf(bool isInPlanes) const;

    /// The fields that all tasks have in common.
    MatrixTask CommonTask() const;

    void StageBlock(const TensorPack& pack, const Block& block, std::byte* scratch) const;
    void Multiply(const TensorPack& pack, const Part& part, std::byte* scratch, FirstFailure& failure) const;

    const MatrixPanels& panels_;
    Convolution grid_;
    MatrixCuts cuts_;
    MatrixInputs inputs_;
    MatrixTask common_;
    std::vector<Block> blocks_;
};

} // namespace tenon::neon
