#pragma once

#include "neon/products/Chain.hpp"

#include <optional>
#include <unordered_map>

namespace tenon::neon {

/// A subgraph's layers that are in no step, and the ways to them along tensors that are read once.
class LoneLayers {
public:
    /// Some layers that follow each other, by their indices, and the tensor where they end.
    struct Path {
        std::vector<size_t> layers;
        TensorId end;
    };

    LoneLayers(const std::vector<StagedStep>& steps, const SubgraphView& subgraph);

    const Layer& operator[](size_t index) const { return layers_[index]; }
    bool Has(size_t index) const { return !isTaken_[index]; }

    /// The views that lead to a tensor, from the last one back. It is empty if one of their tensors has other readers.
    std::optional<Path> ViewsBefore(const Operand& tensor) const;

    /// The lone layer that writes a tensor.
    std::optional<size_t> WriterOf(TensorId tensor) const;

    /// Gives a placement the transpose that leads to an input, if it takes that. Returns the layers, with any views,
    /// and sets `input` to what they read.
    std::vector<size_t> Prepend(Placement& placement, Operand& input) const;

    /// Gives a placement as many of the layers after an output as it takes. Returns those, and sets `output` to theirs.
    std::vector<size_t> Append(Placement& placement, Operand& output) const;

    void GiveTo(Step& step, const std::vector<size_t>& layers);

private:
    using Neighbours = std::unordered_map<TensorId, size_t>;

    std::optional<size_t> Find(const Neighbours& neighbours, TensorId tensor) const;

    const std::vector<Layer>& layers_;
    std::unordered_map<TensorId, size_t> reads_;
    std::vector<bool> isTaken_;
    Neighbours readers_; // that have no other input
    Neighbours writers_; // that have no other output
};

} // namespace tenon::neon
