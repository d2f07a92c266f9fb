"""What each encoder adds, with the shipped model; and how other sentence encoders do in its place.

python benchmarks/encoders.py [ENCODER...] [--sets concepts/foods ...]
"""

import argparse
from statistics import fmean

from ablations import accuracies
from shipped_sets import catalogue_examples

from common import DATA
from tablelink.model.tables.jhstabel.encoders.files import NO_ENCODER
from tablelink.model.tables.jhstabel.model_folder import ModelFolder
from tablelink.model.training.examples import Retriever


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("encoders", nargs="*", help="hub models or folders")
    parser.add_argument("--sets", nargs="+", default=["concepts", "languages"])
    args, model = parser.parse_args(), ModelFolder(None).model()
    default = Retriever.of(model.encoders)
    ways = {"spelling alone": Retriever(), "with the LSTM": default._replace(encoder=NO_ENCODER)}
    ways |= {"default": default} | {name: default._replace(encoder=name) for name in args.encoders}
    for way, retrieve in ways.items():
        examples = (e for name in args.sets for e in catalogue_examples(DATA / name, retrieve))
        means = (
            f"{kind} {fmean(of.values()):.3f}" for kind, of in accuracies(model, examples).items()
        )
        print(f"{way}: {', '.join(means)}", flush=True)


if __name__ == "__main__":
    main()
