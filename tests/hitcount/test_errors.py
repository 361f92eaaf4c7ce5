"""The fields of errors, and how their messages read in Python."""

import pickle
import zipfile

import pytest

from hitcount.errors import (
    Command,
    InputError,
    MalformedRecordError,
    Message,
    Option,
    report_record_errors,
    validate_range,
)
from hitcount.readers.archives import iter_archive_members


def test_input_error_renders_options_and_commands_for_python():
    hint = Message("Run ", Command("index"), " with ", Option("split", "line"), ".")
    error = InputError(Message(Option("text_field"), " is missing."), hint=hint)
    assert str(error) == '`text_field` is missing. Run mwedist.index with split="line".'


def test_input_error_keeps_fields_through_pickle():
    error = InputError("too low.", parameter="top", value=0, hint=Message("Set ", Option("top")))
    restored = pickle.loads(pickle.dumps(error))
    assert (restored.parameter, restored.value, str(restored)) == ("top", 0, "too low. Set `top`")


def test_report_record_errors_for_archive_member_raises_picklable_error(tmp_path):
    archive_path = tmp_path / "trees.zip"
    with zipfile.ZipFile(archive_path, "w") as archive:
        archive.writestr("a.conllu", "1")
    members = iter_archive_members(archive_path)
    with pytest.raises(InputError) as raised, report_record_errors(next(members)):
        raise MalformedRecordError("too few columns", 3)
    restored = pickle.loads(pickle.dumps(raised.value))
    assert str(restored) == f"{archive_path}/a.conllu, line 3: too few columns."


@pytest.mark.parametrize(
    ("value", "maximum", "expected"),
    [
        (0, None, "`top` must be at least 1, got 0."),
        (5001, 5000, "`top` must be from 1 to 5,000, got 5001."),
        (float("nan"), 5, "`top` must be from 1 to 5, got nan."),
    ],
)
def test_validate_range_out_of_bounds_names_parameter_and_value(value, maximum, expected):
    with pytest.raises(InputError) as raised:
        validate_range("top", value, 1, maximum)
    assert str(raised.value) == expected
    assert raised.value.parameter == "top" and raised.value.value is value


def test_input_error_with_unpicklable_value_is_pickled_with_its_repr():
    error = InputError("not a list.", value=(text for text in "ab"))
    restored = pickle.loads(pickle.dumps(error))
    assert str(restored) == "not a list." and restored.value.startswith("<generator")
