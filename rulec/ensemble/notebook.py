"""How rules are shown in a notebook."""

import html
from collections.abc import Sequence


def html_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table for a notebook. `tex2jax_ignore` stops dollar signs from being typeset."""

    def line(tag: str, cells: Sequence[str]) -> str:
        items = (f'<{tag} style="text-align:left">{html.escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(items)}</tr>"

    body = "".join(line("td", row) for row in rows)
    head = f"<thead>{line('th', header)}</thead>"
    return f'<table class="tex2jax_ignore">{head}<tbody>{body}</tbody></table>'
