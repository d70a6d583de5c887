#include "cl/layers/ProductMacros.hpp"

#include "KernelFiles.hpp"

#include <fmt/core.h>

namespace tenon::opencl {
namespace {

bool HasHalves(const Layer& layer, size_t slot) { return layer.Input(slot).GetDataType() == DataType::Float16; }

const char* MatrixFunctionFor(DataType factor) {
    if (factor == DataType::Int8) {
        return "MultiplyBytes";
    }
    return factor == DataType::Float16 ? "MultiplyHalves" : "MultiplyTf32";
}

std::string InEachByte(int32_t byte) {
    return Literal(int64_t{static_cast<int32_t>(static_cast<uint8_t>(byte) * 0x01010101U)});
}

} // namespace

DataType SumTypeOf(const Layer& layer) {
    if (!layer.Input().IsQuantized()) {
        return DataType::Float32;
    }
    return layer.Input().GetDataType() == DataType::QSymmS16 ? DataType::Signed64 : DataType::Signed32;
}

std::optional<Factors> FactorsOf(const Target& target, const Layer& layer) {
    const bool hasMatrixUnit = target.gpu->HasMatrixUnit();
    if (IsQuantized8BitType(layer.Input().GetDataType())) {
        return Factors{.type = DataType::Int8, .usesMatrixUnit = hasMatrixUnit};
    }
    if (layer.Input(1).IsQuantized()) {
        return std::nullopt;
    }
    if (hasMatrixUnit && (target.Allows(layer, Precision::Half) || (HasHalves(layer, 0) && HasHalves(layer, 1)))) {
        return Factors{.type = DataType::Float16, .usesMatrixUnit = true};
    }
    return Factors{.type = DataType::Float32, .usesMatrixUnit = hasMatrixUnit && target.Allows(layer, Precision::Fast)};
}

const char* KeySuffix(const Target& target, const Layer& layer) {
    if (target.Allows(layer, Precision::Half)) {
        return ", half";
    }
    return target.Allows(layer, Precision::Fast) ? ", fast" : "";
}

std::string KeyOf(const Target& target, const Layer& layer) {
    return fmt::format("{} {} by {} to {}{}", NameOf(layer.type), TensorKey(layer.inputs[0]), ShapeKey(layer.inputs[1]),
                       ShapeKey(layer.outputs[0]), KeySuffix(target, layer));
}

void DefineProduct(KernelWriter& writer, const Layer& layer, const ProductShape& shape) {
    const ElementType input(layer.Input());
    const bool isBytes = IsQuantized8BitType(input.type);
    writer.DefineShareable("PIXELS", shape.pixels);
    writer.Define("GROUPS", shape.groups);
    writer.DefineShareable("GROUP_INPUTS", shape.inputs);
    writer.DefineShareable("GROUP_OUTPUTS", shape.outputs);
    writer.Define("SUM", StoredType(SumTypeOf(layer)));
    writer.DefineFlag("IS_QUANTIZED", input.IsQuantized());
    writer.DefineFlag("IS_BYTES", isBytes);
    writer.Define("WEIGHT_SHIFT", Literal(int64_t{shape.weightShift}));
    writer.Define("ROW_OF(pixel, group)", layer.type == LayerType::BatchMatMul ? "((group) * PIXELS + (pixel))"
                                                                               : "((pixel) * GROUPS + (group))");

    // What stands for 0 in the input, and what makes its bytes signed ones.
    writer.Define("PADDING", isBytes ? InEachByte(input.offset) : Literal(int64_t{input.offset}));
    writer.Define("SIGN_FLIP", fmt::format("(int){}", InEachByte(input.type == DataType::QAsymmU8 ? 0x80 : 0)));

    writer.Define("WORD", RegisterType(input.type));
    writer.Define("WORDS", isBytes ? "((GROUP_INPUTS + 3) / 4)" : "GROUP_INPUTS");
    writer.Define("CHUNK", shape.ChunkWords());
    const bool readsWords = isBytes && shape.inputs.factor % 4 == 0;
    writer.DefineFlag("READS_WORDS", readsWords);
    writer.Read("input", layer.inputs[0], shape.ChunkWords(), readsWords ? DataType::Signed32 : input.type);

    if (shape.factors) {
        const size_t runBytes = shape.RunBytes();
        writer.Define("INPUT_BYTES", shape.inputBytes);
        writer.Define("FACTOR_BYTES", GetDataTypeSize(shape.factors->type));
        writer.Define("RUN_BYTES", runBytes);
        const char* const shortRun = runBytes == 2 ? "ushort" : "uchar";
        writer.Define("RUN_TYPE", runBytes >= 4 ? VectorOf("uint", runBytes / 4) : shortRun);
        if (shape.factors->usesMatrixUnit) {
            writer.Define("MULTIPLY_FRAGMENT", MatrixFunctionFor(shape.factors->type));
        }
    }
}

void DefineNoWindows(KernelWriter& writer) {
    const Layer fixed{.inputs = {{}}, .outputs = {{}}};
    writer.DefineWindows(fixed, {}, {}, KernelWriter::Strides::Shareable);
    writer.DefineShareable("IS_POINTWISE", 1);
    writer.DefineFlag("IS_PADDED", false);
}

void ReadProductWeights(KernelWriter& writer, const std::vector<ProductWeights>& siblings, const ProductShape& shape,
                        DataType word) {
    writer.ReadPacked("weights", word, 4, [siblings, shape, word](const WorkSize& size) {
        std::vector<Packing> packings;
        size_t rows = 1;
        for (const ProductWeights& weights : siblings) {
            if (UsesWarpgroups(size)) {
                packings.push_back(weights.ForWarpgroupProduct(shape.factors.value()));
                rows = DivideUp(shape.DepthBytes(), kTurnBytes);
            } else if (IsStaged(size)) {
                packings.push_back(weights.ForStagedProduct(shape.factors.value()));
            } else {
                packings.push_back(weights.ForDirectProduct(word));
                rows = shape.Words();
            }
        }
        return SideBySide(std::move(packings), rows);
    });
    writer.Define("WEIGHTS(row, vector)", "LOAD_weights((row * VECTORS + vector) * 4)");
}

void FinishProduct(KernelWriter writer, std::span<const FusedGroup> groups, const ProductShape& shape,
                   std::string key) {
    const bool givesSums = groups[0].anchor.value().Output().GetDataType() == DataType::Signed32;
    writer.Define("RESULT_TYPE", givesSums ? "int" : "float");
    if (groups.size() > 1) {
        writer.WriteFinishSideBySide(groups, 4);
    } else {
        writer.WriteFinish(groups[0], KernelWriter::WidthOf(groups[0], shape.outputs, 4) == 4 ? 4 : 1,
                           givesSums ? KernelWriter::Anchor::Stored : KernelWriter::Anchor::Sums);
    }
    const WorkSizes sizes = ProductWorkSizes(writer.ItsTarget().gpu, shape);
    std::move(writer).Add(kProductCl, std::move(key), sizes);
}

Extent PixelsOf(const Layer& layer) {
    Extents sizes = ExtentsOf(layer.outputs[0]);
    sizes.pop_back();
    return ProductOf(sizes);
}

} // namespace tenon::opencl
