"""The parts of a prompt that come from the table: its columns and its example rows."""

from rulec.grammar.schema import Column
from rulec.llm.brief import Brief, Example, Profile
from rulec.llm.profiles import MOST_CATEGORIES
from rulec.llm.quoting import show_label, show_name, show_text

_KINDS = {
    "number": "number",
    "category": "category",
    "boolean": "true or false",
    "date": "date",
    "text": "free text",
}
_LEVELS = {0.0: "min", 0.05: "5%", 0.25: "25%", 0.5: "median", 0.75: "75%", 0.95: "95%", 1.0: "max"}
_MOST_REPEATED_TEXTS = 5
_LONGEST_DESCRIPTION = 400
_LONGEST_CELL = 200


def list_columns(brief: Brief) -> str:
    if brief.style.template == "paper" and not brief.style.descriptions:
        # To the paper, a column's type and categories are part of its description.
        return "\n".join(f"* {show_name(profile.column.name)}" for profile in brief.profiles)
    lines = []
    for profile in brief.profiles:
        column = profile.column
        line = f"* {show_name(column.name)} ({_KINDS[column.kind]})"
        if brief.style.descriptions and column.description.strip():
            line += f": {show_text(column.description, _LONGEST_DESCRIPTION)}"
        facts = _summary(profile) if brief.style.template == "default" else _bare_values(profile)
        lines += [line, *(f"    {title}: {', '.join(items)}" for title, items in facts if items)]
    return "\n".join(lines)


def list_examples(brief: Brief) -> str:
    return "\n".join(_row(example, brief) for example in brief.examples)


def _row(example: Example, brief: Brief) -> str:
    cells = (
        f"{show_name(profile.column.name)} is {_cell(value, profile.column)}"
        for profile, value in zip(brief.profiles, example.values, strict=True)
    )
    return f"Row: {'; '.join(cells)} => {show_label(example.label)}"


def _summary(profile: Profile) -> list[tuple[str, list[str]]]:
    column = profile.column
    values = [f"{_value(value, column)} {_percent(share)}" for value, share in profile.frequencies]
    if column.kind == "category":
        values += _categories(profile)[len(values) :]
    elif column.kind == "text":
        values = values[:_MOST_REPEATED_TEXTS]
    spread = [
        f"{_LEVELS[level]} {_cell(value, column)}"
        for level, value in profile.quantiles
        if level in _LEVELS
    ]
    listed = {value.lower() for value, _ in profile.frequencies[: len(values)]}
    words = [
        f"{show_text(w, 40)} {_percent(share)}" for w, share in profile.words if w not in listed
    ]
    covered = sum(share for _, share in profile.frequencies) + profile.missing_share
    return [
        ("spread", [] if covered > 0.999 else spread),
        ("values" if covered > 0.999 else "some values", values),
        ("samples", [show_text(sample, _LONGEST_CELL) for sample in profile.samples]),
        ("frequent words", words),
        ("missing", [_percent(profile.missing_share)] if profile.missing_share else []),
    ]


def _bare_values(profile: Profile) -> list[tuple[str, list[str]]]:
    return [("categories", _categories(profile))] if profile.column.kind == "category" else []


def _categories(profile: Profile) -> list[str]:
    """The commonest first, then any others that the profile's column declares."""
    known = dict.fromkeys([*dict(profile.frequencies), *profile.column.categories])
    return [show_label(category) for category in list(known)[:MOST_CATEGORIES]]


def _value(value: str, column: Column) -> str:
    return _cell(value, column) if column.holds_strings else f"{value}:"


def _cell(value: float | str | bool | None, column: Column) -> str:
    if value is None or value != value:
        return "missing"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return f"{value:.0f}" if 1e6 <= abs(value) < 1e16 else f"{value:.7g}"
    if column.kind == "date":
        return show_text(str(value), 30).strip('"')
    return show_label(value) if column.kind == "category" else show_text(value, _LONGEST_CELL)


def _percent(share: float) -> str:
    return "<1%" if share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
