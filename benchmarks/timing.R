# The CPU seconds of one call of `work`, warm. The window starts at `min_seconds`, and doubles until that changes the
# result by under 10%.
time_call <- function(work, min_seconds) {
  time_window <- function(call_count) {
    start <- sum(proc.time()[1:2])
    for (index in seq_len(call_count)) work()
    (sum(proc.time()[1:2]) - start) / call_count
  }
  call_count <- 1
  while ((previous <- time_window(call_count)) * call_count < min_seconds) call_count <- 2 * call_count
  repeat {
    call_count <- 2 * call_count
    current <- time_window(call_count)
    if (abs(current / previous - 1) < 0.1) return(current)
    previous <- current
  }
}
