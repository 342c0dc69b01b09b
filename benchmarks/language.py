"""How many recorded rules parse, whether each fires on the recorded rows, and how fast."""

import json

from benchmarks.common import argument_parser, best_time, load_tasks
from rulec.compiler.columns import conform
from rulec.compiler.polars_backend import truth_frame
from rulec.grammar.document import read_document
from rulec.grammar.inference import infer_schema


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    tasks = load_tasks(arguments.data, arguments.tables)
    for source in ("gpt-3.5", "model-written"):
        recorded = parsed = matched = 0
        work = []
        for task in tasks:
            schema = infer_schema(task.X, task.descriptions)
            table, classes = conform(task.X, schema), sorted(task.y.unique())
            for path in sorted(task.reply_file(0, source).parent.glob("*.counts.json")):
                replies = task.replies(int(path.name[len("split")]), source)
                for reply, counts in zip(replies, json.loads(path.read_text()), strict=True):
                    work.append((reply, schema, classes))
                    document = read_document(reply, schema, classes)
                    for diagnostic in document.diagnostics:
                        print(f"{task.name}: {diagnostic}\n    {diagnostic.excerpt}")
                    for label, expected in counts.items():
                        written = [*document.rules, *document.rejected]
                        written = sorted(
                            (r for r in written if r.label == label), key=lambda r: r.line
                        )
                        recorded += len(expected)
                        for rule, count in zip(written, expected, strict=True):
                            if rule in document.rules:
                                parsed += 1
                                fired = truth_frame([rule.condition], table)[0].sum()
                                matched += fired == count
                                if fired != count:
                                    print(f"{task.name}: {fired} rows, not {count}: {rule.text}")
        if work:
            seconds = best_time(lambda work=work: [read_document(*item) for item in work])
            print(
                f"{source}: {parsed} of {recorded} rules parse, {matched} match their row counts; "
                f"{recorded / seconds:,.0f} rules a second, prose included"
            )


if __name__ == "__main__":
    main()
