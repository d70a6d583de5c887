#include "ArmnnFile.hpp"

#include "Net.hpp"

#include <flatbuffers/flatbuffers.h>

#include <map>
#include <variant>

namespace test {
namespace {

class ArmnnWriter {
public:
    using Offset = flatbuffers::Offset<void>;
    struct Connection {
        uint32_t layer;
        uint32_t slot;
    };
    using Field = std::variant<uint8_t, uint32_t, float, Offset, Connection>;

    Offset Table(const std::map<flatbuffers::voffset_t, Field>& fields) {
        const flatbuffers::uoffset_t start = builder_.StartTable();
        for (const auto& [number, field] : fields) {
            std::visit(
                [&, place = flatbuffers::FieldIndexToOffset(number)]<typename T>(const T& value) {
                    if constexpr (std::is_same_v<T, Offset>) {
                        builder_.AddOffset(place, value);
                    } else if constexpr (std::is_same_v<T, Connection>) {
                        builder_.AddStruct(place, &value);
                    } else {
                        builder_.AddElement(place, value);
                    }
                },
                field);
        }
        return builder_.EndTable(start);
    }

    template <typename T>
    Offset List(const std::vector<T>& values) {
        return builder_.CreateVector(values).Union();
    }

    Offset Info(const std::vector<uint32_t>& sizes) { return Table({{0, List(sizes)}, {1, uint8_t{1}}}); }

    /// Layers are numbered from 10, since their indices need not be their places.
    Offset Base(const std::vector<uint32_t>& sources, const std::vector<uint32_t>& output) {
        std::vector<Offset> inputs;
        inputs.reserve(sources.size());
        for (const uint32_t source : sources) {
            inputs.push_back(Table({{0, static_cast<uint32_t>(inputs.size())}, {1, Connection{source, 0}}}));
        }
        return Table({{0, static_cast<uint32_t>(10 + layers_.size())},
                      {3, List(inputs)},
                      {4, List(output.empty() ? std::vector<Offset>() : std::vector{Table({{1, Info(output)}})})}});
    }

    void Layer(uint8_t kind, const std::map<flatbuffers::voffset_t, Field>& fields) {
        layers_.push_back(Table({{0, kind}, {1, Table(fields)}}));
    }

    std::vector<uint8_t> Finish() {
        builder_.Finish(Table({{0, List(layers_)}, {3, Table({{0, 1U}, {1, 1U}, {2, 1U}})}}));
        return AsSeed(".armnn", {builder_.GetBufferPointer(), builder_.GetBufferPointer() + builder_.GetSize()});
    }

private:
    flatbuffers::FlatBufferBuilder builder_;
    std::vector<Offset> layers_;
};

} // namespace

std::vector<uint8_t> ArmnnFile(uint8_t lastKind) {
    ArmnnWriter w;
    w.Layer(9, {{0, w.Table({{0, w.Base({}, {1, 1, 2, 2})}})}});
    w.Layer(
        5,
        {{0, w.Base({}, {1, 1, 2, 2})},
         {1, w.Table({{0, w.Info({1, 1, 2, 2})}, {1, uint8_t{3}}, {2, w.Table({{0, w.List<float>({1, 2, 3, 4})}})}})}});
    w.Layer(7, {{0, w.Base({10, 11}, {1, 1, 1, 2})}, {1, w.Table({{4, 1U}, {5, 1U}, {9, uint8_t{0}}})}});
    w.Layer(70, {{0, w.Base({12, 12}, {1, 1, 1, 2})}, {1, w.Table({{0, uint8_t{4}}})}});
    w.Layer(lastKind, {{0, w.Base({13}, {1})}, {1, w.Table({{1, w.List<uint32_t>({3})}})}});
    w.Layer(11, {{0, w.Table({{0, w.Base({14}, {})}})}});
    return w.Finish();
}

std::vector<uint8_t> ArmnnReshapeFile(const std::vector<int32_t>& target) {
    ArmnnWriter w;
    w.Layer(9, {{0, w.Table({{0, w.Base({}, {2, 3})}})}});
    w.Layer(14, {{0, w.Base({10}, {3, 2})}, {1, w.Table({{0, w.List(target)}})}});
    w.Layer(11, {{0, w.Table({{0, w.Base({11}, {})}})}});
    return w.Finish();
}

} // namespace test
