#include "ops/Operators.hpp"

#include <tenon/Cancellation.hpp>
#include <tenon/Elements.hpp>
#include <tenon/backend/WorkloadFactory.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace tenon {
namespace {

std::string TypeList(const std::vector<DataType>& types, std::string_view separator) {
    std::vector<const char*> names(types.size());
    std::ranges::transform(types, names.begin(), armnn::NameOf<DataType>);
    return fmt::format("{}", fmt::join(names, separator));
}

bool Includes(const std::vector<DataType>& types, DataType type) {
    return std::ranges::find(types, type) != types.end();
}

bool TakesType(const WorkloadFactory::Row& row, DataType type) {
    return row.dataTypes.empty() ? IsUsualType(type) : Includes(row.dataTypes, type);
}

bool IsAbout(const WorkloadFactory::Row& row, const Layer& layer) {
    return row.layerType == layer.type &&
           (row.operatorName.empty() ||
            row.operatorName == layer.Parameters<armnn::StandInDescriptor>().m_OperatorName);
}

Objection FirstObjection(const WorkloadFactory::Row& row, const Layer& layer) {
    const auto isBasic = FindOperator(layer.type)->isBasic;
    if (!row.takesAnyForm && isBasic != nullptr && !isBasic(layer)) {
        return "takes this form of the layer only in parts";
    }
    for (const WorkloadFactory::Check& check : row.checks) {
        if (Objection objection = check(layer)) {
            return objection;
        }
    }
    return std::nullopt;
}

} // namespace

std::string WorkloadName(const std::string& prefix, const Layer& layer) {
    const std::vector<DataType> types = DataTypesOf(layer);
    return prefix + OperationName(layer) + (types.empty() ? "" : NameOf(types[0]));
}

WorkloadFactory::Row& WorkloadFactory::Add(LayerType layerType, std::vector<DataType> dataTypes, Create create) {
    return rows_.emplace_back(Row{layerType, std::move(dataTypes), {}, std::move(create), {}});
}

WorkloadFactory::Row& WorkloadFactory::AddCustom(std::string operatorName, std::vector<DataType> dataTypes,
                                                 Create create) {
    return rows_.emplace_back(
        Row{LayerType::StandIn, std::move(dataTypes), std::move(operatorName), std::move(create), {}});
}

const WorkloadFactory::Row* WorkloadFactory::Find(const Layer& layer, std::string& reason) const {
    CheckCancelled(); // between the layers that are folded, placed and compiled
    const std::vector<DataType> wanted = DataTypesOf(layer);
    std::vector<DataType> offered;
    Objection closest;
    for (const Row& row : rows_) {
        if (!IsAbout(row, layer)) {
            continue;
        }
        if (std::ranges::all_of(wanted, [&](DataType type) { return TakesType(row, type); })) {
            closest = FirstObjection(row, layer);
            if (!closest) {
                return &row;
            }
        }
        for (const DataType type : row.dataTypes) {
            if (!Includes(offered, type)) {
                offered.push_back(type);
            }
        }
    }

    if (closest) {
        reason = *closest;
    } else if (!offered.empty()) {
        reason = fmt::format("has no {} for {}; it has one for {}", NameOf(layer.type), TypeList(wanted, " with "),
                             TypeList(offered, ", "));
    } else if (const auto rare = std::ranges::find_if_not(wanted, IsUsualType); rare != wanted.end()) {
        reason = fmt::format("has no {} for {}", NameOf(layer.type), NameOf(*rare));
    } else if (layer.type == LayerType::StandIn) {
        reason = fmt::format("doesn't know the operator '{}'", OperationName(layer));
    } else {
        reason = fmt::format("has no {}", NameOf(layer.type));
    }
    return nullptr;
}

Objection WorkloadFactory::Refuse(const Layer& layer) const {
    std::string reason;
    return Find(layer, reason) == nullptr ? Objection(reason) : std::nullopt;
}

Workload WorkloadFactory::Make(const Layer& layer) const {
    std::string reason = "the layer's row has no function to create a workload, and compile made none";
    const Row* row = Find(layer, reason);
    if (row == nullptr || !row->create) {
        throw armnn::UnimplementedException(reason);
    }
    return row->create(layer);
}

} // namespace tenon
