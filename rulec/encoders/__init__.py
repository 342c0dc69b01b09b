"""Text columns, and whole tables, as numeric features: scikit-learn transformers."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["MinHashEncoder", "OpenAIEncoder", "SentenceEncoder", "TableEncoder"]

if TYPE_CHECKING:
    from rulec.encoders.string_encoders import MinHashEncoder, OpenAIEncoder, SentenceEncoder
    from rulec.encoders.table_encoder import TableEncoder
else:

    def __getattr__(name):
        # scikit-learn takes a second to import, and rules that embed text do not need it.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = "table_encoder" if name == "TableEncoder" else "string_encoders"
        return getattr(import_module(f"{__name__}.{module}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
