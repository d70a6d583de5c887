#include "Compile.hpp"
#include "Executable.hpp"
#include "ModelFile.hpp"
#include "Network.hpp"

#include <tenon/Model.hpp>

#include <fmt/core.h>

namespace tenon {
namespace {

std::shared_ptr<const Executable> CompileModel(Graph graph, const ModelOptions& options, bool allowExpandedDims) {
    CompileOptions compile;
    compile.preferences = options.backends;
    compile.reduceFp32ToFp16 = options.reduceFp32ToFp16;
    compile.backendOptions = BackendOptionsOf(options);
    compile.shapeRules.allowExpandedDims = allowExpandedDims;
    compile.whereToSeeWhy =
        graph.origin.empty() ? "Model::Report() says why" : fmt::format("'tenon inspect {}' says why", graph.origin);
    std::vector<std::string> warnings;
    return Compile(std::move(graph), Registry(options.backendPaths), compile, warnings);
}

} // namespace

Model::Model(const std::string& path, const ModelOptions& options)
    : loaded_(CompileModel(ReadModelFile(path), options, false)) {}

Model::Model(const armnn::INetwork& network, const ModelOptions& options)
    : loaded_(CompileModel(GraphOf(network), options, ShapeRulesOf(network).allowExpandedDims)) {}

const NetworkReport& Model::Report() const { return loaded_->Report(); }

std::vector<Array> Model::Run(const std::vector<Array>& inputs) const {
    std::vector<Array> outputs;
    Run(inputs, outputs);
    return outputs;
}

void Model::Run(const std::vector<Array>& inputs, std::vector<Array>& outputs, const Observer* observer) const {
    if (inputs.size() != Inputs().size()) {
        throw armnn::InvalidArgumentException(
            fmt::format("the model has {} inputs, but {} were given", Inputs().size(), inputs.size()));
    }
    if (&inputs == &outputs) {
        throw armnn::InvalidArgumentException("the outputs can't be the vector that holds the inputs");
    }
    const Executable::Lease context = loaded_->Borrow();
    for (size_t port = 0; port < inputs.size(); ++port) {
        loaded_->CheckFit("input", Inputs()[port], inputs[port].Info(), inputs[port].Data());
        context->inputs[port] = inputs[port].Data();
    }
    outputs.resize(Outputs().size());
    for (size_t port = 0; port < outputs.size(); ++port) {
        const TensorInfo& info = Outputs()[port].info;
        if (outputs[port].Info() != info || outputs[port].Bytes() != info.GetNumBytes()) {
            outputs[port] = Array(info);
        }
        context->outputs[port] = outputs[port].Data();
    }
    context->Run(observer);
}

void Model::Run(Span<const PortBuffer> inputs, Span<const PortBuffer> outputs) const {
    if (inputs.size() != Inputs().size() || outputs.size() != Outputs().size()) {
        throw armnn::InvalidArgumentException(
            fmt::format("the model has {} inputs and {} outputs, but {} and {} were given", Inputs().size(),
                        Outputs().size(), inputs.size(), outputs.size()));
    }
    const Executable::Lease context = loaded_->Borrow();
    for (size_t port = 0; port < inputs.size(); ++port) {
        loaded_->CheckFit("input", Inputs()[port], Inputs()[port].info, inputs[port].address);
        context->inputs[port] = inputs[port].address;
        context->inputMemories[port] = loaded_->MemoryOf(inputs[port].backend);
    }
    for (size_t port = 0; port < outputs.size(); ++port) {
        loaded_->CheckFit("output", Outputs()[port], Outputs()[port].info, outputs[port].address);
        context->outputs[port] = outputs[port].address;
        context->outputMemories[port] = loaded_->MemoryOf(outputs[port].backend);
    }
    context->Run(nullptr);
}

std::vector<BackendStatus> ListBackends(const ModelOptions& options) {
    return Registry(options.backendPaths).Probe(BackendOptionsOf(options));
}

const char* Version() { return TENON_VERSION; }

} // namespace tenon
