# Prints glmnet's logits along a path, a row per penalty: first with its default convergence, then converged.
# Usage: Rscript glmnet_path.R FILE ALPHA PENALTY...
arguments <- commandArgs(TRUE)
d <- read.csv(arguments[1])
x <- as.matrix(d[names(d) != "y"])
for (threshold in c(1e-7, 1e-20)) {
  fit <- suppressWarnings(glmnet::glmnet(x, d$y, "binomial", alpha = as.numeric(arguments[2]),
                                         lambda = as.numeric(arguments[-(1:2)]), thresh = threshold, maxit = 1e8))
  write.table(t(predict(fit, x)), row.names = FALSE, col.names = FALSE)
}
