#include "LoopModel.hpp"

#include "TfLiteWriter.hpp"

namespace test {
namespace {

template <typename Options>
Options& SetOptions(tflite::OperatorT& op) {
    op.options.Set(Options());
    return *static_cast<Options*>(op.options.value);
}

class LoopWriter : public TfLiteWriter {
public:
    std::vector<uint8_t> Write() {
        const int count = New({}, DataType::Signed32, "count");
        const int x = New({2}, DataType::Float32, "x");
        const int first = AddSubgraph([&] { Operator(kAssign, {Handle(), Constant(Floats({1}, {10}))}, {}); });
        SetOptions<tflite::CallOnceOptionsT>(Operator(kCallOnce, {}, {})).subgraph = first;
        const int runs = New({1}, DataType::Float32, "runs");
        Operator(kAdd, {Apply(kRead, {Handle()}), Constant(Floats({1}, {1}))}, {runs});
        Operator(kAssign, {Handle(), runs}, {});

        const int repeated = New({2}, DataType::Float32, "repeated");
        const std::vector<int> results = {New({}, DataType::Signed32), New({}, DataType::Signed32), New({2}), repeated};
        auto& loop = SetOptions<tflite::WhileOptionsT>(Operator(kWhile, {Number(0), count, x, x}, results));
        loop.cond_subgraph = AddSubgraph([&] { WriteCondition(); });
        loop.body_subgraph = AddSubgraph([&] { WriteBody(); });
        return Finish({count, x}, {repeated, runs});
    }

private:
    static constexpr int kAdd = 0, kConcatenation = 2, kLess = 58, kNeg = 59, kEqual = 71, kFloorMod = 95, kIf = 118,
                         kWhile = 119, kCallOnce = 129, kHandle = 142, kRead = 143, kAssign = 144;

    int New(const tenon::Dims& dims, DataType type = DataType::Float32, const std::string& name = "inner") {
        return Tensor(name, {tenon::ShapeOf(dims), type});
    }
    int Number(int value) { return Constant(Stored({tenon::ShapeOf({}), DataType::Signed32}, {value})); }

    int Apply(int code, std::vector<int> inputs, DataType type = DataType::Float32) {
        return Operator(code, std::move(inputs), {New({1}, type)}).outputs[0];
    }

    int Handle() {
        const int handle = New({});
        SetOptions<tflite::VarHandleOptionsT>(Operator(kHandle, {}, {handle})).name = "runs";
        return handle;
    }

    /// The turn, the count, x, and what has been repeated.
    std::vector<int> LoopInputs() {
        return Graph().inputs = {New({}, DataType::Signed32), New({}, DataType::Signed32), New({2}), New({2})};
    }

    void WriteCondition() {
        const std::vector<int> inputs = LoopInputs();
        Graph().outputs = {Apply(kLess, {inputs[0], inputs[1]}, DataType::Boolean)};
    }

    void WriteBody() {
        const std::vector<int> inputs = LoopInputs();
        const int negating = AddSubgraph([&] { Graph().outputs = {Apply(kNeg, Graph().inputs = {New({2})})}; });
        const int keeping = AddSubgraph([&] { Graph().outputs = Graph().inputs = {New({2})}; });
        const int remainder = Apply(kFloorMod, {inputs[0], Number(2)}, DataType::Signed32);
        const int isEven = Apply(kEqual, {remainder, Number(0)}, DataType::Boolean);
        const int next = New({2});
        auto& branches = SetOptions<tflite::IfOptionsT>(Operator(kIf, {isEven, inputs[2]}, {next}));
        branches.then_subgraph = negating;
        branches.else_subgraph = keeping;
        Graph().outputs = {Apply(kAdd, {inputs[0], Number(1)}, DataType::Signed32), inputs[1], inputs[2],
                           Apply(kConcatenation, {inputs[3], next})};
    }
};

} // namespace

std::vector<uint8_t> LoopModelBytes() { return LoopWriter().Write(); }

Model LoadLoopModel(const tenon::ModelOptions& options) {
    const std::vector<uint8_t> bytes = LoopModelBytes();
    return Model::FromBytes(bytes.data(), bytes.size(), options);
}

std::vector<Array> LoopInputs(int count) {
    return {Stored({tenon::ShapeOf({}), DataType::Signed32}, {count}), Floats({2}, {1, 2})};
}

Array Repeated(int count) {
    std::vector<float> values;
    for (int copy = 0; copy <= count; ++copy) {
        const float sign = copy % 2 == 0 ? 1 : -1;
        values.insert(values.end(), {sign, 2 * sign});
    }
    return Floats({static_cast<unsigned int>(values.size())}, values);
}

} // namespace test
