#include "Checks.hpp"
#include "Scoped.hpp"

#include <tenon/CpuOperators.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <thread>

namespace test {
namespace {

namespace cpu = tenon::cpu;
using enum DataType;

/// Memory between two pages that fault when touched.
class Fenced : Scoped {
public:
    Fenced()
        : start_(static_cast<std::byte*>(
              mmap(nullptr, kBytes + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
        REQUIRE(mprotect(start_ + page_, kBytes, PROT_READ | PROT_WRITE) == 0);
    }
    ~Fenced() { munmap(start_, kBytes + 2 * page_); }

    /// A copy of the array, `gap` bytes from the fence before it or after it.
    std::byte* Place(const Array& array, bool isAtEnd, size_t gap) const {
        std::byte* address = start_ + page_ + (isAtEnd ? kBytes - array.Bytes() - gap : gap);
        std::fill_n(isAtEnd ? address + array.Bytes() : address - gap, gap, kMark);
        std::copy_n(static_cast<const std::byte*>(array.Data()), array.Bytes(), address);
        return address;
    }

    static constexpr std::byte kMark{0xA5};

private:
    static constexpr size_t kBytes = 1 << 16;
    size_t page_ = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    std::byte* start_;
};

template <typename Operator, typename... Arguments>
void CheckBetweenFences(const Array& left, const Array& right, const Array& expected, Arguments... arguments) {
    static const Fenced fences[3];
    for (const std::string& isa : InstructionSets()) {
        const Variable cap("TENON_MAX_ISA", isa);
        Operator operation(1);
        TensorInfo info = expected.Info();
        operation.Configure(left.Info(), right.Info(), info, arguments...);
        for (const size_t gap : {0, 1}) {
            for (const bool isAtEnd : {false, true}) {
                std::byte* output = fences[2].Place(Array(info), isAtEnd, gap);
                operation.Run(fences[0].Place(left, isAtEnd, gap), fences[1].Place(right, isAtEnd, gap), output);
                const bool isRight = Array::FromBytes(info, output, expected.Bytes()) == expected;
                REQUIRE_MESSAGE(
                    (isRight && (gap == 0 || *(isAtEnd ? output + expected.Bytes() : output - 1) == Fenced::kMark)),
                    isa, " ", tenon::ToString(info));
            }
        }
    }
}

TEST_SUITE_BEGIN("operators");

TEST_CASE("Every length at odd addresses, next to guard pages") {
    std::vector<unsigned int> lengths = {4095, 4096, 4161};
    for (unsigned int length = 0; length <= 200; ++length) {
        lengths.push_back(length);
    }
    for (const DataType type : {Float32, Float16, Signed32, Signed64, QAsymmU8, QAsymmS8, QSymmS16, UInt8, Int16}) {
        for (const unsigned int length : lengths) {
            // The same shape, by channel, by pixel and a scalar take turns.
            const TensorShape shape = length % 4 == 0 || length > 200 ? TensorShape{length} : TensorShape{length, 3};
            const TensorShape others[] = {shape, {3}, {length, 1}, {1}};
            const Array left = Random({shape, type, 0.05F, 0}, length);
            const Array right = Random({length > 200 ? shape : others[length % 4], type, 0.03F, 0}, length + 1);
            Net net;
            const std::vector<Slot> inputs = {net.Input(left), net.Input(right)};
            net.Output(Net::Then(net->AddSubtractionLayer(), inputs))
                .Output(Net::Then(net->AddComparisonLayer(ComparisonOperation::Less), inputs));
            const std::vector<Array> expected = net.Run(On("CpuRef"));
            CheckBetweenFences<cpu::Sub>(left, right, expected[0]);
            CheckBetweenFences<cpu::Comparison>(left, right, expected[1], ComparisonOperation::Less);
        }
    }
}

TEST_CASE("Sums take the listed combinations of types, and say why not others") {
    const auto validate = [](DataType left, DataType right, DataType output,
                             ConvertPolicy policy = ConvertPolicy::Saturate) {
        return cpu::Add::Validate({{4}, left, 1}, {{4}, right, 2}, {{4}, output, 3}, policy).Reason();
    };
    for (const DataType type :
         {UInt8, Int8, Int16, Signed32, Signed64, Float16, Float32, QAsymmU8, QAsymmS8, QSymmS16}) {
        CHECK(validate(type, type, type) == "");
    }
    CHECK(validate(UInt8, UInt8, Int16) == "");
    CHECK(validate(Int16, UInt8, Int16, ConvertPolicy::Wrap) == "");
    CHECK(validate(UInt8, Int16, Int16) == "");
    CheckHas(validate(Int16, UInt8, UInt8), {"must be Int16"});
    CheckHas(validate(Float32, Float16, Float32), {"Float32 and Float16"});
    CheckHas(validate(QAsymmS8, QAsymmS8, QAsymmS8, ConvertPolicy::Wrap), {"Wrap", "QAsymmS8"});
    CheckHas(cpu::Mul::Validate({{4}, Float32}, {{3}, Float32}, {}).Reason(), {"[4] and [3] don't broadcast"});
    CheckHas(cpu::Mul::Validate({{4}, Float32}, {{4}, Float32}, {{2}, Float32}).Reason(), {"declared as [2]"});
}

TEST_CASE("Configure fills in an empty output, and an activation follows the operator") {
    cpu::Sub sub;
    TensorInfo info;
    sub.Configure({{2, 1}, Float32}, {{3}, Float32}, info, ConvertPolicy::Saturate,
                  ActivationDescriptor(ActivationFunction::BoundedReLu, 6, 0));
    CHECK(tenon::ToString(info) == "Float32[2,3]");
    const float left[] = {3, 9};
    const float right[] = {1, 2, 4};
    std::vector<float> output(6);
    sub.Run(left, right, output.data());
    CHECK(output == std::vector<float>{2, 1, 0, 6, 6, 5});
}

TEST_CASE("An operator runs in place, and refuses any other overlap") {
    const Array addend = Random({{5000}, Float32}, 1);
    Array values = Random({{5001}, Float32}, 2);
    std::vector<float> expected = values.ToReals();
    for (size_t index = 0; index < 5000; ++index) {
        expected[index] += addend.As<float>()[index];
    }
    cpu::Add add;
    CheckHas(MessageOf([&] { add.Run(values.Data(), addend.Data(), values.Data()); }), {"configured"});
    TensorInfo info;
    add.Configure(addend.Info(), addend.Info(), info);
    add.Run(values.Data(), addend.Data(), values.Data());
    CheckHas(MessageOf([&] { add.Run(values.Data(), addend.Data(), &values.As<float>()[1]); }), {"overlaps"});
    CHECK((values.ToReals() == expected));
}

TEST_CASE("An integer division by zero throws") {
    TensorInfo info({3}, Signed32);
    cpu::Div divide;
    divide.Configure(info, info, info);
    std::vector<int32_t> left = {-7, INT32_MIN, 1};
    std::vector<int32_t> right = {2, -1, 1};
    std::vector<int32_t> output(3);
    divide.Run(left.data(), right.data(), output.data());
    CHECK(output == std::vector{-3, INT32_MAX, 1});
    right[2] = 0;
    CheckHas(MessageOf<RuntimeException>([&] { divide.Run(left.data(), right.data(), output.data()); }),
             {"divided by zero"});
}

TEST_CASE("One operator runs on different buffers from several threads, and past the cache") {
    constexpr unsigned int kCount = 3'000'001;
    TensorInfo info({kCount}, Signed32);
    cpu::Mul multiply(3);
    multiply.Configure(info, info, info);
    std::vector<std::vector<int32_t>> buffers = {std::vector(kCount, 2), std::vector(kCount, 3),
                                                 std::vector(kCount, 4)};
    std::vector<std::jthread> threads;
    threads.reserve(buffers.size());
    for (std::vector<int32_t>& buffer : buffers) {
        threads.emplace_back([&] {
            for (int round = 0; round < 3; ++round) {
                multiply.Run(buffer.data(), buffer.data(), buffer.data());
            }
        });
    }
    threads.clear();
    CHECK(std::ranges::count(buffers[0], 256) == kCount);
    CHECK(std::ranges::count(buffers[1], 6561) == kCount);
    CHECK(std::ranges::count(buffers[2], 65536) == kCount);
}

} // namespace
} // namespace test
