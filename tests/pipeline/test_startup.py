from tablelink.pipeline import startup


def test_workers_are_expected_for_much_input_or_remote_input(tmp_path, monkeypatch):
    monkeypatch.setattr(startup, "cores", lambda: 4)
    (tmp_path / "deep").mkdir()
    for name in ("a.csv", "deep/b.csv"):
        (tmp_path / name).write_bytes(bytes(200_000))
    expected = {"a.csv": 1, "missing": 1, "": 4, "**/*.csv": 4}
    assert {p: startup.expected_workers([f"{tmp_path}/{p}"]) for p in expected} == expected
    assert startup.expected_workers(["s3://bucket/crawl"]) == 4
