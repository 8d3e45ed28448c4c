"""A random table, saved in a random combination of forms, gives the sample that the DataFrame gives."""

import gzip

import numpy as np
import pandas as pd
import rdata
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from simstudy.reading import open_table

LEVELS = ["None", "Zürich", "a, b", "c;d", 'the "big" one', "New York", "µ-type"]
NAMES = ["age", "größe", "weight, kg", "blood pressure", "x;z"]


@st.composite
def frames(draw):
    rng, n = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(8, 30))
    makers = {
        "decimals": lambda: rng.integers(-(10**6), 10**6, n) / 100,
        "whole": lambda: rng.permutation(np.arange(n) // 2 * 100),
        "gaps": lambda: np.where(rng.random(n) < 0.2, np.nan, rng.integers(0, 99, n) / 10),
        "flags": lambda: rng.random(n) < 0.5,
        "text": lambda: rng.permutation(np.resize(rng.choice(LEVELS, 3, replace=False), n)),
    }
    kinds = draw(st.lists(st.sampled_from(list(makers)), min_size=2, max_size=len(NAMES)))
    y = draw(st.sampled_from([[0, 1], ["no", "yes"], [0.5, -1.25, 3, 70]]))
    columns = {name: makers[kind]() for name, kind in zip(rng.permutation(NAMES).tolist(), kinds, strict=False)}
    frame = pd.DataFrame({"y": rng.permutation(np.resize(y, n)), **columns})
    return frame[draw(st.permutations(list(frame)))]


def as_text(frame, draw):
    def one_of(*choices):
        return draw(st.sampled_from(choices))

    separator, decimal, minus = one_of(",", ";", "\t"), one_of(".", ","), one_of("-", "−")
    pad, missing, quotes_all = one_of("", " ", "\xa0"), one_of("", "NA"), one_of(False, True)

    def cell(value):
        text = str(value)
        if isinstance(value, float):
            text = missing if np.isnan(value) else text.replace(".", decimal).replace("-", minus)
        text = pad + text + pad
        return '"' + text.replace('"', '""') + '"' if quotes_all or separator in text or '"' in text else text

    header, *rows = [[cell(value) for value in row] for row in [list(frame), *frame.astype(object).to_numpy()]]
    if (corner := one_of(None, ['""'], [])) is not None:
        header, rows = [*corner, *header], [[f'"{number}"', *row] for number, row in enumerate(rows, 1)]
    end = one_of("", separator)
    lines = [separator.join(row) + end for row in [header, *rows]]
    for _ in range(one_of(0, 1, 3)):
        lines.insert(draw(st.integers(0, len(lines))), one_of("", "  ", separator * len(header)))
    above = one_of([], [f"sep={separator}"]) + one_of([], ["Trial 7"], ["Trial 7" + separator * len(header), ""])
    text = one_of("\n", "\r\n", "\r").join([*above, *lines, *one_of([], [""])])
    content = text.encode(one_of("utf-8", "utf-8-sig", "utf-16", *["cp1252"] * (minus == "-")))
    return one_of(bytes, gzip.compress)(content)


def save(frame, path, draw):
    kind = draw(st.sampled_from(["text"] * 6 + ["excel", "parquet", "r"]))
    if kind == "text":
        path.write_bytes(as_text(frame, draw))
    elif kind == "excel":
        offsets = {"startrow": draw(st.integers(0, 2)), "startcol": draw(st.integers(0, 2))}
        frame.to_excel(path, index=draw(st.booleans()), **offsets)
    elif kind == "parquet":
        frame.to_parquet(path, index=draw(st.booleans()))
    else:
        rdata.write_rds(path, frame.astype({name: object for name in frame if frame[name].dtype.kind == "O"}))


@settings(max_examples=60, derandomize=True)
@given(frames(), st.sampled_from([str, str.upper]), st.data())
def test_any_combination_of_forms_gives_the_frame_s_sample(tmp_path_factory, frame, spelled, data):
    path = tmp_path_factory.getbasetemp() / "any_form.xlsx"
    save(frame.rename(columns=spelled), path, data.draw)
    names = data.draw(st.sampled_from([None, [name for name in frame if name != "y"]]))
    (sample, event), (expected, expected_event) = (open_table(each).sample("y", names) for each in (path, frame))
    assert_array_equal(sample.X, expected.X)
    assert_array_equal(sample.y, expected.y)
    assert (sample.outcome, event) == (expected.outcome, expected_event)
    assert [name.casefold() for name in sample.layout.column_names] == [
        name.casefold() for name in expected.layout.column_names
    ]
