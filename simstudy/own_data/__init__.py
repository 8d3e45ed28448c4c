"""A user's own table: `validate`, its report, and `advise`. Only the last imports `study`, which takes time."""
