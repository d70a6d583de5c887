#include "ops/FlowBuilder.hpp"

#include "ops/Arguments.hpp"
#include "ops/ShapeArithmetic.hpp"
#include "system/LimitChecks.hpp"

#include <algorithm>

namespace tenon {
namespace {

using StatementKind = Instruction::Kind;

using PartialShape = std::vector<std::optional<Size>>;

/// Shapes, axes and the parts of a split have far fewer.
constexpr size_t kMostKnown = 1024;

uint32_t CounterOf(Size name) { return static_cast<uint32_t>(name.GetFormula()->constant); }

/// Without the sizes that are made of any but the table's first `names` names.
PartialShape ShapeOutside(const Operand& tensor, size_t names) {
    PartialShape shape;
    for (const Size size : SizesOf(tensor)) {
        const bool isInner = size.IsFree() && size.GetFormula()->nameCount > names;
        shape.push_back(isInner ? std::nullopt : std::optional(size));
    }
    return shape;
}

/// Leaves out the sizes that the other shape doesn't have too, and returns whether there were any.
bool KeepCommon(PartialShape& shape, const PartialShape& other) {
    bool hasChanged = false;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] && shape[axis] != other[axis]) {
            shape[axis].reset();
            hasChanged = true;
        }
    }
    return hasChanged;
}

/// A size after two branches. If the condition follows from sizes, as `truth` then does, no run is needed to know it.
std::optional<Size> SizeAfter(const std::optional<Sizes>& truth, std::optional<Size> ifSo,
                              std::optional<Size> otherwise) {
    if (truth && ifSo && otherwise) {
        return Select(Condition(truth->front()), *ifSo, *otherwise);
    }
    return ifSo == otherwise ? ifSo : std::nullopt;
}

/// Whether one variable can hold the tensors of either list.
bool AreAlike(const OperandList& some, const OperandList& others) {
    return std::ranges::equal(some, others, [](const Operand& one, const Operand& other) {
        return RankOf(one) == RankOf(other) && one.info.IsTypeSpaceMatch(other.info);
    });
}

/// A stack of no such tensors.
Array EmptyStackOf(const Operand& entry) {
    Dims dims = {0};
    for (const Size size : SizesOf(entry)) {
        dims.push_back(size.IsFree() ? 0 : static_cast<size_t>(size.Number()));
    }
    TensorInfo info = entry.info;
    info.SetShape(ShapeOf(dims));
    return Array(info);
}

/// Nothing if it needs the value of a size that has none outside a branch or a loop.
std::optional<OperandList> UnlessItVaries(const std::function<std::optional<OperandList>()>& build) {
    try {
        return build();
    } catch (const NeedsExample& need) {
        if (need.cause != NeedsExample::Cause::Varies) {
            throw;
        }
        return std::nullopt;
    }
}

} // namespace

/// Takes back all that has been added while it lived, unless it is kept.
class FlowBuilder::Attempt {
public:
    explicit Attempt(FlowBuilder& builder)
        : builder_(builder),
          layers_(builder.whole_.layers.size()),
          statements_(builder.flow_.statements.size()),
          requirements_(builder.whole_.sizes->Requirements().size()) {}
    Attempt(const Attempt&) = delete;
    Attempt& operator=(const Attempt&) = delete;

    ~Attempt() {
        if (!isKept_) {
            builder_.whole_.layers.resize(layers_);
            builder_.flow_.statements.resize(statements_);
            builder_.whole_.sizes->KeepRequirements(requirements_);
        }
    }

    void Keep() { isKept_ = true; }

private:
    FlowBuilder& builder_;
    size_t layers_;
    size_t statements_;
    size_t requirements_;
    bool isKept_ = false;
};

