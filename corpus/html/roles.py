"""What the markup of an HTML table says about its rows: headers, banners and labels."""

import re

from tablelink.corpus.html.table_cells import CELL_TAGS, Cells
from tablelink.corpus.html.tree import Element
from tablelink.corpus.shape import is_numeric

_BOLD_STYLE = re.compile(r"font-weight\s*:\s*(?:bold|[6-9]00)")


def find_roles(cells: Cells, texts: list[str], width: int) -> tuple[set[int], set[int], bool]:
    """The arguments of `shape.arrange`, from the markup."""
    headings: set[int] = set()
    banners, labels, others = set(), 0, 0
    start, at_top, wide = 0, True, max(width - 1, 2)
    for row, end in enumerate(cells.ends):
        if start == end:
            continue
        spans = cells.spans.get(start)
        if spans and spans[1] >= wide and not any(texts[start + 1 : end]):
            banners.add(row)
        if at_top and any(texts[start:end]):
            # Bold text under a header of <th> is a winner or a total.
            bold_counts = not cells.th or headings <= banners
            if _is_heading(cells, row, range(start, end), texts, bold_counts):
                headings.add(row)
            elif row not in banners:
                at_top = False
        elif headings - banners and _is_subheader(cells, texts, start, end):
            banners.add(row)
        if end - start > 1 and row not in headings and row not in banners:
            if (
                start in cells.th
                or texts[start].endswith((":", "："))
                or (
                    width == 2
                    and not headings - banners
                    and _is_bold(cells.rows[row][0], texts[start])
                )
            ):
                labels += 1
            else:
                others += 1
        start = end
    return headings, banners, labels > 3 * others


def _is_subheader(cells: Cells, texts: list[str], start: int, end: int) -> bool:
    """Whether a row among the data names the columns anew."""
    if start not in cells.th or end - start < 2 or not cells.th.issuperset(range(start, end)):
        return False
    return all(texts[start:end]) and not any(map(is_numeric, texts[start:end]))


def _is_heading(cells: Cells, row: int, numbers: range, texts: list[str], bold: bool) -> bool:
    element = cells.rows[row]
    if element.getparent().tag == "thead" or cells.th.issuperset(numbers):
        return True
    filled = [number for number in numbers if texts[number]]
    # A label with an empty value is not a header. Below, a header's first cell may be a <td>.
    if len(numbers) == 2 and filled == [numbers[0]]:
        return False
    if cells.th.issuperset(filled[len(filled) > 2 :]):
        return True
    own = zip(numbers, element.iterchildren(*CELL_TAGS), strict=True)
    return bold and all(_is_bold(cell, texts[number]) for number, cell in own if texts[number])


def _is_bold(cell: Element, text: str) -> bool:
    if _BOLD_STYLE.search(cell.get("style", "")):
        return True
    bold = "".join("".join(part.itertext()) for part in cell.iter("b", "strong"))
    return len("".join(bold.split())) >= len(text.replace(" ", "").rstrip(":*")) > 0
