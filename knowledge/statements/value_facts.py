"""Facts with a number, a date or a code: the observations that a column of values gives."""

from collections import Counter
from collections.abc import Iterator
from math import ceil, log10

import numpy as np

from tablelink.knowledge.columns.linked_tables import LinkedTable
from tablelink.knowledge.columns.relations import SINGLE_VALUED
from tablelink.knowledge.columns.value_properties import shape
from tablelink.knowledge.columns.value_relations import CLOSE, ValueRelation, usable_cells
from tablelink.knowledge.entities.row_facts import NilFact, RowFact
from tablelink.knowledge.knowledge_records import AS_CODE, AS_DATE, AS_NUMBER, iso_date
from tablelink.knowledge.observations import Claim, Observation, sketch
from tablelink.knowledge.ontology import Ontology
from tablelink.knowledge.statements.dates import Dates
from tablelink.knowledge.statements.literal_values import as_dates, code_number

# What is left of the trust in a value that is odd for its property, or whose reading is a guess,
# and in one beside other values of the KB.
_ODD, _BESIDE_OTHERS = 0.3, 0.5
# A number is odd this many times beyond nearly all of the property's.
_OUTLYING = 5
# The chance that the code of an entity that the KB lacks is another's too.
_SAME_CODE = 0.01


def value_observations(
    table: LinkedTable, relation: ValueRelation, dates: Dates, ontology: Ontology
) -> Iterator[Observation | NilFact]:
    column, property, cells = relation.column, relation.property, relation.subjects.cells
    usable, records = usable_cells(column, property), list(table.records)
    stated = {
        at: cell
        for at, cell in cells.items()
        if usable[at]
        and at not in relation.agreeing
        and (cell.entity < 0 or property.subjects.fits(cell.entity) is not False)
    }
    if not stated or property.is_text:
        return
    content = sketch(f"{cell.folded}\t{column.texts[at]}" for at, cell in cells.items())
    single, repeats = property.single_share >= SINGLE_VALUED, Counter(column.texts)
    for at, cell in stated.items():
        datatype, value, is_odd = _literal(relation, at)
        # A placeholder such as "TBA" stands in several rows, which a real identifier cannot.
        is_odd |= datatype == AS_CODE and property.is_unique and repeats[column.texts[at]] > 1
        holds = relation.holds * (_ODD if is_odd or relation.guessed[at] else 1)
        holds *= _BESIDE_OTHERS if at in relation.known else 1
        place = (column.number, records[at]) if table.across else (records[at], column.number)
        literal = "\t".join((datatype, property.unit if datatype == AS_NUMBER else "", value))
        linked = cell.confidence if cell.entity >= 0 else 1.0
        # How often the column agrees already reflects wrong links.
        odds = linked, holds / max(holds, linked, 1e-9)
        observation = Observation(
            *(Claim.VALUE, cell.entity_id or "", property.name, literal, *odds, content),
            *(*table.place, *place, column.texts[at]),
            single=single,
            conflict=single and at in relation.known,
            # Dates and codes do not change with time.
            as_of=dates.of(records[at], column.number) if datatype == AS_NUMBER else "",
        )
        if cell.entity >= 0:
            yield observation
        elif not is_odd:
            holders, share, expected = _holders(relation, at)
            in_column = (repeats[column.texts[at]] - 1) / len(records)
            chance = max((len(holders) + 1) / (len(property.holders) + 1), in_column)
            fact = RowFact(observation, relation.holds, chance, single)
            yield NilFact(cell, fact, holders, share, expected)


def _holders(relation: ValueRelation, at: int) -> tuple[np.ndarray, float, float]:
    """The last three fields of `NilFact`, for a cell's value."""
    holders, number = relation.property.holders, relation.numbers[at]
    if relation.property.datatype == AS_CODE:
        code = code_number(relation.column.codes[at])
        return holders.between(code, code), relation.equal_share, _SAME_CODE
    if relation.property.datatype == AS_DATE:
        year = (date := int(as_dates(number))) // 10_000 * 10_000
        close = holders.between(year, year + 9999)
        equal, part = (holders.between(date, date), 1 / 365) if date % 100 else (close, 1.0)
    else:
        rounding = relation.steps[at] / 2
        gap = max(abs(number) * (CLOSE - 1), rounding)
        close, equal = (holders.between(number - own, number + own) for own in (gap, rounding))
        part = rounding / gap
    if len(equal) and relation.equal_share:
        return equal, relation.equal_share, len(close) * part
    # Last year's populations are seldom equal to the KB's, but they are close.
    return close, relation.close_share, 1


def _literal(relation: ValueRelation, at: int) -> tuple[str, str, bool]:
    """A cell's datatype, its value as the KB would hold it, and whether that is an odd one."""
    column, property = relation.column, relation.property
    if property.datatype == AS_CODE or (property.is_serial and column.texts[at].isdigit()):
        return AS_CODE, column.codes[at], shape(column.codes[at]) not in property.shapes
    if property.datatype == AS_DATE:
        text = iso_date(int(as_dates(relation.numbers[at])))
        return AS_DATE, text[:4] if property.is_year else text, False
    number = relation.numbers[at]
    # As many digits as the cell had.
    decimals = ceil(-log10(relation.steps[at]) - 1e-9)
    text = f"{round(number, decimals) + 0.0:.{max(decimals, 0)}f}"
    low = property.low / _OUTLYING if property.low > 0 else property.low * _OUTLYING
    return AS_NUMBER, text, not low <= number <= max(property.high * _OUTLYING, 0)
