import hashlib

from tablelink.kb.build.builder import build_index
from tablelink.kb.sources.source import read_source
from tablelink.kb.store import FORMAT, Store
from tablelink.kb.words import fold

# A stored index answers to the folding, keys and terms of the code that built it. If this test
# fails, raise FORMAT and OLDEST_READ, so that stored indexes are upgraded, and add a digest.
DIGESTS = {2: "d0ee721785d52bed", 3: "dc5ed25e2646cdab"}

NAMES = [
    "Saint-Étienne & Mount Øresund II",
    "The 3rd C++ M1.6 Conference of Philadelphia",
    "O'Neill, J. R. (painter)",
    "TNF-α SD-P71S",
    "東京電力 서울특별시 شيراز पटना Москва",
    "Italy",
]
VALUES = ["1,200", "4,843 km2", "3 March 1980", "1980-03-04", "415/563-4755", "New York"]
KEYED = ("names", "vocabulary", "spellings", "entities_by_term", "name_text", "value_folded")


def test_folding_and_keys_change_only_with_the_format(tmp_path):
    rows = "".join(f'e{n},"{name}","{VALUES[n]}"\n' for n, name in enumerate(NAMES))
    (tmp_path / "kb.csv").write_text(f"id,title,fact\n{rows}", "utf-8")
    (tmp_path / "vectors.txt").write_text("italy 1 0\nof 0 1\n")
    index = str(tmp_path / "index")
    build_index(read_source([str(tmp_path / "kb.csv")]), index, str(tmp_path / "vectors.txt"))
    store, digest = Store(index), hashlib.sha256()
    for name in sorted(store.files):
        if name.startswith(KEYED) and store.array(name).dtype.kind in "iu":
            digest.update(store.array(name).tobytes())
    # Letters that every supported Python's Unicode tables have.
    for first, last in ((32, 0x530), (0x600, 0x700), (0x3041, 0x3097), (0x4E00, 0x9FA6)):
        digest.update(fold(" ".join(map(chr, range(first, last)))).encode())
    assert digest.hexdigest()[:16] == DIGESTS.get(FORMAT)
