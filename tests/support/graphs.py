"""Catalogs with a lineage that no run wrote."""

import random

import lakelore
from lakelore.model.annotations import Annotations, ContractUse
from lakelore.model.record import to_json
from lakelore.model.tracking import ColumnSource, ColumnUse, Dataset, Edge, Exposure, Job, Lineage

from support.lakes import write

COLUMNS = ("customer_id", "Amount", "place", "place.zip")
_AT = "2026-03-01T00:00:00Z"


def lineage_with(edges, sources=None, uses=None, exposures=()):
    """`sources` and `uses` are the column lineage, by the dataset that was written."""
    jobs, datasets = {}, {}
    for edge in edges:
        for name, role, side in ((edge.source, "readers", "reads"), (edge.target, "writers", "writes")):
            own = {"column_lineage": (sources or {}).get(name, []), "column_uses": (uses or {}).get(name, [])}
            dataset = datasets.setdefault(name, Dataset.named(name, owner=f"team {len(datasets) % 3}", **own))
            if edge.job:
                new = Job(name=edge.job, run_count=0, failed_count=0, runs=[], reads=[], writes=[], owner="ops")
                getattr(dataset, role).append(edge.job)
                getattr(jobs.setdefault(edge.job, new), side).append(name)
    return Lineage(jobs=[*jobs.values()], datasets=[*datasets.values()], edges=edges, exposures=tuple(exposures))


def tangled_lineage(seed, tables):
    """Has cycles, inferred and untraced links, each kind of use, nested fields and dashboards."""
    pick = random.Random(seed)
    names = [*tables, *(f"s3://feeds/d{at}" for at in range(9))]
    pairs = [*zip(names, pick.sample(names, len(names)), strict=True), *(pick.sample(names, 2) for _ in range(5))]
    edges, sources, uses = [], {}, {}
    for source, target in pairs:
        job, is_traced = pick.choice([None, *(f"job{at}" for at in range(6))]), pick.random() < 0.75
        origin, is_inferred = "openlineage" if job else "dbt", not is_traced and pick.random() < 0.5
        edges.append(Edge(source, target, job, _AT, origin, is_traced, is_inferred))
        for _ in range(3 * is_traced):
            how = pick.choice(["copied", "copied", "computed", "computed", "indirect", "filter", "mention"])
            if how in ("filter", "mention"):
                uses.setdefault(target, []).append(ColumnUse(source, pick.choice(COLUMNS), how))
            else:
                sources.setdefault(target, []).append(
                    ColumnSource(pick.choice(COLUMNS), source, pick.choice(COLUMNS), how)
                )
    boards = [Exposure(name=f"board{at}", kind="dashboard", sources=pick.sample(names, 2), owner="bi") for at in (0, 1)]
    return lineage_with(edges, sources, uses, boards)


def shop_catalog(folder):
    """Returns a catalog of two joined tables, one of them with a contract, and their names."""
    for name, ids in (("customers", range(1000, 1030)), ("orders", [*range(1000, 1030)] * 2)):
        write(
            folder / "lake/shop" / name,
            {"customer_id": ids, "Amount": [1] * len(ids), "place": [{"zip": 1}] * len(ids)},
        )
    lakelore.generate(folder / "lake", folder / "out")
    contracts = {"shop.orders": (ContractUse("places", ("place.zip",), "sales"),)}
    (folder / "out/annotations.json").write_bytes(to_json(Annotations(contracts=contracts)))
    return folder / "out", ["shop.customers", "shop.orders"]


def publish_with(out, lineage):
    (out / "lineage.json").write_bytes(to_json(lineage))
    lakelore.publish(out)
