import os

import pytest
from hypothesis import HealthCheck, Phase, settings

import rulec
from tests import toy

common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile(
    "quick", max_examples=60, derandomize=True, phases=[Phase.generate], **common
)
settings.register_profile("long", max_examples=5_000, derandomize=False, **common)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def private_environment(tmp_path, monkeypatch):
    """No test sees the user's cache, keys or servers."""
    monkeypatch.setenv("RULEC_CACHE_DIR", str(tmp_path / "cache"))
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_")):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def replay(tmp_path_factory):
    path = tmp_path_factory.mktemp("replies") / "replies.txt"
    path.write_text(toy.REPLIES, encoding="utf-8")
    return f"replay:{path}"


@pytest.fixture(scope="session")
def loan_model(replay):
    """Fitted on the first 16 rows of `toy.loans()`."""
    X, y = toy.loans()
    return rulec.RuleClassifier(llm=replay).fit(X[:16], y[:16], unlabelled=X[16:])
