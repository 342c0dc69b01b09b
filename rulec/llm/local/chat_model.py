"""Putting questions to a loaded chat model. Importing this loads torch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import torch
from jinja2 import TemplateError

from rulec.errors import ProviderError
from rulec.llm.local.oracle import ROLE, Answer, Batch, Question
from rulec.llm.local.prefix_tree import Tokens, TreeRunner, shared_length

_PLACEHOLDER = "\ue000"
_LINES_AT_ONCE = 16

_Step = tuple[Tokens, int]
"""A sequence, and the token after it whose probability counts."""


class ChatModel:
    def __init__(self, tokenizer: Any, network: Any) -> None:
        self._tokenizer, self._network = tokenizer, network
        self._markup = set(tokenizer.added_tokens_decoder) | set(tokenizer.all_special_ids)
        self._opening, self._handover = (
            tuple(tokenizer.encode(part, add_special_tokens=False)) for part in _frame(tokenizer)
        )

    def answer(self, questions: Sequence[Question]) -> Iterator[Batch]:
        yield from self._weigh_options([question for question in questions if question.options])
        unfinished = [question for question in questions if not question.options]
        for start in range(0, len(unfinished), _LINES_AT_ONCE):
            yield self._finish_lines(unfinished[start : start + _LINES_AT_ONCE])

    def tokens(self, question: Question, option: str = "") -> Tokens:
        request, reply = self._plain(question.request), self._plain(question.lead + option)
        return self._opening + request + self._handover + reply

    def _plain(self, text: str) -> Tokens:
        """Only the template may supply the tokens that mark turns, tools or thoughts."""
        tokens = self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
        return tuple(token for token in tokens if token not in self._markup)

    def _weigh_options(self, questions: Sequence[Question]) -> Iterator[Batch]:
        plans = {q: _deciding_steps([self.tokens(q, o) for o in q.options]) for q in questions}
        wanted: dict[Tokens, set[int]] = defaultdict(set)
        for sequence, token in (step for plan in plans.values() for way in plan for step in way):
            wanted[sequence].add(token)
        runner, counted = TreeRunner(self._network), 0
        known: dict[_Step, float] = {}
        for rows in runner.next_tokens(wanted):
            for sequence, row in rows.items():
                if not row[list(wanted[sequence])].isfinite().all():
                    raise ProviderError("the local model gave probabilities that are not numbers")
                known.update({(sequence, token): float(row[token]) for token in wanted[sequence]})
            answers: dict[Question, Answer] = {
                question: tuple(sum(known[step] for step in way) for way in plan)
                for question, plan in plans.items()
                if all(step in known for way in plan for step in way)
            }
            plans = {question: plan for question, plan in plans.items() if question not in answers}
            yield Batch(answers, input_tokens=runner.tokens_read - counted)
            counted = runner.tokens_read

    def _finish_lines(self, questions: Sequence[Question]) -> Batch:
        prompts = [self.tokens(question) for question in questions]
        width, filler = max(map(len, prompts)), self._tokenizer.eos_token_id
        padded = [(filler,) * (width - len(prompt)) + prompt for prompt in prompts]
        mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts]
        written = self._network.generate(
            input_ids=torch.tensor(padded, device=self._network.device),
            attention_mask=torch.tensor(mask, device=self._network.device),
            max_new_tokens=max(question.longest_line for question in questions),
            stop_strings=["\n"],
            tokenizer=self._tokenizer,
            pad_token_id=filler,
            do_sample=False,
            use_cache=True,
        )[:, width:]
        answers: dict[Question, Answer] = {}
        for question, tokens in zip(questions, written, strict=True):
            text = self._tokenizer.decode(
                tokens[: question.longest_line],
                skip_special_tokens=True,
                clean_up_tokenization_spaces=False,
            )
            answers[question] = "".join(text.partition("\n")[:2])
        return Batch(answers, sum(map(len, prompts)), int((written != filler).sum()))


def _frame(tokenizer: Any) -> tuple[str, str]:
    """What the chat template puts before the user's turn, and between it and the model's."""
    with_role = [{"role": "system", "content": ROLE}, {"role": "user", "content": _PLACEHOLDER}]
    for messages in (with_role, with_role[1:]):
        try:
            text = tokenizer.apply_chat_template(
                messages,
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
            )
        except (TemplateError, ValueError):  # No template, or one that takes no system turn.
            continue
        opening, _, handover = text.partition(_PLACEHOLDER)
        return opening, handover
    raise ProviderError(
        f"{tokenizer.name_or_path} has no usable chat template; name an instruction-tuned model"
    )


def _deciding_steps(options: Sequence[Tokens]) -> list[list[_Step]]:
    """For each option, its tokens from where the options part until it is the only one left.

    Later tokens would cost time, and count against an option merely for being long.
    """
    shared: dict[Tokens, int] = defaultdict(int)
    for first, second in pairwise(sorted(options)):
        length = shared_length(first, second)
        shared[first], shared[second] = max(shared[first], length), length
    start = min(shared_length(min(options), max(options)), len(options[0]) - 1)
    return [
        [(option[:at], option[at]) for at in range(start, min(shared[option] + 1, len(option)))]
        for option in options
    ]
