import hashlib
import html
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import polars as pl
import pytest

import rulec
from rulec.ensemble.weights import Ensemble
from rulec.report import render_report

REPLY = """Class "bad":
- ratio > 0.7 (strength 5)
- misses >= 2
- mises > 4
- gender = "f"
Class "good":
- ratio < 0.3
- home = "own"
"""
MARKUP = "\"'></style></title><script>document.title=1</script><img src=x>{{ 7 * 7 }}"


class Scripted(rulec.Provider):
    """Member 0 is cut off; the others are repaired in part."""

    name, destination = "scripted:large", "llm.example"

    def complete(self, request):
        if request.member == 0:
            return rulec.Response("", fault="the reply was cut off")
        return rulec.Response(REPLY if request.brief else "1. misses > 4", 100, 10)


def section(page, name):
    inner = re.search(f'<section id="{name}">(.*?)</section>', page, re.DOTALL)[1]
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", inner)).split())


def fit(table, labels, **settings):
    settings = {"llm": Scripted(), "n_members": 3, "exclude": ["gender"], **settings}
    model = rulec.RuleClassifier(task="Will it go bad?", **settings)
    return model.fit(table[:40], labels[:40], unlabelled=table[40:100])


@pytest.fixture(scope="module")
def model(table, labels):
    return fit(table, labels)


@pytest.fixture(scope="module")
def marked_up(table, labels):
    """A page on which every text that a user or an LLM supplies is markup."""
    name, good = f"ratio {MARKUP}", f"good {MARKUP}"
    table = table.rename({"ratio": name, "gender": f"gender {MARKUP}"}).with_columns(
        pl.col("home").replace("own", MARKUP)
    )
    quoted = MARKUP.replace('"', '\\"')

    class MarkedUp(rulec.Provider):
        name = destination = MARKUP

        def complete(self, request):
            return rulec.Response(
                f'Class "bad":\n- `ratio {MARKUP}` > 0.7\n- home = "{quoted}"\n'
                f'- note contains "{quoted}" or misses > 1\n- `<img src=x>` > 1'
            )

    y = labels.replace("good", good).alias(MARKUP)
    model = rulec.RuleClassifier(
        task=MARKUP, descriptions={name: MARKUP}, llm=MarkedUp(), n_members=1, repairs=0
    )
    model.set_params(exclude=[f"gender {MARKUP}"]).fit(table[:40], y[:40])
    return render_report(model, model.evaluate(table[40:], y[40:]))


def test_the_digest_is_that_of_the_model_file(model, tmp_path):
    model.save(path := tmp_path / "model.json")
    page = render_report(rulec.load(path))
    assert hashlib.sha256(path.read_bytes()).hexdigest() in section(page, "sign-off")
    assert page == render_report(model) == render_report(model.model_)


@pytest.mark.parametrize("head", ["default", "paper", "equal"])
def test_every_rule_is_listed_with_its_figures(table, labels, head):
    model = fit(table, labels, head=head)
    page = render_report(model)
    assert model.rules_.height
    for _, rule, weight, votes, _, origin in model.rules_.iter_rows():
        row = rf"{re.escape(rule)} {weight:.3f} {votes} \S+% {origin}"
        assert re.search(row, section(page, "rules"))
    is_averaged = len(model.model_.ensemble.members) > 1
    assert ("only approximates" in section(page, "effects")) == is_averaged


def test_scores_stand_with_intervals_beside_the_baselines(model, table, labels):
    evaluation = model.evaluate(table, labels)
    text = section(render_report(model, evaluation), "evaluation")
    assert "160 rows, held out" in text
    assert "the fit saw them: 40 rows" in text
    for name, scores in evaluation.scores.items():
        auc = scores.auc
        assert f"{name} {auc.value:.3f} {auc.low:.3f}–{auc.high:.3f}" in text.lower()
    for label, row in zip(evaluation.labels, evaluation.scores["model"].confusion, strict=True):
        assert f"{label} {row[0]} {row[1]}" in text


def test_a_missing_evaluation_is_stated_with_its_reason(model):
    page = render_report(model, not_evaluated="no fold is held out")
    assert "not evaluated : no fold is held out." in section(page, "evaluation")
    assert "although it was not evaluated" in section(page, "sign-off")


