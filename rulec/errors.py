"""Faults that a user can act on. The CLI prints these without a traceback."""


class RulecError(Exception):
    """Base of every error that rulec raises on purpose."""


class DataError(RulecError, ValueError):
    """A table, schema, label or setting cannot be used as given."""


class ProviderError(RulecError):
    """A language or embedding model could not be reached, or gave nothing usable."""


class ModelFileError(RulecError, ValueError):
    """A model file is damaged, or is not one."""


class UnsupportedError(RulecError, ValueError):
    """A back end cannot express a rule or a setting."""
