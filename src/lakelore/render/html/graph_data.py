"""What the diagrams are drawn from."""

from lakelore.render.html.scripts import data_script
from lakelore.render.site import Site
from lakelore.render.site_findings import meant_to_write
from lakelore.render.site_lineage import dashboard_marks, job_marks
from lakelore.render.wording import tables as wording


def graph_script(site: Site) -> bytes:
    """An edge starts with its two ends, and ends with whether it is inferred. A mark is a label and a tone."""
    relations = [
        (key.table, key.parent_table, wording.column_pairs(key), wording.edge_remark(key), not key.declared)
        for key in (site.relations.foreign_keys if site.relations else ())
    ]
    drawn = dict.fromkeys((*site.datasets, *(name for relation in relations for name in relation[:2])))
    marks = [
        *(("dataset", name, site.marks_of(name)) for name in drawn),
        *(("job", name, job_marks(site, name)) for name in site.jobs),
        *(("dashboard", each.name, dashboard_marks(site, each)) for each in site.lineage.exposures),
    ]
    data = {
        "relations": relations,
        "lineage": [(edge.source, edge.target, edge.job, edge.is_inferred) for edge in site.lineage.edges],
        "jobs": [(name, job.reads, meant_to_write(job)) for name, job in site.jobs.items()],
        "dashboards": [
            (each.name, each.label or each.name, each.kind, each.sources) for each in site.lineage.exposures
        ],
        "marks": [(kind, name, [(mark.label, mark.tone) for mark in own]) for kind, name, own in marks if own],
    }
    return data_script("graph", data)
