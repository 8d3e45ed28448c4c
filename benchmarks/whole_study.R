# The seconds that rms needs for the fits and scores of a replication of steyerberg2001_gusto, summed over the samples.
# Usage: Rscript whole_study.R timing.R FILE ..., where each is a CSV whose outcome is `y`.
# As in simstudy, the four bootstrap methods share their fits. As in rms::validate, lrm.fit both fits and scores.
suppressMessages(library(rms))

replication <- function(d) {
  y <- d$y
  x <- as.matrix(d[names(d) != "y"])
  n <- length(y)
  score <- function(lp, rows) {
    recalibrated <- lrm.fit(lp[rows], y[rows])
    c(recalibrated$stats[c("C", "R2")], coef(recalibrated)[2], mean((y[rows] - plogis(lp[rows]))^2))
  }
  # A fit brings the scores on its own rows. One that fails has had its time, and is not scored.
  fit_and_score <- function(rows, ...) try(silent = TRUE, {
    b <- coef(lrm.fit(x[rows, ], y[rows]))
    lp <- drop(x %*% b[-1] + b[1])
    lapply(list(...), score, lp = lp)
  })
  hold_out <- function(folds, tested = seq_len(folds)) {
    fold <- rep_len(seq_len(folds), n)[rank(y, ties.method = "random")]
    for (each in tested) fit_and_score(which(fold != each), which(fold == each))
  }
  fit_and_score(seq_len(n))
  hold_out(2, 1)
  hold_out(3, 1)
  hold_out(2)
  for (each in 1:11) hold_out(10)
  for (each in 1:200) {
    rows <- sample.int(n, replace = TRUE)
    fit_and_score(rows, seq_len(n), which(tabulate(rows, n) == 0))
  }
}

set.seed(1)
source(commandArgs(TRUE)[1])
samples <- lapply(commandArgs(TRUE)[-1], read.csv)
run_replication <- function(samples) capture.output(suppressWarnings(for (d in samples) replication(d)))
invisible(run_replication(samples[1]))
cat(time_call(function() run_replication(samples), 1), "\n")
