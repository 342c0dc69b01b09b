"""One member's reply: a draw from the rules that the model's answers support."""

import math
import random
from collections.abc import Sequence

from rulec.grammar.printer import heading_text, rule_text
from rulec.llm.brief import Brief
from rulec.llm.local.topics import Answers, Offer, Topic

# A frontier model's ordinary rule has strength 3. A small one is often wrong even when sure.
_GREATEST_STRENGTH = 2.0
_LEAST_STRENGTH = 0.1
_CLEAR_EVIDENCE = 3.0


def write_reply(brief: Brief, topics: Sequence[Topic], answers: Answers) -> str:
    """Canonical rule text, which is empty if the answers favour nothing."""
    chance = random.Random(int(brief.seed))
    offers = [o for topic in topics for o in topic.offers(answers, chance) if o.evidence > 0]
    lines = []
    for index, label in enumerate(brief.classes):
        own = [offer for offer in offers if offer.label == index]
        # Weighted sampling without replacement, so that weak rules are heard from now and then.
        own.sort(key=lambda offer: chance.expovariate(_strength(offer)))
        drawn = sorted(own[: brief.rules_per_class], key=_strength, reverse=True)
        if drawn:
            lines.append(heading_text(label))
            lines += [f"- {rule_text(offer.condition, _strength(offer))}" for offer in drawn]
    return "".join(f"{line}\n" for line in lines)


def _strength(offer: Offer) -> float:
    strength = _GREATEST_STRENGTH * math.tanh(offer.evidence / _CLEAR_EVIDENCE)
    return max(round(strength, 1), _LEAST_STRENGTH)
