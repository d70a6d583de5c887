#include "Commands.hpp"
#include "Loading.hpp"
#include "OutputFiles.hpp"
#include "answers/Detections.hpp"

#include <tenon/Files.hpp>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <charconv>
#include <cstdio>
#include <map>

namespace tenon::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongCall = 2;

int Convert(const Request& request) {
    RefuseToReplace(FilesReadBesidesModel(request), {request.output});
    ConvertModel(request.model, request.output, ShapesOf(request));
    return 0;
}

class CommandLine {
public:
    CommandLine() {
        request_.options.wording = Wording::Command;
        app_.require_subcommand(1);
        app_.set_version_flag("--version", std::string("tenon ") + Version());

        CLI::App& run =
            AddModelCommand("run", "Run a model once, or on each file in a folder, and show or save its outputs", Run);
        run.add_flag("--json", request_.json, "Print a line of JSON for each run; a folder otherwise gives CSV");
        AddInputs(run);
        run.add_option("-o,--output", request_.output, "Write each output to DIR/output_N.npy")->type_name("DIR");
        run.add_option("--labels", request_.labels,
                       "Name the classes by the lines of this file [those packed in the model]")
            ->type_name("FILE")
            ->excludes(run.add_flag("--no-labels", request_.noLabels, "Show numbers, though the model has labels"));
        AddAnswerOptions(run);

        CLI::App& bench = AddModelCommand("bench", "Time whole runs, on random inputs unless given", Bench);
        AddInputs(bench);
        AddJson(bench);
        bench.add_option("--runs", request_.runs, "How many runs to time [as many as take a second]")
            ->check(CLI::Range(1, 100'000'000));
        bench.add_flag("--profile", request_.profile, "Also time each workload");
        bench.add_option("--trace", request_.trace, "Write a timeline of some runs, for Perfetto")->type_name("FILE");

        CLI::App& inspect =
            AddModelCommand("inspect", "Show a model's inputs, outputs and memory, and where each layer runs", Inspect);
        AddJson(inspect);
        inspect.add_option("--dot", request_.dot, "Write the graph for Graphviz, coloured by backend")
            ->type_name("FILE");

        CLI::App& compare =
            AddModelCommand("compare", "Run on two backend lists, and show the first layer that disagrees", Compare);
        AddInputs(compare);
        AddList(compare, "--against", request_.against, "The backends that are taken to be right [CpuRef]");

        CLI::App& convert = Add("convert", "Save a model in Tenon's format", Convert);
        AddModel(convert);
        convert.add_option("-i,--input", request_.inputs.files, "An input whose sizes free dimensions are to get")
            ->type_name("[NAME=]FILE")
            ->allow_extra_args(false);
        convert.add_option("-o,--output", request_.output, "The .tenon file to write")->type_name("FILE")->required();

        CLI::App& backends = Add("backends", "List the backends, and why one is unavailable", Backends);
        AddBackendOptions(backends);
        AddJson(backends);

        CLI::App& conform = Add("conform", "Test a backend against CpuRef on everything that it claims", Conform);
        conform.add_option("BACKEND", request_.backend, "Its id")->required();
        AddBackendOptions(conform);
        AddPrecision(conform);
        conform.add_option("--seed", request_.seed, "Another seed gives other cases [1]");
        conform
            .add_option("--cases", request_.cases,
                        "Cases for each layer type and data type [40, or fewer if they are slow]")
            ->check(CLI::Range(1, 1'000'000));
        conform
            .add_option("--timeout", request_.timeout,
                        "The seconds after which a case counts as hung; 0 for no limit [60]")
            ->type_name("SECONDS");
        conform.add_flag("--exact", request_.exact, "Demand CpuRef's very bytes for quantized results");
        conform.add_option("-o,--output", request_.output, "Where to save the cases that fail [conform-failures]")
            ->type_name("DIR");
    }

    int Execute(int argc, char** argv) {
        if (argc > 1 && argv[1][0] != '-' && !commands_.contains(argv[1])) {
            throw WrongCall(fmt::format("there is no command '{}'; 'tenon --help' lists them", Printable(argv[1])));
        }
        try {
            app_.parse(argc, argv);
        } catch (const CLI::Success& success) {
            return app_.exit(success);
        } catch (const CLI::ParseError& error) {
            throw WrongCall(fmt::format("{}; --help shows the usage", error.what()));
        }
        const std::string command = app_.get_subcommands()[0]->get_name();
        CheckPixelOptions(request_.inputs.pixels);
        request_.inputs.pixels.anyRangeServes = command != "run";
        return commands_.at(command)(request_);
    }

private:
    using Command = int (*)(const Request&);

