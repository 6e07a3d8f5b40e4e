"""Questions as Excel files in a folder, read back as people saved them."""

import logging
from collections.abc import Iterator, Sequence
from io import BytesIO, TextIOWrapper
from typing import TYPE_CHECKING
from zipfile import BadZipFile

from airflow_crowder.config.crowds import CrowdSettings
from airflow_crowder.config.job import Job
from airflow_crowder.config.settings import Location, inside
from airflow_crowder.core.errors import InputError
from airflow_crowder.core.questions import Answer, Question, Vote
from airflow_crowder.crowds.base import Access, Crowd, Receipt, Task

if TYPE_CHECKING:
    from airflow_crowder.tables.locations import File

log = logging.getLogger(__name__)

_PROMPT = "Are A and B the same? Write yes, no or unsure under “answer”, then save the file in this folder."
# Keeps Excel from reading a key such as 12e345 as a number.
_KEY_PREFIX = "q"
_WITHDRAWN = "withdrawn"
_CELL_CHARACTERS = 32_000


class SpreadsheetSettings(CrowdSettings):
    folder: Location | None = None

    usual_batch_size = 100

    def connect(self, job: Job, access: Access | None) -> Crowd:
        from airflow_crowder.tables.locations import locate

        return SpreadsheetCrowd(locate(self.folder or inside(job.folder, "questions")), job.instructions)


class SpreadsheetCrowd(Crowd):
    """Writes a workbook per round, and reads answers from every workbook or CSV file in the folder."""

    revisable = True

    def __init__(self, folder: "File", instructions: str) -> None:
        self._folder, self._instructions = folder, instructions

    def post(self, tasks: Sequence[Task]) -> Iterator[Receipt]:
        out = {key for key, *_ in self._rows()}
        if new := [task for task in tasks if task.question.key not in out]:
            names = {file.name for file in self._folder.children()}
            number = 1 + sum(name.startswith("questions-") for name in names)
            # The key keeps the name apart from that of a file which someone took away to fill in.
            file = self._folder / f"questions-{number:03}-{new[0].question.key[:6]}.xlsx"
            with file.replace() as stream:
                stream.write(self._workbook(new))
            log.info("Wrote %d questions to %s", len(new), file)
        return (Receipt(task.question.key) for task in tasks)

    def collect(self, questions: Sequence[Question]) -> list[Vote]:
        """Gives one vote per question. Where copies of a file differ, the newest answer stands."""
        wanted, found = {question.key for question in questions}, {}
        for key, cell, worker, place in self._rows():
            if answer := Answer.read(cell):
                found[key] = Vote(key, "row", worker or "spreadsheet", answer)
            elif cell:
                log.warning("%s: %r is not an answer. Write yes, no or unsure.", place, cell[:40])
        return [vote for key, vote in found.items() if key in wanted]

    def cancel(self, questions: Sequence[Question]) -> list[str]:
        """Puts aside each file that holds only these questions and no answer, so that nobody fills it in."""
        answered = {vote.question for vote in self.collect(questions)}
        keys = [question.key for question in questions if question.key not in answered]
        aside, withdrawn = self._folder / _WITHDRAWN, set(keys)
        for file in self._files():
            rows = list(_rows_of(file))
            if rows and all(key in withdrawn and not cell for key, cell, *_ in rows):
                file.move(aside / file.name)
        return keys

    def erase(self, questions: Sequence[Question]) -> Iterator[str]:
        """Empties the questions' rows in workbooks. It only lists CSV files with such rows, and unknown files."""
        keys, changed = {question.key for question in questions}, False
        for file in [*(self._folder / _WITHDRAWN).children(), *self._files()]:
            held = {key for key, *_ in _rows_of(file)}
            theirs, ours = bool(held & keys), file.name.lower().endswith(".xlsx")
            if (not held and not ours) or (theirs and not ours):
                yield str(file)
            # Later files are written again too, so that the newest answer is still the newest.
            changed |= theirs and ours
            if changed and held:
                saved = _emptied(file, keys) if theirs and ours else _content(file).getvalue()
                with file.replace() as stream:
                    stream.write(saved)

    def _workbook(self, tasks: Sequence[Task]) -> bytes:
        from openpyxl import Workbook
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
        from openpyxl.styles import Alignment, Font, PatternFill
        from openpyxl.utils import get_column_letter
        from openpyxl.worksheet.datavalidation import DataValidation

        book = Workbook()
        sheet = book.worksheets[0]
        header = [
            "answer",
            *(f"{name} {side}" for name, *_ in tasks[0].rows for side in "AB"),
            "by",
            "question",
        ]
        rows = [
            ["", *(cell for _, *pair in t.rows for cell in pair), "", _KEY_PREFIX + t.question.key]
            for t in tasks
        ]
        for number, row in enumerate([[f"{_PROMPT} {self._instructions}".strip()], header, *rows], start=1):
            for column, text in enumerate(row, start=1):
                if text:
                    cell = sheet.cell(number, column, ILLEGAL_CHARACTERS_RE.sub(" ", text)[:_CELL_CHARACTERS])
                    cell.data_type, cell.quotePrefix = "s", True  # or "=1+1" would be a formula
                    cell.alignment = Alignment(wrap_text=number > 1, vertical="top")
                    cell.font = Font(bold=number == 2)
            sheet.cell(number, 1).fill = PatternFill("solid" if number > 2 else None, "FFF8DC")
        for column in range(2, len(header) - 1):
            sheet.column_dimensions[get_column_letter(column)].width = 32
        sheet.freeze_panes = "B3"
        sheet.auto_filter.ref = f"A2:{get_column_letter(len(header))}{len(rows) + 2}"
        sheet.add_data_validation(
            DataValidation(type="list", formula1='"yes,no,unsure"', sqref=f"A3:A{len(rows) + 2}")
        )
        saved = BytesIO()
        book.save(saved)
        return saved.getvalue()

    def _files(self) -> list["File"]:
        """The folder's files from the oldest to the newest, without hidden ones and Excel's locks."""
        files = [file for file in self._folder.children() if not file.name.startswith((".", "~$"))]
        return sorted(files, key=lambda file: file.info.mtime_ns)

    def _rows(self) -> Iterator[tuple[str, str, str, str]]:
        return (row for file in self._files() for row in _rows_of(file))


