"""CPU time and memory of `report` or `populate` as a run grows.

    python benchmarks/large_run.py DIR {report,populate} COPIES...

DIR is a finished run of `link`. A larger one is made of hard links to its files, so its tables
repeat: the reading is as in a real run of that size, and there are fewer different facts to write.
"""

import argparse
import json
import os
import tempfile
import uuid
from pathlib import Path

from common import tablelink


def multiply(run: Path, folder: Path, copies: int) -> dict[str, int]:
    manifest = json.loads((run / "manifest.json").read_text())
    units = {uuid.uuid4().hex: unit for unit in manifest["units"] * copies}
    (folder / ".tablelink").mkdir()
    for output in manifest["outputs"]:
        (folder / output).mkdir()
        for copy, unit in units.items():
            os.link(run / output / f"{unit}.parquet", folder / output / f"{copy}.parquet")
    totals = {name: count * copies for name, count in manifest["totals"].items()}
    manifest |= {"units": list(units), "totals": totals}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", type=Path)
    parser.add_argument("command", choices=("report", "populate"))
    parser.add_argument("copies", type=int, nargs="+")
    args = parser.parse_args()
    # One worker is the driver's own process, so its memory is that of the whole job.
    options = ["--workers", "1"] if args.command == "populate" else []
    for copies in args.copies:
        with tempfile.TemporaryDirectory(dir=args.run.parent) as folder:
            totals = multiply(args.run, Path(folder), copies)
            cost = tablelink(args.command, folder, *options)
            written = sum(page.stat().st_size for page in Path(folder).glob("*.html"))
            print(
                f"{totals['tables']:,} tables, {totals['mentions']:,} mentions:",
                f"{cost.cpu:.1f} CPU s, {cost.private:.2f} GB",
                f"({written / 1e6:.1f} MB of HTML)" if written else "",
            )


if __name__ == "__main__":
    main()
