"""What `is like` measures: the share of a phrase's character trigrams that a text holds."""


def trigrams(phrase: str) -> tuple[str, ...]:
    """Distinct and sorted. Padding with spaces lets the ends of words count."""
    padded = f" {phrase.lower()} "
    return tuple(sorted({padded[start : start + 3] for start in range(len(padded) - 2)}))


def trigrams_needed(phrase: str, cutoff: float) -> int:
    """How many must be found. Back ends compare counts, which no rounding can upset."""
    total = len(trigrams(phrase))
    return next((count for count in range(total + 1) if count / total >= cutoff), total + 1)
