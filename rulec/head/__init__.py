"""Non-negative softmax heads. They see arrays only."""