def _rows_of(file: "File") -> Iterator[tuple[str, str, str, str]]:
    """The question's key, the answer, the worker and the place of every row of a file."""
    from airflow_crowder.tables.text_table import column_key

    try:
        rows = _read(file)
    except (BadZipFile, InputError, KeyError, OSError) as error:
        log.warning("%s: passed over, since it cannot be read (%s). Save it as .xlsx or CSV.", file, error)
        return
    header: list[str] = []
    for number, cells in rows:
        if {"answer", "question"} <= set(map(column_key, cells)):
            header = list(map(column_key, cells))
        elif key := (row := dict(zip(header, map(str.strip, cells), strict=False))).get("question"):
            yield (
                key.lower().removeprefix(_KEY_PREFIX),
                row.get("answer", ""),
                row.get("by", ""),
                f"{file}, row {number}",
            )
    if not header:
        log.warning("%s: passed over, since it has no columns `answer` and `question`.", file)


def _content(file: "File") -> BytesIO:
    with file.filesystem.open_input_stream(file.path) as stream:
        return BytesIO(stream.read())


def _emptied(file: "File", keys: set[str]) -> bytes:
    """The workbook with the rows of these questions emptied."""
    from openpyxl import load_workbook

    book, saved = load_workbook(_content(file)), BytesIO()
    for row in (row for sheet in book for row in sheet.iter_rows()):
        if any(str(cell.value).strip().lower().removeprefix(_KEY_PREFIX) in keys for cell in row):
            for cell in row:
                cell.value = None
    book.save(saved)
    return saved.getvalue()


def _read(file: "File") -> list[tuple[int, list[str]]]:
    from openpyxl import load_workbook

    from airflow_crowder.tables.delimited import read_delimited

    saved = _content(file)
    if file.name.lower().endswith((".csv", ".tsv", ".txt")):
        # Only keys and answers matter, and they read the same in whichever code page Excel chose.
        table = read_delimited(
            str(file), TextIOWrapper(saved, "utf-8-sig", "replace", newline=""), "question"
        )
        rows = (list(row.values()) for row in table.table.to_pylist())
        return [(0, table.table.column_names), *zip(table.numbers.tolist(), rows, strict=True)]
    return [
        (number, ["" if cell is None else str(cell) for cell in row])
        for sheet in load_workbook(saved, data_only=True)
        for number, row in enumerate(sheet.iter_rows(values_only=True), start=1)
    ]
