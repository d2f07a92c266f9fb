"""`tablelink train`."""

import argparse
from dataclasses import replace

from tablelink.common.errors import ModelError
from tablelink.pipeline.commands import Subparsers, positive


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
    add("--seed", type=positive, default=0, help="the random seed")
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
    if args.method == "jhstabel":
        from tablelink.model.tables.jhstabel.jhstabel import Jhstabel
        from tablelink.model.tables.jhstabel.settings import PRESETS
        from tablelink.model.training import table_model

        generated = [Index.open(resolve_kb(kb)) for kb in args.generate]
        if args.start:
            base = Jhstabel(None if args.start == "shipped" else args.start)
            base.check_fits(sets[0].index)
            settings = table_model.continuing(base.model.settings, args.seed)
            table_model.train(sets, args.output, settings, base.model, args.device, generated)
        else:
            settings = replace(PRESETS[args.preset or "default"], seed=args.seed)
            table_model.train(sets, args.output, settings, None, args.device, generated)
    else:
        from tablelink.model.training import linear_methods

        linear_methods.train(args.method, sets, args.output, args.seed)
    print(f"Wrote the model to {args.output}; use it with --model {args.output}")
