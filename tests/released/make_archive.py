"""Stores an index, models and output folders with whichever release is installed.

    python tests/released/make_archive.py tests/released/format-N.tar.gz

Run it once for each release that changes a format, and never again for that release. The word
vectors are random, which keeps the archive small and lets its tests run offline.
"""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
# Output folders record where their inputs were.
FOLDER = Path("/tmp/tablelink-released")


def tablelink(command):
    subprocess.run([sys.executable, "-P", "-m", "tablelink.pipeline", *command.split()], check=True)


def write_vectors():
    words = sorted(set(re.findall(r"[a-z]+", Path("kb/entities.jsonl").read_text().lower())))
    vectors = np.random.default_rng(0).normal(size=(len(words), 64)).round(2)
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(words, vectors, strict=True))
    Path("vectors.txt").write_text("\n".join(lines))


def write_labels():
    """The shipped model's answers, for a new model to learn."""
    tablelink("link pages --kb kb --output teacher/tables")
    with open("labels.csv", "w") as file:
        writer = csv.writer(file)
        writer.writerow(["table_id", "row", "col", "mention", "entity"])
        for link in pq.read_table("teacher/tables/links").to_pylist():
            cell = [link[name] for name in ("table_id", "row", "col", "mention")]
            writer.writerow([*cell, link["entity_id"] or "NIL"])


def write_labelled_texts():
    """Each entity's abstract, labelled with the shipped model's answers."""
    entities = map(json.loads, Path("kb/entities.jsonl").read_text().splitlines())
    texts = [{"id": e["id"], "user": e["id"][0], "text": e["abstract"]} for e in entities]
    Path("texts.jsonl").write_text("".join(json.dumps(text) + "\n" for text in texts))
    tablelink("link-text texts.jsonl --kb kb --output teacher/texts")
    links = pq.read_table("teacher/texts/links").to_pylist()
    for text in texts:
        text["mentions"] = [
            {"start": link["start"], "end": link["end"], "entity": link["entity_id"] or "NIL"}
            for link in links
            if link["doc_id"] == text["id"]
        ]
    Path("texts.jsonl").write_text("".join(json.dumps(text) + "\n" for text in texts))


def main(archive):
    shutil.rmtree(FOLDER, ignore_errors=True)
    shutil.copytree(EXAMPLES / "pages", FOLDER / "pages")
    shutil.copytree(EXAMPLES / "kb", FOLDER / "kb")
    os.chdir(FOLDER)
    write_vectors()
    write_labels()
    write_labelled_texts()
    Path("corrections.csv").write_text(
        "table_id,row,col,mention,entity\npages/football.html#0,1,0,Liverpool,Liverpool\n"
    )
    post = {"id": "1", "user": "a", "text": "Liverpool beat Chelsea at Anfield."}
    Path("posts.jsonl").write_text(json.dumps(post) + "\n")
    tablelink("kb build kb --vectors vectors.txt --output index")
    tablelink(f"train {'--set pages labels.csv index ' * 6} --output model")
    tablelink("train --method liege --set pages labels.csv index --output liege")
    tablelink("link pages --kb index --model model --corrections corrections.csv --output out")
    tablelink("populate out")
    tablelink("link pages --kb index --method liege --model liege --output out-liege")
    tablelink("link-text posts.jsonl --kb index --method kauri --output out-posts")
    for method in ("linden", "kauri"):
        tablelink(f"train --method {method} --set texts.jsonl texts.jsonl index --output {method}")
        given = f"--method {method} --model {method} --output out-{method}"
        tablelink(f"link-text texts.jsonl --kb index {given}")
    with tarfile.open(archive, "w:gz") as tar:
        for name in sorted(set(os.listdir()) - {"kb", "teacher", "vectors.txt"}):
            tar.add(name)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
