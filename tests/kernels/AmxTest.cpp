#include "neon/kernels/AmxSquares.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <random>
#include <span>
#include <stdexcept>
#include <vector>

// The logic around AMX's tiles, on a plain model of its instructions. `tenon conform` checks the real ones.
namespace tenon::neon::TENON_ISA {
namespace {

/// It throws where the processor would fault, and where a tile is loaded from outside `readable`.
struct ModelUnit {
    static void Configure(const AmxConfiguration& given) {
        Expect(given.palette == 1 && std::ranges::max(given.rows) <= 16 && std::ranges::max(given.rowBytes) <= 64);
        configuration = given;
        tiles = {};
    }

    static void Release() { configuration.reset(); }

    template <int Tile>
    static void Zero() {
        tiles[Tile] = {};
    }

    template <int Tile>
    static void Load(const std::byte* first, size_t stride) {
        for (size_t row = 0; row < Rows(Tile); ++row) {
            const std::span<const std::byte> bytes(first + row * stride, RowBytes(Tile));
            Expect(std::ranges::any_of(readable, [&](std::span<const std::byte> buffer) {
                return bytes.data() >= buffer.data() && bytes.data() + bytes.size() <= buffer.data() + buffer.size();
            }));
            std::ranges::copy(bytes, tiles[Tile][row].begin());
        }
    }

    template <int Tile>
    static void Store(std::byte* first, size_t stride) {
        for (size_t row = 0; row < Rows(Tile); ++row) {
            std::copy_n(tiles[Tile][row].begin(), RowBytes(Tile), first + row * stride);
        }
    }

    template <bool SignedInputs, int Totals, int Inputs, int Weights>
    static void Multiply() {
        Expect(Rows(Totals) == Rows(Inputs) && RowBytes(Totals) == RowBytes(Weights) &&
               RowBytes(Inputs) == 4 * Rows(Weights));
        for (size_t row = 0; row < Rows(Totals); ++row) {
            for (size_t lane = 0; lane < RowBytes(Totals); lane += 4) {
                auto sum = ReadScalar<int32_t>(&tiles[Totals][row][lane]);
                for (size_t term = 0; term < RowBytes(Inputs); ++term) {
                    sum += Product(SignedInputs, tiles[Inputs][row][term], tiles[Weights][term / 4][lane + term % 4]);
                }
                std::memcpy(&tiles[Totals][row][lane], &sum, sizeof(sum));
            }
        }
    }

    template <int Totals, int Inputs, int Weights>
    static void MultiplyBrainFloats() {
        Expect(Rows(Totals) == Rows(Inputs) && RowBytes(Totals) == RowBytes(Weights) &&
               RowBytes(Inputs) == 4 * Rows(Weights));
        for (size_t row = 0; row < Rows(Totals); ++row) {
            for (size_t lane = 0; lane < RowBytes(Totals); lane += 4) {
                auto sum = ReadScalar<float>(&tiles[Totals][row][lane]);
                for (size_t term = 0; term < RowBytes(Inputs); term += 2) {
                    sum += BrainFloatAt(&tiles[Inputs][row][term]) *
                           BrainFloatAt(&tiles[Weights][term / 4][lane + term % 4]);
                }
                std::memcpy(&tiles[Totals][row][lane], &sum, sizeof(sum));
            }
        }
    }

    static float BrainFloatAt(const std::byte* address) {
        return std::bit_cast<float>(uint32_t{ReadScalar<uint16_t>(address)} << 16);
    }

    static int32_t Product(bool isInputSigned, std::byte input, std::byte weight) {
        return isInputSigned ? static_cast<int8_t>(input) * static_cast<uint8_t>(weight)
                             : static_cast<uint8_t>(input) * static_cast<int8_t>(weight);
    }

    static void Expect(bool holds) {
        if (!holds) {
            throw std::logic_error("the instruction would fault");
        }
    }
    static size_t Rows(int tile) { return configuration.value().rows[tile]; }
    static size_t RowBytes(int tile) { return configuration.value().rowBytes[tile]; }

    static inline std::optional<AmxConfiguration> configuration;
    static inline std::array<std::array<std::array<std::byte, 64>, 16>, 8> tiles;
    static inline std::vector<std::span<const std::byte>> readable;
};

std::vector<std::byte> RandomBytes(std::mt19937& random, size_t count) {
    std::vector<std::byte> bytes(count);
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random()); });
    return bytes;
}

/// One pixel by one channel, from weights that are [step][`width` channels][4].
int32_t PlainSum(bool areInputsSigned, const std::byte* inputs, const std::byte* weights, size_t steps, size_t width) {
    int32_t sum = 0;
    for (size_t term = 0; term < 4 * steps; ++term) {
        sum += ModelUnit::Product(areInputsSigned, inputs[term], weights[term / 4 * 4 * width + term % 4]);
    }
    return sum;
}

