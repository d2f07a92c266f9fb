"""OpenRefine itself as the client, driven through the commands that its own page sends."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import pytest
import requests

pytestmark = pytest.mark.skipif(
    not shutil.which("openrefine"), reason="OpenRefine is absent: apt-get install openrefine"
)


def wait_for(condition, what):
    for _ in range(1200):
        with suppress(requests.ConnectionError):
            if condition():
                return
        time.sleep(0.1)
    pytest.fail(f"gave up waiting for {what}")


@pytest.fixture(scope="module")
def refine(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("refine")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = "-Drefine.headless=true -Drefine.display.new.version.notice=false"
    command = ["openrefine", "-i", "127.0.0.1", "-p", str(port), "-d", tmp_path, "-m", "256M"]
    environment = os.environ | {"JAVA_TOOL_OPTIONS": f"{options} -XX:TieredStopAtLevel=1"}
    url = f"http://127.0.0.1:{port}/command/core"
    with (
        open(tmp_path / "log", "w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=environment, process_group=0) as java,
    ):
        try:
            wait_for(lambda: requests.get(f"{url}/get-version").ok, "OpenRefine to start")
            yield url
        finally:
            os.killpg(java.pid, 9)


def reconciled(refine, service, table, details, fields):
    """The type that OpenRefine guesses for a table's first column, and the extended table."""
    assert requests.get(f"{refine}/get-version").json()["display_new_version_notice"] == "false"
    column = table.partition(",")[0]
    query = {"csrf_token": requests.get(f"{refine}/get-csrf-token").json()["token"]}
    created = requests.post(
        f"{refine}/create-project-from-upload",
        params=query,
        data={"project-name": "towns", "format": "text/line-based/*sv"},
        files={"project-file": ("towns.csv", table)},
        allow_redirects=False,
    )
    query["project"] = created.headers["Location"].rpartition("=")[2]

    def command(name, **form):
        answer = requests.post(f"{refine}/{name}", form | {"engine": "{}"}, params=query).json()
        assert answer["code"] in ("ok", "pending"), answer
        wait_for(
            lambda: not requests.get(f"{refine}/get-processes", query).json()["processes"], name
        )
        return answer

    manifest = requests.get(service).json()
    spaces = {key: manifest[key] for key in ("identifierSpace", "schemaSpace")}
    [kind, *_] = command("guess-types-of-column", columnName=column, service=service)["types"]
    config = {
        "mode": "standard-service",
        "service": service,
        **spaces,
        "type": {"id": kind["id"], "name": kind["name"]},
        "autoMatch": True,
        "columnDetails": details,
    }
    command("reconcile", columnName=column, config=json.dumps(config))
    command(
        "extend-data",
        baseColumnName=column,
        columnInsertIndex=2,
        endpoint=service,
        **spaces,
        extension=json.dumps({"properties": [{"id": name, "name": name} for name in fields]}),
    )
    exported = requests.post(f"{refine}/export-rows", {"format": "csv"}, params=query).text
    return kind["id"], exported.splitlines()


def test_a_column_is_reconciled_by_a_second_one_and_then_extended(refine, service):
    table = "City,State\nSalem,Oregon\nSalem,Massachusetts\nPortland,Maine\nAtlantis,Ohio\n"
    details = [{"column": "State", "property": {"id": "state", "name": "state"}}]
    kind, lines = reconciled(refine, service, table, details, ("zip", "population", "founded"))
    assert kind == "Town"
    assert lines == [
        "City,State,zip,population,founded",
        "Salem,Oregon,97301,175535,1842-02-01T00:00:00Z",
        "Salem,Massachusetts,01970,44480,1626-09-06T00:00:00Z",
        "Portland,Maine,04101,68408,1786-07-04T00:00:00Z",
        "Atlantis,Ohio,,,",
    ]


def test_large_numbers_arrive_whole_beside_an_overlong_cell(refine, firms):
    table = f"Firm,Note\nAcme,a\n{'word ' * 4000},b\nBorealis,c\nCobalt,d\n"
    _, lines = reconciled(refine, firms, table, [], ["revenue"])
    revenues = [line.rpartition(",")[2] for line in lines[1:]]
    assert [text and float(text) for text in revenues] == [
        3_000_000_001,
        "",
        -(2**31) - 1,
        2**31 - 1,
    ]
