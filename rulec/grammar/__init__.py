"""The rule language: schema, parsing, typed trees, diagnostics and printing."""
