# Rebuilds the reference cases beside this file: Rscript make_cases.R
source("reference.R")
case <- function(name, d, ...) {
  write_case(name, d, ...)
  write.csv(d, file.path(name, "data.csv"), row.names = FALSE, quote = FALSE)
}
normal <- function(n, p) setNames(as.data.frame(round(matrix(rnorm(n * p), n), 3)), paste0("x", 1:p))
with_events <- function(x, lp) cbind(y = rbinom(nrow(x), 1, plogis(lp)), x)

set.seed(1)
x <- cbind(normal(300, 4), age = round(rnorm(300, 60, 11)), stage = factor(sample(c("I", "II", "III"), 300, TRUE)))
mixed <- with_events(x, with(x, -1.6 + 0.8 * x1 - 0.4 * x2 + (age - 60) / 20 + 0.7 * (stage == "III")))
x <- (normal(400, 5) > 0.4) + 0
tied <- with_events(as.data.frame(x), -1.5 + x %*% c(1, 0.8, 0.5, 0, -0.6))
x <- normal(80, 6)
linear <- cbind(y = round(10 + 2 * x$x1 - x$x2 + rnorm(80, sd = 2), 2), x)
after_linear <- .Random.seed
x <- normal(120, 2)
separated <- with_events(x, x$x1 - 0.5)
separated$marker <- separated$y * rbinom(120, 1, 0.4)
.Random.seed <- after_linear
x <- normal(60, 3)
few <- with_events(x, x$x1 - 0.5)
few$marker <- few$y * rbinom(60, 1, 0.5)
x <- normal(60, 300)
wide <- with_events(x, 1.5 * (x$x1 + x$x2 - x$x3))
x <- normal(200, 10)
noisy <- with_events(x, -0.8 + 0.7 * x$x1 + 0.4 * x$x2)
x <- normal(120, 200)
noise <- with_events(x, 0)
x <- cbind(normal(150, 4), stage = factor(sample(c("I", "II", "III", "IV"), 150, TRUE)))
staged <- cbind(y = round(with(x, 0.5 * x1 + 0.2 * x2 + 0.5 * (stage == "IV")) + rnorm(150), 2), x)
x <- normal(40, 60)
short <- with_events(x, 2 * (x$x1 + x$x2))
measured <- cbind(y = round(100 + 30 * (x$x1 + x$x2 + rnorm(40)), 1), x)

scores <- binary_measures[c("auc", "brier", "log_loss")]
errors <- continuous_measures[c("mse", "mae")]
stepwise <- function(options, model) c(sprintf('steps = [{ kind = "stepwise", %s }]', options), sprintf('model = "%s"', model))
tuned <- function(options) sprintf('model = { %s, grid = 20, folds = 40 }', options)
case("logistic_mixed", mixed, 'model = "logistic"', fit_logistic, binary_measures, 1e-6, 11, rms = TRUE)
case("logistic_tied", tied, 'model = "logistic"', fit_logistic, binary_measures, 1e-6, 12, rms = TRUE)
case("ols", linear, 'model = "ols"', fit_ols, continuous_measures, 1e-8, 13, rms = TRUE)
case("logistic_separated", separated, 'model = "logistic"', fit_separated, scores, 1e-6, 14)
case("logistic_decisions", mixed, 'model = "logistic"', fit_logistic, list(
  scaled_brier = function(y, lp) 1 - mean((y - plogis(lp))^2) / mean((y - mean(y))^2),
  nagelkerke_r2 = function(y, lp) {
    fitted <- sum(dbinom(y, 1, plogis(lp), log = TRUE))
    null <- sum(dbinom(y, 1, mean(y), log = TRUE))
    (1 - exp(2 * (null - fitted) / length(y))) / (1 - exp(2 * null / length(y)))
  },
  error_rate = function(y, lp) mean((lp >= 0) != y),
  sensitivity = function(y, lp) mean(lp[y == 1] >= 0),
  specificity = function(y, lp) mean(lp[y == 0] < 0),
  net_benefit = function(y, lp) mean((lp >= 0) * (2 * y - 1))
), 1e-8, 15)
case("firth_separated", few, 'model = "firth"', fit_firth, scores, 1e-5, 14)
case("ridge_wide", wide, 'model = { kind = "ridge", penalty = 0.5 }', fit_glmnet(0, 0.5), scores, 2e-4, 15)
case("lasso_wide", wide, 'model = { kind = "lasso", penalty = 0.08 }', fit_glmnet(1, 0.08), scores, 1e-3, 16)
case("elastic_net_wide", wide, 'model = { kind = "elastic_net", penalty = 0.1, l1_ratio = 0.5 }',
     fit_glmnet(0.5, 0.1), scores, 1e-3, 17)
case("stepwise", noisy, c('steps = [{ kind = "stepwise", direction = "backward", rule = "aic" }]', 'model = "logistic"'),
     fit_stepwise("backward"), binary_measures, 1e-5, 18)
case("filter", noise, c('steps = [{ kind = "filter", keep = 5 }]', 'model = "logistic"'),
     filtered(5, fit_logistic), scores, 1e-6, 19)
case("filter_frozen", noise, c('steps = [{ kind = "filter", keep = 5, frozen = true }]', 'model = "logistic"'),
     filtered(5, fit_logistic, frozen_on = noise), scores, 1e-6, 19)
case("stepwise_forward_bic", mixed, stepwise('direction = "forward", rule = "bic"', "logistic"),
     fit_stepwise("forward", log), scores, 1e-5, 20)
case("stepwise_by_test", mixed, stepwise("rule = 0.1", "logistic"), fit_backward_by_test(0.1), scores, 1e-5, 21)
case("stepwise_ols", staged, stepwise('direction = "forward"', "ols"), fit_stepwise("forward"), errors, 1e-8, 22)
case("stepwise_ols_by_test", staged, stepwise("rule = 0.05", "ols"), fit_backward_by_test(0.05), errors, 1e-8, 23)
case("ridge_tuned", short, tuned('kind = "ridge"'), fit_cv_glmnet(0, "best"), scores, 1e-5, 24, 10)
case("lasso_tuned", short, tuned('kind = "lasso", rule = "1se"'), fit_cv_glmnet(1, "1se"), scores, 1e-5, 25, 10)
case("lasso_tuned_continuous", measured, tuned('kind = "lasso"'), fit_cv_glmnet(1, "best"), errors, 1e-5, 26, 10)
