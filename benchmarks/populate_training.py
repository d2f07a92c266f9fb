"""Training the trees in knowledge/shipped. `python benchmarks/populate.py train` runs this."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost
from scipy.special import logit

from tablelink.kb.index import Index
from tablelink.knowledge import classifiers
from tablelink.knowledge.columns.linked_tables import LinkedTable, linked_tables
from tablelink.knowledge.columns.relations import find_relations
from tablelink.knowledge.entities.entity_features import ENTITY_FEATURES, entity_features
from tablelink.knowledge.entities.name_keys import name_key
from tablelink.knowledge.entities.new_entities import peer_groups
from tablelink.knowledge.ontology import ontology_of
from tablelink.knowledge.statements.fact_features import FACT_FEATURES, stated_facts
from tablelink.runs.output.results import open_results, read_records

CELL = ["table_id", "row", "col", "mention"]
THRESHOLD = 0.9
FOLDS = 3
# Added to the logits. Editors leave many real names unlinked, so the trees are too doubtful of
# them. Facts are held back a little, since several pages together raise them again.
ENTITY_SHIFT, FACT_SHIFT = 0.65, -0.1


def tables_of(run: Path, index: Index) -> Iterator[list[LinkedTable]]:
    for links, tables in open_results(str(run)).pairs():
        yield list(linked_tables(read_records(tables), read_records(links), index, THRESHOLD))


def train_entities(run: Path, kb: Path, gold: pd.DataFrame) -> None:
    """A name is real if an editor linked it on its page: they link only one of its repeats."""
    index, features, rows = Index.open(str(kb)), [], []
    for tables in tables_of(run, index):
        groups = peer_groups(tables, ontology_of(index))
        features.append(entity_features(groups, index))
        rows += [group.table.source_of(cell)[1:] for group in groups for cell in group.nils]
    found = pd.DataFrame(rows, columns=["page", *CELL])
    found = found.merge(gold.drop_duplicates(CELL), "left", on=CELL)
    found["claim"] = found["page"] + " " + found["mention"].map(name_key)
    linked = (found["entity"] == "NIL").groupby(found["claim"])
    found["right"], found["weight"] = linked.transform("max"), 1 / linked.transform("size")
    found["weight"] *= damped(found.groupby(["page", "col"])["weight"].transform("sum"))
    settings = {"max_depth": 5, "eta": 0.1, "min_child_weight": 30, "colsample_bytree": 0.4}
    matrix = np.concatenate(features)
    fit(classifiers.NEW_ENTITIES, matrix, found, ENTITY_FEATURES, settings, ENTITY_SHIFT)


def train_facts(run: Path, kb: Path, lost: set[tuple[str, str, str]]) -> None:
    """From a KB with the links `lost` hidden. A subject that never had the property is unknown."""
    index, features, rows = Index.open(str(kb)), [], []
    ontology, bereft = ontology_of(index), {fact[:2] for fact in lost}
    for table in (table for tables in tables_of(run, index) for table in tables):
        for relation in find_relations(table.columns, ontology):
            name = ontology.property_names[relation.property]
            for subject, object, _, own in stated_facts(table, relation, ontology):
                fact = subject.entity_id, name, object.entity_id
                if fact[:2] in bereft or relation.property in ontology.values(subject.entity):
                    features.append(own)
                    rows.append((table.place[2], name, " ".join(fact), fact in lost))
    found = pd.DataFrame(rows, columns=["page", "property", "claim", "right"])
    found["weight"] = damped(found.groupby(["page", "property"])["right"].transform("size"))
    settings = {"max_depth": 3, "eta": 0.08, "colsample_bytree": 0.6}
    matrix = np.array(features, np.float32)
    fit(classifiers.FACTS, matrix, found, FACT_FEATURES, settings, FACT_SHIFT)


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