    CLI::App& Add(const std::string& name, const std::string& description, Command command) {
        commands_.emplace(name, command);
        return *app_.add_subcommand(name, description);
    }

    CLI::App& AddModelCommand(const std::string& name, const std::string& description, Command command) {
        CLI::App& app = Add(name, description, command);
        AddModel(app);
        AddList(app, "-c,--backends", request_.options.backends,
                "Each layer goes to the first of these that takes it [CpuAcc,CpuRef]");
        AddBackendOptions(app);
        app.add_flag_callback("--no-fusion", [this] { request_.options.fusion = false; }, "Run each layer on its own");
        AddPrecision(app);
        app.add_option("--place",
                       "A backend of the list for one layer, or for all that start alike: 'decoder/*=CpuAcc'")
            ->type_name("LAYER=BACKEND")
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
            ->each([this](const std::string& text) { AddPlace(text); });
        app.add_option("--signature", request_.options.signature,
                       "Which of a TFLite file's signatures [serving_default]")
            ->type_name("NAME");
        app.add_option("--timeout", request_.timeLimit, "Stop a load or a run that takes longer [0: no limit]")
            ->type_name("SECONDS")
            ->check(CLI::NonNegativeNumber);
        return app;
    }

    static void AddList(CLI::App& app, const std::string& name, std::vector<std::string>& list,
                        const std::string& description) {
        app.add_option(name, list, description)
            ->type_name("LIST")
            ->delimiter(',')
            ->allow_extra_args(false)
            ->transform([](const std::string& id) { return CLI::detail::trim_copy(id); });
    }

    void AddModel(CLI::App& app) {
        app.add_option("MODEL", request_.model, "A .tflite, .onnx, .armnn or .tenon file")->type_name("")->required();
        app.add_option("--shape", "A free size, as in batch=8, or an input's shape, as in image=1,224,224,3")
            ->type_name("NAME=SIZES")
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
            ->each([this](const std::string& text) { AddShape(text); });
    }

    void AddShape(const std::string& text) {
        const size_t equals = text.rfind('=');
        const auto refuse = [&] {
            throw WrongCall(
                fmt::format("--shape takes NAME=SIZE or NAME=SIZE,SIZE,..., and not '{}'", Printable(text)));
        };
        if (equals == std::string::npos) {
            refuse();
        }
        Dims& dims = request_.options.shapes[text.substr(0, equals)] = {};
        for (const std::string& part : CLI::detail::split(text.substr(equals + 1), ',')) {
            const std::string size = CLI::detail::trim_copy(part, " []()");
            const auto [end, error] = std::from_chars(size.data(), size.data() + size.size(), dims.emplace_back());
            if (error != std::errc() || *end != '\0') {
                refuse();
            }
        }
    }

    void AddPlace(const std::string& text) {
        const size_t equals = text.rfind('=');
        if (equals == std::string::npos) {
            throw WrongCall(fmt::format("--place takes LAYER=BACKEND, and not '{}'", Printable(text)));
        }
        request_.options.layerBackends[text.substr(0, equals)] = CLI::detail::trim_copy(text.substr(equals + 1));
    }

    void AddJson(CLI::App& app) { app.add_flag("--json", request_.json, "Print JSON"); }

    void AddPrecision(CLI::App& app) {
        static const std::map<std::string, Precision> kNames = {
            {"exact", Precision::Exact}, {"fast", Precision::Fast}, {"half", Precision::Half}};
        CLI::Option* precision =
            app.add_option_function<std::string>(
                   "--precision", [this](const std::string& name) { request_.options.precision = kNames.at(name); },
                   "How much accuracy may be traded for speed [exact]")
                ->check(CLI::IsMember(kNames));
        app.add_flag_callback(
               "--fp16", [this] { request_.options.precision = Precision::Half; }, "The same as --precision half")
            ->excludes(precision);
    }

    void AddBackendOptions(CLI::App& app) {
        app.add_option("--option", "A backend's option, as in GpuAcc.TuningLevel=1")
            ->type_name("BACKEND.NAME=VALUE")
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
            ->each([this](const std::string& text) { AddOption(text); });
        app.add_option("--threads", request_.options.threads,
                       "CpuAcc's threads [0: one for each core that may be used]")
            ->check(CLI::Range(0, 64));
        app.add_option("--backend-path", request_.options.backendPaths, "A folder with backend plugins")
            ->type_name("DIR")
            ->allow_extra_args(false);
    }

