"""Uploaded recordings. Each is analysed in turn, filed, and deleted, even across a restart."""

import logging
import os
from collections.abc import AsyncIterator, Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fastapi.concurrency import run_in_threadpool

from miena.app.analysis import analyze_video
from miena.app.analyzer import Analyzer
from miena.app.edits import exercises_in
from miena.app.options import Options
from miena.errors import MediaError, MienaError, NotFoundError, OutputError, UsageError
from miena.evidence.corrections import taking
from miena.expression.labels import Side
from miena.media.kind import is_photo
from miena.media.video import Video
from miena.record.corrections import Corrections
from miena.record.database import Database
from miena.record.patients import Patients
from miena.record.uploads import CUT_SHORT, SentTable, Upload, UploadList

MAX_WAITING = 10
_MOST_CRASHES = 3
_FAR_APART_S = 1e6
_DROPPED = "This upload was cancelled, or erased with its patient or session."


class Uploads:
    def __init__(
        self, database: Database, make_analyzer: Callable[[Side | None], Analyzer]
    ) -> None:
        self.folder, self._make_analyzer = database.folder / "uploads", make_analyzer
        self._patients, self._corrections = Patients(database), Corrections(database)
        self._list, self._worker = UploadList(database), ThreadPoolExecutor(1)
        self._progress: dict[str, float] = {}
        self._dropped: set[str] = set()
        self._closing = False
        self.folder.mkdir(exist_ok=True)
        self._resume()

    def announce(self, patient_id: str, files: list[str], table: SentTable | None = None) -> Upload:
        """Expect one recording's files, in this order. A bad table is refused before they come."""
        if sum(each.stage != "announced" for each in self._list.unfinished()) >= MAX_WAITING:
            raise UsageError(f"{MAX_WAITING} recordings are waiting. Try again when some are done.")
        if len(set(files)) < len(files):
            raise UsageError("Two files of this recording have the same name. Rename one.")
        if table:  # When each file starts is not yet known.
            starts_s = {Path(name): n * _FAR_APART_S for n, name in enumerate(files)}
            exercises_in(table, starts_s, self.folder)
        return self._list.add(self._patients.get(patient_id).key, files, table)

    def announced(self, patient_id: str, key: str) -> Upload:
        upload, patient = self._list.find(key), self._patients.get(patient_id)
        if not upload or upload.patient != patient.key or upload.stage != "announced":
            raise NotFoundError("No such upload is expected. Send its exercises again.")
        return upload

    async def receive(
        self, upload: Upload, ended: datetime | None, content: AsyncIterator[bytes]
    ) -> None:
        """Take its next file. `ended` is that file's date, in case it does not state its start."""
        path, *later = (each for each in self._paths(upload) if not each.exists())
        self._progress[upload.key] = 0
        try:
            await run_in_threadpool(self._list.save, upload._replace(stage="arriving"))
            with path.open("xb") as file:
                async for chunk in content:
                    self._check_wanted(upload)
                    await run_in_threadpool(file.write, chunk)
            self._check_wanted(upload)
            if ended:
                os.utime(path, (ended.replace(tzinfo=ended.tzinfo or UTC).timestamp(),) * 2)
            upload = upload._replace(stage="announced" if later else "waiting")
            await run_in_threadpool(self._list.save, upload)
        except BaseException as error:
            self._end(upload._replace(error=CUT_SHORT.format(upload.name)))
            if isinstance(error, OSError):
                raise OutputError(
                    f"Cannot take {upload.name}: {error.strerror}. Free some space."
                ) from error
            raise
        if not later:
            self._worker.submit(self._take_turn, upload)

    def job(self, key: str) -> dict[str, Any]:
        if upload := self._list.find(key):
            return self._job(upload)
        if key not in self._progress:
            raise NotFoundError("There is no such upload.")
        return {"progress": self._progress[key], "done": True, "session": None, "error": _DROPPED}

    def jobs(self, patient_id: str) -> list[dict[str, Any]]:
        unfiled = self._list.unfiled(self._patients.get(patient_id).key)
        return [self._job(upload) for upload in unfiled]

    def drop(self, key: str) -> None:
        if upload := self._list.find(key):
            self._dropped.add(key)
            self._list.remove(key)
            with suppress(PermissionError):  # On Windows it goes once it is closed.
                self._delete_files(upload)

    def close(self) -> None:
        self._closing = True
        self._worker.shutdown(cancel_futures=True)

    def _resume(self) -> None:
        kept = []
        for upload in self._list.unfinished():
            if upload.stage != "waiting" or not all(map(Path.exists, self._paths(upload))):
                self._end(upload._replace(error=CUT_SHORT.format(upload.name)))
            elif upload.crashes >= _MOST_CRASHES:
                error = f"miena stopped {upload.crashes} times on {upload.name}. Check the file."
                self._end(upload._replace(error=error))
            else:
                kept.append(upload)
        for path in set(self.folder.iterdir()).difference(*map(self._paths, kept)):
            path.unlink()
        for upload in kept:
            self._progress[upload.key] = 0
            self._worker.submit(self._take_turn, upload)

    def _job(self, upload: Upload) -> dict[str, Any]:
        return {
            "upload": upload.key,
            "name": upload.name,
            "stage": upload.stage,
            "progress": 1.0 if upload.session else self._progress.get(upload.key, 0.0),
            "done": upload.stage == "done",
            "session": upload.session,
            "error": upload.error,
        }

    def _check_wanted(self, upload: Upload) -> None:
        if upload.key in self._dropped:
            raise NotFoundError(_DROPPED)

    def _paths(self, upload: Upload) -> list[Path]:
        return [self.folder / f"{upload.key}-{n:03}" for n in range(len(upload.files))]

    def _delete_files(self, upload: Upload) -> None:
        for path in self._paths(upload):
            path.unlink(missing_ok=True)

    def _renamed(self, upload: Upload, message: str) -> str:
        for path, name in zip(self._paths(upload), upload.files, strict=True):
            message = message.replace(str(path), name)
        return message

    def _end(self, upload: Upload) -> None:
        self._delete_files(upload)
        self._list.save(upload._replace(stage="done"))

    def _take_turn(self, upload: Upload) -> None:
        try:
            self._list.save(upload._replace(crashes=upload.crashes + 1))
            self._end(upload._replace(session=self._analyse(upload)))
        except CancelledError:
            self._list.save(upload)
        except MienaError as error:
            self._end(upload._replace(error=self._renamed(upload, str(error))))
        except Exception:
            logging.getLogger(__name__).exception("An upload could not be analysed")
            failed = f"Cannot analyze {upload.name}: miena failed."
            self._end(upload._replace(error=f"{failed} The server's terminal has the details."))

    def _analyse(self, upload: Upload) -> int:
        def progress(share: float) -> None:
            if self._closing:
                raise CancelledError
            self._check_wanted(upload)
            self._progress[upload.key] = round(float(share), 3)

        progress(0)
        paths, patient = self._paths(upload), self._patients.get(upload.patient)
        for path in paths:
            if is_photo(path):
                raise MediaError(f"Cannot file {path}: it is a photo. Upload a video.")
            with Video(path):  # A join would end before a file that cannot be opened.
                pass
        analyzer = self._make_analyzer(patient.affected_side)
        options = Options(pictures=patient.keep_pictures)
        session = analyze_video(paths, analyzer, options, progress, upload.files)
        if upload.table:
            starts_s = session.observations.recording.files(Path(upload.name))
            read = exercises_in(upload.table, starts_s, self.folder)
            session = session.saying(taking(session.annotations, read, ["exercises"]))
        self._check_wanted(upload)
        return self._corrections.file(patient, session, upload.name)
