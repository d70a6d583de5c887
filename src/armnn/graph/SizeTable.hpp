#pragma once

#include "graph/Size.hpp"

#include <tenon/Elements.hpp>
#include <tenon/backend/Elementwise.hpp>

#include <deque>
#include <memory>
#include <span>
#include <unordered_map>

namespace tenon {

/// A value for each of a model's free sizes, in the order of their names. The caller's come first. Any later ones come
/// from data, and a choice has only those that a run has reached.
using SizeChoice = std::vector<int64_t>;

constexpr IntegerRange kRangeOfDimensions = {0, UINT32_MAX};

/// A model can't run with a choice of sizes.
class SizeFault : public armnn::InvalidArgumentException {
public:
    using InvalidArgumentException::InvalidArgumentException;
};

/// A product of formulas, by their sorted indices, and what it is multiplied by.
struct Term {
    std::vector<uint32_t> factors;
    int64_t coefficient = 0;
};

/// How a free Size follows from a choice. It refers only to formulas that come before it in its table.
struct Formula {
    enum class Kind {
        Name,       ///< the table's name at the index `constant`
        Polynomial, ///< `constant` plus `terms`
        Quotient,
        Minimum,
        Maximum,
        Broadcast, ///< the first operand that is not 1, if there is one
        IsEqual,
        IsAtMost,
        Select,
        Elementwise, ///< `layer` on one element. A float's value is its bits.
    };

    static constexpr size_t kMostOperands = 8;
    static constexpr uint32_t kInNoChoice = UINT32_MAX;

    Kind kind{};
    int64_t constant = 0;
    std::vector<Term> terms = {};
    Sizes operands = {};
    std::shared_ptr<const Layer> layer = nullptr;

    // Set by the table.
    SizeTable* table = nullptr;
    uint32_t index = 0;
    IntegerRange range = {INT64_MIN, INT64_MAX}; ///< of its values, where the table's requirements hold
    uint32_t nameCount = 0;                      ///< it is made of the table's first so many names
    uint32_t choiceLength = 0;                   ///< of the shortest choice that gives its value, or kInNoChoice
};

/// The value of each formula of a table, for one choice.
class SizeValues {
public:
    int64_t operator()(Size size) const { return size.IsFree() ? values_[size.GetFormula()->index] : size.Number(); }

    /// Whether the choice gives its value. Any other size has a value without a meaning.
    bool Knows(Size size) const { return !size.IsFree() || size.GetFormula()->choiceLength <= choiceLength_; }

    size_t Count() const { return values_.size(); }
    size_t ChoiceLength() const { return choiceLength_; }

    /// Whether all of them fit in 64 bits.
    bool AreValid() const { return !overflowed_; }

private:
    friend class SizeTable;
    void Append(const Formula& formula, std::span<const int64_t> choice);
    int64_t Sum(const Formula& polynomial);

    std::vector<int64_t> values_;
    size_t choiceLength_ = 0;
    bool overflowed_ = false;
};

/// The free sizes of one graph, each stored once, and what the graph asks of them.
///
/// A *requirement* is the model's own: where it fails, the model can't run. An *assumption* is a value that was used in
/// building the graph: where it fails, another graph is needed. One thread builds a table, and then any may read it.
class SizeTable {
public:
    struct Requirement {
        Size truth;
        std::string reason;
        bool namesItsLayer = false;
    };

    /// What gives a name its value.
    enum class Giver {
        Caller,
        Data,
        InnerData, ///< within a branch or a loop, so that it is in no choice
    };

    struct Assumption {
        Size size;
        int64_t value;
    };

    /// `example` is the choice that Size::Number goes by.
    SizeTable(const std::vector<std::string>& names, std::optional<SizeChoice> example);

    /// A table that starts with all that another has, and can grow without it.
    SizeTable(const SizeTable& other, std::optional<SizeChoice> example);

    SizeTable(const SizeTable&) = delete;
    SizeTable& operator=(const SizeTable&) = delete;
    ~SizeTable() = default;

    const std::vector<std::string>& Names() const { return names_; }
    Size Named(size_t index) const { return Size(formulas_[nameFacts_[index].formula]); }

    /// The values that it can have, whatever the requirements say.
    IntegerRange RangeOfName(size_t index) const { return nameFacts_[index].range; }

    /// A new free size. The caller's must come first.
    Size AddName(std::string name, Giver giver, IntegerRange range = kRangeOfDimensions);

    size_t CallersNameCount() const { return callersNames_; }
    bool IsFromData(Size size) const { return size.IsFree() && size.GetFormula()->nameCount > callersNames_; }

