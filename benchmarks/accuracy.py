"""Accuracy of `tablelink link` on each labelled set of tables, by the data's independent scorer.

python benchmarks/accuracy.py [--model DIR] [--method prior]
"""

import json
import sys
import tempfile
from pathlib import Path

from shipped_sets import DEV_TABLES

from common import DATA, index, labelled, measure, tablelink


def score(name: str, found: bool) -> dict:
    tables, gold = labelled(name)
    with tempfile.TemporaryDirectory() as folder:
        targets = [] if found else ["--targets", gold]
        tablelink(
            "link",
            tables,
            "--kb",
            index(DEV_TABLES[name]),
            "--output",
            folder,
            *targets,
            *sys.argv[1:],
        )
        scorer = [sys.executable, DATA.parent / "tools" / "score.py", gold, Path(folder, "links")]
        return json.loads(measure(*scorer, *["--found"] * found).output)


def main() -> None:
    figures = ("micro", "macro", "linkable", "nil", "top_k_recall", "calibration_error")
    print("| Set | " + " | ".join(figures) + " |\n" + "|---" * (len(figures) + 1) + "|")
    for name in DEV_TABLES:
        scores = score(name, found=False)
        print(
            f"| `{name}` | " + " | ".join(f"{scores[key]:.4f}" for key in figures) + " |",
            flush=True,
        )
    print("\nwikipages/dev without targets:", score("wikipages/dev", found=True))


if __name__ == "__main__":
    main()
