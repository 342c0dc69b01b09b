"""Recorded or pasted replies, one for each member."""

import re
from pathlib import Path

from rulec.errors import DataError
from rulec.files import PathLike, read_text
from rulec.grammar.lines import REPLY_BREAK
from rulec.llm.provider import Provider, Request, Response

_REPLY_BREAK_LINE = re.compile(rf"^[ \t]*{REPLY_BREAK}[ \t\r]*$", re.MULTILINE)


class ReplayProvider(Provider):
    can_repair = False
    makes_calls = False

    def __init__(self, path: PathLike) -> None:
        try:
            text = read_text(path)
        except OSError as error:
            raise DataError(f"cannot read the replies in {path}: {error.strerror}") from None
        self.replies = tuple(reply for reply in _REPLY_BREAK_LINE.split(text) if reply.strip())
        if not self.replies:
            raise DataError(f"{path} holds no replies")
        # The name goes into the model file, which should not reveal the user's folders.
        self.name = f"replay:{Path(path).name}"
        self.fixed_members = len(self.replies)

    def complete(self, request: Request) -> Response:
        if request.member >= len(self.replies):
            raise DataError(f"{self.name} holds only {len(self.replies)} replies")
        return Response(self.replies[request.member])
