#pragma once

#include "cl/codegen/KernelWriter.hpp"
#include "cl/codegen/LaneText.hpp"

#include <map>

namespace tenon::opencl {

/// The statements that compute elementwise layers for `width` elements from `index` on: they load vectors, work lane by
/// lane, and store vectors. `index` counts in the shape of `space`.
class ExpressionText {
public:
    ExpressionText(KernelWriter& writer, Operand space, size_t width)
        : writer_(writer), space_(std::move(space)), width_(width) {}

    /// Gives a tensor a value that is at hand, as an expression in `lane`.
    void Bind(TensorId tensor, std::string value) { values_[tensor] = std::move(value); }

    /// The same for a vector that is at hand. It returns a lane's value.
    std::string Spread(const std::string& name, const std::string& type, const std::string& vector);

    /// A tensor's value in a lane. One that was neither bound nor computed is loaded.
    const std::string& ValueOf(const Operand& tensor);

    void Compute(const Layer& layer);

    /// Unless it `mayReplaceInput`, the tensor's buffer is none of the inputs'.
    void Store(const Operand& result, bool mayReplaceInput);

    LaneText& Lane() { return lane_; }
    std::string Text() const;

private:
    KernelWriter& writer_;
    Operand space_;
    size_t width_;
    std::map<TensorId, std::string> values_;
    std::vector<std::string> before_;
    LaneText lane_;
    std::vector<std::string> after_;
};

} // namespace tenon::opencl
