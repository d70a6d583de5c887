#include "api/Network.hpp"
#include "model/CallerChoices.hpp"
#include "model/Interpreter.hpp"
#include "model/LoadedModel.hpp"
#include "model/ModelFile.hpp"
#include "model/NamingFile.hpp"
#include "model/TiedTensors.hpp"
#include "rewrite/Passes.hpp"
#include "run/State.hpp"

#include <tenon/Model.hpp>

#include <algorithm>
#include <span>

namespace tenon {
namespace {

ModelSource SourceOfContent(const ModelBytes& bytes, const ModelOptions& options) {
    return WithOutputs(OpenModel(bytes, options.signature), options.outputs, &bytes);
}

// These two let go of the bytes before the model is loaded, so that only what the source needs of them stays.
ModelSource SourceOfFile(const std::string& path, const ModelOptions& options) {
    return SourceOfContent(ModelBytes::Open(path), options);
}
ModelSource SourceOfBytes(AlignedVector<char> bytes, const ModelOptions& options) {
    return SourceOfContent({"", std::move(bytes)}, options);
}

ModelSource SourceOfNetwork(const armnn::INetwork& network, const ModelOptions& options) {
    Graph graph = GraphOf(network);
    ResolveForGood(graph, {.allowExpandedDims = ShapeRulesOf(network).allowExpandedDims});
    return WithOutputs(SourceOf(std::move(graph)), options.outputs, nullptr);
}

void CheckCount(const char* role, size_t ports, size_t given) {
    if (given != ports) {
        throw armnn::InvalidArgumentException(
            fmt::format("the model has {} {}, but {} were given", ports, role, given));
    }
}

void CopySizedOutputs(const Plan& plan, Span<const Variables::Value> values, std::vector<Array>& arrays) {
    for (size_t port = 0; port < plan.outputs.size(); ++port) {
        if (plan.outputs[port].isSizedByRun) {
            arrays[port].Reuse(*values[port].info);
            std::copy_n(static_cast<const std::byte*>(values[port].data), arrays[port].Bytes(),
                        static_cast<std::byte*>(arrays[port].Data()));
        }
    }
}

} // namespace

/// A loaded model with one choice of sizes.
class Model::Planned {
public:
    Planned(std::shared_ptr<LoadedModel> itsModel, PartialChoice itsGiven)
        : model(std::move(itsModel)), given(std::move(itsGiven)), attempt_(model->PlanWith(given)) {
        inputs = model->sizes.Ports(attempt_.choice);
        for (size_t port = 0; attempt_.plan && port < inputs.size(); ++port) {
            inputs[port].tensor = attempt_.plan->inputs[port].tensor;
            inputs[port].info = attempt_.plan->inputs[port].info; // whose scale has been checked
        }
    }

    static std::shared_ptr<const Planned> Load(ModelSource source, const ModelOptions& options) {
        const std::string origin = source.origin;
        const auto model =
            NamingFile(origin, [&] { return std::make_shared<LoadedModel>(std::move(source), options); });
        const PartialChoice preferred = model->sizes.With(model->sizes.Stored(), options.shapes);
        const PartialChoice needed = model->sizes.With(model->sizes.StoredButDeclared(), options.shapes);
        std::shared_ptr<const Planned> planned;
        try {
            planned = std::make_shared<const Planned>(model, preferred);
        } catch (const armnn::Exception&) {
            if (needed == preferred) {
                throw;
            }
            planned = std::make_shared<const Planned>(model, needed); // a file may store 1 for what it declares free
        }
        const std::shared_ptr<const Plan>& plan = planned->attempt_.plan;
        if (plan && !options.layerBackends.empty()) {
            CheckLayerBackends(options, plan->Report(), origin);
        }
        model->FinishLoading(options.keepsContent || (plan && plan->schedule->callee));
        return planned;
    }

    const std::shared_ptr<const Plan>& OwnPlan() const {
        return attempt_.plan ? attempt_.plan : throw armnn::InvalidArgumentException(attempt_.failure);
    }

    std::vector<Array> FirstState() const { return attempt_.plan ? attempt_.plan->firstState : std::vector<Array>(); }

