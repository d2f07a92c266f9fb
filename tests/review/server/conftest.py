import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from tablelink.pipeline.linker import Linker
from tablelink.review.server.app import address_of, create_app, create_server, listen
from tablelink.review.server.reconcile import reconcile_routes


@pytest.fixture(scope="session")
def serving():
    """`with serving(app) as url` runs an application on a free port of loopback."""

    @contextmanager
    def serve(app):
        server = create_server(app)
        with listen("127.0.0.1", 0) as listener:
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                yield address_of(listener)
            finally:
                server.should_exit = True
                thread.join()

    return serve


@pytest.fixture(scope="session")
def towns():
    return Path(__file__).parents[2] / "towns"


@pytest.fixture(scope="session")
def service(serving, towns):
    """The address of the Reconciliation API for a few towns."""
    with serving(create_app(reconcile_routes(Linker(towns), "Towns"))) as url:
        yield f"{url}/reconcile"


@pytest.fixture(scope="session")
def firms(serving, tmp_path_factory):
    """The same for a KB with large numbers, and with ids that mean something in a URL."""
    (kb := tmp_path_factory.mktemp("firms") / "entities.csv").write_text(
        "id,title,types,revenue\nhttp://example.org/kb#Acme,Acme,Firm,3000000001\n"
        "AT,Borealis,Firm,-2147483649\nC,Cobalt,Firm,2147483647\n"
        + "".join(f"{id},{id},Firm,5\n" for id in ("AT&T", "C++", "C#", "A B", "50%", "x=1&id=AT"))
    )
    with serving(create_app(reconcile_routes(Linker(kb), "Firms"))) as url:
        yield f"{url}/reconcile"