def test_the_record_of_the_fit_is_shown(model):
    page, log = render_report(model), model.model_.provenance.drafting
    assert "Excluded gender Identifiers, left out row_id" in section(page, "columns")
    repairs = section(page, "repairs")
    assert "Repaired 1 bad mises > 4 `misses` > 4" in repairs
    assert 'Dropped 2 bad gender = "f" excluded-column' in repairs
    assert "Discarded 0 A whole reply the reply was cut off" in repairs
    sent = section(page, "sent")
    assert f"Model scripted:large Host llm.example Calls {log.calls}," in sent
    assert "Labelled rows Shown" in sent
    assert "gender" not in sent


def test_the_page_claims_no_privacy_that_it_cannot_know(table, labels, tmp_path):
    provider = Scripted()
    provider.destination = None
    sent = section(render_report(fit(table, labels, llm=provider, send_rows=False)), "sent")
    assert "Host Not stated" in sent
    assert "Labelled rows None shown" in sent
    provider.name = "local:small"
    assert "Host None." in section(render_report(fit(table, labels, llm=provider)), "sent")
    (replies := tmp_path / "replies.txt").write_text(REPLY)
    page = render_report(fit(table, labels, llm=f"replay:{replies}"))
    assert "cannot know who was shown what" in section(page, "sent")


def test_a_refit_points_to_the_report_on_its_source(model, table, labels):
    refitted = fit(table, labels, llm=None, rules=model.export_rules())
    assert "exported from an earlier model" in section(render_report(refitted), "sent")


def test_four_classes_with_no_labels_and_no_llm(from_rules):
    rules = {label: [f"ratio > 0.{k + 2}"] for k, label in enumerate("abcd")}
    page = render_report(from_rules(**rules))
    assert page.count('<svg class="steps"') == 4
    assert "asked no LLM" in section(page, "sent")
    assert "not calibrated" in section(page, "fit")


def test_a_model_left_with_no_rule_says_so(from_rules):
    model = from_rules(a=["insured"], b=["misses > 1"]).model_
    members = tuple(member.model_copy(update={"terms": ()}) for member in model.ensemble.members)
    empty = replace(model, ensemble=Ensemble((), members), coverage=())
    assert "has no rule" in section(render_report(empty), "effects")


def test_the_rarer_of_two_classes_is_plotted(model, table, labels):
    assert "log odds of bad" in section(render_report(model), "effects")
    mostly_bad = fit(table, labels, base_rate={"bad": 0.9})
    assert "log odds of good" in section(render_report(mostly_bad), "effects")


def test_wrong_arguments_are_named(model, table, labels, from_rules):
    with pytest.raises(rulec.DataError, match="needs a fitted model"):
        render_report(rulec.RuleClassifier())
    with pytest.raises(rulec.DataError, match="other classes"):
        render_report(from_rules(a=["insured"], b=["misses > 1"]), model.evaluate(table, labels))


def test_user_text_stays_text_and_nothing_is_fetched(marked_up):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(marked_up)
    assert not {"script", "img", "link", "iframe"} & {tag for tag, _ in tags}
    assert all(a.get("href", "#").startswith("#") and "src" not in a for _, a in tags)
    assert any(a.get("content", "").startswith("default-src 'none'") for _, a in tags)
    assert "url(" not in marked_up
    for name in ("evaluation", "effects", "rules", "columns", "repairs", "sent", "fit"):
        assert "<img src=x>" in section(marked_up, name)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_browser_loads_and_prints_the_page_without_complaint(marked_up, tmp_path):
    (page := tmp_path / "report.html").write_text(marked_up, encoding="utf-8")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        f"--user-data-dir={tmp_path / 'profile'}",
        f"--print-to-pdf={tmp_path / 'report.pdf'}",
        "--enable-logging=stderr",
        "--dump-dom",
    ]
    browser = subprocess.run(
        ["chromium", *flags, page.as_uri()], capture_output=True, encoding="utf-8", timeout=120
    )
    assert f"<h1>{html.escape(MARKUP, quote=False)}</h1>" in browser.stdout
    # A style that the policy blocks, or a malformed SVG attribute, is logged to the console.
    assert "CONSOLE" not in browser.stderr
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
