#include "api/Network.hpp"
#include "model/Compile.hpp"
#include "model/ModelFile.hpp"
#include "run/State.hpp"

#include <tenon/Model.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <list>

namespace tenon {

/// What the plans of a model for different shapes have in common.
class Replanner {
public:
    Replanner(ModelSource source, const ModelOptions& options, bool allowExpandedDims)
        : source_(std::move(source)), registry_(options.backendPaths) {
        options_.preferences = options.backends;
        options_.precision = PrecisionOf(options);
        options_.backendOptions = BackendOptionsOf(options);
        options_.shapeRules.allowExpandedDims = allowExpandedDims;
        options_.whereToSeeWhy = source_.origin.empty() ? "Model::Report() says why"
                                                        : fmt::format("'tenon inspect {}' says why", source_.origin);
    }

    const ModelSource& Source() const { return source_; }

    std::shared_ptr<const Executable> Plan(const std::vector<Port>& inputs) {
        constexpr size_t kMostKept = 8;
        const std::scoped_lock lock(mutex_);
        const auto known = std::ranges::find_if(plans_, [&](const auto& plan) {
            return std::ranges::equal(plan->Report().inputs, inputs, {}, &Port::info, &Port::info);
        });
        if (known != plans_.end() || (!plans_.empty() && !source_.read)) {
            plans_.splice(plans_.begin(), plans_, known == plans_.end() ? plans_.begin() : known);
            return plans_.front();
        }
        std::vector<std::string> warnings;
        Graph graph = source_.read(inputs);
        if (std::ranges::all_of(inputs, [](const Port& input) { return input.freeAxes.empty(); })) {
            source_.read = nullptr; // and its weights with it
        }
        plans_.push_front(Compile(std::move(graph), registry_, options_, warnings));
        plans_.resize(std::min(plans_.size(), kMostKept));
        return plans_.front();
    }

private:
    ModelSource source_;
    Registry registry_;
    CompileOptions options_;
    std::mutex mutex_;
    std::list<std::shared_ptr<const Executable>> plans_; // the latest first
};

namespace {

void RunArrays(const Executable& executable, const std::vector<Array>& inputs, std::vector<Array>& outputs,
               const Observer* observer, State* state) {
    const NetworkReport& report = executable.Report();
    if (inputs.size() != report.inputs.size()) {
        throw armnn::InvalidArgumentException(
            fmt::format("the model has {} inputs, but {} were given", report.inputs.size(), inputs.size()));
    }
    if (&inputs == &outputs) {
        throw armnn::InvalidArgumentException("the outputs can't be the vector that holds the inputs");
    }
    const Executable::Lease context = executable.Borrow();
    for (size_t port = 0; port < inputs.size(); ++port) {
        executable.CheckFit("input", report.inputs[port], inputs[port].Info(), inputs[port].Data());
        context->inputs[port] = inputs[port].Data();
    }
    outputs.resize(report.outputs.size());
    for (size_t port = 0; port < outputs.size(); ++port) {
        const TensorInfo& info = report.outputs[port].info;
        if (outputs[port].Info() != info || outputs[port].Bytes() != info.GetNumBytes()) {
            outputs[port] = Array(info);
        }
        context->outputs[port] = outputs[port].Data();
    }
    state == nullptr ? context->Run(observer) : state->Run(*context, observer);
}

void RunBuffers(const Executable& executable, Span<const PortBuffer> inputs, Span<const PortBuffer> outputs,
                State* state) {
    const NetworkReport& report = executable.Report();
    if (inputs.size() != report.inputs.size() || outputs.size() != report.outputs.size()) {
        throw armnn::InvalidArgumentException(
            fmt::format("the model has {} inputs and {} outputs, but {} and {} were given", report.inputs.size(),
                        report.outputs.size(), inputs.size(), outputs.size()));
    }
    const Executable::Lease context = executable.Borrow();
    for (size_t port = 0; port < inputs.size(); ++port) {
        executable.CheckFit("input", report.inputs[port], report.inputs[port].info, inputs[port].address);
        context->inputs[port] = inputs[port].address;
        context->inputMemories[port] = executable.MemoryOf(inputs[port].backend);
    }
    for (size_t port = 0; port < outputs.size(); ++port) {
        executable.CheckFit("output", report.outputs[port], report.outputs[port].info, outputs[port].address);
        context->outputs[port] = outputs[port].address;
        context->outputMemories[port] = executable.MemoryOf(outputs[port].backend);
    }
    state == nullptr ? context->Run(nullptr) : state->Run(*context, nullptr);
}

} // namespace

/// A model at one choice of shapes.
class Model::Planned {
public:
    Planned(std::shared_ptr<Replanner> itsPlanner, InputShapes itsShapes)
        : planner(std::move(itsPlanner)),
          shapes(std::move(itsShapes)),
          inputs(tenon::WithShapes(planner->Source(), planner->Source().inputs, shapes)) {
        // A batch of 1 always makes sense, but an image of 1 pixel may not.
        const bool isSettled = std::ranges::all_of(inputs, [&](const Port& input) {
            const bool isGiven =
                std::ranges::any_of(shapes, [&](const auto& shape) { return input.IsNamed(shape.first); });
            return isGiven || input.freeAxes.empty() || (input.freeAxes == Dims{0} && planner->Source().hasUsableSizes);
        });
        if (!isSettled) {
            return;
        }
        std::vector<Port> planned = Loaded().Report().inputs;
        for (size_t port = 0; port < inputs.size(); ++port) {
            planned[port].freeAxes = inputs[port].freeAxes;
        }
        inputs = std::move(planned);
    }

