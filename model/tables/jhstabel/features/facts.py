"""What the row's other cells say for and against a candidate."""

import numpy as np

from tablelink.common.ragged import number_groups
from tablelink.kb.literals import EQUAL, NEAR, NUMBER
from tablelink.model.tables.field_matching import LEAST_INFORMATION, FieldMatches, cell_slots
from tablelink.model.tables.properties import PERIOD, TITLE

# A number with fewer digits than this often agrees with one of an entity's values by chance.
_DIGITS = 4


def add_facts(matches: FieldMatches, features: np.ndarray, rows: np.ndarray) -> None:
    """`rows` are those of the features whose candidates `matches` compared."""
    levels, cells, size = matches.levels, matches.cells, len(rows)
    candidate, slots = levels.candidate, cell_slots(levels)
    slot, owner = slots.rows, levels.candidate[slots.offsets[:-1]]

    def count_cells(where: np.ndarray) -> np.ndarray:
        return np.bincount(owner, np.bincount(slot, where, slots.size) > 0, size)

    def largest(values: np.ndarray) -> np.ndarray:
        result = np.zeros(size)
        np.maximum.at(result, candidate, values.astype(float))
        return result

    # A short number or a period counts only where the header or the other rows bear its column out.
    named, weight = matches.named[matches.pairing], matches.weight * matches.chosen
    literals, is_borne_out = cells.literals, named | (matches.expected >= LEAST_INFORMATION)
    their_steps = np.append(matches.records.facts.literals.step, 0)[levels.fact]
    step = np.fmax(literals.step[levels.cell], their_steps)
    is_long = np.abs(literals.number[levels.cell]) >= 10 ** (_DIGITS - 1) * step
    is_number = literals.kind[levels.cell] == NUMBER
    by_chance = is_number & ~(is_long & (levels.level == EQUAL)) | (levels.property == PERIOD)
    by_chance &= ~is_borne_out & (levels.level >= NEAR)
    agrees, differs = (levels.level >= NEAR) & ~by_chance, levels.level <= 1
    # A rival's agreement shows what a column stands for, even in a table of one row.
    rivals, _ = number_groups(matches.groups.rows[candidate], matches.pairing)
    against = count_cells(differs & (named | (np.bincount(rivals, agrees)[rivals] > 0)))
    agreed, support = count_cells(agrees), np.bincount(candidate, weight, size)
    found = {
        "facts_weight": support,
        "facts_shortfall": support
        - np.bincount(candidate, matches.expected * matches.chosen, size),
        "facts_worst": -largest(-weight),
        # Another cell is its title, so that this one may be only something said of it.
        "facts_title_level": largest(levels.level * (levels.property == TITLE)),
        "facts_only_against": (agreed == 0) * (matches.displaced + against),
        "facts_recoded": matches.recoded,
        "facts_agreed_anyhow": agreed,
        "facts_equal_anyhow": count_cells(agrees & (levels.level == EQUAL)),
        "facts_agreed_by_header": count_cells(agrees & named),
        "facts_by_chance": count_cells(by_chance | agrees) - agreed,
    }
    for name, values in found.items():
        features[name][rows] = values
