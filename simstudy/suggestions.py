"""Find the valid name that a user probably meant: the field's term for it, or a misspelling of it."""

import difflib
import re
from collections.abc import Sequence

# The terms that the literature, R and scikit-learn use for each name.
_SYNONYMS = {
    "apparent": "resubstitution training in_sample",
    "split": "holdout split_sample train_test train_test_split data_splitting monte_carlo_cv",
    "cv": "cross_validation crossval kfold k_fold_cv 10_fold 5_fold cv10 cv5 repeated_cv",
    "cv_pooled": "pooled pooled_cv",
    "loo": "loocv leave_one_out jackknife",
    "leave_pair_out": "lpo lpocv",
    "optimism": "bootstrap boot harrell harrell_bootstrap optimism_corrected optimism_bootstrap enhanced_bootstrap",
    "oob": "out_of_bag loo_bootstrap",
    "632": "0.632 boot632 bootstrap632",
    "632plus": "632+ 0.632+ boot632+ bootstrap632+ 0.632plus",
    "auc": "c c_statistic c_stat c_index concordance concordance_index auroc roc roc_auc auc_roc discrimination dxy",
    "brier": "brier_score brier_score_loss",
    "scaled_brier": "ipa brier_skill_score brier_scaled",
    "log_loss": "deviance cross_entropy neg_log_loss",
    "nagelkerke_r2": "nagelkerke pseudo_r2",
    "calibration_slope": "slope calibration cal_slope",
    "calibration_intercept": "intercept citl calibration_in_the_large",
    "error_rate": "accuracy error misclassification misclassification_rate",
    "sensitivity": "recall tpr sens",
    "specificity": "tnr spec",
    "net_benefit": "dca decision_curve nb",
    "mse": "mean_squared_error mspe",
    "rmse": "root_mean_squared_error",
    "mae": "mean_absolute_error",
    "r2": "r_squared rsq r2_score",
    "logistic": "logit glm lrm logistic_regression binomial binary",
    "ols": "lm linear linear_regression least_squares gaussian",
    "linear": "continuous gaussian",
    "firth": "logistf",
    "ridge": "l2",
    "lasso": "l1",
    "elastic_net": "glmnet enet",
    "sklearn": "scikit_learn random_forest forest rf xgboost lightgbm gbm boosting svm knn tree mlp neural_network",
    "statsmodels": "formula",
    "impute": "imputation mean_imputation",
    "standardise": "standardize scale scaling normalise normalize zscore",
    "filter": "univariate screening select_k_best",
    "stepwise": "backward forward step_aic backward_elimination",
    "oversample": "upsample",
    "undersample": "downsample",
    "resamples": "b nboot n_boot bootstraps n_bootstraps n_resamples",
    "replications": "reps nsim n_sim n_reps simulations iterations",
    "folds": "k nfolds n_splits",
    "repeats": "n_repeats",
    "test": "test_size test_fraction",
    "penalty": "lambda",
    "l1_ratio": "mixture",
    "prevalence": "event_rate event_fraction",
    "seed": "random_state",
}
# Other concepts, whose spelling is close to that of a valid name.
_DISTINCT_TERMS = {"mape", "rmspe", "msle", "rmsle", "auprc", "aucpr", "prauc", "pauc", "mle", "wls", "gls", "pls"}
_MIN_SIMILARITY = 0.75
_MIN_PREFIX_LENGTH = 4


def suggest_name(name: str, valid_names: Sequence[str]) -> str | None:
    """Return the one of `valid_names` that `name` probably stands for, or None if none is related to it."""
    key = _normalize(name)
    name_by_key = {_normalize(valid_name): valid_name for valid_name in reversed(valid_names)}
    if key in name_by_key:
        return name_by_key[key]
    for valid_name, synonyms in _SYNONYMS.items():
        if valid_name in valid_names and key in map(_normalize, synonyms.split()):
            return valid_name
    if key in _DISTINCT_TERMS:
        return None
    matches = difflib.get_close_matches(key, name_by_key, n=1, cutoff=_MIN_SIMILARITY)
    if not matches and len(key) >= _MIN_PREFIX_LENGTH:
        matches = [candidate for candidate in name_by_key if candidate.startswith(key)]
    return name_by_key[matches[0]] if len(matches) == 1 else None


def _normalize(name: str) -> str:
    return re.sub(r"[-_.\s]", "", name.casefold())
