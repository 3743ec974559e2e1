"""The results of data contracts, on a table's page and on the overview."""

from collections.abc import Sequence

from lakelore.model.contracts import ContractRun, RuleResult
from lakelore.render.html.frame import Page, PageSection
from lakelore.render.html.markup import Content, Html, joined, tag
from lakelore.render.html.widgets import badge, feed, feed_item
from lakelore.render.wording.contracts import outcome, tally

# The gravest first.
_TONES = {"failed": "bad", "error": "bad", "warned": "warn", "skipped": "plain", "passed": "good"}


def table_contracts_section(page: Page, table: str) -> PageSection | None:
    contracts = page.site.contract_results.get(table)
    return PageSection("contracts", "Contracts", map(_results, contracts, contracts.values())) if contracts else None


def contracts_section(page: Page) -> PageSection | None:
    def item(run: ContractRun) -> Html:
        links = (_table_link(page, name) for name in dict.fromkeys(run.tables.values()))
        text = tally(run.results), tag("small", joined(links, ", "))
        return feed_item(_status(_gravest(run.results)), tag("b", run.contract), text, run.tested_at)

    runs = sorted(page.site.contracts, key=lambda run: list(_TONES).index(_gravest(run.results)))
    return PageSection("contracts", "Contracts", feed(list(map(item, runs)))) if runs else None


def _table_link(page: Page, name: str) -> Html:
    if entry := page.site.entries.get(name):
        return tag("a", name, href=f"{page.href(entry.path('.html'))}#contracts")
    return page.dataset_link(name)


def _results(contract: str, results: Sequence[RuleResult]) -> Content:
    def listed(statuses: Sequence[str]) -> list[Html]:
        return [
            tag("li", _status(status), tag("div", outcome(each), tag("small", each.id)))
            for status in statuses
            for each in results
            if each.status == status
        ]

    broken, others = listed(("failed", "error", "warned")), listed(("skipped", "passed"))
    label = f"{len(others):,} {'other ' if broken else ''}rule{'' if len(others) == 1 else 's'}"
    more = bool(others) and tag("details", tag("summary", label), tag("ul", others))
    lead = tag("p.lead", tag("b", contract), ": ", tally(results))
    return lead, tag("div.card.feed", bool(broken) and tag("ul", broken), more)


def _gravest(results: Sequence[RuleResult]) -> str:
    statuses: set[str] = {each.status for each in results}
    return next((status for status in _TONES if status != "skipped" and status in statuses), "skipped")


def _status(word: str) -> Html:
    return badge(word, _TONES[word])
