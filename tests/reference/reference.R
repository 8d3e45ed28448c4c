# Expected values for one reference case, computed with R's own fitters on literally repeated rows.
# Needs r-base, r-rms, r-glmnet and r-logistf.
suppressMessages({library(rms); library(glmnet); library(logistf)})

# A fitter takes a training frame (outcome y) and returns a function giving link-scale predictions.
fit_logistic <- function(d) {
  f <- glm(y ~ ., binomial, d, control = list(epsilon = 1e-12))
  function(new) unname(predict(f, new))
}
fit_ols <- function(d) {
  f <- lm(y ~ ., d)
  function(new) unname(predict(f, new))
}
# With glm's own stopping rule, which decides where a separated fit ends.
fit_separated <- function(d) {
  f <- suppressWarnings(glm(y ~ ., binomial, d))
  function(new) unname(suppressWarnings(predict(f, new)))
}
fit_firth <- function(d) {
  control <- logistf.control(maxit = 500, xconv = 1e-9, gconv = 1e-9)
  b <- coef(logistf(y ~ ., d, pl = FALSE, control = control))
  function(new) drop(model.matrix(y ~ ., new) %*% b)
}
# `price` gives what a coefficient must gain in deviance, from the number of rows.
fit_stepwise <- function(direction, price = function(n) 2) function(d) {
  fit <- function(formula) {
    environment(formula) <- environment()
    if (all(d$y %in% 0:1)) glm(formula, binomial, d) else lm(formula, d)
  }
  all_terms <- reformulate(names(d)[-1], "y")
  start <- fit(if (direction == "backward") all_terms else y ~ 1)
  f <- step(start, list(lower = ~1, upper = all_terms), direction = direction, k = price(nrow(d)), trace = 0)
  function(new) unname(predict(f, new))
}
fit_backward_by_test <- function(level) function(d) {
  binary <- all(d$y %in% 0:1)
  kept <- names(d)[-1]
  repeat {
    formula <- reformulate(c("1", kept), "y")
    f <- if (binary) glm(formula, binomial, d) else lm(formula, d)
    tests <- drop1(f, test = if (binary) "LRT" else "F")
    p <- tests[-1, ncol(tests)]
    if (!length(kept) || max(p) <= level) return(function(new) unname(predict(f, new)))
    kept <- kept[-which.max(p)]
  }
}
# With an inner fold for each subject, so that no random numbers are involved.
fit_cv_glmnet <- function(alpha, rule, grid = 20) function(d) {
  x <- as.matrix(d[-1])
  family <- if (all(d$y %in% 0:1)) "binomial" else "gaussian"
  subject <- as.integer(factor(sub("[.].*", "", rownames(d))))
  largest <- glmnet(x, d$y, family, alpha = alpha)$lambda[1]
  penalties <- largest * (if (nrow(x) < ncol(x)) 1e-2 else 1e-4)^seq(0, 1, length.out = grid)
  fit <- function(rows) suppressWarnings(glmnet(x[rows, ], d$y[rows], family, alpha = alpha, lambda = penalties,
                                                thresh = 1e-14, maxit = 1e7))
  # Written out, because cv.glmnet clips risks at 1e-5 and ignores folds of under three rows in its standard error.
  losses <- sapply(1:max(subject), function(k) {
    row <- match(k, subject)
    lp <- drop(predict(fit(subject != k), x[row, , drop = FALSE]))
    if (family == "binomial") -plogis((2 * d$y[row] - 1) * lp, log.p = TRUE) else (lp - d$y[row])^2
  })
  shares <- tabulate(subject) / nrow(d)
  mean_loss <- drop(losses %*% shares)
  best <- which.min(mean_loss)
  error <- sqrt(sum(shares * (losses[best, ] - mean_loss[best])^2) / (max(subject) - 1))
  chosen <- which(mean_loss <= mean_loss[best] + error * (rule == "1se"))[1]
  f <- fit(TRUE)
  function(new) unname(predict(f, as.matrix(new[-1]))[, chosen])
}
fit_glmnet <- function(alpha, penalty) function(d) {
  path <- penalty * c(8, 4, 2, 1)
  f <- suppressWarnings(glmnet(as.matrix(d[-1]), d$y, "binomial", alpha = alpha, lambda = path,
                               thresh = 1e-16, maxit = 1e7))
  function(new) unname(predict(f, as.matrix(new[-1]))[, length(path)])
}
strongest <- function(d, keep) c("y", names(d)[-1][order(-abs(cor(d[-1], d$y)))[1:keep]])
filtered <- function(keep, fitter, frozen_on = NULL) function(d) {
  columns <- strongest(if (is.null(frozen_on)) d else frozen_on, keep)
  f <- fitter(d[columns])
  function(new) f(new[columns])
}