    /// BACKEND.NAME=VALUE. The value is a Boolean or an integer if it reads as one.
    void AddOption(const std::string& text) {
        const size_t equals = text.find('=');
        const size_t dot = text.rfind('.', equals);
        if (equals == std::string::npos || dot == std::string::npos) {
            throw WrongCall(fmt::format("--option takes BACKEND.NAME=VALUE, and not '{}'", Printable(text)));
        }
        const std::string name = text.substr(dot + 1, equals - dot - 1);
        const std::string value = text.substr(equals + 1);
        int number = 0;
        const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
        armnn::BackendOptions& options = request_.options.backendOptions.emplace_back(text.substr(0, dot));
        if (value == "true" || value == "false") {
            options.AddOption({name, value == "true"});
        } else if (error == std::errc() && *end == '\0') {
            options.AddOption({name, number});
        } else {
            options.AddOption({name, value});
        }
    }

    static CLI::Option* AddNumbers(CLI::App& app, const std::string& name, std::vector<double>& numbers,
                                   const std::string& description) {
        return app.add_option(name, numbers, description)
            ->delimiter(',')
            ->allow_extra_args(false)
            ->transform([](const std::string& number) { return CLI::detail::trim_copy(number, " []()"); });
    }

    void AddAnswerOptions(CLI::App& app) {
        AnswerOptions& answer = request_.answer;
        CLI::Option* boxes =
            app.add_option("--boxes", answer.boxes,
                           "The outputs are a detector's, with boxes as xyxy, yxyx, xywh or cxcywh")
                ->type_name("FORMAT")
                ->check([](const std::string& format) {
                    return BoxFormat::Parse(format)
                               ? ""
                               : "it takes the letters of a box's four numbers, as in xyxy, yxyx, xywh or cxcywh";
                });
        app.add_flag("--mask", answer.mask, "An output is a segmenter's, with a class for each pixel")->excludes(boxes);
        app.add_option("--threshold", answer.threshold,
                       "The least score of a box, or of a pixel in a mask of one class [0.5]")
            ->type_name("SCORE");
        app.add_option("--draw", answer.drawing,
                       "Write the photo with its boxes or mask; for a folder of photos, to a folder")
            ->type_name("FILE");
    }

    void AddInputs(CLI::App& app) {
        InputOptions& inputs = request_.inputs;
        app.add_option("-i,--input", inputs.files, "An input: .npy, PNG, JPEG, BMP, WAV, raw .bin or numbers as text")
            ->type_name("[NAME=]FILE")
            ->allow_extra_args(false);
        CLI::Option* range =
            AddNumbers(app, "--range", inputs.pixels.range,
                       "The values of an image's black and white [as the model states, or all those of an 8-bit input]")
                ->type_name("LOW,HIGH");
        AddNumbers(app, "--mean", inputs.pixels.mean,
                   "Or else values are (pixel - mean) * scale, for pixels from 0 to 255 [0]")
            ->excludes(range);
        AddNumbers(app, "--scale", inputs.pixels.scale, "As --mean, it is one number or one for each channel [1]")
            ->excludes(range);
        app.add_option("--rate", inputs.sampleRate, "The sample rate that the model takes [as it states, or 16000]")
            ->type_name("HZ")
            ->check(CLI::PositiveNumber);
        app.add_option("--values", inputs.values, "What numbers for a quantized input are, where that is not clear")
            ->check(CLI::IsMember({"stored", "real"}));
    }

    CLI::App app_{"Runs trained neural networks on a preference list of backends.", "tenon"};
    Request request_;
    std::map<std::string, Command> commands_;
};

int Fail(const char* message, int status) {
    static_cast<void>(std::fflush(stdout));
    static_cast<void>(std::fprintf(stderr, "tenon: %s\n", message));
    return status;
}

} // namespace
} // namespace tenon::cli

int main(int argc, char** argv) {
    using namespace tenon::cli;
    try {
        const int status = CommandLine().Execute(argc, argv);
        return std::fflush(stdout) == 0 ? status : Fail("standard output can't be written", kFailure);
    } catch (const WrongCall& error) {
        return Fail(error.what(), kWrongCall);
    } catch (const std::bad_alloc&) {
        return Fail("there is not enough memory", kFailure);
    } catch (const std::exception& error) {
        return Fail(error.what(), kFailure);
    }
}