    /// `state` is null for a run that starts from 0.
    void Run(const std::vector<Array>& arrays, std::vector<Array>& results, const Observer* observer,
             State* state) const {
        CheckCount("inputs", inputs.size(), arrays.size());
        if (&arrays == &results) {
            throw armnn::InvalidArgumentException("the outputs can't be the vector that holds the inputs");
        }

        const std::shared_ptr<const Plan> other = OtherPlanFor(arrays);
        const Plan& plan = other ? *other : *OwnPlan();
        for (size_t port = 0; port < arrays.size(); ++port) {
            CheckFit(plan, "input", plan.inputs[port], arrays[port].Info(), arrays[port].Data());
        }
        RunToArrays(plan, results, observer, state, [&](Workspace& workspace) {
            std::ranges::transform(arrays, workspace.inputs.begin(), [](const Array& array) { return array.Data(); });
            workspace.outputsMayOverlap = false;
        });
    }

    void Run(Span<const PortBuffer> sources, std::vector<Array>& results, State* state) const {
        RunToArrays(*OwnPlan(), results, nullptr, state, [&](Workspace& workspace) { SetInputs(workspace, sources); });
    }

    void Run(Span<const PortBuffer> sources, Span<const PortBuffer> targets, State* state) const {
        const Plan& plan = *OwnPlan();
        CheckCount("outputs", plan.outputs.size(), targets.size());

        const WorkspacePool::Lease workspace = Prepared(plan);
        SetInputs(*workspace, sources);
        for (size_t port = 0; port < targets.size(); ++port) {
            if (plan.outputs[port].isSizedByRun) {
                throw armnn::InvalidArgumentException(WithOrigin(
                    plan.Origin(), fmt::format("only a run knows the shape of the output '{}': pass a vector of Arrays",
                                               Printable(plan.outputs[port].name))));
            }
            CheckFit(plan, "output", plan.outputs[port], plan.outputs[port].info, targets[port].address);
            workspace->outputs[port] = targets[port].address;
            workspace->outputMemories[port] = MemoryOf(plan, targets[port].backend);
        }
        state == nullptr ? workspace->Run(nullptr) : state->Run(*workspace, nullptr);
    }

    /// Whether the two are signatures with the same variables, as those of one file are.
    bool SharesStateWith(const Planned& other) const {
        const auto isSame = [](const ScheduledPort& left, const ScheduledPort& right) {
            return left.port.name == right.port.name && left.port.info == right.port.info;
        };
        return model->signatures.size() > 1 && model->signatures == other.model->signatures &&
               std::ranges::equal(StatePorts(), other.StatePorts(), isSame);
    }

    Ties UsualTies() const { return attempt_.plan ? tenon::UsualTies(inputs, attempt_.plan->outputs) : Ties(); }

    /// Null if there are no ties.
    std::shared_ptr<TiedTensors> Tie(const Ties& ties) const {
        return ties.empty() ? nullptr
                            : std::make_shared<TiedTensors>(model, attempt_.choice, inputs, OwnPlan()->outputs, ties);
    }

    void Run(TiedTensors& ties, const std::vector<Array>& arrays, std::vector<Array>& results, State* state) const {
        ties.Run(arrays, results, [this, state](const Plan& plan, std::vector<Array>& all, const auto& bind) {
            RunToArrays(plan, all, nullptr, state, bind);
        });
    }

    std::shared_ptr<LoadedModel> model;
    PartialChoice given;
    std::vector<Port> inputs;

private:
    std::span<const ScheduledPort> StatePorts() const {
        return std::span(OwnPlan()->schedule->inputs).subspan(inputs.size());
    }

    static void SetInputs(Workspace& workspace, Span<const PortBuffer> sources) {
        const Plan& plan = workspace.CurrentPlan();
        CheckCount("inputs", plan.inputs.size(), sources.size());
        for (size_t port = 0; port < sources.size(); ++port) {
            CheckFit(plan, "input", plan.inputs[port], plan.inputs[port].info, sources[port].address);
            workspace.inputs[port] = sources[port].address;
            workspace.inputMemories[port] = MemoryOf(plan, sources[port].backend);
        }
    }

