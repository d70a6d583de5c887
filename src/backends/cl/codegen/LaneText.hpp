#pragma once

#include <tenon/backend/Elementwise.hpp>

#include <map>
#include <string>
#include <vector>

namespace tenon::opencl {

/// Statements for one lane of an expression. Each value is a stored one in its RegisterType.
class LaneText {
public:
    /// Adds `const type name = value;` and returns the name.
    std::string Let(const std::string& type, const std::string& value);

    /// Adds an operation as its row of the elementwise table has it. `onFailure` is the statement for a zero divisor.
    /// With `isFast`, an operation on floats may use the device's approximate functions.
    std::string Compute(const Elementwise& operation, bool isFast, const std::vector<std::string>& inputs,
                        const std::string& onFailure);

    /// The stored value for a real number or, if the type is quantized, for steps from its offset.
    std::string Round(const ElementType& type, const std::string& value, float lowest, float highest);

    /// What a value was before Round made it a Float16, or else the value itself. A store rounds anyway.
    std::string Unrounded(const std::string& value) const;

    std::vector<std::string> lines;

private:
    std::string StoreReal(const Elementwise& operation, const std::string& value);
    std::string StoreInteger(const ElementType& type, const std::string& value, ConvertPolicy policy);

    std::map<std::string, std::string> unrounded_;
};

/// Whether the device's result could differ from CpuRef's in its last bit.
bool IsApproximate(ElementwiseOp op, bool dividesExactly);

bool CanDivideByZero(const Elementwise& operation);

} // namespace tenon::opencl
