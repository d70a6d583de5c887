#include "model/InputSizes.hpp"

#include <algorithm>

namespace tenon {
namespace {

/// A tensor's own name comes before another's alias.
auto FindNamed(const std::vector<Port>& ports, const std::string& name) {
    const auto port = std::ranges::find(ports, name, &Port::name);
    return port != ports.end() ? port : std::ranges::find_if(ports, [&](const Port& one) { return one.IsNamed(name); });
}

std::string DescribeUnknown(const std::vector<Port>& ports, const std::string& name, const char* role) {
    std::vector<std::string> names(ports.size());
    std::ranges::transform(ports, names.begin(), &Port::name);
    return Printable(fmt::format("no {} is named '{}'; the names are '{}'", role, name, fmt::join(names, "', '")));
}

/// A name that one input has twice, as in [dynamic,3,dynamic,dynamic], may say no more than that a size is free.
bool IsRepeatedInOneInput(const std::vector<Port>& inputs, const std::string& name) {
    return std::ranges::any_of(inputs, [&](const Port& port) { return std::ranges::count(port.sizeNames, name) > 1; });
}

/// The branch to whose inputs the name of an axis belongs, or 0 if it is the same size in all. Of the stand-ins for an
/// unused input, only the batch is as in the inputs that both branches read.
uint32_t BranchOfName(const ModelSource& source, size_t input, size_t axis, const std::string& name) {
    for (size_t other = 0; axis == 0 && other < source.inputBranches.size(); ++other) {
        if (source.inputBranches[other] == 0 && std::ranges::count(source.inputs[other].sizeNames, name) > 0) {
            return 0;
        }
    }
    return source.inputBranches.empty() ? 0 : source.inputBranches[input];
}

std::string InputLabel(const Port& port) { return fmt::format("the input '{}'", Printable(port.name)); }

} // namespace

/// The sizes that one call sets, each with what set it.
class InputSizes::Assignment {
public:
    Assignment(const InputSizes& sizes, PartialChoice choice)
        : sizes_(sizes), choice_(std::move(choice)), setters_(choice_.size()) {}

    void SetShape(size_t input, const Dims& dims) {
        const Port& port = sizes_.inputs_[input];
        const std::vector<std::optional<size_t>>& sizeAt = sizes_.sizeAt_[input];
        bool fits = dims.size() == sizeAt.size();
        for (unsigned int axis = 0; fits && axis < dims.size(); ++axis) {
            fits = sizeAt[axis] || dims[axis] == port.info.GetShape()[axis];
        }
        if (!fits) {
            Refuse(
                fmt::format("{} is {}, and can't take the shape {}", InputLabel(port), ToString(port), ToString(dims)));
        }
        for (size_t axis = 0; axis < dims.size(); ++axis) {
            if (sizeAt[axis]) {
                Set(*sizeAt[axis], dims[axis], &port);
            }
        }
    }

    /// Returns false if no size has the name.
    bool SetByName(const std::string& name, const Dims& dims) {
        bool isKnown = false;
        for (size_t size = 0; size < choice_.size(); ++size) {
            if (sizes_.NameOf(size) != name) {
                continue;
            }
            if (dims.size() != 1) {
                Refuse(fmt::format("'{}' is one size, and can't be {}", Printable(name), ToString(dims)));
            }
            Set(size, dims[0], nullptr);
            isKnown = true;
        }
        return isKnown;
    }

    [[noreturn]] void Refuse(const std::string& fault) const {
        throw armnn::InvalidArgumentException(WithOrigin(sizes_.origin_, fault));
    }

    PartialChoice Result() && { return std::move(choice_); }

private:
    /// `input` is null for a size that is set by its name.
    void Set(size_t size, size_t value, const Port* input) {
        if (!std::in_range<uint32_t>(value)) {
            Refuse(fmt::format("the size '{}' is {}, which is past 32 bits", Printable(sizes_.NameOf(size)), value));
        }
        const auto label = [](const Port* port) { return port == nullptr ? "the shapes" : InputLabel(*port); };
        const auto number = static_cast<int64_t>(value);
        if (setters_[size] && choice_[size] != number) {
            sizes_.Contradict(size, label(*setters_[size]), choice_[size].value(), label(input), number);
        }
        choice_[size] = number;
        setters_[size] = input;
    }

