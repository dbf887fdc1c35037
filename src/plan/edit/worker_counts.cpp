#include <algorithm>
#include <numeric>

#include "nodefit/plan/edit/node_groups.h"

namespace nodefit::plan {
namespace {

/// The groups of one pool in one zone, the largest shape first.
using Cell = std::vector<NodeGroup>;

std::vector<Cell> cellsOf(const std::vector<NodeGroup>& groups) {
  std::vector<Cell> cells;
  for (const NodeGroup& group : groups) {
    const bool isNew =
        cells.empty() || cells.back().front().pool != group.pool || cells.back().front().zone != group.zone;
    (isNew ? cells.emplace_back() : cells.back()).push_back(group);
  }
  return cells;
}

bool differOnlyInSize(const api::ModelNode& one, const api::ModelNode& other) {
  const auto kindsOf = [](const api::ModelNode& model) {
    std::set<std::string> resources;
    for (const auto& [resource, amount] : model.capacity) resources.insert(resource);
    return resources;
  };
  return one.taints == other.taints && kindsOf(one) == kindsOf(other);
}

/// The merged shape can run every pod that either could.
void absorb(NodeGroup& larger, const NodeGroup& smaller) {
  api::ModelNode& model = larger.model;
  for (const auto& [resource, amount] : smaller.model.capacity) {
    if (amount <= api::amountOf(model.capacity, resource)) continue;
    model.capacity[resource] = amount;
    model.allocatable[resource] = amount - smaller.model.heldBack(resource);
  }
  std::erase_if(model.taints,
                [&](const api::Taint& one) { return std::ranges::count(smaller.model.taints, one) == 0; });
  model.labels.insert(smaller.model.labels.begin(), smaller.model.labels.end());
  larger.nodes += smaller.nodes;
}

struct ShapeMerge {
  Cell* cell = nullptr;
  std::size_t larger = 0;
  std::size_t smaller = 0;

  /// Shapes that differ only in size go first, and of those the one with the fewest Nodes.
  [[nodiscard]] auto cost() const {
    const NodeGroup& lost = (*cell)[smaller];
    return std::tuple(!differOnlyInSize((*cell)[larger].model, lost.model), lost.nodes, smaller - larger);
  }
};

/// Merges two shapes of one of these cells.
void mergeOnce(std::span<Cell> cells, std::map<std::string, std::set<std::string>>& mergedIn) {
  std::vector<ShapeMerge> merges;
  for (Cell& cell : cells) {
    for (std::size_t smaller = 1; smaller < cell.size(); ++smaller) {
      for (std::size_t larger = 0; larger < smaller; ++larger) merges.push_back({&cell, larger, smaller});
    }
  }
  const auto [cell, larger, smaller] = std::ranges::min(merges, {}, &ShapeMerge::cost);
  const NodeGroup& lost = (*cell)[smaller];
  mergedIn[lost.pool + (lost.zone.empty() ? "" : " in " + lost.zone)].insert(lost.shape);
  absorb((*cell)[larger], lost);
  cell->erase(cell->begin() + static_cast<std::ptrdiff_t>(smaller));
  if (cell->size() == 1) cell->front().shape.clear();
}

/// Each has one already. Every further worker goes to the group whose workers stand for the most Nodes.
void handOut(std::span<NodeGroup> groups, std::size_t workers) {
  const auto need = [](const NodeGroup& group) {
    return static_cast<double>(group.nodes) / (static_cast<double>(group.workers) + 0.5);
  };
  for (std::size_t given = groups.size(); given < workers; ++given) {
    ++std::ranges::max_element(groups, {}, need)->workers;
  }
}

std::unexpected<Error> tooManyPools(const std::vector<Cell>& cells, std::size_t needed, std::size_t mostWorkers) {
  constexpr std::size_t kMostNamed = 20;
  std::map<std::string, std::size_t> nodes;
  for (const Cell& cell : cells) {
    for (const NodeGroup& group : cell) nodes[group.pool] += group.nodes;
  }
  std::string list;
  std::size_t named = 0;
  for (const auto& [pool, count] : nodes) {
    if (named++ < kMostNamed) list += fmt::format("\n  {} ({})", pool, counted(count, "Node"));
  }
  return fail(ErrorKind::Invalid,
              "these pools and zones need {}, and there is room for {}.\nChoose pools with --pool NAME, or fewer zones "
              "with --zones 1, or raise --max-workers. The pools:{}{}",
              counted(needed, "worker"), mostWorkers, list, nodes.size() > kMostNamed ? "\n  and more" : "");
}

}  // namespace

Result<NodeGroups> countWorkers(NodeGroups found, std::size_t mostWorkers, std::optional<std::size_t> perZone) {
  std::vector<Cell> cells = cellsOf(found.groups);
  if (const std::size_t needed = cells.size() * perZone.value_or(1); needed > mostWorkers) {
    return tooManyPools(cells, needed, mostWorkers);
  }
  std::map<std::string, std::set<std::string>> mergedIn;
  if (perZone) {
    for (Cell& cell : cells) {
      while (cell.size() > *perZone) mergeOnce({&cell, 1}, mergedIn);
      handOut(cell, *perZone);
    }
  } else {
    for (std::size_t groups = found.groups.size(); groups > mostWorkers; --groups) mergeOnce(cells, mergedIn);
  }
  found.groups.clear();
  for (const Cell& cell : cells) found.groups.insert(found.groups.end(), cell.begin(), cell.end());
  const std::size_t nodes = std::transform_reduce(found.groups.begin(), found.groups.end(), std::size_t{0}, std::plus(),
                                                  [](const NodeGroup& group) { return group.nodes; });
  if (!perZone) handOut(found.groups, std::min(nodes, mostWorkers));
  for (const auto& [place, shapes] : mergedIn) {
    found.merged.push_back(fmt::format("Merged into a larger shape of {}: {}.", place,
                                       join(std::vector(shapes.begin(), shapes.end()), ", ")));
  }
  return found;
}

}  // namespace nodefit::plan
