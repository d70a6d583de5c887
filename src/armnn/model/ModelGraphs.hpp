#pragma once

#include "model/CallerChoices.hpp"
#include "model/InputSizes.hpp"
#include "rewrite/Optimize.hpp"
#include "system/Locks.hpp"

#include <list>

namespace tenon {

/// A source's graph with these sizes free, and the others at their numbers in `choice`, which the graph then assumes.
/// It is resolved, and not rewritten. Without a choice, all must be free, and it may throw NeedsExample.
Graph ReadGraph(const ModelSource& source, const InputSizes& sizes, const std::vector<bool>& isFree,
                const std::optional<SizeChoice>& choice);

/// A model's graph, read and rewritten. As a rule there is one, for all sizes, and the source is then let go.
///
/// There are more where the graph itself depends on a size or on data, as an unrolled loop does. And a model that
/// stores its sizes gets a graph for just those, which is the fastest, and a general one once it is resized.
class ModelGraphs {
public:
    ModelGraphs(ModelSource source, const InputSizes& sizes, Rewrites rewrites, LayerBackends layerBackends);

    /// The graph that holds for all sizes, or null if there is none.
    const Graph* General() const { return general_.get(); }

    /// Why the model can't be read with its sizes left free, if that is an error. Null otherwise.
    const std::exception_ptr& GeneralFault() const { return generalFault_; }

    /// One whose assumptions hold for the choice. Throws ParseException.
    std::shared_ptr<const Graph> For(const SizeChoice& choice);

    /// As Model::ToBytes.
    std::string ToBytes() const;

    /// Lets go of all. For a model that will never be planned again.
    void Release();

private:
    /// Rewrites a graph that has been read.
    std::shared_ptr<const Graph> Finished(Graph graph) const;
    std::shared_ptr<const Graph> Read(const std::vector<bool>& isFree, const std::optional<SizeChoice>& choice) const;
    std::shared_ptr<const Graph> ReadFor(const SizeChoice& choice);

    ModelSource source_;
    const InputSizes& sizes_;
    Rewrites rewrites_;
    LayerBackends layerBackends_;
    std::shared_ptr<const Graph> general_;
    std::exception_ptr generalFault_;

    TurnLock reading_; // guards the next three
    std::optional<SizeChoice> firstChoice_;
    std::vector<bool> isFree_; // by size
    bool needsNumbers_ = false;

    std::list<std::shared_ptr<const Graph>> special_; // the latest first
};

} // namespace tenon
