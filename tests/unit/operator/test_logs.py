import json
import logging

from trainboard.operator.logs import JsonFormatter, TextFormatter


def record(**fields):
    return logging.makeLogRecord({"name": "x", "levelname": "ERROR", "msg": "Lost %s", "args": ("it",), **fields})


def test_json_is_one_line_with_the_extra_fields_and_the_traceback():
    error = ValueError("two\nlines")
    text = JsonFormatter().format(record(created=0, object="ns/job", exc_info=(ValueError, error, None)))
    assert "\n" not in text
    assert json.loads(text) == {
        "time": "1970-01-01T00:00:00.000Z",
        "level": "error",
        "logger": "x",
        "message": "Lost it",
        "object": "ns/job",
        "traceback": "ValueError: two\nlines",
    }


def test_text_ends_with_the_extra_fields():
    assert TextFormatter().format(record(object="ns/job")).endswith("ERROR   Lost it object=ns/job")
