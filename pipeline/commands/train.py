"""`tablelink train`."""

import argparse
import logging
import os
import shutil
import tempfile
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING

from tablelink.common.errors import InputError, ModelError
from tablelink.pipeline.commands import Subparsers, share, whole_number

if TYPE_CHECKING:
    from tablelink.model.training.sets import LabelledSet

_LOG = logging.getLogger(__name__)


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "train",
        help="train a model on labelled tables or texts",
        description="Train a model. If it is interrupted, the same command resumes it.",
    )
    add = parser.add_argument
    add(
        "--set",
        dest="sets",
        nargs=3,
        action="append",
        required=True,
        metavar=("INPUT", "LABELS", "KB"),
        help="tables, their labels (table_id,row,col,mention,entity) and the labels' KB; may be "
        "repeated. LABELS may be the word `hyperlinks`; for labelled texts it is INPUT again",
    )
    add(
        "--generate",
        action="append",
        default=[],
        metavar="KB",
        help="also learn from tables and catalogues generated from this KB; may be repeated",
    )
    add(
        "--doubt-nil",
        action="append",
        default=[],
        metavar="LABELS",
        help="count the NILs of this set's LABELS by half, as where they are older than the KB",
    )
    add("--output", required=True, metavar="DIR", help="where the model is written")
    add(
        "--method",
        choices=("jhstabel", "liege", "linden", "kauri"),
        default="jhstabel",
        help="the linking method (default: %(default)s)",
    )
    start = parser.add_mutually_exclusive_group().add_argument
    start("--preset", choices=("default", "paper"), help="the sizes and losses of a new model")
    start("--from", dest="start", metavar="DIR", help="go on from this model, or from `shipped`")
    add(
        "--held-out",
        type=share,
        default=0.2,
        metavar="SHARE",
        help="also train without this share of the labels, and print the accuracy on them before "
        "and after; 0 halves the time (default: %(default)s)",
    )
    add("--seed", type=whole_number, default=0, help="the random seed")
    add("--device", default="cpu", help="where the networks train: cpu (default) or cuda")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    if args.method != "jhstabel" and (args.preset or args.start or args.generate or args.doubt_nil):
        raise ModelError(
            f"--preset, --from, --generate and --doubt-nil are for jhstabel, not {args.method}"
        )
    if unknown := set(args.doubt_nil) - {labels for _, labels, _ in args.sets}:
        raise ModelError(f"--doubt-nil {min(unknown)}: no --set has these LABELS")
    from tablelink.kb.index import Index
    from tablelink.kb.resolve import resolve_kb
    from tablelink.model.training.sets import LabelledSet

    sets = [
        LabelledSet(
            data, labels, Index.open(resolve_kb(kb)), 0.5 if labels in args.doubt_nil else 1
        )
        for data, labels, kb in args.sets
    ]
    for labelled in sets:
        labelled.index.verify()
    with tempfile.TemporaryDirectory(prefix="tablelink-") as folder:
        start = _kept_start(args, folder)
        _train(args, sets, args.output, start)
        print(f"Wrote the model to {args.output}; use it with --model {args.output}", flush=True)
        if args.held_out:
            print(_trial(args, sets, start, f"{folder}/trial"))


def _kept_start(args: argparse.Namespace, folder: str) -> str | None:
    """The folder of the model to go on from, or a copy if training is to write over it."""
    from tablelink.common.files import local_path

    if args.start in (None, "shipped"):
        return None
    start, output = local_path(args.start), local_path(args.output)
    if (
        start
        and output
        and os.path.isdir(start)
        and os.path.realpath(start) == os.path.realpath(output)
    ):
        return str(shutil.copytree(start, f"{folder}/start"))
    return str(args.start)


def _train(
    args: argparse.Namespace, sets: "list[LabelledSet]", output: str, start: str | None
) -> None:
    from tablelink.kb.index import Index
    from tablelink.kb.resolve import resolve_kb

    if args.method == "jhstabel":
        from tablelink.model.tables.jhstabel.jhstabel import Jhstabel
        from tablelink.model.tables.jhstabel.settings import PRESETS
        from tablelink.model.training import table_model

        generated = [Index.open(resolve_kb(kb)) for kb in args.generate]
        if args.start:
            base = Jhstabel(start)
            base.check_fits(sets[0].index)
            settings = table_model.continuing(base.model.settings, args.seed)
            table_model.train(sets, output, settings, base.model, args.device, generated)
        else:
            settings = replace(PRESETS[args.preset or "default"], seed=args.seed)
            table_model.train(sets, output, settings, None, args.device, generated)
    else:
        from tablelink.model.training import linear_methods

        linear_methods.train(args.method, sets, output, args.seed)


def _trial(
    args: argparse.Namespace, sets: "list[LabelledSet]", start: str | None, folder: str
) -> str:
    """Trains without some labels, and scores that model and the one before it on them."""
    from tablelink.model.linking import load_method
    from tablelink.model.texts.text_methods import load_text_method
    from tablelink.model.training.held_out import table_results, text_results, without_held_out

    of_texts = args.method in ("linden", "kauri")

    def results(model: str | None) -> list[bool]:
        if of_texts:
            reader = load_text_method(args.method, model)
            return [right for own in sets for right in text_results(own, args.held_out, reader)]
        method = load_method(args.method, model, args.device)
        return [right for own in sets for right in table_results(own, args.held_out, method)]

    _LOG.info("Training again without some labels, to measure accuracy on them")
    too_few = "There are too few labels to hold some out, so accuracy is not measured"
    try:
        _train(args, [without_held_out(s, args.held_out, of_texts) for s in sets], folder, start)
    except InputError:
        return too_few
    if not (after := results(folder)):
        return too_few
    try:
        if not of_texts:
            load_method(args.method, start).check_fits(sets[0].index)
        before = (
            f"{fmean(results(start)):.3f} before ({args.start if start else 'the shipped model'})"
        )
    except ModelError:
        before = "none before (the shipped model has other word vectors)"
    return f"Held-out accuracy on {len(after):,} mentions: {before}, {fmean(after):.3f} after"