    /// Where the graph itself depends on data, it starts again until it has a graph that holds for those.
    template <typename SetSources>
    void RunToArrays(const Plan& first, std::vector<Array>& results, const Observer* observer, State* state,
                     const SetSources& setSources) const {
        std::shared_ptr<const Plan> other;
        for (size_t knownValues = 0;;) {
            const Plan& plan = other ? *other : first;
            SizeOutputs(plan, results);
            try {
                const WorkspacePool::Lease workspace = Prepared(plan);
                setSources(*workspace);
                std::ranges::transform(results, workspace->outputs.begin(), [](Array& array) { return array.Data(); });
                workspace->takeSizedOutputs = [&plan, &results](Span<const Variables::Value> values) {
                    CopySizedOutputs(plan, values, results);
                };
                const Observer* shown = other ? nullptr : observer; // the report is that of the first
                state == nullptr ? workspace->Run(shown) : state->Run(*workspace, shown);
                return;
            } catch (const NeedsOtherProgram& need) {
                if (need.choice.size() <= std::exchange(knownValues, need.choice.size())) {
                    throw armnn::RuntimeException(
                        WithOrigin(model->origin, "the model's layers depend on values that are random"));
                }
                other = model->PlanFor(need.choice);
            }
        }
    }

    void SizeOutputs(const Plan& plan, std::vector<Array>& results) const {
        model->MakingRoom([&] {
            results.resize(plan.outputs.size());
            for (size_t port = 0; port < results.size(); ++port) {
                if (!plan.outputs[port].isSizedByRun) {
                    results[port].Reuse(plan.outputs[port].info);
                }
            }
        });
    }

    /// The plan for the arrays' shapes, or null if its own is that.
    std::shared_ptr<const Plan> OtherPlanFor(const std::vector<Array>& arrays) const {
        const auto fits = [](const Port& port, const Array& array) {
            return port.info.GetShape() == array.Info().GetShape();
        };
        if (model->sizes.Count() == 0 || (attempt_.plan && std::ranges::equal(inputs, arrays, fits))) {
            return nullptr;
        }
        static thread_local SizeChoice choice; // so that shapes that were seen before need no allocation
        choice = attempt_.choice;
        model->sizes.TakeFrom(arrays, choice);
        return model->PlanFor(choice);
    }

    WorkspacePool::Lease Prepared(const Plan& plan) const {
        return model->MakingRoom([&] {
            WorkspacePool::Lease workspace = model->Workspaces()->Borrow();
            workspace->Prepare(plan);
            return workspace;
        });
    }

