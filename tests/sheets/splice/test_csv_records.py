import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from tablelink.corpus.formats.formulas import guarded
from tablelink.corpus.table import Table
from tablelink.sheets.annotated import Insertion
from tablelink.sheets.splice.csv_records import CsvFile

TEXT = st.text('a1 ,;\t"\r\n=', max_size=5)


@given(
    st.lists(st.tuples(TEXT, TEXT, TEXT, TEXT), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(0, 2),
)
def test_a_csv_reader_finds_the_old_cells_and_the_new(rows, separator, quoting, col):
    grid, text = [list(row[:3]) for row in rows], io.StringIO(newline="")
    text.write(f"sep={separator}\n")
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(grid)
    new = Insertion({col: 1}, ["new"], None, lambda: [row[3:] for row in rows])
    CsvFile(text.getvalue().encode(), ".csv", None, Table(grid=grid)).splice(
        new, sink := io.BytesIO()
    )
    lines = io.StringIO(sink.getvalue().decode(), newline="").readlines()[1:]
    expected = [new.widened(row[:3], [guarded(row[3])]) for row in rows]
    assert list(csv.reader(lines, delimiter=separator)) == expected