    const InputSizes& sizes_;
    PartialChoice choice_;
    std::vector<std::optional<const Port*>> setters_;
};

InputSizes::InputSizes(const ModelSource& source)
    : origin_(source.origin), inputs_(source.inputs), hasUsableSizes_(source.hasUsableSizes) {
    for (size_t input = 0; input < inputs_.size(); ++input) {
        const Port& port = inputs_[input];
        std::vector<std::optional<size_t>>& sizeAt = sizeAt_.emplace_back(DimsOf(port.info).size());
        for (const size_t axis : port.freeAxes) {
            const std::string name = port.sizeNames.empty() ? "" : port.sizeNames[axis];
            sizeAt[axis] = FindOrAdd({name, input, axis, true, BranchOfName(source, input, axis, name)},
                                     !name.empty() && !IsRepeatedInOneInput(inputs_, name));
        }
        for (const size_t axis : port.resizableAxes) {
            sizeAt[axis] = FindOrAdd({"", input, axis, false}, false);
        }
    }
}

size_t InputSizes::FindOrAdd(FreeSize size, bool mayShare) {
    const auto isSame = [&](const FreeSize& other) { return other.name == size.name && other.branch == size.branch; };
    const auto known = mayShare ? std::ranges::find_if(sizes_, isSame) : sizes_.end();
    if (known != sizes_.end()) {
        return static_cast<size_t>(known - sizes_.begin());
    }
    sizes_.push_back(std::move(size));
    return sizes_.size() - 1;
}

std::string InputSizes::NameOf(size_t size) const {
    const FreeSize& free = sizes_[size];
    const Port& port = inputs_[free.input];
    return free.name.empty() ? fmt::format("{}[{}]", port.alias.empty() ? port.name : port.alias, free.axis)
                             : free.name;
}

std::vector<std::string> InputSizes::Names() const {
    std::vector<std::string> names;
    for (size_t size = 0; size < Count(); ++size) {
        names.push_back(NameOf(size));
    }
    return names;
}

PartialChoice InputSizes::Stored() const {
    PartialChoice choice(Count());
    for (size_t size = 0; hasUsableSizes_ && size < Count(); ++size) {
        choice[size] = DimsOf(inputs_[sizes_[size].input].info)[sizes_[size].axis];
    }
    return choice;
}

PartialChoice InputSizes::StoredButDeclared() const {
    PartialChoice choice = Stored();
    for (size_t size = 0; size < Count(); ++size) {
        choice[size] = IsDeclared(size) ? std::nullopt : choice[size];
    }
    return choice;
}

void InputSizes::Contradict(size_t size, const std::string& first, int64_t firstValue, const std::string& second,
                            int64_t secondValue) const {
    throw armnn::InvalidArgumentException(
        WithOrigin(origin_, fmt::format("the dimension '{}' is {} in {}, but {} in {}", Printable(NameOf(size)),
                                        firstValue, first, secondValue, second)));
}

PartialChoice InputSizes::With(PartialChoice choice, const InputShapes& shapes) const {
    Assignment assignment(*this, std::move(choice));
    for (const auto& [name, dims] : shapes) {
        // An input and a size may have the same name. One number is then the size, unless it can be the input's shape.
        const auto port = FindNamed(inputs_, name);
        const bool isShape = port != inputs_.end() && (dims.size() != 1 || DimsOf(port->info).size() == 1);
        if (!isShape && assignment.SetByName(name, dims)) {
            continue;
        }
        if (port == inputs_.end()) {
            std::vector<std::string> names;
            for (const FreeSize& size : sizes_) {
                if (!size.name.empty() && std::ranges::count(names, size.name) == 0) {
                    names.push_back(size.name);
                }
            }
            const std::string sizes = fmt::format(", and those of their sizes '{}'", fmt::join(names, "', '"));
            assignment.Refuse(DescribeUnknown(inputs_, name, "input") + (names.empty() ? "" : Printable(sizes)));
        }
        assignment.SetShape(static_cast<size_t>(port - inputs_.begin()), dims);
    }
    return std::move(assignment).Result();
}

PartialChoice InputSizes::With(PartialChoice choice, const std::vector<Dims>& shapes) const {
    Assignment assignment(*this, std::move(choice));
    if (shapes.size() != inputs_.size()) {
        assignment.Refuse(
            fmt::format("the model has {} inputs, but {} shapes were given", inputs_.size(), shapes.size()));
    }
    for (size_t input = 0; input < shapes.size(); ++input) {
        assignment.SetShape(input, shapes[input]);
    }
    return std::move(assignment).Result();
}

bool InputSizes::FitsButForFreeSizes(size_t input, const armnn::TensorShape& shape, const SizeChoice& choice) const {
    const std::vector<std::optional<size_t>>& sizeAt = sizeAt_[input];
    bool fits = shape.AreAllDimensionsSpecified() && shape.GetNumDimensions() == sizeAt.size();
    for (unsigned int axis = 0; fits && axis < sizeAt.size(); ++axis) {
        const std::optional<size_t> size = sizeAt[axis];
        fits = size ? IsDeclared(*size) || IsBatch(*size) || shape[axis] == choice[*size]
                    : shape[axis] == inputs_[input].info.GetShape()[axis];
    }
    return fits;
}

template <typename ShapeAt>
void InputSizes::TakeFromEach(size_t count, ShapeAt shapeAt, SizeChoice& choice) const {
    const auto fits = [&](size_t input) {
        return shapeAt(input) != nullptr && FitsButForFreeSizes(input, *shapeAt(input), choice);
    };
    for (size_t input = 0; input < std::min(count, inputs_.size()); ++input) {
        if (!fits(input)) {
            continue;
        }
        for (unsigned int axis = 0; axis < sizeAt_[input].size(); ++axis) {
            const std::optional<size_t> size = sizeAt_[input][axis];
            if (!size) {
                continue;
            }
            const int64_t value = (*shapeAt(input))[axis];
            const size_t first = sizes_[*size].input;
            if (first < input && choice[*size] != value && fits(first)) {
                Contradict(*size, InputLabel(inputs_[first]), choice[*size], InputLabel(inputs_[input]), value);
            }
            choice[*size] = value;
        }
    }
}

void InputSizes::TakeFrom(const std::vector<Array>& arrays, SizeChoice& choice) const {
    TakeFromEach(arrays.size(), [&](size_t input) { return &arrays[input].Info().GetShape(); }, choice);
}

void InputSizes::TakeFrom(const std::vector<const armnn::TensorShape*>& shapes, SizeChoice& choice) const {
    TakeFromEach(shapes.size(), [&](size_t input) { return shapes[input]; }, choice);
}

std::vector<Sizes> InputSizes::Shapes(const Sizes& sizes) const {
    std::vector<Sizes> shapes;
    for (size_t input = 0; input < inputs_.size(); ++input) {
        Sizes& shape = shapes.emplace_back(DimsOf(inputs_[input].info));
        for (size_t axis = 0; axis < shape.size(); ++axis) {
            if (const std::optional<size_t> size = sizeAt_[input][axis]) {
                shape[axis] = sizes[*size];
            }
        }
    }
    return shapes;
}

std::vector<Port> InputSizes::Ports(const SizeChoice& choice) const {
    std::vector<Port> ports = inputs_;
    for (size_t input = 0; input < ports.size(); ++input) {
        for (unsigned int axis = 0; axis < sizeAt_[input].size(); ++axis) {
            if (const std::optional<size_t> size = sizeAt_[input][axis]) {
                ports[input].info.GetShape()[axis] = static_cast<unsigned int>(choice[*size]);
            }
        }
    }
    return ports;
}

std::string InputSizes::AskFor(const PartialChoice& given, std::string_view how) const {
    std::vector<std::string> wanted;
    for (size_t size = 0; size < Count(); ++size) {
        const Port& port = inputs_[sizes_[size].input];
        const std::string line = fmt::format("{} is {}", InputLabel(port), ToString(port));
        if (!given[size] && std::ranges::count(wanted, line) == 0) {
            wanted.push_back(line);
        }
    }
    return fmt::format("{}: give the free sizes {}", fmt::join(wanted, ", and "), how);
}

const Port& FindPort(const std::vector<Port>& ports, const std::string& name, const char* role) {
    const auto port = FindNamed(ports, name);
    if (port == ports.end()) {
        throw armnn::ParseException(DescribeUnknown(ports, name, role));
    }
    return *port;
}

} // namespace tenon
