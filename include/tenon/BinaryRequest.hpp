#pragma once

#include "backend/Fusion.hpp"

#include <optional>
#include <string>
#include <utility>

// What the operators of CpuOperators.hpp and of gpu/ have in common.
namespace tenon {

/// Whether an operator can be used so and, if not, why.
class [[nodiscard]] OperatorStatus {
public:
    OperatorStatus() = default;
    explicit OperatorStatus(std::string reason) : reason_(std::move(reason)) {}

    explicit operator bool() const { return reason_.empty(); }
    const std::string& Reason() const { return reason_; }

private:
    std::string reason_;
};

/// A function that is applied to the result, in the same pass.
using Activation = std::optional<armnn::ActivationDescriptor>;

/// An operator of two inputs, as a caller describes it. `output` may be empty, or have a type and no shape.
class TENON_API BinaryRequest {
public:
    BinaryRequest(const TensorInfo& left, const TensorInfo& right, const TensorInfo& output,
                  const armnn::ElementwiseBinaryDescriptor& operation, Activation activation);
    BinaryRequest(const TensorInfo& left, const TensorInfo& right, const TensorInfo& output,
                  armnn::ComparisonOperation operation);

    OperatorStatus Check() const;

    /// As the fusion pass would hand it to a backend. Throws InvalidArgumentException with Check's reason.
    FusedGroup Group() const;

private:
    Layer layer_;
    Activation activation_;
};

} // namespace tenon
