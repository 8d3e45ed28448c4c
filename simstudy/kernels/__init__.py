"""The compiled loops. Each is serial, and releases the interpreter's lock."""

from simstudy.kernels.calibration import calibration_intercepts, calibration_slopes
from simstudy.kernels.compiling import compile_all
from simstudy.kernels.elementary import TIE, averaged_risks, log_losses, risks
from simstudy.kernels.firth import fit_firth
from simstudy.kernels.least_squares import fit_least_squares, predict_linear
from simstudy.kernels.logistic import fit_logistic
from simstudy.kernels.moments import cross_products, moments, observed_means, standardised
from simstudy.kernels.penalised import penalised_path
from simstudy.kernels.quantiles import quantiles_at
from simstudy.kernels.ranking import concordance
from simstudy.kernels.rows import count_draws, label_identical_rows, merge_counts
from simstudy.kernels.selection import deviance, least_deviance_changes
from simstudy.kernels.status import Status
from simstudy.kernels.thresholds import best_cuts

__all__ = [
    "TIE",
    "Status",
    "averaged_risks",
    "best_cuts",
    "calibration_intercepts",
    "calibration_slopes",
    "compile_all",
    "concordance",
    "count_draws",
    "cross_products",
    "deviance",
    "fit_firth",
    "fit_least_squares",
    "fit_logistic",
    "label_identical_rows",
    "least_deviance_changes",
    "log_losses",
    "merge_counts",
    "moments",
    "observed_means",
    "penalised_path",
    "predict_linear",
    "quantiles_at",
    "risks",
    "standardised",
]
