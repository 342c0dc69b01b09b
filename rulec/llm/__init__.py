"""Providers, prompts, and the drafting and repair of rules."""
