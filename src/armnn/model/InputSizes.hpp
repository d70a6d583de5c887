#pragma once

#include "formats/import/ModelSource.hpp"

#include <tenon/Model.hpp>

namespace tenon {

/// A SizeChoice with gaps.
using PartialChoice = std::vector<std::optional<int64_t>>;

/// The sizes of a model's inputs that a caller may choose. Dimensions that the file gives one name are one size.
class InputSizes {
public:
    explicit InputSizes(const ModelSource& source);

    size_t Count() const { return sizes_.size(); }

    /// For a SizeTable. A size that the file doesn't name is as in "image[0]".
    std::vector<std::string> Names() const;

    /// Whether the file marks it as free. Any other size is one that it stores, and that may still be changed.
    bool IsDeclared(size_t size) const { return sizes_[size].isDeclared; }
    bool IsBatch(size_t size) const { return sizes_[size].axis == 0 && inputs_[sizes_[size].input].takesAnyBatch; }

    /// The sizes that the file stores, if they are meant to be used.
    PartialChoice Stored() const;
    PartialChoice StoredButDeclared() const;

    /// Sets the sizes that `shapes` gives, by an input's name or by a size's. Throws InvalidArgumentException if a name
    /// is unknown, a shape doesn't fit, or two contradict each other.
    PartialChoice With(PartialChoice choice, const InputShapes& shapes) const;

    /// The same with a shape for each input.
    PartialChoice With(PartialChoice choice, const std::vector<Dims>& shapes) const;

    /// Sets the sizes that a run's arrays have. Arrays that fit no choice are left to the run's own check.
    void TakeFrom(const std::vector<Array>& arrays, SizeChoice& choice) const;

    /// The same from a shape for each input, or null.
    void TakeFrom(const std::vector<const armnn::TensorShape*>& shapes, SizeChoice& choice) const;

    /// Ways to fill a choice's gaps, the most ordinary first.
    std::vector<SizeChoice> Guesses(const PartialChoice& given) const;

    /// Each input's shape, with these in place of the sizes.
    std::vector<Sizes> Shapes(const Sizes& sizes) const;
    std::vector<Port> Ports(const SizeChoice& choice) const;

    /// As in "give the sizes batch and length ...". `how` ends it.
    std::string AskFor(const PartialChoice& given, std::string_view how) const;

private:
    struct FreeSize {
        std::string name; ///< the file's, or empty
        size_t input;     ///< where it first occurs
        size_t axis;
        bool isDeclared;
        uint32_t branch = 0; ///< as in ModelSource::inputBranches
    };

    class Assignment;

    size_t FindOrAdd(FreeSize size, bool mayShare);
    std::string NameOf(size_t size) const;
    template <typename ShapeAt>
    void TakeFromEach(size_t count, ShapeAt shapeAt, SizeChoice& choice) const;
    bool FitsButForFreeSizes(size_t input, const armnn::TensorShape& shape, const SizeChoice& choice) const;
    int64_t Guess(size_t size, size_t attempt) const;
    std::optional<int64_t> SumInName(size_t size, const SizeChoice& choice) const;
    [[noreturn]] void Contradict(size_t size, const std::string& first, int64_t firstValue, const std::string& second,
                                 int64_t secondValue) const;

    std::string origin_;
    std::vector<Port> inputs_;
    bool hasUsableSizes_;
    std::vector<FreeSize> sizes_;
    std::vector<std::vector<std::optional<size_t>>> sizeAt_; // by input and axis
};

/// Changes the sizes that are not `given` until the table's requirements hold, as far as a short search gets.
void MeetRequirements(const SizeTable& table, const PartialChoice& given, SizeChoice& choice);

/// The port of a name. Throws ParseException, with the names that there are. `role` is "input" or "output".
const Port& FindPort(const std::vector<Port>& ports, const std::string& name, const char* role);

} // namespace tenon
