#include "model/TiedTensors.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>

namespace tenon {
namespace {

bool CanBeTied(const Port& output, const Port& input) {
    return output.info.IsTypeSpaceMatch(input.info) && RankOf(output.info) == RankOf(input.info);
}

size_t PlaceOfPort(const std::vector<Port>& ports, const std::string& name, const char* role,
                   const std::string& origin) {
    try {
        return static_cast<size_t>(&FindPort(ports, name, role) - ports.data());
    } catch (const armnn::ParseException& error) {
        throw armnn::InvalidArgumentException(WithOrigin(origin, error.what()));
    }
}

std::vector<TiedPorts> PortsOfTies(const Ties& ties, const std::vector<Port>& inputs, const std::vector<Port>& outputs,
                                   const std::string& origin) {
    std::vector<TiedPorts> all;
    for (const auto& [outputName, inputName] : ties) {
        const TiedPorts ports{.output = PlaceOfPort(outputs, outputName, "output", origin),
                              .input = PlaceOfPort(inputs, inputName, "input", origin)};
        const bool isTaken = std::ranges::any_of(
            all, [&](TiedPorts earlier) { return earlier.input == ports.input || earlier.output == ports.output; });
        if (isTaken || !CanBeTied(outputs[ports.output], inputs[ports.input])) {
            const std::string fault = isTaken ? "one of them is tied already"
                                              : fmt::format("they are {} and {}", ToString(outputs[ports.output]),
                                                            ToString(inputs[ports.input]));
            throw armnn::InvalidArgumentException(
                WithOrigin(origin, fmt::format("the output '{}' can't be tied to the input '{}': {}",
                                               Printable(outputName), Printable(inputName), fault)));
        }
        all.push_back(ports);
    }
    return all;
}

/// optimum's merged decoders give the encoder's keys and values once, and from then on a batch of none.
bool StandsForUnchanged(const Array& output, const Array& input) {
    const armnn::TensorShape& shape = output.Info().GetShape();
    return shape.GetNumDimensions() == 4 && shape[0] == 0 && input.Count() > 0;
}

/// Lists the ports that no tie has as this member, and their places.
void ListFree(const std::vector<Port>& ports, const std::vector<TiedPorts>& ties, size_t TiedPorts::* member,
              std::vector<Port>& free, std::vector<size_t>& places) {
    for (size_t place = 0; place < ports.size(); ++place) {
        if (std::ranges::count(ties, place, member) == 0) {
            free.push_back(ports[place]);
            places.push_back(place);
        }
    }
}

} // namespace

Ties UsualTies(const std::vector<Port>& inputs, const std::vector<Port>& outputs) {
    Ties ties;
    for (const Port& input : inputs) {
        const std::string& name = input.alias.empty() ? input.name : input.alias;
        for (const std::string_view word : {"past_key_values", "past"}) {
            const size_t place = name.find(word);
            const std::string present =
                place == std::string::npos ? "" : std::string(name).replace(place, word.size(), "present");
            const auto output = std::ranges::find_if(outputs, [&](const Port& port) { return port.IsNamed(present); });
            if (!present.empty() && output != outputs.end() && CanBeTied(*output, input)) {
                ties.emplace(present, name);
                break;
            }
        }
    }
    return ties;
}

TiedTensors::TiedTensors(std::shared_ptr<LoadedModel> model, SizeChoice choice, std::vector<Port> inputs,
                         const std::vector<Port>& outputs, const Ties& ties)
    : model_(std::move(model)),
      firstChoice_(std::move(choice)),
      inputs_(std::move(inputs)),
      outputCount_(outputs.size()),
      shapes_(inputs_.size()) {
    const std::vector<TiedPorts> tied = PortsOfTies(ties, inputs_, outputs, model_->origin);
    ListFree(inputs_, tied, &TiedPorts::input, freeInputs_, freeInputPlaces_);
    ListFree(outputs, tied, &TiedPorts::output, freeOutputs_, freeOutputPlaces_);
    GrowingPlans* growing = model_->GrowingPlansFor(tied);
    for (const TiedPorts ports : tied) {
        Tensor tensor{ports};
        if (growing != nullptr) {
            const auto growth = std::ranges::find(growing->growths, ports, &Growth::ports);
            tensor.growth = growth == growing->growths.end() ? nullptr : &*growth;
            tensor.growingAxes = growing->growingAxes[tensors_.size()];
        }
        // Of an encoder's past, or behind a sliding window, no formula shows that it starts empty. It has its tokens
        // where attention does.
        const Port& input = inputs_[ports.input];
        const size_t tokenAxis = RankOf(input.info) - 2;
        if (tensor.growingAxes.empty() && input.name.find("past") != std::string::npos &&
            std::ranges::count(input.freeAxes, tokenAxis) > 0 && RankOf(input.info) >= 4) {
            tensor.growingAxes = {tokenAxis};
        }
        tensors_.push_back(std::move(tensor));
    }
    plans_ = growing != nullptr && growing->graph ? growing : nullptr;
}

TiedTensors::Tensor& TiedTensors::Named(const std::string& input) {
    const size_t place = PlaceOfPort(inputs_, input, "input", model_->origin);
    const auto tensor = std::ranges::find(tensors_, place, [](const Tensor& one) { return one.ports.input; });
    if (tensor == tensors_.end()) {
        throw armnn::InvalidArgumentException(
            WithOrigin(model_->origin, fmt::format("the input '{}' is not tied", Printable(input))));
    }
    return *tensor;
}

void TiedTensors::Assign(Tensor& tensor, Array values) {
    tensor.values = std::move(values);
    tensor.isInCache = false;
    mirrors_.NoteChange(tensor.ports.input);
}

Array TiedTensors::ValuesOf(const Tensor& tensor) const {
    return tensor.isInCache ? tensor.cache.ToArray(inputs_[tensor.ports.input].info.GetDataType()) : tensor.values;
}

Array TiedTensors::FirstValues(const Tensor& tensor, const SizeChoice& choice) const {
    const Port& port = inputs_[tensor.ports.input];
    Dims dims = model_->sizes.Shapes(Sizes(choice.begin(), choice.end()))[tensor.ports.input].Numbers();
    for (const size_t axis : tensor.growingAxes) {
        dims[axis] = 0;
    }
    TensorInfo info = port.info;
    info.SetShape(ShapeOf(dims));
    return Array::FromReals(info, AlignedVector<float>(ElementCount(dims)));
}

Array TiedTensors::Get(const std::string& input) {
    const std::scoped_lock turn(turn_);
    const Tensor& tensor = Named(input);
    return tensor.isSet ? ValuesOf(tensor) : FirstValues(tensor, firstChoice_);
}

void TiedTensors::Set(const std::string& input, const Array& values) {
    const std::scoped_lock turn(turn_);
    Tensor& tensor = Named(input);
    const Port& port = inputs_[tensor.ports.input];
    if (PlainType(values.Info().GetDataType()) != PlainType(port.info.GetDataType()) ||
        !port.Allows(DimsOf(values.Info()))) {
        throw armnn::InvalidArgumentException(
            WithOrigin(model_->origin, fmt::format("the input '{}' must be {}, but {} was given", Printable(input),
                                                   ToString(port), ToString(values.Info()))));
    }
    TensorInfo info = port.info;
    info.SetShape(values.Info().GetShape());
    Assign(tensor, Array::FromBytes(info, values.Data(), values.Bytes()));
    tensor.isSet = true;
}

void TiedTensors::Reset() {
    const std::scoped_lock turn(turn_);
    for (Tensor& tensor : tensors_) {
        tensor.isSet = false;
    }
}

bool TiedTensors::GrowsInPlace(const std::vector<Array>& inputs) const {
    if (plans_ == nullptr || !plans_->flag) {
        return plans_ != nullptr;
    }
    const auto place = std::ranges::find(freeInputPlaces_, plans_->flag->input);
    if (place == freeInputPlaces_.end()) {
        return false;
    }
    const Array& flag = inputs[static_cast<size_t>(place - freeInputPlaces_.begin())];
    return flag.Bytes() == 1 && (*static_cast<const uint8_t*>(flag.Data()) != 0) == plans_->flag->value;
}

std::shared_ptr<const Plan> TiedTensors::PlanFor(const std::vector<Array>& inputs, bool growsInPlace) {
    const auto takeSizes = [&] { model_->sizes.TakeFrom(shapes_, choice_); };
    for (size_t index = 0; index < inputs.size(); ++index) {
        shapes_[freeInputPlaces_[index]] = &inputs[index].Info().GetShape();
    }
    for (const Tensor& tensor : tensors_) {
        shapes_[tensor.ports.input] = tensor.isSet ? &tensor.Shape() : nullptr;
    }
    choice_ = firstChoice_;
    takeSizes();

    if (!std::ranges::all_of(tensors_, &Tensor::isSet)) {
        for (Tensor& tensor : tensors_) {
            if (!tensor.isSet) {
                Assign(tensor, FirstValues(tensor, choice_));
                shapes_[tensor.ports.input] = &tensor.Shape();
            }
        }
        takeSizes();
    }
    return model_->PlanFor(choice_, false, growsInPlace ? plans_ : nullptr);
}

void TiedTensors::ArrangeTensors(bool growsInPlace) {
    for (Tensor& tensor : tensors_) {
        if (tensor.growth == nullptr || tensor.isInCache == growsInPlace) {
            continue;
        }
        if (growsInPlace) {
            tensor.cache.Assign(tensor.values, tensor.growth->axis, tensor.growth->type);
            Assign(tensor, {});
            tensor.isInCache = true;
        } else {
            Assign(tensor, ValuesOf(tensor));
        }
    }
}

void TiedTensors::Bind(Workspace& workspace, const std::vector<Array>& inputs) {
    const Plan& plan = workspace.CurrentPlan();
    const auto bind = [&](size_t port, const Array& array) {
        CheckFit(plan, "input", plan.inputs[port], array.Info(), array.Data());
        workspace.inputs[port] = array.Data();
    };
    for (size_t index = 0; index < inputs.size(); ++index) {
        bind(freeInputPlaces_[index], inputs[index]);
    }
    for (Tensor& tensor : tensors_) {
        const size_t port = tensor.ports.input;
        if (!tensor.isInCache) {
            bind(port, tensor.values);
            if (tensor.isUnchanged) {
                const Span<const std::byte> bytes(static_cast<const std::byte*>(tensor.values.Data()),
                                                  tensor.values.Bytes());
                workspace.inputMirrors[port] = mirrors_.Update(*plan.schedule, port, bytes);
            }
            continue;
        }
        tensor.cache.Reserve(static_cast<size_t>(plan.values(tensor.growth->length)));
        const Span<const std::byte> bytes = tensor.cache.Bytes();
        if (bytes.size() != plan.inputs[port].info.GetNumBytes()) {
            throw armnn::InvalidArgumentException(WithOrigin(
                plan.Origin(), fmt::format("the tied input '{}' is {}, which doesn't suit the other inputs",
                                           Printable(inputs_[port].name), ToString(DimsOf(tensor.Shape())))));
        }
        workspace.inputs[port] = bytes.data();
        workspace.inputMirrors[port] = mirrors_.Update(*plan.schedule, port, bytes);
    }
    mirrors_.Wait(*plan.schedule);
}

void TiedTensors::SwapOutputs(std::vector<Array>& outputs) {
    for (size_t index = 0; index < outputs.size(); ++index) {
        std::swap(outputs[index], results_[freeOutputPlaces_[index]]);
    }
}

Span<const int32_t> TiedTensors::StartsOf(const Growth& growth) const {
    return growth.starts ? results_[outputCount_ + *growth.starts].As<int32_t>() : Span<const int32_t>();
}

void TiedTensors::TakeResults(const Plan& plan) {
    const auto lengthOf = [&](const Growth& growth) { return static_cast<size_t>(plan.values(growth.length)); };
    for (const Tensor& tensor : tensors_) {
        if (tensor.isInCache) {
            const size_t count = results_[tensor.ports.output].Info().GetShape()[0];
            GrowingTensor::CheckStarts(StartsOf(*tensor.growth), count, lengthOf(*tensor.growth));
        }
    }
    for (Tensor& tensor : tensors_) {
        Array& result = results_[tensor.ports.output];
        tensor.isUnchanged = !tensor.isInCache && StandsForUnchanged(result, tensor.values);
        if (tensor.isInCache) {
            const ChangedBytes changed =
                tensor.cache.Update(result, StartsOf(*tensor.growth), lengthOf(*tensor.growth));
            mirrors_.NoteChange(tensor.ports.input, changed);
        } else if (!tensor.isUnchanged) {
            std::swap(tensor.values, result);
            mirrors_.NoteChange(tensor.ports.input);
        }
        tensor.isSet = true;
    }
}

void TiedTensors::Run(const std::vector<Array>& inputs, std::vector<Array>& outputs, const Runner& run) {
    if (inputs.size() != freeInputs_.size()) {
        throw armnn::InvalidArgumentException(fmt::format(
            "the session has {} inputs that are not tied, but {} were given", freeInputs_.size(), inputs.size()));
    }
    if (&inputs == &outputs) {
        throw armnn::InvalidArgumentException("the outputs can't be the vector that holds the inputs");
    }
    const std::scoped_lock turn(turn_);
    const bool growsInPlace = GrowsInPlace(inputs);
    const std::shared_ptr<const Plan> plan = PlanFor(inputs, growsInPlace);
    ArrangeTensors(growsInPlace);
    outputs.resize(freeOutputs_.size());
    results_.resize(plan->outputs.size());

    SwapOutputs(outputs); // so that the caller's memory is used again
    run(*plan, results_, [this, &inputs](Workspace& workspace) { Bind(workspace, inputs); });
    TakeResults(*plan);
    SwapOutputs(outputs);
}

} // namespace tenon
