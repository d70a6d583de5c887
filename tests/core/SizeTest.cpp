#include "ops/Inference.hpp"

#include <doctest/doctest.h>

#include <random>

namespace tenon {
namespace {

TEST_CASE("Sizes that are equal by algebra compare equal") {
    SizeTable table({"batch", "length"}, std::nullopt);
    const Size batch = table.Named(0);
    const Size length = table.Named(1);
    CHECK((batch + 1) * length - length == length * batch);
    CHECK(batch * length * 384 / (batch * 32) == length * 12);
    CHECK((2 * length + 5) / 2 == length + 2);
    CHECK(Max(length - 1, length) == length);
    CHECK(Broadcasted(Broadcasted(batch, length), batch) == Broadcasted(length, batch));
    CHECK(Broadcasted(Min(length, 512), length) == length);
    CHECK(IsEqual(length, -1).Truth() == 0);
    CHECK(length / 2 * 2 != length);
    CHECK(ToString(Sizes{batch, length + 1, 3}) == "[batch,length+1,3]");
    CHECK_THROWS_AS(length.Number(), NeedsExample);
}

TEST_CASE("A requirement is checked for each choice, and an assumption tells which choices a graph serves") {
    SizeTable table({"length"}, SizeChoice{6});
    const Size length = table.Named(0);
    Require(IsEqual(length % 3, 0), "{} doesn't divide by 3", length);
    table.NameLayer([] { return "a layer"; });
    CHECK_NOTHROW(table.CheckRequirements(table.Evaluate(SizeChoice{9})));
    CHECK_THROWS_WITH(table.CheckRequirements(table.Evaluate(SizeChoice{10})),
                      "a layer: length doesn't divide by 3, where length = 10");

    CHECK((length < 8).Decide());
    CHECK(table.AssumptionsHold(table.Evaluate(SizeChoice{3})));
    CHECK(!table.AssumptionsHold(table.Evaluate(SizeChoice{9})));
}

/// One of the operators, by a number.
Size Apply(size_t operation, Size a, Size b, Size c) {
    const Size divisor = operation % 3 == 0 ? Min(b, -1) : Max(b, 1);
    const Size results[] = {a + b,     a - b,     a * Min(Max(b, -3), 3),   a / divisor,     a % divisor,
                            Min(a, b), Max(a, b), Select(a <= b, c, a - 1), (a < b).Truth(), IsEqual(a, b).Truth()};
    return results[operation % std::size(results)];
}

TEST_CASE("However a formula is simplified, it has the value that the same arithmetic on numbers has") {
    std::mt19937 dice(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): the test is seeded
    for (int round = 0; round < 3000; ++round) {
        SizeTable table({"a", "b"}, std::nullopt);
        const SizeChoice choice = {static_cast<int64_t>(dice() % 9), static_cast<int64_t>(dice() % 4)};
        Sizes formulas = {table.Named(0), table.Named(1), 0, 1, 2, -3};
        Sizes numbers = {choice[0], choice[1], 0, 1, 2, -3};
        for (int step = 0; step < 8; ++step) {
            const size_t picks[] = {dice(), dice() % numbers.size(), dice() % numbers.size(), dice() % numbers.size()};
            for (Sizes* list : {&formulas, &numbers}) {
                list->push_back(Apply(picks[0], (*list)[picks[1]], (*list)[picks[2]], (*list)[picks[3]]));
            }
            INFO(ToString(formulas.back()), " at ", choice[0], ", ", choice[1]);
            REQUIRE(table.Evaluate(choice)(formulas.back()) == numbers.back().Number());
        }
    }
}

} // namespace
} // namespace tenon