recalibrated <- function(formula) unname(coef(suppressWarnings(glm(formula, binomial, control = list(epsilon = 1e-12)))))
binary_measures <- list(
  auc = function(y, lp) {
    events <- sum(y)
    (sum(rank(round(lp, 10))[y == 1]) - events * (events + 1) / 2) / events / sum(1 - y)
  },
  brier = function(y, lp) mean((y - plogis(lp))^2),
  log_loss = function(y, lp) -mean(plogis((2 * y - 1) * lp, log.p = TRUE)),
  calibration_slope = function(y, lp) recalibrated(y ~ lp)[2],
  calibration_intercept = function(y, lp) recalibrated(y ~ offset(lp))
)
continuous_measures <- list(
  mse = function(y, lp) mean((y - lp)^2),
  rmse = function(y, lp) sqrt(mean((y - lp)^2)),
  mae = function(y, lp) mean(abs(y - lp)),
  r2 = function(y, lp) 1 - sum((y - lp)^2) / sum((y - mean(y))^2),
  calibration_slope = function(y, lp) cov(y, lp) / var(lp)
)

# Efron and Tibshirani's .632+, with the sign turned so that larger is always worse.
point632plus <- function(name, measure, y, lp, oob) {
  sign <- if (name %in% c("brier", "log_loss", "error_rate", "mse", "rmse", "mae")) 1 else -1
  chance <- sign * if (name == "auc") 0.5 else measure(rep(y, length(y)), rep(lp, each = length(y)))
  apparent <- sign * measure(y, lp)
  oob <- sign * oob
  capped <- min(oob, chance)
  rate <- if (oob > apparent && chance > apparent) (capped - apparent) / (chance - apparent) else 0
  sign * (0.368 * apparent + 0.632 * oob + (capped - apparent) * 0.368 * 0.632 * rate / (1 - 0.368 * rate))
}

check_against_rms <- function(d, expected, seed, resamples) {
  binary <- all(d$y %in% 0:1)
  f <- if (binary) lrm(y ~ ., d, x = TRUE, y = TRUE) else ols(y ~ ., d, x = TRUE, y = TRUE)
  set.seed(seed)
  v <- validate(f, B = resamples)[, "index.corrected"]
  theirs <- if (binary) c(auc = v[["Dxy"]] / 2 + 0.5, brier = v[["B"]]) else c(mse = v[["MSE"]], r2 = v[["R-square"]])
  theirs["calibration_slope"] <- v[["Slope"]]
  ours <- with(expected[expected$method == "optimism", ], setNames(estimate, measure))
  print(theirs - ours[names(theirs)])
  stopifnot(abs(theirs / ours[names(theirs)] - 1) < 1e-4)
}

# Writes counts.csv, folds.csv, pipeline.toml and expected.csv into `folder`.
write_case <- function(folder, d, pipeline, fitter, measures, tolerance, seed, resamples = 30, rms = FALSE) {
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  n <- nrow(d)
  y <- d$y
  set.seed(seed)
  draws <- replicate(resamples, sample(n, replace = TRUE), simplify = FALSE)
  fold <- integer(n)
  fold[order(y, runif(n))] <- rep_len(1:5, n)
  lp <- fitter(d)(d)
  boot <- lapply(draws, function(i) fitter(d[i, ])(d))
  folded <- lapply(1:5, function(k) fitter(d[fold != k, ])(d))
  pooled <- mapply(function(i, k) folded[[k]][i], 1:n, fold)
  expected <- do.call(rbind, lapply(names(measures), function(name) {
    m <- measures[[name]]
    apparent <- m(y, lp)
    oob <- mean(mapply(function(i, l) m(y[-i], l[-i]), draws, boot))
    estimate <- c(
      apparent = apparent,
      split = m(y[fold == 1], folded[[1]][fold == 1]),
      cv = mean(sapply(1:5, function(k) m(y[fold == k], folded[[k]][fold == k]))),
      cv_pooled = m(y, pooled),
      optimism = apparent - mean(mapply(function(i, l) m(y[i], l[i]) - m(y, l), draws, boot)),
      oob = oob,
      "632" = 0.368 * apparent + 0.632 * oob,
      "632plus" = if (!startsWith(name, "calibration")) point632plus(name, m, y, lp, oob)
    )
    data.frame(method = names(estimate), measure = name, estimate = unname(estimate), tolerance)
  }))
  if (rms) check_against_rms(d, expected, seed, resamples)
  counts <- t(sapply(draws, tabulate, n))
  write.table(counts, file.path(folder, "counts.csv"), sep = ",", row.names = FALSE, col.names = FALSE)
  write.csv(data.frame(fold, test = as.integer(fold == 1)), file.path(folder, "folds.csv"), row.names = FALSE, quote = FALSE)
  writeLines(pipeline, file.path(folder, "pipeline.toml"))
  write.csv(expected, file.path(folder, "expected.csv"), row.names = FALSE, quote = FALSE)
}
