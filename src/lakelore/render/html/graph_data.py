"""What the diagrams are drawn from."""

from lakelore.render.html.scripts import data_script
from lakelore.render.site import Site
from lakelore.render.wording import tables as wording


def graph_script(site: Site) -> bytes:
    """Returns the data for the diagrams. An edge is its two ends, its label, a remark, and whether it is inferred."""
    relations = [
        (key.table, key.parent_table, wording.column_pairs(key), wording.edge_remark(key), not key.declared)
        for key in (site.relations.foreign_keys if site.relations else ())
    ]
    lineage = [
        (edge.source, edge.target, edge.job or edge.origin, "inferred" if edge.is_inferred else "", edge.is_inferred)
        for edge in site.lineage.edges
    ]
    jobs = [(name, job.reads, job.writes) for name, job in site.jobs.items()]
    return data_script("graph", {"relations": relations, "lineage": lineage, "jobs": jobs})
