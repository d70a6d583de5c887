#include "ModelFile.hpp"

#include "Passes.hpp"
#include "ReadTfLite.hpp"
#include "TenonFormat.hpp"

#include <tenon/Files.hpp>
#include <tenon/Model.hpp>

namespace tenon {

Graph ReadModelFile(const std::string& path) {
    const ModelBytes bytes(path, ReadFile(path));
    if (IsTfLite(bytes)) {
        return ReadTfLite(bytes);
    }
    if (IsTenonFile(bytes)) {
        return ReadTenon(bytes);
    }
    if (bytes.Size() == 0) {
        bytes.Fail("the file is empty");
    }
    if (bytes.Has(0, "version https://git-lfs")) {
        bytes.Fail("this is a Git LFS pointer, and not the model: fetch it with 'git lfs pull'");
    }
    bytes.Fail("not a model that Tenon reads: it is neither a TFLite (.tflite) nor a Tenon (.tenon) file");
}

void ConvertModel(const std::string& source, const std::string& target) {
    Graph graph = ReadModelFile(source);
    Resolve(graph, {});
    WriteFiles({{target, WriteTenon(graph)}});
}

} // namespace tenon
