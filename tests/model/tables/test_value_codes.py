import numpy as np

from tablelink.model.tables.fact_levels import Levels
from tablelink.model.tables.properties import BUILT_IN
from tablelink.model.tables.value_codes import recoded_weights


def weights(cells, values, queries, likely):
    """Each candidate has one cell in its row, and one value of one property."""
    size = len(cells)
    kinds, unlike = np.full(size, len(BUILT_IN)), np.zeros(size, "i1")
    levels = Levels(np.arange(size), np.array(cells), kinds, unlike, np.array(values))
    pairing, repeated = np.zeros(size, int), np.ones(max(cells) + 1, bool)
    return recoded_weights(levels, pairing, np.array(queries), np.array(likely), repeated)


def test_the_value_that_other_rows_have_with_a_cell_is_favoured():
    cells = [0, 1, 2] * 6
    found = weights([*cells, 0, 0], [*cells, 0, 1], [*range(18), 18, 18], [1] * 18 + [0.5, 0.5])
    assert found[-2] > 0.5 and found[-1] < -1


def test_a_column_that_goes_with_no_value_says_nothing():
    assert not weights([0, 1, 2] * 6, [0, 0, 0, 1, 1, 1] * 3, range(18), [1] * 18).any()


def test_copies_of_a_mention_do_not_vouch_for_it():
    cells = [0, 1, 2] * 6
    assert not (weights(cells, cells, cells, [0.9] * 18) > 0).any()
