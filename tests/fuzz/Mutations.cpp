#include "Mutations.hpp"

#include <tenon/Model.hpp>

#include <endian.h>
#include <onnx/onnx_pb.h>
#include <zlib.h>

#include <cstring>

namespace test {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

template <typename Values>
auto AnyOf(const Values& values, std::minstd_rand& dice) {
    return values[dice() % std::size(values)];
}

int64_t AnyInteger(std::minstd_rand& dice) {
    constexpr int64_t kEdges[] = {17,        64,        255,        65535,     65536,    1 << 30,
                                  INT32_MAX, INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN};
    return dice() % 3 == 0 ? AnyOf(kEdges, dice) : static_cast<int64_t>(dice() % 12) - 3;
}

float AnyReal(std::minstd_rand& dice) {
    constexpr float kReals[] = {0, -1, 0.5F, 3, 1e-38F, 1e-20F, 1e20F, 3e38F, INFINITY, -INFINITY, NAN};
    return AnyOf(kReals, dice);
}

template <typename Number>
void Overwrite(std::span<uint8_t> bytes, Number number, std::minstd_rand& dice) {
    if (bytes.size() >= sizeof(number)) {
        std::memcpy(&bytes[dice() % (bytes.size() / sizeof(number)) * sizeof(number)], &number, sizeof(number));
    }
}

using Field = std::pair<Message*, const FieldDescriptor*>;

void ListFields(Message& message, std::vector<Field>& all) {
    std::vector<const FieldDescriptor*> fields;
    const auto& access = *message.GetReflection();
    access.ListFields(message, &fields);
    for (const FieldDescriptor* field : fields) {
        all.emplace_back(&message, field);
        if (field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) {
            continue;
        }
        for (int index = 0; index < (field->is_repeated() ? access.FieldSize(message, field) : 1); ++index) {
            ListFields(*(field->is_repeated() ? access.MutableRepeatedMessage(&message, field, index)
                                              : access.MutableMessage(&message, field)),
                       all);
        }
    }
}

/// An operator's name, a tensor's, or changed data.
std::string OtherText(std::string text, const FieldDescriptor& field, const onnx::GraphProto& graph,
                      std::minstd_rand& dice) {
    static const std::vector<std::string> operators = tenon::ReadableOperators()["ONNX"];
    if (field.name() == "op_type") {
        return AnyOf(operators, dice);
    }
    if (field.name() == "raw_data") {
        const std::span bytes(reinterpret_cast<uint8_t*>(text.data()), text.size());
        dice() % 3 == 0 ? Overwrite(bytes, AnyReal(dice), dice) : Overwrite(bytes, AnyInteger(dice), dice);
        return text;
    }
    const auto index = static_cast<int>(dice() % (graph.input_size() + 1U));
    return index < graph.input_size() ? graph.input(index).name() : "";
}

void Change(Message& message, const FieldDescriptor* field, const onnx::GraphProto& graph, std::minstd_rand& dice) {
    const auto& access = *message.GetReflection();
    const bool isList = field->is_repeated();
    const int index = isList ? static_cast<int>(dice() % access.FieldSize(message, field)) : 0;
    const bool grows = isList && dice() % 5 == 0;
    if (dice() % 6 == 0) {
        isList ? access.RemoveLast(&message, field) : access.ClearField(&message, field);
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64 && isList) {
        grows ? access.AddInt64(&message, field, AnyInteger(dice))
              : access.SetRepeatedInt64(&message, field, index, AnyInteger(dice));
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
        access.SetInt64(&message, field, AnyInteger(dice));
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT32 && !isList) {
        access.SetInt32(&message, field, static_cast<int32_t>(dice() % 13)); // a type
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_FLOAT && !isList) {
        access.SetFloat(&message, field, AnyReal(dice));
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING && isList) {
        const std::string text = OtherText("", *field, graph, dice);
        grows ? access.AddString(&message, field, text) : access.SetRepeatedString(&message, field, index, text);
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
        access.SetString(&message, field, OtherText(access.GetString(message, field), *field, graph, dice));
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE && isList) {
        access.AddMessage(&message, field)->CopyFrom(access.GetRepeatedMessage(message, field, index));
    }
}

} // namespace

void MutateNumbers(std::span<uint8_t> bytes, std::minstd_rand& dice) {
    do {
        switch (dice() % 8) {
        case 0:
            Overwrite(bytes, AnyReal(dice), dice);
            break;
        case 1:
            Overwrite(bytes, static_cast<uint8_t>(dice() % 2 == 0 ? dice() % 12 : dice()), dice);
            break;
        case 2:
            Overwrite(bytes, AnyInteger(dice), dice);
            break;
        default:
            Overwrite(bytes, static_cast<int32_t>(AnyInteger(dice)), dice);
        }
    } while (dice() % 4 == 0);
}

void RepairPngChecksums(std::span<uint8_t> bytes) {
    // After the signature, each chunk is a length, a name, that many bytes, and a checksum of the name and the bytes.
    const bool isPng = !bytes.empty() && bytes[0] == 0x89;
    for (size_t start = 8; isPng && start + 12 <= bytes.size();) {
        uint32_t field = 0;
        std::memcpy(&field, &bytes[start], sizeof(field));
        const size_t length = be32toh(field);
        if (start + 12 + length > bytes.size()) {
            return;
        }
        field = htobe32(static_cast<uint32_t>(crc32_z(0, &bytes[start + 4], 4 + length)));
        std::memcpy(&bytes[start + 8 + length], &field, sizeof(field));
        start += 12 + length;
    }
}

std::optional<std::string> MutateOnnx(std::span<const uint8_t> bytes, std::minstd_rand& dice) {
    onnx::ModelProto model;
    if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
        return std::nullopt;
    }
    do {
        std::vector<Field> fields;
        ListFields(model, fields);
        if (!fields.empty()) {
            const auto [message, field] = AnyOf(fields, dice);
            Change(*message, field, model.graph(), dice);
        }
    } while (dice() % 3 == 0);
    return model.SerializeAsString();
}

} // namespace test