/// A branch or a loop's body. It may not run, so nothing after it counts on what it has required or read.
class FlowBuilder::Scope {
public:
    explicit Scope(FlowBuilder& builder)
        : builder_(builder), knowledge_(builder.whole_.sizes->Known()), known_(builder.known_) {
        builder.CountLayer();
        ++builder.depth_;
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    ~Scope() {
        --builder_.depth_;
        builder_.known_.swap(known_);
        builder_.whole_.sizes->Forget(knowledge_);
    }

private:
    FlowBuilder& builder_;
    SizeTable::Knowledge knowledge_;
    std::map<TensorId, Operand> known_;
};

size_t FlowBuilder::AddStatement(std::optional<Instruction::Kind> kind, OperandList sources,
                                 std::vector<uint32_t> targets) {
    NameRequirements([&] { return PlaceLabel(); });
    flow_.statements.push_back({.kind = kind,
                                .sources = std::move(sources),
                                .targets = std::move(targets),
                                .layersBefore = whole_.layers.size(),
                                .requirementsBefore = whole_.sizes->Requirements().size()});
    return flow_.statements.size() - 1;
}

std::string FlowBuilder::PlaceLabel() const { return fmt::format("layer {} '{}'", Index(), Printable(Name())); }

Size FlowBuilder::NewSize(std::string name, IntegerRange range) {
    CountLayer();
    const auto giver = depth_ > 0 ? SizeTable::Giver::InnerData : SizeTable::Giver::Data;
    return whole_.sizes->AddName(std::move(name), giver, range);
}

Operand FlowBuilder::Known(const Operand& x) {
    if (ElementsOf(x)) {
        return x;
    }
    if (const auto known = known_.find(x.id); known != known_.end()) {
        return known->second;
    }
    const Dims dims = DimsOf(x);
    const size_t count = ElementCount(dims);
    Require(count <= kMostKnown && !x.info.IsQuantized(), "{} can't be taken as up to {} plain numbers", x, kMostKnown);

    const DataType type = x.info.GetDataType();
    const IntegerRange range = IsIntegerType(type) ? RangeOf(type) : IntegerRange{INT64_MIN, INT64_MAX};
    Sizes elements;
    std::vector<uint32_t> counters;
    for (size_t index = 0; index < count; ++index) {
        elements.push_back(NewSize(fmt::format("value {} for '{}'", index, Name()), range));
        counters.push_back(CounterOf(elements.back()));
    }
    if (count > 0) {
        AddStatement(StatementKind::ReadElements, {x}, std::move(counters));
    }
    return known_[x.id] = SizeTensor(dims, elements, type);
}

Operand FlowBuilder::Variable(TensorId id, const TensorInfo& type, const PartialShape& sizes) {
    Operand variable{id, type};
    variable.info.SetConstant(false);
    Sizes whole;
    for (const std::optional<Size>& size : sizes) {
        const std::string name = fmt::format("axis {} in '{}'", whole.size(), Name());
        whole.push_back(size ? *size : NewSize(name, kRangeOfDimensions));
    }
    SetSizes(variable, whole);
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
        if (!sizes[axis]) {
            const size_t read = AddStatement(StatementKind::ReadAxis, {variable}, {CounterOf(whole[axis])});
            flow_.statements[read].place = axis;
        }
    }
    return variable;
}

Operand FlowBuilder::AsCondition(const Operand& x) {
    Require(IsEqual(CountOf(x), 1), "the condition must be one value, and is {}", x);
    return Cast(Reshape(x, {}), {{1}, DataType::Boolean});
}

bool FlowBuilder::Decide(const Operand& condition) {
    CountLayer(); // so that unrolling ends
    return ElementsOf(Known(AsCondition(condition))).value()[0].Number() != 0;
}

std::optional<OperandList> FlowBuilder::TryToBranch(const Operand& condition, const Branch& ifSo,
                                                    const Branch& otherwise) {
    if (condition.constant) {
        return std::nullopt;
    }
    const Operand holds = AsCondition(condition);
    return UnlessItVaries([&] { return AddBranches(holds, ifSo, otherwise); });
}

std::optional<size_t> FlowBuilder::AddBranch(const Branch& branch, bool mayFail) {
    try {
        Attempt attempt(*this);
        const Scope scope(*this);
        const std::optional<OperandList> results = branch();
        if (!results) {
            return std::nullopt;
        }
        attempt.Keep();
        return AddStatement(StatementKind::Move, *results);
    } catch (const armnn::Exception& error) {
        const char* fault = FaultOrRethrow(error);
        CountLayer(); // which throws if that limit is the cause
        if (!mayFail) {
            throw;
        }
        const size_t failure = AddStatement(StatementKind::Fail);
        flow_.statements[failure].text = fault;
        return failure;
    }
}

std::optional<OperandList> FlowBuilder::AddBranches(const Operand& condition, const Branch& ifSo,
                                                    const Branch& otherwise) {
    const size_t outerNames = whole_.sizes->Names().size();
    std::vector<Statement>& statements = flow_.statements;
    const auto fails = [&](size_t statement) { return statements[statement].kind == StatementKind::Fail; };

    Attempt attempt(*this);
    const size_t test = AddStatement(StatementKind::JumpUnless, {condition});
    const std::optional<size_t> first = AddBranch(ifSo, true);
    if (!first) {
        return std::nullopt;
    }
    const size_t skip = AddStatement(StatementKind::Jump);
    const size_t middle = AddLabel();
    const std::optional<size_t> second = AddBranch(otherwise, !fails(*first));
    if (!second) {
        return std::nullopt;
    }
    const size_t end = AddLabel();
    statements[test].place = middle;
    statements[skip].place = end;

    const OperandList some = std::exchange(statements[*first].sources, {});
    const OperandList others = std::exchange(statements[*second].sources, {});
    if (!fails(*first) && !fails(*second) && !AreAlike(some, others)) {
        return std::nullopt;
    }
    const std::optional<Sizes> truth = ElementsOf(condition);
    OperandList results;
    for (size_t slot = 0; slot < std::max(some.size(), others.size()); ++slot) {
        const Operand& one = fails(*first) ? others[slot] : some[slot];
        const Operand& other = fails(*second) ? one : others[slot];
        if (some.size() == others.size() && one.id == other.id) {
            results.push_back(one); // it comes from before the branches
            continue;
        }
        PartialShape shape = ShapeOutside(one, outerNames);
        const PartialShape otherShape = ShapeOutside(other, outerNames);
        for (size_t axis = 0; axis < shape.size(); ++axis) {
            shape[axis] = SizeAfter(truth, shape[axis], otherShape[axis]);
        }
        results.push_back(Variable(whole_.tensorCount++, one.info, shape));
        if (!fails(*first)) {
            statements[*first].AddMove(one, results.back().id);
        }
        if (!fails(*second)) {
            statements[*second].AddMove(other, results.back().id);
        }
    }
    attempt.Keep();
    return results;
}

