"""Compile LLM-written rules into a classifier that you can read, lint and edit."""
