import hashlib
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest
import rdata
from numpy.testing import assert_array_equal

from simstudy import InputError
from simstudy.reading import open_table
from simstudy.reading.datasets import DATASETS


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMSTUDY_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "cache"


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A made-up file with GUSTO-I's columns, served on this machine in place of the real one."""
    frame = pd.DataFrame(
        {"day30": [0, 1, 0], "age": [65.0, 65.1, 40], "sex": pd.Categorical(["male", "female", "male"])}
    )
    frame[["sho", "hig", "dia", "hyp", "hrt", "ttr"]] = 0
    path = tmp_path / "gusto.rda"
    rdata.write_rda(path, {"gusto": frame})
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}/gusto.rda"
        checksum = hashlib.sha256(path.read_bytes()).hexdigest()
        monkeypatch.setitem(DATASETS, "gusto", DATASETS["gusto"]._replace(url=url, sha256=checksum))
        yield path
        server.shutdown()


def test_a_data_set_is_downloaded_once(cache, published):
    open_table("gusto")
    assert (cache / "gusto.rda").read_bytes() == published.read_bytes()
    published.unlink()
    sample, _ = open_table("gusto").sample("day30", None)
    assert_array_equal(sample.X, [[0] * 8, [0, 1, 0, 0, 0, 0, 0, 1], [0] * 8])


def test_gravier_is_read_with_its_event(cache, monkeypatch):
    cache.mkdir()
    parts = {"x": pd.DataFrame({"g1": [0.1, 0.2, 0.3]}), "y": pd.Categorical(["good", "poor", "good"])}
    rdata.write_rda(cache / "gravier.RData", {"gravier": parts})
    checksum = hashlib.sha256((cache / "gravier.RData").read_bytes()).hexdigest()
    monkeypatch.setitem(DATASETS, "gravier", DATASETS["gravier"]._replace(sha256=checksum))
    sample, event = open_table("gravier").sample("y", None)
    assert (event, list(sample.y), sample.X.shape) == ("poor", [0, 1, 0], (3, 1))


def test_a_download_with_the_wrong_checksum_is_not_kept(cache, published):
    published.write_bytes(b"something else")
    with pytest.raises(InputError, match="checksum is wrong"):
        open_table("gusto")
    assert not list(cache.iterdir())


def test_another_file_of_the_same_name_is_left_alone(cache, published):
    cache.mkdir()
    (cache / "gusto.rda").write_text("mine")
    with pytest.raises(InputError, match="differs from the published file"):
        open_table("gusto")
    assert (cache / "gusto.rda").read_text() == "mine"


def test_offline_it_says_which_file_to_put_where(cache):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}/gusto.rda"
        with pytest.raises(InputError) as error:
            DATASETS["gusto"]._replace(url=url).fetch()
    assert f"Get it from {url} and save it as {cache / 'gusto.rda'}" in str(error.value)
