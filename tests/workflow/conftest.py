import jobs
import pytest


@pytest.fixture(scope="session")
def entries():
    return {"sig": jobs.events(30_000, 1.5, 1), "qcd": jobs.events(60_000, 0, 2), "top": jobs.events(20_000, 0.5, 3)}


@pytest.fixture
def search(entries, tmp_path):
    """A signal and two backgrounds, one of them in three files."""
    for name in ("sig", "top"):
        jobs.write_root(tmp_path / f"{name}.root", Events=entries[name])
    (tmp_path / "qcd").mkdir()
    for part in range(3):
        jobs.write_root(
            tmp_path / "qcd" / f"{part}.root", Events={key: each[part::3] for key, each in entries["qcd"].items()}
        )
    return {
        "tree": "Events",
        "weight": "w",
        "cut": "pt > 30",
        "signal": {"name": "sig", "files": str(tmp_path / "sig.root"), "scale": 0.01},
        "background": [
            {"name": "qcd", "files": str(tmp_path / "qcd" / "*.root"), "scale": 2},
            {"name": "top", "files": str(tmp_path / "top.root"), "scale": 0.5},
        ],
        "discriminants": ["a", "b"],
    }


@pytest.fixture(scope="session")
def selected(entries):
    """What `search` selects, with its weights normalised."""
    scales = {"sig": 0.01, "qcd": 2, "top": 0.5}
    kept = {name: {key: each[columns["pt"] > 30] for key, each in columns.items()} for name, columns in entries.items()}
    return {name: columns | {"w": columns["w"] * scales[name]} for name, columns in kept.items()}
