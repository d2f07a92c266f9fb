import os

import pytest


@pytest.fixture
def refresh():
    """Whether to write the generated parts of the manual anew, as `make docs` asks."""
    return bool(os.environ.get("REFRESH_DOCS"))
