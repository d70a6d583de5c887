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
    static void Load(const std::byte* first, ptrdiff_t stride) {
        for (size_t row = 0; row < Rows(Tile); ++row) {
            const std::span<const std::byte> bytes(first + static_cast<ptrdiff_t>(row) * stride, RowBytes(Tile));
            Expect(std::ranges::any_of(readable, [&](std::span<const std::byte> buffer) {
                return bytes.data() >= buffer.data() && bytes.data() + bytes.size() <= buffer.data() + buffer.size();
            }));
            std::ranges::copy(bytes, tiles[Tile][row].begin());
        }
    }

    template <int Tile>
    static void Stream(const std::byte* first, ptrdiff_t stride) {
        Load<Tile>(first, stride);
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

/// Planes and panels of small whole numbers, as bytes or as bfloat16. With an even seed a gap follows each sixth row,
/// and with an odd one nothing follows the last.
struct RandomSquares {
    RandomSquares(uint32_t seed, size_t itsValueBytes)
        : random(seed), valueBytes(itsValueBytes), endsFlush(seed % 2 != 0) {
        for (size_t& step : steps) {
            step = (kAmxRows + random() % 34) * kPlaneRowBytes;
        }
        const size_t readRows = endsFlush ? rows : rows + kSquareSide;
        inputs = Numbers(std::ranges::max(steps) + readRows * kPlaneRowBytes, 0);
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

    /// With `areSplit`, each input also meets the weight in the mirrored lane.
    float Expected(size_t row, size_t channel, bool areSplit) const {
        const auto read = [&](const std::byte& number) {
            return valueBytes == 1 ? static_cast<float>(static_cast<int8_t>(number)) : ModelUnit::BrainFloatAt(&number);
        };
        auto sum = static_cast<float>(channel);
        for (size_t step = 0; step < steps.size(); ++step) {
            const size_t first =
                (channel / kHalfPanel * steps.size() + step) * kHalfPanelStepBytes + channel % kHalfPanel * 4;
            for (size_t term = 0; term < kPlaneRowBytes; term += valueBytes) {
                const auto weight = [&](size_t lane) { return read(weights[first + lane * kAmxRowBytes + term % 4]); };
                sum += read(inputs[steps[step] + row * kPlaneRowBytes + term]) *
                       (weight(term / 4) + (areSplit ? weight(kAmxRows - 1 - term / 4) : 0));
            }
        }
        return std::clamp(sum, -10.0F, 90.0F);
    }

    MatrixTask Task(void* output, const MatrixLayout& layout) const {
        return {.inputs = inputs.data(),
                .steps = steps,
                .rows = rows,
                .width = 6,
                .gap = endsFlush ? 0U : 1U,
                .endsFlush = endsFlush,
                .streamsInputs = rows % 2 == 0,
                .weights = weights.data(),
                .headers = headers.data(),
                .channels = channels,
                .output = static_cast<std::byte*>(output),
                .outputLayout = layout,
                .stage = {.lowest = -10, .highest = 90, .isSigned = true}};
    }

    std::vector<float> AllExpected(bool areSplit) const {
        std::vector<float> expected;
        for (size_t row = 0; row < rows; ++row) {
            for (size_t channel = 0; (endsFlush || row % 7 != 6) && channel < channels; ++channel) {
                expected.push_back(Expected(row, channel, areSplit));
            }
        }
        return expected;
    }

    template <typename Output, TileNumbers Numbers, RowWriter Write>
    void Check() const {
        const std::vector<float> expected = AllExpected(Numbers == TileNumbers::SplitFloats);
        std::vector<Output> actual(expected.size());
        MultiplySquares<AmxSummer<ModelUnit, Numbers>, Write>(
            Task(actual.data(), {.pixelStride = channels * sizeof(Output)}));
        CHECK(std::vector<float>(actual.begin(), actual.end()) == expected);
        CHECK(!ModelUnit::configuration);
    }

    std::mt19937 random;
    size_t valueBytes;
    bool endsFlush;
    size_t rows = 1 + random() % 80;
    size_t channels = 1 + random() % 80;
    std::vector<size_t> steps = std::vector<size_t>(1 + random() % 5);
    std::vector<MatrixHeader> headers = std::vector<MatrixHeader>((channels - 1) / kSquareSide + 1);
    std::vector<std::byte> inputs;
    std::vector<std::byte> weights = Numbers(headers.size() * steps.size() * kPanelStepBytes, -1);
};

TEST_CASE("AMX tiles give the squares of each kind of number for any count of rows, channels and steps") {
    for (uint32_t seed = 0; seed < 30; ++seed) {
        CAPTURE(seed);
        RandomSquares(seed, 1).Check<int8_t, TileNumbers::Bytes, WriteBytes>();
        RandomSquares(seed, 2).Check<float, TileNumbers::BrainFloats, WriteFloats<ToBrainFloats>>();
        RandomSquares(seed, 2).Check<float, TileNumbers::SplitFloats, WriteFloats<ToBrainFloats>>();
    }
}

TEST_CASE("AMX's squares of bytes are added to others with the roundings of two layers, and written in planes") {
    for (uint32_t seed = 0; seed < 12; ++seed) {
        CAPTURE(seed);
        RandomSquares squares(seed, 1);
        const std::vector<float> products = squares.AllExpected(false);
        const size_t channels = squares.channels;
        const size_t planeStride = products.size() / channels * kPlaneRowBytes;
        const MatrixLayout planes{.pixelStride = kPlaneRowBytes, .planeStride = planeStride, .isInPlanes = true};
        const std::vector<std::byte> addends = RandomBytes(squares.random, products.size());
        std::vector<uint8_t> actual(2 * planeStride);

        const bool isSigned = seed % 3 == 0;
        MatrixTask task = squares.Task(actual.data(), planes);
        task.addend = addends.data();
        task.addendLayout = {.pixelStride = channels};
        task.byteAddition = {.productStage = task.stage,
                             .productScale = 0.3F,
                             .addend = {0.17F, 9},
                             .isAddendSigned = isSigned,
                             .inverseScale = 3.7F};
        task.stage = {.lowest = -100, .highest = 140, .offset = 105, .isSigned = false};
        MultiplySquares<AmxSummer<ModelUnit, TileNumbers::Bytes>, WriteBytes>(task);

        std::vector<uint8_t> expected(actual.size());
        for (size_t index = 0; index < products.size(); ++index) {
            const int stored =
                isSigned ? int{static_cast<int8_t>(addends[index])} : static_cast<uint8_t>(addends[index]);
            const float sum = products[index] * 0.3F + static_cast<float>(stored - 9) * 0.17F;
            expected[index / channels * kPlaneRowBytes + planes.OffsetOf(index % channels)] =
                static_cast<uint8_t>(std::clamp(std::nearbyint(sum * 3.7F), -100.0F, 140.0F) + 105);
        }
        CHECK(actual == expected);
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
