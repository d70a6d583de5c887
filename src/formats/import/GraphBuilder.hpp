#pragma once

#include "formats/import/ModelBytes.hpp"
#include "formats/import/ModelSource.hpp"
#include "ops/Builder.hpp"

namespace tenon {

/// Collects a file's layers. Each is validated as it is added, so the shapes of what it gives are known, and small
/// results of constants are known by value: later layers may need those as shapes or axes. Faults throw ParseException.
class GraphBuilder : public Builder {
public:
    GraphBuilder(const ModelBytes& bytes, Folder fold) : bytes_(bytes), fold_(std::move(fold)) {
        graph_.origin = bytes.Origin();
    }

    std::vector<Operand> Append(Layer layer) override;

protected:
    Operand AddInput(const Port& port, size_t index, bool isState = false);
    void AddOutput(const Operand& tensor, const Port& port, size_t index, bool isState = false);

    Graph TakeGraph() { return std::move(graph_); }

    /// Says which of the file's operators the next layers stand for.
    void SetPlace(size_t index, std::string name) {
        index_ = index;
        name_ = std::move(name);
    }
    size_t Index() const { return index_; }
    const std::string& Name() const { return name_; }

private:
    std::vector<Operand> Keep(Layer layer);

    const ModelBytes& bytes_;
    Folder fold_;
    Graph graph_;
    size_t index_ = 0;
    std::string name_;
};

/// A number that a descriptor is to hold. Throws LayerValidationException, with `what` it is, if it can't.
uint32_t Unsigned(int64_t value, const char* what);
std::vector<uint32_t> AllUnsigned(const std::vector<int64_t>& values, const char* what);

/// An axis that may count from the end.
uint32_t AxisAmong(int64_t axis, size_t rank);

/// A requested shape, in which a size of -1 takes up the rest of `count` elements.
Dims FitShape(const std::vector<int64_t>& requested, size_t count);

/// Without the named axes or, if there are none, without all that have the size 1.
Dims Squeezed(const Dims& dims, const std::vector<int64_t>& axes);

} // namespace tenon
