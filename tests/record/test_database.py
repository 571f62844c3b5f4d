import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from miena.record import schema
from miena.record.database import Database
from miena.record.patients import Patient, Patients


def test_many_first_uses_at_once(tmp_path, monkeypatch):
    def slowly(*arguments, version_of=schema.version_of):
        version = version_of(*arguments)
        time.sleep(0.05)
        return version

    def use(_):
        with closing(Database(tmp_path / "record")) as database:
            return Patients(database).listed()

    monkeypatch.setattr(schema, "version_of", slowly)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(use, range(4))) == [[]] * 4


def test_a_backup_on_a_path_like_a_network_shares(tmp_path):
    (tmp_path / "share #1?").mkdir()
    backup = Path(f"/{tmp_path}/share #1?/100%25.sqlite")

    with closing(Database(tmp_path / "old")) as old, closing(Database(tmp_path / "new")) as new:
        Patients(old).add(Patient(id="p1"))
        old.back_up(backup)
        new.restore(backup)

        assert Patients(new).get("p1").id == "p1"
    assert [path.stat().st_mode & 0o777 for path in backup.parent.iterdir()] == [0o600]