    const Executable& Loaded() const {
        if (!isLoaded_.load(std::memory_order_acquire)) {
            const std::scoped_lock lock(mutex_);
            RequireShapes(planner->Source(), shapes);
            if (!loaded_) {
                loaded_ = planner->Plan(inputs);
            }
            isLoaded_.store(true, std::memory_order_release);
        }
        return *loaded_;
    }

    /// The plan for the arrays' shapes, or null if this one is it. Shapes that no plan takes are left to the run's
    /// check.
    std::shared_ptr<const Executable> OtherPlanFor(const std::vector<Array>& arrays) const {
        const auto fits = [](const Port& port, const Array& array) {
            return port.freeAxes.empty() || port.info.GetShape() == array.Info().GetShape();
        };
        if (arrays.size() != inputs.size() || (isLoaded_ && std::ranges::equal(inputs, arrays, fits))) {
            return nullptr;
        }
        std::vector<Port> wanted = inputs;
        for (size_t port = 0; port < arrays.size(); ++port) {
            if (wanted[port].Allows(DimsOf(arrays[port].Info()))) {
                wanted[port].info.SetShape(arrays[port].Info().GetShape());
            }
        }
        return planner->Plan(wanted);
    }

    std::shared_ptr<Replanner> planner;
    InputShapes shapes;
    std::vector<Port> inputs;

private:
    mutable std::mutex mutex_;
    mutable std::atomic<bool> isLoaded_ = false;
    mutable std::shared_ptr<const Executable> loaded_;
};

Model::Model(const std::string& path, const ModelOptions& options)
    : planned_(std::make_shared<const Planned>(std::make_shared<Replanner>(OpenModelFile(path), options, false),
                                               options.shapes)) {}

Model::Model(const armnn::INetwork& network, const ModelOptions& options)
    : planned_(std::make_shared<const Planned>(
          std::make_shared<Replanner>(SourceOf(GraphOf(network)), options, ShapeRulesOf(network).allowExpandedDims),
          options.shapes)) {}

Model Model::WithShapes(const InputShapes& shapes) const {
    InputShapes all = shapes;
    for (const auto& [name, dims] : planned_->shapes) {
        const Port& port = FindPort(Inputs(), name, "input");
        if (std::ranges::none_of(shapes, [&](const auto& shape) { return port.IsNamed(shape.first); })) {
            all.emplace(name, dims);
        }
    }
    return Model(std::make_shared<const Planned>(planned_->planner, std::move(all)));
}

const std::vector<Port>& Model::Inputs() const { return planned_->inputs; }

const ModelMetadata& Model::Metadata() const { return planned_->planner->Source().metadata; }

std::vector<std::string> Model::Files() const { return planned_->planner->Source().Files(); }

const NetworkReport& Model::Report() const { return planned_->Loaded().Report(); }

std::vector<double> Model::Floors() const { return planned_->Loaded().Floors(); }

std::vector<Array> Model::Run(const std::vector<Array>& inputs) const {
    std::vector<Array> outputs;
    Run(inputs, outputs);
    return outputs;
}

void Model::Run(const std::vector<Array>& inputs, std::vector<Array>& outputs, const Observer* observer) const {
    const std::shared_ptr<const Executable> other = planned_->OtherPlanFor(inputs);
    RunArrays(other ? *other : planned_->Loaded(), inputs, outputs, observer, nullptr);
}

void Model::Run(Span<const PortBuffer> inputs, Span<const PortBuffer> outputs) const {
    RunBuffers(planned_->Loaded(), inputs, outputs, nullptr);
}

Session::Session(Model model) : model_(std::move(model)), state_(std::make_shared<State>(model_.Report())) {}

std::vector<Array> Session::Run(const std::vector<Array>& inputs) {
    std::vector<Array> outputs;
    Run(inputs, outputs);
    return outputs;
}

void Session::Run(const std::vector<Array>& inputs, std::vector<Array>& outputs) {
    RunArrays(model_.planned_->Loaded(), inputs, outputs, nullptr, state_.get());
}

void Session::Run(Span<const PortBuffer> inputs, Span<const PortBuffer> outputs) {
    RunBuffers(model_.planned_->Loaded(), inputs, outputs, state_.get());
}

void Session::Reset() { state_->Reset(); }

std::vector<BackendStatus> ListBackends(const ModelOptions& options) {
    return Registry(options.backendPaths).Probe(BackendOptionsOf(options));
}

const char* Version() { return TENON_VERSION; }

} // namespace tenon
