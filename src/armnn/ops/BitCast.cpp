#include "ops/BitCast.hpp"

namespace tenon {

Operand BitCast(Builder& b, const Operand& x, DataType type) {
    return x.info.GetDataType() == type ? x : b.Add(LayerType::BitCast, armnn::NullDescriptor(), {x}, {{1}, type});
}

std::vector<Operand> InferBitCast(const Layer& layer) {
    const Operand output = OutputOf(layer, SizesOf(layer.inputs[0]), layer.Input());
    const DataType from = layer.Input().GetDataType();
    const DataType to = output.info.GetDataType();
    Require(GetDataTypeSize(from) == GetDataTypeSize(to), "{} and {} differ in width", NameOf(from), NameOf(to));
    return {output};
}

} // namespace tenon
