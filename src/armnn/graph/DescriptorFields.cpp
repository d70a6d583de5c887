#include <armnn/DescriptorFields.hpp>
#include <tenon/Dims.hpp>
#include <tenon/Report.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace armnn::fields {
namespace {

using List = std::vector<int64_t>;

template <typename T>
const T& Get(const FieldValue& value, const char* wanted) {
    if (const T* held = std::get_if<T>(&value)) {
        return *held;
    }
    throw InvalidArgumentException(fmt::format("the value is not {}", wanted));
}

template <typename T>
T Narrow(int64_t value) {
    if (!std::in_range<T>(value)) {
        throw InvalidArgumentException(fmt::format("the value {} is out of range", value));
    }
    return static_cast<T>(value);
}

template <typename T>
std::vector<T> GetList(const FieldValue& value) {
    std::vector<T> list;
    for (const int64_t element : Get<List>(value, "a list")) {
        list.push_back(Narrow<T>(element));
    }
    return list;
}

template <typename Range>
FieldValue ToList(const Range& range) {
    return List(range.begin(), range.end());
}

} // namespace

FieldValue Encode(bool field) { return int64_t{field ? 1 : 0}; }
FieldValue Encode(int field) { return int64_t{field}; }
FieldValue Encode(unsigned int field) { return int64_t{field}; }
FieldValue Encode(float field) { return field; }
FieldValue Encode(const std::string& field) { return field; }
FieldValue Encode(const std::vector<uint8_t>& field) { return ToList(field); }
FieldValue Encode(const std::vector<unsigned int>& field) { return ToList(field); }
FieldValue Encode(const std::vector<int>& field) { return ToList(field); }
FieldValue Encode(const std::vector<int64_t>& field) { return field; }
FieldValue Encode(const TensorShape& field) { return ToList(tenon::DimsOf(field)); }
FieldValue Encode(const PermutationVector& field) { return ToList(field); }

FieldValue Encode(const Pairs& field) {
    List list;
    for (const auto& [first, second] : field) {
        list.insert(list.end(), {first, second});
    }
    return list;
}

void Decode(const FieldValue& value, bool& field) { field = Get<int64_t>(value, "an integer") != 0; }
void Decode(const FieldValue& value, int& field) { field = Narrow<int>(Get<int64_t>(value, "an integer")); }
void Decode(const FieldValue& value, unsigned int& field) {
    field = Narrow<unsigned int>(Get<int64_t>(value, "an integer"));
}
void Decode(const FieldValue& value, float& field) { field = Get<float>(value, "a real number"); }
void Decode(const FieldValue& value, std::string& field) { field = Get<std::string>(value, "text"); }
void Decode(const FieldValue& value, std::vector<uint8_t>& field) { field = GetList<uint8_t>(value); }
void Decode(const FieldValue& value, std::vector<unsigned int>& field) { field = GetList<unsigned int>(value); }
void Decode(const FieldValue& value, std::vector<int>& field) { field = GetList<int>(value); }
void Decode(const FieldValue& value, std::vector<int64_t>& field) { field = Get<List>(value, "a list"); }
void Decode(const FieldValue& value, TensorShape& field) { field = tenon::ShapeOf(GetList<size_t>(value)); }

void Decode(const FieldValue& value, PermutationVector& field) {
    const auto list = GetList<unsigned int>(value);
    field = PermutationVector(list.data(), static_cast<unsigned int>(list.size()));
}

void Decode(const FieldValue& value, Pairs& field) {
    const auto list = GetList<unsigned int>(value);
    if (list.size() % 2 != 0) {
        throw InvalidArgumentException("the value is not a list of pairs");
    }
    field.clear();
    for (size_t index = 0; index < list.size(); index += 2) {
        field.emplace_back(list[index], list[index + 1]);
    }
}

