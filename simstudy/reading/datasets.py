"""Public data sets that a study can name. They are downloaded once, checked and cached."""

import hashlib
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import platformdirs

from simstudy.errors import InputError, note


class Dataset(NamedTuple):
    url: str
    sha256: str
    read: Callable[[Path], pd.DataFrame]
    # None for every column but the outcome.
    default_predictors: tuple[str, ...] | None = None
    # An outcome, and its event.
    event: tuple[str, str] | None = None

    def fetch(self) -> Path:
        folder = Path(os.environ.get("SIMSTUDY_DATA") or platformdirs.user_cache_path("simstudy")).expanduser()
        path = folder / self.url.rsplit("/", 1)[1]
        if not path.is_file():
            self._download(path)
        elif hashlib.sha256(path.read_bytes()).hexdigest() != self.sha256:
            # pooch would download over it, and it may be the user's only copy of something else.
            raise InputError(f"{path} differs from the published file. Move it away, or replace it by {self.url}")
        return path

    def _download(self, path: Path) -> None:
        import pooch

        note(f"Downloading {self.url}")
        pooch.get_logger().setLevel("ERROR")
        try:
            pooch.retrieve(self.url, f"sha256:{self.sha256}", fname=path.name, path=path.parent)
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if "SHA256" in str(error) else type(error).__name__
            raise InputError(
                f"could not download {path.name} ({cause}). Get it from {self.url} and save it as {path}, "
                "or set SIMSTUDY_DATA to a folder that holds it."
            ) from None


def _read_gusto(path: Path) -> pd.DataFrame:
    """GUSTO-I (GUSTO Investigators 1993, NEJM 329:673), with the two indicators that the usual model adds."""
    import rdata

    with warnings.catch_warnings():
        # The columns carry Hmisc's labels, which rdata drops with a warning each.
        warnings.filterwarnings("ignore", "Missing constructor")
        frame: pd.DataFrame = rdata.read_rda(path)["gusto"]
    return frame.rename(columns=str).assign(a65=frame["age"] > 65, female=frame["sex"] == "female")


def _read_gravier(path: Path) -> pd.DataFrame:
    """Array CGH of breast tumours (Gravier et al. 2010, Genes Chromosomes Cancer 49:1125), from datamicroarray."""
    import rdata

    parts = rdata.read_rda(path)["gravier"]
    predictors: pd.DataFrame = parts["x"].rename(columns=str)
    return pd.concat([predictors, pd.Series(parts["y"], predictors.index, name="y")], axis=1)


DATASETS = {
    "gusto": Dataset(
        url="https://hbiostat.org/data/repo/gusto.rda",
        sha256="e12bc58730894fa26f31b5b4ea963a878e855d7f2d53e47991cf8bb80b84d8e1",
        read=_read_gusto,
        default_predictors=("sho", "a65", "hig", "dia", "hyp", "hrt", "ttr", "female"),
    ),
    "gravier": Dataset(
        url="https://github.com/ramhiser/datamicroarray/raw/a95f6f68ed3debf48ee54f198435fa12aa655b16/data/gravier.RData",
        sha256="6e84756200a8cc3032d18c7d60a60cf79b4236d5e19ac51413d15faf434d68ee",
        read=_read_gravier,
        event=("y", "poor"),
    ),
}