/// Returns whether the tiles took it.
bool CheckRandomConvolution(std::mt19937& random) {
    const size_t steps = 4 + random() % 30;
    const size_t channels = 1 + random() % 64;
    const size_t width = (channels + 15) / 16 * 16;
    const size_t columns = 1 + random() % 40;
    const size_t stride = 4 + random() % 100;
    const size_t pitch =
        (columns - 1) * stride + (random() % 2 == 0 ? (1 + random() % 20) * stride : 1 + random() % 99);
    std::vector<size_t> pixels(columns * (1 + random() % 5));
    for (size_t pixel = 0; pixel < pixels.size(); ++pixel) {
        pixels[pixel] = pixel / columns * pitch + pixel % columns * stride;
    }
    const std::vector<size_t> segments = random() % 2 == 0 ? std::vector<size_t>{0} : std::vector<size_t>{0, 7, 300};
    const std::vector<std::byte> inputs = RandomBytes(random, pixels.back() + segments.back() + 4 * steps);
    const std::vector<std::byte> weights = RandomBytes(random, segments.size() * steps * width * 4);
    ModelUnit::readable = {inputs, weights};

    constexpr float kMultiplier = 0x1p-11F;
    const auto small = [&] { return static_cast<int32_t>(random() % 60000) - 30000; };
    std::vector<int32_t> header(2 * width, std::bit_cast<int32_t>(kMultiplier));
    std::generate_n(header.begin(), width, small);
    std::vector<int32_t> corrections(pixels.size());
    const bool isCorrected = random() % 2 == 0;
    std::generate_n(corrections.begin(), isCorrected ? pixels.size() : 0, small);

    std::vector<int8_t> actual(pixels.size() * channels);
    if (!TryGemmOnTiles<ModelUnit>({.inputs = inputs.data(),
                                    .pixels = pixels.data(),
                                    .pixelCount = pixels.size(),
                                    .corrections = isCorrected ? corrections.data() : nullptr,
                                    .segmentOffsets = segments.data(),
                                    .segmentCount = segments.size(),
                                    .steps = steps,
                                    .header = reinterpret_cast<const std::byte*>(header.data()),
                                    .weights = weights.data(),
                                    .channels = channels,
                                    .output = reinterpret_cast<std::byte*>(actual.data()),
                                    .outputStride = channels,
                                    .stage = {.lowest = -100, .highest = 120, .offset = 5, .isSigned = true}})) {
        return false;
    }
    std::vector<int8_t> expected;
    for (size_t index = 0; index < actual.size(); ++index) {
        const size_t pixel = index / channels;
        int32_t sum = header[index % channels] + corrections[pixel];
        for (size_t segment = 0; segment < segments.size(); ++segment) {
            sum += PlainSum(false, &inputs[pixels[pixel] + segments[segment]],
                            &weights[4 * (segment * steps * width + index % channels)], steps, width);
        }
        const float rounded = std::nearbyint(static_cast<float>(sum) * kMultiplier);
        expected.push_back(static_cast<int8_t>(std::clamp(rounded, -100.0F, 120.0F) + 5));
    }
    CHECK(actual == expected);
    return true;
}

TEST_CASE("AMX tiles give a convolution's bytes for any spacing of pixels, and read only between the first and last") {
    size_t taken = 0;
    for (uint32_t seed = 0; seed < 120; ++seed) {
        CAPTURE(seed);
        std::mt19937 random(seed);
        taken += CheckRandomConvolution(random) ? 1 : 0;
        CHECK(!ModelUnit::configuration);
    }
    CHECK(taken >= 50);
}

/// Planes and panels of small whole numbers, as bytes or as bfloat16, with a gap after each sixth row.
struct RandomSquares {
    RandomSquares(uint32_t seed, size_t itsValueBytes) : random(seed), valueBytes(itsValueBytes) {
        for (size_t& step : steps) {
            step = random() % 50 * kPlaneRowBytes;
        }
        for (size_t row = 0; row < rows; ++row) {
            pixels.push_back(row % 7 == 6 ? kNoPixel : static_cast<uint32_t>(row - row / 7));
        }
        for (size_t channel = 0; channel < channels; ++channel) {
            MatrixHeader& header = headers[channel / kSquareSide];
            header.biases[channel % kSquareSide] = static_cast<float>(channel);
            header.integers[channel % kSquareSide] = static_cast<int32_t>(channel);
            header.multipliers[channel % kSquareSide] = 1;
        }
        ModelUnit::readable = {inputs, weights};
    }

