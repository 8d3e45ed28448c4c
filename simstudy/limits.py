"""Sizes past which a job is refused at once, rather than left to exhaust memory or time."""

from typing import NamedTuple

from simstudy.errors import InputError


class Limit(NamedTuple):
    what: str
    most: int
    remedy: str

    def enforce(self, size: float, *, is_lower_bound: bool = False) -> None:
        """Raise InputError if `size` exceeds the limit. A lower bound is a count that stopped at the limit."""
        if size > self.most:
            value = "" if is_lower_bound else f" {size:,.0f},"
            raise InputError(f"{self.what} is{value} above the limit of {self.most:,}. {self.remedy}")


_SMALLER_TABLE = "Save only the rows and columns that you need."
TABLE_ROWS = Limit("the number of rows", 50_000_000, _SMALLER_TABLE)
TABLE_COLUMNS = Limit("the number of columns", 2_000_000, _SMALLER_TABLE)
# Above SAMPLE_CELLS, to leave room for the outcome and for unused columns.
TABLE_CELLS = Limit("rows × columns", 250_000_000, _SMALLER_TABLE)
FILE_BYTES = Limit("the uncompressed size in bytes", 5_000_000_000, _SMALLER_TABLE)
# Of a workbook or an R file, whose shape is unknown until all of it is parsed.
PARSED_BYTES = Limit("the uncompressed size in bytes", 1_000_000_000, "Save the table as Parquet or CSV.")
LINE_BYTES = Limit("the length of a line in bytes", 32_000_000, "Check that the file has a line for each row.")
TOML_CHARACTERS = Limit("the number of characters", 10_000_000, "Check that it is a study or a pipeline file.")
STREAMED_ROWS = Limit("the number of rows", 200_000_000, "Summarise some scenarios at a time.")
# The cost of integrating over the logit grows with its SD.
LOGIT_SD = Limit("the SD of the true logit", 1_000, "Use smaller coefficients or effects, or give auc.")
SAMPLE_CELLS = Limit("rows × predictors", 200_000_000, "Use fewer rows or predictors.")
COUNTED_SUBJECTS = Limit("the sum of the count column", 10_000_000, "Use a sample of the subjects.")
RESAMPLE_CELLS = Limit("resamples × rows", 2_000_000_000, "Use fewer resamples, folds or repeats.")
RESAMPLES = Limit("the number of resamples", 10_000_000, "Use fewer resamples, folds or repeats.")
TEST_RESAMPLES = 100_000
UNPENALISED_PREDICTORS = Limit("the number of predictors of an unpenalised model", 2_000, "Use fewer.")
SIMULATED_PREDICTORS = Limit("the number of simulated predictors", 10_000_000, "Use fewer.")
ADJUSTED_CORRELATIONS = Limit(
    "the number of predictors × those that are not normal", 1_000_000, "Give the correlation latent = true."
)
SHAPING_PREDICTORS = Limit(
    "the number of predictors that are in a term, or have an effect and are not normal",
    500,
    "Give fewer an effect, with signal.",
)
SHUFFLED_PAIRS = Limit("rows × values of a shuffled outcome", 5_000_000, "Round the outcome.")
REPLAYED_COEFFICIENTS = Limit("fits × predictors", 200_000_000, "Ask for one fit at a time, in Python.")
SCENARIOS = Limit("the number of scenarios", 100_000, "Vary fewer values.")
ESTIMATES = Limit("the number of estimates of one scenario", 200_000_000, "Use fewer replications.")
GROUPS = Limit(
    "the number of rows of the summary", 5_000_000, "Name the columns that tell scenarios and methods apart (--by)."
)
REPLICATIONS = Limit("scenarios × replications", 100_000_000, "Use fewer replications.")
