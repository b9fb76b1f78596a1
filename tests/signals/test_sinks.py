import csv
from contextlib import closing

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rlexp.signals.sinks import CsvSink, TensorBoardSink


def read_csv(folder):
    with (folder / "signals.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["step", "name", "value"]
    return [(int(step), name, float(value)) for step, name, value in rows]


def scalars(board):
    tags = board.Reload().Tags()["scalars"]
    return sorted((event.step, tag, event.value) for tag in tags for event in board.Scalars(tag))


def read_events(folder):
    # Without purging, so that it shows what the files hold.
    return scalars(EventAccumulator(str(folder), purge_orphaned_data=False))


both = pytest.mark.parametrize(
    ("kind", "read"), [(CsvSink, read_csv), (TensorBoardSink, read_events)]
)


def write(sink, *steps, value=1):
    for step in steps:
        sink.write(step, {"x": value})
    return sink.state_dict()


@both
def test_what_is_written_can_be_read_at_once(tmp_path, kind, read):
    rows = [(0, "train/return", -1.5), (5, 'odd, "name" é', 0.25), (2**40, "x", float("inf"))]
    with closing(kind(tmp_path)) as sink:
        for step, name, value in rows:
            sink.write(step, {name: value})
        assert read(tmp_path) == rows


@both
def test_resuming_drops_what_came_after_the_saved_state_each_time(tmp_path, kind, read):
    with closing(kind(tmp_path)) as sink:
        state = write(sink, 50, 100)
        write(sink, 150)
    with closing(kind(tmp_path, state)) as sink:
        write(sink, 120, 170, value=2)
    with closing(kind(tmp_path, state)) as sink:
        state = write(sink, 150, value=3)
        write(sink, 200, value=3)
    with closing(kind(tmp_path, state)) as sink:
        write(sink, 200, value=4)
    assert read(tmp_path) == [(50, "x", 1), (100, "x", 1), (150, "x", 3), (200, "x", 4)]


@both
@pytest.mark.parametrize("saved", [False, True])
def test_a_run_that_died_before_it_had_saved_a_row_starts_clean(tmp_path, kind, read, saved):
    with closing(kind(tmp_path)) as sink:
        state = sink.state_dict() if saved else None
        write(sink, 10, 20)
    with closing(kind(tmp_path, state)) as sink:
        write(sink, 10, value=2)
    assert read(tmp_path) == [(10, "x", 2)]


@both
def test_a_half_written_row_is_dropped_on_resuming(tmp_path, kind, read):
    with closing(kind(tmp_path)) as sink:
        state = write(sink, 1)
        write(sink, 2)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-5])
    with closing(kind(tmp_path, state)) as sink:
        write(sink, 2, value=2)
    assert read(tmp_path) == [(1, "x", 1), (2, "x", 2)]


def test_a_tensorboard_that_is_already_watching_forgets_the_rewound_steps(tmp_path):
    board = EventAccumulator(str(tmp_path))
    with closing(TensorBoardSink(tmp_path)) as sink:
        state = write(sink, 100)
        write(sink, 150)
    assert scalars(board) == [(100, "x", 1), (150, "x", 1)]
    with closing(TensorBoardSink(tmp_path, state)) as sink:
        write(sink, 120, value=2)
    assert scalars(board) == [(100, "x", 1), (120, "x", 2)]


def test_event_files_of_other_writers_are_left_alone(tmp_path):
    theirs = tmp_path / "events.out.tfevents.1.host"
    theirs.write_text("theirs")
    TensorBoardSink(tmp_path).close()
    assert theirs.read_text() == "theirs"


def test_the_csv_keeps_every_digit(tmp_path):
    with closing(CsvSink(tmp_path)) as sink:
        write(sink, 1, value=0.1 + 0.2)
    assert read_csv(tmp_path) == [(1, "x", 0.1 + 0.2)]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-loss", "@SUM(A1)"])
def test_a_name_like_a_formula_stays_text_and_a_negative_value_a_number(tmp_path, name):
    with closing(CsvSink(tmp_path)) as sink:
        sink.write(1, {name: -2, f"a{name}": -3})
    assert read_csv(tmp_path) == [(1, f"'{name}", -2), (1, f"a{name}", -3)]
