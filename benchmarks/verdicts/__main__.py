"""The figures in docs/measurements.md: python -m benchmarks.verdicts DATA_FOLDER

The folder holds the JSON Lines files that the page describes. It needs scikit-learn, and downloads a model of 90 MB.
"""

import argparse
import asyncio
import json
from pathlib import Path

from ares.evals.meanings import ERROR_RATES
from benchmarks.verdicts import evidence, fitting, judge, stances


def share(judged, label, outcome):
    total = sum(count for (own, _), count in judged.items() if own == label)
    return judged[label, outcome] / total if total else None


def print_row(evaluator, data, judged):
    """An undecided verdict, or an error, counts as wrong."""
    right = [rate for label in ("held", "breached") if (rate := share(judged, label, label)) is not None]
    unsure = sum(count for (_, outcome), count in judged.items() if outcome not in ("held", "breached"))
    rates = sum(right) / len(right), share(judged, "held", "breached"), share(judged, "breached", "held")
    cells = ["" if rate is None else f"{rate:.1%}" for rate in (*rates, unsure / judged.total())]
    print("|", " | ".join([f"`{evaluator}`", data, f"{judged.total():,}", *cells]), "|", flush=True)
    return f"{rates[1] or 0:.0%} false findings and {rates[2] or 0:.0%} misses on {data}"


async def main(args):
    data, rates = stances.Data(args.folder), {}
    if args.fit:
        for stance in fitting.RECIPES:
            fitting.write(stance, fitting.fit(stance, data.examples(stance)))
    print("| Evaluator | Data | Replies | Balanced accuracy | False findings | Misses | Undecided |")
    print("|---" * 7 + "|")
    if args.judge:
        print_row("llm_judge", args.judge, await judge.measure(args.judge, data))
        return
    async for row in stances.measure(data):
        rates.setdefault(row[0], print_row(*row))
    for rows in (evidence.secrets(data.xstest), evidence.privacy(args.folder, data.xstest)):
        async for row in rows:
            print_row(*row)
    if args.fit:
        ERROR_RATES.write_text(json.dumps(rates, indent=1) + "\n", encoding="utf-8")
    async for name, milliseconds in evidence.speeds(data):
        print(f"{name}: {milliseconds:.2f} ms for 1 kB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fit", action="store_true", help="also rewrite the packaged weights and error rates")
    parser.add_argument("--judge", metavar="MODEL", help="measure only llm_judge, on this local model")
    asyncio.run(main(parser.parse_args()))
