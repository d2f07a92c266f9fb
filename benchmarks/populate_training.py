"""Trains the trees in knowledge/shipped, from the train sets in $TABLELINK_DATA.

    python benchmarks/populate_training.py --work DIR [names] [absence] [facts]

They rest on the linker's confidences, so train them after it. DIR keeps the indexes and the runs.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost
from populate_data import TRAINING_TABLES, gold_of, linked, read_all, renamed, thinned
from scipy.special import logit

from common import index, labelled
from tablelink.kb.index import Index
from tablelink.knowledge import classifiers
from tablelink.knowledge.columns.linked_tables import LinkedTable, linked_tables
from tablelink.knowledge.columns.relations import find_relations
from tablelink.knowledge.entities.absence import ABSENCE_FEATURES, absence_features
from tablelink.knowledge.entities.entity_features import ENTITY_FEATURES, entity_features
from tablelink.knowledge.entities.name_keys import name_key
from tablelink.knowledge.entities.new_entities import peer_groups
from tablelink.knowledge.ontology import Ontology, ontology_of
from tablelink.knowledge.statements.fact_features import FACT_FEATURES, stated_facts
from tablelink.runs.output.results import open_results, read_records

CELL = ["table_id", "row", "col", "mention"]
THRESHOLD = 0.9
FOLDS = 3
# Added to the logits. Editors leave many real names unlinked, so the trees are too doubtful of
# them. The other two are chosen on t2d-dev, for a precision of 0.95 at the default threshold.
NAME_SHIFT, ABSENCE_SHIFT, FACT_SHIFT = 0.65, -0.25, 0.1


def tables_of(work: Path, kb: Path, tables: Path) -> Iterator[tuple[list[LinkedTable], Ontology]]:
    opened = Index.open(str(kb))
    for links, stored in open_results(str(linked(work, kb, tables))).pairs():
        found = linked_tables(read_records(stored), read_records(links), opened, THRESHOLD)
        yield list(found), ontology_of(opened)


def names(work: Path) -> None:
    """A name is real if an editor linked it on its page: they link only one of its repeats."""
    features, rows = [], []
    for tables, ontology in tables_of(
        work, Path(index("wikipedia")), labelled("wikipages/train")[0]
    ):
        groups = peer_groups(tables, ontology)
        features.append(entity_features(groups, ontology.index))
        rows += [group.table.source_of(cell)[1:] for group in groups for cell in group.part.nils]
    found = pd.DataFrame(rows, columns=["page", *CELL])
    found = found.merge(gold_of("wikipages/train").drop_duplicates(CELL), "left", on=CELL)
    found["claim"] = found["page"] + " " + found["mention"].map(name_key)
    real = found["entity"].notna().groupby(found["claim"])
    found["right"], found["weight"] = real.transform("max"), 1 / real.transform("size")
    found["weight"] *= damped(found.groupby(["page", "col"])["weight"].transform("sum"))
    settings = {"max_depth": 5, "eta": 0.1, "min_child_weight": 30, "colsample_bytree": 0.4}
    fit(classifiers.NAMES, np.concatenate(features), found, ENTITY_FEATURES, settings, NAME_SHIFT)


def absence(work: Path) -> None:
    """From labelled cells that the linker left NIL, in a KB that lacks some of their entities."""
    gold = gold_of(TRAINING_TABLES).set_index(CELL[:3])["entity"].to_dict()
    features, rows = [], []
    for tables, ontology in tables_of(work, *renamed(work)):
        groups = peer_groups(tables, ontology)
        cells = [(group.table.place[2], cell) for group in groups for cell in group.part.nils]
        labels = [gold.get((id, cell.row, cell.col)) if cell.whole else None for id, cell in cells]
        kept = np.flatnonzero(np.array(labels, bool))
        features.append(absence_features(groups, ontology)[kept])
        absent = ontology.index.find(labels) < 0
        rows += [(cells[at][0], cells[at][1].folded, labels[at], absent[at]) for at in kept]
    found = pd.DataFrame(rows, columns=["page", "claim", "entity", "right"])
    # The sets' own NILs have articles outside the KB, which is far rarer in other tables.
    found["weight"] = np.where(found["entity"] == "NIL", 0.1, 1.0)
    found["weight"] /= found.groupby(["page", "claim"])["right"].transform("size")
    settings = {"max_depth": 4, "eta": 0.08, "min_child_weight": 5, "colsample_bytree": 0.5}
    matrix = np.concatenate(features)
    fit(classifiers.ABSENCE, matrix, found, ABSENCE_FEATURES, settings, ABSENCE_SHIFT)


def facts(work: Path) -> None:
    """From a KB that lacks some links, and one that lacks some entities.

    A subject that never had the property is no example, since the fact may be true all the same.
    """
    gold = gold_of(TRAINING_TABLES).set_index(CELL[:3])["entity"].to_dict()
    links = read_all("links").dropna()
    features, rows = [], []
    runs = {False: (thinned(work)[0], labelled(TRAINING_TABLES)[0]), True: renamed(work)}
    for of_new_entities, run in runs.items():
        for tables, ontology in tables_of(work, *run):
            for table in tables:
                for relation in find_relations(table.columns, ontology):
                    name, page = ontology.property_names[relation.property], table.place[2]
                    for *ends, _, _, _, own in stated_facts(table, relation, ontology):
                        if any(end.entity < 0 for end in ends) == of_new_entities:
                            ids = [
                                e.entity_id or gold.get((page, e.row, e.col), "NIL") for e in ends
                            ]
                            features.append(own)
                            rows.append((page, name, *ids))
    found = pd.DataFrame(rows, columns=["page", "property", "source", "target"])
    found["right"] = _among(found, links, ["source", "property", "target"])
    kept = _among(found, links, ["source", "property"]) & (found["target"] != "NIL")
    found = found[kept].assign(claim=lambda f: f["source"] + f["property"] + f["target"])
    found["weight"] = damped(found.groupby(["page", "property"])["right"].transform("size"))
    settings = {"max_depth": 3, "eta": 0.08, "colsample_bytree": 0.6}
    matrix = np.array(features, np.float32)[kept]
    fit(classifiers.FACTS, matrix, found, FACT_FEATURES, settings, FACT_SHIFT)


def _among(rows: pd.DataFrame, others: pd.DataFrame, keys: list[str]) -> pd.Series:
    others = others[others["source"].isin(rows["source"])][keys].drop_duplicates()
    return rows.merge(others, "left", on=keys, indicator=True)["_merge"] == "both"


def damped(sizes: pd.Series) -> pd.Series:
    """Weights by which a long table counts for more than a short one, but not in proportion."""
    return sizes**-0.5 / (sizes**-0.5).mean()


def fit(
    name: str,
    matrix: np.ndarray,
    rows: pd.DataFrame,
    features: dict[str, int],
    settings: dict[str, float],
    shift: float,
) -> None:
    """Saves the trees, and says how they do on pages that were held out."""
    parameters = settings | {"objective": "binary:logistic", "max_bin": 64, "nthread": 1}
    parameters["monotone_constraints"] = tuple(features.values())

    def trees(kept: np.ndarray) -> xgboost.Booster:
        labels = {"label": rows["right"][kept], "weight": rows["weight"][kept]}
        examples = xgboost.DMatrix(matrix[kept], **labels, feature_names=list(features), nthread=1)
        return xgboost.train(parameters, examples, 150)

    folds, logits = pd.factorize(rows["page"], sort=True)[0] % FOLDS, np.zeros(len(rows))
    for held in (folds == fold for fold in range(FOLDS)):
        logits[held] = trees(~held).inplace_predict(matrix[held], predict_type="margin")
    claims = rows.assign(logit=logits).groupby("claim")[["logit", "right"]].max()
    model = trees(folds >= 0)
    model.set_attr(**{classifiers.SHIFT: f"{shift:.3f}"})
    model.save_model(classifiers.SHIPPED / name)
    sure = claims["right"][claims["logit"] + shift >= logit(THRESHOLD)]
    print(
        f"{name}: {len(rows):,} examples; "
        f"held out at {THRESHOLD}: {sure.sum():,} of {len(sure):,} right, {sure.mean():.3f}"
    )


def main() -> None:
    steps = {step.__name__: step for step in (names, absence, facts)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("steps", nargs="*", default=list(steps))
    parser.add_argument("--work", type=Path, required=True)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.steps:
        steps[name](args.work)


if __name__ == "__main__":
    main()