std::optional<OperandList> FlowBuilder::TryToLoop(const Operand& goesOn, const OperandList& carried, const Body& body) {
    const Operand holds = AsCondition(goesOn);
    std::vector<PartialShape> shapes;
    for (const Operand& tensor : carried) {
        shapes.push_back(ShapeOutside(tensor, SIZE_MAX));
    }
    while (true) {
        const std::vector<PartialShape> before = shapes;
        std::optional<OperandList> results = UnlessItVaries([&] { return AddLoop(holds, carried, body, shapes); });
        if (results || shapes == before) {
            return results;
        }
    }
}

std::optional<OperandList> FlowBuilder::AddLoop(const Operand& goesOn, const OperandList& carried, const Body& body,
                                                std::vector<PartialShape>& shapes) {
    const size_t outerNames = whole_.sizes->Names().size();
    std::vector<Statement>& statements = flow_.statements;
    std::vector<TensorId> variables(carried.size());
    std::ranges::generate(variables, [&] { return whole_.tensorCount++; });
    const auto carriedNow = [&] {
        OperandList tensors;
        for (size_t slot = 0; slot < carried.size(); ++slot) {
            tensors.push_back(Variable(variables[slot], carried[slot].info, shapes[slot]));
        }
        return tensors;
    };

    Attempt attempt(*this);
    const Operand condition = Variable(whole_.tensorCount++, goesOn.info, {});
    const size_t start = AddStatement(StatementKind::Move, carried, variables);
    statements[start].AddMove(goesOn, condition.id);
    const size_t head = AddLabel();
    const size_t test = AddStatement(StatementKind::JumpUnless, {condition});

    std::optional<Scope> scope(std::in_place, *this);
    const std::optional<Turn> turn = body(carriedNow());
    if (!turn || !AreAlike(turn->carried, carried)) {
        return std::nullopt;
    }
    bool haveChanged = false;
    for (size_t slot = 0; slot < carried.size(); ++slot) {
        haveChanged |= KeepCommon(shapes[slot], ShapeOutside(turn->carried[slot], outerNames));
    }
    if (haveChanged) {
        return std::nullopt;
    }
    const Operand next = AsCondition(turn->goesOn);
    std::vector<TensorId> lists;
    for (const Operand& entry : turn->collected) {
        lists.push_back(whole_.tensorCount++);
        statements[start].AddMove(Constant(EmptyStackOf(entry)), lists.back());
        const size_t append = AddStatement(StatementKind::Append, {entry}, {lists.back()});
        statements[append].text = PlaceLabel();
    }
    const size_t move = AddStatement(StatementKind::Move, turn->carried, variables);
    statements[move].AddMove(next, condition.id);
    scope.reset();

    const size_t back = AddStatement(StatementKind::Jump);
    const size_t end = AddLabel();
    statements[back].place = head;
    statements[test].place = end;
    attempt.Keep();

    OperandList results = carriedNow();
    for (size_t slot = 0; slot < lists.size(); ++slot) {
        results.push_back(Stacked(lists[slot], turn->collected[slot], outerNames));
    }
    return results;
}

Operand FlowBuilder::Stacked(TensorId list, const Operand& entry, size_t outerNames) {
    PartialShape shape = ShapeOutside(entry, 0);
    shape.insert(shape.begin(), std::nullopt);
    const Operand stack = Variable(list, entry.info, shape);

    // A list without entries has 0 for each free size, also for those that don't depend on the loop.
    Sizes sizes = SizesOf(stack);
    for (size_t axis = 1; const std::optional<Size>& size : ShapeOutside(entry, outerNames)) {
        sizes[axis] = size.value_or(sizes[axis]);
        ++axis;
    }
    return Reshape(stack, sizes);
}

bool FlowBuilder::BuildAsFarAsKnown(const std::function<void()>& build) {
    try {
        build();
        return true;
    } catch (const NeedsExample& need) {
        if (need.cause != NeedsExample::Cause::NotYetRun) {
            throw;
        }
        flow_.endsAt = need.place;
        return false;
    }
}

void FlowBuilder::Finish() {
    if (!flow_.statements.empty()) {
        whole_ = Outline(std::move(whole_), std::move(flow_));
    }
}

} // namespace tenon