int DecodeName(const FieldValue& value, const char* const* names, size_t count) {
    if (const auto* number = std::get_if<int64_t>(&value)) {
        if (static_cast<size_t>(*number) >= count) {
            throw InvalidArgumentException(fmt::format("the enumerator {} is unknown", *number));
        }
        return static_cast<int>(*number);
    }
    const auto& name = Get<std::string>(value, "a name");
    const auto* found = std::find(names, names + count, name);
    if (found == names + count) {
        throw InvalidArgumentException(fmt::format("the name '{}' is unknown", tenon::Printable(name)));
    }
    return static_cast<int>(found - names);
}

struct Codec {
    FieldValue (*read)(const Field& field);
    void (*write)(const Field& field, const FieldValue& value);
};

template <typename T>
const Codec& CodecOf() {
    static constexpr Codec kCodec = {
        .read = [](const Field& field) { return Encode(*static_cast<const T*>(field.address)); },
        .write = [](const Field& field,
                    const FieldValue& value) { Decode(value, *static_cast<T*>(const_cast<void*>(field.address))); }};
    return kCodec;
}

template TENON_API const Codec& CodecOf<bool>();
template TENON_API const Codec& CodecOf<int>();
template TENON_API const Codec& CodecOf<unsigned int>();
template TENON_API const Codec& CodecOf<float>();
template TENON_API const Codec& CodecOf<std::string>();
template TENON_API const Codec& CodecOf<std::vector<uint8_t>>();
template TENON_API const Codec& CodecOf<std::vector<unsigned int>>();
template TENON_API const Codec& CodecOf<std::vector<int>>();
template TENON_API const Codec& CodecOf<std::vector<int64_t>>();
template TENON_API const Codec& CodecOf<Pairs>();
template TENON_API const Codec& CodecOf<TensorShape>();
template TENON_API const Codec& CodecOf<PermutationVector>();

const Codec& EnumCodec() {
    static constexpr Codec kCodec = {.read = [](const Field& field) -> FieldValue {
                                         unsigned int number = 0;
                                         std::memcpy(&number, field.address, sizeof(number));
                                         return std::string(number < field.enumCount ? field.enumNames[number]
                                                                                     : "Unknown");
                                     },
                                     .write =
                                         [](const Field& field, const FieldValue& value) {
                                             const int number = DecodeName(value, field.enumNames, field.enumCount);
                                             std::memcpy(const_cast<void*>(field.address), &number, sizeof(number));
                                         }};
    return kCodec;
}

} // namespace armnn::fields

namespace armnn {

FieldList BaseDescriptor::GetFields() const {
    FieldList list;
    VisitToRead([&](const fields::Field& field) { list.emplace_back(field.name, field.codec->read(field)); });
    return list;
}

bool BaseDescriptor::SetField(const std::string& name, const FieldValue& value) {
    bool found = false;
    VisitToWrite([&](const fields::Field& field) {
        if (name == field.name) {
            field.codec->write(field, value);
            found = true;
        }
    });
    return found;
}

bool BaseDescriptor::HasSameFields(const BaseDescriptor& other) const { return GetFields() == other.GetFields(); }

} // namespace armnn

namespace tenon {

std::string ToString(const armnn::FieldValue& value) {
    if (const auto* list = std::get_if<std::vector<int64_t>>(&value)) {
        return fmt::format("[{}]", fmt::join(*list, ","));
    }
    if (const auto* text = std::get_if<std::string>(&value)) {
        return Printable(*text);
    }
    const auto* real = std::get_if<float>(&value);
    return real != nullptr ? fmt::to_string(*real) : fmt::to_string(std::get<int64_t>(value));
}

std::string ToString(const armnn::FieldList& fields) {
    constexpr size_t kLongestList = 64; // characters
    std::vector<std::string> words;
    for (const auto& [name, value] : fields) {
        const std::string text = ToString(value);
        const bool isCut = text.size() > kLongestList && std::holds_alternative<std::vector<int64_t>>(value);
        words.push_back(name + "=" + (isCut ? text.substr(0, text.rfind(',', kLongestList)) + ",...]" : text));
    }
    return fmt::format("{}", fmt::join(words, " "));
}

} // namespace tenon