    std::vector<std::byte> Numbers(size_t bytes, int lowest) {
        std::vector<std::byte> numbers(bytes);
        for (size_t offset = 0; offset < bytes; offset += valueBytes) {
            const int number = lowest + static_cast<int>(random() % 3);
            const uint32_t bits = valueBytes == 1 ? number : std::bit_cast<uint32_t>(static_cast<float>(number)) >> 16;
            std::memcpy(&numbers[offset], &bits, valueBytes);
        }
        return numbers;
    }

    float Expected(size_t row, size_t channel) const {
        const auto read = [&](const std::byte& number) {
            return valueBytes == 1 ? static_cast<float>(static_cast<int8_t>(number)) : ModelUnit::BrainFloatAt(&number);
        };
        auto sum = static_cast<float>(channel);
        for (size_t step = 0; step < steps.size(); ++step) {
            const size_t first =
                (channel / kSquareSide * steps.size() + step) * kPanelStepBytes + channel % kSquareSide * 4;
            for (size_t term = 0; term < kPlaneRowBytes; term += valueBytes) {
                sum += read(inputs[steps[step] + row * kPlaneRowBytes + term]) *
                       read(weights[first + term / 4 * 4 * kSquareSide + term % 4]);
            }
        }
        return std::clamp(sum, -10.0F, 90.0F);
    }

    template <typename Output>
    void Check(void (*multiply)(const MatrixTask&)) const {
        std::vector<Output> actual((rows - rows / 7) * channels);
        multiply({.inputs = inputs.data(),
                  .steps = steps,
                  .rows = rows,
                  .pixels = pixels.data(),
                  .weights = weights.data(),
                  .headers = headers.data(),
                  .channels = channels,
                  .output = reinterpret_cast<std::byte*>(actual.data()),
                  .outputStride = channels * sizeof(Output),
                  .stage = {.lowest = -10, .highest = 90, .isSigned = true}});
        std::vector<Output> expected;
        for (size_t row = 0; row < rows; ++row) {
            for (size_t channel = 0; pixels[row] != kNoPixel && channel < channels; ++channel) {
                expected.push_back(static_cast<Output>(Expected(row, channel)));
            }
        }
        CHECK(actual == expected);
        CHECK(!ModelUnit::configuration);
    }

    std::mt19937 random;
    size_t valueBytes;
    size_t rows = 1 + random() % 80;
    size_t channels = 1 + random() % 80;
    std::vector<size_t> steps = std::vector<size_t>(1 + random() % 5);
    std::vector<uint32_t> pixels;
    std::vector<MatrixHeader> headers = std::vector<MatrixHeader>((channels - 1) / kSquareSide + 1);
    std::vector<std::byte> inputs = Numbers((50 + rows + kSquareSide) * kPlaneRowBytes, 0);
    std::vector<std::byte> weights = Numbers(headers.size() * steps.size() * kPanelStepBytes, -1);
};

TEST_CASE("AMX tiles give the squares of bytes and of bfloat16 for any count of rows, channels and steps") {
    for (uint32_t seed = 0; seed < 30; ++seed) {
        CAPTURE(seed);
        RandomSquares(seed, 1).Check<int8_t>(MultiplySquares<AmxSummer<ModelUnit, true>, ByteOutputs>);
        RandomSquares(seed, 2).Check<float>(MultiplySquares<AmxSummer<ModelUnit, false>, FloatOutputs<false>>);
    }
}

TEST_CASE("AMX tiles give the sums of a panel of IntegerDense for any count of rows") {
    constexpr size_t kWidth = 64;
    for (const uint32_t rows : {16, 17, 31, 32, 33, 50}) {
        CAPTURE(rows);
        std::mt19937 random(rows);
        const NarrowLayout layout{.blockSize = rows % 2 == 0 ? 128U : 72U};
        const size_t stride = layout.blockSize + 20;
        const std::vector<std::byte> inputs = RandomBytes(random, (rows - 1) * stride + layout.blockSize);
        const std::vector<std::byte> weights = RandomBytes(random, 2 * layout.blockSize * kWidth);
        ModelUnit::readable = {inputs, std::span(weights).first(weights.size() / 2)};

        std::vector<int32_t> actual(rows * kWidth);
        NarrowTask task{};
        task.layout = &layout;
        task.panel = weights.data();
        task.inputs = inputs.data();
        task.inputStride = stride;
        task.rows = rows;
        task.scratch = reinterpret_cast<std::byte*>(actual.data());
        REQUIRE(TrySumOnTiles<ModelUnit>(task));
        std::vector<int32_t> expected;
        for (size_t index = 0; index < actual.size(); ++index) {
            expected.push_back(PlainSum(true, &inputs[index / kWidth * stride], &weights[4 * (index % kWidth)],
                                        layout.blockSize / 4, kWidth));
        }
        CHECK(actual == expected);
    }
}

} // namespace
} // namespace tenon::neon::TENON_ISA