    LoadedModel::Attempt attempt_;
};

Model::Model(const std::string& path, const ModelOptions& options)
    : planned_(Planned::Load(SourceOfFile(path, options), options)) {}

Model::Model(const armnn::INetwork& network, const ModelOptions& options)
    : planned_(Planned::Load(SourceOfNetwork(network, options), options)) {}

Model Model::FromBytes(const void* bytes, size_t size, const ModelOptions& options) {
    if (bytes == nullptr && size > 0) {
        throw armnn::InvalidArgumentException("the model's bytes are null");
    }
    const auto* first = static_cast<const char*>(bytes);
    return Model(Planned::Load(SourceOfBytes({first, first + size}, options), options));
}

Model Model::FromTfLiteParts(std::string_view file, std::vector<std::string_view> buffers,
                             const ModelOptions& options) {
    ModelBytes bytes("", {file.begin(), file.end()});
    bytes.Borrow(std::move(buffers));
    return Model(Planned::Load(SourceOfContent(bytes, options), options));
}

std::string Model::ToBytes() const { return planned_->model->ToBytes(); }

Model Model::WithShapes(const InputShapes& shapes) const {
    return Model(
        std::make_shared<const Planned>(planned_->model, planned_->model->sizes.With(planned_->given, shapes)));
}

Model Model::ForInputs(const std::vector<Dims>& shapes) const {
    return Model(
        std::make_shared<const Planned>(planned_->model, planned_->model->sizes.With(planned_->given, shapes)));
}

const std::vector<Port>& Model::Inputs() const { return planned_->inputs; }

const std::vector<Port>& Model::Outputs() const { return planned_->OwnPlan()->outputs; }

const ModelMetadata& Model::Metadata() const { return planned_->model->metadata; }

const std::vector<std::string>& Model::Signatures() const { return planned_->model->signatures; }

const std::string& Model::Signature() const { return planned_->model->signature; }

std::vector<std::string> Model::Files() const { return planned_->model->files; }

const NetworkReport& Model::Report() const { return planned_->OwnPlan()->Report(); }

std::vector<double> Model::Floors() const { return planned_->OwnPlan()->Floors(); }

std::vector<Array> Model::Run(const std::vector<Array>& inputs) const {
    std::vector<Array> outputs;
    Run(inputs, outputs);
    return outputs;
}

void Model::Run(const std::vector<Array>& inputs, std::vector<Array>& outputs, const Observer* observer) const {
    planned_->Run(inputs, outputs, observer, nullptr);
}

void Model::Run(Span<const PortBuffer> inputs, Span<const PortBuffer> outputs) const {
    planned_->Run(inputs, outputs, nullptr);
}

void Model::Run(Span<const PortBuffer> inputs, std::vector<Array>& outputs) const {
    planned_->Run(inputs, outputs, nullptr);
}

Session::Session(Model model) : Session(std::move(model), Ties()) {
    ties_ = model_.planned_->Tie(model_.planned_->UsualTies());
}

Session::Session(Model model, const Ties& ties)
    : model_(std::move(model)),
      state_(std::make_shared<State>(model_.planned_->FirstState())),
      ties_(model_.planned_->Tie(ties)) {}

TiedTensors* Session::OwnTies() const { return ties_ && ties_->AreOf(*model_.planned_->model) ? ties_.get() : nullptr; }

TiedTensors& Session::TiesWith(const std::string& input) const {
    if (TiedTensors* ties = OwnTies()) {
        return *ties;
    }
    throw armnn::InvalidArgumentException(
        fmt::format("the session has tied neither '{}' nor any other input", Printable(input)));
}

const std::vector<Port>& Session::Inputs() const { return OwnTies() != nullptr ? ties_->Inputs() : model_.Inputs(); }

const std::vector<Port>& Session::Outputs() const { return OwnTies() != nullptr ? ties_->Outputs() : model_.Outputs(); }

Array Session::Tied(const std::string& input) const { return TiesWith(input).Get(input); }

void Session::SetTied(const std::string& input, const Array& values) { TiesWith(input).Set(input, values); }

Session Session::For(Model resized) const {
    if (resized.planned_->model != model_.planned_->model && !resized.planned_->SharesStateWith(*model_.planned_)) {
        throw armnn::InvalidArgumentException(
            "a session can only go on with its own model, or with another signature that has the same variables");
    }
    Session session = *this;
    session.model_ = std::move(resized);
    return session;
}

std::vector<Array> Session::Run(const std::vector<Array>& inputs) {
    std::vector<Array> outputs;
    Run(inputs, outputs);
    return outputs;
}

void Session::Run(const std::vector<Array>& inputs, std::vector<Array>& outputs) {
    if (TiedTensors* ties = OwnTies(); ties != nullptr && inputs.size() != model_.Inputs().size()) {
        model_.planned_->Run(*ties, inputs, outputs, state_.get());
    } else {
        model_.planned_->Run(inputs, outputs, nullptr, state_.get());
    }
}

void Session::Run(Span<const PortBuffer> inputs, Span<const PortBuffer> outputs) {
    model_.planned_->Run(inputs, outputs, state_.get());
}

void Session::Run(Span<const PortBuffer> inputs, std::vector<Array>& outputs) {
    model_.planned_->Run(inputs, outputs, state_.get());
}

void Session::Reset() {
    state_->Reset();
    if (ties_) {
        ties_->Reset();
    }
}

std::vector<BackendStatus> ListBackends(const ModelOptions& options) {
    return Registry(options.backendPaths).Probe(BackendOptionsOf(options));
}

const char* Version() { return TENON_VERSION; }

} // namespace tenon
