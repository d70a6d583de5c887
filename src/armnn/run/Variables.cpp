#include "run/Variables.hpp"

#include "ops/ShapeArithmetic.hpp"
#include "system/LimitChecks.hpp"

#include <algorithm>

namespace tenon {
namespace {

void RequireSound(bool condition) {
    if (!condition) {
        throw armnn::RuntimeException("the model's control flow is damaged");
    }
}

} // namespace

void Variables::Begin(const Program& program) {
    gathered_.clear();
    values_.assign(program.variableCount, {});
    memory_.resize(std::max(memory_.size(), program.variableCount));
    counters.assign(program.counterCount, 0);
}

const Variables::Value& Variables::operator[](uint32_t variable) const {
    RequireSound(values_[variable].info != nullptr);
    return values_[variable];
}

const void* Variables::Read(uint32_t variable, size_t bytes) const {
    const Value& value = (*this)[variable];
    RequireSound(value.bytes == bytes);
    return value.data;
}

void* Variables::Write(uint32_t variable, const TensorInfo& info, uint64_t writer) {
    std::vector<std::shared_ptr<Tensor>>& memory = memory_[variable];
    values_[variable] = {};
    auto unused = std::ranges::find_if(memory, [](const auto& tensor) { return tensor.use_count() == 1; });
    if (unused == memory.end()) {
        unused = memory.insert(unused, std::make_shared<Tensor>());
    }
    Tensor& tensor = **unused;
    if (writer == 0 || writer != tensor.writer) {
        tensor.writer = 0; // until it has its memory
        if (info.GetNumBytes() > tensor.bytes.capacity()) {
            tensor.bytes = AlignedVector<std::byte>(); // so that the two are not held at once
        }
        tensor.bytes.resize(info.GetNumBytes());
        tensor.info = info;
        tensor.writer = writer;
    }
    values_[variable] = {&tensor.info, tensor.bytes.data(), tensor.bytes.size(), *unused};
    return tensor.bytes.data();
}

void Variables::Execute(const Instruction& instruction) {
    switch (instruction.kind) {
    case Instruction::Kind::Move:
        Move(instruction);
        break;
    case Instruction::Kind::Append:
        Append(instruction);
        break;
    case Instruction::Kind::ReadElements:
        ReadElements(instruction);
        break;
    default:
        ReadAxis(instruction);
    }
}

Span<const Variables::Value> Variables::Gather(const std::vector<uint32_t>& variables) {
    gathered_.clear();
    for (const uint32_t variable : variables) {
        gathered_.push_back((*this)[variable]);
    }
    return gathered_;
}

void Variables::Move(const Instruction& instruction) {
    Gather(instruction.sources);
    for (size_t slot = 0; slot < gathered_.size(); ++slot) {
        values_[instruction.targets[slot]] = std::move(gathered_[slot]);
    }
}

// A list is the one tensor that changes. Nothing else reads it until its loop has ended.
void Variables::Append(const Instruction& instruction) {
    const Value& entry = (*this)[instruction.sources[0]];
    const uint32_t target = instruction.targets[0];
    const TensorInfo& before = *(*this)[target].info;
    RequireSound(RankOf(before) == RankOf(*entry.info) + 1 && before.GetDataType() == entry.info->GetDataType());

    TensorInfo after = before;
    const unsigned int count = before.GetShape()[0];
    for (unsigned int axis = 1; axis < after.GetNumDimensions(); ++axis) {
        after.GetShape()[axis] = entry.info->GetShape()[axis - 1];
    }
    if (count == 0) {
        Write(target, after);
    } else if (after.GetShape() != before.GetShape()) {
        throw armnn::InvalidArgumentException(fmt::format("{}: {} can't be stacked on {}, which earlier turns gave",
                                                          instruction.text, ToString(*entry.info), ToString(before)));
    }
    const std::shared_ptr<Tensor>& list = values_[target].owner;
    RequireSound(list != nullptr && list.use_count() == 2);
    if (count == UINT32_MAX || list->bytes.size() + entry.info->GetNumBytes() > kMaxTensorBytes) {
        throw armnn::InvalidArgumentException(fmt::format(
            "{}: after {} turns, what it collects is past the limit for a tensor", instruction.text, count));
    }
    list->writer = 0;
    const auto* first = static_cast<const std::byte*>(entry.data);
    list->bytes.insert(list->bytes.end(), first, first + entry.info->GetNumBytes());
    list->info.GetShape()[0] = count + 1;
    values_[target].data = list->bytes.data();
    values_[target].bytes = list->bytes.size();
}

void Variables::ReadElements(const Instruction& instruction) {
    const Value& source = (*this)[instruction.sources[0]];
    RequireSound(source.info->GetNumElements() == instruction.targets.size());
    for (size_t index = 0; index < instruction.targets.size(); ++index) {
        counters[instruction.targets[index]] = ElementAsSize(source.info->GetDataType(), source.data, index);
    }
}

void Variables::ReadAxis(const Instruction& instruction) {
    const TensorInfo& info = *(*this)[instruction.sources[0]].info;
    RequireSound(instruction.place < RankOf(info));
    counters[instruction.targets[0]] = info.GetShape()[static_cast<unsigned int>(instruction.place)];
}

} // namespace tenon
