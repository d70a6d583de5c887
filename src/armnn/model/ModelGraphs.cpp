#include "model/ModelGraphs.hpp"

#include "formats/tenon/TenonFormat.hpp"
#include "graph/Program.hpp"
#include "rewrite/Passes.hpp"

#include <algorithm>

namespace tenon {

Graph ReadGraph(const ModelSource& source, const InputSizes& sizes, const std::vector<bool>& isFree,
                const std::optional<SizeChoice>& choice) {
    Graph empty{.origin = source.origin,
                .sizes = std::make_shared<SizeTable>(sizes.Names(), choice),
                .constants = source.constants};
    Sizes values;
    for (size_t size = 0; size < sizes.Count(); ++size) {
        const Size named = empty.sizes->Named(size);
        values.push_back(isFree[size] ? named : Size(named.Number()));
    }
    Graph graph = source.read(std::move(empty), sizes.Shapes(values));
    CheckLayerLimit(graph);
    CheckPorts(graph);
    return graph;
}

ModelGraphs::ModelGraphs(ModelSource source, const InputSizes& sizes, Rewrites rewrites, LayerBackends layerBackends)
    : source_(std::move(source)),
      sizes_(sizes),
      rewrites_(rewrites),
      layerBackends_(std::move(layerBackends)),
      isFree_(sizes.Count(), !source_.hasUsableSizes) {
    if (source_.hasUsableSizes && sizes.Count() > 0) {
        return;
    }
    try {
        Graph graph = ReadGraph(source_, sizes_, isFree_, std::nullopt);
        source_.Close(); // so that each of the file's constants goes when it has been folded
        general_ = Finished(std::move(graph));
    } catch (const NeedsExample&) {
        return; // it is read when there are sizes
    } catch (const armnn::ParseException&) {
        if (sizes.Count() == 0) {
            throw;
        }
        generalFault_ = std::current_exception();
        needsNumbers_ = true; // with which a shape that is computed in some odd way is a constant
    }
}

std::shared_ptr<const Graph> ModelGraphs::Read(const std::vector<bool>& isFree,
                                               const std::optional<SizeChoice>& choice) const {
    const std::shared_ptr<const void> reading = source_.constants->Memory().ReadAll();
    return Finished(ReadGraph(source_, sizes_, isFree, choice));
}

std::shared_ptr<const Graph> ModelGraphs::Finished(Graph graph) const {
    ForEachPlainGraph(graph, [&](Graph& plain) {
        Optimize(plain, rewrites_);
        ChooseBackends(plain, layerBackends_);
    });
    return std::make_shared<const Graph>(std::move(graph));
}

std::shared_ptr<const Graph> ModelGraphs::ReadFor(const SizeChoice& choice) {
    const std::scoped_lock turn(reading_);
    if (!firstChoice_) {
        firstChoice_ = choice;
    }
    for (size_t size = 0; size < sizes_.Count(); ++size) {
        isFree_[size] = isFree_[size] || choice[size] != (*firstChoice_)[size];
    }

    const std::vector<bool> none(sizes_.Count());
    if (needsNumbers_ || isFree_ == none) {
        return Read(none, choice);
    }
    try {
        return Read(isFree_, choice);
    } catch (const armnn::ParseException&) {
        const std::exception_ptr fault = std::current_exception();
        try {
            auto graph = Read(none, choice);
            needsNumbers_ = true;
            return graph;
        } catch (const armnn::ParseException&) {
            std::rethrow_exception(fault); // which names the sizes only if they are to blame
        }
    }
}

std::shared_ptr<const Graph> ModelGraphs::For(const SizeChoice& choice) {
    if (general_) {
        return general_;
    }

    constexpr size_t kMostKept = 4;
    std::list<std::shared_ptr<const Graph>> known;
    {
        const std::scoped_lock lock(ShortLockOf(this));
        known = special_;
    }
    for (const std::shared_ptr<const Graph>& graph : known) {
        if (graph->sizes->AssumptionsHold(graph->sizes->Evaluate(choice))) {
            return graph;
        }
    }

    std::shared_ptr<const Graph> graph = ReadFor(choice);
    const std::scoped_lock lock(ShortLockOf(this));
    special_.push_front(graph);
    if (special_.size() > kMostKept) {
        known.splice(known.end(), special_, std::prev(special_.end())); // so that it goes after the lock does
    }
    return graph;
}

std::string ModelGraphs::ToBytes() const {
    if (!general_ && !source_.content) {
        throw armnn::InvalidArgumentException(
            WithOrigin(source_.origin, "the model has let go of its content: load it with ModelOptions::keepsContent"));
    }
    const std::shared_ptr<const void> reading = source_.constants->Memory().ReadAll();
    return general_ ? WriteTenon(*general_, source_) : source_.content();
}

void ModelGraphs::Release() {
    special_.clear();
    general_ = nullptr;
    source_.Close();
}

} // namespace tenon