    /// What a size of the table that this one started from is here.
    Size Adopted(Size size) const { return size.IsFree() ? Size(formulas_[size.GetFormula()->index]) : size; }

    /// Finds or adds a formula, as it is. Size's operators simplify theirs first.
    Size Intern(Formula formula);
    const std::deque<Formula>& Formulas() const { return formulas_; }

    /// Whether a condition has been required before, so that there is no need to word a reason.
    bool IsRequired(Size truth) const { return marks_[truth.GetFormula()->index].isRequired; }

    /// Whether a condition that may not be in the table has been required.
    bool IsRequired(const Formula& condition) const;

    /// Returns false if it fails for the example.
    bool Require(Size truth, std::string reason);

    /// Starts the reasons of the latest requirements with the layer or the operator that they are about. Without a
    /// label, it says that they have one.
    void NameLayer(const std::function<std::string()>& label);

    /// Says that a size is a tensor's, and so no less than 0 wherever the requirements hold.
    void NoteDimension(Size size);

    /// What was known at one time.
    struct Knowledge {
        size_t requirements = 0;
        std::vector<IntegerRange> ranges; ///< by formula
    };
    Knowledge Known() const;

    /// Stops counting on what has been required since then, as at the end of a branch. The requirements stay listed.
    void Forget(const Knowledge& earlier);
    void KeepRequirements(size_t count) { requirements_.resize(count); }

    /// The values for the example, which the table must have. Reading them assumes nothing.
    const SizeValues& Example() const { return exampleValues_; }

    /// Size::Number.
    int64_t Assume(Size size);

    /// Takes over an assumption of another table.
    void AddAssumption(Assumption assumption) { assumptions_.push_back(assumption); }

    /// Says that the graph ends where the value of the last name is needed: it serves no choice that has that.
    void AssumeLastIsUnknown() { isLastUnknown_ = true; }

    const std::vector<Requirement>& Requirements() const { return requirements_; }
    const std::vector<Assumption>& Assumptions() const { return assumptions_; }

    SizeValues Evaluate(std::span<const int64_t> choice) const;

    /// The same. It allocates only to grow.
    void Evaluate(std::span<const int64_t> choice, SizeValues& values) const;

    /// As far as the choice goes.
    bool AssumptionsHold(const SizeValues& values) const;

    /// The index of the first requirement that fails, or else their count.
    size_t FirstFailure(const SizeValues& values) const;

    /// Throws SizeFault, with the choice and the reason, if a requirement fails.
    void CheckRequirements(const SizeValues& values) const;

    /// As in "<fault>, where batch = 1, length = 12".
    std::string WithValues(const std::string& fault, const SizeValues& values) const;

private:
    struct Marks {
        bool isRequired = false;
        bool isAssumed = false;
    };

    struct NameFacts {
        uint32_t formula;
        IntegerRange range;
    };

    std::vector<std::string> names_;
    std::vector<NameFacts> nameFacts_;
    size_t callersNames_ = 0;
    uint32_t choiceLength_ = 0; // of a whole one
    bool isLastUnknown_ = false;
    std::optional<SizeChoice> example_;
    SizeValues exampleValues_;

    std::deque<Formula> formulas_;
    std::vector<Marks> marks_; // by formula
    std::unordered_map<std::string, uint32_t> indices_;
    std::vector<Requirement> requirements_;
    std::vector<Assumption> assumptions_;
};

/// What a formula of this kind is for operands that are numbers. Not for names and polynomials.
int64_t Calculate(const Formula& formula, std::span<const int64_t> operands);

/// The indices of the formulas that these sizes are or are made of, in rising order.
std::vector<uint32_t> PartsOfFormulas(const Sizes& sizes);

/// Whether it comes from data and may be below 0. It may then be one of the marks that formats put in place of a size,
/// as -1 is for "the rest".
inline bool MayBeMark(Size size) {
    return size.IsFree() && size.GetFormula()->table->IsFromData(size) && size.GetFormula()->range.lowest < 0;
}

/// Whether it is that mark. A free size that follows from the caller's never is.
inline Condition IsMark(Size size, int64_t mark) { return MayBeMark(size) ? IsEqual(size, mark) : size == mark; }

/// The values that a size can have.
inline IntegerRange RangeOf(Size size) {
    return size.IsFree() ? size.GetFormula()->range : IntegerRange{size.Number(), size.Number()};
}

/// An elementwise layer on single elements. A float is given and returned as its bits.
Size ApplyToElements(const Layer& layer, const Sizes& operands);

} // namespace tenon
