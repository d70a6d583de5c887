#include "delegate/Kernel.hpp"

#include "delegate/Watching.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tenon::delegate {
namespace {

void MakeDynamic(host::Tensor& tensor) {
    if (tensor.isVariable) {
        return;
    }
    if (tensor.allocation != host::Allocation::Dynamic && tensor.allocation != host::Allocation::PreparedConstant) {
        tensor.data = nullptr; // it was in the host's arena
    }
    tensor.allocation = host::Allocation::Dynamic;
}

bool HasShape(const host::Tensor& tensor, const TensorInfo& info) {
    const std::span<const int> sizes = host::ElementsOf(tensor.shape);
    const armnn::TensorShape& shape = info.GetShape();
    const bool isScalar = shape.GetDimensionality() == armnn::Dimensionality::Scalar;
    bool isSame = sizes.size() + (tensor.IsComplex() ? 1 : 0) == (isScalar ? 0 : shape.GetNumDimensions());
    for (unsigned int axis = 0; isSame && axis < sizes.size(); ++axis) {
        isSame = std::cmp_equal(sizes[axis], shape[axis]);
    }
    return isSame;
}

/// Gives an output its shape. A dynamic one gets its memory now, and any other once the host has prepared its nodes. A
/// variable keeps the shape that the host has for it.
void SizeOutput(host::Context& context, host::Tensor& tensor, const TensorInfo& info) {
    const bool lacksMemory = tensor.bytes != info.GetNumBytes() ||
                             (tensor.allocation == host::Allocation::Dynamic && tensor.data == nullptr);
    if (!tensor.isVariable && (lacksMemory || !HasShape(tensor, info))) {
        Check(context.resizeTensor(&context, &tensor, MakeVector(ShapeFor(tensor, info)).release()), "resize a tensor");
    }
    if (tensor.bytes != info.GetNumBytes()) {
        throw armnn::RuntimeException(fmt::format("the tensor '{}' has {} bytes, which doesn't fit {}",
                                                  Printable(TextOf(tensor.name)), tensor.bytes, ToString(info)));
    }
}

/// The same model, planned for the present shapes of these tensors.
Model ForTensors(const Model& model, const host::Context& context, const std::vector<int>& tensors) {
    std::vector<Dims> shapes;
    bool isSame = true;
    for (const int index : tensors) {
        const host::Tensor& tensor = context.tensors[index];
        isSame &= HasShape(tensor, model.Inputs()[shapes.size()].info);
        shapes.push_back(DimsFor(tensor, ListOf(tensor.shape)));
    }
    return isSame ? model : model.ForInputs(shapes);
}

} // namespace

Kernel::Kernel(LoadedPart loaded, std::shared_ptr<const Settings> settings)
    : part_(std::move(loaded.part)),
      model_(std::move(loaded.model)),
      settings_(std::move(settings)),
      hasWholeList_(settings_->PrefersReference() || settings_->claiming.backends == settings_->running.backends),
      inputs_(part_.inputs.size()),
      outputs_(part_.outputs.size()) {}

std::vector<Shape> Kernel::InputShapes(const host::Context& context) const {
    std::vector<Shape> shapes;
    for (const int tensor : part_.inputs) {
        shapes.push_back(ListOf(context.tensors[tensor].shape));
    }
    return shapes;
}

bool Kernel::IsPlanned(const host::Context& context) const {
    return std::ranges::equal(part_.inputs, model_->Inputs(), [&](int tensor, const Port& port) {
        return HasShape(context.tensors[tensor], port.info);
    });
}

void Kernel::Plan(const host::Context& context) {
    if (IsPlanned(context)) {
        return;
    }
    if (!part_.pluginOperator.empty()) {
        throw armnn::InvalidArgumentException(
            fmt::format("only the file gives the output shapes of the custom operator '{}', so it can't be resized",
                        Printable(part_.pluginOperator)));
    }
    try {
        model_ = ForTensors(*model_, context, part_.inputs);
    } catch (const armnn::Exception&) {
        LoadAgain(context); // for another rank, or for sizes that a backend refuses
    }
}

void Kernel::LoadAgain(const host::Context& context) {
    model_ = ForTensors(part_.Load(InputShapes(context), settings_->running), context, part_.inputs);
    hasWholeList_ = true;
}

void Kernel::Prepare(host::Context& context) {
    if (!model_) {
        return;
    }
    bool isPlanned = true;
    try {
        Plan(context);
    } catch (const armnn::Exception&) {
        if (InputShapes(context) != part_.inputShapes) {
            throw;
        }
        isPlanned = false; // the file has 1 for sizes that are free, and only a run with those is an error
    }

    for (size_t port = 0; port < part_.outputs.size(); ++port) {
        host::Tensor& tensor = context.tensors[part_.outputs[port]];
        const Port& output = model_->Outputs()[port];
        // Later nodes would read a prepared constant before the run has written it.
        if (!isPlanned || output.isSizedByRun || tensor.allocation == host::Allocation::PreparedConstant) {
            MakeDynamic(tensor);
        } else {
            SizeOutput(context, tensor, output.info);
        }
    }
}

void Kernel::Invoke(host::Context& context) {
    if (!model_) {
        return;
    }
    Plan(context);
    for (size_t port = 0; port < inputs_.size(); ++port) {
        inputs_[port].address = context.tensors[part_.inputs[port]].data;
    }
    const std::vector<Port>& ports = model_->Outputs();
    if (AreRunsWatched(settings_->given) || std::ranges::any_of(ports, &Port::isSizedByRun)) {
        RunThroughArrays(context);
        return;
    }
    for (size_t port = 0; port < outputs_.size(); ++port) {
        host::Tensor& tensor = context.tensors[part_.outputs[port]];
        SizeOutput(context, tensor, ports[port].info);
        outputs_[port].address = tensor.data;
    }
    model_->Run(inputs_, Span<const PortBuffer>(outputs_));
}

void Kernel::RunThroughArrays(host::Context& context) {
    const auto run = [&] {
        AreRunsWatched(settings_->given) ? RunWatched(*model_, inputs_, results_, settings_->given)
                                         : model_->Run(inputs_, results_);
    };
    try {
        run();
    } catch (const armnn::Exception&) {
        // Layers whose sizes come from data are planned during the run, and a backend may refuse those sizes.
        if (hasWholeList_) {
            throw;
        }
        LoadAgain(context);
        run();
    }

    for (size_t port = 0; port < results_.size(); ++port) {
        host::Tensor& tensor = context.tensors[part_.outputs[port]];
        SizeOutput(context, tensor, results_[port].Info());
        if (tensor.data == nullptr && tensor.bytes > 0) {
            throw armnn::RuntimeException(fmt::format("the tensor '{}' has no memory", Printable(TextOf(tensor.name))));
        }
        std::copy_n(static_cast<const char*>(results_[port].Data()), tensor.bytes, static_cast<char*>(tensor.data));
    }
}

} // namespace tenon::delegate
