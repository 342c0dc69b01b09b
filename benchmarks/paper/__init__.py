"""The protocol of the FeatLLM paper, for any provider. `docs/paper.md` describes it."""
