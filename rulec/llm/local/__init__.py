"""The default provider: a small model on this machine, asked closed questions."""
