"""Store the phrases that a user keeps or rejects, as a table that `train` and `mark` accept."""

from pathlib import Path

import filelock
import pandas as pd
import pyarrow as pa

from hitcount.errors import Message, Option
from hitcount.files import compute_digest, get_cache_directory, write_atomically
from hitcount.tokenizer import validate_phrase_lengths
from mwedist.io.cells import parse_numbers
from mwedist.io.readers import get_column, read_table
from mwedist.io.writers import write_table

_REQUIRED_COLUMNS = ["phrase", "label", "selected"]
_COLUMNS = [*_REQUIRED_COLUMNS, "form"]
_MISSING_COLUMN_HINT = Message(
    "It is not a table of decisions. Choose another ", Option("decisions"), "."
)


class DecisionStore:
    """The decisions in the file at `path`. Every call rereads it, so external edits are kept."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = filelock.FileLock(get_cache_directory() / "locks" / compute_digest(path))

    def read(self) -> dict[str, bool]:
        """Return True for each kept phrase, and False for each rejected one."""
        table = self._read_table()
        labels = pd.Series(parse_numbers(table["label"]), table["phrase"]).dropna()
        return {str(phrase): bool(label) for phrase, label in labels.items()}

    def record(self, phrase: str, label: bool | None, form: str) -> None:
        """Save the `label` of `phrase`, or clear it if None. The user's extra columns are kept."""
        validate_phrase_lengths(pa.array([phrase, form]))
        with self._lock:
            table = self._read_table()
            if not (table["phrase"] == phrase).any():
                new_row = pd.DataFrame({"phrase": [phrase], "form": form})
                table = pd.concat([table, new_row], ignore_index=True)
            is_phrase = table["phrase"] == phrase
            table.loc[is_phrase, "label"] = "" if label is None else str(int(label))
            # `train` reads "label", and `mark` reads "selected".
            table["selected"] = table["label"]
            if label is None:
                has_extra_values = table.drop(columns=_COLUMNS).fillna("").ne("").any(axis=1)
                table = table[~is_phrase | has_extra_values]
            with write_atomically(self.path) as temp_path, temp_path.open("wb") as file:
                write_table(table, file, self.path.suffix.lower())

    def _read_table(self) -> pd.DataFrame:
        if not self.path.exists() or not self.path.stat().st_size:
            return pd.DataFrame(columns=_COLUMNS, dtype="str")
        table = read_table(self.path)
        for name in _REQUIRED_COLUMNS:
            column = get_column(table, name, self.path, _MISSING_COLUMN_HINT)
            table = table.rename(columns={column.name: name})
        return table.assign(form=table.get("form", table["phrase"])).astype("str")
