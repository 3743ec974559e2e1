"""What a contract's rule asked for, and what was found."""

from collections import Counter
from collections.abc import Sequence

from lakelore.model.contracts import RuleResult
from lakelore.render.wording.figures import counted, duration, exact


def age_words(seconds: float) -> str:
    return f"It is {duration(seconds)} old."


def tally(results: Sequence[RuleResult]) -> str:
    """Returns a sentence like "11 of 13 rules passed; 2 failed"."""
    statuses = Counter(result.status for result in results)
    passed = f"{statuses.pop('passed', 0):,} of {counted(len(results), 'rule')} passed"
    others = (f"{rules:,} {'could not be tested' if word == 'error' else word}" for word, rules in statuses.items())
    return f"{'; '.join([passed, *others])}."


def outcome(result: RuleResult) -> str:
    asked = result.rule
    if result.column:
        asked = f"{result.column} {asked}" if asked.startswith("must ") else f"{result.column}: {asked}"
    sentences = [f"{asked.rstrip('.')}.", result.message]
    if result.examples:
        values = (f"'{each.value}'" if isinstance(each.value, str) else exact(each.value) for each in result.examples)
        sentences.append(f"For example: {', '.join(values)}.")
    return " ".join(filter(None, sentences))
