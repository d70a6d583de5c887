#include "cl/tuning/WarpgroupTrial.hpp"

#include "cl/device/Launcher.hpp"
#include "cl/layers/ClJobs.hpp"

#include <armnn/Logging.hpp>

#include <algorithm>

namespace tenon::opencl {
namespace {

/// Deep enough for the kernel to go round its ring of stages several times.
constexpr size_t kTrialRows = 128;
constexpr size_t kTrialDepth = 1024;
constexpr size_t kTrialColumns = 64;

/// The factors are small whole numbers, so TF32 loses nothing. They repeat, so there are few sums to work out.
constexpr size_t kRowPeriod = 5;
constexpr size_t kColumnPeriod = 7;

float TrialInput(size_t row, size_t depth) { return static_cast<float>((row + depth * depth / 3) % kRowPeriod); }
float TrialWeight(size_t depth, size_t column) {
    return static_cast<float>((column + depth * depth / 2) % kColumnPeriod);
}

template <typename Element>
std::vector<float> MatrixOf(size_t rows, size_t columns, Element element) {
    std::vector<float> matrix(rows * columns);
    for (size_t index = 0; index < matrix.size(); ++index) {
        matrix[index] = element(index / columns, index % columns);
    }
    return matrix;
}

std::vector<float> TrialSums() {
    const std::vector<float> sums = MatrixOf(kRowPeriod, kColumnPeriod, [](size_t row, size_t column) {
        float sum = 0;
        for (size_t depth = 0; depth < kTrialDepth; ++depth) {
            sum += TrialInput(row, depth) * TrialWeight(depth, column);
        }
        return sum;
    });
    return MatrixOf(kTrialRows, kTrialColumns, [&](size_t row, size_t column) {
        return sums[row % kRowPeriod * kColumnPeriod + column % kColumnPeriod];
    });
}

Job TrialJob(const std::shared_ptr<const Gpu>& gpu) {
    const auto matrix = [](TensorId id, size_t rows, size_t columns) {
        return Operand{.id = id, .info = {ShapeOf({rows, columns}), DataType::Float32}};
    };
    Layer dense{.type = LayerType::FullyConnected,
                .descriptor = std::make_shared<armnn::FullyConnectedDescriptor>(),
                .inputs = {matrix(0, kTrialRows, kTrialDepth), matrix(1, kTrialDepth, kTrialColumns)},
                .outputs = {matrix(2, kTrialRows, kTrialColumns)},
                .precision = Precision::Fast};
    const auto weights = std::make_shared<std::vector<float>>(MatrixOf(kTrialDepth, kTrialColumns, TrialWeight));
    dense.inputs[1].constant = {weights, weights->data()};
    return WriteJob({.gpu = gpu, .precision = Precision::Fast}, Alone(dense));
}

/// Its work-items, and a measure of its local memory.
std::pair<size_t, size_t> DemandsOf(const WorkSize& size) {
    const size_t lines = size.at("COLUMNS") + 64 * size.at("WARPGROUPS");
    return {GroupSizeOf(size), size.at("SLICES") * size.at("STAGES") * size.at("TURNS") * lines};
}

/// Throws RuntimeException or cl::Error.
void TryWarpgroups(const std::shared_ptr<const Gpu>& gpu) {
    const Job job = TrialJob(gpu);
    KernelRequest request = RequestFor(*gpu, job);
    std::erase_if(request.choices, std::not_fn(UsesWarpgroups));
    std::ranges::sort(request.choices, std::greater(), DemandsOf);
    ProgramCache cache;
    const Launcher launcher(*gpu, WeightStore(), job, Build(*gpu, cache, {&request, 1}));

    std::vector<float> inputs = MatrixOf(kTrialRows, kTrialDepth, TrialInput);
    std::vector<float> sums(kTrialRows * kTrialColumns);
    const cl::Buffer input(gpu->context, CL_MEM_COPY_HOST_PTR, std::span(inputs).size_bytes(), inputs.data());
    const cl::Buffer output(gpu->context, CL_MEM_COPY_HOST_PTR, std::span(sums).size_bytes(), sums.data());
    const std::vector<const void*> sources = {input()};
    const std::vector<void*> targets = {output()};
    Stream stream(*gpu, gpu->timedQueue);
    launcher.Enqueue(stream, {sources, targets, AsBuffer});
    stream.Queue().enqueueReadBuffer(output, CL_TRUE, 0, std::span(sums).size_bytes(), sums.data());
    if (sums != TrialSums()) {
        throw armnn::RuntimeException("a trial of them gives wrong sums");
    }
}

} // namespace

bool WarpgroupsWork(const std::shared_ptr<const Gpu>& gpu) {
    std::call_once(gpu->warpgroupsTried, [&] {
        try {
            WithErrorNames([&] { TryWarpgroups(gpu); });
            gpu->warpgroupsWork = true;
        } catch (const armnn::Exception& error) {
            WarnOfWarpgroups(error);
        }
    });
    return gpu->warpgroupsWork;
}

} // namespace tenon::opencl
