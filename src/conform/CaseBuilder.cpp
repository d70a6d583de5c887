#include "conform/CaseBuilder.hpp"

#include "ops/Operators.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <set>

namespace tenon::conform {

size_t CaseBuilder::Size(size_t limit) {
    const size_t size =
        dice.OneIn(3) ? dice.Pick<size_t>({8, 16, 32, 64, 128}) + dice.Below(3) - 1 : dice.Between(1, 9);
    const size_t bound = std::min(limit, 4 * size_);
    return size <= bound ? size : dice.Between(1, bound);
}

Dims CaseBuilder::Shape(size_t rank) {
    Dims dims(rank);
    size_t room = 64 * size_;
    for (size_t axis = rank; axis-- > 0;) {
        dims[axis] = dice.OneIn(6) ? 1 : Size(room);
        room = std::max<size_t>(room / dims[axis], 1);
    }
    return dims;
}

TensorInfo CaseBuilder::Info(const Dims& dims, DataType type) {
    TensorInfo info(ShapeOf(dims), type);
    if (!info.IsQuantized()) {
        return info;
    }
    const auto [lowest, highest] = RangeOf(type);
    const auto steps = static_cast<size_t>(highest - lowest);
    info.SetQuantizationScale(static_cast<float>(dice.Magnitude(1, 30) / static_cast<double>(steps)));
    if (type == DataType::QAsymmS8 || type == DataType::QAsymmU8) {
        info.SetQuantizationOffset(static_cast<int32_t>(
            dice.OneIn(4) ? dice.Pick({lowest, highest}) : lowest + static_cast<int64_t>(dice.Below(steps))));
    }
    return info;
}

TensorInfo CaseBuilder::Result(const TensorInfo& input, double gain) {
    if (!input.IsQuantized() || (gain == 1 && dice.OneIn(3))) {
        return input;
    }
    TensorInfo info = Info({1}, input.GetDataType());
    const double spread = hasExtremes_ && dice.OneIn(3) ? dice.Magnitude(1e-7, 1e4) : dice.Magnitude(0.6, 3);
    info.SetQuantizationScale(static_cast<float>(input.GetQuantizationScale() * gain * spread));
    return info;
}

Operand CaseBuilder::NewInput(Array values) {
    const Array& array = inputs_[nextId_] = std::move(values);
    return {nextId_++, array.Info()};
}

Operand CaseBuilder::NewConstant(const Array& array) {
    Operand constant{nextId_++, array.Info(), CopyConstant(array.Data(), array.Bytes())};
    constant.info.SetConstant();
    return constant;
}

Operand CaseBuilder::NewOrOld(const TensorInfo& info) {
    for (const Layer& layer : layers_) {
        for (const Operand& old : {layer.outputs[0], layer.inputs[0]}) {
            if (old.info.GetShape() == info.GetShape() && old.info.GetDataType() == info.GetDataType() &&
                dice.OneIn(3)) {
                return old;
            }
        }
    }
    return dice.OneIn(3) ? NewConstant(dice.Fill(info, hasExtremes_)) : NewInput(info);
}

std::optional<Layer> CaseBuilder::Propose(LayerType type, std::shared_ptr<const armnn::BaseDescriptor> descriptor,
                                          std::vector<Operand> inputs, TensorInfo output) {
    if (IsSet(output)) {
        output.SetShape(armnn::TensorShape(armnn::Dimensionality::NotSpecified));
    }
    Layer layer{type, std::move(descriptor), std::move(inputs)};
    for (size_t slot = 0; slot < OutputCount(layer); ++slot) {
        layer.outputs.push_back({nextId_++, output});
    }
    try {
        ValidateLayer(layer);
    } catch (const armnn::LayerValidationException&) {
        return std::nullopt;
    }
    // The core folds layers of constants, and those without elements, so backends never see them.
    const bool isFolded =
        layer.Output().GetNumElements() == 0 ||
        std::ranges::all_of(layer.inputs, [](const Operand& input) { return input.constant != nullptr; });
    return isFolded || layer.Output().GetNumElements() > 2048 * size_ ? std::nullopt : std::optional(layer);
}

Case CaseBuilder::Finish() {
    Case made{layers_, {}, {}};
    std::set<TensorId> read;
    for (const Layer& layer : layers_) {
        for (const Operand& input : layer.inputs) {
            read.insert(input.id);
            if (const auto array = inputs_.find(input.id); array != inputs_.end()) {
                made.inputs.insert(*array);
            }
        }
    }
    for (const Layer& layer : layers_) {
        for (const Operand& output : layer.outputs) {
            if (!read.contains(output.id) || dice.OneIn(5)) {
                made.outputs.push_back(output);
            }
        }
    }
    return made;
}

} // namespace tenon::conform
