#pragma once

#include "Clamp.hpp"
#include "Layer.hpp"
#include "Workload.hpp"

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tenon {

/// Why a layer is refused, or nothing if it is taken. It follows the backend's name in messages: "needs constant
/// weights".
using Objection = std::optional<std::string>;

/// A backend's table of what it runs. Support is derived from the rows, so it can't disagree with creation.
///
///     factory.Add(LayerType::Softmax, {DataType::Float32}, MakeSoftmax).Where(AxisIsLast);
class TENON_API WorkloadFactory {
public:
    using Check = std::function<Objection(const Layer&)>;
    using Create = std::function<Workload(const Layer&)>;
    using CreateWithClamp = std::function<Workload(const Layer&, const Clamp&)>;

    struct Row {
        LayerType layerType{};
        std::vector<DataType> dataTypes; ///< see DataTypesOf; none means each that IsUsualType
        std::string operatorName;        ///< of a custom operator
        Create create;
        std::vector<Check> checks;
        bool takesAnyForm = false;
        CreateWithClamp createWithClamp = nullptr;

        /// Also takes the forms of the layer type that the SDK doesn't describe, and that are else lowered: mirror
        /// padding, L2 pooling, minima and products, reductions of integers, a ScatterNd into zeros, a Float32
        /// FullyConnected with Float16 weights, and any BatchMatMul but [B,M,K] by [B,K,N] in Float32 or Float64.
        Row& InAnyForm() {
            takesAnyForm = true;
            return *this;
        }

        /// Adds a condition. A layer that fails it is offered to the later rows.
        Row& Where(Check check) {
            checks.push_back(std::move(check));
            return *this;
        }
    };

    /// `create` may be left out if the backend's `compile` makes the workload.
    Row& Add(LayerType layerType, std::vector<DataType> dataTypes, Create create = nullptr);

    /// A row whose workloads also clamp their output. A ReLu or BoundedReLu that alone reads such a layer becomes part
    /// of it, with no row of its own. Where there is none, the clamp is from -infinity to infinity.
    Row& AddWithClamp(LayerType layerType, std::vector<DataType> dataTypes, CreateWithClamp create);

    /// Claims a custom operator. Its option bytes are in the layer's StandInDescriptor.
    Row& AddCustom(std::string operatorName, std::vector<DataType> dataTypes, Create create = nullptr);

    /// Why no row takes the layer, or nothing if one does.
    Objection Refuse(const Layer& layer) const;

    /// The workload of the first row that takes the layer. Throws UnimplementedException if there is none.
    Workload Make(const Layer& layer) const;

    /// The first row that takes the layer, or null.
    const Row* RowFor(const Layer& layer) const;

    const std::deque<Row>& Rows() const { return rows_; }

private:
    const Row* Find(const Layer& layer, std::string& reason) const;

    std::deque<Row> rows_;
};

} // namespace tenon
